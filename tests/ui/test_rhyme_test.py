from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel

from teqa_gui.audio.files import read_audio
from teqa_gui.domain.rhyme.entities import RhymeItem, RhymeResponse
from teqa_gui.services.session_state import ClinicState
from teqa_gui.ui.rhyme.dialogs import RhymeListenerDialog, RhymeSetupDialog
from teqa_gui.ui.rhyme.results_dialog import RhymeResultsDialog
from tests.cli.test_rhyme_test import find_word_file
from tests.ui.window_driver import click_widget, select_combo_item, type_into, wait_until

ITEMS = (
    RhymeItem("meat", "beat", "nasality", "m", "b"),
    RhymeItem("dense", "tense", "voicing", "d", "t"),
    RhymeItem("show", "so", "compactness", "ʃ", "s"),
)


def open_reading_window(driver, language):
    wait_until(lambda: driver.context.audio_controller.microphone)
    driver.trigger_menu_action("Take", "Rhyme test…")
    dialog = driver.wait_for_dialog(RhymeSetupDialog)
    select_combo_item(dialog.language_combo, language)
    click_widget(dialog.confirm_button)
    return wait_until(lambda: driver.window.rhyme_launcher.reading_window)


def start_reading(window):
    QTest.keyClick(window.advance_button, Qt.Key.Key_Space)
    wait_until(lambda: window.reading.displayed_word and window.prompt_view.prompt_label.text)


def advance_by_key(window):
    count = len(window.reading.test.items)
    QTest.keyClick(window.advance_button, Qt.Key.Key_Space)
    wait_until(lambda: len(window.reading.test.items) > count)


def test_spoken_words_reach_the_report_with_both_scores(
    audio_loopback, window_driver, quick_clinic, corpora, recognizer, monkeypatch, tmp_path
):
    driver = window_driver
    monkeypatch.setattr("teqa_gui.services.rhyme.reading.draw_items", lambda *_: ITEMS)
    driver.add_patient("Ana Example")
    window = open_reading_window(driver, "English")
    assert not driver.window.isVisible()
    start_reading(window)
    for displayed, spoken in (("meat", "meat"), ("dense", "tense")):
        wait_until(lambda word=displayed: window.prompt_view.prompt_label.text == word)
        audio_loopback.play_recording(read_audio(find_word_file(corpora, spoken)))
    wait_until(lambda: window.prompt_view.prompt_label.text == "show")
    QTest.keyClick(window.advance_button, Qt.Key.Key_Space)  # the patient says nothing
    dialog = driver.wait_for_dialog(RhymeResultsDialog)
    driver.wait_until_idle()
    [test] = driver.state.visit_aggregate.rhyme_tests
    assert test.recognizer_responses == tuple(RhymeResponse) and not driver.state.take
    visible_text = " ".join(item.text() for item in dialog.findChildren(QLabel) if item.isVisible())
    assert "33% (6 to 79)" in visible_text and "→" not in visible_text

    click_widget(dialog.listen_button)
    listener_dialog = driver.wait_for_dialog(RhymeListenerDialog)
    type_into(listener_dialog.name_combo.lineEdit(), "Bo")
    click_widget(listener_dialog.confirm_button)
    choices = wait_until(lambda: driver.window.rhyme_launcher.choice_window)
    wait_until(choices.play_button.isEnabled)
    assert not choices.rating_input.isEnabled()
    click_widget(choices.play_button)
    for _ in ITEMS:
        wait_until(choices.rating_input.isEnabled)
        buttons = {button.text(): button for button in choices.choice_buttons}
        click_widget(buttons.get("meat") or buttons.get("dense") or choices.no_word_button)
    wait_until(lambda: choices.close_button.text() == "Close")
    click_widget(choices.close_button)
    driver.wait_until_idle()
    assert driver.state.clinic_state is ClinicState.LOCKED
    driver.unlock_clinic()
    report = driver.save_report(tmp_path / "report.pdf")
    assert "Speech recognizer Listener: Bo" in report
    assert "Words correct (95% interval) 33% (6 to 79) 67% (21 to 94)" in report
    assert "Voiced or voiceless 0 of 1 (d→t) 1 of 1" in report


def test_a_lock_ends_the_reading_and_retains_its_words(audio_loopback, window_driver, quick_clinic):
    driver = window_driver
    driver.add_patient("Ana Example")
    window = open_reading_window(driver, "French")
    start_reading(window)
    advance_by_key(window)
    driver.window.lock_controller.lock_clinic()
    driver.wait_until_idle()
    assert driver.window.isVisible() and not driver.window.findChildren(RhymeResultsDialog)
    driver.unlock_clinic()
    [test] = driver.state.visit_aggregate.rhyme_tests
    assert (test.language, len(test.items), test.recognizer_responses) == ("fr", 1, ())
