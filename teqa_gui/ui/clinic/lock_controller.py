"""The Clinic menu: unlocking on demand, locking on request or when idle, and the accounts."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication, QWidget

from teqa_gui.audio.recording import MAX_DURATION_SECONDS
from teqa_gui.errors import DataCorruptionError
from teqa_gui.jobs import Callback, JobRunner
from teqa_gui.services.authentication import AccountService, AuthenticationService
from teqa_gui.services.backups import BackupScheduler
from teqa_gui.services.session_state import ClinicState, SessionState, VisitRef
from teqa_gui.ui.clinic import account_dialogs
from teqa_gui.ui.clinic.audit_log_dialog import AuditLogDialog
from teqa_gui.ui.clinic.auto_lock_dialog import AutoLockDialog
from teqa_gui.ui.clinic.backup_dialog import BackupStatus
from teqa_gui.ui.clinic.idle_monitor import IdleMonitor
from teqa_gui.ui.clinic.unlock_dialogs import (
    CreateClinicDialog,
    RestoreBackupDialog,
    UnlockDialog,
    UnlockRequest,
)
from teqa_gui.ui.clinic.window_state import WindowStateStore
from teqa_gui.ui.common.context import AppContext
from teqa_gui.ui.common.dialogs import FormDialog, ask_question
from teqa_gui.ui.common.settings import Setting

_POLL_INTERVAL_MILLISECONDS = 2000
_SUGGESTION_IDLE_SECONDS = 20
_MAX_LOCK_DELAY_SECONDS = 5 * 60
_REMEMBERED_DIRECTORY = Setting("remembered")

type _DialogFactory = Callable[[QWidget, JobRunner, AccountService], FormDialog]


class LockController(QObject):
    """Drives the `ClinicState`. `directory` is None for an in-memory clinic, which has no lock."""

    def __init__(
        self, context: AppContext, directory: Path | None, backups: BackupScheduler
    ) -> None:
        super().__init__(context.window)
        self._context, self._session, self._backups = context, context.session, backups
        self._notifications = context.notification_bar
        self._session.clinic_directory = directory
        self._authentication = directory and AuthenticationService(
            self._session, directory, _REMEMBERED_DIRECTORY
        )
        self.window_states, self.idle_monitor = WindowStateStore(context), IdleMonitor(self)
        self.lock_clinic = self.window_states.save_and_hide
        self._add_actions()
        self._session.visit_recovered.connect(
            lambda item, report: self._offer_visit(
                VisitRef(item.store, item.visit), item.take_id, report
            )
        )
        if self._authentication:
            timer = QTimer(self, interval=_POLL_INTERVAL_MILLISECONDS)
            timer.timeout.connect(self.check_idle_time)
            timer.start()
            QTimer.singleShot(0, self, partial(self._on_startup, self._authentication))

    @property
    def is_locked(self) -> bool:
        """Whether the clinic exists but is not open."""
        return self._session.state.clinic_state not in (ClinicState.ABSENT, ClinicState.OPEN)

    def require_unlocked(self, callback: Callback | None = None) -> None:
        """Call `callback` once the clinic is open, first asking to unlock or create it."""
        self._session.refresh_clinic_state()
        match self._session.state.clinic_state:
            case ClinicState.OPEN if callback:
                callback()
            case ClinicState.OPENING | ClinicState.CLOSING:
                self._call_after_transition(partial(self.require_unlocked, callback))
            case ClinicState.LOCKED:
                self._open_unlock_dialog(UnlockDialog, callback)
            case ClinicState.ABSENT:
                self._open_unlock_dialog(CreateClinicDialog, callback)

    def check_idle_time(self) -> None:
        """Lock after the idle timeout. Jobs other than backups delay that by up to 5 minutes."""
        assert self._authentication
        audio = self._context.audio_controller
        # Only a capture that monitors the microphone can exceed the maximum duration.
        if audio.playback or (audio.capture and audio.capture.duration < MAX_DURATION_SECONDS):
            self.idle_monitor.reset_timer()
        idle_seconds = self.idle_monitor.poll_idle_seconds()
        timeout_seconds = 60 * self._authentication.auto_lock.idle_minutes
        if 0 < timeout_seconds <= idle_seconds and self._has_data_to_lock():
            pending_jobs = self._context.jobs.pending_jobs
            is_busy = any(job.owner_id != id(self._backups) for job in pending_jobs)
            if not is_busy or idle_seconds >= timeout_seconds + _MAX_LOCK_DELAY_SECONDS:
                self.lock_clinic()
        elif idle_seconds >= _SUGGESTION_IDLE_SECONDS:
            self.backup_status.suggest_directory()

    def _add_actions(self) -> None:
        menus, audio = self._context.menus, self._context.audio_controller

        def add_item(text: str, callback: Callback, condition: Callback, **options: str) -> QAction:
            def is_enabled(_: SessionState) -> object:
                return self._authentication and not audio.capture and condition()

            return menus.add_action("Clinic", text, callback, is_enabled=is_enabled, **options)

        def add_unlocking(text: str, callback: Callback) -> QAction:
            return add_item(text, partial(self.require_unlocked, callback), self._has_clinic)

        options = {"key": "Ctrl+U", "icon": "lock-open-outline"}
        self.unlock_action = add_item(
            "Unlock…", self.require_unlocked, lambda: self.is_locked, **options
        )
        self.lock_action = add_item(
            "Lock", self.lock_clinic, self._has_data_to_lock, key="Ctrl+L", icon="lock-outline"
        )
        menus["Clinic"].addSeparator()
        backups_action = add_unlocking("Backups…", lambda: self.backup_status.open_dialog())
        self.backup_status = BackupStatus(self._backups, self._notifications, backups_action)
        action = add_item("Restore a backup…", self._restore_backup, lambda: True)
        self._notifications.error_actions[DataCorruptionError] = action.text(), action.trigger
        menus["Clinic"].addSeparator()
        dialogs: dict[str, _DialogFactory] = {
            "Clinicians…": account_dialogs.AccountsDialog,
            "Change my passphrase…": account_dialogs.ChangePassphraseDialog,
            "New recovery key…": account_dialogs.RotateRecoveryKeyDialog,
            "Locking…": AutoLockDialog,
            "Audit trail…": lambda parent, jobs, accounts: AuditLogDialog(
                parent, jobs, accounts, self._session.state.patient
            ),
        }
        for text, create_dialog in dialogs.items():
            add_unlocking(text, partial(self._open_account_dialog, create_dialog))
        menus["Clinic"].addSeparator()

    def _has_clinic(self) -> bool:
        return self._session.state.clinic_state is not ClinicState.ABSENT

    def _has_data_to_lock(self) -> bool:
        """Return whether data is on screen that a passphrase could restore after a lock."""
        return self._session.unsaved_visit_has_content if self.is_locked else self._has_clinic()

    def _call_after_transition(self, callback: Callback) -> None:
        """Repeated requests during the transition open only one dialog."""
        self._session.call_when_idle(lambda: QApplication.activeModalWidget() or callback())

    def _on_startup(self, authentication: AuthenticationService) -> None:
        def on_finished(is_authenticated: bool) -> None:
            if is_authenticated:
                self._start_session(authentication, None)
            elif self.is_locked and authentication.has_recovery_journal():
                text = "Some work was not saved when TEQA last stopped. Unlock to get it back."
                self._notifications.show_prompt(text, ("Unlock…", self.require_unlocked))

        if self.is_locked and authentication.remembered_key.is_enabled:
            authentication.open_with_remembered_key(on_finished)
        else:
            on_finished(False)

    def _open_unlock_dialog(
        self, create_dialog: Callable[[UnlockRequest], FormDialog], callback: Callback | None
    ) -> None:
        if authentication := self._authentication:
            start = partial(self._start_session, authentication, callback)
            request = UnlockRequest(self._context.window, self._context.jobs, authentication, start)
            create_dialog(request).open()

    def _start_session(
        self, authentication: AuthenticationService, callback: Callback | None
    ) -> None:
        self.idle_monitor.reset_timer()
        self._notifications.dismiss_message()
        if authentication.start_session():
            self.window_states.discard_states()
        keep_visit = self._session.unsaved_visit_has_content or callback is not None
        if not self.window_states.restore_state(keep_current_visit=keep_visit) and callback:
            callback()

    def _open_account_dialog(self, create_dialog: _DialogFactory) -> None:
        assert self._session.clinic and self._authentication
        accounts = AccountService(self._session.clinic, self._authentication)
        create_dialog(self._context.window, self._context.jobs, accounts).open()

    def _offer_visit(self, visit_ref: VisitRef, take_id: str | None, loss_report: str) -> None:
        recording = "A take" if take_id else "A rhyme test"
        subject = recording if visit_ref.repository.directory else "An unsaved visit"
        text = f"{subject} was recovered from when TEQA last stopped."
        action = "Show it", partial(self._session.open_visit, visit_ref, take_id)
        if loss_report:
            self._notifications.show_error(f"{text} {loss_report}", action)
        else:
            self._notifications.show_prompt(text, action)

    def _restore_backup(self) -> None:
        def lock_and_restore() -> None:
            self.lock_clinic()
            self._restore_backup()

        match self._session.state.clinic_state:
            case ClinicState.OPEN:
                text = "The records must be locked while a backup is restored."
                answers = {"Lock and continue": lock_and_restore}
                ask_question(self._context.window, "Restore a backup?", text, answers)
            case ClinicState.OPENING | ClinicState.CLOSING:
                self._call_after_transition(self._restore_backup)
            case _:
                self._open_unlock_dialog(RestoreBackupDialog, None)
