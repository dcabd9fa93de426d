import numpy as np
import pytest
import soundfile
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from teqa_gui.measures.catalogue import select_measures
from teqa_gui.measures.values import Request, Task
from tests.ui.window_driver import (
    click_button,
    click_widget,
    run_event_loop,
    select_combo_item,
    wait_until,
)

LEFT, NO_MODIFIER = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def time_to_position(timeline, time):
    """Return the canvas position of `time` (s) on the waveform."""
    scene = timeline.waveform_track.view_box.mapViewToScene(QPointF(time, 0))
    return timeline.canvas.mapFromScene(scene)


def drag_range(timeline, start, end):
    """Drag the mouse on the waveform from `start` to `end` (s)."""
    viewport = timeline.canvas.viewport()
    QTest.mousePress(viewport, LEFT, pos=time_to_position(timeline, start))
    for time in np.linspace(start, end, 4)[1:]:
        run_event_loop(0.03)
        QTest.mouseMove(viewport, time_to_position(timeline, time))
    QTest.mouseRelease(viewport, LEFT, pos=time_to_position(timeline, end))


def get_stored_analysis(window_driver):
    """Return the stored analysis of the current take, or None."""
    return window_driver.state.visit_aggregate.analyses.get(window_driver.state.take.id)


def test_dropped_file_is_analyzed_and_all_measures_are_listed(window_driver, sentence_file):
    mime_data = QMimeData()
    mime_data.setUrls([QUrl.fromLocalFile(sentence_file)])
    for event_type in (QDragEnterEvent, QDropEvent):
        event = event_type(
            QPointF(600, 300), Qt.DropAction.CopyAction, mime_data, LEFT, NO_MODIFIER
        )
        QApplication.sendEvent(window_driver.window, event)
    window_driver.wait_until_idle()
    panel = window_driver.window.recording_tab.results_panel
    click_widget(panel.expand_button)
    window_driver.wait_until_idle()
    assert set(panel.result_rows) == {
        measure.id for measure in select_measures(Request(Task.PASSAGE))
    }
    click_widget(result_row := panel.result_rows["cpps_speech"])
    assert result_row.details_label.isVisible()
    assert result_row.measure.evidence in result_row.details_label.text()


def test_timeline_supports_cursor_zoom_and_selection(window_driver, sentence_file):
    window_driver.open_file(sentence_file)
    timeline = window_driver.window.recording_tab.timeline
    viewport = timeline.canvas.viewport()
    peak_time = timeline.plot_data.waveform_times[timeline.plot_data.waveform.argmax()]
    click_widget(viewport, time_to_position(timeline, peak_time))
    assert timeline.cursor_time == pytest.approx(peak_time, abs=0.03)
    assert timeline.tract_view.areas.shape == (18,)

    position = QPointF(time_to_position(timeline, 2))
    wheel = QWheelEvent(
        position, viewport.mapToGlobal(position), QPoint(), QPoint(0, 480),
        Qt.MouseButton.NoButton, NO_MODIFIER, Qt.ScrollPhase.NoScrollPhase, False,
    )  # fmt: skip
    QApplication.sendEvent(viewport, wheel)
    window_driver.wait_until_idle()
    start, end = timeline.view_range
    assert start < 2 < end < start + 3
    assert (
        timeline.plot_data.viewport.start,
        timeline.plot_data.viewport.end,
    ) == timeline.view_range
    assert all(track.plot.viewRange()[0] == [start, end] for track in timeline.tracks)

    wideband_window = timeline.plot_data.viewport.window_seconds
    click_button(window_driver.window.recording_tab, "Narrow band")
    window_driver.wait_until_idle()
    assert timeline.plot_data.viewport.window_seconds > wideband_window

    timeline.set_cursor_time(2)
    QTest.keyClick(timeline, Qt.Key.Key_End, Qt.KeyboardModifier.ShiftModifier)
    assert timeline.selection == (2, timeline.duration)


def test_selection_analysis_is_stored_only_on_request(window_driver, sentence_file):
    window_driver.open_file(sentence_file)
    tab, original = window_driver.window.recording_tab, get_stored_analysis(window_driver)
    drag_range(tab.timeline, 1, 3)
    click_button(tab, "Analyse selection")
    window_driver.wait_until_idle()
    assert window_driver.context.analysis_service.assessment.span == pytest.approx((1, 3), abs=0.03)
    assert get_stored_analysis(window_driver) == original

    click_widget(tab.results_panel.keep_button)
    window_driver.wait_until_idle()
    assert get_stored_analysis(window_driver).selection == pytest.approx((1, 3), abs=0.03)
    select_combo_item(tab.results_panel.voice_combo, "Laryngeal")
    window_driver.wait_until_idle()
    assert get_stored_analysis(window_driver).selection == pytest.approx((1, 3), abs=0.03)
    click_button(tab, "Use whole take")
    window_driver.wait_until_idle()
    assert get_stored_analysis(window_driver).selection is None


def test_analysis_is_incremental_and_cancelable(window_driver, sentence_file):
    service, panel = (
        window_driver.context.analysis_service,
        window_driver.window.recording_tab.results_panel,
    )
    counts = []
    service.changed.connect(
        lambda: service.assessment and counts.append(len(service.assessment.results))
    )
    window_driver.open_file(sentence_file)
    assert any(0 < count < max(counts) for count in counts)

    window_driver.trigger_menu_action("Take", "Take details…")
    dialog = window_driver.wait_for_dialog()
    assert not dialog.text_edit.isVisible()
    select_combo_item(dialog.task_combo, "Another text")
    dialog.text_edit.setPlainText("The rainbow is a division of white light.")
    assert dialog.text_edit.isVisible()
    click_widget(dialog.confirm_button)
    wait_until(lambda: service.is_analyzing)
    assert service.job.request.text == "The rainbow is a division of white light."
    click_widget(panel.cancel_button)
    window_driver.wait_until_idle()
    assert (get_stored_analysis(window_driver), panel.status_label.text()) == (
        None,
        "Not analysed.",
    )
    click_widget(panel.analyze_button)
    window_driver.wait_until_idle()
    assert get_stored_analysis(window_driver).task is Task.READING


@pytest.mark.parametrize(
    ("samples", "cause"),
    [(np.zeros(48000), "silent"), (np.full(48000, np.nan), "damaged"), (np.ones(800), "too short")],
)
def test_invalid_audio_is_rejected_with_cause(window_driver, tmp_path, samples, cause):
    soundfile.write(tmp_path / "<b>.wav", samples, 16000, "FLOAT")
    window_driver.open_file(tmp_path / "<b>.wav")
    assert window_driver.context.notification_bar.text.startswith("<b>.wav: ")
    assert cause in window_driver.context.notification_bar.text
    assert window_driver.state.take is None


def test_quality_error_withholds_measures_until_overridden(window_driver, sentence, tmp_path):
    soundfile.write(tmp_path / "loud.wav", np.clip(20 * sentence.samples, -1, 1), sentence.rate)
    window_driver.open_file(tmp_path / "loud.wav")
    panel = window_driver.window.recording_tab.results_panel
    assert panel.quality_banner.title_label.text() == "Poor recording"
    assert panel.result_rows["cpps_speech"].value_label.text() == "–"
    click_button(panel, "Measure anyway")
    window_driver.wait_until_idle()
    assert float(panel.result_rows["cpps_speech"].value_label.text()) > 0
    assert "measured anyway" in window_driver.save_report(tmp_path / "visit.pdf")
