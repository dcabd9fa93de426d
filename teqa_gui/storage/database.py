"""One encrypted SQLite file, shared by this process's threads and closed to other processes."""

import io
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import sqlcipher3

from teqa_gui.atomic_write import fsync_parent_directory, remove_file, rename_path
from teqa_gui.errors import ClinicClosedError, DataCorruptionError, NewerVersionError, TeqaError
from teqa_gui.storage.errors import translate_storage_errors

_CONNECTION_PRAGMAS = """
    PRAGMA cipher_compatibility = 4;
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = TRUNCATE;
    PRAGMA synchronous = EXTRA;
    PRAGMA fullfsync = ON;
    PRAGMA temp_store = MEMORY;
    PRAGMA secure_delete = ON;
    PRAGMA foreign_keys = ON;
    BEGIN EXCLUSIVE; COMMIT;
"""
_REKEY_FAILED_MESSAGE = (
    "Nothing was changed, because the records could not be rewritten. The disk needs room for a "
    "second copy of them."
)
_CHUNK_BYTES = 2**18
# This page holds only SQLite's byte-range locks, and Windows refuses to read locked bytes.
_LOCK_PAGE_OFFSET, _PAGE_BYTES = 2**30, 4096


type Migration = str | Callable[[sqlcipher3.Connection], None]
"""An SQL script, or a function that runs inside a transaction and must not commit."""


def prepend_checksum(data: bytes) -> bytes:
    """Prefix a CRC-32, since SQLCipher may read a corrupt overflow page as zeros."""
    return zlib.crc32(data).to_bytes(4) + data


class Database:
    """The connection to `path`, encrypted with `key`, or in memory if `path` is None."""

    def __init__(self, path: Path | None = None, key: bytes = b""):
        self.path, self.key = path, key
        self.revision = 0
        """Increases with every transaction that changes a row."""
        self.is_closed = self._is_corrupt = False
        self.snapshot_lock = threading.RLock()
        """Held while local snapshots are written or deleted. Take it before `acquire_lock`."""
        self._lock = threading.RLock()
        self._raw_file: io.FileIO | None = None
        self._connection = _open_connection(path, key)

    def needs_migration(self, migrations: Sequence[Migration]) -> bool:
        """Return whether a migration is pending. Raises NewerVersionError."""
        if self._schema_version > len(migrations):
            raise NewerVersionError
        return self._schema_version < len(migrations)

    def apply_migrations(self, migrations: Sequence[Migration]) -> None:
        """Apply each migration that the file lacks, each in its own transaction."""
        with self.acquire_lock() as connection:
            for version, migration in list(enumerate(migrations, 1))[self._schema_version :]:
                set_version = f"PRAGMA user_version = {version}"
                if isinstance(migration, str):
                    connection.executescript(f"BEGIN; {migration}; {set_version}; COMMIT;")
                else:
                    with self.begin_transaction():
                        migration(connection)
                        connection.execute(set_version)

    @contextmanager
    def begin_transaction(self) -> Iterator[sqlcipher3.Connection]:
        """Commit durably when the block ends, or roll back if it raises. Other threads wait.

        A nested block is a savepoint, which is committed with the outermost one.
        """
        with self.acquire_lock() as connection:
            change_count, is_nested = connection.total_changes, connection.in_transaction
            connection.execute("SAVEPOINT nested" if is_nested else "BEGIN")
            try:
                yield connection
                connection.execute("RELEASE nested" if is_nested else "COMMIT")
            except BaseException:
                if connection.in_transaction:  # SQLite itself rolls back after some errors
                    connection.execute("ROLLBACK TO nested" if is_nested else "ROLLBACK")
                    if is_nested:
                        connection.execute("RELEASE nested")
                raise
            finally:
                self.revision += connection.total_changes != change_count

    def fetch_rows(self, query: str, *values: object) -> list[Any]:
        """Execute `query` with the bound `values`, and return all rows."""
        with self.acquire_lock() as connection:
            return connection.execute(query, values).fetchall()

    def verify_checksum(self, checksummed_data: bytes) -> bytes:
        """Check and strip the prefix of `prepend_checksum`. Raises DataCorruptionError."""
        if prepend_checksum(data := checksummed_data[4:]) != checksummed_data:
            self._is_corrupt = True
            raise DataCorruptionError
        return data

    def check_integrity(self) -> None:
        """Authenticate every page on disk. Raises DataCorruptionError."""
        with self.acquire_lock():
            if self.fetch_rows("PRAGMA cipher_integrity_check"):
                raise DataCorruptionError

    def iter_chunks(self) -> Iterator[bytes]:
        """Yield the encrypted file in chunks, consistent only if `revision` is unchanged."""
        offset = 0
        while chunk := self._read_chunk(offset):
            yield chunk
            offset += _CHUNK_BYTES

    def change_key(
        self, key: bytes, modify_copy: Callable[[sqlcipher3.Connection], object]
    ) -> None:
        """Atomically replace the file with a copy under `key` that `modify_copy` edited."""
        assert self.path
        copy_path = self.path.with_suffix(".new")
        with self.acquire_lock() as connection:
            self.check_integrity()
            try:
                remove_file(copy_path)
                connection.execute(
                    "ATTACH ? AS copy KEY ?", (str(copy_path), _format_key_literal(key))
                )
                try:
                    connection.execute("PRAGMA copy.journal_mode = MEMORY").fetchall()
                    connection.execute("SELECT sqlcipher_export('copy')").fetchall()
                    connection.execute(f"PRAGMA copy.user_version = {self._schema_version}")
                except sqlcipher3.OperationalError as error:  # the export loses the error code
                    raise TeqaError(_REKEY_FAILED_MESSAGE) from error
                finally:
                    connection.execute("DETACH copy")
                with closing(_open_connection(copy_path, key)) as copy:
                    copy.execute("PRAGMA journal_mode = MEMORY").fetchall()
                    modify_copy(copy)
                self._disconnect()
                try:
                    rename_path(copy_path, self.path)
                    self.key = key
                    self.revision += 1
                    fsync_parent_directory(self.path)
                finally:
                    self._connection, self.is_closed = _open_connection(self.path, self.key), False
            finally:
                remove_file(copy_path)

    def close(self) -> None:
        """Close the file and drop the reference to its key."""
        with self._lock:
            self._disconnect()
            self.key = b""

    def _disconnect(self) -> None:
        with self._lock:
            self.is_closed = True
            self._connection.close()
            # Last, because closing any handle on a file drops the POSIX locks on it.
            if self._raw_file:
                self._raw_file.close()
                self._raw_file = None

    @contextmanager
    def acquire_lock(self) -> Iterator[sqlcipher3.Connection]:
        """Yield the connection for this thread's exclusive use, translating its errors."""
        with self._lock:
            if self.is_closed:
                raise ClinicClosedError
            # After a corrupt page, SQLCipher fails every query with a misleading error.
            if self._is_corrupt:
                raise DataCorruptionError
            try:
                with translate_storage_errors():
                    yield self._connection
            except DataCorruptionError:
                self._is_corrupt = True
                raise

    @property
    def _schema_version(self) -> int:
        return self.fetch_rows("PRAGMA user_version")[0][0]

    def _read_chunk(self, offset: int) -> bytes:
        assert self.path
        with self.acquire_lock():
            self._raw_file = self._raw_file or io.FileIO(self.path)
            skipped_bytes = _PAGE_BYTES if offset == _LOCK_PAGE_OFFSET else 0
            self._raw_file.seek(offset + skipped_bytes)
            data = self._raw_file.read(_CHUNK_BYTES - skipped_bytes)
            return data and bytes(skipped_bytes) + data


def _format_key_literal(key: bytes) -> str:
    return f"x'{key.hex()}'"


def _open_connection(path: Path | None, key: bytes) -> sqlcipher3.Connection:
    with translate_storage_errors():
        connection = sqlcipher3.connect(
            path or ":memory:", timeout=0, isolation_level=None, check_same_thread=False
        )
        try:
            connection.execute("PRAGMA cipher_log_level = NONE")
            if path:
                connection.execute(f'PRAGMA key = "{_format_key_literal(key)}"')
            connection.executescript(_CONNECTION_PRAGMAS)
        except BaseException:
            connection.close()
            raise
        return connection
