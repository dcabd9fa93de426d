"""References to visits, and the immutable state that the session publishes."""

import datetime
from collections.abc import Iterable
from copy import replace
from dataclasses import dataclass
from enum import Enum, auto

import msgspec

from teqa_gui.audio.recording import Recording
from teqa_gui.domain.entities import (
    AudioRecord,
    Patient,
    Rating,
    Record,
    Take,
    Visit,
    VisitAggregate,
    get_local_time,
)
from teqa_gui.measures.values import Voice
from teqa_gui.storage.repository import ClinicRepository

MAX_VISIT_DURATION = datetime.timedelta(hours=3)
"""For how long after its last activity before midnight a visit continues into the next day."""


class ClinicState(Enum):
    """The lifecycle of the clinic: ABSENT or LOCKED, then OPENING, OPEN, CLOSING and LOCKED."""

    ABSENT = auto()
    """No clinic has been created in the clinic directory."""
    LOCKED = auto()
    OPENING = auto()
    """A job is opening the clinic without a dialog."""
    OPEN = auto()
    CLOSING = auto()
    """The clinic's data is off the screen, but its files are still in use."""


def find_current_visit(clinic: ClinicRepository, patient_id: str) -> Visit:
    """Return the patient's visit of today, one that continues past midnight, or else a new one."""
    today = get_local_time().date()
    if visit := clinic.find_visit_by_date(patient_id, today):
        return visit
    visit = clinic.find_visit_by_date(patient_id, today - datetime.timedelta(days=1))
    if visit and _is_in_progress(visit, clinic.list_takes(visit.id)):
        return visit
    return Visit(patient_id, today)


def _is_in_progress(visit: Visit, takes: Iterable[Take]) -> bool:
    """Ignore takes added on a later day, which may be files imported into an earlier visit."""
    times = (take.time for take in takes if take.time.date() == visit.date)
    return any(abs(get_local_time() - time) < MAX_VISIT_DURATION for time in times)


@dataclass(frozen=True)
class VisitRef:
    """A visit and its repository. The visit is stored only when it first receives a record."""

    repository: ClinicRepository
    visit: Visit

    def save_record(self, record: Record) -> None:
        """Save `record`, storing the visit first if necessary."""
        with self.repository.transaction():
            stored = self._ensure_stored()
            if isinstance(record, Rating) and record.visit_id == self.visit.id:
                record = replace(record, visit_id=stored.id)
            elif isinstance(record, Visit) and record.id == self.visit.id != stored.id:
                new_notes = "" if record.notes in stored.notes else record.notes
                record = replace(stored, notes=f"{stored.notes}\n\n{new_notes}".strip())
            self.repository.save_records(record)

    def add_take(self, take: AudioRecord, recording: Recording) -> None:
        """Add a take or rhyme test to the visit, storing the visit first if necessary."""
        take = msgspec.structs.replace(take, visit_id=self._ensure_stored().id)
        self.repository.add_take(take, recording)

    def resolve_current(self) -> VisitRef | None:
        """Follow any deletion or merge since this reference was made. None if the patient is gone.

        Another clinician may have made such changes while the clinic was locked.
        """
        repository, visit = self.repository, self.visit
        if not repository.is_active(Patient, visit.patient_id):
            return None
        stored = repository.find_record(Visit, visit.id)
        is_moved = stored and stored.patient_id != visit.patient_id
        if repository.is_active(Visit, visit.id) and not is_moved:
            return self
        empty = Visit(visit.patient_id, visit.date) if stored else replace(visit, notes="")
        same_day_visit = repository.find_visit_by_date(visit.patient_id, visit.date)
        return VisitRef(repository, same_day_visit or empty)

    def load_state(self, *, is_unsaved: bool) -> SessionState:
        """Load the patient's history, with this visit open at its last take."""
        repository, visit = self.repository, self.visit
        history = tuple(repository.load_patient_history(visit.patient_id))
        matches = (aggregate for aggregate in history if aggregate.visit.id == visit.id)
        aggregate = next(matches, VisitAggregate(visit, (), {}, ()))
        patient = None if is_unsaved else repository.get_record(Patient, visit.patient_id)
        last_take = aggregate.takes[-1] if aggregate.takes else None
        return SessionState(repository, patient, history, aggregate, last_take)

    def has_content(self) -> bool:
        """Return whether the repository is open and the visit has a take, a rating or notes."""
        return (
            not self.repository.is_closed
            and self.load_state(is_unsaved=True).visit_aggregate.has_content
        )

    def _ensure_stored(self) -> Visit:
        """Return the visit, or the one that was stored for its date in the meantime."""
        repository, visit = self.repository, self.visit
        with repository.transaction() as transaction:
            if not repository.has_record(Visit, visit.id):
                if existing := repository.find_visit_by_date(visit.patient_id, visit.date):
                    return existing
                transaction.save(visit)
        return visit


@dataclass(frozen=True)
class SessionState:
    """An immutable snapshot of the session. Without a `patient`, the unsaved visit is open."""

    repository: ClinicRepository
    patient: Patient | None
    history: tuple[VisitAggregate, ...]
    visit_aggregate: VisitAggregate
    take: Take | None
    clinic_state: ClinicState = ClinicState.ABSENT

    @property
    def visit(self) -> Visit:
        """The open visit."""
        return self.visit_aggregate.visit

    @property
    def visit_ref(self) -> VisitRef:
        """The open visit with its repository."""
        return VisitRef(self.repository, self.visit)

    @property
    def latest_voice(self) -> Voice:
        """The voice type of the patient's last take, whichever visit is open."""
        takes = [take for aggregate in self.history for take in aggregate.takes]
        return takes[-1].voice if takes else Voice.UNKNOWN

    def get_todays_visit(self) -> Visit:
        """Return the visit for a new recording: today's, unless one continues past midnight."""
        if not self.patient:
            # An unused unsaved visit may have been created days ago, when the window opened.
            return self.visit if self.history else replace(self.visit, date=get_local_time().date())
        if _is_in_progress(self.visit, self.visit_aggregate.takes):
            return self.visit
        return self.get_visit_on(get_local_time().date())

    def get_visit_on(self, date: datetime.date) -> Visit:
        """Return the patient's visit on `date`, or a new one that is not stored yet."""
        visits = (self.visit, *(aggregate.visit for aggregate in reversed(self.history)))
        matches = (visit for visit in visits if visit.date == date)
        return next(matches, Visit(self.visit.patient_id, date))
