"""Listing and reading the snapshots that `teqa_gui.storage.backups` writes."""

import datetime
import heapq
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from teqa_gui.atomic_write import open_atomic
from teqa_gui.domain.administration import (
    LOCAL_SNAPSHOT_DIRECTORY_NAMES,
    SNAPSHOT_TIME_FORMAT,
    Snapshot,
)
from teqa_gui.errors import DamagedBackupError, DataCorruptionError, TeqaError
from teqa_gui.storage import backup_config, json_files, layout
from teqa_gui.storage.backup_config import get_blob_store
from teqa_gui.storage.blob_store import BlobStore
from teqa_gui.storage.directory_swap import list_replaced_clinics
from teqa_gui.storage.errors import translate_storage_errors
from teqa_gui.storage.key_slots import KeyFile


class SnapshotManifest(
    msgspec.Struct, frozen=True, rename={"database_chunks": "records", "audio_files": "sounds"}
):
    """The sealed keys, and the blob names of the database's chunks and of the audio files."""

    keys: KeyFile
    database_chunks: list[str]
    audio_files: list[str]
    sequence: int = 0
    """Creation order within its directory, from 1. Earlier releases did not write it."""


def read_manifest(snapshot: Snapshot) -> SnapshotManifest:
    """Return the snapshot's manifest. Raises DamagedBackupError."""
    try:
        with translate_storage_errors(is_backup_disk=True):
            manifest = json_files.read_json(snapshot.path, SnapshotManifest)
    except DataCorruptionError as error:
        raise DamagedBackupError from error
    if not all(name.isalnum() for name in (*manifest.database_chunks, *manifest.audio_files)):
        raise DamagedBackupError
    return manifest


def unpack_database(snapshot: Snapshot, output_directory: Path) -> None:
    """Write the database file into `output_directory`."""
    chunk_store = get_blob_store(snapshot.directory)
    path = output_directory / layout.DATABASE_FILE_NAME
    with translate_storage_errors(), open_atomic(path, path.with_suffix(".new")) as file:
        for name in read_manifest(snapshot).database_chunks:
            with translate_storage_errors(is_backup_disk=True):
                chunk = chunk_store.read_blob(name)
            if not chunk:
                raise DamagedBackupError
            file.write(chunk)


def unpack_audio(
    snapshot: Snapshot, names: Iterable[str], output_directory: Path, clinic_directory: Path
) -> int:
    """Write the named audio files into `output_directory`, and return how many are lost.

    A file that this snapshot lacks is taken from `clinic_directory` or its other backups.
    """
    sources = [
        BlobStore(snapshot.directory.with_name(layout.AUDIO_DIRECTORY_NAME))
        if snapshot.is_local
        else get_blob_store(snapshot.directory),
        BlobStore(clinic_directory / layout.AUDIO_DIRECTORY_NAME),
        *map(get_blob_store, backup_config.read_config(clinic_directory).all_directories),
    ]
    output_store, lost_count = BlobStore(output_directory / layout.AUDIO_DIRECTORY_NAME), 0
    for name in names:
        if data := next(filter(None, (source.get(name) for source in sources)), None):
            output_store.write_blob(name, data)
        else:
            lost_count += 1
    return lost_count


def list_snapshots(*directories: Path) -> list[Snapshot]:
    """Return the snapshots, newest first: by creation order within a directory, else by time."""
    with translate_storage_errors(is_backup_disk=True):
        by_directory = [
            sorted(scan_directory(directory), key=read_sequence, reverse=True)
            for directory in directories
        ]
    return list(heapq.merge(*by_directory, key=lambda snapshot: snapshot.time, reverse=True))


def find_snapshots(selected_directory: Path) -> list[Snapshot]:
    """Return the snapshots in a backup directory, or in those directly inside it."""
    with translate_storage_errors(is_backup_disk=True):
        return list_snapshots(
            selected_directory,
            *selected_directory.glob(f"{backup_config.BACKUP_DIRECTORY_PREFIX}*"),
        )


def list_clinic_snapshots(clinic_directory: Path) -> list[Snapshot]:
    """Return every reachable snapshot of the clinic, including those of replaced clinics."""
    clinic_directories = clinic_directory, *list_replaced_clinics(clinic_directory)
    local_directories = (
        path / name for path in clinic_directories for name in LOCAL_SNAPSHOT_DIRECTORY_NAMES
    )
    return list_snapshots(
        *backup_config.read_config(clinic_directory).all_directories, *local_directories
    )


def scan_directory(directory: Path) -> list[Snapshot]:
    """Return the snapshots in `directory` in descending order of time."""
    times = []
    for path in directory.glob("*.json"):
        with suppress(ValueError):  # not a manifest
            times.append(datetime.datetime.strptime(path.stem, SNAPSHOT_TIME_FORMAT))
    return [Snapshot(directory, time) for time in sorted(times, reverse=True)]


def read_sequence(snapshot: Snapshot) -> int:
    """Return the snapshot's sequence number, or 0 if its manifest is unreadable."""
    with suppress(TeqaError):
        return read_manifest(snapshot).sequence
    return 0
