"""Mapping of records to rows. A row holds the encoded record and the columns that index it."""

import datetime
from collections.abc import Collection, Iterator
from typing import Any

import msgspec
import sqlcipher3

from teqa_gui.domain.entities import (
    AuditAction,
    ClinicalEvent,
    Goal,
    Patient,
    Preference,
    Rating,
    Record,
    SignedReport,
    StoredAnalysis,
    Take,
    TakeAnnotations,
    Visit,
)
from teqa_gui.domain.rhyme.entities import RhymeTest
from teqa_gui.domain.study_entities import Study, StudyParticipant
from teqa_gui.errors import RecordNotFoundError, TeqaError
from teqa_gui.storage.database import Database, prepend_checksum
from teqa_gui.storage.errors import translate_storage_errors

# Each type's table, and its indexed column: the parent's id, or the name of a root record.
_TABLES_BY_TYPE: dict[type, tuple[str, str]] = {
    Patient: ("patients", "name"),
    Visit: ("visits", "patient_id"),
    Take: ("takes", "visit_id"),
    StoredAnalysis: ("analyses", "take_id"),
    TakeAnnotations: ("annotations", "take_id"),
    Rating: ("ratings", "visit_id"),
    Goal: ("goals", "patient_id"),
    ClinicalEvent: ("events", "patient_id"),
    SignedReport: ("signed_reports", "visit_id"),
    Preference: ("preferences", "name"),
    Study: ("studies", "name"),
    StudyParticipant: ("listeners", "study_id"),
    RhymeTest: ("rhyme_tests", "visit_id"),
}
_PARENT_TYPES_BY_COLUMN: dict[str, type] = {
    "patient_id": Patient,
    "visit_id": Visit,
    "take_id": Take,
    "study_id": Study,
}


def get_table_name(record_type: type) -> str:
    """Return the SQL table that stores `record_type`."""
    return _TABLES_BY_TYPE[record_type][0]


def list_ids(database: Database, record_type: type) -> list[str]:
    """Return the id of every stored record of `record_type`, including soft-deleted ones."""
    return [row[0] for row in database.fetch_rows(f"SELECT id FROM {get_table_name(record_type)}")]


def find_by_id[R: Record](database: Database, record_type: type[R], record_id: str) -> R | None:
    """Return the record, even if soft-deleted, or None."""
    return next(iter(_select_records(database, record_type, "id = ?", record_id)), None)


def list_by_ids(database: Database, record_ids: Collection[str]) -> list[Record]:
    """Return the records of every type whose id is in `record_ids`, including soft-deleted ones."""
    condition = "id IN (SELECT value FROM json_each(?))"
    ids_json = msgspec.json.encode(list(record_ids)).decode()
    records: list[Record] = []
    stored_tables = {name for (name,) in database.fetch_rows("SELECT name FROM sqlite_master")}
    for record_type, (table, _) in _TABLES_BY_TYPE.items():
        # Annotations share their take's id, and a clinic awaiting migration lacks newer tables.
        if record_type is not TakeAnnotations and table in stored_tables:
            records += _select_records(database, record_type, condition, ids_json)
    return records


def list_children[R: Record](database: Database, record_type: type[R], parent_id: str) -> list[R]:
    """Return the parent's undeleted records of `record_type`, in insertion order."""
    _, column = _TABLES_BY_TYPE[record_type]
    return _select_records(
        database, record_type, f"{column} = ? AND deleted IS NULL ORDER BY rowid", parent_id
    )


def list_siblings[R: Record](database: Database, record: R) -> list[R]:
    """Return the undeleted records that have the type and the parent of `record`."""
    parent_id = getattr(record, _TABLES_BY_TYPE[type(record)][1])
    return list_children(database, type(record), parent_id)


def find_visit_by_date(database: Database, patient_id: str, date: datetime.date) -> Visit | None:
    """Return the patient's undeleted visit on `date`: the last added, if there are several."""
    visits = reversed(list_children(database, Visit, patient_id))
    return next((visit for visit in visits if visit.date == date), None)


def list_all[R: Record](database: Database, record_type: type[R]) -> list[R]:
    """Return the undeleted records of `record_type`, in insertion order."""
    return _select_records(database, record_type, "deleted IS NULL ORDER BY rowid")


def is_stored_and_not_deleted(database: Database, record: Record) -> bool:
    """Return whether the record's own row exists and is not soft-deleted."""
    table, _ = _TABLES_BY_TYPE[type(record)]
    return bool(
        database.fetch_rows(f"SELECT 1 FROM {table} WHERE id = ? AND deleted IS NULL", record.id)
    )


def iter_deleted(database: Database) -> Iterator[tuple[Record, datetime.datetime]]:
    """Yield each soft-deleted record with its deletion time."""
    for record_type, (table, _) in _TABLES_BY_TYPE.items():
        if record_type not in (StoredAnalysis, TakeAnnotations, SignedReport, Preference):
            query = f"SELECT body, deleted FROM {table} WHERE deleted IS NOT NULL"
            for body, time in database.fetch_rows(query):
                yield (
                    _decode_record(database, body, record_type),
                    datetime.datetime.fromisoformat(time),
                )


def list_ancestors(database: Database, record: Record) -> list[Record]:
    """Return the ancestors of `record`, nearest first, including soft-deleted ones."""
    _, column = _TABLES_BY_TYPE[type(record)]
    parent = column in _PARENT_TYPES_BY_COLUMN and find_by_id(
        database, _PARENT_TYPES_BY_COLUMN[column], getattr(record, column)
    )
    return [parent, *list_ancestors(database, parent)] if parent else []


def iter_children(database: Database, record: Record) -> Iterator[Record]:
    """Yield the direct children of `record`, including soft-deleted ones."""
    for record_type, (_, column) in _TABLES_BY_TYPE.items():
        if _PARENT_TYPES_BY_COLUMN.get(column) is type(record):
            yield from _select_records(
                database, record_type, f"{column} = ? ORDER BY rowid", record.id
            )


def iter_subtree(database: Database, record: Record) -> Iterator[Record]:
    """Yield the descendants of `record` in post-order, then `record` itself."""
    for child in iter_children(database, record):
        yield from iter_subtree(database, child)
    yield record


def delete_row(connection: sqlcipher3.Connection, record: Record) -> None:
    """Delete the record's row. Its children must have been deleted."""
    table, _ = _TABLES_BY_TYPE[type(record)]
    connection.execute(f"DELETE FROM {table} WHERE id = ?", (record.id,))


def upsert_row(connection: sqlcipher3.Connection, record: Record) -> AuditAction | None:
    """Insert or update the record's row. Return ADDED, EDITED, or None if it is unchanged."""
    table, column = _TABLES_BY_TYPE[type(record)]
    body = prepend_checksum(encode_record(record))
    stored_rows = connection.execute(
        f"SELECT body FROM {table} WHERE id = ?", (record.id,)
    ).fetchall()
    if stored_rows == [(body,)]:
        return None
    if stored_rows and isinstance(record, SignedReport):
        raise TeqaError("A signed report cannot be changed. Issue an amendment.")
    try:
        connection.execute(
            f"INSERT INTO {table} (id, {column}, body) VALUES (?, ?, ?) ON CONFLICT (id)"
            f" DO UPDATE SET {column} = excluded.{column}, body = excluded.body",
            (record.id, getattr(record, column), body),
        )
    except sqlcipher3.IntegrityError as error:
        raise RecordNotFoundError(column.removesuffix("_id")) from error
    return AuditAction.EDITED if stored_rows else AuditAction.ADDED


def set_deletion_time(
    connection: sqlcipher3.Connection, record: Record, time: datetime.datetime | None
) -> bool:
    """Soft-delete `record` at `time`, or restore it if None. Return whether its row changed."""
    table, _ = _TABLES_BY_TYPE[type(record)]
    update = f"UPDATE {table} SET deleted = ? WHERE id = ? AND (deleted IS NULL) = ?"
    timestamp = time.isoformat() if time else None
    return connection.execute(update, (timestamp, record.id, bool(time))).rowcount > 0


def _select_records[R: Record](
    database: Database, record_type: type[R], condition: str, *values: object
) -> list[R]:
    table, _ = _TABLES_BY_TYPE[record_type]
    rows = database.fetch_rows(f"SELECT body FROM {table} WHERE {condition}", *values)
    return [_decode_record(database, body, record_type) for (body,) in rows]


def _decode_record[R: Record](database: Database, body: bytes, record_type: type[R]) -> R:
    with translate_storage_errors():
        return msgspec.msgpack.decode(database.verify_checksum(body), type=record_type)


def encode_record(record: object) -> bytes:
    """Return `record` as MessagePack. Raises TypeError if a field has the wrong type."""
    # Via builtins, because MessagePack's own timestamps lose the time zone.
    builtins = msgspec.to_builtins(record, enc_hook=_convert_numpy_scalar, builtin_types=(bytes,))
    try:
        body = msgspec.msgpack.encode(builtins)
        # A value of the wrong type must fail now instead of making the row unreadable.
        msgspec.msgpack.decode(body, type=type(record))
    except UnicodeEncodeError as error:
        raise TeqaError("The text holds a broken character, so it was not saved.") from error
    except msgspec.ValidationError as error:
        raise TypeError(f"Cannot store this {type(record).__name__}: {error}") from error
    return body


def _convert_numpy_scalar(number: Any) -> object:
    return number.tolist()
