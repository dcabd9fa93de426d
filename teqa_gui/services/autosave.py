"""Debounced saving of edited records, with retry."""

from collections.abc import Callable
from functools import partial

from teqa_gui.domain.entities import Record
from teqa_gui.errors import RecordNotFoundError, TeqaError
from teqa_gui.jobs import ErrorCallback, JobHandle, JobQueueId, JobRunner
from teqa_gui.services.session_state import VisitRef
from teqa_gui.storage.repository import ClinicRepository

_SAVE_DELAY_SECONDS = 0.4

type _Key = tuple[type, str]
type _Edit = tuple[VisitRef, Record]


class AutosaveQueue:
    """Holds each edit until it is stored, so that a failed write is retried at the next flush."""

    def __init__(
        self, jobs: JobRunner, is_open: Callable[[ClinicRepository], bool], on_error: ErrorCallback
    ) -> None:
        self._jobs, self._is_open, self._on_error = jobs, is_open, on_error
        self.pending_edits: dict[_Key, _Edit] = {}
        self._timer: JobHandle | None = None

    def add_edit(self, visit_ref: VisitRef, record: Record) -> None:
        """Schedule `record` to be saved, replacing any pending edit of the same record."""
        self.pending_edits[type(record), record.id] = visit_ref, record
        # Restarting a running timer would postpone the save for as long as typing continues.
        self._timer = self._timer or self._jobs.call_later(_SAVE_DELAY_SECONDS, self.flush)

    def flush(self) -> None:
        """Submit every pending edit whose repository is open to the STORAGE queue."""
        if self._timer:
            self._timer.cancel()
        self._timer = None
        for key, edit in self.pending_edits.items():
            if self._is_open(edit[0].repository):
                self._submit_edit(key, edit)

    def discard_edits(self, repository: ClinicRepository) -> None:
        """Discard the pending edits of `repository`."""
        for key, edit in list(self.pending_edits.items()):
            if edit[0].repository is repository:
                del self.pending_edits[key]

    def _submit_edit(self, key: _Key, edit: _Edit) -> None:
        self._jobs.submit(
            lambda _: edit[0].save_record(edit[1]),
            queue=JobQueueId.STORAGE,
            on_success=lambda _: self._remove_edit(key, edit),
            on_error=partial(self._on_save_failed, key, edit),
        )

    def _remove_edit(self, key: _Key, edit: _Edit) -> None:
        if self.pending_edits.get(key) is edit:
            del self.pending_edits[key]

    def _on_save_failed(self, key: _Key, edit: _Edit, error: TeqaError) -> None:
        if isinstance(error, RecordNotFoundError):
            self._remove_edit(key, edit)
        self._on_error(error)
