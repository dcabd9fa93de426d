import csv
import io
import re
import shutil
from concurrent.futures import CancelledError
from copy import replace

import numpy as np
import pytest
import soundfile

from teqa_gui.audio.recording import Recording
from teqa_gui.domain.entities import AuditAction, Patient, Visit
from teqa_gui.domain.signed_reports import Letterhead
from teqa_gui.errors import DataCorruptionError, TeqaError
from teqa_gui.jobs import JobContext
from teqa_gui.services.import_export.archive_export import encode_lossless_wav, export_archive
from teqa_gui.services.import_export.archive_import import import_archive
from teqa_gui.services.reporting import load_letterhead
from teqa_gui.storage.repository import ClinicRepository
from tests.factories import add_take, add_visit, flip_bit, raise_disk_full
from tests.reports.edge_case_clinic import (
    NOTES,
    PATIENTS,
    create_edge_case_clinic,
    dump_clinic,
    read_csv_rows,
)
from tests.reports.pdf_parsing import extract_page_texts

FIRST_PATIENT = PATIENTS[0]


@pytest.fixture(scope="module")
def source_clinic(qapp):
    with create_edge_case_clinic() as clinic:
        yield clinic


@pytest.fixture(scope="module")
def export_path(source_clinic, tmp_path_factory):
    parent = tmp_path_factory.mktemp("Hölla")
    export = export_archive(
        source_clinic, PATIENTS, parent, JobContext(), letterhead=Letterhead("R&D")
    )
    assert not export.skipped_files
    return export.directory


@pytest.fixture
def export_copy(export_path, tmp_path):
    return shutil.copytree(export_path, tmp_path / "☃")


@pytest.fixture
def empty_clinic():
    with ClinicRepository.create_in_memory("Ana") as clinic:
        yield clinic


@pytest.fixture
def imported_clinic(empty_clinic, export_path):
    import_archive(empty_clinic, export_path, JobContext())
    return empty_clinic


def test_import_reproduces_every_record_exactly(source_clinic, export_path, empty_clinic):
    fractions = []
    result = import_archive(empty_clinic, export_path, JobContext(on_progress=fractions.append))
    assert dump_clinic(empty_clinic) == dump_clinic(source_clinic)
    assert load_letterhead(empty_clinic).name == "R&D"
    assert (result.added_counts["take"], result.unresolved_conflicts, result.warnings) == (
        2,
        [],
        [],
    )
    assert fractions == sorted(fractions) and 0.5 < fractions[-1] <= 1
    assert AuditAction.IMPORTED in [
        entry.action for entry in empty_clinic.list_audit_entries(FIRST_PATIENT.id)
    ]


def test_import_is_idempotent(imported_clinic, source_clinic, export_path):
    for clinic in (imported_clinic, source_clinic):
        before = dump_clinic(clinic)
        result = import_archive(clinic, export_path, JobContext())
        assert not (result.added_counts["visit"] or result.unresolved_conflicts or result.warnings)
        assert dump_clinic(clinic) == before


def test_export_uses_standard_formats_and_anonymous_file_names(export_path):
    visit_directory = export_path / "patient-0001" / "visit-001"
    assert (visit_directory / "issued-report-2.pdf").read_bytes() == b"%PDF amended"
    page_texts = extract_page_texts((visit_directory / "report.pdf").read_bytes())
    assert "voice <soft> today; R&D, <img src=x>" in " ".join(page_texts)
    assert len(page_texts) > 2 and all("00710" in page for page in page_texts)
    assert [row["name"] for row in read_csv_rows(export_path / "patients.csv")] == [
        patient.name for patient in PATIENTS
    ]
    notes = [row["notes"] for row in read_csv_rows(export_path / "visits.csv") if row["notes"]]
    assert notes == [NOTES[0], *(f"'{note}" for note in NOTES[1:])]
    name_tokens = {
        token for path in export_path.rglob("*") for token in re.findall(r"[^\d.-]+", path.stem)
    }
    assert name_tokens == {
        *("patient", "visit", "take", "report", "issued", "export", "README"),
        *("patients", "visits", "goals", "events", "reports", "results", "ratings"),
    }


@pytest.mark.parametrize(
    ("samples", "subtype"),
    [
        ([-1, 1 - 2**-15, 2**-15], "PCM_16"),
        ([-1, 1 - 2**-23, 2**-23], "PCM_24"),
        ([1.0, 0.5], "FLOAT"),
        ([-0.0, 0.1, -3, 1e-40, np.nan], "FLOAT"),
        ([], "PCM_16"),
    ],
)
def test_wav_encoding_is_bit_exact(samples, subtype):
    recording = Recording(np.array(samples), 22_051)
    with soundfile.SoundFile(io.BytesIO(encode_lossless_wav(recording))) as wav_file:
        assert (wav_file.subtype, wav_file.samplerate) == (subtype, 22_051)
        assert wav_file.read(dtype="float32").tobytes() == recording.samples.tobytes()


def test_modified_csv_table_is_reported_and_ignored(source_clinic, export_copy, empty_clinic):
    modified_rows = [
        {**row, "record_number": int(row["record_number"]), "born": "01/02/1951"}
        for row in read_csv_rows(export_copy / "patients.csv")
    ]
    with (export_copy / "patients.csv").open("w", encoding="cp1252", errors="replace") as file:
        csv.DictWriter(file, modified_rows[0], delimiter=";").writerows(modified_rows)
    [warning] = import_archive(empty_clinic, export_copy, JobContext()).warnings
    assert warning.startswith("patients.csv was saved again") and "not imported" in warning
    assert dump_clinic(empty_clinic) == dump_clinic(source_clinic)


def test_conflicting_records_are_overwritten_only_on_request(
    source_clinic, imported_clinic, export_path
):
    visit = replace(imported_clinic.list_visits(FIRST_PATIENT.id)[0], notes="Newer")
    imported_clinic.save_records(visit, replace(FIRST_PATIENT, prosthesis="Newer"))
    annotations = imported_clinic.get_annotations(imported_clinic.list_takes(visit.id)[0].id)
    imported_clinic.save_records(replace(annotations, selection=(0.2, 0.8)))
    before = dump_clinic(imported_clinic)
    conflicts = import_archive(imported_clinic, export_path, JobContext()).unresolved_conflicts
    assert [conflict.description.split(": ")[1] for conflict in conflicts] == [
        "the patient's prosthesis",
        "the visit's notes",
        "a take's selection, marks or signal type",
    ]
    assert dump_clinic(imported_clinic) == before
    imported_clinic.save_records(newest := replace(visit, notes="Edited after the prompt"))
    result = import_archive(imported_clinic, export_path, JobContext(), overwrite=conflicts)
    assert (
        len(result.overwritten_conflicts) == 2
        and imported_clinic.get_record(Visit, visit.id) == newest
    )
    import_archive(
        imported_clinic, export_path, JobContext(), overwrite=result.unresolved_conflicts
    )
    assert dump_clinic(imported_clinic) == dump_clinic(source_clinic)


def test_import_leaves_deleted_and_moved_records_unchanged(imported_clinic, export_path):
    imported_clinic.soft_delete_record(PATIENTS[1])
    imported_clinic.move_record(imported_clinic.list_visits(FIRST_PATIENT.id)[1], PATIENTS[2])
    before = dump_clinic(imported_clinic)
    moved_warning, deleted_warning = import_archive(
        imported_clinic, export_path, JobContext()
    ).warnings
    assert "was moved" in moved_warning and "in the bin" in deleted_warning
    assert dump_clinic(imported_clinic) == before


def test_records_skipped_with_a_moved_visit_are_counted(empty_clinic, tmp_path):
    with ClinicRepository.create_in_memory() as exporter:
        take = add_take(exporter, add_visit(exporter, FIRST_PATIENT), {})
        import_archive(
            empty_clinic,
            export_archive(exporter, [FIRST_PATIENT], tmp_path, JobContext()).directory,
            JobContext(),
        )
        add_take(exporter, add_visit(exporter, PATIENTS[1]), {})
        exporter.move_record(take, PATIENTS[1])
        second_export = export_archive(exporter, PATIENTS[1:2], tmp_path, JobContext()).directory
    [warning] = import_archive(empty_clinic, second_export, JobContext()).warnings
    assert "Not imported with it: 1 take." in warning


def test_duplicate_record_number_is_reported(empty_clinic, export_path):
    empty_clinic.save_records(Patient("Someone else", FIRST_PATIENT.record_number))
    [warning] = import_archive(empty_clinic, export_path, JobContext()).warnings
    assert "has this record number" in warning and len(empty_clinic.list_patients()) == 6


def test_corrupt_file_is_skipped_and_can_be_imported_later(
    source_clinic, export_path, export_copy, empty_clinic
):
    flip_bit(export_copy / "patient-0001/visit-001/take-01.wav")
    (export_copy / "patient-0002/patient.json").unlink()
    result = import_archive(empty_clinic, export_copy, JobContext())
    assert "take-01.wav was changed or damaged" in result.warnings[0]
    assert "patient-0002/patient.json cannot be opened" in result.warnings[1]
    assert (result.added_counts["take"], result.added_counts["patient"]) == (1, 4)
    import_archive(empty_clinic, export_path, JobContext())
    assert dump_clinic(empty_clinic) == dump_clinic(source_clinic)


@pytest.mark.parametrize(
    ("index", "message"),
    [(None, "not a finished export"), ('{"format": 99}', "newer version"), ('{"for', "damaged")],
)
def test_missing_newer_or_corrupt_index_is_rejected(empty_clinic, tmp_path, index, message):
    if index:
        (tmp_path / "export.json").write_text(index)
    with pytest.raises(TeqaError, match=message):
        import_archive(empty_clinic, tmp_path, JobContext())


def test_canceled_or_failed_export_leaves_no_files(source_clinic, tmp_path, monkeypatch):
    def cancel_after_audio(_):
        if any(tmp_path.glob("UNFINISHED-*/patient-0001/*/*.wav")):
            job.cancel_event.set()

    job = JobContext(on_progress=cancel_after_audio)
    with pytest.raises(CancelledError):
        export_archive(source_clinic, PATIENTS, tmp_path, job)
    monkeypatch.setattr("os.fsync", raise_disk_full)
    with pytest.raises(TeqaError, match="No space left"):
        export_archive(source_clinic, PATIENTS, tmp_path, JobContext())
    assert not list(tmp_path.iterdir())


def test_unreadable_take_is_reported_by_export_and_import(
    source_clinic, empty_clinic, tmp_path, monkeypatch
):
    def raise_corruption_error(_):
        raise DataCorruptionError

    monkeypatch.setattr(source_clinic, "load_recording", raise_corruption_error)
    export = export_archive(source_clinic, [FIRST_PATIENT], tmp_path, JobContext())
    assert "visit-002/take-01.wav" in (export.directory / "LEFT-OUT.txt").read_text()
    assert (
        "already damaged"
        in import_archive(empty_clinic, export.directory, JobContext()).warnings[0]
    )
    assert empty_clinic.list_children(Visit, FIRST_PATIENT.id) == source_clinic.list_children(
        Visit, FIRST_PATIENT.id
    )
