"""The audit log. It identifies patients only by id, so an erasure leaves no name in it."""

import datetime
from functools import cache, partial

import sqlcipher3

from teqa_gui.domain.administration import AuditEntry
from teqa_gui.domain.entities import AuditAction, Patient, get_local_time
from teqa_gui.storage import row_mapping
from teqa_gui.storage.database import Database

# Notes are saved as they are typed, which would otherwise flood the log.
_COALESCED_ACTIONS = (AuditAction.EDITED, AuditAction.VIEWED)
_COALESCING_INTERVAL = datetime.timedelta(minutes=5)


def append_entry(
    connection: sqlcipher3.Connection,
    clinician_name: str,
    action: AuditAction,
    description: str,
    patient_id: str | None = None,
) -> None:
    """Append an entry, unless it repeats a patient's edit or view of the last five minutes."""
    row = clinician_name, str(action), description, patient_id
    if action in _COALESCED_ACTIONS and patient_id:
        query = "SELECT time, clinician, action, what, patient_id FROM audit ORDER BY number DESC"
        for time, *last_row in connection.execute(f"{query} LIMIT 1").fetchall():
            elapsed = abs(get_local_time() - datetime.datetime.fromisoformat(time))
            if tuple(last_row) == row and elapsed < _COALESCING_INTERVAL:
                return
    connection.execute(
        "INSERT INTO audit VALUES (NULL, ?, ?, ?, ?, ?)", (get_local_time().isoformat(), *row)
    )


def list_entries(
    database: Database,
    patient_id: str | None = None,
    *,
    before_number: int | None = None,
    limit: int = -1,
) -> list[AuditEntry]:
    """Return the clinic's or one patient's entries below `before_number`, newest first."""
    filters = {"patient_id = ?": patient_id, "number < ?": before_number}
    filters = {condition: value for condition, value in filters.items() if value is not None}
    query = f"SELECT * FROM audit WHERE {' AND '.join(['TRUE', *filters])} ORDER BY number DESC"
    rows = database.fetch_rows(f"{query} LIMIT ?", *filters.values(), limit)
    find_patient = cache(partial(row_mapping.find_by_id, database, Patient))
    parse_time = datetime.datetime.fromisoformat
    return [
        AuditEntry(
            number, parse_time(time), name, AuditAction(action), text, key, find_patient(key)
        )
        for number, time, name, action, text, key in rows
    ]
