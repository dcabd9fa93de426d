"""Dialogs that open a clinic: a new one, by passphrase, by recovery key, or from a backup."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontDatabase, QTextDocument
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from teqa_gui.domain.administration import MIN_PASSPHRASE_LENGTH, Snapshot
from teqa_gui.domain.display_text import format_timestamp
from teqa_gui.errors import BackupSecretRequiredError, DataCorruptionError, TeqaError
from teqa_gui.formatting import format_count, format_short_date, join_with_separator
from teqa_gui.jobs import Callback, JobRunner
from teqa_gui.services.authentication import AuthenticationService
from teqa_gui.ui.common.dialogs import FormDialog, ask_for_directory
from teqa_gui.ui.common.fields import create_password_field
from teqa_gui.ui.common.printing import ask_for_printer
from teqa_gui.ui.common.widgets import (
    create_button,
    create_combo_box,
    create_label,
    set_accessible_name,
)


@dataclass(frozen=True)
class UnlockRequest:
    """The arguments of one attempt to open the clinic, which may go through several dialogs."""

    window: QWidget
    jobs: JobRunner
    authentication: AuthenticationService
    on_authenticated: Callback


class NewPassphraseFields:
    """Adds a passphrase field and its confirmation to `dialog`."""

    def __init__(self, dialog: FormDialog, label: str = "Passphrase") -> None:
        self.edits = [dialog.add_field(t, create_password_field()) for t in (label, "Once more")]
        self.edits[0].setPlaceholderText(f"{MIN_PASSPHRASE_LENGTH} or more characters")

    def get_text(self) -> str:
        """Return the passphrase. Raises `TeqaError` if the confirmation differs."""
        passphrase, confirmation = (edit.text() for edit in self.edits)
        if passphrase != confirmation:
            raise TeqaError("The two passphrases differ.")
        return passphrase


class _OpenClinicDialog(FormDialog):
    """Completes `request`, or passes it to another dialog."""

    def __init__(self, request: UnlockRequest, title: str, verb: str, text: str = "") -> None:
        super().__init__(request.window, title, verb, text, jobs=request.jobs)
        self._request, self._authentication = request, request.authentication
        restore = partial(self._switch_dialog, RestoreBackupDialog)
        self.restore_button = create_button("Restore a backup…", restore, "quiet")
        self.button_layout.insertWidget(0, self.restore_button)
        self.restore_button.hide()

    def show_error(self, error: TeqaError) -> None:
        """Show `error`, and offer a restore if the clinic is corrupt."""
        super().show_error(error)
        if isinstance(error, DataCorruptionError):
            self.restore_button.show()

    def _submit_credentials(self, authenticate: Callback) -> None:
        self.submit_async(authenticate, lambda _: self._request.on_authenticated())

    def _switch_dialog(self, create_dialog: Callable[[UnlockRequest], FormDialog]) -> None:
        if self.confirm_button.isEnabled():
            self.reject()
            create_dialog(self._request).open()


class CreateClinicDialog(_OpenClinicDialog):
    """Asks for the first clinician's name and passphrase."""

    def __init__(self, request: UnlockRequest) -> None:
        text = (
            "Records and recordings stay on this computer, encrypted. Choose the passphrase that "
            "opens them: a few unrelated words work well."
        )
        super().__init__(request, "Protect your patients' records", "Continue", text)
        self.name_edit = self.add_field("Your name", QLineEdit())
        self.name_edit.setPlaceholderText("As printed on reports")
        self.new_passphrase = NewPassphraseFields(self)
        self.restore_button.show()

    def submit_form(self) -> None:
        """Create the clinic, and show its recovery key before it opens."""
        request = self._request

        def show_key(recovery_key: str) -> None:
            dialog = RecoveryKeyDialog(request.window, recovery_key)
            dialog.finished.connect(lambda: request.on_authenticated())
            dialog.open()

        values = self.name_edit.text(), self.new_passphrase.get_text()
        self.submit_async(partial(self._authentication.create_clinic, *values), show_key)


class RecoveryKeyDialog(FormDialog):
    """Shows a key that is not stored anywhere, so it closes only after a confirmation."""

    def __init__(self, parent: QWidget, recovery_key: str) -> None:
        text = (
            "If the passphrase is forgotten, only this key opens the records. Print it or write "
            "it down, and keep it away from this computer. It is shown only now."
        )
        super().__init__(parent, "Keep this recovery key", "Continue", text)
        self.key_label = set_accessible_name(create_label(recovery_key), "Recovery key")
        font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        font.setPointSizeF(self.font().pointSizeF() * 1.4)
        self.key_label.setFont(font)
        self.key_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.stored_checkbox = QCheckBox("I have put the key in a safe place")
        self.form_layout.addRow(self.key_label)
        self.form_layout.addRow(self.stored_checkbox)
        self.cancel_button.hide()
        self.button_layout.insertWidget(0, create_button("Print…", self._print_key))

    def submit_form(self) -> None:
        """Accept the dialog. Raises `TeqaError` unless the checkbox is checked."""
        if not self.stored_checkbox.isChecked():
            raise TeqaError("Put the key in a safe place first, and tick the box.")
        self.accept()

    def reject(self) -> None:
        """Treat Escape and the close button as the confirm button."""
        self.confirm_button.click()

    def _print_key(self) -> None:
        document = QTextDocument(self)
        document.setDefaultFont(self.key_label.font())  # it has no ambiguous glyphs
        document.setPlainText(
            f"TEQA recovery key of {format_short_date(datetime.date.today())}\n\n"
            f"{self.key_label.text()}\n\n"
            "It opens the patients' records if the passphrase is forgotten: choose Unlock, and "
            "then “Forgotten it?”.\n\nKeep this page locked away."
        )
        ask_for_printer(self, document.print_)


class UnlockDialog(_OpenClinicDialog):
    """Asks for a passphrase."""

    def __init__(self, request: UnlockRequest) -> None:
        super().__init__(request, "Unlock the records", "Unlock")
        self.passphrase_edit = self.add_field("Passphrase", create_password_field())
        reset = partial(self._switch_dialog, ResetPassphraseDialog)
        self.reset_button = create_button("Forgotten it?", reset, "quiet")
        self.button_layout.insertWidget(0, self.reset_button)

    def submit_form(self) -> None:
        """Authenticate. The text is selected, so that typing replaces a wrong passphrase."""
        self.passphrase_edit.selectAll()
        passphrase = self.passphrase_edit.text()
        self._submit_credentials(partial(self._authentication.verify_passphrase, passphrase))


class ResetPassphraseDialog(_OpenClinicDialog):
    """Asks for the recovery key and a new passphrase."""

    def __init__(self, request: UnlockRequest, recovery_key: str = "") -> None:
        text = "Type the key that was shown at set-up, and choose a new passphrase."
        super().__init__(request, "Use the recovery key", "Unlock", text)
        self.key_edit = self.add_field("Recovery key", create_password_field())
        self.key_edit.setEchoMode(QLineEdit.EchoMode.PasswordEchoOnEdit)
        self.key_edit.setText(recovery_key)
        self.name_edit = self.add_field("Your name", QLineEdit())
        self.name_edit.setPlaceholderText("If several clinicians use these records")
        self.new_passphrase = NewPassphraseFields(self, "New passphrase")

    def submit_form(self) -> None:
        """Authenticate with the recovery key, and set the passphrase."""
        values = self.key_edit.text(), self.new_passphrase.get_text(), self.name_edit.text()
        self._submit_credentials(partial(self._authentication.reset_passphrase, *values))


class RestoreBackupDialog(_OpenClinicDialog):
    """Asks for a backup and a secret that opens it."""

    def __init__(self, request: UnlockRequest) -> None:
        text = (
            "The records go back to how they were when the backup was made. Those now on this "
            "computer are set aside, not deleted. Their passphrases, erasures and audit trail stay "
            "in force."
        )
        super().__init__(request, "Restore a backup", "Restore", text)
        self.directory_button = create_button("Choose…", self._choose_directory)
        self.add_field("Backup folder", self.directory_button)
        self.snapshot_combo = self.add_field("Backup made", create_combo_box(""))
        self.passphrase_edit = self.add_field("Passphrase", create_password_field())
        self.passphrase_edit.setPlaceholderText("Or the recovery key")
        self.backup_secret_edit = self.add_field("Earlier passphrase", create_password_field())
        self.backup_secret_edit.setPlaceholderText("As it was on that day, or the recovery key")
        self.form_layout.setRowVisible(self.backup_secret_edit, False)
        self.directory_button.setFocus()
        self._set_snapshots([])
        self._load_snapshots(None)

    def show_error(self, error: TeqaError) -> None:
        """Show `error`, and ask for the backup's own secret if that is what is missing."""
        if isinstance(error, BackupSecretRequiredError):
            self.form_layout.setRowVisible(self.backup_secret_edit, True)
            self.backup_secret_edit.setFocus()
        super().show_error(error)

    def submit_form(self) -> None:
        """Restore the selected backup, report the result, and then open the clinic."""
        if not self._snapshots:
            raise TeqaError("Choose the folder that holds the backups.")
        request, snapshot = self._request, self._snapshots[self.snapshot_combo.currentIndex()]
        secrets = self.passphrase_edit.text(), self.backup_secret_edit.text()

        def on_restored(result: tuple[int, bool]) -> None:
            lost_count, is_authenticated = result
            text = f"The records are as they were on {format_timestamp(snapshot.time)}"
            if lost_count:
                text += f", but for the sound of {format_count(lost_count, 'take')}"
                text += ", which is damaged"
            dialog = FormDialog(request.window, "The backup is restored", "Continue", f"{text}.")
            dialog.cancel_button.hide()
            if is_authenticated:
                dialog.finished.connect(lambda: request.on_authenticated())
            else:
                dialog.finished.connect(lambda: ResetPassphraseDialog(request, secrets[0]).open())
            dialog.open()

        restore = partial(self._authentication.restore_backup, snapshot, *secrets)
        self.submit_async(restore, on_restored)

    def _choose_directory(self) -> None:
        ask_for_directory(self, "The folder that holds the backups", self._load_snapshots)

    def _load_snapshots(self, directory: Path | None) -> None:
        load = partial(self._authentication.list_snapshots, directory)
        self.load_async(load, self._set_snapshots)

    def _set_snapshots(self, snapshots: list[Snapshot]) -> None:
        self._snapshots = snapshots
        self.error_label.hide()
        self.snapshot_combo.clear()
        self.snapshot_combo.setEnabled(bool(snapshots))
        has_several = len({item.directory for item in snapshots if not item.is_local}) > 1
        for snapshot in snapshots:
            directory_name = snapshot.directory.name if has_several else ""
            location = "on this computer" if snapshot.is_local else directory_name
            time = format_timestamp(snapshot.time)
            self.snapshot_combo.addItem(join_with_separator(time, location))
        if snapshots:
            self.passphrase_edit.setFocus()
