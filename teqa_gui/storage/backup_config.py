"""A clinic's backup directory, and the outcome of its last backup.

It is stored unencrypted, so that it is readable while the database is locked or corrupt.
"""

import datetime
from copy import replace
from pathlib import Path

import msgspec

from teqa_gui.domain.ids import generate_id
from teqa_gui.errors import DataCorruptionError, TeqaError
from teqa_gui.storage import json_files
from teqa_gui.storage.blob_store import BlobStore
from teqa_gui.storage.errors import translate_storage_errors

BACKUP_DIRECTORY_PREFIX = "TEQA backup "
_CONFIG_FILE_NAME = "backups.json"


class BackupConfig(
    msgspec.Struct,
    frozen=True,
    rename={
        "previous_directories": "former",
        "last_success_time": "last",
        "clinic_directory": "owner",
        "target_directory": "place",
        "last_error": "problem",
    },
):
    """The contents of `backups.json`."""

    target_directory: str = ""
    """The clinic's own subdirectory of the selected directory, or empty if none is selected."""
    previous_directories: tuple[str, ...] = ()
    """Directories that may still hold older backups."""
    last_success_time: datetime.datetime | None = None
    last_error: str = ""
    """The error message of the last attempt, or empty."""
    clinic_directory: str = ""
    """The directory of the clinic that owns `target_directory`."""

    @property
    def all_directories(self) -> list[Path]:
        """The target directory, if there is one, then the previous ones."""
        return [Path(path) for path in (self.target_directory, *self.previous_directories) if path]

    def add_restored_directory(self, backup_directory: Path) -> BackupConfig:
        """List `backup_directory` as previous. Two computers must never share a target."""
        is_backup = backup_directory.name.startswith(BACKUP_DIRECTORY_PREFIX)
        if not is_backup or backup_directory in self.all_directories:
            return self
        return replace(
            self, previous_directories=(*self.previous_directories, str(backup_directory))
        )


def read_config(clinic_directory: Path) -> BackupConfig:
    """Return the configuration, which is empty if its file is missing or corrupt.

    A copied clinic gets no target, because it would prune the original's backups.
    """
    if not json_files.path_exists_strict(path := clinic_directory / _CONFIG_FILE_NAME):
        return BackupConfig()
    try:
        config = json_files.read_json(path, BackupConfig)
    except DataCorruptionError:
        return BackupConfig()
    if config.target_directory and config.clinic_directory != str(clinic_directory.resolve()):
        return BackupConfig(previous_directories=tuple(map(str, config.all_directories)))
    return config


def write_config(clinic_directory: Path, config: BackupConfig) -> None:
    """Atomically write `config`."""
    json_files.write_json(clinic_directory / _CONFIG_FILE_NAME, config)


def set_target_directory(clinic_directory: Path, selected_directory: Path) -> None:
    """Direct backups to a subdirectory of `selected_directory`, which is created."""
    selected, owner = selected_directory.resolve(), clinic_directory.resolve()
    if selected.is_relative_to(owner):
        raise TeqaError("Choose a folder outside the clinic's own, best of all on another drive.")
    config = read_config(clinic_directory)
    target = Path(config.target_directory)
    if not config.target_directory or selected not in (target, target.parent):
        target = selected / f"{BACKUP_DIRECTORY_PREFIX}{generate_id()[:8]}"
    with translate_storage_errors(is_backup_disk=True):
        json_files.create_directory(target)
    if str(target) != config.target_directory:
        previous = tuple(map(str, config.all_directories))
        config = BackupConfig(str(target), previous, clinic_directory=str(owner))
        write_config(clinic_directory, config)


def get_blob_store(backup_directory: Path) -> BlobStore:
    """Return the store of a backup's database chunks and audio files."""
    return BlobStore(backup_directory / "pieces")


def find_backup_blob(clinic_directory: Path, name: str) -> bytes | None:
    """Return an intact copy of the blob from any of the clinic's backup directories."""
    stores = map(get_blob_store, read_config(clinic_directory).all_directories)
    return next(filter(None, (store.get(name) for store in stores)), None)
