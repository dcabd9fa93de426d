"""An unlocked clinic: its queries, and the transaction through which every write goes."""

import datetime
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import replace
from functools import partial
from typing import Self

import msgspec

from teqa_gui.audio.recording import Recording
from teqa_gui.domain.administration import AuditEntry, Clinician, DeletedRecord
from teqa_gui.domain.entities import (
    RECORD_TYPE_LABELS,
    AudioRecord,
    AuditAction,
    Patient,
    Preference,
    Rating,
    Record,
    RecordChange,
    SignedReport,
    StoredAnalysis,
    Take,
    TakeAnnotations,
    Visit,
    VisitAggregate,
    get_local_time,
    get_record_type_label,
)
from teqa_gui.domain.rhyme.entities import RhymeTest
from teqa_gui.domain.study_entities import Study
from teqa_gui.errors import RecordNotFoundError, TeqaError
from teqa_gui.storage import (
    audit_log,
    backup_config,
    backups,
    journal_keys,
    key_file,
    layout,
    row_mapping,
    schema,
)
from teqa_gui.storage.audio_store import AudioStore
from teqa_gui.storage.blob_store import BlobStore, InMemoryBlobStore
from teqa_gui.storage.database import Database
from teqa_gui.storage.patient_search import PatientSearch
from teqa_gui.storage.tombstones import add_tombstones
from teqa_gui.storage.transaction import Transaction

ChangeSubscriber = Callable[[Sequence[RecordChange]], None]


class ClinicRepository:
    """A thread-safe clinic. `teqa_gui.storage.clinic_directory` opens one that is on disk.

    `_database` is private to this package. Encoding and decoding audio is slow, and does not block
    other threads unless it is done inside a `transaction`.
    """

    def __init__(self, database: Database, clinician_name: str) -> None:
        self.clinician_name, self._database = clinician_name, database
        self.directory = directory = database.path and database.path.parent
        if directory:
            blob_store = BlobStore(directory / layout.AUDIO_DIRECTORY_NAME)
            find_backup_copy = partial(backup_config.find_backup_blob, directory)
            self._audio_store = AudioStore(database, blob_store, find_backup_copy)
        else:
            self._audio_store = AudioStore(database, InMemoryBlobStore())
        self._patient_search = PatientSearch(database)
        self._subscribers: list[ChangeSubscriber] = []
        self._transaction: Transaction | None = None

    @classmethod
    def create_in_memory(cls, clinician_name: str = "") -> Self:
        """Return an empty clinic that never writes to disk. Its `directory` is None."""
        database = Database()
        database.apply_migrations(schema.MIGRATIONS)
        return cls(database, clinician_name)

    def close(self) -> None:
        """Close the database, and drop its key and the cached patients."""
        self._database.close()
        self._patient_search.clear_cache()

    def adopt_connection(self, reopened: ClinicRepository) -> None:
        """Take over the database of `reopened`, so that references from before a lock work."""
        self._audio_store, self._patient_search = reopened._audio_store, reopened._patient_search
        self.clinician_name, self._database = reopened.clinician_name, reopened._database

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_closed(self) -> bool:
        """Whether the clinic is locked or closed, so that queries raise ClinicClosedError."""
        return self._database.is_closed

    @property
    def revision(self) -> int:
        """A counter, from 0 at each unlock, that increases with every write."""
        return self._database.revision

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """Commit the block's writes with their audit entries, then notify the subscribers.

        If the block raises, nothing is written. Other threads wait for it. This thread's queries
        see its writes, and a nested transaction is committed with the outermost one.
        """
        database, search = self._database, self._patient_search
        with database.acquire_lock():
            parent = self._transaction
            try:
                with database.begin_transaction() as connection:
                    transaction = Transaction(database, connection, search, self.clinician_name)
                    self._transaction = transaction
                    yield transaction
            except BaseException:
                search.clear_cache()
                raise
            finally:
                self._transaction = parent
        if parent:
            parent.changes += transaction.changes
        elif transaction.changes:
            for subscriber in tuple(self._subscribers):
                subscriber(tuple(transaction.changes))

    def add_subscriber(self, subscriber: ChangeSubscriber) -> None:
        """Call `subscriber` with the changes of each commit, on the thread that made it."""
        if subscriber not in self._subscribers:
            self._subscribers.append(subscriber)

    def list_patients(self, query: str = "", *, limit: int | None = None) -> list[Patient]:
        """Return, by name, the patients with each word of `query` in their name or number."""
        return self._patient_search.find_patients(query, limit)

    def find_record[R: Record](self, record_type: type[R], record_id: str) -> R | None:
        """Return the record, even if soft-deleted, or None if it is not stored."""
        return row_mapping.find_by_id(self._database, record_type, record_id)

    def get_record[R: Record](self, record_type: type[R], record_id: str) -> R:
        """Return the record, even if soft-deleted, or raise RecordNotFoundError."""
        if (record := self.find_record(record_type, record_id)) is None:
            raise RecordNotFoundError(RECORD_TYPE_LABELS[record_type])
        return record

    def has_record[R: Record](self, record_type: type[R], record_id: str) -> bool:
        """Return whether the record is stored, even if soft-deleted."""
        return self.find_record(record_type, record_id) is not None

    def is_active[R: Record](self, record_type: type[R], record_id: str) -> bool:
        """Return whether the record is stored, and neither it nor an ancestor is soft-deleted."""
        with self._database.acquire_lock():
            record = self.find_record(record_type, record_id)
            return record is not None and self._are_undeleted(
                record, *row_mapping.list_ancestors(self._database, record)
            )

    def list_children[R: Record](self, record_type: type[R], parent_id: str) -> list[R]:
        """Return the parent's undeleted records of `record_type`, in insertion order."""
        return row_mapping.list_children(self._database, record_type, parent_id)

    def list_visits(self, patient_id: str) -> list[Visit]:
        """Return the patient's visits, oldest first."""
        return sorted(self.list_children(Visit, patient_id), key=lambda visit: visit.date)

    def find_visit_by_date(self, patient_id: str, date: datetime.date) -> Visit | None:
        """Return the patient's visit on `date`, if there is one."""
        return row_mapping.find_visit_by_date(self._database, patient_id, date)

    def list_takes(self, visit_id: str) -> list[Take]:
        """Return the visit's takes, oldest first."""
        return sorted(self.list_children(Take, visit_id), key=lambda take: take.time.timestamp())

    def list_ratings(self, visit_id: str) -> list[Rating]:
        """Return the visit's ratings, oldest first."""
        return self.list_children(Rating, visit_id)

    def list_studies(self) -> list[Study]:
        """Return the listening studies, oldest first."""
        return row_mapping.list_all(self._database, Study)

    def get_preference[T](self, name: str, default: T) -> T:
        """Return the value that `set_preference` stored, decoded as the type of `default`."""
        stored = self.find_record(Preference, name)
        return msgspec.msgpack.decode(stored.value, type=type(default)) if stored else default

    def set_preference(self, name: str, value: object) -> None:
        """Store `value` as MessagePack under `name`."""
        self.save_records(Preference(name, msgspec.msgpack.encode(value)))

    def get_analysis(self, take_id: str) -> StoredAnalysis | None:
        """Return the take's analysis, or None if none matches its current task and voice type."""
        take, analysis = self.get_record(Take, take_id), self.find_record(StoredAnalysis, take_id)
        is_match = analysis and (analysis.task, analysis.voice) == (take.task, take.voice)
        return analysis if is_match else None

    def get_annotations(self, take_id: str) -> TakeAnnotations:
        """Return the take's annotations, which are empty if none are stored."""
        return self.find_record(TakeAnnotations, take_id) or TakeAnnotations(take_id)

    def load_recording(self, take_id: str) -> Recording:
        """Decrypt and decode the audio of a take or of a rhyme test."""
        take = self.find_record(RhymeTest, take_id) or self.get_record(Take, take_id)
        return replace(self._audio_store.read_recording(take_id, take.flags), channel=take.channel)

    def load_study_audio(self, audio_id: str) -> Recording:
        """Decrypt and decode one of `Study.audio_ids`."""
        return self._audio_store.read_recording(audio_id, frozenset())

    def load_visit_aggregate(self, visit_id: str) -> VisitAggregate:
        """Return a consistent view of the visit and its undeleted records."""
        with self._database.acquire_lock():
            visit, takes = self.get_record(Visit, visit_id), tuple(self.list_takes(visit_id))
            take_ids = [take.id for take in takes]
            analyses = {item.id: item for item in map(self.get_analysis, take_ids) if item}
            annotations = {item.id: item for item in map(self.get_annotations, take_ids) if item}
            ratings = tuple(self.list_ratings(visit_id))
            rhyme_tests = tuple(self.list_children(RhymeTest, visit_id))
            return VisitAggregate(visit, takes, analyses, ratings, annotations, rhyme_tests)

    def load_patient_history(self, patient_id: str) -> list[VisitAggregate]:
        """Return the aggregate of each of the patient's visits, oldest first."""
        return [self.load_visit_aggregate(visit.id) for visit in self.list_visits(patient_id)]

    def list_deleted(self) -> list[DeletedRecord]:
        """Return the soft-deleted records that have no soft-deleted ancestor, latest first."""
        with self._database.acquire_lock():
            entries = [
                DeletedRecord(record, time, tuple(ancestors))
                for record, time in row_mapping.iter_deleted(self._database)
                if self._are_undeleted(
                    *(ancestors := row_mapping.list_ancestors(self._database, record))
                )
            ]
        return sorted(entries, key=lambda entry: entry.deletion_time, reverse=True)

    def list_clinicians(self) -> list[Clinician]:
        """Return the accounts, oldest first."""
        return key_file.list_clinicians(self._database)

    def list_audit_entries(
        self, patient_id: str | None = None, *, before_number: int | None = None, limit: int = -1
    ) -> list[AuditEntry]:
        """Return the clinic's or one patient's entries below `before_number`, newest first."""
        return audit_log.list_entries(
            self._database, patient_id, before_number=before_number, limit=limit
        )

    def append_audit_entry(
        self, action: AuditAction, description: str, patient_id: str | None = None
    ) -> None:
        """Audit an action other than a write, such as printing.

        `description` outlives the patient's erasure, so it must hold no name, note or file name.
        """
        with self._database.begin_transaction() as connection:
            audit_log.append_entry(connection, self.clinician_name, action, description, patient_id)

    def create_backup(
        self, *, should_stop: Callable[[], bool] = bool, delete_older: bool = False
    ) -> backup_config.BackupConfig:
        """Back up to the configured directory. See `backups.create_backup`."""
        return backups.create_backup(
            self._database, should_stop=should_stop, delete_older=delete_older
        )

    def create_local_snapshot(self, *, should_stop: Callable[[], bool] = bool) -> None:
        """Snapshot into the clinic's own directory. See `backups.create_local_snapshot`."""
        backups.create_local_snapshot(self._database, should_stop=should_stop)

    def save_records(self, *records: Record, validate: bool = True) -> None:
        """Save `records` in one transaction. See `Transaction.save`."""
        with self.transaction() as transaction:
            transaction.save(*records, validate=validate)

    def add_take[R: AudioRecord](self, take: R, recording: Recording) -> R:
        """Store a new take or rhyme test with its audio; return it with the audio's properties."""
        take = msgspec.structs.replace(
            take, duration=recording.duration, flags=recording.flags, channel=recording.channel
        )
        self._save_with_audio([take], lambda _: recording)
        return take

    def add_study(self, study: Study, load_recording: Callable[[str], Recording]) -> None:
        """Store `study` with the audio of each of its `audio_ids`, loaded one at a time."""
        self._save_with_audio([study], load_recording)

    def copy_visit(
        self,
        source: ClinicRepository,
        visit_id: str,
        patient: Patient,
        *,
        target_visit: Visit | None = None,
    ) -> Visit:
        """Atomically save `patient` and copy a visit of `source` to them. Return the saved visit.

        The contents join `target_visit`, or else the patient's visit of that day. Ids are retained,
        so copying again updates the copy. Ratings without a rater become this clinician's.
        """
        aggregate = source.load_visit_aggregate(visit_id)
        visit = replace(aggregate.visit, patient_id=patient.id)
        if not self.has_record(Visit, visit_id):
            target_visit = target_visit or self.find_visit_by_date(patient.id, visit.date)
        if target_visit:
            visit = replace(_merge_notes(target_visit, visit), patient_id=patient.id)
        records: list[Record] = [patient, visit]
        records += (replace(take, visit_id=visit.id) for take in aggregate.takes)
        records += (replace(test, visit_id=visit.id) for test in aggregate.rhyme_tests)
        records += (*aggregate.analyses.values(), *aggregate.annotations.values())
        records += (
            replace(rating, visit_id=visit.id, rater=rating.rater or self.clinician_name)
            for rating in aggregate.ratings
        )
        self._save_with_audio(records, source.load_recording)
        return visit

    def move_record(self, record: Take | Visit, patient: Patient) -> Visit:
        """Move a take, or a visit's contents, to `patient`'s visit of that day, and return it.

        A signed report names the patient it was issued for, so it stays in the emptied visit.
        """
        with self.transaction() as transaction, self._database.acquire_lock() as connection:
            record, label = self.get_record(type(record), record.id), get_record_type_label(record)
            source = (
                record if isinstance(record, Visit) else self.get_record(Visit, record.visit_id)
            )
            if source.patient_id == patient.id:
                raise TeqaError(f"This {label} is already filed under that patient.")
            target = self.find_visit_by_date(patient.id, source.date) or Visit(
                patient.id, source.date
            )
            children: list[Record] = [record]
            if record is source:
                children = list(row_mapping.iter_children(self._database, source))
                target = _merge_notes(target, source)
            row_mapping.upsert_row(connection, target)
            for child in children:
                if isinstance(child, AudioRecord | Rating):
                    row_mapping.upsert_row(connection, replace(child, visit_id=target.id))  # type: ignore[arg-type]
            if SignedReport in map(type, children):
                row_mapping.upsert_row(connection, replace(source, notes=""))
            elif record is source:
                row_mapping.delete_row(connection, source)
            self.append_audit_entry(AuditAction.MOVED, f"{label}, from another patient", patient.id)
            transaction.add_change(AuditAction.MOVED, record)
        return target

    def soft_delete_record(self, record: Record) -> None:
        """Hide `record` and its descendants until `restore_record`."""
        if isinstance(record, SignedReport):
            raise TeqaError("A signed report cannot be deleted. Issue an amendment.")
        self._set_deletion_time(record, get_local_time())

    def restore_record(self, record: Record) -> None:
        """Undo `soft_delete_record`, even if a record with the same key has been added since."""
        self._set_deletion_time(record, None)

    def erase_record(self, record: Record) -> None:
        """Destroy `record` and its descendants, in the local snapshots too.

        A signed report is erased only with its patient. Do not call it inside a `transaction`.
        """
        with backups.renew_local_snapshots(self._database), self.transaction() as transaction:
            records = list(row_mapping.iter_subtree(self._database, record))
            if SignedReport in map(type, records) and not isinstance(record, Patient):
                raise TeqaError("A signed report can be erased only with its patient.")
            backups.delete_local_snapshots(self._database)
            audio_files = self._remove_records(records)
            add_tombstones(self._database, (erased.id for erased in records))
            transaction.add_change(AuditAction.ERASED, record)
        with suppress(TeqaError):  # they have no keys now, and the next unlock removes them
            self._audio_store.remove_orphaned(audio_files)

    def reapply_erasures(self, record_ids: Collection[str]) -> None:
        """Erase from a restored backup the records that were erased after it was made."""
        with self._database.begin_transaction():
            for record in row_mapping.list_by_ids(self._database, record_ids):
                self._remove_records(list(row_mapping.iter_subtree(self._database, record)))
            add_tombstones(self._database, record_ids)
        self._audio_store.remove_orphaned()

    def remove_orphaned_audio(self) -> None:
        """Remove the audio files that a crash left without a record. Call it before any write."""
        self._audio_store.remove_orphaned()

    def _are_undeleted(self, *records: Record) -> bool:
        return all(row_mapping.is_stored_and_not_deleted(self._database, item) for item in records)

    def _set_deletion_time(self, record: Record, time: datetime.datetime | None) -> None:
        with self.transaction() as transaction, self._database.acquire_lock() as connection:
            if row_mapping.set_deletion_time(connection, record, time):
                transaction.add_change(
                    AuditAction.DELETED if time else AuditAction.RESTORED, record
                )

    def _remove_records(self, records: list[Record]) -> list[str]:
        """Delete the rows and audio keys of `records`, and return the orphaned audio files."""
        audio_files = []
        with self._database.acquire_lock() as connection:
            for record in records:
                row_mapping.delete_row(connection, record)
                journal_keys.erase_quarantined_keys(connection, record.id)
                for audio_id in _list_audio_ids(record):
                    audio_files += self._audio_store.mark_orphaned(connection, audio_id)
        return audio_files

    def _save_with_audio(
        self, records: Sequence[Record], load_recording: Callable[[str], Recording]
    ) -> None:
        """Write the audio before the records, so that no crash can leave a take without it."""
        store, staged_files = self._audio_store, []
        try:
            for audio_id in (item for record in records for item in _list_audio_ids(record)):
                if not store.has_audio(audio_id):
                    staged_files.append(store.stage_audio(audio_id, load_recording(audio_id)))
            with self.transaction() as transaction, self._database.acquire_lock() as connection:
                for staged_file in staged_files:
                    store.commit_staged(connection, staged_file)
                for record in records:
                    write = (
                        transaction.write_record if isinstance(record, Take) else transaction.save
                    )
                    write(record)
        finally:
            with suppress(TeqaError):  # must not mask the original error
                store.remove_orphaned(staged_file.file_name for staged_file in staged_files)


def _merge_notes(visit: Visit, other: Visit) -> Visit:
    """Return `visit` with the notes of `other` appended, unless it already contains them."""
    if not other.notes or f"\n\n{other.notes}\n\n" in f"\n\n{visit.notes}\n\n":
        return visit
    return replace(visit, notes=f"{visit.notes}\n\n{other.notes}".lstrip("\n"))


def _list_audio_ids(record: Record) -> tuple[str, ...]:
    if isinstance(record, Study):
        return record.audio_ids
    return (record.id,) if isinstance(record, AudioRecord) else ()
