"""Moving, soft deletion, erasure and their audit entries."""

import datetime
from copy import replace

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from teqa_gui.domain.entities import (
    AuditAction,
    ClinicalEvent,
    EventKind,
    FieldAnswer,
    Goal,
    Patient,
    Rating,
    SignedReport,
    Take,
)
from teqa_gui.errors import TeqaError
from tests.factories import FORM_ID, add_take, add_visit, list_audio_files

SOURCE_PATIENT, TARGET_PATIENT = Patient("Zebedee", "Z-1"), Patient("Bo")


def test_take_moves_to_target_patients_visit_of_same_day(clinic):
    visit = add_visit(clinic, SOURCE_PATIENT, day=3, notes="Stays")
    unmoved_take, moved_take = add_take(clinic, visit, {}), add_take(clinic, visit, {"m1": 2.0})
    add_visit(clinic, TARGET_PATIENT, day=1)
    with pytest.raises(TeqaError, match="already filed"):
        clinic.move_record(moved_take, SOURCE_PATIENT)
    target_visit = clinic.move_record(moved_take, TARGET_PATIENT)
    assert (target_visit.date, target_visit.notes, clinic.list_takes(visit.id)) == (
        visit.date,
        "",
        [unmoved_take],
    )
    assert clinic.load_patient_history(TARGET_PATIENT.id)[1].takes == (
        replace(moved_take, visit_id=target_visit.id),
    )
    assert clinic.get_analysis(moved_take.id) and clinic.load_recording(moved_take.id).duration == 1
    audited_patients = {
        item.patient for item in clinic.list_audit_entries() if item.action is AuditAction.MOVED
    }
    assert audited_patients == {SOURCE_PATIENT, TARGET_PATIENT}


@pytest.mark.parametrize("is_signed", [False, True])
def test_visit_moves_except_for_signed_report(clinic, is_signed):
    visit = add_visit(clinic, SOURCE_PATIENT, notes="Misfiled.")
    target_visit = add_visit(clinic, TARGET_PATIENT, notes="Hers.")
    add_take(clinic, visit, {})
    clinic.soft_delete_record(add_take(clinic, visit, {}))
    clinic.save_records(Rating(visit.id, FORM_ID, "Ana", {"strain": FieldAnswer(5)}))
    clinic.save_records(*[SignedReport(visit.id, "visit", "Ana", b"%PDF")] * is_signed)
    clinic.move_record(visit, TARGET_PATIENT)
    [merged] = clinic.load_patient_history(TARGET_PATIENT.id)
    assert (merged.visit, len(merged.takes)) == (
        replace(target_visit, notes="Hers.\n\nMisfiled."),
        1,
    )
    assert merged.ratings and clinic.list_deleted()[0].ancestors[-1] == TARGET_PATIENT
    assert clinic.list_visits(SOURCE_PATIENT.id) == [replace(visit, notes="")] * is_signed
    assert len(clinic.list_children(SignedReport, visit.id)) == is_signed


def test_merged_notes_omit_only_exact_duplicates(clinic):
    target_visit = add_visit(clinic, TARGET_PATIENT, notes="No leak.")
    for notes in ("leak", "leak", "No leak.", ""):
        clinic.move_record(add_visit(clinic, SOURCE_PATIENT, notes=notes), TARGET_PATIENT)
    assert clinic.list_visits(TARGET_PATIENT.id) == [
        replace(target_visit, notes="No leak.\n\nleak")
    ]


def test_list_deleted_omits_descendants_of_deleted_records(clinic):
    visit = add_visit(clinic, SOURCE_PATIENT)
    take = add_take(clinic, visit, {})
    assert clinic.list_patients("zeb") == [SOURCE_PATIENT]
    clinic.soft_delete_record(take)
    clinic.soft_delete_record(SOURCE_PATIENT)
    assert ([item.record for item in clinic.list_deleted()], clinic.list_patients("zeb")) == (
        [SOURCE_PATIENT],
        [],
    )
    clinic.restore_record(SOURCE_PATIENT)
    assert [(item.record, item.ancestors) for item in clinic.list_deleted()] == [
        (take, (visit, SOURCE_PATIENT))
    ]


def test_signed_report_is_erased_only_with_its_patient(clinic):
    visit = add_visit(clinic, SOURCE_PATIENT)
    take = add_take(clinic, visit, {})
    clinic.save_records(report := SignedReport(visit.id, "visit", "Ana", b"%PDF"))
    for operation, record in (
        (clinic.save_records, replace(report, pdf=b"other")),
        (clinic.soft_delete_record, report),
        (clinic.erase_record, report),
        (clinic.erase_record, visit),
    ):
        with pytest.raises(TeqaError, match="signed report"):
            operation(record)
    assert clinic.list_children(SignedReport, visit.id) == [report]
    assert clinic.load_recording(take.id)


def test_erasure_leaves_no_data_in_decrypted_pages(disk_clinic, clinic_directory):
    other_take = add_take(disk_clinic, add_visit(disk_clinic, TARGET_PATIENT, notes="spared"), {})
    other_files = list_audio_files(clinic_directory)
    visit = add_visit(disk_clinic, SOURCE_PATIENT, notes="marmalade " * 2000)
    disk_clinic.save_records(replace(visit, notes="rewritten marmalade"))
    take = add_take(disk_clinic, visit, {"marmalade": 1.0}, prompt_text="marmalade")
    disk_clinic.soft_delete_record(take)
    disk_clinic.save_records(
        Rating(visit.id, FORM_ID, "Ana", {"comment": FieldAnswer(text="marmalade")}),
        Goal(SOURCE_PATIENT.id, "marmalade", 1),
        ClinicalEvent(SOURCE_PATIENT.id, EventKind.OTHER, datetime.date.today(), note="marmalade"),
        SignedReport(visit.id, "visit", "Ana", b"marmalade" * 2000),
    )
    [(key,)] = disk_clinic._database.fetch_rows("SELECT key FROM sounds WHERE id = ?", take.id)
    assert all(item in decrypt_all_pages(disk_clinic) for item in (b"Zebedee", b"marmalade", key))
    disk_clinic.erase_record(SOURCE_PATIENT)
    pages = decrypt_all_pages(disk_clinic)
    assert not any(item in pages for item in (b"Zebedee", b"Z-1", b"marmalade", key))
    assert b"spared" in pages
    assert disk_clinic.load_recording(other_take.id)
    assert list_audio_files(clinic_directory) == other_files
    assert disk_clinic.list_patients() == [TARGET_PATIENT]
    assert not (clinic_directory / "records.db-journal").stat().st_size
    last = disk_clinic.list_audit_entries(SOURCE_PATIENT.id)[0]
    assert (last.action, last.description, last.patient) == (AuditAction.ERASED, "patient", None)


def decrypt_all_pages(clinic):
    """Return every page, including free ones. Each ends in a 16-byte IV and a 64-byte HMAC."""
    file, pages = b"".join(clinic._database.iter_chunks()), b""
    for start in range(0, len(file), 4096):
        page = file[start or 16 : start + 4096]
        cipher = Cipher(algorithms.AES(clinic._database.key), modes.CBC(page[-80:-64]))
        pages += cipher.decryptor().update(page[:-80])
    return pages


def test_audit_log_records_actions_and_coalesces_edits(disk_clinic):
    visit = add_visit(disk_clinic, TARGET_PATIENT)
    add_take(disk_clinic, visit, {"m1": 1.0})
    for notes in ("B", "Be", "Better"):
        disk_clinic.save_records(replace(visit, notes=notes))
    for _ in range(2):
        disk_clinic.append_audit_entry(AuditAction.PRINTED, "visit report", TARGET_PATIENT.id)
    disk_clinic.append_audit_entry(AuditAction.EXPORTED, "clinic")
    entries = disk_clinic.list_audit_entries(TARGET_PATIENT.id)
    assert [f"{item.action} {item.description}" for item in reversed(entries)] == [
        *("added patient", "added visit", "added take", "edited visit"),
        *["printed visit report"] * 2,
    ]
    assert {(item.clinician_name, item.patient) for item in entries} == {
        ("Dr Quillfeather", TARGET_PATIENT)
    }
    assert disk_clinic.list_audit_entries(before_number=entries[0].number, limit=2) == entries[1:3]


def test_record_with_deleted_ancestor_is_inactive(clinic):
    patient = Patient("Cy")
    take = add_take(clinic, add_visit(clinic, patient), {})
    clinic.soft_delete_record(patient)
    assert clinic.has_record(Take, take.id) and not clinic.is_active(Take, take.id)
    clinic.restore_record(patient)
    assert clinic.is_active(Take, take.id)
    clinic.erase_record(patient)
    assert not clinic.is_active(Take, take.id)
