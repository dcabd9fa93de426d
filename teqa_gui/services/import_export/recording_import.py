"""Import of a directory of existing recordings, each into the patient's visit on its date."""

import datetime
import hashlib
from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from teqa_gui.audio.files import read_audio, scan_audio_directory
from teqa_gui.audio.recording import Recording
from teqa_gui.domain.entities import AuditAction, Take
from teqa_gui.errors import TeqaError
from teqa_gui.jobs import JobContext
from teqa_gui.measures.span_selection import select_span
from teqa_gui.measures.values import Request, Task, Voice
from teqa_gui.services.import_export.recording_dates import (
    DateSource,
    InferredDate,
    get_local_midnight,
    infer_recording_date,
)
from teqa_gui.services.retry import retry_after_unlock
from teqa_gui.storage.repository import ClinicRepository


@dataclass(frozen=True)
class ImportCandidate:
    """An audio file found under the import directory, with its inferred date."""

    directory: Path
    path: Path
    inferred_date: InferredDate
    task: Task = Task.SPEECH
    voice: Voice = Voice.UNKNOWN

    @property
    def relative_path(self) -> str:
        """The path relative to the import directory, for display."""
        return str(self.path.relative_to(self.directory))

    def validate_date(self, birth_date: datetime.date | None) -> None:
        """Raise `TeqaError` unless the recording has a date that is after `birth_date`."""
        time = self.inferred_date.time
        if not time or (birth_date and time.date() <= birth_date):
            problem = "is dated no later than the birth" if time else "has no clear date"
            raise TeqaError(f"{self.relative_path} {problem}. Give its date, or untick it.")

    def with_date(self, date: datetime.date | None, source: DateSource) -> ImportCandidate:
        """Return a copy that is dated at the local midnight of `date`, or undated if it is None."""
        time = get_local_midnight(date) if date else None
        return replace(self, inferred_date=replace(self.inferred_date, time=time, source=source))

    def with_day_month_order(self, index: int | None) -> ImportCandidate:
        """Resolve an ambiguous name as day first (0) or month first (1). None leaves it undated."""
        alternatives = self.inferred_date.day_month_alternatives
        if not alternatives or self.inferred_date.source is DateSource.CLINICIAN:
            return self
        if index is None:
            return self.with_date(None, DateSource.AMBIGUOUS_NAME)
        return self.with_date(alternatives[index], DateSource.FILE_NAME)


@dataclass
class RecordingImportResult:
    """The number of takes added, and a message for each skipped file."""

    added_count: int = 0
    warnings: list[str] = field(default_factory=list)


class DirectoryScan(NamedTuple):
    """The recordings under a directory, and a message for each other file."""

    candidates: list[ImportCandidate]
    skip_messages: list[str]


def scan_directory(directory: Path, voice: Voice, job: JobContext) -> DirectoryScan:
    """List the files under `directory`. Raises TeqaError if it is unreadable or has no audio."""
    paths, skip_reasons = scan_audio_directory(directory)
    try:
        candidates = [
            ImportCandidate(directory, path, infer_recording_date(path, directory), voice=voice)
            for _, path, _ in job.iter_with_progress(paths)
        ]
    except OSError as error:
        raise TeqaError(f"The folder cannot be read: {error.strerror}.") from error
    if not candidates:
        raise TeqaError("There are no recordings in that folder.")
    messages = [f"{path.relative_to(directory)}: {text}" for path, text in skip_reasons.items()]
    return DirectoryScan(candidates, messages)


def import_recordings(
    clinic: ClinicRepository,
    patient_id: str,
    candidates: Sequence[ImportCandidate],
    job: JobContext,
) -> RecordingImportResult:
    """Import `candidates`, which must all have a date. Skip audio that the patient already has."""
    result = RecordingImportResult()
    retry = partial(retry_after_unlock, job, clinic)
    retry(partial(clinic.append_audit_entry, AuditAction.IMPORTED, "old recordings", patient_id))
    for _, candidate, _ in job.iter_with_progress(candidates):
        try:
            recording = read_audio(candidate.path)
            select_span(recording, Request())  # raises if the file contains no voice
        except TeqaError as error:
            result.warnings.append(f"{candidate.relative_path}: {error}")
            continue
        if retry(partial(_add_take_if_new, clinic, patient_id, candidate, recording)):
            result.added_count += 1
        else:
            result.warnings.append(
                f"{candidate.relative_path}: This sound was imported before. "
                "Look in the visits or in the bin."
            )
    return result


def _add_take_if_new(
    clinic: ClinicRepository, patient_id: str, candidate: ImportCandidate, recording: Recording
) -> bool:
    fingerprint = hashlib.sha256(patient_id.encode())
    fingerprint.update(recording.samples.data)
    take_id, time = fingerprint.hexdigest()[:32], candidate.inferred_date.time
    assert time
    if clinic.has_record(Take, take_id):
        return False
    with clinic.transaction() as transaction:
        visit = transaction.get_or_create_visit(patient_id, time.date())
    clinic.add_take(
        Take(visit.id, candidate.task, candidate.voice, time=time, id=take_id), recording
    )
    return True
