"""Values that describe a clinic's accounts, audit log, trash and backups."""

import datetime
from dataclasses import dataclass
from pathlib import Path

from teqa_gui.domain.entities import AuditAction, Patient, Record

MIN_PASSPHRASE_LENGTH = 8
SNAPSHOT_DIRECTORY_NAME, PRE_MIGRATION_DIRECTORY_NAME = "snapshots", "before update"
LOCAL_SNAPSHOT_DIRECTORY_NAMES = SNAPSHOT_DIRECTORY_NAME, PRE_MIGRATION_DIRECTORY_NAME
SNAPSHOT_TIME_FORMAT = "%Y%m%dT%H%M%S.%f%z"


@dataclass(frozen=True)
class Clinician:
    """An account that can unlock the clinic."""

    id: str
    name: str


@dataclass(frozen=True)
class AuditEntry:
    """A row of the audit log. `patient` is None if it concerns no patient, or an erased one."""

    number: int
    time: datetime.datetime
    clinician_name: str
    action: AuditAction
    description: str
    patient_id: str | None
    patient: Patient | None


@dataclass(frozen=True)
class DeletedRecord:
    """A soft-deleted record and its ancestors, nearest first."""

    record: Record
    deletion_time: datetime.datetime
    ancestors: tuple[Record, ...]

    @property
    def id(self) -> str:
        """The id of `record`."""
        return self.record.id


@dataclass(frozen=True)
class Snapshot:
    """A backup of the clinic at `time`, stored in `directory`."""

    directory: Path
    time: datetime.datetime

    @property
    def id(self) -> str:
        """The manifest's path, as a string."""
        return str(self.path)

    @property
    def path(self) -> Path:
        """The path of the manifest."""
        return self.directory / f"{self.time:{SNAPSHOT_TIME_FORMAT}}.json"

    @property
    def is_local(self) -> bool:
        """Whether it is inside a clinic's directory, and has no audio files of its own."""
        return self.directory.name in LOCAL_SNAPSHOT_DIRECTORY_NAMES
