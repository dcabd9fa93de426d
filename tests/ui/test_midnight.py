"""A visit that is in progress at midnight remains one visit."""

import datetime

import pytest

from teqa_gui.domain.entities import Patient, Take, Visit
from teqa_gui.services.session_state import VisitRef, find_current_visit
from teqa_gui.storage.repository import ClinicRepository
from tests.factories import make_sawtooth
from tests.ui.test_guided_visit import begin, space
from tests.ui.window_driver import click_widget, wait_until

pytestmark = pytest.mark.usefixtures("quick_clinic")
MIDNIGHT = datetime.datetime.combine(datetime.date.today(), datetime.time()).astimezone()
YESTERDAY = MIDNIGHT.date() - datetime.timedelta(days=1)


@pytest.fixture
def set_clock(monkeypatch):
    def set_clock(minutes_after_midnight):
        time = MIDNIGHT + datetime.timedelta(minutes=minutes_after_midnight)
        for module in ("services.session_state", "ui.recording.guided_visit.controller"):
            monkeypatch.setattr(f"teqa_gui.{module}.get_local_time", lambda: time)
        return time

    return set_clock


def record_take(window_driver):
    window_driver.start_recording()
    click_widget(window_driver.window.recording_tab.record_button)
    window_driver.wait_until_idle()


def test_a_guided_visit_across_midnight_is_one_visit(audio_loopback, window_driver, set_clock):
    set_clock(-1)
    window_driver.add_patient("Bo")
    page = begin(window_driver)
    click_widget(page.skip_button)
    set_clock(1)
    for _ in range(2):
        space(window_driver)
        wait_until(lambda: window_driver.context.audio_controller.capture.duration)
        space(window_driver)
        window_driver.wait_until_idle()
    [contents] = window_driver.state.history
    assert (contents.visit.date, len(contents.takes)) == (YESTERDAY, 2)
    assert page.controller.is_active and page.controller.run.current_step.title.endswith("3 of 3")


@pytest.mark.parametrize(
    ("take_minutes", "now_minutes", "continues"),
    [(-5, 5, True), (-5, 9 * 60, False), (-9 * 60, 5, False), (9 * 60, 9 * 60, False)],
)
def test_a_visit_continues_only_after_a_late_take(set_clock, take_minutes, now_minutes, continues):
    with ClinicRepository.create_in_memory() as clinic:
        clinic.save_records(patient := Patient("Bo"), visit := Visit(patient.id, YESTERDAY))
        clinic.add_take(Take(visit.id, time=set_clock(take_minutes)), make_sawtooth())
        set_clock(now_minutes)
        assert (
            VisitRef(clinic, visit).load_state(is_unsaved=False).get_todays_visit() == visit
        ) == continues
        assert (find_current_visit(clinic, patient.id) == visit) == continues


def test_an_unused_unsaved_visit_takes_the_date_of_its_first_recording(
    audio_loopback, window_driver, set_clock
):
    next_morning = set_clock(33 * 60)
    record_take(window_driver)
    assert window_driver.state.take and window_driver.state.visit.date == next_morning.date()
