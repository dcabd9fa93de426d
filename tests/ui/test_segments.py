"""Segments in the window: their names, the clinician's corrections, and the exports."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from teqa_gui.assets import RESOURCES
from teqa_gui.audio.files import read_audio
from teqa_gui.domain.entities import AuditAction
from teqa_gui.measures.segmentation import pipeline
from teqa_gui.measures.values import Segment, SegmentKind, Task
from teqa_gui.services.clinician_voice import load_voice_profile
from tests.reports.test_textgrid import read_tiers
from tests.ui.test_guided_visit import begin, record_step
from tests.ui.window_driver import click_button, click_widget, select_combo_item, wait_until

pytestmark = pytest.mark.usefixtures("quick_clinic")
CONTROL = Qt.KeyboardModifier.ControlModifier


def open_take(driver, path, task):
    tab = driver.window.recording_tab
    select_combo_item(tab.task_combo, task.label)
    driver.open_file(path)
    return tab


def list_label_texts(tab):
    return [button.accessibleName().partition(",")[0] for button in tab.segment_overlay.buttons]


def test_a_click_includes_a_tone_and_the_message_undoes_it(corpora, window_driver):
    tab = open_take(window_driver, corpora / "field" / "tone_then_vowel.flac", Task.PHONATION)
    assert list_label_texts(tab) == ["Tone"]
    assert "good" not in tab.results_panel.quality_banner.title_label.text()
    start, _ = window_driver.context.analysis_service.assessment.span
    click_widget(tab.segment_overlay.buttons[0])
    window_driver.wait_until_idle()
    assert "Included by you" in list_label_texts(tab) and "Tone" not in list_label_texts(tab)
    assert window_driver.context.analysis_service.assessment.span[0] < start - 3
    click_button(window_driver.context.notification_bar, "Undo")
    window_driver.wait_until_idle()
    assert list_label_texts(tab) == ["Tone"]


def test_a_trial_is_excluded_by_keyboard_and_exported(corpora, window_driver, tmp_path):
    window_driver.add_patient("Ada Example")
    tab = open_take(window_driver, corpora / "field" / "three_trials.flac", Task.VOWEL)
    assert list_label_texts(tab) == ["Trial 1", "Trial 2", "Trial 3"]
    window_driver.window.activateWindow()
    wait_until(window_driver.window.isActiveWindow)
    tab.timeline.setFocus()
    for key in (Qt.Key.Key_Tab, Qt.Key.Key_Space):
        QTest.keyClick(window_driver.window.focusWidget(), key)
    window_driver.wait_until_idle()
    assert list_label_texts(tab) == ["Excluded by you", "Trial 1", "Trial 2"]
    assert len(window_driver.context.analysis_service.assessment.results["cpps"].trial_values) == 2

    (output_directory := tmp_path / "praat").mkdir()
    window_driver.trigger_menu_action("File", "Export this take for Praat…")
    window_driver.enter_file_name(output_directory)
    assert {path.name for path in output_directory.iterdir()} == {"vowel.wav", "vowel.TextGrid"}
    labels = [label for *_, label in read_tiers(output_directory / "vowel.TextGrid")["segments"]]
    assert [label for label in labels if label != "silence"] == ["manual", "patient", "patient"]
    entries = window_driver.context.session.clinic.list_audit_entries(
        window_driver.state.patient.id
    )
    assert entries[0].action == AuditAction.EXPORTED


def test_selection_is_excluded_by_key_and_pitch_keeps_the_time_axis(window_driver, sentence_file):
    tab = open_take(window_driver, sentence_file, Task.SPEECH)

    def get_voiced_times():
        times, heights = tab.timeline.spectrogram_track._pitch_track
        return times[np.isfinite(heights)]

    last_time = get_voiced_times()[-1]
    window_driver.window.activateWindow()
    wait_until(window_driver.window.isActiveWindow)
    tab.timeline.select_range(2, 4)
    QTest.keyClick(window_driver.window, Qt.Key.Key_K, CONTROL)
    window_driver.wait_until_idle()
    assert tab.segment_overlay.buttons[0].accessibleName() == "Excluded by you, 2.0–4.0 s"
    times = get_voiced_times()
    assert not any((times > 2) & (times < 4)) and times[-1] == pytest.approx(last_time, abs=0.1)
    QTest.keyClick(window_driver.window.focusWidget(), Qt.Key.Key_Z, CONTROL)
    window_driver.wait_until_idle()
    assert list_label_texts(tab) == []


def test_unclear_segments_are_asked_about_in_turn(
    audio_loopback, window_driver, sentence_file, monkeypatch
):
    def detect_unclear_speech(excerpt):
        intervals = (map(excerpt.timeline.from_source, item) for item in ((1, 2), (4, 5)))
        return [Segment(*interval, SegmentKind.OTHER_SPEAKER, True) for interval in intervals]

    monkeypatch.setattr(pipeline, "find_other_speech", detect_unclear_speech)
    tab = open_take(window_driver, sentence_file, Task.SPEECH)
    question, audio = tab.segment_question, window_driver.context.audio_controller
    assert question.question_label.text() == "Is this the patient? 1.0–2.0 s"
    assert tab.results_panel.quality_banner.title_label.text() == "Recording: needs checking"
    click_widget(question.play_button)
    wait_until(lambda: audio.playback)
    wait_until(lambda: not audio.playback)
    assert 1 <= tab.timeline.cursor_time <= 2.01
    for button in (question.keep_button, question.exclude_button):
        click_widget(button)
        window_driver.wait_until_idle()
    assert list_label_texts(tab) == ["Included by you", "Excluded by you"]
    assert not question.isVisible()
    assert not window_driver.context.analysis_service.assessment.has_unclear_segments


def test_the_right_task_is_offered(window_driver):
    tab = open_take(window_driver, RESOURCES / "demo" / "vowel.flac", Task.SPEECH)
    assert tab.results_panel.quality_banner.title_label.text() == "Recording: not this task"
    click_button(tab.segment_question, f"Change to {Task.VOWEL.label}")
    window_driver.wait_until_idle()
    assert window_driver.state.take.task is Task.VOWEL and not tab.segment_question.isVisible()


def test_guided_visit_offers_the_right_task_and_repeats_the_step(
    audio_loopback, window_driver, sentence
):
    page = begin(window_driver)
    click_widget(page.skip_button)
    page.advance_button.setFocus()
    step = page.controller.run.current_step
    record_step(window_driver, audio_loopback, sentence.slice_interval(0, 5))
    window_driver.wait_until_idle()
    click_button(page, f"Change to {Task.SPEECH.label}")
    window_driver.wait_until_idle()
    assert [take.task for take in window_driver.state.visit_aggregate.takes] == [Task.SPEECH]
    assert page.isVisible() and page.controller.run.current_step is step and not step.takes


def test_enrollment_stores_a_removable_profile_and_no_take(audio_loopback, window_driver):
    window_driver.add_patient("Ada Example")
    clinic, audio = window_driver.context.session.clinic, window_driver.context.audio_controller
    wait_until(lambda: audio.microphone)
    window_driver.trigger_menu_action("Clinic", "Enrol my voice…")
    dialog = window_driver.wait_for_dialog()
    click_button(dialog, "Record")
    wait_until(lambda: audio.capture.duration)
    speech = read_audio(RESOURCES / "demo" / "passage.flac").slice_interval(0, 10)
    player = audio_loopback.play_recording(speech)
    wait_until(lambda: player.poll() is not None)
    click_button(dialog, "Done")
    window_driver.wait_until_idle()
    assert load_voice_profile(clinic) and not window_driver.state.visit_aggregate.takes
    window_driver.trigger_menu_action("Clinic", "Enrol my voice…")
    window_driver.wait_until_idle()
    click_button(window_driver.wait_for_dialog(), "Remove my voice")
    window_driver.wait_until_idle()
    assert load_voice_profile(clinic) is None
