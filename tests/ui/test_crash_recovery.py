"""What the window has written to the disk at the moment of a crash, and how it offers it."""

import shutil
import threading
import time

import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QPlainTextEdit

from teqa_gui.domain.analysis_requests import build_request
from teqa_gui.jobs import JobQueueId
from teqa_gui.services.analysis_queue import AnalysisQueue
from tests.factories import flip_bit
from tests.ui.window_driver import click_button, click_widget, run_event_loop, wait_until

pytestmark = pytest.mark.usefixtures("quick_clinic")


def lock_clinic(window_driver):
    window_driver.trigger_menu_action("Clinic", "Lock")
    window_driver.wait_until_idle()


def simulate_crash(window_driver, damage=lambda directory: None):
    """Restart from a copy of the files as they are between two writes, and unlock."""
    directory, copy = (
        window_driver.clinic_directory,
        window_driver.clinic_directory.with_name("copy"),
    )
    is_copied = threading.Event()
    window_driver.context.jobs.submit(
        lambda _: (shutil.copytree(directory, copy), is_copied.set()), queue=JobQueueId.STORAGE
    )
    assert is_copied.wait(60)
    window_driver.destroy_window()
    shutil.rmtree(directory)
    copy.rename(directory)
    damage(directory)
    window_driver.open_window()
    window_driver.wait_until_idle()
    window_driver.unlock_clinic()


def open_recovered_visit(window_driver):
    click_button(window_driver.context.notification_bar, "Show it")
    window_driver.wait_until_idle()
    return window_driver.state.visit_aggregate


def test_work_done_while_locked_is_offered_after_a_crash(
    audio_loopback, window_driver, sentence_file
):
    window_driver.add_patient("Bo")
    lock_clinic(window_driver)
    window_driver.open_file(sentence_file)
    window_driver.write_notes("Typed while locked")
    window_driver.select_tab("Score sheet")
    click_button(window_driver.window.ratings_tab, "GRBAS")
    window_driver.wait_until_idle()
    click_widget(window_driver.window.ratings_tab.form_view.rows["grade"].score_input.buttons[2])
    window_driver.select_tab("Record and analyse")
    window_driver.start_recording()
    capture = window_driver.context.audio_controller.capture
    wait_until(lambda: capture.duration > 2)
    window_driver.wait_until_idle()
    simulate_crash(window_driver)
    contents = open_recovered_visit(window_driver)
    assert contents.visit.notes == "Typed while locked"
    assert [rating.answers["grade"].score for rating in contents.ratings] == [2]
    opened_take, recorded_take = contents.takes
    assert opened_take.duration == 7 and recorded_take.duration > 1
    assert recorded_take.microphone == capture.microphone != ""
    assert recorded_take.capture_mode == capture.mode


@pytest.mark.parametrize("tab_title", ["Report", "Score sheet"])
def test_continuous_typing_is_saved_within_two_seconds(window_driver, tab_title):
    window_driver.add_patient("Bo")
    window_driver.select_tab(tab_title)
    fields = window_driver.window.tabs.currentWidget().findChildren(QPlainTextEdit)
    field = next(field for field in fields if field.isVisible())
    clinic, patient = window_driver.context.session.clinic, window_driver.state.patient
    key_times = []
    while len(key_times) < 60:
        QTest.keyClicks(field, "x")
        key_times.append(time.monotonic())
        run_event_loop(0.05)
    expected_count = sum(key_time < time.monotonic() - 2 for key_time in key_times)
    [contents] = clinic.load_patient_history(patient.id)
    texts = [answer.text for rating in contents.ratings for answer in rating.answers.values()]
    assert len(contents.visit.notes + "".join(texts)) >= expected_count > 0
    assert field.toPlainText() == "x" * 60


@pytest.mark.parametrize("is_locked", [False, True])
def test_annotations_survive_a_crash_during_their_analysis(
    window_driver, sentence_file, monkeypatch, is_locked
):
    window_driver.add_patient("Bo")
    if is_locked:
        lock_clinic(window_driver)
    window_driver.open_file(sentence_file)
    with monkeypatch.context() as patch:
        patch.setattr(AnalysisQueue, "start_next", lambda *_: None)
        window_driver.context.analysis_service.set_sentence_marks((0.5, 3.0, 6.0))
        window_driver.context.analysis_service.confirm_signal_type(2)
        window_driver.wait_until_idle()
        simulate_crash(window_driver)
    if is_locked:
        open_recovered_visit(window_driver)
    else:
        window_driver.open_patient("Bo")
    take = window_driver.state.take
    wait_until(lambda: window_driver.state.visit_aggregate.analyses[take.id].assessment.results)
    request = build_request(take, window_driver.state.visit_aggregate)
    assert (request.sentence_marks, request.signal_type) == ((0.5, 3.0, 6.0), 2)


def test_stored_annotations_leave_no_journal_file(window_driver, sentence_file):
    window_driver.add_patient("Bo")
    window_driver.open_file(sentence_file)
    window_driver.context.analysis_service.set_sentence_marks((0.5, 3.0, 6.0))
    window_driver.wait_until_idle()
    assert window_driver.state.visit_aggregate.analyses[
        window_driver.state.take.id
    ].assessment.marks_by_clinician
    assert not list(window_driver.clinic_directory.glob("drafts/*"))


def test_the_notice_says_what_a_damaged_journal_lost(window_driver, sentence_file):
    def damage_largest_file(directory):
        flip_bit(max(directory.glob("drafts/*"), key=lambda path: path.stat().st_size))

    window_driver.add_patient("Bo")
    lock_clinic(window_driver)
    window_driver.open_file(sentence_file)
    simulate_crash(window_driver, damage_largest_file)
    assert (
        "recording is missing, and was replaced by silence"
        in window_driver.context.notification_bar.text
    )
    [take] = open_recovered_visit(window_driver).takes
    assert take.duration == 7
    assert "dropouts" in [
        finding.id for finding in window_driver.context.analysis_service.assessment.findings
    ]
