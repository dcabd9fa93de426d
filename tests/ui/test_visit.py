"""End-to-end test of a visit: recording, rating, reporting and reopening after a restart."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from teqa_gui.measures.analysis import analyze
from teqa_gui.measures.catalogue import catalogue
from teqa_gui.measures.values import Request, Task, Voice
from tests.ui.window_driver import (
    CLINICIAN_NAME,
    click_widget,
    select_combo_item,
    type_into,
    wait_until,
)

PATIENT, NOTE = "Łukasz O'Brien", "voice <soft> today, R&D <img src=x>"


def test_visit_is_recorded_rated_reported_and_reopened(
    audio_loopback, window_driver, sentence, tmp_path
):
    window = window_driver.window
    tab = window.recording_tab
    window_driver.start_recording()
    assert tab.prompt_view.isVisible()
    assert tab.prompt_view.prompt_label.text.startswith("When the sunlight strikes")
    speaker = audio_loopback.play_recording(sentence)
    wait_until(lambda: tab.prompt_view.level_meter.level_db > -30)
    wait_until(lambda: speaker.poll() is not None)
    min_duration = window_driver.context.audio_controller.capture.duration + 0.5
    wait_until(lambda: window_driver.context.audio_controller.capture.duration > min_duration)
    click_widget(tab.record_button)
    window_driver.wait_until_idle()
    select_combo_item(tab.results_panel.voice_combo, "Tracheoesophageal")
    window_driver.wait_until_idle()

    captured = window_driver.context.analysis_service.job.load_recording()
    results = window_driver.context.analysis_service.assessment.results
    cpps = catalogue()["cpps_speech"].format_value(results["cpps_speech"].value)
    assert tab.results_panel.result_rows["cpps_speech"].value_label.text() == cpps
    assert results == analyze(captured, Request(Task.PASSAGE, Voice.TE)).results
    reference = analyze(sentence, Request(only=("cpps_speech",))).results["cpps_speech"]
    assert abs(results["cpps_speech"].value - reference.value) < 0.5
    assert tab.timeline.plot_data.spectrogram.max() > 150
    assert not window_driver.clinic_directory.parent.exists()

    window_driver.select_tab("Score sheet")
    rows = window.ratings_tab.form_view.rows
    click_widget(rows["severity"].scale, rows["severity"].scale.score_to_position(62).toPoint())
    QTest.keyClicks(rows["strain"].scale, "37")
    click_widget(rows["strain"].option_buttons["Intermittent"])
    window_driver.select_tab("Report")
    type_into(window.report_tab.notes_edit, NOTE)

    click_widget(window.header.save_button)
    window_driver.create_clinic()
    dialog = window_driver.fill_in_patient(PATIENT, "RN-2041")
    type_into(dialog.birth_date_field.day_edit, "3")
    select_combo_item(dialog.birth_date_field.month_combo, "April")
    type_into(dialog.birth_date_field.year_edit, "1951")
    QTest.keyClick(dialog.name_edit, Qt.Key.Key_Return)
    window_driver.wait_until_idle()
    assert window.header.name_label.text() == PATIENT

    window_driver.select_tab("Progress")
    wait_until(lambda: any(chart.trend.is_rating for chart in window.trends_tab.charts))
    charted = {
        chart.trend.key: chart.trend.series[0].points[0].value for chart in window.trends_tab.charts
    }
    assert charted["passage/cpps_speech"] == results["cpps_speech"].value
    assert charted["cape_v_style/severity"] == 62

    text = window_driver.save_report(tmp_path / "visit.pdf")
    for expected in (PATIENT, "RN-2041", "3 April 1951", cpps, "62", "37", CLINICIAN_NAME, NOTE):
        assert expected in text
    assert len(window.report_tab.page_widgets) == 1
    select_combo_item(window.report_tab.kind_combo, "Progress")
    assert cpps in window_driver.save_report(tmp_path / "progress.pdf")

    window_driver.restart_application()
    window = window_driver.window
    assert window.sidebar.search.patient_list.count() == 0
    window_driver.unlock_clinic()
    window_driver.open_patient("lukasz")
    assert (window_driver.state.take.voice, window_driver.state.take.microphone) == (
        Voice.TE,
        "default",
    )
    np.testing.assert_array_equal(
        window_driver.context.analysis_service.job.load_recording().samples, captured.samples
    )
    assert window.recording_tab.results_panel.result_rows["cpps_speech"].value_label.text() == cpps
    window_driver.select_tab("Score sheet")
    rows = window.ratings_tab.form_view.rows
    assert [rows[key].scale.score for key in ("severity", "roughness", "strain")] == [62, None, 37]
    assert rows["strain"].option_buttons["Intermittent"].isChecked()
    assert window.report_tab.notes_edit.toPlainText() == NOTE
