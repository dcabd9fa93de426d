"""The ids of erased records, so that restoring a backup can erase them again.

They are stored as one preference row, which needs no schema migration. An id is random, and holds
no patient data.
"""

from collections.abc import Iterable

import msgspec

from teqa_gui.domain.entities import AuditAction, Preference
from teqa_gui.storage import row_mapping
from teqa_gui.storage.database import Database

_PREFERENCE_NAME = "erased records"


def read_tombstones(database: Database) -> set[str]:
    """Return the ids of every record that has been erased, including any imported again since."""
    preference = row_mapping.find_by_id(database, Preference, _PREFERENCE_NAME)
    record_ids = msgspec.msgpack.decode(preference.value, type=set[str]) if preference else set()
    # Releases before this preference left only the audit log, which identifies erased patients.
    query = "SELECT patient_id FROM audit WHERE action = ? AND what = 'patient'"
    return record_ids | {
        patient_id for (patient_id,) in database.fetch_rows(query, str(AuditAction.ERASED))
    }


def add_tombstones(database: Database, record_ids: Iterable[str]) -> None:
    """Store `record_ids` as erased, without an audit entry."""
    if all_ids := sorted(read_tombstones(database).union(record_ids)):
        preference = Preference(_PREFERENCE_NAME, msgspec.msgpack.encode(all_ids))
        with database.begin_transaction() as connection:
            row_mapping.upsert_row(connection, preference)
