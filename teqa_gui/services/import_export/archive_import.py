"""Import of an export into a clinic. Records retain their ids, so importing is idempotent."""

import io
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import replace
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath

import msgspec
import soundfile

from teqa_gui.audio.recording import Recording
from teqa_gui.domain.entities import (
    AudioRecord,
    AuditAction,
    Patient,
    Record,
    SignedReport,
    Take,
    TakeAnnotations,
    Visit,
    get_record_type_label,
)
from teqa_gui.domain.signed_reports import Letterhead
from teqa_gui.errors import TeqaError
from teqa_gui.formatting import format_count, format_short_date, join_with_separator
from teqa_gui.jobs import JobContext
from teqa_gui.services.import_export import archive_format
from teqa_gui.services.import_export.archive_format import (
    ExportIndex,
    PatientIndex,
    TakeManifestEntry,
    VisitIndex,
)
from teqa_gui.services.reporting import load_letterhead, save_letterhead
from teqa_gui.services.retry import retry_after_unlock
from teqa_gui.storage.repository import ClinicRepository

_MISSING_INDEX_MESSAGE = (
    "This folder is not a finished export of whole records. "
    "Choose the folder that TEQA named “TEQA export”."
)


@dataclass(frozen=True)
class ImportConflict:
    """A record that differs between the clinic and the export."""

    stored_record: Record
    """The clinic's version of the record."""
    description: str


@dataclass
class ImportResult:
    """What an import added, replaced and left unchanged."""

    added_counts: Counter[str] = field(default_factory=Counter)
    """The number of added records, by record type label."""
    unresolved_conflicts: list[ImportConflict] = field(default_factory=list)
    overwritten_conflicts: list[ImportConflict] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """Messages for the clinician, including what was not imported and why."""


class _UnreadableFileError(TeqaError):
    """One file of the export is missing or corrupt. The import continues without it."""


def import_archive(
    clinic: ClinicRepository,
    directory: Path,
    job: JobContext,
    *,
    overwrite: Iterable[ImportConflict] = (),
) -> ImportResult:
    """Add the records that `clinic` lacks. On conflict, retain its version unless in `overwrite`.

    `overwrite` takes the `unresolved_conflicts` of an earlier import. A record that was edited
    since that import is not overwritten.
    """
    overwritable = {
        (type(conflict.stored_record), conflict.stored_record.id): conflict.stored_record
        for conflict in overwrite
    }
    return _ArchiveImporter(clinic, directory, job, overwritable).run()


@dataclass
class _ArchiveImporter:
    clinic: ClinicRepository
    directory: Path
    job: JobContext
    overwritable: Mapping[tuple[type, str], Record]
    result: ImportResult = field(default_factory=ImportResult)

    def run(self) -> ImportResult:
        index = self._read_export_index()
        for number, digest, job in self.job.iter_with_progress(index.patients):
            with self._warn_if_unreadable():
                self._import_patient(archive_format.get_patient_index_path(number), digest, job)
        self._run_step(self._import_letterhead, index.letterhead)
        for name, digest in index.tables.items():
            try:
                self._read_verified(PurePosixPath(PurePosixPath(name).name), digest)
            except _UnreadableFileError:
                self.result.warnings.append(
                    f"{name} was saved again or removed after the export. That does no harm, but "
                    "edits made in it are not imported: make them in TEQA."
                )
        return self.result

    def _run_step[**P, T](self, step: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run the idempotent `step`, retrying it after an unlock if the clinic is locked."""
        return retry_after_unlock(self.job, self.clinic, partial(step, *args, **kwargs))

    def _read_export_index(self) -> ExportIndex:
        if not (self.directory / archive_format.INDEX_FILE_NAME).is_file():
            raise TeqaError(_MISSING_INDEX_MESSAGE)
        path = PurePosixPath(archive_format.INDEX_FILE_NAME)
        header = self._read_index(path, None, archive_format.FormatHeader)
        if header.format > archive_format.FORMAT_VERSION:
            raise TeqaError("This export was made by a newer version of TEQA. Update TEQA first.")
        return self._read_index(path, None, ExportIndex)

    def _import_letterhead(self, letterhead: Letterhead) -> None:
        if letterhead and not load_letterhead(self.clinic):
            save_letterhead(self.clinic, letterhead)
            self.result.added_counts["letterhead"] += 1

    def _import_patient(self, index_path: PurePosixPath, digest: str, job: JobContext) -> None:
        index = self._read_index(index_path, digest, PatientIndex)
        patient = index.patient
        patient_label = join_with_separator(patient.name, patient.record_number)
        if not self._run_step(self._merge_patient, patient, patient_label):
            return
        goals_and_events: list[Record] = [*index.goals, *index.events]
        for record in goals_and_events:
            self._run_step(self._merge_record, record, patient_label)
        for number, visit_digest, _ in job.iter_with_progress(index.visits):
            visit_path = archive_format.get_visit_index_path(index_path, number)
            with self._warn_if_unreadable():
                self._import_visit(visit_path, visit_digest, patient_label)

    def _merge_patient(self, patient: Patient, patient_label: str) -> bool:
        clinic, record_number = self.clinic, patient.record_number
        is_new = not clinic.has_record(Patient, patient.id)
        matches = clinic.list_patients(record_number) if is_new and record_number else []
        if any(other.record_number == record_number for other in matches):
            self.result.warnings.append(
                f"{patient_label}: another patient here has this record number. If they are one "
                "person, move the visits of one to the other."
            )
        is_active = self._merge_record(patient, patient_label)
        clinic.append_audit_entry(AuditAction.IMPORTED, "records, from an export", patient.id)
        return is_active

    def _import_visit(self, index_path: PurePosixPath, digest: str, patient_label: str) -> None:
        index = self._read_index(index_path, digest, VisitIndex)
        context = f"{patient_label}, {format_short_date(index.visit.date)}"
        if not self._run_step(self._merge_visit, index, context):
            return
        for number, take_entry in enumerate(index.takes, 1):
            with self._warn_if_unreadable():
                audio_path = archive_format.get_audio_path(index_path, number)
                self._run_step(self._import_take, take_entry, audio_path, context)
        for number, test_entry in enumerate(index.rhyme_tests, 1):
            with self._warn_if_unreadable():
                audio_path = archive_format.get_rhyme_audio_path(index_path, number)
                test, audio_digest = test_entry.test, test_entry.audio_digest
                self._run_step(self._merge_audio_record, test, audio_path, audio_digest, context)
        for rating in index.ratings:
            self._run_step(self._merge_record, rating, context)
        for number, report_entry in enumerate(index.reports, 1):
            with self._warn_if_unreadable():
                pdf = self._read_verified(
                    archive_format.get_issued_report_path(index_path, number), report_entry.pdf
                )
                self._run_step(self._merge_record, replace(report_entry.report, pdf=pdf), context)

    def _merge_visit(self, index: VisitIndex, context: str) -> bool:
        """Merge the visit unless it was moved since the export; return whether it is active.

        Recreating a misfiled visit would put its notes back under the wrong patient.
        """
        children: list[Record] = [*(entry.take for entry in index.takes), *index.ratings]
        children += (entry.test for entry in index.rhyme_tests)
        exists = self.clinic.has_record
        if exists(Visit, index.visit.id) or not any(
            exists(type(child), child.id) for child in children
        ):
            return self._merge_record(index.visit, context)
        warning = (
            f"{context}: the visit, or part of it, was moved, and stays where this clinic has it."
        )
        children += (entry.report for entry in index.reports)
        if missing_counts := Counter(
            get_record_type_label(child) for child in children if not exists(type(child), child.id)
        ):
            missing_text = ", ".join(
                format_count(count, label) for label, count in missing_counts.items()
            )
            warning += f" Not imported with it: {missing_text}."
        self.result.warnings.append(warning)
        return False

    def _import_take(
        self, entry: TakeManifestEntry, audio_path: PurePosixPath, context: str
    ) -> None:
        if self._merge_audio_record(entry.take, audio_path, entry.audio_digest, context):
            self._import_annotations_and_analysis(entry, context)

    def _merge_audio_record(
        self, record: AudioRecord, audio_path: PurePosixPath, digest: str | None, context: str
    ) -> bool:
        """Like `_merge_record`, but a new record is added together with its audio."""
        if self.clinic.has_record(type(record), record.id):
            return self._merge_record(record, context)
        label = get_record_type_label(record)
        if digest is None:
            raise _UnreadableFileError(
                f"{context}: a {label}'s sound was already damaged when it was exported."
            )
        buffer = io.BytesIO(self._read_verified(audio_path, digest))
        samples, rate = soundfile.read(buffer, dtype="float32")
        self.clinic.add_take(record, Recording(samples, rate, record.flags, record.channel))
        self.result.added_counts[label] += 1
        return True

    def _import_annotations_and_analysis(self, entry: TakeManifestEntry, context: str) -> None:
        """Add whichever is absent. Results can be recomputed, so only annotations can conflict."""
        clinic, analysis, annotations = self.clinic, entry.analysis, entry.annotations
        if annotations is None and analysis:
            annotations = TakeAnnotations.from_analysis(analysis)
        with clinic.transaction():
            take = clinic.get_record(Take, entry.take.id)
            is_edited = (take.task, take.voice) != (entry.take.task, entry.take.voice)
            if annotations is None or is_edited:
                return
            stored, stored_analysis = clinic.get_annotations(take.id), clinic.get_analysis(take.id)
            if stored != annotations and (stored or stored_analysis):
                description = f"{context}: a take's selection, marks or signal type"
                self._resolve_conflict(annotations, ImportConflict(stored, description))
            elif annotations:
                clinic.save_records(annotations)
            is_outdated = stored != annotations or not stored_analysis
            if analysis and is_outdated and clinic.get_annotations(take.id) == annotations:
                clinic.save_records(analysis)

    def _merge_record(self, record: Record, context: str) -> bool:
        """Add `record` or report a conflict. Return False if it is soft-deleted."""
        clinic, record_type, label = self.clinic, type(record), get_record_type_label(record)
        subject = f"{context}: the {label}"
        with clinic.transaction():
            stored = clinic.find_record(record_type, record.id)
            if stored is None:
                clinic.save_records(record, validate=False)
                self.result.added_counts[label] += 1
            elif not clinic.is_active(record_type, record.id):
                self.result.warnings.append(f"{subject} is in the bin, and stays there.")
                return False
            elif stored != record and isinstance(record, SignedReport):
                self.result.warnings.append(f"{subject} differs, and is never replaced.")
            elif stored != record:
                changed = (
                    field.encode_name
                    for field in msgspec.structs.fields(record)
                    if getattr(stored, field.name) != getattr(record, field.name)
                )
                field_names = ", ".join(
                    name.removesuffix("_id").replace("_", " ") for name in changed
                )
                self._resolve_conflict(record, ImportConflict(stored, f"{subject}'s {field_names}"))
        return True

    def _resolve_conflict(self, record: Record, conflict: ImportConflict) -> None:
        if self.overwritable.get((type(record), record.id)) == conflict.stored_record:
            self.clinic.save_records(record, validate=False)
            self.result.overwritten_conflicts.append(conflict)
        else:
            self.result.unresolved_conflicts.append(conflict)

    def _read_index[T](self, path: PurePosixPath, digest: str | None, index_type: type[T]) -> T:
        try:
            return msgspec.json.decode(self._read_verified(path, digest), type=index_type)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise _UnreadableFileError(f"{path} is damaged. Copy the export again.") from error

    def _read_verified(self, path: PurePosixPath, digest: str | None) -> bytes:
        try:
            data = (self.directory / path).read_bytes()
        except OSError as error:
            raise _UnreadableFileError(f"{path} cannot be opened: {error.strerror}.") from error
        if digest and archive_format.compute_digest(data) != digest:
            raise _UnreadableFileError(f"{path} was changed or damaged after the export.")
        return data

    @contextmanager
    def _warn_if_unreadable(self) -> Iterator[None]:
        try:
            yield
        except _UnreadableFileError as error:
            self.result.warnings.append(f"Not imported: {error}")
