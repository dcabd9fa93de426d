"""The one atomic write, flush, rename and removal.

`save_file` raises TeqaError. The other functions raise OSError, with `errno.EBUSY` for a file that
another program holds open.
"""

import errno
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from teqa_gui.errors import TeqaError

# Virus scanners and indexers hold a new file open briefly. These delays total 3.15 s.
_RETRY_DELAYS_SECONDS = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6)
_ERROR_ACCESS_DENIED, _ERROR_SHARING_VIOLATION, _ERROR_LOCK_VIOLATION = 5, 32, 33
_UNSUPPORTED_ERRNOS = (errno.ENOTSUP, errno.EINVAL, errno.ENOTTY)
_FILE_IN_USE_MESSAGE = (
    "it is open in another program. Close it in Excel, or whichever program has it, and try again"
)


def save_file(path: Path, data: bytes) -> None:
    """Atomically write a file for the user. It inherits its directory's permissions."""
    temporary_path = path.parent / f".teqa-{os.urandom(4).hex()}.part"
    try:
        if path.exists() and not path.is_file():  # a pipe or a device, which must not be replaced
            path.write_bytes(data)
        else:
            with open_atomic(path, temporary_path) as file:
                file.write(data)
    except OSError as error:
        raise TeqaError(f"The file could not be written: {error.strerror}.") from error


@contextmanager
def open_atomic(path: Path, temporary_path: Path) -> Iterator[BinaryIO]:
    """Yield `temporary_path` for writing, then flush it and rename it to `path`.

    On failure `path` is unchanged and `temporary_path` is removed.
    """
    try:
        with temporary_path.open("wb") as file:
            yield file
            fsync_file(file)
        rename_path(temporary_path, path)
    except BaseException:
        with suppress(OSError):
            remove_file(temporary_path)
        raise
    fsync_parent_directory(path)


def rename_path(source: Path, target: Path) -> None:
    """Rename a file or directory, replacing a file at `target`.

    If this raises, nothing was renamed. `fsync_parent_directory` makes the new name durable.
    """
    _retry_while_in_use(lambda: source.replace(target), target)


def remove_file(path: Path) -> None:
    """Remove the file at `path`, if there is one."""
    _retry_while_in_use(lambda: path.unlink(missing_ok=True), path)


def fsync_file(file: BinaryIO) -> None:
    """Flush `file` to permanent storage."""
    file.flush()
    _fsync_descriptor(file.fileno())


def fsync_parent_directory(path: Path) -> None:
    """Flush the directory entry of `path`, where the system allows that."""
    try:
        descriptor = os.open(path.parent, os.O_RDONLY)
    except PermissionError:  # any directory on Windows, or a write-only one elsewhere
        return
    try:
        _fsync_descriptor(descriptor)
    except OSError as error:
        if error.errno not in _UNSUPPORTED_ERRNOS:  # some network file systems lack it
            raise
    finally:
        os.close(descriptor)


def _fsync_descriptor(descriptor: int) -> None:
    if sys.platform == "darwin":  # where fsync leaves the data in the drive's volatile cache
        import fcntl

        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            if error.errno not in _UNSUPPORTED_ERRNOS:  # some network file systems lack it
                raise
    os.fsync(descriptor)


def _retry_while_in_use(operation: Callable[[], object], target: Path) -> None:
    for delay_seconds in (*_RETRY_DELAYS_SECONDS, None):
        try:
            operation()
            return
        except OSError as error:
            if not _is_in_use(error, target):
                raise
            if delay_seconds is None:
                raise OSError(errno.EBUSY, _FILE_IN_USE_MESSAGE) from error
            time.sleep(delay_seconds)


def _is_in_use(error: OSError, target: Path) -> bool:
    """Return whether `error` is Windows refusing an operation because of an open handle.

    An open `target`, or an open file inside a renamed directory, gives ERROR_ACCESS_DENIED, as
    does a read-only `target`.
    """
    code = getattr(error, "winerror", None)
    if code == _ERROR_ACCESS_DENIED:
        return not target.exists() or os.access(target, os.W_OK)
    return code in (_ERROR_SHARING_VIOLATION, _ERROR_LOCK_VIOLATION)
