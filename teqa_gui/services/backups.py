"""Automatic backups and local snapshots of the open clinic."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from copy import replace
from functools import partial
from pathlib import Path

from teqa_gui.domain.administration import SNAPSHOT_DIRECTORY_NAME
from teqa_gui.errors import DataCorruptionError, TeqaError
from teqa_gui.jobs import Callback, ErrorCallback, JobContext, JobHandle
from teqa_gui.services.events import EventEmitter
from teqa_gui.services.session import Session
from teqa_gui.storage import backup_config
from teqa_gui.storage.backup_config import BackupConfig
from teqa_gui.storage.repository import ClinicRepository
from teqa_gui.storage.snapshots import list_snapshots

_FIRST_DELAY_SECONDS, _INTERVAL_SECONDS = 60, 10 * 60
# The longest delay of a lock or an exit. The next backup reuses what was copied by then.
_CLOSING_TIMEOUT_SECONDS = 10

type _StopCondition = Callable[[], bool]


class BackupScheduler:
    """Backs up periodically and when the clinic closes. A capture or a lock stops a backup.

    `is_capturing` is called from worker threads.
    """

    def __init__(self, session: Session, is_capturing: _StopCondition) -> None:
        self._session, self._jobs, self._is_capturing = session, session.jobs, is_capturing
        self.config = BackupConfig()
        self.clinic: ClinicRepository | None = None
        """The open clinic, unless it is held in memory."""
        self.changed = EventEmitter[()]()
        """`clinic`, `config` or `is_busy` changed."""
        self.config_loaded = EventEmitter[()]()
        self.finished = EventEmitter[()]()
        """A backup ended, with its outcome in `config`."""
        self.failed = EventEmitter[TeqaError]()
        """An error that is not the backup target's, such as a corrupt database."""
        self._lock = threading.Lock()
        self._backup_revision: int | None = None
        self._snapshot_revision: int | None = None
        self._timer = JobHandle()
        session.before_closing = self._back_up_before_closing
        session.clinic_changed.connect(self._on_clinic_changed)

    @property
    def is_busy(self) -> bool:
        """Whether a job of the scheduler is pending."""
        return self._jobs.is_busy(self)

    def start_backup(self, *, delete_older: bool = False, on_success: Callback = int) -> None:
        """Back up now. `on_success` is not called if the backup fails or is stopped."""

        def on_finished(config: BackupConfig) -> None:
            self._publish_config(self.finished, config)
            if not config.last_error:
                on_success()

        if self.clinic:
            self._submit(partial(self._back_up, self.clinic, delete_older), on_finished)
            self.changed.emit()

    def set_target_directory(self, directory: Path, on_error: ErrorCallback) -> None:
        """Back up to a subdirectory of `directory` from now on, starting immediately."""
        if clinic_directory := self.clinic and self.clinic.directory:
            save = partial(backup_config.set_target_directory, clinic_directory, directory)
            self._submit(lambda _: save(), lambda _: self.start_backup(), on_error)

    def schedule_backup(self, delay_seconds: float) -> None:
        """Reschedule the next periodic backup. It is skipped if nothing has changed."""
        self._timer.cancel()
        self._timer = self._jobs.call_later(delay_seconds, self._on_timeout)

    def _submit[T](
        self,
        function: Callable[[_StopCondition], T],
        on_success: Callable[[T], object],
        on_error: ErrorCallback | None = None,
    ) -> None:
        def run(job: JobContext) -> T:
            return function(
                lambda: job.cancel_event.is_set() or not self.clinic or self._is_capturing()
            )

        on_error, on_cancel = on_error or self._on_error, self.changed.emit
        self._jobs.submit(
            run, owner=self, on_success=on_success, on_error=on_error, on_cancel=on_cancel
        )

    def _on_clinic_changed(self) -> None:
        clinic = self._session.clinic
        clinic = clinic if clinic and clinic.directory else None
        if clinic is not self.clinic:
            self.clinic = clinic
            if directory := clinic and clinic.directory:
                self._backup_revision = self._snapshot_revision = None
                on_loaded = partial(self._publish_config, self.config_loaded)
                self._submit(lambda _: backup_config.read_config(directory), on_loaded)
                self.schedule_backup(_FIRST_DELAY_SECONDS)
            else:
                self.changed.emit()
        elif clinic and self._snapshot_revision is None:
            self._submit(partial(self._create_first_snapshot, clinic), lambda _: None)

    def _on_timeout(self) -> None:
        if self._is_capturing() or self.is_busy:
            self.schedule_backup(_FIRST_DELAY_SECONDS)
        elif self.clinic:
            self.schedule_backup(_INTERVAL_SECONDS)
            if self._is_due(self.clinic):
                self.start_backup()

    def _on_error(self, error: TeqaError) -> None:
        self.config = replace(self.config, last_error=str(error))
        self.failed.emit(error)
        self.changed.emit()

    def _publish_config(self, event: EventEmitter[()], config: BackupConfig) -> None:
        self.config = config
        event.emit()
        self.changed.emit()

    def _is_due(self, clinic: ClinicRepository) -> bool:
        revision = clinic.revision
        is_backup_due = bool(self.config.target_directory) and revision != self._backup_revision
        return bool(clinic.directory) and (is_backup_due or revision != self._snapshot_revision)

    def _create_first_snapshot(self, clinic: ClinicRepository, should_stop: _StopCondition) -> None:
        """Snapshot a clinic that has none as soon as a patient is saved, ahead of the timer."""
        assert clinic.directory
        with self._lock, suppress(TeqaError):  # a scheduled backup reports the cause
            if not (should_stop() or list_snapshots(clinic.directory / SNAPSHOT_DIRECTORY_NAME)):
                self._update_local_snapshot(clinic, should_stop)

    def _back_up_before_closing(self, clinic: ClinicRepository) -> None:
        """Runs on the STORAGE queue."""
        deadline = time.monotonic() + _CLOSING_TIMEOUT_SECONDS
        with self._lock:  # waits for a running backup, which is stopping
            is_due = self._is_due(clinic)
        if is_due:
            config = self._back_up(clinic, False, lambda: time.monotonic() > deadline)
            self._jobs.call_later(0, partial(self._publish_config, self.finished, config))

    def _back_up(
        self, clinic: ClinicRepository, delete_older: bool, should_stop: _StopCondition
    ) -> BackupConfig:
        assert clinic.directory
        with self._lock:
            if should_stop():
                raise CancelledError
            config = backup_config.read_config(clinic.directory)
            if config.target_directory:
                revision = clinic.revision
                config = clinic.create_backup(should_stop=should_stop, delete_older=delete_older)
                self._backup_revision = None if config.last_error else revision
            try:
                self._update_local_snapshot(clinic, should_stop)
            except DataCorruptionError:
                raise
            except TeqaError as error:
                return replace(config, last_error=config.last_error or str(error))
            return config

    def _update_local_snapshot(self, clinic: ClinicRepository, should_stop: _StopCondition) -> None:
        revision = clinic.revision
        if revision != self._snapshot_revision:
            clinic.create_local_snapshot(should_stop=should_stop)
            self._snapshot_revision = revision
