"""Errors with a known cause. Their messages are shown to the user."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar


class TeqaError(Exception):
    """An error whose message names its cause. `code` identifies its type, and never changes."""

    code: ClassVar[str] = "error"


class ValidationError(TeqaError):
    """A record violates a rule of `teqa_gui.domain.validation`."""

    code = "validation"


class RecordNotFoundError(TeqaError):
    """A record does not exist, so retrying cannot succeed."""

    code = "record_not_found"

    def __init__(self, record_type_label: str) -> None:
        super().__init__(f"That {record_type_label} is not in this clinic.")


class InvalidCredentialsError(TeqaError):
    """The passphrase or recovery key is wrong."""

    code = "invalid_credentials"


class BackupSecretRequiredError(InvalidCredentialsError):
    """The backup opens only with a secret that was valid when it was made."""

    code = "backup_secret_required"


class DataCorruptionError(TeqaError):
    """A file of the clinic is missing, or fails its checksum or authentication."""

    code = "data_corruption"

    def __init__(
        self,
        cause: str = "The clinic's files are damaged.",
        remedy: str = "Keep the clinic's folder as it is, and restore a backup.",
    ) -> None:
        super().__init__(f"{cause} {remedy}")


class DamagedBackupError(TeqaError):
    """A snapshot's manifest, or a chunk of its database, is missing or corrupt."""

    code = "damaged_backup"

    def __init__(self) -> None:
        super().__init__("This backup is damaged. Choose an earlier one.")


class ClinicClosedError(TeqaError):
    """The repository was used after the clinic was locked or closed."""

    code = "clinic_closed"

    def __init__(self) -> None:
        super().__init__("The clinic has been closed.")


class NewerVersionError(TeqaError):
    """A file has a format that this version cannot read."""

    code = "newer_version"

    def __init__(self) -> None:
        super().__init__(
            "This clinic was saved by a newer version of TEQA. Update TEQA to open it."
        )


class DiskError(TeqaError):
    """The file system failed or refused an operation. `reason` identifies the failure."""

    code = "disk"

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message)
        self.reason = reason


@contextmanager
def name_rejected_file(path: Path) -> Iterator[None]:
    """Prefix the message of any TeqaError from the block with the file name of `path`."""
    try:
        yield
    except TeqaError as error:
        raise TeqaError(f"{path.name} was not used. {error}") from error
