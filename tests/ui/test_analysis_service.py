import datetime

import pytest

from teqa_gui.assets import RESOURCES
from teqa_gui.audio.files import read_audio
from teqa_gui.domain.entities import Patient, Take, Visit
from teqa_gui.domain.trends.builder import compare_take_to_baseline
from teqa_gui.measures.values import Task, Voice
from teqa_gui.services.session_state import VisitRef
from teqa_gui.storage.repository import ClinicRepository
from tests import signals
from tests.ui.window_driver import click_widget, select_combo_item


@pytest.fixture(scope="module")
def vowel():
    return read_audio(RESOURCES / "demo" / "vowel.flac")


def add_take(window_driver, task, recording):
    take = Take(window_driver.state.visit.id, task, Voice.TE)
    window_driver.context.analysis_service.add_take(window_driver.state.visit_ref, take, recording)
    window_driver.wait_until_idle()
    return take


def get_assessment(window_driver, take):
    return window_driver.state.visit_aggregate.analyses[take.id].assessment


def test_failed_analysis_shows_its_error(window_driver):
    add_take(window_driver, Task.VOWEL, signals.make_recording(signals.make_room_noise()))
    banner = window_driver.window.recording_tab.results_panel.quality_banner
    assert "only background noise" in banner.detail_label.text()


def test_the_signal_type_is_suggested_and_then_confirmed(window_driver, vowel):
    take = add_take(window_driver, Task.VOWEL, vowel)
    tab = window_driver.window.recording_tab
    panel = tab.results_panel.signal_type_selector
    suggested = get_assessment(window_driver, take).results["te_signal_type"].value
    assert (panel.title_label.text(), panel.type_combo.currentData()) == (
        "Signal type, suggested",
        suggested,
    )
    click_widget(panel.harmonics_button)
    window_driver.wait_until_idle()
    assert tab.timeline.plot_data.viewport.window_seconds == 0.1

    click_widget(panel.confirm_button)
    window_driver.wait_until_idle()
    assert get_assessment(window_driver, take).signal_type == suggested
    select_combo_item(panel.type_combo, "IV: hardly any harmonics")
    select_combo_item(tab.results_panel.voice_combo, "Oesophageal")
    window_driver.wait_until_idle()
    assert panel.title_label.text() == "Signal type, confirmed"
    assert get_assessment(window_driver, take).results["te_signal_type"].value == 4
    click_widget(panel.undo_button)
    window_driver.wait_until_idle()
    assert get_assessment(window_driver, take).signal_type is None
    select_combo_item(tab.results_panel.voice_combo, "Laryngeal")
    window_driver.wait_until_idle()
    assert not panel.isVisible()


def test_a_te_headline_fits_a_small_screen_and_shows_change_from_baseline(window_driver, sentence):
    clinic, patient = ClinicRepository.create_in_memory(), Patient("Ada Example")
    first, today = Visit(patient.id, datetime.date(2020, 1, 1)), Visit(patient.id)
    clinic.save_records(patient, first, today)
    clinic.add_take(Take(first.id, Task.SPEECH, Voice.TE), sentence)
    window_driver.context.session.open_clinic(clinic)
    window_driver.context.session.open_visit(VisitRef(clinic, today))
    window_driver.window.resize(1366, 700)
    window_driver.wait_until_idle()
    add_take(window_driver, Task.PASSAGE, sentence)
    results = window_driver.window.recording_tab.results_panel
    assert len(results.result_rows) == 7
    assert results.scroll_area.verticalScrollBar().maximum() == 0

    take = add_take(window_driver, Task.SPEECH, sentence)
    measure_id, row = next(iter(results.result_rows.items()))
    expected = compare_take_to_baseline(
        window_driver.state.history, take.id, measure_id
    ).description
    assert expected and row.change_label.text().lower() == expected.lower()
    window_driver.context.analysis_service.analyze_selection((1, 4))
    window_driver.wait_until_idle()
    assert not row.change_label.isVisible()


def test_signal_type_confirmed_just_before_a_lock_is_stored(window_driver, vowel):
    window_driver.add_patient("Ada Example")
    take = add_take(window_driver, Task.VOWEL, vowel)
    select_combo_item(
        window_driver.window.recording_tab.results_panel.signal_type_selector.type_combo,
        "IV: hardly any harmonics",
    )
    window_driver.trigger_menu_action("Clinic", "Lock")
    window_driver.unlock_clinic()
    assert get_assessment(window_driver, take).signal_type == 4
