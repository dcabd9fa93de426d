"""Walks through the states that `ScreenStateWalker` omits: errors and results of long jobs."""

import datetime
from unittest.mock import patch

import soundfile
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit

from teqa_gui.assets import RESOURCES
from teqa_gui.audio.streams import NO_SIGNAL_MESSAGE
from teqa_gui.domain.entities import FieldAnswer, Rating, SignedReport
from teqa_gui.errors import TeqaError
from teqa_gui.jobs import UNEXPECTED_ERROR_MESSAGE
from teqa_gui.measures.values import Task
from teqa_gui.services.reporting import render_visit_report
from teqa_gui.ui.common.progress_dialog import ProgressDialog
from teqa_gui.ui.recording.microphone_selector import MicrophoneSelector
from tests.factories import flip_bit
from tests.learning.model_factories import make_hoarse_takes, train_vowel_model
from tests.ui.idle_helpers import simulate_idle, submit_dialog
from tests.ui.screen_states import TAB_TITLES, ScreenStateWalker
from tests.ui.test_backup_and_recovery import simulate_crash
from tests.ui.test_guided_visit import VOWEL, begin, record_step, space
from tests.ui.test_studies import (
    add_rated_takes,
    create_study,
    open_studies_window,
    select_studies_tab,
)
from tests.ui.window_driver import (
    PASSPHRASE,
    TIMEOUT_SECONDS,
    click_button,
    click_row,
    click_widget,
    select_combo_item,
    type_into,
    wait_until,
)

_DISK_FULL_ERROR = TeqaError(
    "The disk is full, so this was not saved. Free some space and try again."
)


class ErrorStateWalker(ScreenStateWalker):
    @property
    def notification_bar(self):
        return self.driver.context.notification_bar

    def make_directory(self, name):
        (directory := self.directory / name).mkdir()
        return directory

    def walk_patient_selection(self):
        driver = self.driver
        driver.add_patient("Bo Berg", "H-7")
        driver.trigger_menu_action("Patient", "Set a therapy goal…")
        self.inspect_state("No goal yet")
        driver.select_tab(TAB_TITLES[0])
        driver.trigger_menu_action("Patient", "Visit without a patient")
        driver.wait_until_idle()
        self.import_samples("reading.wav", self.speech.samples)
        driver.trigger_menu_action("File", "Save visit…")
        driver.wait_until_idle()
        type_into(driver.wait_for_dialog().search.query_edit, "Nobody")
        self.inspect_dialog("Save under whom")
        driver.trigger_menu_action("Patient", "New patient…")
        submit_dialog(driver, driver.fill_in_patient("Margaret Okonkwo-Lindqvist", "H-7"))
        self.inspect_state("Record number taken")
        submit_dialog(driver, driver.wait_for_dialog(), record_number_edit="H-204117")
        self.inspect_state("Whose visit")
        submit_dialog(driver, driver.wait_for_dialog())
        self.inspect_action("Patient", "Patient details…")
        self.inspect_action("Patient", "Add an earlier visit…")
        self.inspect_action("Patient", "Move this visit to another patient…")
        for name in ("File", "Patient", "Take", "View", "Clinic"):
            driver.context.menus[name].popup(self.window.pos())
            self.inspect_state(f"{name} menu")
            driver.context.menus[name].hide()

    def walk_invalid_files(self):
        driver, today = self.driver, self.driver.state.visit_ref
        driver.trigger_menu_action("Patient", "Add an earlier visit…")
        driver.wait_for_dialog().date_field.set_date(datetime.date(2024, 5, 9))
        submit_dialog(driver, driver.wait_for_dialog())
        invalid_paths = [self.directory / f"Voice message {number}.m4a" for number in range(4)]
        for path in invalid_paths:
            path.write_text("Not sound")
        self.window.open_files(invalid_paths)
        self.inspect_state("Earlier visit, files refused")
        self.notification_bar.dismiss_message()
        self.import_samples("earlier.wav", self.speech.samples[::-1])
        driver.trigger_menu_action("Take", "Analyse again")
        self._on_state("Analysing")
        driver.context.session.open_visit(today)
        driver.wait_until_idle()
        click_widget(self.window.findChild(MicrophoneSelector))
        self.inspect_state("Microphones")
        QApplication.activePopupWidget().hide()
        driver.trigger_menu_action("Clinic", "Letterhead…")
        for logo, name in (
            (invalid_paths[0], "refused"),
            (RESOURCES / "icons" / "teqa.svg", "with a logo"),
        ):
            click_widget(driver.wait_for_dialog().browse_button)
            driver.enter_file_name(logo)
            self.inspect_state(f"Letterhead, {name}")
        submit_dialog(driver, driver.wait_for_dialog(), name_edit="Voice Clinic")

    def walk_hidden_ratings(self):
        driver, tab = self.driver, self.window.report_tab
        clinic, visit = driver.state.repository, driver.state.visit
        other_rating = Rating(visit.id, "cape_v_style", "Zoë Marsh", {"severity": FieldAnswer(47)})
        clinic.save_records(other_rating)
        self.notification_bar.dismiss_message()
        for title in TAB_TITLES[1:]:
            driver.select_tab(title)
            self.inspect_state(f"{title}, colleague hidden")
        clinic.save_records(
            SignedReport(
                visit.id, "visit", other_rating.rater, render_visit_report(clinic, visit.id)
            )
        )
        self.inspect_state("Colleague's report hidden")
        driver.select_tab("Score sheet")
        ratings_tab = self.window.ratings_tab
        for checkbox in (ratings_tab.colleagues_checkbox, ratings_tab.estimates_checkbox):
            QTest.keyClick(checkbox, Qt.Key.Key_Space)
        self.inspect_state("Colleague and estimates shown")
        click_widget(ratings_tab.form_buttons["questionnaires"])
        driver.wait_until_idle()
        type_into(ratings_tab.form_view.findChild(QLineEdit), "55")
        self.inspect_state("Total off the scale")
        driver.select_tab("Report")
        select_combo_item(tab.version_combo, "As it stands now")
        click_button(tab, "Copy note")
        self.inspect_state("Note copied")
        driver.select_tab("Progress")
        driver.trigger_menu_action("Patient", "Set a therapy goal…")
        submit_dialog(driver, driver.wait_for_dialog(), target_edit="5")
        click_row(self.window.trends_tab.goals_panel.record_list, 0)
        self.notification_bar.dismiss_message()
        self.inspect_state("Goal chosen")
        driver.select_tab(TAB_TITLES[0])

    def walk_import_export(self):
        driver, export_directory, import_directory = (
            self.driver,
            self.make_directory("out"),
            self.make_directory("old"),
        )
        driver.trigger_menu_action("File", "Export records…")
        click_widget(driver.wait_for_dialog().confirm_button)
        driver.enter_file_name(export_directory)
        self.inspect_dialog("Exported")
        driver.write_notes("Valve leaking")
        driver.trigger_menu_action("File", "Import an export…")
        driver.enter_file_name(next(export_directory.iterdir()))
        self.inspect_state("Imported")
        click_widget(driver.wait_for_dialog().action_button)
        self.inspect_dialog("Use the export's")
        driver.wait_for_dialog().reject()
        for name in ("2021-03-04 vowel.wav", "05-06-2022 copy.wav"):
            soundfile.write(import_directory / name, VOWEL.samples, VOWEL.rate)
        driver.trigger_menu_action("File", "Import old recordings…")
        driver.enter_file_name(import_directory)
        submit_dialog(driver, preview := driver.wait_for_dialog())
        self.inspect_state("Old recordings, refused")
        select_combo_item(preview.order_combo, "1 February: day first")
        submit_dialog(driver, preview)
        self.inspect_dialog("Old recordings imported")
        dialog = ProgressDialog(
            self.window, self.window.context.jobs, "Export records", "Nothing was exported."
        )
        dialog.start_job(lambda job_context: job_context.report_progress(2, 5), lambda _: None)
        self.inspect_dialog("Exporting")

    def walk_trash_and_backups(self):
        driver, drive = self.driver, self.make_directory("drive")
        # On a slow computer the idle timer has already made this suggestion, which comes once.
        self.window.lock_controller.backup_status.has_suggested_directory = False
        driver.wait_until_idle()
        self.notification_bar.dismiss_message()
        simulate_idle(driver, minutes=1)
        self.inspect_state("No backups yet")
        click_button(self.notification_bar, "Choose a folder…")
        driver.enter_file_name(drive)
        self.inspect_action("Clinic", "Backups…")
        driver.trigger_menu_action("Take", "Delete this take")
        driver.wait_until_idle()
        driver.trigger_menu_action("Patient", "Bin…")
        driver.wait_until_idle()
        click_row((trash_dialog := driver.wait_for_dialog()).record_list, 0)
        click_widget(trash_dialog.erase_button)
        self.inspect_dialog("Erase a take", submit_empty=True)
        click_widget(trash_dialog.restore_button)
        self.inspect_dialog("Empty bin")
        drive.rename(moved_drive := self.directory / "unplugged")
        self.window.backups.start_backup()
        self.inspect_state("Backup failed")
        self.inspect_action("Clinic", "Backups…")
        moved_drive.rename(drive)
        flip_bit(driver.clinic_directory / "records.db")
        self.window.backups.start_backup()
        self.inspect_state("Records damaged")
        driver.trigger_menu_action("Clinic", "Lock")
        driver.wait_until_idle()
        (driver.clinic_directory / "records.db").write_bytes(b"ruined" * 9000)
        driver.unlock_clinic()
        self.inspect_state("Unlock, damaged")
        click_button(driver.wait_for_dialog(), "Restore a backup…")
        self.inspect_state("Choose a backup")
        submit_dialog(driver, driver.wait_for_dialog(), passphrase_edit=PASSPHRASE)
        self.inspect_dialog("Restored")
        driver.open_patient("Margaret")

    def walk_close_prompts(self):
        driver = self.driver
        with patch.object(driver.state.repository, "save_records", side_effect=_DISK_FULL_ERROR):
            driver.write_notes("Keep this")
            self.inspect_state("Disk full")
            self.window.close()
            self.inspect_dialog("Closing with a full disk")
        self.notification_bar.show_error(UNEXPECTED_ERROR_MESSAGE)
        self.inspect_state("Unexpected")
        self.notification_bar.dismiss_message()
        driver.trigger_menu_action("Patient", "New patient…")
        driver.trigger_menu_action("Clinic", "Lock")
        driver.wait_until_idle()
        self.window.close()
        self.inspect_state("Closing with a hidden dialog")
        click_widget(driver.wait_for_dialog().cancel_button)
        driver.unlock_clinic()
        driver.wait_for_dialog().reject()

    def walk_microphone_errors(self):
        driver, tab = self.driver, self.window.recording_tab
        driver.trigger_menu_action("Patient", "Visit without a patient")
        driver.wait_until_idle()
        driver.start_recording()
        wait_until(lambda: self.notification_bar.text == NO_SIGNAL_MESSAGE)
        self.inspect_state("Silent microphone")
        click_widget(tab.record_button)
        self.inspect_state("Silent take")
        select_combo_item(tab.task_combo, Task.VOWEL.label)
        driver.start_recording()
        player = self.loopback.play_recording(VOWEL)
        wait_until(lambda: player.poll() is not None)
        self.loopback.kill_server()
        wait_until(lambda: "kept" in self.notification_bar.text)
        self.inspect_state("Unplugged")
        self.loopback.start_server()
        click_button(self.notification_bar, "Look for devices again")
        self.window.activateWindow()
        page = begin(driver)
        page.advance_button.setFocus()
        space(driver)
        wait_until(lambda: driver.context.audio_controller.capture.duration)
        self.inspect_state("Guided, listening to the room")
        click_widget(page.skip_button)
        vowel = page.controller.run.current_step
        for _ in range(2):
            page.controller.select_step(vowel)
            page.advance_button.setFocus()
            record_step(driver, self.loopback, VOWEL)
            driver.wait_until_idle()
        self.inspect_state("Guided, retaken")
        while page.controller.run.current_step:
            click_widget(page.skip_button)
        self.notification_bar.dismiss_message()
        self.inspect_state("Guided, finished")
        click_widget(page.advance_button)
        self.inspect_state("Guided, on to the rating")

    def walk_crash_recovery(self):
        driver = self.driver
        size = self.window.size()
        simulate_crash(driver)
        self.window.resize(size)
        wait_until(lambda: self.notification_bar.text)
        self.inspect_state("After a crash")
        driver.unlock_clinic()
        self.inspect_state("Recovered")

    def walk_studies(self):
        driver = self.driver
        add_rated_takes(driver.context.session.clinic, make_hoarse_takes()[:2])
        window = open_studies_window(driver, new_clinic=False)
        create_study(driver, window, "Severity, on a line (Ali)")
        self.inspect_state("Study without listeners")
        page, table = window.study_page, self.directory / "ratings.csv"
        select_studies_tab(driver, window, "Results")
        self.inspect_state("No results yet")
        select_studies_tab(driver, window, "Listening study")
        table.write_text("listener,sample,rating\nAda,S009,3\n")
        page.file_menu.actions()[0].trigger()
        driver.enter_file_name(table)
        self.inspect_state("Table refused")
        page.file_menu.actions()[-1].trigger()
        self.inspect_dialog("Export the recordings")
        click_button(window, "New listener…")
        submit_dialog(driver, driver.wait_for_dialog())
        test_window = wait_until(lambda: window.test_window)
        self.inspect_state("Booth, a line")
        while test_window.test.listener.next_trial_index is not None:
            click_widget(test_window.skip_button)
            driver.wait_until_idle()
        self.inspect_state("Booth, finished")
        click_widget(test_window.close_button)
        driver.wait_until_idle()
        driver.unlock_clinic()
        select_studies_tab(driver, window, "Fit a model")
        (path := self.directory / "sent.teqa-model").write_bytes(train_vowel_model().to_bytes())
        click_button(window, "Open a model file…")
        driver.enter_file_name(path)
        job_bar = window.models_page.job_bar
        job_bar.start_job(
            "Fitting and testing…",
            lambda context: context.cancel_event.wait(TIMEOUT_SECONDS),
            lambda _: None,
        )
        self._on_state("Fitting")
        click_button(job_bar, "Stop")
        click_button(window, "Remove…")
        self.inspect_dialog("Remove the model")
        window.close()

    def walk_all(self):
        self.walk_patient_selection()
        self.walk_invalid_files()
        self.walk_hidden_ratings()
        self.walk_import_export()
        self.walk_trash_and_backups()
        self.walk_close_prompts()
        self.walk_microphone_errors()
        self.walk_crash_recovery()
        self.walk_studies()
