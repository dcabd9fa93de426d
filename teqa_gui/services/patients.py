"""Use cases for patients and their visits, takes, goals and events."""

import datetime
from collections.abc import Callable
from copy import replace
from dataclasses import dataclass
from functools import partial

from teqa_gui.domain.administration import DeletedRecord
from teqa_gui.domain.entities import ClinicalEvent, Goal, Patient, Record, Take, Visit
from teqa_gui.domain.trends.trend import Trend
from teqa_gui.errors import TeqaError
from teqa_gui.services.session_state import VisitRef
from teqa_gui.storage import accounts
from teqa_gui.storage.repository import ClinicRepository


@dataclass(frozen=True)
class PatientService:
    """Every method blocks, and raises `TeqaError` if `domain.validation` rejects a record."""

    repository: ClinicRepository

    def search_patients(self, query: str = "", limit: int | None = None) -> list[Patient]:
        """Return the patients whose name or record number has every word of `query`, by name."""
        return self.repository.list_patients(query, limit=limit)

    def save_patient(self, patient: Patient) -> Patient:
        """Add or update `patient`, and return it."""
        self.repository.save_records(patient)
        return patient

    def change_visit_date(self, visit_id: str, date: datetime.date) -> None:
        """Change the date of a stored visit."""
        visit = self.repository.get_record(Visit, visit_id)
        self.repository.save_records(replace(visit, date=date))

    def save_unsaved_visit(self, source: VisitRef, patient: Patient) -> VisitRef:
        """Copy `source` to `patient`, merging it with any visit on the same date."""
        date = source.repository.get_record(Visit, source.visit.id).date
        target = self.repository.find_visit_by_date(patient.id, date)
        copy = partial(self.repository.copy_visit, source.repository, source.visit.id)
        return VisitRef(self.repository, copy(patient, target_visit=target))

    def move_record(self, record: Take | Visit, patient: Patient) -> VisitRef:
        """Move a take or a visit to `patient`, and return the visit that now contains it."""
        return VisitRef(self.repository, self.repository.move_record(record, patient))

    def save_goal(self, patient_id: str, trend: Trend, target: float | None) -> None:
        """Create or update the goal for `trend`. `target` is in the trend's unit."""
        low, high = replace(trend, goal=None).value_range
        if not trend.unit.startswith("/"):  # the scale is a typical range, not a hard bound
            low, high = low - (high - low) * bool(low), 2 * high - low
        if target is None or not low <= target <= high:
            bounds = f"{trend.format_value(low)} to {trend.format_value(high)}"
            raise TeqaError(f"Give the target as a number from {bounds}.")
        goals = {goal.trend_key: goal for goal in self.repository.list_children(Goal, patient_id)}
        goal = goals.get(trend.key) or Goal(patient_id, trend.key, target)
        self.repository.save_records(replace(goal, target=round(target, trend.decimals)))

    def save_event(self, event: ClinicalEvent) -> None:
        """Add or update `event`."""
        self.repository.save_records(event)

    def delete_record(self, record: Record) -> None:
        """Soft-delete `record` and its descendants."""
        self.repository.soft_delete_record(record)

    def restore_record(self, record: Record) -> None:
        """Undo `delete_record`."""
        self.repository.restore_record(record)

    def list_deleted(self) -> list[DeletedRecord]:
        """Return the soft-deleted records that have no deleted ancestor, most recent first."""
        return self.repository.list_deleted()

    def authorize_erasure(self, record: Record, passphrase: str) -> Callable[[], None]:
        """Verify `passphrase`, and return the function that permanently erases `record`.

        An in-memory repository has no passphrase.
        """
        if self.repository.directory:
            accounts.verify_passphrase(self.repository, passphrase)
        return partial(self.repository.erase_record, record)
