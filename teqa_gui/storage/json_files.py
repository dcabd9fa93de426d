"""Atomic writes of the clinic's small files, and JSON with a format number and a checksum."""

import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from teqa_gui.atomic_write import fsync_parent_directory, open_atomic
from teqa_gui.errors import DataCorruptionError, NewerVersionError
from teqa_gui.storage.errors import translate_storage_errors

_FORMAT_VERSION = 1


@dataclass(frozen=True)
class _Header:
    format: int


@dataclass(frozen=True)
class _Envelope(_Header):
    checksum: int
    content: msgspec.Raw


def path_exists_strict(path: Path) -> bool:
    """Like `Path.exists`, but raise DiskError if `path` is unreachable instead of absent."""
    with translate_storage_errors(), suppress(FileNotFoundError, NotADirectoryError):
        path.stat()
        return True
    return False


def require_nonempty_file(path: Path) -> None:
    """Raise DataCorruptionError if `path` is missing or empty, which SQLite treats as new."""
    if not path_exists_strict(path) or not path.stat().st_size:
        raise DataCorruptionError(f"The clinic's file {path.name} is missing or empty.")


def write_json(path: Path, value: object) -> None:
    """Atomically write `value` with the format number and its CRC-32."""
    content = msgspec.json.encode(value)
    envelope = _Envelope(_FORMAT_VERSION, zlib.crc32(content), msgspec.Raw(content))
    write_file(path, msgspec.json.encode(envelope))


def read_json[T](path: Path, value_type: type[T]) -> T:
    """Decode a file of `write_json`. Raises DataCorruptionError or NewerVersionError."""
    with translate_storage_errors():
        text = path.read_bytes()
        if msgspec.json.decode(text, type=_Header).format > _FORMAT_VERSION:
            raise NewerVersionError
        envelope = msgspec.json.decode(text, type=_Envelope)
        if zlib.crc32(envelope.content) != envelope.checksum:
            raise DataCorruptionError
        return msgspec.json.decode(envelope.content, type=value_type)


def write_file(path: Path, data: bytes) -> None:
    """Atomically write `data` to `path`."""
    with translate_storage_errors(), open_atomic(path, path.with_suffix(".new")) as file:
        file.write(data)


def create_directory(directory: Path) -> None:
    """Create `directory` durably, but not its parent, which may be a disconnected drive."""
    if not directory.is_dir():
        directory.mkdir(exist_ok=True)
        fsync_parent_directory(directory)
