"""Export of complete patient records as unencrypted files that `import_archive` reads back."""

import io
from collections.abc import Callable, Sequence
from copy import replace
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath

import msgspec
import soundfile

from teqa_gui.audio.recording import Recording
from teqa_gui.domain.entities import ClinicalEvent, Goal, Patient, SignedReport, VisitAggregate
from teqa_gui.domain.signed_reports import NO_LETTERHEAD, Letterhead
from teqa_gui.errors import TeqaError
from teqa_gui.jobs import JobContext
from teqa_gui.reports.paper import PaperSize
from teqa_gui.services.import_export import archive_format
from teqa_gui.services.import_export.archive_format import (
    ExportIndex,
    PatientIndex,
    ReportManifestEntry,
    RhymeTestManifestEntry,
    TakeManifestEntry,
    VisitIndex,
)
from teqa_gui.services.import_export.export_directory import (
    ExportDirectory,
    ExportResult,
    create_export_directory,
)
from teqa_gui.services.import_export.table_export import ResultTableWriter
from teqa_gui.services.reporting import render_visit_report
from teqa_gui.services.retry import retry_after_unlock
from teqa_gui.storage.audio_codec import convert_to_int32, fits_bit_depth, split_into_blocks
from teqa_gui.storage.repository import ClinicRepository

_CSV_COLUMNS = {
    "patients.csv": "patient name record_number born sex surgery prosthesis folder",
    "visits.csv": "patient visit date notes folder",
    "goals.csv": "patient measure target",
    "events.csv": "patient kind date end note",
    "reports.csv": "patient visit kind signer time amendment_reason file",
}
_README_TEXT = """\
These are patient records from TEQA. They are not encrypted.

patients.csv says whose each folder is, and visits.csv gives each visit's date and notes.
A visit's folder holds its takes, its report as of this export (report.pdf), and any report
that was signed, printed or saved, exactly as it was issued.

To read it all back, choose File, Import an export in TEQA. That reads the .json files, the
takes and the issued reports, so leave those as they are. The tables are yours to change.
"""


def export_archive(
    clinic: ClinicRepository,
    patients: Sequence[Patient],
    parent_directory: Path,
    job: JobContext,
    *,
    paper: PaperSize = PaperSize.A4,
    letterhead: Letterhead = NO_LETTERHEAD,
) -> ExportResult:
    """Export `patients` to a new directory under `parent_directory`.

    Only one take's audio is in memory at a time. A corrupt take is skipped and reported in the
    result and in LEFT-OUT.txt.
    """
    with create_export_directory(parent_directory, "TEQA export") as directory:
        tables = ResultTableWriter(directory, include_identifiers=True)
        writer = _ArchiveWriter(clinic, directory, tables, job, paper)
        for file_name, columns in _CSV_COLUMNS.items():
            directory.append_csv_rows(file_name, [columns.split()])
        patient_digests = [writer.write_patient(*item) for item in job.iter_with_progress(patients)]
        directory.write_file("README.txt", _README_TEXT.encode())
        if writer.skipped_files:
            directory.write_file("LEFT-OUT.txt", "\n".join([*writer.skipped_files, ""]).encode())
        job.raise_if_cancelled()
        index = ExportIndex(
            archive_format.FORMAT_VERSION, patient_digests, directory.table_digests, letterhead
        )
        directory.write_file(archive_format.INDEX_FILE_NAME, _encode_json(index))
    return ExportResult(directory.path, len(patients), writer.skipped_files)


@dataclass
class _ArchiveWriter:
    clinic: ClinicRepository
    directory: ExportDirectory
    result_tables: ResultTableWriter
    job: JobContext
    paper: PaperSize
    skipped_files: list[str] = field(default_factory=list)

    def write_patient(self, patient_number: int, patient: Patient, job: JobContext) -> str:
        """Write one patient's files and return the SHA-256 of the patient's index file."""
        clinic, add_rows = self.clinic, self.directory.append_csv_rows
        index_path = archive_format.get_patient_index_path(patient_number)
        retry = partial(retry_after_unlock, job, clinic)
        history = retry(partial(clinic.load_patient_history, patient.id))
        goals = retry(partial(clinic.list_children, Goal, patient.id))
        events = retry(partial(clinic.list_children, ClinicalEvent, patient.id))
        identity = patient.name, patient.record_number, str(patient.birth_date or ""), patient.sex
        treatment = patient.surgery, patient.prosthesis
        add_rows("patients.csv", [[patient_number, *identity, *treatment, str(index_path.parent)]])
        add_rows("goals.csv", ([patient_number, goal.trend_key, goal.target] for goal in goals))
        add_rows(
            "events.csv",
            (
                [patient_number, event.kind, str(event.date), str(event.end_date or ""), event.note]
                for event in events
            ),
        )
        self.result_tables.add_patient(patient_number, patient, history)
        visit_digests = [
            self._write_visit(
                archive_format.get_visit_index_path(index_path, visit_number),
                (patient_number, visit_number),
                aggregate,
            )
            for visit_number, aggregate, _ in job.iter_with_progress(history)
        ]
        return self.directory.write_file(
            index_path, _encode_json(PatientIndex(patient, goals, events, visit_digests))
        )

    def _write_visit(
        self, index_path: PurePosixPath, row_prefix: tuple[int, int], aggregate: VisitAggregate
    ) -> str:
        clinic, directory, visit = self.clinic, self.directory, aggregate.visit
        directory.append_csv_rows(
            "visits.csv", [[*row_prefix, str(visit.date), visit.notes, str(index_path.parent)]]
        )
        takes = []
        for number, take in enumerate(aggregate.takes, 1):
            audio_digest = self._write_or_skip(
                archive_format.get_audio_path(index_path, number),
                partial(self._encode_take_audio, take.id),
            )
            analysis, annotations = (
                aggregate.analyses.get(take.id),
                aggregate.get_annotations(take.id),
            )
            takes.append(TakeManifestEntry(take, analysis, audio_digest, annotations))
        rhyme_tests = []
        for number, test in enumerate(aggregate.rhyme_tests, 1):
            audio_digest = self._write_or_skip(
                archive_format.get_rhyme_audio_path(index_path, number),
                partial(self._encode_take_audio, test.id),
            )
            rhyme_tests.append(RhymeTestManifestEntry(test, audio_digest))
        reports = []
        issued_reports = retry_after_unlock(
            self.job, clinic, partial(clinic.list_children, SignedReport, visit.id)
        )
        for number, report in enumerate(issued_reports, 1):
            pdf_path = archive_format.get_issued_report_path(index_path, number)
            pdf_digest = directory.write_file(pdf_path, report.pdf)
            reports.append(ReportManifestEntry(replace(report, pdf=b""), pdf_digest))
            timestamp = report.time.isoformat(timespec="seconds")
            row = *row_prefix, report.kind, report.signer, timestamp, report.reason, str(pdf_path)
            directory.append_csv_rows("reports.csv", [row])
        render_report = partial(render_visit_report, clinic, visit.id, paper=self.paper)
        self._write_or_skip(index_path.with_name("report.pdf"), render_report)
        index = VisitIndex(visit, takes, list(aggregate.ratings), reports, rhyme_tests)
        return directory.write_file(index_path, _encode_json(index))

    def _encode_take_audio(self, take_id: str) -> bytes:
        return encode_lossless_wav(self.clinic.load_recording(take_id))

    def _write_or_skip(self, path: PurePosixPath, create_data: Callable[[], bytes]) -> str | None:
        try:
            data = retry_after_unlock(self.job, self.clinic, create_data)
        except TeqaError as error:
            self.skipped_files.append(f"{path}: {error}")
            return None
        return self.directory.write_file(path, data)


def _encode_json(index: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(index), indent=0)


def encode_lossless_wav(recording: Recording) -> bytes:
    """Encode `recording` as WAV in the first bit-exact format: 16-bit PCM, 24-bit PCM or float."""
    blocks = split_into_blocks(recording.samples)
    bits = next(
        (bits for bits in (16, 24) if all(fits_bit_depth(block, bits) for block in blocks)), None
    )
    buffer, subtype = io.BytesIO(), f"PCM_{bits}" if bits else "FLOAT"
    with soundfile.SoundFile(buffer, "w", recording.rate, 1, subtype, format="WAV") as wav_file:
        for block in blocks:
            wav_file.write(convert_to_int32(block) if bits else block)
    return buffer.getvalue()
