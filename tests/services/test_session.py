"""The session's state transitions, and visit references that outlive their records."""

from copy import replace
from functools import partial

import pytest

from teqa_gui.domain.entities import FieldAnswer, Patient, Rating, Take, Visit
from teqa_gui.errors import TeqaError
from teqa_gui.services.session_state import ClinicState, VisitRef
from teqa_gui.storage.clinic_directory import create_clinic
from teqa_gui.storage.repository import ClinicRepository
from tests.factories import PASSPHRASE, add_visit, make_sawtooth

PATIENT, OTHER_PATIENT = Patient("First"), Patient("Second")


def test_clinic_state_follows_the_lifecycle(loop, session, clinic_directory):
    session.clinic_directory = clinic_directory
    states = [session.state.clinic_state]
    session.clinic_changed.connect(lambda: states.append(session.state.clinic_state))
    clinic = create_clinic(clinic_directory, "Clinician", PASSPHRASE)[0]
    session.refresh_clinic_state()
    session.begin_opening(lambda: clinic, session.open_clinic)
    loop.wait_until_idle()
    assert session.state.clinic_state is ClinicState.OPEN
    session.close_clinic()
    loop.wait_until_idle()
    expected = ["ABSENT", "LOCKED", "OPENING", "LOCKED", "OPEN", "CLOSING", "LOCKED"]
    assert [state.name for state in states] == expected


def test_failed_opening_returns_to_locked(loop, session, disk_clinic):
    def connect():
        raise TeqaError("The keyring is unavailable.")

    errors = []
    session.clinic_directory = disk_clinic.directory
    session.begin_opening(connect, session.open_clinic, errors.append)
    assert session.state.clinic_state is ClinicState.OPENING
    loop.wait_until_idle()
    assert (session.state.clinic_state, len(errors)) == (ClinicState.LOCKED, 1)


@pytest.mark.parametrize(
    "remove_visit",
    [
        ClinicRepository.soft_delete_record,
        partial(ClinicRepository.move_record, patient=OTHER_PATIENT),
    ],
)
def test_removed_visit_shows_no_notes_and_receives_no_take(loop, session, clinic, remove_visit):
    visit = add_visit(clinic, PATIENT, notes="Belongs to the second patient.")
    clinic.save_records(OTHER_PATIENT)
    remove_visit(clinic, visit)
    session.open_clinic(clinic)
    session.open_visit(VisitRef(clinic, visit))
    loop.wait_until_idle()
    session.add_take(session.state.visit_ref, Take(session.state.visit.id), make_sawtooth())
    loop.wait_until_idle()
    [stored] = clinic.load_patient_history(PATIENT.id)
    assert (stored.visit.date, stored.visit.notes, len(stored.takes)) == (visit.date, "", 1)


@pytest.mark.parametrize(
    "remove_patient", [ClinicRepository.soft_delete_record, ClinicRepository.erase_record]
)
def test_removed_patient_is_not_opened(loop, session, clinic, remove_patient):
    visit = add_visit(clinic, PATIENT)
    remove_patient(clinic, PATIENT)
    session.open_clinic(clinic)
    session.open_visit(VisitRef(clinic, visit))
    loop.wait_until_idle()
    assert session.state.patient is None


def test_records_join_the_visit_that_was_stored_for_the_same_date_meanwhile(clinic):
    visit = add_visit(clinic, PATIENT, notes="Imported.")
    visit_ref = VisitRef(clinic, Visit(PATIENT.id, visit.date))
    visit_ref.add_take(Take(visit_ref.visit.id), make_sawtooth())
    visit_ref.save_record(Rating(visit_ref.visit.id, "grbas", "", {"grade": FieldAnswer(2)}))
    for _ in range(2):  # autosave may submit an edit twice
        visit_ref.save_record(replace(visit_ref.visit, notes="Typed."))
    [stored] = clinic.load_patient_history(PATIENT.id)
    assert (len(stored.takes), len(stored.ratings)) == (1, 1)
    assert stored.visit.notes == "Imported.\n\nTyped."
    assert visit_ref.resolve_current().visit.id == visit.id
