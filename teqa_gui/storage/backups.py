"""Creation and pruning of snapshots: the clinic's encrypted files, as deduplicated blobs.

A manifest lists a snapshot's database chunks and audio files. It is written last, so an interrupted
backup leaves only blobs, which the next one reuses.

Local snapshots are inside the clinic's directory and share its audio files. They protect against a
corrupt database, with or without a backup directory.
"""

import datetime
import random
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from copy import replace
from pathlib import Path

from teqa_gui.atomic_write import fsync_parent_directory, remove_file
from teqa_gui.domain.administration import (
    LOCAL_SNAPSHOT_DIRECTORY_NAMES,
    PRE_MIGRATION_DIRECTORY_NAME,
    SNAPSHOT_DIRECTORY_NAME,
    Snapshot,
)
from teqa_gui.domain.entities import get_local_time
from teqa_gui.errors import DataCorruptionError, TeqaError
from teqa_gui.formatting import format_count
from teqa_gui.storage import backup_config, json_files, layout
from teqa_gui.storage.audio_store import list_audio_files
from teqa_gui.storage.backup_config import BackupConfig, get_blob_store
from teqa_gui.storage.backup_retention import select_retained
from teqa_gui.storage.blob_store import BlobStore, compute_blob_name
from teqa_gui.storage.database import Database
from teqa_gui.storage.errors import translate_storage_errors
from teqa_gui.storage.key_file import read_database_keys
from teqa_gui.storage.snapshots import SnapshotManifest, read_sequence, scan_directory

_SPOT_CHECK_COUNT = 16
_UNREACHABLE_MESSAGE = (
    "The backup folder cannot be found. Connect its drive, or choose another folder."
)


def create_backup(
    database: Database,
    *,
    should_stop: Callable[[], bool] = lambda: False,
    delete_older: bool = False,
) -> BackupConfig:
    """Write a snapshot to the target directory and prune the others. Return the outcome.

    Raises DataCorruptionError instead of copying a corrupt database, and CancelledError once
    `should_stop` returns True. Other errors are returned in `last_error`.
    """
    assert database.path
    clinic_directory = database.path.parent
    config = backup_config.read_config(clinic_directory)
    target_directory = Path(config.target_directory)
    try:
        with translate_storage_errors(is_backup_disk=True):
            if not (config.target_directory and target_directory.is_dir()):
                raise TeqaError(_UNREACHABLE_MESSAGE)
            lost_count = _SnapshotWriter(database, target_directory, should_stop).write_snapshot()
            config = replace(
                config,
                last_success_time=get_local_time(),
                last_error=_describe_lost_audio(lost_count),
            )
            _prune_snapshots(target_directory, delete_older)
    except DataCorruptionError:
        raise
    except TeqaError as error:
        config = replace(config, last_error=str(error))
    with suppress(TeqaError):  # the outcome is still returned
        backup_config.write_config(clinic_directory, config)
    return config


def create_pre_migration_backup(database: Database) -> None:
    """Create a backup, or a local snapshot if the target directory is unset or fails."""
    assert database.path
    config = backup_config.read_config(database.path.parent)
    if (
        not config.target_directory
        or create_backup(database).last_success_time == config.last_success_time
    ):
        _write_local_snapshot(database, PRE_MIGRATION_DIRECTORY_NAME, lambda: False)


def create_local_snapshot(
    database: Database, *, should_stop: Callable[[], bool] = lambda: False
) -> None:
    """Snapshot the database inside the clinic's directory, and prune the older snapshots there.

    Raises DataCorruptionError or CancelledError, as `create_backup` does.
    """
    _write_local_snapshot(database, SNAPSHOT_DIRECTORY_NAME, should_stop)


@contextmanager
def renew_local_snapshots(database: Database) -> Iterator[None]:
    """Block local snapshots during the block, and create one if the block deleted them all."""
    with database.snapshot_lock:
        had_snapshots = _has_local_snapshots(database)
        try:
            yield
        finally:
            if had_snapshots and not _has_local_snapshots(database):
                with suppress(TeqaError):  # the next scheduled snapshot reports the cause
                    create_local_snapshot(database)


def delete_local_snapshots(database: Database) -> None:
    """Delete every local snapshot, unless the database is corrupt and they may be needed.

    Call it inside `renew_local_snapshots`, before committing an erasure or a new data key, so that
    no kill leaves the erased record or the old key slots in a snapshot.
    """
    with translate_storage_errors():
        directories = _list_local_directories(database)
        paths = [
            path for directory in directories for path in directory.rglob("*") if path.is_file()
        ]
        if paths:
            database.check_integrity()
            for path in sorted(paths, key=lambda path: len(path.parts)):  # manifests before chunks
                remove_file(path)
            for path in {path.parent: path for path in paths}.values():
                fsync_parent_directory(path)


def _list_local_directories(database: Database) -> list[Path]:
    return (
        [database.path.with_name(name) for name in LOCAL_SNAPSHOT_DIRECTORY_NAMES]
        if database.path
        else []
    )


def _has_local_snapshots(database: Database) -> bool:
    return any(map(scan_directory, _list_local_directories(database)))


def _write_local_snapshot(
    database: Database, directory_name: str, should_stop: Callable[[], bool]
) -> None:
    assert database.path
    directory = database.path.with_name(directory_name)
    with database.snapshot_lock, translate_storage_errors():
        json_files.create_directory(directory)
        try:
            _SnapshotWriter(database, directory, should_stop).write_snapshot(include_audio=False)
        except TeqaError:  # unreferenced chunks must not keep the clinic's own disk full
            with suppress(TeqaError, OSError):
                _prune_snapshots(directory, delete_older=False)
            raise
        _prune_snapshots(directory, delete_older=directory_name == PRE_MIGRATION_DIRECTORY_NAME)


def _read_manifests(directory: Path) -> dict[Snapshot, SnapshotManifest]:
    """Return the intact manifests, last created first. An I/O error propagates: it may pass."""
    manifests = {}
    for snapshot in scan_directory(directory):
        with suppress(DataCorruptionError):
            manifests[snapshot] = json_files.read_json(snapshot.path, SnapshotManifest)
    return dict(sorted(manifests.items(), key=lambda item: item[1].sequence, reverse=True))


class _SnapshotWriter:
    def __init__(
        self, database: Database, target_directory: Path, should_stop: Callable[[], bool]
    ) -> None:
        assert database.path
        self._database = database
        self._target_directory = target_directory
        self._should_stop = should_stop
        self._clinic_directory = database.path.parent
        self._blob_store = get_blob_store(target_directory)
        self._stored_names = self._blob_store.list_names()
        self._unreadable_names: set[str] = set()
        """Blobs that were unreadable this time, but may be an older snapshot's only copy."""

    def write_snapshot(self, *, include_audio: bool = True) -> int:
        """Write the snapshot, and return the number of audio files with no intact copy."""
        database, directory = self._database, self._target_directory
        self._verify_random_blobs()
        if include_audio:
            self._copy_audio_files(list_audio_files(database))
        # The backup's drive may be slow, so it is never written while the database is locked.
        revision = database.revision
        chunk_names = [self._store_blob(*chunk) for chunk in self._iter_database_chunks()]
        with database.acquire_lock():
            database.check_integrity()
            new_chunks = list(self._iter_database_chunks()) if database.revision != revision else []
            keys, audio_files = read_database_keys(database), list_audio_files(database)
        chunk_names = [self._store_blob(*chunk) for chunk in new_chunks] or chunk_names
        lost_files = self._copy_audio_files(audio_files if include_audio else ())
        lost_files &= set(list_audio_files(database))  # the others were erased meanwhile
        existing = scan_directory(directory)
        sequence = 1 + max(map(read_sequence, existing), default=0)
        snapshot = Snapshot(directory, get_local_time())
        while snapshot in existing:
            snapshot = replace(snapshot, time=snapshot.time + datetime.timedelta.resolution)
        manifest = SnapshotManifest(keys, chunk_names, audio_files, sequence)
        json_files.write_json(snapshot.path, manifest)
        return len(lost_files)

    def _verify_random_blobs(self) -> None:
        """Verify a random sample of stored blobs, and mark failures to be copied again."""
        for name in random.sample(
            list(self._stored_names), min(_SPOT_CHECK_COUNT, len(self._stored_names))
        ):
            self._raise_if_canceled()
            try:
                if self._blob_store.read_blob(name):
                    continue
            except OSError:
                self._unreadable_names.add(name)
            self._invalidate_blob(name)

    def _invalidate_blob(self, name: str) -> None:
        self._stored_names.discard(name)
        if name not in self._unreadable_names:
            self._blob_store.remove_blob(name)

    def _copy_audio_files(self, names: Iterable[str]) -> set[str]:
        """Copy the files that the target lacks, and return the names of unreadable ones."""
        audio_store = BlobStore(self._clinic_directory / layout.AUDIO_DIRECTORY_NAME)
        missing_names = set(names) - self._stored_names
        for name in missing_names:
            if data := audio_store.get(name) or backup_config.find_backup_blob(
                self._clinic_directory, name
            ):
                self._store_blob(name, data)
        return missing_names - self._stored_names

    def _iter_database_chunks(self) -> Iterator[tuple[str, bytes]]:
        """Yield each chunk's name, with its bytes only if the target lacks it."""
        for chunk in self._database.iter_chunks():
            name = compute_blob_name(chunk)
            yield name, b"" if name in self._stored_names else chunk

    def _store_blob(self, name: str, data: bytes) -> str:
        self._raise_if_canceled()
        if name not in self._stored_names:
            self._blob_store.write_blob(name, data)
            if not self._blob_store.get(name):
                self._invalidate_blob(name)
                raise TeqaError("What was written to the backup folder could not be read back.")
            self._stored_names.add(name)
        return name

    def _raise_if_canceled(self) -> None:
        if self._should_stop():
            raise CancelledError


def _prune_snapshots(directory: Path, delete_older: bool) -> None:
    manifests = _read_manifests(directory)
    times = [snapshot.time for snapshot in manifests]
    retained_times = set(times[:1]) if delete_older else select_retained(times)
    referenced_names: set[str] = set()
    for snapshot in scan_directory(directory):
        if snapshot.time in retained_times:
            referenced_names.update(
                manifests[snapshot].database_chunks, manifests[snapshot].audio_files
            )
        else:
            remove_file(snapshot.path)
            fsync_parent_directory(snapshot.path)
    blob_store = get_blob_store(directory)
    for name in blob_store.list_names() - referenced_names:
        blob_store.remove_blob(name)


def _describe_lost_audio(lost_count: int) -> str:
    takes = format_count(lost_count, "take")
    return (
        f"It lacks the sound of {takes}, which is damaged, but has all else." if lost_count else ""
    )
