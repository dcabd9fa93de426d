"""Reads and checks every record and audio file of a clinic."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import get_args

from teqa_gui.domain.entities import (
    AudioRecord,
    AuditAction,
    ClinicalEvent,
    Goal,
    Patient,
    Rating,
    Record,
    SignedReport,
    Take,
    Visit,
)
from teqa_gui.domain.study_entities import Study
from teqa_gui.errors import DataCorruptionError, TeqaError
from teqa_gui.storage import layout, row_mapping
from teqa_gui.storage.audio_store import AudioStore
from teqa_gui.storage.blob_store import BlobStore
from teqa_gui.storage.database import Database
from teqa_gui.storage.repository import ClinicRepository

_COUNT_KEYS: dict[type, str] = {
    Patient: "patients",
    Visit: "visits",
    Take: "takes",
    Rating: "ratings",
    SignedReport: "reports",
    Goal: "goals",
    ClinicalEvent: "events",
}


@dataclass(frozen=True)
class IntegrityProblem:
    """A failed check. `location` is a file, a table or `table/id`, and never patient data."""

    location: str
    message: str


@dataclass
class VerificationReport:
    """`counts` omits soft-deleted records; `intact_counts` covers everything read without error."""

    counts: Counter[str] = field(
        default_factory=lambda: Counter(dict.fromkeys(_COUNT_KEYS.values(), 0))
    )
    intact_counts: Counter[str] = field(
        default_factory=lambda: Counter(records=0, audio_files=0, audit_entries=0)
    )
    problems: list[IntegrityProblem] = field(default_factory=list)


class ClinicVerifier:
    """Checks one on-disk clinic, and collects every problem in a report."""

    def __init__(self, clinic: ClinicRepository) -> None:
        self._clinic, self._report = clinic, VerificationReport()

    def run_checks(
        self, preference_loaders: Mapping[str, Callable[[ClinicRepository], object]]
    ) -> VerificationReport:
        """Run all checks. `preference_loaders` decode the preferences, and are keyed by name."""
        self._check_database_file()
        for record_type in get_args(Record):
            table = row_mapping.get_table_name(record_type)
            with self._collect_error(table):
                for record_id in row_mapping.list_ids(self._clinic._database, record_type):
                    self._check_record(record_type, record_id, f"{table}/{record_id}")
        for name, load_preference in preference_loaders.items():
            with self._collect_error(f"preferences/{name}"):
                load_preference(self._clinic)
        with self._collect_error("audit"):
            self._report.intact_counts["audit_entries"] = len(self._clinic.list_audit_entries())
        with self._collect_error("audit (new entry)"):
            self._clinic.append_audit_entry(
                AuditAction.UNLOCKED, "records, to verify them by command"
            )
        return self._report

    def _check_database_file(self) -> None:
        for pragma in ("cipher_integrity_check", "integrity_check", "foreign_key_check"):
            with self._collect_error(layout.DATABASE_FILE_NAME):
                for row in self._clinic._database.fetch_rows(f"PRAGMA {pragma}"):
                    if row != ("ok",):
                        self._add_problem(
                            layout.DATABASE_FILE_NAME, f"{pragma}: {' '.join(map(str, row))}"
                        )

    def _check_record(self, record_type: type[Record], record_id: str, location: str) -> None:
        with self._collect_error(location):
            record = self._clinic.get_record(record_type, record_id)
            self._report.intact_counts["records"] += 1
            if isinstance(record, AudioRecord):
                self._check_audio(record.id, record.duration)
            elif isinstance(record, Study):
                for audio_id in record.audio_ids:
                    self._check_audio(audio_id)
        if record_type in _COUNT_KEYS:
            # An unreadable record or ancestor is reported at its own location.
            with self._collect_error(None):
                is_active = self._clinic.is_active(record_type, record_id)
                self._report.counts[_COUNT_KEYS[record_type]] += is_active

    def _check_audio(self, audio_id: str, expected_seconds: float | None = None) -> None:
        assert self._clinic.directory
        location = f"{layout.AUDIO_DIRECTORY_NAME}/{audio_id}"
        # Unlike the clinic's own store, this one has no backup to hide a damaged file.
        store = AudioStore(
            self._clinic._database,
            BlobStore(self._clinic.directory / layout.AUDIO_DIRECTORY_NAME),
        )
        with self._collect_error(location):
            seconds = store.read_recording(audio_id, frozenset()).duration
            if expected_seconds in (None, seconds):
                self._report.intact_counts["audio_files"] += 1
            else:
                self._add_problem(location, f"Decoded {seconds} s, expected {expected_seconds} s.")

    def _add_problem(self, location: str, message: str) -> None:
        self._report.problems.append(IntegrityProblem(location, message))

    @contextmanager
    def _collect_error(self, location: str | None) -> Iterator[None]:
        try:
            yield
        except TeqaError as error:
            if location:
                self._add_problem(location, str(error))
            if isinstance(error, DataCorruptionError):  # a corrupt Database refuses every query
                clinic = self._clinic
                path, key = clinic._database.path, clinic._database.key
                clinic.close()
                clinic.adopt_connection(
                    ClinicRepository(Database(path, key), clinic.clinician_name)
                )
