"""Immutable, content-addressed files: the name verifies the content and deduplicates it."""

import hashlib
from pathlib import Path

from teqa_gui.atomic_write import remove_file
from teqa_gui.storage import json_files
from teqa_gui.storage.errors import translate_storage_errors


def compute_blob_name(data: bytes) -> str:
    """Return the first 128 bits of the SHA-256 of `data`, in hexadecimal."""
    return hashlib.sha256(data).hexdigest()[:32]


class BlobStore:
    """The blobs in `directory`, in subdirectories named by their first two digits."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def read_blob(self, name: str) -> bytes | None:
        """Return the blob, or None if it is missing or corrupt. An OSError may be transient."""
        try:
            data = self._get_blob_path(name).read_bytes()
        except FileNotFoundError:
            return None
        return data if compute_blob_name(data) == name else None

    def get(self, name: str) -> bytes | None:
        """Like `read_blob`, but also return None after an OSError."""
        try:
            return self.read_blob(name)
        except OSError:
            return None

    def write_blob(self, name: str, data: bytes) -> None:
        """Store `data` under `name`."""
        with translate_storage_errors():
            json_files.create_directory(self._directory)
            json_files.create_directory(self._get_blob_path(name).parent)
            json_files.write_file(self._get_blob_path(name), data)

    def remove_blob(self, name: str) -> None:
        """Remove the blob, if it exists."""
        with translate_storage_errors():
            remove_file(self._get_blob_path(name))
            remove_file(self._get_blob_path(name).with_suffix(".new"))

    def list_names(self) -> set[str]:
        """Return the names of the blobs, and of partial files, which end in `.new`."""
        with translate_storage_errors():
            return {path.name for path in self._directory.glob("??/*")}

    def _get_blob_path(self, name: str) -> Path:
        return self._directory / name[:2] / name


class InMemoryBlobStore(dict[str, bytes]):
    """The blobs of an in-memory clinic."""

    def write_blob(self, name: str, data: bytes) -> None:
        """Store `data` under `name`."""
        self[name] = data

    def remove_blob(self, name: str) -> None:
        """Remove the blob, if it exists."""
        self.pop(name, None)
