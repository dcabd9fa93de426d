"""Translation of file system, decoding and SQLite errors to TeqaError subclasses."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
import sqlcipher3

from teqa_gui.errors import (
    DataCorruptionError,
    DiskError,
)

# By `DiskError.reason`: the message for the clinic's disk, then the one for the backup's.
_MESSAGES = {
    "full": (
        "The disk is full, so this was not saved. Free some space and try again.",
        "The disk that holds the backups is full. Free some space, or choose another folder.",
    ),
    "read_only": (
        "The clinic's folder is read-only, or you are not allowed to use it.",
        "The backup folder is read-only, or you are not allowed to use it.",
    ),
    "io": (
        "The disk that holds the clinic could not be read or written. Check it and try again.",
        "The disk that holds the backups could not be read or written.",
    ),
    "file_in_use": tuple(
        f"Another program, such as a virus scanner, has one of the {owner}'s files open. Close it "
        "or wait a moment, and try again."
        for owner in ("clinic", "backup")
    ),
    "clinic_in_use": 2
    * ("This clinic is already open in another TEQA window. Close that one first.",),
}
_REASONS_BY_ERRNO: dict[int | None, str] = {
    errno.EBUSY: "file_in_use",
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT), "full"),
    **dict.fromkeys((errno.EROFS, errno.EACCES, errno.EPERM), "read_only"),
}
_REASONS_BY_SQLITE_CODE = {"FULL": "full", "BUSY": "clinic_in_use", "IOERR": "io"}
_REASONS_BY_SQLITE_CODE |= dict.fromkeys(("READONLY", "CANTOPEN", "PERM"), "read_only")


@contextmanager
def translate_storage_errors(*, is_backup_disk: bool = False) -> Iterator[None]:
    """Raise each error with a known cause as DiskError or DataCorruptionError.

    `is_backup_disk` makes the message name the backup's disk instead of the clinic's.
    """
    try:
        yield
    except DiskError as error:
        if not is_backup_disk:
            raise
        raise DiskError(_MESSAGES[error.reason][is_backup_disk], error.reason) from error
    except OSError as error:
        reason = _REASONS_BY_ERRNO.get(error.errno, "io")
        raise DiskError(_MESSAGES[reason][is_backup_disk], reason) from error
    except msgspec.DecodeError as error:
        raise DataCorruptionError from error
    except sqlcipher3.DatabaseError as error:
        # The name is SQLITE_<primary code>[_<detail>], and is absent if the driver was misused.
        code = getattr(error, "sqlite_errorname", "_").split("_")[1]
        if code in ("CORRUPT", "NOTADB"):
            raise DataCorruptionError from error
        if code not in _REASONS_BY_SQLITE_CODE:
            raise
        reason = _REASONS_BY_SQLITE_CODE[code]
        raise DiskError(_MESSAGES[reason][0], reason) from error
