"""The names of the files in a clinic's directory."""

KEY_FILE_NAME = "keys.json"
KEY_FILE_COPY_NAME = "keys copy.json"
DATABASE_FILE_NAME = "records.db"
AUDIO_DIRECTORY_NAME = "sounds"
JOURNAL_DIRECTORY_NAME = "drafts"
