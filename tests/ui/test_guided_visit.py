import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from teqa_gui.audio.recording import Recording
from teqa_gui.measures.values import Task, Voice
from tests import audio_artifacts, signals
from tests.ui.window_driver import (
    click_button,
    click_row,
    click_widget,
    select_combo_item,
    wait_until,
)

VOWEL = signals.make_recording(0.5 * signals.make_vowel(110, 1.5, jitter=0.004, hnr=25))


def space(window_driver):
    QTest.keyClick(window_driver.window.focusWidget(), Qt.Key.Key_Space)


def begin(window_driver):
    wait_until(lambda: window_driver.context.audio_controller.microphone)
    click_button(window_driver.window.recording_tab, "Guided visit")
    dialog = window_driver.wait_for_dialog()
    select_combo_item(dialog.voice_selector, "Tracheoesophageal")
    click_widget(dialog.confirm_button)
    page = window_driver.window.recording_tab.guided_page
    wait_until(page.isVisible)
    window_driver.window.activateWindow()
    wait_until(window_driver.window.isActiveWindow)
    return page


def say(window_driver, audio_loopback, recording):
    """Start the step, and return once all of `recording` has been captured."""
    space(window_driver)
    capture = window_driver.context.audio_controller.capture
    wait_until(lambda: capture.duration)
    player = audio_loopback.play_recording(recording)
    wait_until(lambda: player.poll() is not None)
    end_time = capture.duration
    wait_until(lambda: capture.duration > end_time + 0.4)


def record_step(window_driver, audio_loopback, recording):
    say(window_driver, audio_loopback, recording)
    space(window_driver)
    # Buffered audio is drained first.
    wait_until(lambda: not window_driver.context.audio_controller.capture)


def test_guided_visit_runs_from_ambient_check_to_report(audio_loopback, window_driver, sentence):
    window_driver.add_patient("Ada Example")
    page = begin(window_driver)
    run = page.controller.run
    assert page.prompt_view.prompt_label.text == "Please stay quiet."
    assert not window_driver.window.sidebar.isVisible()
    hum = 0.02 * np.sin(2 * np.pi * 100 * np.arange(30 * signals.RATE) / signals.RATE)
    hum_player = audio_loopback.play_recording(
        signals.make_recording(hum + signals.make_room_noise(30))
    )
    space(window_driver)
    wait_until(lambda: "mains hum" in page.warning_label.text())
    hum_player.kill()
    assert not window_driver.context.notification_bar.text
    assert window_driver.state.visit_aggregate.takes == ()

    record_step(window_driver, audio_loopback, VOWEL)
    clipped = Recording(audio_artifacts.apply_clipping(VOWEL.samples, 0.2), VOWEL.rate)
    record_step(window_driver, audio_loopback, clipped)
    retaken_step = run.previous_step
    say(window_driver, audio_loopback, VOWEL)
    wait_until(
        lambda: "2 of 3" in page.warning_label.text() and "clipped" in page.warning_label.text()
    )
    assert run.is_capturing
    space(window_driver)
    wait_until(lambda: not window_driver.context.audio_controller.capture)
    click_row(page.step_list, 2)
    record_step(window_driver, audio_loopback, VOWEL)
    assert run.previous_step is retaken_step
    assert page.prompt_view.prompt_label.text.startswith("When the sunlight")
    record_step(window_driver, audio_loopback, sentence)
    assert run.current_step.title == "Second reading"
    click_widget(page.skip_button)
    assert run.current_step.task is Task.PHONATION
    record_step(window_driver, audio_loopback, VOWEL)
    click_widget(page.group_checkboxes[0], QPoint(8, page.group_checkboxes[0].height() // 2))
    for task in (Task.VOWEL_I, Task.SENTENCES, Task.SPEECH):
        assert run.current_step.task is task
        click_widget(page.skip_button)
    space(window_driver)
    assert window_driver.window.ratings_tab.isVisible() and window_driver.window.sidebar.isVisible()
    wait_until(lambda: window_driver.state.take.task is Task.PASSAGE)
    click_button(window_driver.context.notification_bar, "Go to the report")
    assert window_driver.window.report_tab.isVisible()

    window_driver.wait_until_idle()
    aggregate = window_driver.state.visit_aggregate
    tasks = [Task.VOWEL] * 3 + [Task.PASSAGE, Task.PHONATION]
    assert [take.task for take in aggregate.takes] == tasks
    assert {take.voice for take in aggregate.takes} == {Voice.TE}
    assert retaken_step.takes[0].id not in aggregate.analyses
    for take in aggregate.takes[:3]:
        pitch = aggregate.analyses[take.id].assessment.results["f0_mean"].value
        assert pitch == pytest.approx(110, rel=0.03)
    assert aggregate.analyses[aggregate.takes[3].id].assessment.vowel_id is not None


def test_takes_survive_device_loss_and_lock(audio_loopback, window_driver):
    window_driver.add_patient("Ada Example")
    page = begin(window_driver)
    run = page.controller.run
    space(window_driver)
    wait_until(lambda: "sends no sound" in page.warning_label.text())

    say(window_driver, audio_loopback, VOWEL)
    audio_loopback.kill_server()
    wait_until(lambda: "Interrupted" in page.warning_label.text())
    assert run.current_step.title.endswith("1 of 3")
    audio_loopback.start_server()
    click_button(window_driver.context.notification_bar, "Look for devices again")
    wait_until(lambda: window_driver.context.audio_controller.microphone)
    click_widget(page.skip_button)

    record_step(window_driver, audio_loopback, VOWEL)
    window_driver.trigger_menu_action("Clinic", "Lock")
    assert not page.isVisible()
    window_driver.unlock_clinic()
    wait_until(page.isVisible)
    assert run.current_step.title.endswith("3 of 3")
    window_driver.wait_until_idle()
    aggregate = window_driver.state.visit_aggregate
    assert [take.voice for take in aggregate.takes] == [Voice.TE] * 2
    assert len(aggregate.analyses) == 2

    click_button(window_driver.window.recording_tab, "Back to the takes")
    assert window_driver.window.recording_tab.timeline.isVisible()
    click_button(window_driver.window.recording_tab, "Resume visit")
    click_widget(page.redo_button)
    assert run.current_step.title.endswith("2 of 3")
