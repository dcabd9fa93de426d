"""Reading of the text that a recording's speaker was given."""

import codecs
from pathlib import Path

from teqa_gui.errors import TeqaError

_SUFFIXES = (".txt", ".lab", ".TXT", ".LAB")
_MAX_BYTES = 200_000  # over 30 minutes of reading, even in UTF-16


def find_text_file(audio_path: Path) -> Path | None:
    """Return the .txt or .lab file of the same name beside `audio_path`, if there is one."""
    paths = (audio_path.parent / (audio_path.stem + suffix) for suffix in _SUFFIXES)
    return next((path for path in paths if path.is_file()), None)


def read_text_file(path: Path) -> str:
    """Return the UTF-8 or UTF-16 text at `path`. Raises TeqaError unless it holds words."""
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise TeqaError(f"The text {path.name} is over {_MAX_BYTES // 1000} kB long.")
        is_utf_16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = data.decode("utf-16" if is_utf_16 else "utf-8-sig")
    except OSError as error:
        raise TeqaError(f"The text {path.name} cannot be read: {error.strerror}.") from error
    except UnicodeError as error:
        raise TeqaError(f"{path.name} is not a UTF-8 text file. Save it as UTF-8.") from error
    if not any(character.isalnum() for character in text):
        raise TeqaError(f"The text {path.name} holds no words.")
    return text
