"""The accounts of an on-disk clinic. Each call that takes a secret runs the slow KDF.

The database is authoritative and the key file mirrors it, so a slot inserted into that file never
receives a later key. Retiring a secret rotates the data key, so that neither the secret nor an old
key file opens later data.
"""

from contextlib import suppress
from copy import replace

import sqlcipher3
from msgspec.structs import astuple

from teqa_gui.domain.administration import Clinician
from teqa_gui.domain.entities import AuditAction
from teqa_gui.domain.ids import generate_id
from teqa_gui.errors import InvalidCredentialsError, TeqaError
from teqa_gui.formatting import fold_text
from teqa_gui.storage import audit_log, backups, encrypted_frames, key_slots
from teqa_gui.storage.database import Database
from teqa_gui.storage.key_file import list_clinicians, read_database_keys, write_key_file
from teqa_gui.storage.key_slots import RECOVERY_OWNER_ID, KeySlot
from teqa_gui.storage.repository import ClinicRepository

_OWN_PASSPHRASE_DESCRIPTION, _RECOVERY_KEY_DESCRIPTION = "own passphrase", "recovery key"
RECOVERED_PASSPHRASE_DESCRIPTION = "passphrase, by the recovery key"
_SECRET_CHANGE_DESCRIPTIONS = (
    _OWN_PASSPHRASE_DESCRIPTION,
    _RECOVERY_KEY_DESCRIPTION,
    RECOVERED_PASSPHRASE_DESCRIPTION,
)


def find_clinician_by_name(database: Database, name: str) -> Clinician | None:
    """Return the clinician called `name`, ignoring case and accents."""
    clinicians = list_clinicians(database)
    return next((item for item in clinicians if fold_text(item.name) == fold_text(name)), None)


def verify_passphrase(clinic: ClinicRepository, passphrase: str) -> Clinician:
    """Return the clinician who unlocked `clinic`, or raise InvalidCredentialsError."""
    clinician = find_clinician_by_name(clinic._database, clinic.clinician_name)
    keys = read_database_keys(clinic._database)
    slots = keys.find_matching_slots(keys.derive_private_key(passphrase))
    if not clinician or clinician.id not in {slot.owner_id for slot in slots}:
        raise InvalidCredentialsError(f"That is not the passphrase of {clinic.clinician_name}.")
    return clinician


def add_clinician(
    clinic: ClinicRepository, own_passphrase: str, name: str, passphrase: str
) -> None:
    """Add the account `name` with `passphrase`, authorized by `own_passphrase`."""
    database, name = clinic._database, validate_clinician_name(name)
    verify_passphrase(clinic, own_passphrase)
    if find_clinician_by_name(database, name):
        raise TeqaError("There is already a clinician of that name.")
    slot = KeySlot.seal_data_key(
        database.key, generate_id(), _derive_unused_public_key(database, passphrase)
    )
    with database.begin_transaction() as connection:
        insert_account(connection, name, slot)
        audit_log.append_entry(
            connection, clinic.clinician_name, AuditAction.ADDED, f"clinician {name}"
        )
    sync_key_files(database)


def change_passphrase(
    clinic: ClinicRepository, current_passphrase: str, new_passphrase: str
) -> None:
    """Replace the current clinician's passphrase, and rotate the data key."""
    clinician = verify_passphrase(clinic, current_passphrase)
    set_passphrase(clinic, clinician, new_passphrase, _OWN_PASSPHRASE_DESCRIPTION)


def set_passphrase(
    clinic: ClinicRepository, clinician: Clinician, passphrase: str, audit_description: str
) -> None:
    """Replace the passphrase of `clinician` without authorization, and rotate the data key."""
    public_key = _derive_unused_public_key(
        clinic._database, passphrase, exempt_owner_id=clinician.id
    )
    _rotate_data_key(clinic, clinician.id, public_key, AuditAction.EDITED, audit_description)


def revoke_clinician(clinic: ClinicRepository, own_passphrase: str, clinician: Clinician) -> None:
    """Remove another clinician's account, and rotate the data key."""
    if verify_passphrase(clinic, own_passphrase) == clinician:
        raise TeqaError("Only another clinician can remove your access.")
    _rotate_data_key(clinic, clinician.id, None, AuditAction.DELETED, f"clinician {clinician.name}")


def replace_recovery_key(clinic: ClinicRepository, own_passphrase: str) -> str:
    """Rotate the data key, and return a new recovery key."""
    verify_passphrase(clinic, own_passphrase)
    recovery_key = key_slots.generate_recovery_key()
    public_key = read_database_keys(clinic._database).derive_public_key(
        key_slots.normalize_recovery_key(recovery_key)
    )
    _rotate_data_key(
        clinic, RECOVERY_OWNER_ID, public_key, AuditAction.EDITED, _RECOVERY_KEY_DESCRIPTION
    )
    return recovery_key


def validate_clinician_name(name: str) -> str:
    """Return `name` stripped, or raise TeqaError if it has no letter or digit."""
    if not fold_text(name):
        raise TeqaError("Enter a name, as it should be printed on reports.")
    return name.strip()


def insert_account(connection: sqlcipher3.Connection, name: str, slot: KeySlot) -> None:
    """Insert an account's row. The recovery key's `name` is empty."""
    connection.execute("INSERT INTO clinicians VALUES (?, ?, ?, ?)", (*astuple(slot), name))


def sync_key_files(database: Database) -> None:
    """Make both key files match `database`, which repairs one that is missing or corrupt."""
    assert database.path
    with database.acquire_lock():
        write_key_file(database.path.parent, read_database_keys(database))


def is_account_change(description: str) -> bool:
    """Return whether an audit entry's `description` is that of a change to who has access."""
    return description.startswith("clinician ") or description in _SECRET_CHANGE_DESCRIPTIONS


def _derive_unused_public_key(
    database: Database, passphrase: str, exempt_owner_id: str = ""
) -> bytes:
    key_slots.validate_passphrase(passphrase)
    keys = read_database_keys(database)
    public_key = keys.derive_public_key(passphrase)
    if any(
        slot.public_key == public_key and slot.owner_id != exempt_owner_id for slot in keys.slots
    ):
        raise TeqaError("That passphrase cannot be used. Choose another.")
    return public_key


def _rotate_data_key(
    clinic: ClinicRepository,
    owner_id: str,
    public_key: bytes | None,
    action: AuditAction,
    audit_description: str,
) -> None:
    """Seal a new data key to every slot. `owner_id` gets `public_key`, or is removed if None."""
    database, data_key = clinic._database, encrypted_frames.generate_key()
    assert database.path
    with backups.renew_local_snapshots(database), database.acquire_lock():
        old_keys = read_database_keys(database)
        public_keys = {slot.owner_id: slot.public_key for slot in old_keys.slots} | {
            owner_id: public_key
        }
        slots = [
            KeySlot.seal_data_key(data_key, owner, key) for owner, key in public_keys.items() if key
        ]

        def write_slots(connection: sqlcipher3.Connection) -> None:
            if public_key is None:
                connection.execute("DELETE FROM clinicians WHERE id = ?", (owner_id,))
            update = "UPDATE clinicians SET public_key = ?2, sealed_key = ?3 WHERE id = ?1"
            connection.executemany(update, map(astuple, slots))
            audit_log.append_entry(connection, clinic.clinician_name, action, audit_description)
            backups.delete_local_snapshots(database)

        # Both sets of slots are written first, so that either database opens after a crash.
        try:
            write_key_file(database.path.parent, replace(old_keys, slots=(*slots, *old_keys.slots)))
            database.change_key(data_key, write_slots)
        finally:
            with suppress(TeqaError):  # retried at each unlock
                sync_key_files(database)
