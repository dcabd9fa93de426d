"""The state of the clinic, and the open patient, visit and take."""

from collections.abc import Callable, Sequence
from copy import replace
from functools import partial
from pathlib import Path

from teqa_gui.audio.recording import Recording
from teqa_gui.domain.entities import (
    AudioRecord,
    AuditAction,
    Patient,
    Record,
    RecordChange,
    Take,
    TakeAnnotations,
    Visit,
)
from teqa_gui.errors import TeqaError
from teqa_gui.jobs import Callback, ErrorCallback, JobContext, JobQueueId, JobRunner
from teqa_gui.services.autosave import AutosaveQueue
from teqa_gui.services.events import EventEmitter
from teqa_gui.services.session_state import ClinicState, SessionState, VisitRef, find_current_visit
from teqa_gui.storage.clinic_directory import clinic_exists
from teqa_gui.storage.journal_file import JournalTarget
from teqa_gui.storage.recovery_journal import (
    RecoveredVisit,
    RecoveryJournal,
    create_unsaved_visit_store,
)
from teqa_gui.storage.repository import ClinicRepository

_DAMAGE_PREAMBLE = "Some unsaved work could not be read back."
_DAMAGE_REMEDY = "The damaged files are kept in the clinic's folder, under drafts/damaged."


class Session:
    """Accesses the repositories on the STORAGE queue, and publishes a new `state` after a write."""

    def __init__(self, jobs: JobRunner, on_error: ErrorCallback) -> None:
        self.jobs, self._on_error = jobs, on_error
        self.changed = EventEmitter[()]()
        self.clinic_changed = EventEmitter[()]()
        """`state.clinic_state` changed, or a patient record did."""
        self.visit_recovered = EventEmitter[RecoveredVisit, str]()
        """A visit that an earlier process did not save, and a report of any data lost to damage."""
        self.clinic: ClinicRepository | None = None
        self.before_closing: Callable[[ClinicRepository], object] = lambda _: None
        """Called on the STORAGE queue, after the clinic's last write."""
        self.recovery_journal = RecoveryJournal()
        self._clinic_directory: Path | None = None
        self._suspended_visits: list[VisitRef] = []
        self._nonempty_repositories: set[ClinicRepository] = set()
        self._autosave = AutosaveQueue(jobs, self._is_open, on_error)
        self.unsaved_visit = self._requested_visit = self._create_unsaved_visit()
        self._requested_take_id: str | None = None
        self.state = self.unsaved_visit.load_state(is_unsaved=True)

    @property
    def clinic_directory(self) -> Path | None:
        """Where the clinic is or will be, so that work can be journaled while it is locked."""
        return self._clinic_directory

    @clinic_directory.setter
    def clinic_directory(self, directory: Path | None) -> None:
        self._clinic_directory = directory
        self.refresh_clinic_state()

    @property
    def is_busy(self) -> bool:
        """Whether the STORAGE queue has a pending job."""
        return any(job.queue is JobQueueId.STORAGE for job in self.jobs.pending_jobs)

    @property
    def journal_target(self) -> JournalTarget | None:
        """Where unsaved work is journaled, or None for a clinic that is held in memory."""
        return self.clinic if self.clinic and self.clinic.directory else self.clinic_directory

    @property
    def unsaved_visit_has_content(self) -> bool:
        """Whether the current unsaved visit has a take, a rating or notes."""
        return self.unsaved_visit.repository in self._nonempty_repositories

    @property
    def suspended_visits(self) -> list[VisitRef]:
        """The unsaved visits that a lock hid or a crash left. Only unlocking reveals them."""
        nonempty = self._nonempty_repositories
        return [ref for ref in self._suspended_visits if ref.repository in nonempty]

    @property
    def has_unsaved_visit(self) -> bool:
        """Whether closing would lose an unsaved visit."""
        return self.unsaved_visit_has_content or not all(
            self.recovery_journal.is_visit_journaled(ref.visit.id) for ref in self.suspended_visits
        )

    @property
    def has_unsaved_edits(self) -> bool:
        """Whether an edit has not been written yet."""
        return bool(self._autosave.pending_edits)

    def submit_storage_job[T](
        self,
        function: Callable[[], T],
        on_success: Callable[[T], object] = lambda _: None,
        on_error: ErrorCallback | None = None,
    ) -> None:
        """Run `function` on the STORAGE queue, after every pending edit has been saved."""
        self.flush_edits()
        self._submit_job(function, on_success, on_error)

    def append_audit_entry(
        self, action: AuditAction, subject: str, patient_id: str | None = None
    ) -> None:
        """Append an entry to the audit log, if a clinic is open."""
        if clinic := self.clinic:
            self.submit_storage_job(lambda: clinic.append_audit_entry(action, subject, patient_id))

    def call_when_idle(self, callback: Callback) -> None:
        """Run `callback` once every pending edit has been attempted and `state` is up to date."""
        self.flush_edits()
        self.jobs.call_when_idle(JobQueueId.STORAGE, callback)

    def refresh_clinic_state(self) -> None:
        """Check again whether a closed clinic exists, because another process may create it."""
        if self.state.clinic_state in (ClinicState.ABSENT, ClinicState.LOCKED):
            self._set_closed_state()

    def begin_opening(
        self,
        connect: Callable[[], ClinicRepository | None],
        on_success: Callable[[ClinicRepository | None], object],
        on_error: ErrorCallback | None = None,
    ) -> None:
        """Stay OPENING while `connect` runs. `on_success` passes its result to `open_clinic`."""

        def end_opening[T](callback: Callable[[T], object], outcome: T) -> None:
            if self.state.clinic_state is ClinicState.OPENING:
                self._set_closed_state()
            callback(outcome)

        self._set_clinic_state(ClinicState.OPENING)
        self.submit_storage_job(
            connect,
            partial(end_opening, on_success),
            partial(end_opening, on_error or self._on_error),
        )

    def open_clinic(self, clinic: ClinicRepository) -> None:
        """Enter the OPEN state, and recover any work that an earlier process left in journals."""
        clinic.add_subscriber(self._dispatch_changes)
        self.clinic = clinic
        self._set_clinic_state(ClinicState.OPEN)
        if clinic.directory:
            loss_messages: list[str] = []
            recover = partial(self.recovery_journal.recover_visits, clinic, loss_messages.append)
            self.submit_storage_job(recover, partial(self._on_recovered, loss_messages))
            self._journal_unsaved_visits()

    def close_clinic(self) -> None:
        """Suspend the unsaved visit until the next unlock, and go through CLOSING to LOCKED."""
        self.flush_edits()
        self._journal_unsaved_visits()
        for ref in self._suspended_visits:
            self._submit_job(ref.has_content, partial(self._discard_if_empty, ref))
        clinic, self.clinic = self.clinic, None
        self._suspended_visits.append(self.unsaved_visit)
        self.unsaved_visit = self._create_unsaved_visit()
        if clinic:
            self.state = replace(self.state, clinic_state=ClinicState.CLOSING)
        self._show_unsaved_visit()
        self._reload_state()
        if clinic:
            self._submit_job(partial(self.before_closing, clinic))
            self._submit_job(clinic.close, lambda _: self._on_clinic_closed())
        self.clinic_changed.emit()

    def open_visit(self, visit_ref: VisitRef, take_id: str | None = None) -> None:
        """Open a visit, and select `take_id` or else its last take."""
        for index, suspended in enumerate(self._suspended_visits):
            if self.clinic and suspended.repository is visit_ref.repository:
                self._suspended_visits[index], self.unsaved_visit = self.unsaved_visit, suspended
        self._requested_visit, self._requested_take_id = visit_ref, take_id
        self.flush_edits()
        self._reload_state()

    def open_patient(self, patient: Patient) -> None:
        """Open today's visit, so that nothing is added to an old one by mistake."""
        if clinic := self.clinic:
            self.submit_storage_job(
                partial(find_current_visit, clinic, patient.id),
                lambda visit: self.open_visit(VisitRef(clinic, visit)),
            )

    def select_take(self, take: Take) -> None:
        """Select a take of the open visit."""
        self._requested_take_id = take.id
        self.state = replace(self.state, take=take)
        self.changed.emit()

    def save_record(self, record: Record, visit_ref: VisitRef | None = None) -> None:
        """Save `record` without delay. `visit_ref` defaults to the open visit."""
        self.schedule_save(record, visit_ref)
        self.flush_edits()

    def schedule_save(self, record: Record, visit_ref: VisitRef | None = None) -> None:
        """Save `record` after a short delay, for edits that come in bursts."""
        self._autosave.add_edit(visit_ref or self.state.visit_ref, record)

    def flush_edits(self) -> None:
        """Submit every pending edit to the STORAGE queue."""
        self._autosave.flush()

    def add_take(self, visit_ref: VisitRef, take: AudioRecord, recording: Recording) -> None:
        """Store and select `take`. If the clinic's write fails, store it in the unsaved visit."""

        def on_error(error: TeqaError) -> None:
            if visit_ref.repository is not self.unsaved_visit.repository:
                self.add_take(self.unsaved_visit, take, recording)
                error = TeqaError(f"{error} The take is kept in the unsaved visit.")
            self._on_error(error)

        def store_take() -> None:
            visit_ref.add_take(take, recording)
            if visit_ref.repository.directory:
                self.recovery_journal.discard_capture_journal(take.id)

        self.submit_storage_job(store_take, on_error=on_error)
        self.open_visit(visit_ref, take.id)

    def save_annotations(self, annotations: TakeAnnotations) -> None:
        """Save the annotations of a take in the open visit, and put them in `state` at once."""
        old = self.state.visit_aggregate
        if annotations != old.get_annotations(annotations.id):
            new = replace(old, annotations={**old.annotations, annotations.id: annotations})
            history = tuple(new if visit is old else visit for visit in self.state.history)
            self.state = replace(self.state, history=history, visit_aggregate=new)
            self.save_record(annotations)
            self._reload_state()  # cancels any reload that read the previous annotations

    def reset_unsaved_visit(self) -> None:
        """Replace the current unsaved visit with an empty one."""
        self.discard_unsaved_visit(self.unsaved_visit)

    def discard_unsaved_visit(self, visit_ref: VisitRef) -> None:
        """Discard an unsaved visit and its journal."""
        repository, suspended = visit_ref.repository, self._suspended_visits
        if repository is self.unsaved_visit.repository:
            self.unsaved_visit = self._create_unsaved_visit()
        self._suspended_visits = [ref for ref in suspended if ref.repository is not repository]
        self.submit_storage_job(
            partial(self.recovery_journal.discard_visit, repository, visit_ref.visit)
        )
        self._autosave.discard_edits(repository)
        self._submit_job(repository.close)
        if self.state.repository is repository:
            self._show_unsaved_visit()
        self._reload_state()

    def close(self) -> None:
        """Discard the unsaved visit, but not the suspended ones. Call `jobs.shutdown` next."""
        self.reset_unsaved_visit()
        self.close_clinic()
        self.jobs.cancel_jobs(self)
        for ref in (self.unsaved_visit, *self._suspended_visits):
            self._submit_job(ref.repository.close)

    def _submit_job[T](
        self,
        function: Callable[[], T],
        on_success: Callable[[T], object] = lambda _: None,
        on_error: ErrorCallback | None = None,
    ) -> None:
        self.jobs.submit(
            lambda _: function(), queue=JobQueueId.STORAGE, on_success=on_success, on_error=on_error
        )

    def _set_clinic_state(self, clinic_state: ClinicState) -> None:
        if clinic_state is not self.state.clinic_state or self.clinic:
            self.state = replace(self.state, clinic_state=clinic_state)
            self.clinic_changed.emit()

    def _set_closed_state(self) -> None:
        exists = self.clinic_directory and clinic_exists(self.clinic_directory)
        self._set_clinic_state(ClinicState.LOCKED if exists else ClinicState.ABSENT)

    def _on_clinic_closed(self) -> None:
        if self.state.clinic_state is ClinicState.CLOSING:
            self._set_closed_state()

    def _create_unsaved_visit(self) -> VisitRef:
        repository, placeholder_patient = create_unsaved_visit_store()
        repository.add_subscriber(self._dispatch_changes)
        return VisitRef(repository, Visit(placeholder_patient.id))

    def _discard_if_empty(self, visit_ref: VisitRef, has_content: bool) -> None:
        if not has_content and visit_ref in self._suspended_visits:
            self.discard_unsaved_visit(visit_ref)

    def _is_open(self, repository: ClinicRepository) -> bool:
        return repository is self.clinic or not repository.directory

    def _on_recovered(self, loss_messages: list[str], visits: list[RecoveredVisit]) -> None:
        loss_report = " ".join([_DAMAGE_PREAMBLE, *dict.fromkeys(loss_messages), _DAMAGE_REMEDY])
        if loss_messages and not visits:
            self._on_error(TeqaError(loss_report))
        # Emit a patient's take last, so that its notification replaces the others.
        for recovered in sorted(visits, key=lambda recovered: bool(recovered.store.directory)):
            if not recovered.store.directory:
                recovered.store.add_subscriber(self._dispatch_changes)
                self._suspended_visits.append(VisitRef(recovered.store, recovered.visit))
                self._nonempty_repositories.add(recovered.store)
            self.visit_recovered.emit(recovered, loss_report if loss_messages else "")
        if visits:
            self._reload_state()

    def _journal_unsaved_visits(self) -> None:
        if target := self.journal_target:
            for ref in (self.unsaved_visit, *self._suspended_visits):
                save_visit = self.recovery_journal.save_visit
                self._submit_job(partial(save_visit, target, ref.repository, ref.visit))

    def _show_unsaved_visit(self) -> None:
        """Publish synchronously, so that no data of a closing repository stays on screen."""
        self._requested_visit, self._requested_take_id = self.unsaved_visit, None
        self.jobs.cancel_jobs(self)
        state = self.unsaved_visit.load_state(is_unsaved=True)
        self._publish_state(state, self._nonempty_repositories)

    def _dispatch_changes(self, changes: Sequence[RecordChange]) -> None:
        """Forward a repository's notification from the writing thread to the main thread."""
        self.jobs.call_later(0, partial(self._on_records_changed, changes))

    def _on_records_changed(self, changes: Sequence[RecordChange]) -> None:
        if self.clinic and any(isinstance(change.record, Patient) for change in changes):
            self.clinic_changed.emit()
        self._reload_state()
        self._journal_unsaved_visits()

    def _reload_state(self) -> None:
        if self._requested_visit.repository not in (self.clinic, self.unsaved_visit.repository):
            self._requested_visit = self.unsaved_visit
        requested, unsaved = self._requested_visit, (self.unsaved_visit, *self._suspended_visits)

        def load_state(_: JobContext) -> tuple[SessionState, set[ClinicRepository]]:
            current = requested.resolve_current() or unsaved[0]
            state = current.load_state(is_unsaved=current.repository is unsaved[0].repository)
            return state, {ref.repository for ref in unsaved if ref.has_content()}

        self.jobs.submit(
            load_state,
            queue=JobQueueId.STORAGE,
            owner=self,
            replace_key="reload",
            on_success=lambda result: self._publish_state(*result),
        )

    def _publish_state(self, state: SessionState, nonempty: set[ClinicRepository]) -> None:
        self._requested_visit, self._nonempty_repositories = state.visit_ref, nonempty
        if state.patient and state.visit.patient_id != self.state.visit.patient_id:
            self.append_audit_entry(AuditAction.VIEWED, "patient", state.patient.id)
        takes = state.visit_aggregate.takes
        take = next((take for take in takes if take.id == self._requested_take_id), state.take)
        self.state = replace(state, take=take, clinic_state=self.state.clinic_state)
        self.changed.emit()
