"""The use cases for patients, visits and goals."""

import datetime

import pytest

from teqa_gui.domain.entities import Goal, Patient, Take, Visit
from teqa_gui.domain.trends.builder import build_trends
from teqa_gui.errors import InvalidCredentialsError, TeqaError
from teqa_gui.services.patients import PatientService
from teqa_gui.services.session_state import VisitRef
from teqa_gui.storage.repository import ClinicRepository
from tests.factories import PASSPHRASE, add_take, add_visit, patch_measure_catalogue

PATIENT, OTHER_PATIENT = Patient("Νίκος", "7"), Patient("Bo")


def test_duplicate_record_number_is_rejected(clinic):
    service = PatientService(clinic)
    service.save_patient(PATIENT)
    with pytest.raises(TeqaError, match="already has that record number"):
        service.save_patient(Patient("Bo", "7"))
    assert service.search_patients("7") == [PATIENT]


def test_visit_date_changes_only_to_a_free_day(clinic):
    first, second = add_visit(clinic, PATIENT, 1, "Notes"), add_visit(clinic, PATIENT, 2)
    with pytest.raises(TeqaError, match="already has a visit on that day"):
        PatientService(clinic).change_visit_date(first.id, second.date)
    PatientService(clinic).change_visit_date(first.id, date := datetime.date(2020, 1, 1))
    assert clinic.list_visits(PATIENT.id) == [Visit(PATIENT.id, date, "Notes", first.id), second]


def test_unsaved_visit_is_merged_with_the_visit_of_the_same_day(clinic):
    existing = add_visit(clinic, PATIENT, notes="Earlier")
    with ClinicRepository.create_in_memory() as source:
        take = add_take(source, visit := add_visit(source, Patient(""), notes="Later"), {})
        saved = PatientService(clinic).save_unsaved_visit(VisitRef(source, visit), PATIENT)
    assert (saved.visit.id, saved.visit.notes) == (existing.id, "Earlier\n\nLater")
    assert [stored.id for stored in clinic.list_takes(existing.id)] == [take.id]


def test_moved_take_can_be_deleted_and_restored(clinic):
    service, take = PatientService(clinic), add_take(clinic, add_visit(clinic, PATIENT), {})
    visit = service.move_record(take, service.save_patient(OTHER_PATIENT)).visit
    assert visit.patient_id == OTHER_PATIENT.id
    service.delete_record(take)
    [deleted] = service.list_deleted()
    assert deleted.ancestors == (visit, OTHER_PATIENT) and not clinic.list_takes(visit.id)
    service.restore_record(deleted.record)
    assert clinic.is_active(Take, take.id) and not service.list_deleted()


def test_goal_is_range_checked_rounded_and_updated_in_place(clinic, monkeypatch):
    patch_measure_catalogue(monkeypatch)
    add_take(clinic, add_visit(clinic, PATIENT), {"severity": 60.0})
    [trend] = build_trends(clinic.load_patient_history(PATIENT.id), [])
    service = PatientService(clinic)
    for target in (None, -1, 101, float("nan")):
        with pytest.raises(TeqaError, match="a number from 0 to 100"):
            service.save_goal(PATIENT.id, trend, target)
    service.save_goal(PATIENT.id, trend, 40)
    service.save_goal(PATIENT.id, trend, 30.4)
    assert [goal.target for goal in clinic.list_children(Goal, PATIENT.id)] == [30]


def test_erasure_requires_the_passphrase(disk_clinic):
    service = PatientService(disk_clinic)
    service.save_patient(PATIENT)
    with pytest.raises(InvalidCredentialsError):
        service.authorize_erasure(PATIENT, "a wrong passphrase")
    erase = service.authorize_erasure(PATIENT, PASSPHRASE)
    assert disk_clinic.has_record(Patient, PATIENT.id)
    erase()
    assert not disk_clinic.has_record(Patient, PATIENT.id)
