"""Encrypted audio: one file per recording, each with its own key in the database.

So corruption costs one take, a backup copies only new files, deleting a key erases its audio, and
rotating the data key rewrites no file. A row without an id marks an orphaned file, which is not yet
committed or is being erased.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

import sqlcipher3

from teqa_gui.audio.recording import Recording, RecordingFlag
from teqa_gui.errors import DataCorruptionError, RecordNotFoundError, TeqaError
from teqa_gui.storage import audio_codec, encrypted_frames
from teqa_gui.storage.blob_store import BlobStore, InMemoryBlobStore, compute_blob_name
from teqa_gui.storage.database import Database


@dataclass(frozen=True)
class StagedAudioFile:
    """A written file that no record references yet. `sample_rate` is in Hz."""

    id: str
    key: bytes
    sample_rate: int
    file_name: str


def list_audio_files(database: Database) -> list[str]:
    """Return the names of the audio files that belong to a record."""
    return [name for (name,) in database.fetch_rows("SELECT file FROM sounds WHERE id IS NOT NULL")]


class AudioStore:
    """The audio files of a clinic. `find_backup_copy` supplies those that are damaged."""

    def __init__(
        self,
        database: Database,
        blob_store: BlobStore | InMemoryBlobStore,
        find_backup_copy: Callable[[str], bytes | None] = lambda _: None,
    ) -> None:
        self._database = database
        self._blob_store = blob_store
        self._find_backup_copy = find_backup_copy

    def has_audio(self, audio_id: str) -> bool:
        """Return whether audio is committed under `audio_id`."""
        return bool(self._database.fetch_rows("SELECT 1 FROM sounds WHERE id = ?", audio_id))

    def stage_audio(self, audio_id: str, recording: Recording) -> StagedAudioFile:
        """Write `recording` as an orphaned file, for `commit_staged`."""
        key, frames, size = encrypted_frames.generate_key(), [], 0
        for block in audio_codec.encode_blocks(recording.samples):
            frames.append(encrypted_frames.encrypt_frame(key, size, block))
            size += len(frames[-1])
        # Empty audio is stored as random bytes, so that its file name is unique.
        data = b"".join(frames or [encrypted_frames.generate_key()])
        staged_file = StagedAudioFile(audio_id, key, int(recording.rate), compute_blob_name(data))
        with self._database.begin_transaction() as connection:
            connection.execute("INSERT INTO sounds (file) VALUES (?)", (staged_file.file_name,))
        self._blob_store.write_blob(staged_file.file_name, data)
        return staged_file

    def commit_staged(
        self, connection: sqlcipher3.Connection, staged_file: StagedAudioFile
    ) -> None:
        """Assign a staged file to its id, unless that id already has audio."""
        connection.execute(
            "UPDATE OR IGNORE sounds SET id = ?, key = ?, rate = ? WHERE file = ?",
            (staged_file.id, staged_file.key, staged_file.sample_rate, staged_file.file_name),
        )

    def mark_orphaned(self, connection: sqlcipher3.Connection, audio_id: str) -> list[str]:
        """Delete the key, and return the file name to pass to `remove_orphaned` after commit."""
        update = "UPDATE sounds SET id = NULL, key = NULL WHERE id = ? RETURNING file"
        return [name for (name,) in connection.execute(update, (audio_id,)).fetchall()]

    def remove_orphaned(self, file_names: Iterable[str] | None = None) -> None:
        """Remove the orphans among `file_names`, or all of them, which is unsafe during a write."""
        rows = self._database.fetch_rows("SELECT file FROM sounds WHERE id IS NULL")
        orphans = {name for (name,) in rows}
        if orphans := orphans if file_names is None else orphans.intersection(file_names):
            for name in orphans:
                self._blob_store.remove_blob(name)
            with self._database.begin_transaction() as connection:
                connection.executemany("DELETE FROM sounds WHERE file = ?", zip(orphans))

    def read_recording(self, audio_id: str, flags: frozenset[RecordingFlag]) -> Recording:
        """Decrypt and decode a recording, repairing its file from a backup if necessary."""
        rows = self._database.fetch_rows(
            "SELECT file, key, rate FROM sounds WHERE id = ?", audio_id
        )
        if not rows:
            raise RecordNotFoundError("recording")
        [(name, key, rate)] = rows
        data = self._blob_store.get(name) or self._restore_from_backup(name)
        return Recording(
            audio_codec.decode_blocks(encrypted_frames.decrypt_frames(key, data)), rate, flags
        )

    def _restore_from_backup(self, file_name: str) -> bytes:
        if not (data := self._find_backup_copy(file_name)):
            raise DataCorruptionError(
                "This take's sound is missing or damaged.",
                "Connect the drive with the backups, and TEQA will mend it from there.",
            )
        with suppress(TeqaError):  # the audio is usable even if the disk is full
            self._blob_store.write_blob(file_name, data)
        return data
