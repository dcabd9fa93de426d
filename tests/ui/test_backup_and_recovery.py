"""Crash recovery, backups, the trash, and the absence of plaintext on disk."""

import shutil
import tempfile

import numpy as np
import pytest
import soundfile
from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QFileDialog

from teqa_gui.storage import audio_codec
from teqa_gui.storage.accounts import change_passphrase
from teqa_gui.storage.clinic_directory import open_clinic
from teqa_gui.storage.recovery_journal import has_journal_files
from teqa_gui.storage.snapshots import find_snapshots
from teqa_gui.ui.clinic.unlock_dialogs import ResetPassphraseDialog, RestoreBackupDialog
from teqa_gui.ui.patients.trash_dialog import EraseDialog, TrashDialog
from tests.factories import flip_bit, list_audio_files, read_directory_tree
from tests.ui.idle_helpers import simulate_idle, submit_dialog
from tests.ui.window_driver import (
    PASSPHRASE,
    click_button,
    click_row,
    click_widget,
    run_event_loop,
    type_into,
    wait_until,
)

pytestmark = pytest.mark.usefixtures("quick_clinic")


def simulate_crash(window_driver):
    """Restart from a copy of the clinic's files as they are now."""
    directory = window_driver.clinic_directory
    crash_copy = directory.with_name("crash copy")
    with window_driver.context.session.clinic._database.acquire_lock():
        shutil.copytree(directory, crash_copy)
    window_driver.destroy_window()
    shutil.rmtree(directory)
    crash_copy.rename(directory)
    window_driver.open_window()


def list_patient_names(window_driver):
    return [patient.name for patient in window_driver.window.sidebar.search.patient_list.records]


def set_backup_directory(window_driver, backup_directory):
    backup_directory.mkdir()
    click_widget(window_driver.window.lock_controller.backup_status.button)
    dialog = window_driver.wait_for_dialog()
    click_button(dialog, "Choose a folder…")
    window_driver.enter_file_name(backup_directory)
    assert (
        dialog.directory_label.text().startswith(str(backup_directory))
        and " at " in dialog.time_label.text()
    )
    click_widget(dialog.confirm_button)


@pytest.mark.parametrize("for_patient", [True, False])
def test_capture_and_notes_are_recovered_after_a_crash(
    audio_loopback, window_driver, sentence, sentence_file, for_patient
):
    window_driver.add_patient("Bo")
    if not for_patient:
        window_driver.trigger_menu_action("Patient", "Visit without a patient")
        window_driver.wait_until_idle()
    window_driver.open_file(sentence_file)
    window_driver.write_notes("Typed before")
    window_driver.start_recording()
    audio_loopback.play_recording(sentence)
    capture = window_driver.context.audio_controller.capture
    wait_until(lambda: capture.duration > 2)
    captured = capture.get_recording()
    run_event_loop(0.5)
    window_driver.wait_until_idle()
    simulate_crash(window_driver)
    wait_until(lambda: "Unlock to get it back" in window_driver.context.notification_bar.text)
    window_driver.unlock_clinic()
    assert "was recovered" in window_driver.context.notification_bar.text
    click_button(window_driver.context.notification_bar, "Show it")
    window_driver.wait_until_idle()
    state = window_driver.state
    assert (bool(state.patient), state.visit.notes) == (for_patient, "Typed before")
    assert len(state.visit_aggregate.takes) == 2
    recovered = state.repository.load_recording(state.take.id).samples
    assert np.array_equal(recovered[: len(captured.samples)], captured.samples)
    if not for_patient:
        window_driver.trigger_menu_action("File", "Discard the unsaved visit…")
        click_button(window_driver.wait_for_dialog(), "Discard")
        window_driver.wait_until_idle()
    assert not has_journal_files(window_driver.clinic_directory)


def test_full_visit_leaves_no_plaintext_on_disk(
    audio_loopback, window_driver, sentence, tmp_path, monkeypatch
):
    home, documents = tmp_path / "home", tmp_path / "Zebedee Plantagenet"
    for name in ("HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "TMPDIR"):
        monkeypatch.setenv(name, str(home))
    home.mkdir()
    documents.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(home))
    soundfile.write(documents / "Zebedee.wav", sentence.samples, sentence.rate)
    window_driver.add_patient("Zebedee Plantagenet", "RN-20417")
    set_backup_directory(window_driver, tmp_path / "drive")
    window_driver.trigger_menu_action("File", "Open a recording…")
    window_driver.wait_for_dialog(QFileDialog).setDirectory(str(documents))
    window_driver.enter_file_name("Zebedee.wav")
    loaded = window_driver.context.analysis_service.job.load_recording()
    window_driver.start_recording()
    audio_loopback.play_recording(sentence)
    wait_until(
        lambda: (
            window_driver.context.audio_controller.capture.duration > 2
            and has_journal_files(window_driver.clinic_directory)
        )
    )
    journal_files = read_directory_tree(window_driver.clinic_directory / "drafts")
    click_widget(window_driver.window.recording_tab.record_button)
    window_driver.wait_until_idle()
    captured = window_driver.context.analysis_service.job.load_recording()
    window_driver.write_notes("marmalade")
    assert "marmalade" in window_driver.save_report(documents / "Zebedee.pdf")
    assert not has_journal_files(window_driver.clinic_directory)
    window_driver.restart_application()
    QSettings("QtProject").sync()

    texts = ("Zebedee", "Plantagenet", "RN-20417", "marmalade")
    patterns = [
        text.encode(encoding) for text in texts for encoding in ("utf-8", "utf-16-le", "utf-16-be")
    ]
    for recording in (loaded, captured):
        peak_index = max(0, np.abs(recording.samples).argmax() - 16)
        samples = recording.samples[peak_index : peak_index + 16]
        patterns += [samples.tobytes(), (samples * 2**15).astype("<i2").tobytes()]
        patterns.append(next(audio_codec.encode_blocks(recording.samples))[-32:])

    def find_matching_files(files):
        return {
            name for name, data in files.items() if any(pattern in data for pattern in patterns)
        }

    all_files = read_directory_tree(tmp_path) | journal_files
    assert find_matching_files(read_directory_tree(documents)) >= {"Zebedee.wav"}
    assert {
        name for name in find_matching_files(all_files) if not name.startswith(documents.name)
    } == set()
    assert [
        name for name in all_files if "Zebedee" in name and not name.startswith(documents.name)
    ] == []
    assert (
        any("QtProject" in name for name in all_files)
        and len(find_snapshots(tmp_path / "drive")) > 1
    )


def test_backup_directory_is_suggested_when_idle_and_failure_is_reported(window_driver, tmp_path):
    window_driver.add_patient("Bo")
    status_button = window_driver.window.lock_controller.backup_status.button
    notifications, backup_directory = window_driver.context.notification_bar, tmp_path / "d"
    assert (notifications.text, status_button.text()) == ("", "Not backed up")
    simulate_idle(window_driver, minutes=1)
    click_button(notifications, "Choose a folder…")
    backup_directory.mkdir()
    window_driver.enter_file_name(backup_directory)
    assert status_button.text().startswith("Backed up at ")
    window_driver.write_notes("New")
    window_driver.window.backups.schedule_backup(0)
    wait_until(lambda: len(find_snapshots(backup_directory)) == 2)
    window_driver.wait_until_idle()
    shutil.rmtree(backup_directory)
    window_driver.write_notes("Newer")
    window_driver.restart_application()
    window_driver.unlock_clinic()
    assert "backup folder cannot be found" in window_driver.context.notification_bar.text
    assert window_driver.window.lock_controller.backup_status.button.text() == "The backup failed"


def test_corrupt_clinic_is_restored_from_the_unlock_dialog(window_driver, sentence_file, tmp_path):
    window_driver.add_patient("Bo")
    set_backup_directory(window_driver, tmp_path / "drive")
    window_driver.open_file(sentence_file)
    window_driver.trigger_menu_action("Clinic", "Lock")
    window_driver.wait_until_idle()
    (window_driver.clinic_directory / "records.db").write_bytes(b"ruined" * 9000)
    window_driver.unlock_clinic()
    assert "damaged" in window_driver.wait_for_dialog().error_label.text()
    click_button(window_driver.wait_for_dialog(), "Restore a backup…")
    window_driver.wait_until_idle()
    submit_dialog(
        window_driver,
        window_driver.wait_for_dialog(RestoreBackupDialog),
        passphrase_edit=PASSPHRASE,
    )
    click_button(window_driver.wait_for_dialog(), "Continue")
    window_driver.wait_until_idle()
    window_driver.open_patient("Bo")
    assert window_driver.context.analysis_service.job.load_recording().duration == 7


def test_first_patient_is_restored_without_a_backup_directory(window_driver):
    window_driver.add_patient("Bo")
    wait_until(lambda: find_snapshots(window_driver.clinic_directory / "snapshots"))
    simulate_crash(window_driver)
    (window_driver.clinic_directory / "records.db").write_bytes(b"ruined" * 9000)
    window_driver.unlock_clinic()
    click_button(window_driver.wait_for_dialog(), "Restore a backup…")
    window_driver.wait_until_idle()
    dialog = window_driver.wait_for_dialog(RestoreBackupDialog)
    assert dialog.snapshot_combo.currentText().endswith("on this computer")
    submit_dialog(window_driver, dialog, passphrase_edit=PASSPHRASE)
    click_button(window_driver.wait_for_dialog(), "Continue")
    window_driver.wait_until_idle()
    assert list_patient_names(window_driver) == ["Bo"]
    assert window_driver.window.lock_controller.backup_status.button.text() == "Not backed up"


def test_restore_asks_for_the_earlier_passphrase_only_when_needed(window_driver, tmp_path):
    new_passphrase = "another passphrase"
    window_driver.add_patient("Bo")
    set_backup_directory(window_driver, tmp_path / "drive")
    change_passphrase(window_driver.context.session.clinic, PASSPHRASE, new_passphrase)
    window_driver.trigger_menu_action("Clinic", "Restore a backup…")
    click_button(window_driver.wait_for_dialog(), "Lock and continue")
    dialog = window_driver.wait_for_dialog(RestoreBackupDialog)
    window_driver.wait_until_idle()
    dialog.snapshot_combo.setCurrentIndex(dialog.snapshot_combo.count() - 1)
    submit_dialog(window_driver, dialog, passphrase_edit=PASSPHRASE)
    assert (
        "opens them now" in dialog.error_label.text() and not dialog.backup_secret_edit.isVisible()
    )
    submit_dialog(window_driver, dialog, passphrase_edit=new_passphrase)
    assert "as it was on that day" in dialog.error_label.text()
    assert dialog.backup_secret_edit.isVisible()
    submit_dialog(window_driver, dialog, backup_secret_edit=PASSPHRASE)
    click_button(window_driver.wait_for_dialog(), "Continue")
    window_driver.wait_until_idle()
    assert list_patient_names(window_driver) == ["Bo"]


def test_corruption_detected_by_a_backup_offers_a_restore(window_driver, tmp_path):
    window_driver.add_patient("Bo")
    set_backup_directory(window_driver, tmp_path / "drive")
    flip_bit(window_driver.clinic_directory / "records.db")
    window_driver.window.backups.start_backup()
    window_driver.wait_until_idle()
    click_button(window_driver.context.notification_bar, "Restore a backup…")
    click_button(window_driver.wait_for_dialog(), "Lock and continue")
    dialog = window_driver.wait_for_dialog(RestoreBackupDialog)
    window_driver.wait_until_idle()
    submit_dialog(window_driver, dialog, passphrase_edit=PASSPHRASE)
    click_button(window_driver.wait_for_dialog(), "Continue")
    window_driver.wait_until_idle()
    assert list_patient_names(window_driver) == ["Bo"]
    assert not window_driver.context.notification_bar.text


def test_backup_is_restored_on_another_computer_with_the_recovery_key(window_driver, tmp_path):
    window_driver.trigger_menu_action("Patient", "New patient…")
    key = window_driver.create_clinic()
    click_widget(window_driver.fill_in_patient("Bo").confirm_button)
    window_driver.wait_until_idle()
    set_backup_directory(window_driver, tmp_path / "drive")
    window_driver.destroy_window()
    window_driver.clinic_directory = tmp_path / "another computer" / "clinic"
    window_driver.open_window()
    window_driver.trigger_menu_action("Clinic", "Restore a backup…")
    dialog = window_driver.wait_for_dialog(RestoreBackupDialog)
    window_driver.wait_until_idle()
    click_widget(dialog.directory_button)
    window_driver.enter_file_name(tmp_path / "drive")
    submit_dialog(window_driver, dialog, passphrase_edit=key)
    click_button(window_driver.wait_for_dialog(), "Continue")
    dialog = window_driver.wait_for_dialog(ResetPassphraseDialog)
    for field in dialog.new_passphrase.edits:
        type_into(field, "another passphrase")
    submit_dialog(window_driver, dialog)
    assert list_patient_names(window_driver) == ["Bo"]


def test_second_instance_reports_that_the_clinic_is_in_use(window_driver):
    window_driver.add_patient("Bo")
    window_driver.restart_application()
    with open_clinic(window_driver.clinic_directory, PASSPHRASE):
        window_driver.unlock_clinic()
        assert (
            "already open in another TEQA window"
            in window_driver.wait_for_dialog().error_label.text()
        )


@pytest.mark.parametrize(("menu", "record_type"), [("Take", "take"), ("Patient", "visit")])
def test_record_is_moved_to_another_patient(window_driver, sentence_file, menu, record_type):
    window_driver.add_patient("Right")
    window_driver.add_patient("Wrong")
    window_driver.open_file(sentence_file)
    take = window_driver.state.take
    window_driver.trigger_menu_action(menu, f"Move this {record_type} to another patient…")
    dialog = window_driver.wait_for_dialog()
    window_driver.wait_until_idle()
    click_row(dialog.search.patient_list, 0)
    submit_dialog(window_driver, dialog)
    assert (window_driver.state.patient.name, window_driver.state.take.id) == ("Right", take.id)
    window_driver.open_patient("Wrong")
    assert window_driver.state.take is None


def test_trash_restores_a_take_and_erasure_reports_remaining_backups(
    window_driver, sentence_file, tmp_path
):
    window_driver.add_patient("Bo")
    window_driver.open_file(sentence_file)
    set_backup_directory(window_driver, backup_directory := tmp_path / "drive")
    [audio_path] = list_audio_files(window_driver.clinic_directory)
    window_driver.trigger_menu_action("Take", "Delete this take")
    window_driver.restart_application()
    window_driver.unlock_clinic()
    window_driver.trigger_menu_action("Patient", "Bin…")
    dialog = window_driver.wait_for_dialog(TrashDialog)
    window_driver.wait_until_idle()
    click_row(dialog.record_list, 0)
    click_widget(dialog.restore_button)
    window_driver.wait_until_idle()
    assert dialog.record_list.count() == 0
    click_widget(dialog.confirm_button)
    window_driver.open_patient("Bo")
    assert window_driver.state.take.duration == 7

    window_driver.trigger_menu_action("Patient", "Erase this patient for good…")
    dialog = window_driver.wait_for_dialog(EraseDialog)
    window_driver.wait_until_idle()
    assert dialog.remnants_label.text().startswith("2 backups made on")
    submit_dialog(window_driver, dialog, passphrase_edit="a guess")
    assert "not the passphrase" in dialog.error_label.text() and audio_path.exists()
    dialog.delete_older_checkbox.setChecked(True)
    submit_dialog(window_driver, dialog, passphrase_edit=PASSPHRASE)
    assert (
        "older backups in the backup folder were deleted"
        in window_driver.context.notification_bar.text
    )
    assert (
        window_driver.state.patient,
        window_driver.window.sidebar.search.patient_list.count(),
    ) == (None, 0)
    assert not list(tmp_path.rglob(audio_path.name)) and len(find_snapshots(backup_directory)) == 1
