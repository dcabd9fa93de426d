"""The unit of work, and the validation rules that every save applies."""

import datetime
from copy import replace

import pytest

from teqa_gui.domain.entities import ClinicalEvent, EventKind, Goal, Patient, Visit
from teqa_gui.errors import ValidationError
from teqa_gui.jobs import JobContext
from teqa_gui.services.import_export.archive_export import export_archive
from teqa_gui.services.import_export.archive_import import import_archive

DAY, NEXT_DAY = datetime.date(2026, 3, 1), datetime.date(2026, 3, 2)
PATIENT = Patient("Ann", "H-1")
EXISTING = PATIENT, Patient("Bob"), Visit(PATIENT.id, DAY), Goal(PATIENT.id, "cpps", 5)
EVENT = ClinicalEvent(PATIENT.id, EventKind.THERAPY, NEXT_DAY, DAY)
# An invalid record, its message, an edit that no rule reads, and an edit that makes it valid.
VIOLATIONS = [
    (Patient(" ", "7"), "Enter the patient's name", {"sex": "F"}, {"name": "Eve"}),
    (Patient("Eve", "h1"), "Ann already has", {"name": "Eva"}, {"record_number": "2"}),
    (Patient("BOB"), "Another patient has this name", {"sex": "M"}, {"birth_date": DAY}),
    (Visit(PATIENT.id, DAY), "a visit on that day", {"notes": "n"}, {"date": NEXT_DAY}),
    (Goal(PATIENT.id, "cpps", 6), "a goal for that", {"target": 7}, {"trend_key": "hnr"}),
    (EVENT, "cannot end before it began", {"note": "n"}, {"end_date": NEXT_DAY}),
]


@pytest.mark.parametrize(("record", "message", "edit", "correction"), VIOLATIONS)
def test_invalid_record_is_rejected_when_new_or_changed(clinic, record, message, edit, correction):
    clinic.save_records(*EXISTING)
    with pytest.raises(ValidationError, match=message):
        clinic.save_records(record)
    assert not clinic.has_record(type(record), record.id)
    clinic.save_records(valid := replace(record, **correction))
    with pytest.raises(ValidationError, match=message):
        clinic.save_records(record)
    assert clinic.get_record(type(record), record.id) == valid


@pytest.mark.parametrize(("record", "message", "edit", "correction"), VIOLATIONS)
def test_stored_invalid_record_is_editable_and_restorable(
    clinic, record, message, edit, correction
):
    clinic.save_records(*EXISTING, record, validate=False)
    clinic.save_records(edited := replace(record, **edit))
    clinic.soft_delete_record(edited)
    clinic.restore_record(edited)
    assert clinic.get_record(type(record), record.id) == edited
    assert clinic.is_active(type(record), record.id)


def test_duplicate_within_one_transaction_rolls_back_everything(clinic):
    notifications = []
    clinic.add_subscriber(notifications.append)
    with pytest.raises(ValidationError):
        clinic.save_records(Patient("Bob"), PATIENT, Patient("Eve", "H-1"))
    assert clinic.list_patients() == clinic.list_audit_entries() == notifications == []


def test_nested_transactions_notify_once_after_commit(clinic):
    notifications = []
    clinic.add_subscriber(notifications.append)
    with clinic.transaction() as transaction:
        clinic.save_records(PATIENT)
        with pytest.raises(ValidationError):
            clinic.save_records(Patient("Bob"), EVENT)
        visit = transaction.get_or_create_visit(PATIENT.id, DAY)
        assert transaction.get_or_create_visit(PATIENT.id, DAY) == visit
        assert not notifications
    assert [[change.record for change in batch] for batch in notifications] == [[PATIENT, visit]]
    assert [entry.description for entry in clinic.list_audit_entries()] == ["visit", "patient"]
    assert clinic.list_patients() == [PATIENT]


def test_get_or_create_visit_ignores_deleted_visit(clinic):
    clinic.save_records(PATIENT, deleted := Visit(PATIENT.id, DAY, "notes"))
    clinic.soft_delete_record(deleted)
    with clinic.transaction() as transaction:
        visit = transaction.get_or_create_visit(PATIENT.id, DAY)
    assert clinic.list_visits(PATIENT.id) == [visit]
    assert clinic.get_record(Visit, deleted.id) == deleted


def test_invalid_records_are_imported_whole(clinic, disk_clinic, tmp_path):
    records = [*EXISTING, *(record for record, *_ in VIOLATIONS)]
    clinic.save_records(*records, validate=False)
    export = export_archive(clinic, clinic.list_patients(), tmp_path, JobContext())
    import_archive(disk_clinic, export.directory, JobContext())
    assert [disk_clinic.get_record(type(record), record.id) for record in records] == records


def test_only_storage_accesses_the_database(request):
    paths = (request.config.rootpath / "teqa_gui").rglob("*.py")
    packages = {path.parent.name for path in paths if "._database" in path.read_text("utf-8")}
    assert packages == {"storage"}
