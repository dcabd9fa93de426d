"""The unit of work that `ClinicRepository.transaction` yields."""

import datetime
from copy import replace
from dataclasses import dataclass, field
from functools import partial

import sqlcipher3

from teqa_gui.domain.entities import (
    AuditAction,
    Patient,
    Record,
    RecordChange,
    StoredAnalysis,
    Take,
    TakeAnnotations,
    Visit,
    get_record_type_label,
)
from teqa_gui.domain.rhyme.entities import RhymeTest
from teqa_gui.domain.study_entities import StudyParticipant
from teqa_gui.domain.validation import ValidatedRecord, validate_record
from teqa_gui.errors import RecordNotFoundError
from teqa_gui.storage import audit_log, row_mapping
from teqa_gui.storage.database import Database
from teqa_gui.storage.patient_search import PatientSearch


@dataclass
class Transaction:
    """Validates and writes records, and collects the `changes` for the subscribers."""

    _database: Database
    _connection: sqlcipher3.Connection
    _patient_search: PatientSearch
    _clinician_name: str
    changes: list[RecordChange] = field(default_factory=list)

    def save(self, *records: Record, validate: bool = True) -> None:
        """Insert or update `records`. A take must first be stored by `ClinicRepository.add_take`.

        Pass `validate=False` only for records that another clinic stored, which must arrive whole.
        Changing a take's task clears its sentence marks, signal type and task confirmation.
        """
        for record in records:
            if isinstance(record, Take):
                record = self._prepare_take(record)
            elif validate and isinstance(record, ValidatedRecord):
                stored = row_mapping.find_by_id(self._database, type(record), record.id)
                validate_record(record, stored, partial(self._list_siblings, record))
            self.write_record(record)

    def get_or_create_visit(self, patient_id: str, date: datetime.date) -> Visit:
        """Return the patient's visit on `date`, saving a new one if there is none."""
        if not (visit := row_mapping.find_visit_by_date(self._database, patient_id, date)):
            self.write_record(visit := Visit(patient_id, date))
        return visit

    def write_record(self, record: Record) -> None:
        """Insert or update `record` without validation, and audit it if that changed its row."""
        if action := row_mapping.upsert_row(self._connection, record):
            self.add_change(action, record)

    def add_change(self, action: AuditAction, record: Record) -> None:
        """Audit a change that has been written, and queue it for the subscribers."""
        self.changes.append(RecordChange(action, record))
        if isinstance(record, Patient) and action in (AuditAction.ADDED, AuditAction.EDITED):
            self._patient_search.update_patient(record)
        elif isinstance(record, Patient):
            self._patient_search.clear_cache()
        has_responses = isinstance(record, StudyParticipant | RhymeTest)
        is_response = has_responses and action is AuditAction.EDITED
        if not (is_response or isinstance(record, StoredAnalysis | TakeAnnotations)):
            root = (record, *row_mapping.list_ancestors(self._database, record))[-1]
            patient_id = root.id if isinstance(root, Patient) else None
            label = get_record_type_label(record)
            audit_log.append_entry(
                self._connection, self._clinician_name, action, label, patient_id
            )

    def _list_siblings(self, record: Record) -> list[Record]:
        if isinstance(record, Patient):
            return [*self._patient_search.find_patients(record.record_number or record.name)]
        return row_mapping.list_siblings(self._database, record)

    def _prepare_take(self, take: Take) -> Take:
        if not (stored := row_mapping.find_by_id(self._database, Take, take.id)):
            raise RecordNotFoundError("take")
        annotations = row_mapping.find_by_id(self._database, TakeAnnotations, take.id)
        if annotations and take.task is not stored.task:
            choices = replace(annotations.segment_choices, is_task_confirmed=False)
            self.write_record(
                replace(annotations, sentence_marks=None, signal_type=None, segment_choices=choices)
            )
        return replace(take, duration=stored.duration, flags=stored.flags, channel=stored.channel)
