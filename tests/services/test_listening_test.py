import pytest

from teqa_gui.domain.entities import Take
from teqa_gui.domain.study_entities import StudyParticipant
from teqa_gui.errors import TeqaError
from teqa_gui.services.listening import ListeningState
from teqa_gui.services.session import Session
from teqa_gui.services.studies.design import create_listener
from teqa_gui.services.studies.listening_test import ListeningTest
from teqa_gui.services.studies.stimulus_loader import StimulusLoader
from tests.event_loop import EventLoop
from tests.learning.model_factories import make_hoarse_vowel
from tests.services.test_studies import add_patient, create_clinic_study


@pytest.fixture
def loop():
    yield (loop := EventLoop())
    loop.jobs.shutdown()
    assert not loop.errors


@pytest.fixture
def study(clinic):
    for rating in (10, 40, 70):
        add_patient(clinic, f"Patient {rating}", make_hoarse_vowel(rating))
    return create_clinic_study(clinic)


@pytest.fixture
def listening_test(clinic, study, loop):
    clinic.save_records(listener := create_listener(study, []))
    session = Session(loop.jobs, loop.errors.append)
    listening_test = ListeningTest(session, StimulusLoader(clinic, study), listener)
    loop.wait_until_idle()
    yield listening_test
    session.close()


def play_to_end(listening_test):
    assert listening_test.begin_playback().duration
    listening_test.end_playback(is_complete=True)


def load_trials(clinic, listening_test):
    return clinic.get_record(StudyParticipant, listening_test.listener.id).trials


def raise_disk_error(*_):
    raise TeqaError("The disk is full.")


def test_score_is_accepted_only_after_a_complete_playback(clinic, loop, listening_test):
    listening_test.begin_playback()
    listening_test.end_playback(is_complete=False, error_message="No speakers.")
    listening_test.save_response(5)
    assert listening_test.state is ListeningState.READY
    assert listening_test.error_message == "No speakers."
    play_to_end(listening_test)
    listening_test.save_response(42)
    listening_test.save_response(None)  # a second click while saving
    assert listening_test.begin_playback() is None
    loop.wait_until_idle()
    first, second, *_ = load_trials(clinic, listening_test)
    assert (first.score, first.play_count, second.is_completed) == (42, 2, False)
    assert (listening_test.state, listening_test.play_count) == (ListeningState.READY, 0)


def test_skipping_every_trial_finishes_the_test(clinic, loop, listening_test):
    listening_test.trial_loaded.connect(lambda _: listening_test.save_response(None))
    listening_test.save_response(None)
    loop.wait_until(lambda: listening_test.state is ListeningState.FINISHED)
    trials = load_trials(clinic, listening_test)
    assert [(trial.is_completed, trial.score) for trial in trials] == 4 * [(True, None)]


def test_failed_save_can_be_retried(clinic, loop, listening_test, monkeypatch):
    play_to_end(listening_test)
    with monkeypatch.context() as patch:
        patch.setattr(clinic, "save_records", raise_disk_error)
        listening_test.save_response(42)
        loop.wait_until_idle()
    assert listening_test.error_message == "Your answer was not saved. The disk is full."
    listening_test.save_response(43)
    loop.wait_until_idle()
    assert load_trials(clinic, listening_test)[0].score == 43 and not listening_test.error_message


def test_erased_take_is_skipped_automatically(clinic, study, loop, listening_test):
    sample = study.samples[listening_test.listener.trials[1].stimulus.sample_index]
    clinic.erase_record(clinic.get_record(Take, sample.audio_id))
    listening_test.save_response(None)
    loop.wait_until_idle()
    assert listening_test.listener.next_trial_index == 2 and not listening_test.error_message


def test_unreadable_stimulus_can_only_be_skipped(clinic, loop, listening_test, monkeypatch):
    monkeypatch.setattr(clinic, "load_recording", raise_disk_error)
    listening_test.save_response(None)
    loop.wait_until_idle()
    assert listening_test.state is ListeningState.UNPLAYABLE
    assert listening_test.begin_playback() is None
    listening_test.save_response(None)
    loop.wait_until_idle()
    assert listening_test.listener.next_trial_index == 2


def test_closing_keeps_the_response_that_is_being_saved(clinic, loop, listening_test):
    listening_test.trial_loaded.connect(lambda _: pytest.fail("loaded a trial after closing"))
    play_to_end(listening_test)
    listening_test.save_response(42)
    listening_test.close()
    loop.wait_until_idle()
    assert listening_test.state is ListeningState.CLOSED
    assert load_trials(clinic, listening_test)[0].score == 42
