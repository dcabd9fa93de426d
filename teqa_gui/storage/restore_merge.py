"""What a restore carries over from the clinic it replaces.

That is its accounts, erasures, audit log and recovery journal.
"""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from copy import replace
from dataclasses import astuple, dataclass
from pathlib import Path

import sqlcipher3

from teqa_gui.domain.administration import SNAPSHOT_DIRECTORY_NAME, Snapshot
from teqa_gui.domain.entities import AuditAction
from teqa_gui.errors import DamagedBackupError, DataCorruptionError, InvalidCredentialsError
from teqa_gui.storage import (
    accounts,
    audit_log,
    journal_keys,
    json_files,
    layout,
    row_mapping,
    schema,
    snapshots,
)
from teqa_gui.storage.database import Database
from teqa_gui.storage.directory_swap import contains_clinic
from teqa_gui.storage.key_file import read_database_keys, read_key_file, read_slots, write_key_file
from teqa_gui.storage.key_slots import RECOVERY_OWNER_ID, KeyFile
from teqa_gui.storage.repository import ClinicRepository
from teqa_gui.storage.tombstones import read_tombstones

_NOT_CURRENT_MESSAGE = (
    "To replace the records on this computer, enter a passphrase or the recovery key that opens "
    "them now."
)
type _AuditRow = tuple[str, str, str, str, str | None]


@dataclass(frozen=True)
class CurrentState:
    """The replaced clinic's state. Only `keys`, `data_key` and `owner_id` survive total damage."""

    keys: KeyFile
    data_key: bytes
    owner_id: str
    """The slot owner whose secret authorized the restore."""
    names_by_id: dict[str, str]
    erased_ids: set[str]
    audit_rows: list[_AuditRow]
    journal_keys_by_id: dict[str, bytes]


def read_current_state(
    clinic_directory: Path, secret: str, scratch_directory: Path
) -> CurrentState | None:
    """Authenticate `secret` against the clinic's present keys, and read what must carry over.

    If the database is corrupt, the newest local snapshot stands in for it, unpacked into
    `scratch_directory`: every erasure and key change deletes the older ones. Returns None if there
    is no clinic, or no readable copy of its keys.
    Raises InvalidCredentialsError for any other secret.
    """
    if not contains_clinic(clinic_directory):
        return None
    local_snapshots = snapshots.list_snapshots(clinic_directory / SNAPSHOT_DIRECTORY_NAME)
    keys = _read_any_keys(clinic_directory, local_snapshots)
    if keys is None:
        return None
    states = [
        CurrentState(keys, data_key, owner_id, {}, set(), [], {})
        for owner_id, data_key in keys.unseal_data_keys(secret)
    ]
    for state in states:
        with suppress(DataCorruptionError):
            state = _read_database(state, clinic_directory / layout.DATABASE_FILE_NAME)
            if state.owner_id not in {slot.owner_id for slot in state.keys.slots}:
                raise InvalidCredentialsError(_NOT_CURRENT_MESSAGE)
            return state
    if len(states) <= keys.is_rotating:
        raise InvalidCredentialsError(_NOT_CURRENT_MESSAGE)
    for snapshot, state in itertools.product(local_snapshots, states):
        with suppress(DataCorruptionError, DamagedBackupError):
            snapshots.unpack_database(snapshot, scratch_directory)
            state = _read_database(state, scratch_directory / layout.DATABASE_FILE_NAME)
            # The key file also lists any clinician who was added after the snapshot.
            return state if keys.is_rotating else replace(state, keys=keys)
    return states[0]


def apply_current_state(database: Database, state: CurrentState, description: str) -> None:
    """Carry `state` into the restored `database`, and audit the restore as `description`."""
    database.apply_migrations(schema.MIGRATIONS)
    current_rows, backup_rows = Counter(state.audit_rows), Counter(_read_audit_rows(database))
    missing_rows = list((current_rows - backup_rows).elements())
    # A backup from another computer can be ahead of this clinic, and then its accounts are newer.
    is_backup_ahead = (
        bool(current_rows)
        and _has_account_change(backup_rows - current_rows)
        and not _has_account_change(missing_rows)
    )
    is_same_clinic = read_database_keys(database).salt == state.keys.salt
    names_by_id = _read_names(database) | state.names_by_id
    if is_same_clinic and not is_backup_ahead and not state.keys.is_rotating:
        _replace_accounts(database, state, names_by_id)
    ClinicRepository(database, "").reapply_erasures(state.erased_ids)
    with database.begin_transaction() as connection:
        connection.executemany("INSERT INTO audit VALUES (NULL, ?, ?, ?, ?, ?)", missing_rows)
        name = _get_name(names_by_id, state.owner_id) or "Recovery key"
        audit_log.append_entry(connection, name, AuditAction.RESTORED, description)


def copy_journal(database: Database, state: CurrentState, clinic_directory: Path) -> None:
    """Copy beside the restored `database` each journal file whose key is still available."""
    assert database.path
    if read_database_keys(database).salt != state.keys.salt:
        return  # unsaved work belongs with its own clinic
    output_directory = database.path.with_name(layout.JOURNAL_DIRECTORY_NAME)
    for path in (clinic_directory / layout.JOURNAL_DIRECTORY_NAME).glob("*"):
        if key := state.journal_keys_by_id.get(path.name):
            journal_keys.store_key(database, path.name, key)
        # An envelope file is its own envelope path, so it is copied too.
        if key or json_files.path_exists_strict(journal_keys.get_envelope_path(path)):
            json_files.create_directory(output_directory)
            with suppress(OSError):  # an unreadable file must not prevent the restore
                json_files.write_file(output_directory / path.name, path.read_bytes())


def _replace_accounts(database: Database, state: CurrentState, names_by_id: dict[str, str]) -> None:
    """Re-encrypt under the present data key, which no replaced or removed secret unseals."""

    def write_accounts(connection: sqlcipher3.Connection) -> None:
        connection.execute("DELETE FROM clinicians")
        for slot in state.keys.slots:
            accounts.insert_account(connection, _get_name(names_by_id, slot.owner_id), slot)

    assert database.path
    if database.key == state.data_key:
        with database.begin_transaction() as connection:
            write_accounts(connection)
    else:
        database.change_key(state.data_key, write_accounts)
    write_key_file(database.path.parent, state.keys)


def _has_account_change(rows: Iterable[_AuditRow]) -> bool:
    return any(accounts.is_account_change(description) for _, _, _, description, _ in rows)


def _get_name(names_by_id: dict[str, str], owner_id: str) -> str:
    """An account that is newer than every readable database gets a placeholder name."""
    default = "" if owner_id == RECOVERY_OWNER_ID else f"Clinician {owner_id[:6]}"
    return names_by_id.get(owner_id, default)


def _read_any_keys(clinic_directory: Path, local_snapshots: Sequence[Snapshot]) -> KeyFile | None:
    with suppress(DataCorruptionError):
        return read_key_file(clinic_directory)
    for snapshot in local_snapshots:
        with suppress(DamagedBackupError):
            return snapshots.read_manifest(snapshot).keys
    return None


def _read_database(state: CurrentState, path: Path) -> CurrentState:
    json_files.require_nonempty_file(path)
    with closing(Database(path, state.data_key)) as database:
        erased_ids = read_tombstones(database)
        erased_ids -= {record.id for record in row_mapping.list_by_ids(database, erased_ids)}
        return replace(
            state,
            keys=replace(state.keys, slots=read_slots(database)),
            names_by_id=_read_names(database),
            erased_ids=erased_ids,
            audit_rows=_read_audit_rows(database),
            journal_keys_by_id=journal_keys.load_keys(database),
        )


def _read_names(database: Database) -> dict[str, str]:
    return dict(map(astuple, accounts.list_clinicians(database)))


def _read_audit_rows(database: Database) -> list[_AuditRow]:
    query = "SELECT time, clinician, action, what, patient_id FROM audit ORDER BY number"
    return database.fetch_rows(query)
