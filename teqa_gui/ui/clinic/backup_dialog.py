"""The backup dialog, and the status button and notifications of backups."""

import datetime
from pathlib import Path

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication, QWidget

from teqa_gui.domain.display_text import format_timestamp
from teqa_gui.formatting import format_short_date
from teqa_gui.jobs import Callback
from teqa_gui.services.backups import BackupScheduler
from teqa_gui.ui.common.dialogs import FormDialog, ask_for_directory
from teqa_gui.ui.common.notification_bar import NotificationBar
from teqa_gui.ui.common.qt_dispatcher import connect_until_destroyed
from teqa_gui.ui.common.theme import set_icon
from teqa_gui.ui.common.widgets import create_button, create_label


class BackupStatus:
    """Shows the state of `scheduler` in `button` and in notifications, which trigger `action`."""

    def __init__(
        self, scheduler: BackupScheduler, notifications: NotificationBar, action: QAction
    ) -> None:
        self._scheduler, self._notifications, self._action = scheduler, notifications, action
        self.has_suggested_directory = False
        self._error_text = ""
        self.button = create_button("", action.trigger, "quiet")
        self.button.hide()
        scheduler.changed.connect(self._update_button)
        scheduler.config_loaded.connect(self._on_config_loaded)
        scheduler.finished.connect(self._show_outcome)
        scheduler.failed.connect(notifications.show_error)

    def open_dialog(self) -> None:
        """Open the backup dialog."""
        BackupsDialog(self._notifications, self._scheduler, self._choose_directory).open()

    def suggest_directory(self) -> None:
        """Prompt for a target directory, once per unlock and only if nothing else is displayed."""
        scheduler = self._scheduler
        is_busy = scheduler.is_busy or self._notifications.text or QApplication.activeModalWidget()
        is_needed = scheduler.clinic and not scheduler.config.target_directory
        if is_needed and not (self.has_suggested_directory or is_busy):
            self.has_suggested_directory = True
            text = "These records are on this computer only. Choose where TEQA keeps backups."
            self._notifications.show_prompt(text, ("Choose a folder…", self._choose_directory))

    def _choose_directory(self) -> None:
        def on_selected(directory: Path) -> None:
            self._notifications.dismiss_message()
            self._scheduler.set_target_directory(directory, self._notifications.show_error)

        parent = QApplication.activeModalWidget() or self._notifications
        ask_for_directory(parent, "A folder for backups, best of all on another drive", on_selected)

    def _on_config_loaded(self) -> None:
        self.has_suggested_directory = False
        if not self._notifications.text:  # the button also shows an old failure
            self._show_outcome()

    def _show_outcome(self) -> None:
        if error := self._scheduler.config.last_error:
            self._error_text = f"The last backup did not succeed. {error}"
            self._notifications.show_error(self._error_text, ("Backups…", self._action.trigger))
        elif self._notifications.text == self._error_text:
            self._notifications.dismiss_message()

    def _update_button(self) -> None:
        config = self._scheduler.config
        if config.last_error or not config.last_success_time:
            self.button.setText("The backup failed" if config.last_error else "Not backed up")
            set_icon(self.button, "alert-outline", "warning")
        else:
            time = config.last_success_time.astimezone()
            is_today = time.date() == datetime.date.today()
            time_text = f"at {time:%H:%M}" if is_today else format_short_date(time)
            self.button.setText(f"Backed up {time_text}")
            set_icon(self.button, "check", "muted")
        self.button.setVisible(self._scheduler.clinic is not None)


class BackupsDialog(FormDialog):
    """Shows the target directory and the last backup, and starts a backup on request."""

    def __init__(
        self, parent: QWidget, scheduler: BackupScheduler, choose_directory: Callback
    ) -> None:
        text = (
            "TEQA backs up by itself while you work and when you lock or close it. Backups are "
            "encrypted. It always keeps some on this computer: choose a folder on another drive "
            "too, so that they outlast it."
        )
        super().__init__(parent, "Backups", "Close", text)
        self._scheduler = scheduler
        self.directory_label = self.add_field("Folder", create_label(wrap=True))
        self.time_label = self.add_field("Last backup", create_label())
        self.backup_button = create_button("Back up now", scheduler.start_backup)
        self.button_layout.insertWidget(0, create_button("Choose a folder…", choose_directory))
        self.button_layout.insertWidget(1, self.backup_button)
        self.cancel_button.hide()
        connect_until_destroyed(self, scheduler.changed, self._update_contents)
        self._update_contents()

    def _update_contents(self) -> None:
        config, is_busy = self._scheduler.config, self._scheduler.is_busy
        self.directory_label.setText(config.target_directory or "None has been chosen")
        time = format_timestamp(config.last_success_time) if config.last_success_time else "Never"
        self.time_label.setText("Backing up…" if is_busy else time)
        self.backup_button.setEnabled(bool(config.target_directory) and not is_busy)
        self.error_label.setText(config.last_error)
        self.error_label.setVisible(bool(config.last_error))
        self.grow_to_fit()
