import pytest
import soundfile
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from teqa_gui.assets import RESOURCES
from teqa_gui.audio.files import read_audio
from tests.ui.test_analysis import drag_range, get_stored_analysis, time_to_position
from tests.ui.window_driver import click_button, click_widget, run_event_loop, wait_until


def trigger_mark_action(window_driver, text):
    """Trigger the sentence-mark action whose text starts with `text`."""
    actions = window_driver.window.recording_tab.plot_toolbar.sentence_actions.menu.actions()
    next(action for action in actions if action.text().startswith(text)).trigger()
    window_driver.wait_until_idle()


def test_sentences_can_be_selected_and_marks_edited(window_driver, tmp_path):
    recording = read_audio(RESOURCES / "demo" / "passage.flac").slice_interval(0, 14.7)
    soundfile.write(tmp_path / "part.wav", recording.samples, recording.rate)
    window_driver.open_file(tmp_path / "part.wav")
    tab = window_driver.window.recording_tab
    timeline, bar = tab.timeline, tab.timeline.sentence_bar
    detected = get_stored_analysis(window_driver).assessment.sentence_marks
    assert [button.isVisible() for button in bar.buttons] == [True] * 2 + [False] * 4
    assert "sentence 2 of 6" in tab.results_panel.quality_banner.detail_label.text()

    click_widget(bar.buttons[1])
    assert timeline.selection == detected[1:3]
    click_button(tab, "Analyse selection")
    window_driver.wait_until_idle()
    assert window_driver.context.analysis_service.assessment.span == pytest.approx(detected[1:3])
    assert bar.marks == detected

    QTest.mouseMove(timeline.canvas.viewport(), time_to_position(timeline, detected[1]))
    run_event_loop(0.05)
    drag_range(timeline, detected[1], detected[1] - 1)
    window_driver.wait_until_idle()
    dragged = get_stored_analysis(window_driver).assessment
    assert dragged.marks_by_clinician
    assert dragged.sentence_marks == pytest.approx(
        (detected[0], detected[1] - 1, detected[2]), abs=0.05
    )
    assert timeline.selection == dragged.sentence_marks[1:3]

    for _ in range(4):
        QTest.keyClick(bar.buttons[0], Qt.Key.Key_Right)
    expected = pytest.approx(dragged.sentence_marks[1] + 0.2)
    wait_until(lambda: get_stored_analysis(window_driver).assessment.sentence_marks[1] == expected)

    timeline.set_cursor_time(2)
    trigger_mark_action(window_driver, "Add a mark")
    assert "sentence 3 of 6" in tab.results_panel.quality_banner.detail_label.text()
    trigger_mark_action(window_driver, "Remove the mark")
    assert get_stored_analysis(window_driver).assessment.sentence_marks[1] == expected
    trigger_mark_action(window_driver, "Use the automatic")
    assert get_stored_analysis(window_driver).assessment.sentence_marks == bar.marks == detected
