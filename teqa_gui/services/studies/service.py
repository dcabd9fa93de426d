"""Keeps the open clinic's studies and models loaded, and applies changes to them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from teqa_gui.atomic_write import save_file
from teqa_gui.domain.entities import AuditAction
from teqa_gui.domain.study_entities import Study, StudyParticipant
from teqa_gui.errors import ClinicClosedError
from teqa_gui.jobs import Callback, ErrorCallback
from teqa_gui.services.custom_models import InstalledModel, list_installed_models
from teqa_gui.services.events import EventEmitter
from teqa_gui.services.session import Session
from teqa_gui.storage.repository import ClinicRepository


@dataclass(frozen=True)
class StudiesOverview:
    """A clinic's studies, their `listeners` by study id, and its installed models."""

    studies: Sequence[Study] = ()
    listeners: Mapping[str, list[StudyParticipant]] = field(default_factory=dict)
    models: Sequence[InstalledModel] = ()


class StudiesService:
    """Runs changes on the STORAGE queue, and emits `loaded` after each. Inactive while locked."""

    def __init__(self, session: Session, on_error: ErrorCallback) -> None:
        self._session, self._on_error, self.jobs = session, on_error, session.jobs
        self.loaded = EventEmitter[StudiesOverview]()

    @property
    def clinic(self) -> ClinicRepository:
        """The open clinic, to pass to a use case. Raises ClinicClosedError if it is locked."""
        if clinic := self._session.clinic:
            return clinic
        raise ClinicClosedError

    def reload_overview(self) -> None:
        """Load the overview, and emit `loaded` unless the clinic has been locked meanwhile."""

        def on_loaded(overview: StudiesOverview) -> None:
            if self._session.clinic:
                self.loaded.emit(overview)

        self._submit_job(_load_overview, on_loaded)

    def submit_change[T](
        self,
        change: Callable[[ClinicRepository], T],
        on_success: Callable[[T], object] = lambda _: None,
    ) -> None:
        """Run the use case `change` on the clinic, then reload the overview."""
        self._submit_job(change, on_success)
        self.reload_overview()

    def add_listener(self, listener: StudyParticipant, on_success: Callback) -> None:
        """Store a result of `create_listener`."""
        self.submit_change(lambda clinic: clinic.save_records(listener), lambda _: on_success())

    def delete_record(self, record: Study | StudyParticipant, on_success: Callback) -> None:
        """Soft-delete `record`."""
        self.submit_change(lambda clinic: clinic.soft_delete_record(record), lambda _: on_success())

    def restore_record(self, record: Study | StudyParticipant) -> None:
        """Undo `delete_record`."""
        self.submit_change(lambda clinic: clinic.restore_record(record))

    def export_file(
        self, subject: str, get_bytes: Callable[[], bytes], on_success: Callback, path: Path
    ) -> None:
        """Write `get_bytes()` to `path`, and record the export of `subject` in the audit log."""

        def write_file(clinic: ClinicRepository) -> None:
            save_file(path, get_bytes())
            clinic.append_audit_entry(AuditAction.EXPORTED, subject)

        self._submit_job(write_file, lambda _: on_success())

    def _submit_job[T](
        self, function: Callable[[ClinicRepository], T], on_success: Callable[[T], object]
    ) -> None:
        if clinic := self._session.clinic:
            self._session.submit_storage_job(lambda: function(clinic), on_success, self._on_error)


def _load_overview(clinic: ClinicRepository) -> StudiesOverview:
    studies = clinic.list_studies()
    listeners = {study.id: clinic.list_children(StudyParticipant, study.id) for study in studies}
    return StudiesOverview(studies, listeners, list_installed_models(clinic))
