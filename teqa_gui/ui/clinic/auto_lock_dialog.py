"""The dialog for the idle timeout and the remembered key."""

from functools import partial

from PySide6.QtWidgets import QCheckBox, QWidget

from teqa_gui.jobs import JobRunner
from teqa_gui.services.authentication import AccountService
from teqa_gui.ui.common.dialogs import FormDialog
from teqa_gui.ui.common.fields import create_password_field
from teqa_gui.ui.common.widgets import create_combo_box, create_label, select_item_by_data


class AutoLockDialog(FormDialog):
    """Edits the idle timeout, and whether the clinic opens at startup without a passphrase."""

    def __init__(self, parent: QWidget, jobs: JobRunner, accounts: AccountService) -> None:
        text = "A lock hides the records and loses nothing. It never interrupts a recording."
        super().__init__(parent, "Locking", "Save", text, jobs=jobs)
        self._accounts = accounts
        timeouts = [(f"After {minutes} minutes", minutes) for minutes in (2, 5, 10, 15, 30, 60)]
        self.timeout_combo = create_combo_box("", [*timeouts, ("Never", 0)])
        self.add_field("Lock when unused", self.timeout_combo)
        select_item_by_data(self.timeout_combo, accounts.authentication.auto_lock.idle_minutes)
        self.remember_checkbox = QCheckBox("Open without my passphrase when TEQA starts")
        self.form_layout.addRow(self.remember_checkbox)
        warning = (
            "The key is then kept in the system's keyring, and anyone signed in to this computer "
            "as you can open the records by restarting TEQA."
        )
        self.form_layout.addRow(create_label(warning, "small", wrap=True))
        self.passphrase_edit = self.add_field("Your passphrase", create_password_field())
        if (key := accounts.authentication.remembered_key).is_enabled:
            self.remember_checkbox.setChecked(True)
            self.load_async(key.is_valid, self.remember_checkbox.setChecked)

    def submit_form(self) -> None:
        """Verify the passphrase, and save both settings."""
        values = self.passphrase_edit.text(), self.timeout_combo.currentData()
        remember_key = self.remember_checkbox.isChecked()
        save = partial(self._accounts.save_auto_lock, *values, remember_key=remember_key)
        self.submit_async(save, lambda _: None)
