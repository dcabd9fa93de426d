"""Dialogs for clinicians, their passphrases and the recovery key."""

from functools import partial

from PySide6.QtWidgets import QLineEdit, QWidget

from teqa_gui.domain.administration import Clinician
from teqa_gui.jobs import JobRunner
from teqa_gui.services.authentication import AccountService
from teqa_gui.ui.clinic.unlock_dialogs import NewPassphraseFields, RecoveryKeyDialog
from teqa_gui.ui.common.dialogs import FormDialog
from teqa_gui.ui.common.fields import create_password_field
from teqa_gui.ui.common.lists import RecordList
from teqa_gui.ui.common.widgets import create_button

_OLD_BACKUPS_TEXT = "Backups already in the backup folder still open with it."


class ChangePassphraseDialog(FormDialog):
    """Replaces the current clinician's passphrase."""

    def __init__(self, parent: QWidget, jobs: JobRunner, accounts: AccountService) -> None:
        text = f"The present one will open nothing that is saved from now on. {_OLD_BACKUPS_TEXT}"
        super().__init__(parent, "Change my passphrase", "Change", text, jobs=jobs)
        self._accounts = accounts
        self.passphrase_edit = self.add_field("Present passphrase", create_password_field())
        self.new_passphrase = NewPassphraseFields(self, "New passphrase")

    def submit_form(self) -> None:
        """Verify the current passphrase, and set the new one."""
        values = self.passphrase_edit.text(), self.new_passphrase.get_text()
        self.submit_async(partial(self._accounts.change_passphrase, *values), lambda _: None)


class RotateRecoveryKeyDialog(FormDialog):
    """Replaces the clinic's recovery key."""

    def __init__(self, parent: QWidget, jobs: JobRunner, accounts: AccountService) -> None:
        text = f"Make one if the present key is lost, or others have seen it. {_OLD_BACKUPS_TEXT}"
        super().__init__(parent, "New recovery key", "Replace the key", text, jobs=jobs)
        self._window, self._accounts = parent, accounts
        self.passphrase_edit = self.add_field("Your passphrase", create_password_field())

    def submit_form(self) -> None:
        """Verify the passphrase, and show the new key."""
        replace_key = partial(self._accounts.replace_recovery_key, self.passphrase_edit.text())
        self.submit_async(replace_key, lambda key: RecoveryKeyDialog(self._window, key).open())


class AddClinicianDialog(FormDialog):
    """Creates an account for a colleague."""

    def __init__(self, parent: QWidget, jobs: JobRunner, accounts: AccountService) -> None:
        text = "Let your colleague choose and type their own passphrase."
        super().__init__(parent, "Add a clinician", "Add", text, jobs=jobs)
        self._accounts = accounts
        self.name_edit = self.add_field("Their name", QLineEdit())
        self.name_edit.setPlaceholderText("As printed on reports")
        self.new_passphrase = NewPassphraseFields(self, "Their passphrase")
        self.passphrase_edit = self.add_field("Your passphrase", create_password_field())

    def submit_form(self) -> None:
        """Verify the passphrase, and add the clinician."""
        values = self.passphrase_edit.text(), self.name_edit.text(), self.new_passphrase.get_text()
        self.submit_async(partial(self._accounts.add_clinician, *values), lambda _: None)


class RevokeAccessDialog(FormDialog):
    """Removes the account of `clinician`."""

    def __init__(
        self, parent: QWidget, jobs: JobRunner, accounts: AccountService, clinician: Clinician
    ) -> None:
        text = (
            f"The passphrase of {clinician.name} will open nothing that is saved from now on. "
            f"{_OLD_BACKUPS_TEXT} Their ratings and reports stay. If they have seen the recovery "
            "key, make a new one too."
        )
        super().__init__(parent, "Remove access", "Remove access", text, jobs=jobs)
        self._accounts, self._clinician = accounts, clinician
        self.passphrase_edit = self.add_field("Your passphrase", create_password_field())

    def submit_form(self) -> None:
        """Verify the passphrase, and revoke the access."""
        values = self.passphrase_edit.text(), self._clinician
        self.submit_async(partial(self._accounts.revoke_clinician, *values), lambda _: None)


class AccountsDialog(FormDialog):
    """Lists the clinicians, with buttons to add one and to revoke one."""

    def __init__(self, parent: QWidget, jobs: JobRunner, accounts: AccountService) -> None:
        text = "Each opens the records with their own passphrase, and sees every patient."
        super().__init__(parent, "Clinicians", "Close", text, jobs=jobs)
        self._services, self._accounts = (jobs, accounts), accounts
        self._own_name = accounts.clinic.clinician_name
        self.clinician_list: RecordList[Clinician] = RecordList("Clinicians")
        self.form_layout.addRow(self.clinician_list)
        self.cancel_button.hide()
        self.revoke_button = create_button("Remove access…", self._revoke_selected)
        self.button_layout.insertWidget(0, create_button("Add…", self._add_clinician))
        self.button_layout.insertWidget(1, self.revoke_button)
        self.clinician_list.itemSelectionChanged.connect(self._update_buttons)
        self._reload_clinicians()

    def _add_clinician(self) -> None:
        self._open_dialog(AddClinicianDialog(self, *self._services))

    def _revoke_selected(self) -> None:
        if selected := self.clinician_list.selected_record:
            self._open_dialog(RevokeAccessDialog(self, *self._services, selected))

    def _open_dialog(self, dialog: FormDialog) -> None:
        dialog.accepted.connect(self._reload_clinicians)
        dialog.open()

    def _reload_clinicians(self) -> None:
        def on_loaded(clinicians: list[Clinician]) -> None:
            rows = [(row, row.name, "You" * (row.name == self._own_name)) for row in clinicians]
            self.clinician_list.set_rows(rows)
            self._update_buttons()

        self._update_buttons()
        self.load_async(self._accounts.list_clinicians, on_loaded)

    def _update_buttons(self) -> None:
        selected = self.clinician_list.selected_record
        self.revoke_button.setEnabled(selected is not None and selected.name != self._own_name)
