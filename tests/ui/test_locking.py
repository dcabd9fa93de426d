import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from teqa_gui.storage import accounts
from teqa_gui.storage.recovery_journal import has_journal_files
from teqa_gui.ui.clinic.account_dialogs import AddClinicianDialog, RevokeAccessDialog
from tests.storage.fake_keyring import FakeInsecureKeyring, FakeSystemKeyring, install_keyring
from tests.ui.idle_helpers import get_visible_text, raise_save_error, simulate_idle, submit_dialog
from tests.ui.window_driver import (
    CLINICIAN_NAME,
    PASSPHRASE,
    click_button,
    click_row,
    click_widget,
    select_combo_item,
    type_into,
    wait_until,
)

pytestmark = pytest.mark.usefixtures("quick_clinic")
COLLEAGUE_PASSPHRASE = "the second clinician's words"


def add_colleague(window_driver):
    window_driver.trigger_menu_action("Clinic", "Clinicians…")
    accounts_dialog = window_driver.wait_for_dialog()
    click_button(accounts_dialog, "Add…")
    dialog = window_driver.wait_for_dialog(AddClinicianDialog)
    for field in dialog.new_passphrase.edits:
        type_into(field, COLLEAGUE_PASSPHRASE)
    submit_dialog(window_driver, dialog, name_edit="Zoë", passphrase_edit=PASSPHRASE)
    click_widget(accounts_dialog.confirm_button)


def lock_clinic(window_driver):
    window_driver.trigger_menu_action("Clinic", "Lock")
    window_driver.wait_until_idle()


def test_idle_lock_hides_all_data_and_restores_it_for_the_same_clinician(
    window_driver, sentence_file
):
    window_driver.add_patient("Zebedee")
    add_colleague(window_driver)
    window_driver.open_file(sentence_file)
    window_driver.write_notes("Zebedee is hoarse")
    window_driver.trigger_menu_action("Patient", "Patient details…")
    dialog = window_driver.wait_for_dialog()
    type_into(dialog.surgery_edit, "Half typed")
    wait_until(dialog.isActiveWindow)
    window_driver.context.notification_bar.show_error("Zebedee.wav could not be read.")
    simulate_idle(window_driver, minutes=9)
    QTest.keyClick(dialog.windowHandle(), Qt.Key.Key_Shift)
    simulate_idle(window_driver, minutes=9)
    assert get_visible_text().count("Zebedee") >= 4
    window_driver.wait_until_idle()  # a pending job delays the lock
    simulate_idle(window_driver, minutes=2)
    for tab in range(window_driver.window.tabs.count()):
        window_driver.window.tabs.setCurrentIndex(tab)
        assert (
            "Zebedee" not in get_visible_text() and not window_driver.window.report_tab.page_widgets
        )
    assert window_driver.context.analysis_service.job is None

    window_driver.unlock_clinic(COLLEAGUE_PASSPHRASE)
    assert window_driver.state.patient is None and not dialog.isVisible()
    lock_clinic(window_driver)
    window_driver.unlock_clinic()
    assert window_driver.context.notification_bar.text == "Zebedee.wav could not be read."
    assert (window_driver.state.visit.notes, window_driver.state.take.duration) == (
        "Zebedee is hoarse",
        7,
    )
    submit_dialog(window_driver, dialog)
    assert window_driver.state.patient.surgery == "Half typed"


@pytest.mark.parametrize("is_backup", [True, False])
def test_idle_lock_is_deferred_by_any_job_except_a_backup(window_driver, is_backup):
    window_driver.add_patient("Bo")
    owner = window_driver.window.backups if is_backup else None
    job = window_driver.context.jobs.submit(lambda job: job.cancel_event.wait(), owner=owner)
    simulate_idle(window_driver, minutes=11)
    assert window_driver.window.lock_controller.is_locked is is_backup
    simulate_idle(window_driver, minutes=5)
    assert window_driver.window.lock_controller.is_locked
    job.cancel()


def test_idle_lock_is_deferred_during_capture(audio_loopback, window_driver):
    window_driver.add_patient("Bo")
    window_driver.start_recording()
    simulate_idle(window_driver, minutes=25)
    assert window_driver.context.audio_controller.capture and window_driver.state.patient


def test_lock_suspends_each_unsaved_visit_separately(window_driver, sentence_file):
    session = window_driver.context.session
    window_driver.write_notes("Before there was a clinic")
    simulate_idle(window_driver, minutes=11)
    assert window_driver.state.visit.notes
    window_driver.add_patient("Bo")
    click_button(window_driver.wait_for_dialog(), "No, keep it apart")
    window_driver.wait_until_idle()
    lock_clinic(window_driver)
    assert "Before there" not in get_visible_text() and not session.has_unsaved_visit
    journal_paths = sorted(window_driver.clinic_directory.glob("drafts/*"))
    window_driver.open_file(sentence_file)
    simulate_idle(window_driver, minutes=11)
    window_driver.wait_until_idle()
    assert window_driver.state.take is None and not session.has_unsaved_visit
    assert set(window_driver.clinic_directory.glob("drafts/*")) > set(journal_paths)

    window_driver.unlock_clinic()
    first_visit = window_driver.state.visit_aggregate
    window_driver.trigger_menu_action("Patient", "An unsaved visit is waiting")
    window_driver.wait_until_idle()
    assert {
        (item.visit.notes, len(item.takes))
        for item in (first_visit, window_driver.state.visit_aggregate)
    } == {
        ("Before there was a clinic", 0),
        ("", 1),
    }
    lock_clinic(window_driver)
    window_driver.restart_application()
    window_driver.unlock_clinic()
    assert len(window_driver.context.session.suspended_visits) == 2


def test_closing_without_saving_deletes_the_journal(window_driver):
    window_driver.add_patient("Bo")
    window_driver.trigger_menu_action("Patient", "Visit without a patient")
    window_driver.wait_until_idle()
    window_driver.write_notes("Not wanted")
    assert has_journal_files(window_driver.clinic_directory)
    window_driver.window.close()
    click_button(window_driver.wait_for_dialog(), "Close without saving")
    assert not has_journal_files(window_driver.clinic_directory)


def test_failed_edit_is_retried_after_unlock(window_driver, monkeypatch):
    window_driver.add_patient("Bo")
    with monkeypatch.context() as patch:
        patch.setattr(window_driver.context.session.clinic, "save_records", raise_save_error)
        window_driver.write_notes("Keep this")
        lock_clinic(window_driver)
    window_driver.unlock_clinic()
    assert window_driver.state.history[0].visit.notes == "Keep this"


def test_account_changes_take_effect_and_are_audited(window_driver):
    window_driver.add_patient("Bo", "7")
    add_colleague(window_driver)
    window_driver.trigger_menu_action("Clinic", "Clinicians…")
    accounts_dialog = window_driver.wait_for_dialog()
    window_driver.wait_until_idle()
    click_row(accounts_dialog.clinician_list, 1)
    click_widget(accounts_dialog.revoke_button)
    submit_dialog(
        window_driver, window_driver.wait_for_dialog(RevokeAccessDialog), passphrase_edit=PASSPHRASE
    )
    assert [item.name for item in accounts_dialog.clinician_list.records] == [CLINICIAN_NAME]
    click_widget(accounts_dialog.confirm_button)
    window_driver.trigger_menu_action("Clinic", "New recovery key…")
    submit_dialog(window_driver, window_driver.wait_for_dialog(), passphrase_edit=PASSPHRASE)
    window_driver.wait_for_dialog().stored_checkbox.setChecked(True)
    submit_dialog(window_driver, window_driver.wait_for_dialog())
    window_driver.trigger_menu_action("Clinic", "Change my passphrase…")
    dialog = window_driver.wait_for_dialog()
    for field in dialog.new_passphrase.edits:
        type_into(field, "another passphrase")
    submit_dialog(window_driver, dialog, passphrase_edit=PASSPHRASE)
    lock_clinic(window_driver)
    window_driver.unlock_clinic(COLLEAGUE_PASSPHRASE)
    submit_dialog(window_driver, window_driver.wait_for_dialog(), passphrase_edit=PASSPHRASE)
    submit_dialog(
        window_driver, window_driver.wait_for_dialog(), passphrase_edit="another passphrase"
    )

    window_driver.trigger_menu_action("Clinic", "Audit trail…")
    audit_dialog = window_driver.wait_for_dialog()

    def list_rows():
        window_driver.wait_until_idle()
        items = map(audit_dialog.table.topLevelItem, range(audit_dialog.table.topLevelItemCount()))
        return {tuple(map(item.text, (1, 2, 3))) for item in items}

    assert {
        (CLINICIAN_NAME, "Deleted clinician Zoë", ""),
        (CLINICIAN_NAME, "Edited recovery key", ""),
    } < list_rows()
    audit_dialog.filter_checkbox.setChecked(True)
    assert list_rows() == {
        (CLINICIAN_NAME, f"{action} patient", "Bo · No. 7") for action in ("Added", "Viewed")
    }


def test_remembered_key_opens_the_clinic_at_startup_but_not_after_a_lock(
    window_driver, monkeypatch
):
    window_driver.add_patient("Bo")
    window_driver.trigger_menu_action("Clinic", "Locking…")
    dialog = window_driver.wait_for_dialog()
    select_combo_item(dialog.timeout_combo, "After 2 minutes")
    dialog.remember_checkbox.setChecked(True)
    install_keyring(monkeypatch, FakeInsecureKeyring)
    submit_dialog(window_driver, dialog, passphrase_edit=PASSPHRASE)
    assert "no secure keyring" in dialog.error_label.text()
    install_keyring(monkeypatch, FakeSystemKeyring)
    submit_dialog(window_driver, dialog)
    window_driver.restart_application()
    wait_until(lambda: window_driver.window.sidebar.search.patient_list.count())
    window_driver.wait_until_idle()
    simulate_idle(window_driver, minutes=3)
    window_driver.trigger_menu_action("Clinic", "Unlock…")
    assert window_driver.wait_for_dialog().windowTitle() == "Unlock the records"


def is_open_after_restart(window_driver):
    window_driver.restart_application()
    window_driver.wait_until_idle()
    return window_driver.context.session.clinic is not None


def submit_new_passphrase(window_driver, dialog, new, **texts):
    for edit in dialog.new_passphrase.edits:
        type_into(edit, new)
    submit_dialog(window_driver, dialog, **texts)


def test_remembered_key_tracks_only_its_owners_passphrase(window_driver, monkeypatch):
    def change_passphrase(current, new):
        window_driver.trigger_menu_action("Clinic", "Change my passphrase…")
        submit_new_passphrase(
            window_driver, window_driver.wait_for_dialog(), new, passphrase_edit=current
        )

    install_keyring(monkeypatch, FakeSystemKeyring)
    window_driver.trigger_menu_action("Patient", "Find a patient")
    key = window_driver.create_clinic()
    window_driver.trigger_menu_action("Clinic", "Locking…")
    window_driver.wait_for_dialog().remember_checkbox.setChecked(True)
    submit_dialog(window_driver, window_driver.wait_for_dialog(), passphrase_edit=PASSPHRASE)
    change_passphrase(PASSPHRASE, "her second passphrase")
    assert is_open_after_restart(window_driver)

    window_driver.trigger_menu_action("Clinic", "Lock")
    window_driver.trigger_menu_action("Clinic", "Unlock…")
    click_widget(window_driver.wait_for_dialog().reset_button)
    submit_new_passphrase(
        window_driver, window_driver.wait_for_dialog(), "her third passphrase", key_edit=key
    )
    assert is_open_after_restart(window_driver)

    accounts.add_clinician(
        window_driver.context.session.clinic, "her third passphrase", "Zoë", "Zoë's first"
    )
    window_driver.trigger_menu_action("Clinic", "Lock")
    window_driver.unlock_clinic("Zoë's first")
    change_passphrase("Zoë's first", "Zoë's second")
    assert (
        is_open_after_restart(window_driver)
        and window_driver.context.session.clinic.clinician_name == CLINICIAN_NAME
    )

    window_driver.trigger_menu_action("Clinic", "Lock")
    window_driver.unlock_clinic("Zoë's second")
    clinic = window_driver.context.session.clinic
    accounts.revoke_clinician(
        clinic, "Zoë's second", accounts.find_clinician_by_name(clinic._database, CLINICIAN_NAME)
    )
    window_driver.trigger_menu_action("Clinic", "Locking…")
    window_driver.wait_until_idle()
    assert not window_driver.wait_for_dialog().remember_checkbox.isChecked()
