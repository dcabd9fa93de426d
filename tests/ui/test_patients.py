import datetime

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel

from teqa_gui.storage.repository import ClinicRepository
from teqa_gui.ui.clinic.unlock_dialogs import ResetPassphraseDialog
from tests.ui.idle_helpers import raise_save_error
from tests.ui.window_driver import (
    click_button,
    click_row,
    click_widget,
    select_combo_item,
    type_into,
    wait_until,
)


def test_pending_edit_is_saved_to_its_patient_after_switching(window_driver):
    window = window_driver.window
    window_driver.add_patient("王芳", "1")
    window_driver.add_patient("王芳", "2")
    patient_list = window.sidebar.search.patient_list
    assert {patient_list.item(row).text() for row in range(2)} == {"王芳\nNo. 1", "王芳\nNo. 2"}
    window_driver.select_tab("Score sheet")
    scale = window.ratings_tab.form_view.rows["severity"].scale
    rated_row = patient_list.currentRow()
    QTest.keyClicks(scale, "80")
    click_row(patient_list, 1 - rated_row)
    window_driver.wait_until_idle()
    assert (scale.score, window_driver.state.history) == (None, ())
    click_row(patient_list, rated_row)
    window_driver.wait_until_idle()
    assert scale.score == 80
    QTest.keyClick(scale, Qt.Key.Key_Delete)
    window_driver.wait_until_idle()
    assert window_driver.state.visit_aggregate.ratings[0].answers == {}


def test_duplicate_number_and_invalid_date_are_rejected_preserving_input(window_driver):
    window_driver.add_patient("Νίκος", "7")
    window_driver.trigger_menu_action("Patient", "New patient…")
    dialog = window_driver.fill_in_patient("محمد", "7")
    click_widget(dialog.confirm_button)
    window_driver.wait_until_idle()
    assert dialog.error_label.text() == "Νίκος already has that record number."
    type_into(dialog.birth_date_field.day_edit, "30")
    select_combo_item(dialog.birth_date_field.month_combo, "February")
    type_into(dialog.birth_date_field.year_edit, "1950")
    click_widget(dialog.confirm_button)
    assert (dialog.error_label.text(), dialog.name_edit.text()) == (
        "February 1950 has no day 30.",
        "محمد",
    )


def test_user_text_is_never_rendered_as_markup(window_driver):
    window_driver.add_patient("<b>Bold</b> & <img src=x>")
    labels = [
        label for label in window_driver.window.findChildren(QLabel) if "Bold" in label.text()
    ]
    assert labels
    assert {label.textFormat() for label in labels} == {Qt.TextFormat.PlainText}


def test_soft_deleted_take_can_be_restored(window_driver, sentence_file):
    window_driver.open_file(sentence_file)
    take = window_driver.state.take
    window_driver.trigger_menu_action("Take", "Delete this take")
    window_driver.wait_until_idle()
    assert window_driver.state.take is None
    click_button(window_driver.context.notification_bar, "Undo")
    window_driver.wait_until_idle()
    assert window_driver.state.take == take
    assert window_driver.context.analysis_service.assessment.results


def test_file_is_added_to_past_visit_and_patient_reopens_on_today(window_driver, sentence_file):
    window_driver.add_patient("First")
    window_driver.trigger_menu_action("Patient", "Add an earlier visit…")
    dialog = window_driver.wait_for_dialog()
    type_into(dialog.date_field.year_edit, "2020")
    click_widget(dialog.confirm_button)
    window_driver.wait_until_idle()
    window_driver.open_file(sentence_file)
    assert window_driver.state.history[0].visit.date.year == 2020
    window_driver.add_patient("Second")
    window_driver.open_patient("First")
    assert (window_driver.state.visit.date, window_driver.state.take) == (
        datetime.date.today(),
        None,
    )


def test_lock_hides_the_patient_and_recovery_key_unlocks(window_driver):
    window_driver.trigger_menu_action("Patient", "New patient…")
    recovery_key = window_driver.create_clinic()
    click_widget(window_driver.fill_in_patient("Hidden Name").confirm_button)
    window_driver.wait_until_idle()
    window_driver.trigger_menu_action("Clinic", "Lock")
    assert not [
        label for label in window_driver.window.findChildren(QLabel) if "Hidden" in label.text()
    ]
    assert window_driver.window.sidebar.search.patient_list.count() == 0
    window_driver.unlock_clinic("not the passphrase")
    assert "does not unlock" in window_driver.wait_for_dialog().error_label.text()
    click_widget(window_driver.wait_for_dialog().reset_button)
    dialog = window_driver.wait_for_dialog(ResetPassphraseDialog)
    type_into(dialog.key_edit, recovery_key.lower())
    for field in dialog.new_passphrase.edits:
        type_into(field, "another passphrase")
    click_widget(dialog.confirm_button)
    window_driver.wait_until_idle()
    assert window_driver.window.sidebar.search.patient_list.records[0].name == "Hidden Name"


def test_take_stays_in_memory_when_saving_fails(window_driver, sentence_file, monkeypatch):
    window_driver.add_patient("First")

    monkeypatch.setattr(window_driver.context.session.clinic, "add_take", raise_save_error)
    window_driver.open_file(sentence_file)
    assert window_driver.context.notification_bar.text.startswith("The disk is full.")
    assert (window_driver.state.patient, window_driver.state.take.duration) == (None, 7)


def test_failed_edit_is_retried_on_close(window_driver, monkeypatch):
    window_driver.add_patient("First")
    window_driver.select_tab("Report")

    with monkeypatch.context() as patch:
        patch.setattr(ClinicRepository, "save_records", raise_save_error)
        type_into(window_driver.window.report_tab.notes_edit, "Keep this")
        window_driver.window.close()
        dialog = window_driver.wait_for_dialog()
    click_button(dialog, "Try again")
    wait_until(lambda: not window_driver.window.isVisible())
    window_driver.destroy_window()
    window_driver.open_window()
    window_driver.unlock_clinic()
    window_driver.open_patient("First")
    assert window_driver.state.visit.notes == "Keep this"


def test_dialog_focuses_its_first_field(window_driver):
    window_driver.trigger_menu_action("Patient", "New patient…")
    dialog = window_driver.wait_for_dialog()
    assert dialog.focusWidget() is dialog.name_edit
