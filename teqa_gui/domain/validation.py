"""The rules that every new or changed record must satisfy.

A rule is checked only when a field that it reads has changed. So a record that was imported or
restored in violation of a rule still loads, and its other fields can still be edited.
"""

from collections.abc import Callable, Sequence
from typing import Any

from teqa_gui.domain.entities import ClinicalEvent, Goal, Patient, Record, Visit
from teqa_gui.errors import ValidationError
from teqa_gui.formatting import fold_text

ValidatedRecord = Patient | Visit | Goal | ClinicalEvent


def validate_record(
    record: ValidatedRecord, stored: Record | None, list_siblings: Callable[[], Sequence[Any]]
) -> None:
    """Raise ValidationError if saving `record` over `stored` (None if new) violates a rule.

    `list_siblings` returns the active records of the same type and parent.
    """
    key = _get_constrained_values(record)
    was_unnamed = isinstance(stored, Patient) and not stored.name.strip()
    if isinstance(record, Patient) and not (record.name.strip() or was_unnamed):
        raise ValidationError("Enter the patient's name.")
    if key == _get_constrained_values(stored):
        return
    if isinstance(record, ClinicalEvent):
        if record.end_date and record.end_date < record.date:
            raise ValidationError("It cannot end before it began.")
        return
    for other in list_siblings():
        if other.id != record.id and _get_constrained_values(other) == key:
            raise ValidationError(_describe_duplicate(other))


def _get_constrained_values(record: Record | None) -> object:
    """Return an event's dates, or the key that must be unique among the record's siblings."""
    match record:
        case Patient():
            return fold_text(record.record_number) or (fold_text(record.name), record.birth_date)
        case Visit():
            return record.patient_id, record.date
        case Goal():
            return record.patient_id, record.trend_key
        case ClinicalEvent():
            return record.date, record.end_date
    return None


def _describe_duplicate(existing: Patient | Visit | Goal) -> str:
    if isinstance(existing, Visit):
        return "This patient already has a visit on that day."
    if isinstance(existing, Goal):
        return "This patient already has a goal for that measure."
    if fold_text(existing.record_number):
        return f"{existing.name} already has that record number."
    return (
        "Another patient has this name. Add a record number or a date of birth to tell them apart."
    )
