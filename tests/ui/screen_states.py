"""Walks through every screen, dialog and empty state, and calls `on_state(name)` at each."""

import datetime

import soundfile
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from teqa_gui.measures.values import Task
from teqa_gui.storage import accounts
from teqa_gui.ui.common.visual_analog_scale import VisualAnalogScale
from teqa_gui.ui.rhyme.results_dialog import RhymeResultsDialog
from tests import audio_artifacts, signals
from tests.learning.model_factories import make_hoarse_takes, train_vowel_model
from tests.ui.idle_helpers import submit_dialog
from tests.ui.test_channel_button import make_two_speaker_channels
from tests.ui.test_guided_visit import VOWEL, begin, say, space
from tests.ui.test_rhyme_test import advance_by_key, open_reading_window, start_reading
from tests.ui.test_studies import (
    add_rated_takes,
    create_study,
    open_studies_window,
    rate_trial,
    select_studies_tab,
    start_listening_test,
)
from tests.ui.window_driver import (
    PASSPHRASE,
    click_button,
    click_row,
    click_widget,
    select_combo_item,
    type_into,
    wait_until,
)

TAB_TITLES = "Record and analyse", "Score sheet", "Progress", "Report"


class ScreenStateWalker:
    """Drives the window through its normal states. Each `walk_` method continues from the last."""

    def __init__(self, driver, loopback, speech, directory, on_state):
        self.driver, self.loopback = driver, loopback
        self.speech, self.directory, self._on_state = speech, directory, on_state

    @property
    def window(self):
        return self.driver.window

    def inspect_state(self, name):
        """Wait until the window is idle, then call `on_state(name)`."""
        self.driver.wait_until_idle()
        self._on_state(name)

    def inspect_dialog(self, name, *, submit_empty=False):
        """Inspect the top dialog, then its validation error if `submit_empty`, and close it."""
        self.inspect_state(name)
        dialog = QApplication.activeModalWidget() or self.driver.wait_for_dialog()
        if submit_empty:
            click_widget(dialog.confirm_button)
            self.inspect_state(f"{name}, refused")
        QTest.keyClick(dialog, Qt.Key.Key_Escape)
        self.driver.wait_until_idle()

    def inspect_action(self, menu, text, **options):
        """Trigger a menu action, and inspect the dialog that it opens."""
        self.driver.trigger_menu_action(menu, text)
        self.inspect_dialog(text.removesuffix("…"), **options)

    def import_samples(self, name, samples):
        """Write `samples` to the file `name`, and open it in the window."""
        soundfile.write(self.directory / name, samples, self.speech.rate)
        self.driver.open_file(self.directory / name)

    def walk_first_visit(self):
        driver, tab = self.driver, self.window.recording_tab
        wait_until(lambda: driver.context.audio_controller.microphone)
        for title in (*TAB_TITLES[1:], TAB_TITLES[0]):
            driver.select_tab(title)
            self.inspect_state(f"{title}, empty")
        driver.start_recording()
        self.inspect_state("Recording")
        player = self.loopback.play_recording(self.speech)
        wait_until(lambda: player.poll() is not None)
        click_widget(tab.record_button)
        self.inspect_state("First take")
        select_combo_item(tab.results_panel.voice_combo, "Tracheoesophageal")
        self.inspect_state("TE take")
        if tab.timeline.swap_button.isVisible():
            click_widget(tab.timeline.swap_button)
            tab.timeline.set_cursor_time(5)
            self.inspect_state("Vocal tract")
            click_widget(tab.timeline.swap_button)
        self.window.close()
        self.inspect_dialog("Closing unsaved")
        driver.trigger_menu_action("File", "Save visit…")
        self.inspect_state("Set-up")
        dialog = driver.wait_for_dialog()
        click_widget(dialog.confirm_button)
        self.inspect_state("Set-up, refused")
        for edit in dialog.new_passphrase.edits:
            type_into(edit, PASSPHRASE)
        type_into(dialog.name_edit, "Ana Ferreira")
        submit_dialog(driver, dialog)
        self.inspect_state("Recovery key")
        driver.wait_for_dialog().stored_checkbox.setChecked(True)
        submit_dialog(driver, driver.wait_for_dialog())
        self.inspect_state("New patient")
        details = {
            "name_edit": "Margaret Okonkwo-Lindqvist",
            "prosthesis_edit": "Provox Vega 20 Fr, 8 mm",
        }
        submit_dialog(driver, driver.wait_for_dialog(), record_number_edit="H-204117", **details)
        self.inspect_state("Saved")
        driver.trigger_menu_action("Patient", "Change this visit's date…")
        driver.wait_for_dialog().date_field.set_date(datetime.date.today() - datetime.timedelta(40))
        self.inspect_state("Visit's date")
        submit_dialog(driver, driver.wait_for_dialog())

    def walk_follow_up(self):
        driver, tab = self.driver, self.window.recording_tab
        select_combo_item(self.window.header.visit_combo, "Today")
        self.inspect_state("Follow-up, empty")
        self.inspect_action("File", "Open a recording…")
        (self.directory / "letter.wav").write_text("Dear doctor")
        driver.open_file(self.directory / "letter.wav")
        self.inspect_state("Not a recording")
        self.import_samples("stereo.wav", make_two_speaker_channels(self.speech))
        self.inspect_state("Channels differ")
        self.import_samples("loud.wav", audio_artifacts.apply_clipping(self.speech.samples, 0.1))
        self.inspect_state("Poor recording")
        self.inspect_action("Take", "Take details…")
        self.inspect_action("Take", "Move this take to another patient…", submit_empty=True)
        driver.trigger_menu_action("Take", "Delete this take")
        self.inspect_state("Take deleted")
        select_combo_item(tab.task_combo, Task.VOWEL.label)
        self.import_samples("vowel.wav", VOWEL.samples)
        self.inspect_state("Vowel")
        tab.timeline.select_range(0, 0.4)
        click_widget(tab.segment_overlay.selection_button)
        self.inspect_state("Stretch excluded")
        self.import_samples("speech.wav", self.speech.samples)
        self.inspect_state("Wrong task")
        driver.trigger_menu_action("Take", "Delete this take")
        select_combo_item(tab.task_combo, Task.PASSAGE.label)
        self.import_samples("phone.mp3", self.speech.samples)
        self.inspect_state("Phone recording")
        tab.timeline.select_range(2, 6)
        driver.trigger_menu_action("Take", "Analyse selection")
        tab.results_panel.expand_button.click()
        driver.wait_until_idle()
        QTest.keyClick(next(iter(tab.results_panel.result_rows.values())), Qt.Key.Key_Return)
        self.inspect_state("Selection, explained")
        tab.results_panel.scroll_area.verticalScrollBar().setValue(10_000)
        self.inspect_state("All measures")
        click_button(tab.results_panel, "Back")
        self.inspect_action("Take", "Hear a simplified copy…")

    def walk_ratings_and_reports(self):
        driver = self.driver
        driver.select_tab("Score sheet")
        ratings_tab = self.window.ratings_tab
        QTest.keyClicks(ratings_tab.findChild(VisualAnalogScale), "62")
        for form_button in reversed(ratings_tab.form_buttons.values()):
            click_widget(form_button)
            self.inspect_state(f"Form {form_button.text()}")
        driver.select_tab("Progress")
        self.inspect_action("Patient", "Set a therapy goal…", submit_empty=True)
        driver.trigger_menu_action("Patient", "Add an event…")
        self.inspect_state("Event")
        submit_dialog(driver, driver.wait_for_dialog())
        self.inspect_state("Progress")
        driver.trigger_menu_action("Patient", "Compare two visits")
        self.inspect_state("Side by side")
        driver.select_tab("Report")
        self.inspect_state("Visit report")
        self.inspect_action("Clinic", "Letterhead…")
        self.inspect_action("File", "Print the report…")
        driver.trigger_menu_action("File", "Sign the report…")
        self.inspect_state("Sign")
        submit_dialog(driver, driver.wait_for_dialog())
        self.inspect_state("Signed")
        self.inspect_action("File", "Sign the report…", submit_empty=True)
        select_combo_item(self.window.report_tab.kind_combo, "Progress")
        self.inspect_state("Progress report")
        driver.select_tab(TAB_TITLES[0])

    def walk_guided_and_practice(self):
        driver, tab = self.driver, self.window.recording_tab
        driver.trigger_menu_action("Patient", "Visit without a patient")
        driver.wait_until_idle()
        self.inspect_action("Take", "Guided visit")
        page = begin(driver)
        self.inspect_state("Guided visit")
        click_widget(page.skip_button)
        page.advance_button.setFocus()
        say(
            driver,
            self.loopback,
            signals.make_recording(audio_artifacts.apply_clipping(VOWEL.samples, 0.3)),
        )
        space(driver)
        self.inspect_state("Guided, poor take")
        passage = next(
            step for step in page.controller.run.enabled_steps if step.task is Task.PASSAGE
        )
        page.controller.select_step(passage)
        self.inspect_state("Guided, passage")
        click_widget(tab.back_button)
        self.inspect_state("Guided, paused")
        driver.trigger_menu_action("Take", "Practice view")
        self.loopback.play_recording(self.speech)
        wait_until(lambda: tab.practice_page.frames and tab.practice_page.frames[-1].time > 6)
        click_widget(tab.practice_page.pause_button)
        self.inspect_state("Practice")
        click_widget(tab.back_button)
        self.inspect_action("File", "Discard the unsaved visit…")

    def walk_administration(self):
        driver = self.driver
        driver.open_patient("Margaret")
        for text in ("Delete this patient…", "Erase this patient for good…", "Bin…"):
            self.inspect_action("Patient", text)
        self.inspect_action("File", "Export records…")
        driver.trigger_menu_action("File", "Import old recordings…")
        driver.enter_file_name(self.directory)
        self.inspect_dialog("Old recordings")
        driver.trigger_menu_action("File", "Import an export…")
        driver.enter_file_name(self.directory)
        self.inspect_dialog("Not an export")
        for text in ("Backups…", "Restore a backup…", "Audit trail…", "Enrol my voice…"):
            self.inspect_action("Clinic", text)
        for text in ("Change my passphrase…", "New recovery key…", "Locking…"):
            self.inspect_action("Clinic", text, submit_empty=True)
        driver.trigger_menu_action("Clinic", "Clinicians…")
        click_button(driver.wait_for_dialog(), "Add…")
        self.inspect_dialog("Add a clinician", submit_empty=True)
        accounts.add_clinician(
            driver.context.session.clinic, PASSPHRASE, "Zoë", "her own passphrase"
        )
        self.inspect_dialog("Clinicians")
        driver.trigger_menu_action("Clinic", "Clinicians…")
        driver.wait_until_idle()
        click_row(driver.wait_for_dialog().clinician_list, 1)
        click_button(driver.wait_for_dialog(), "Remove access…")
        self.inspect_dialog("Remove access")
        driver.wait_for_dialog().reject()
        self.inspect_action("Help", "About TEQA")
        driver.trigger_menu_action("Clinic", "Lock")
        self.inspect_state("Locked")
        self.inspect_action("Clinic", "Unlock…", submit_empty=True)
        driver.trigger_menu_action("Clinic", "Unlock…")
        click_widget(driver.wait_for_dialog().reset_button)
        self.inspect_dialog("Recover", submit_empty=True)
        driver.trigger_menu_action("Clinic", "Restore a backup…")
        self.inspect_dialog("Restore", submit_empty=True)
        driver.unlock_clinic()

    def walk_studies(self):
        driver = self.driver
        window = open_studies_window(driver, new_clinic=False)
        for title in ("Fit a model", "Listening study"):
            select_studies_tab(driver, window, title)
            self.inspect_state(f"{title}, empty")
        add_rated_takes(driver.context.session.clinic, make_hoarse_takes()[:4])
        click_button(window, "New study…")
        self.inspect_dialog("New study", submit_empty=True)
        create_study(driver, window, "Pleasantness, 1 to 9 (Androutsos)")
        click_button(window, "New listener…")
        self.inspect_dialog("New listener")
        test_window = start_listening_test(driver, window, age_edit="54")
        self.inspect_state("Booth")
        for score in (3, 6, 4, 8, 2, 5):
            rate_trial(test_window, score)
        test_window.close()
        driver.wait_until_idle()
        driver.unlock_clinic()
        self.inspect_state("Study")
        select_studies_tab(driver, window, "Results")
        self.inspect_state("Study's results")
        select_studies_tab(driver, window, "Fit a model")
        click_button(window, "Fit a model…")
        select_combo_item(driver.wait_for_dialog().source_combo, "A ratings table")
        self.inspect_dialog("Fit", submit_empty=True)
        (path := self.directory / "sent.teqa-model").write_bytes(train_vowel_model().to_bytes())
        click_button(window, "Open a model file…")
        driver.enter_file_name(path)
        self.inspect_state("Model")
        window.close()

    def walk_rhyme_test(self):
        driver = self.driver
        self.window.activateWindow()
        self.inspect_action("Take", "Rhyme test…")
        reading_window = open_reading_window(driver, "German")
        self.inspect_state("Rhyme test, ready")
        start_reading(reading_window)
        advance_by_key(reading_window)
        self._on_state("Rhyme test, word")
        click_widget(reading_window.stop_button)
        dialog = driver.wait_for_dialog(RhymeResultsDialog)
        click_widget(dialog.listen_button)
        self.inspect_state("Rhyme test, listener")
        click_widget(driver.wait_for_dialog().confirm_button)
        choice_window = wait_until(lambda: self.window.rhyme_launcher.choice_window)
        wait_until(choice_window.play_button.isEnabled)
        click_widget(choice_window.play_button)
        wait_until(choice_window.rating_input.isEnabled)
        self.inspect_state("Rhyme test, choice")
        click_widget(choice_window.choice_buttons[0])
        driver.wait_until_idle()
        click_widget(choice_window.close_button)
        self.inspect_dialog("Rhyme test, results")

    def walk_missing_microphone(self):
        self.window.activateWindow()
        self.loopback.kill_server()
        self.driver.context.audio_controller.rescan_devices()
        wait_until(lambda: self.driver.context.audio_controller.devices)
        click_widget(self.window.recording_tab.record_button)
        self.inspect_state("No microphone")

    def walk_all(self):
        self.walk_first_visit()
        self.walk_follow_up()
        self.walk_ratings_and_reports()
        self.walk_guided_and_practice()
        self.walk_administration()
        self.walk_studies()
        self.walk_rhyme_test()
        self.walk_missing_microphone()
