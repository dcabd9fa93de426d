"""Schema and file layout of an export. Each index holds the SHA-256 of the files it lists.

Paths are derived from sequence numbers, so no path contains record data or escapes the export.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

import msgspec

from teqa_gui.domain.entities import (
    ClinicalEvent,
    Goal,
    Patient,
    Rating,
    SignedReport,
    StoredAnalysis,
    Take,
    TakeAnnotations,
    Visit,
)
from teqa_gui.domain.rhyme.entities import RhymeTest
from teqa_gui.domain.signed_reports import Letterhead

FORMAT_VERSION = 2
INDEX_FILE_NAME = "export.json"


@dataclass(frozen=True)
class FormatHeader:
    """The format version, decoded first so that a newer export is rejected cleanly."""

    format: int


@dataclass(frozen=True)
class ExportIndex(FormatHeader):
    """The top-level index: digests of the patient indexes and of the CSV tables by name."""

    patients: list[str]
    tables: Mapping[str, str]
    letterhead: Letterhead


@dataclass(frozen=True)
class PatientIndex:
    """A patient's records, and the digests of the visit indexes in `visits`."""

    patient: Patient
    goals: list[Goal]
    events: list[ClinicalEvent]
    visits: list[str]


class TakeManifestEntry(msgspec.Struct, frozen=True, rename={"audio_digest": "sound"}):
    """A take with its analysis and the digest of its audio file."""

    take: Take
    analysis: StoredAnalysis | None
    audio_digest: str | None
    """None if the audio was unreadable at export time."""
    annotations: TakeAnnotations | None = None
    """None in format 1, which stored them only in `analysis`."""


@dataclass(frozen=True)
class ReportManifestEntry:
    """An issued report and the digest of its PDF file."""

    report: SignedReport
    """Its `pdf` field is empty: the PDF is stored as a separate file."""
    pdf: str


@dataclass(frozen=True)
class RhymeTestManifestEntry:
    """A rhyme test and the digest of its audio file, or None if that was unreadable."""

    test: RhymeTest
    audio_digest: str | None


@dataclass(frozen=True)
class VisitIndex:
    """A visit's records, and the digests of its audio and PDF files."""

    visit: Visit
    takes: list[TakeManifestEntry]
    ratings: list[Rating]
    reports: list[ReportManifestEntry]
    rhyme_tests: list[RhymeTestManifestEntry] = field(default_factory=list)


def compute_digest(data: bytes) -> str:
    """Return the SHA-256 of `data` in hexadecimal."""
    return hashlib.sha256(data).hexdigest()


def get_patient_index_path(number: int) -> PurePosixPath:
    """Return the relative path of the index of patient `number` (1-based)."""
    return PurePosixPath(f"patient-{number:04}", "patient.json")


def get_visit_index_path(patient_index_path: PurePosixPath, number: int) -> PurePosixPath:
    """Return the relative path of the index of a patient's visit `number` (1-based)."""
    return patient_index_path.parent / f"visit-{number:03}" / "visit.json"


def get_audio_path(visit_index_path: PurePosixPath, number: int) -> PurePosixPath:
    """Return the relative path of the WAV file of a visit's take `number` (1-based)."""
    return visit_index_path.with_name(f"take-{number:02}.wav")


def get_rhyme_audio_path(visit_index_path: PurePosixPath, number: int) -> PurePosixPath:
    """Return the relative path of the WAV file of a visit's rhyme test `number` (1-based)."""
    return visit_index_path.with_name(f"rhyme-test-{number}.wav")


def get_issued_report_path(visit_index_path: PurePosixPath, number: int) -> PurePosixPath:
    """Return the relative path of the PDF of a visit's issued report `number` (1-based)."""
    return visit_index_path.with_name(f"issued-report-{number}.pdf")
