"""Creating, unlocking and restoring an on-disk clinic. These are slow: call them from a job."""

from contextlib import ExitStack, closing, suppress
from copy import replace
from pathlib import Path

import platformdirs

from teqa_gui.atomic_write import remove_file
from teqa_gui.domain.administration import Snapshot
from teqa_gui.domain.ids import generate_id
from teqa_gui.errors import (
    BackupSecretRequiredError,
    DataCorruptionError,
    InvalidCredentialsError,
    TeqaError,
)
from teqa_gui.storage import (
    accounts,
    backup_config,
    backups,
    encrypted_frames,
    journal_keys,
    json_files,
    key_slots,
    restore_merge,
    schema,
    snapshots,
)
from teqa_gui.storage.audio_store import list_audio_files
from teqa_gui.storage.database import Database
from teqa_gui.storage.directory_swap import (
    contains_clinic,
    finish_interrupted_swap,
    is_swap_pending,
    stage_directory,
)
from teqa_gui.storage.key_file import read_key_file, write_key_file
from teqa_gui.storage.key_slots import RECOVERY_OWNER_ID, KeyFile, KeySlot
from teqa_gui.storage.layout import DATABASE_FILE_NAME
from teqa_gui.storage.repository import ClinicRepository

_WRONG_PASSPHRASE_MESSAGE = "That passphrase does not unlock this clinic."


def get_default_clinic_directory() -> Path:
    """Return the clinic's directory in the user's data directory."""
    return platformdirs.user_data_path("TEQA", appauthor=False) / "clinic"


def clinic_exists(clinic_directory: Path) -> bool:
    """Return whether any of a clinic's files exists, so that a damaged one is not replaced."""
    return is_swap_pending(clinic_directory) or contains_clinic(clinic_directory)


def create_clinic(
    clinic_directory: Path, clinician_name: str, passphrase: str
) -> tuple[ClinicRepository, str]:
    """Return a new, unlocked clinic and its recovery key, which is not stored anywhere."""
    clinician_name = accounts.validate_clinician_name(clinician_name)
    key_slots.validate_passphrase(passphrase)
    if clinic_exists(clinic_directory):
        raise TeqaError("There is already a clinic in that folder.")
    data_key = encrypted_frames.generate_key()
    recovery_key = key_slots.generate_recovery_key()
    keys = KeyFile.create_empty()
    clinician_slot = KeySlot.seal_data_key(
        data_key, generate_id(), keys.derive_public_key(passphrase)
    )
    recovery_slot = KeySlot.seal_data_key(
        data_key,
        RECOVERY_OWNER_ID,
        keys.derive_public_key(key_slots.normalize_recovery_key(recovery_key)),
    )
    with (
        stage_directory(clinic_directory) as staging_directory,
        closing(Database(staging_directory / DATABASE_FILE_NAME, data_key)) as database,
    ):
        database.apply_migrations(schema.MIGRATIONS)
        with database.begin_transaction() as connection:
            accounts.insert_account(connection, clinician_name, clinician_slot)
            accounts.insert_account(connection, "", recovery_slot)
        write_key_file(staging_directory, replace(keys, slots=(clinician_slot, recovery_slot)))
    database = Database(clinic_directory / DATABASE_FILE_NAME, data_key)
    return ClinicRepository(database, clinician_name), recovery_key


def open_clinic(clinic_directory: Path, passphrase: str) -> ClinicRepository:
    """Unlock the clinic as the clinician whose passphrase this is."""
    return open_clinic_with_key(
        clinic_directory, read_clinic_keys(clinic_directory).derive_private_key(passphrase)
    )


def open_clinic_with_key(clinic_directory: Path, private_key: bytes) -> ClinicRepository:
    """Like `open_clinic`, with the private key that the passphrase derives."""
    with ExitStack() as on_failure:
        database, owner_id = _unlock_database(
            clinic_directory, private_key, _WRONG_PASSPHRASE_MESSAGE
        )
        on_failure.callback(database.close)
        names = [
            account.name for account in accounts.list_clinicians(database) if account.id == owner_id
        ]
        if not names:
            raise InvalidCredentialsError(_WRONG_PASSPHRASE_MESSAGE)
        clinic = _migrate_and_clean_up(database, names[0], private_key)
        on_failure.pop_all()
    return clinic


def recover_clinic(
    clinic_directory: Path, recovery_key: str, new_passphrase: str, clinician_name: str = ""
) -> ClinicRepository:
    """Unlock the clinic as the named clinician, or its only one, and replace her passphrase."""
    key_slots.validate_passphrase(new_passphrase)
    private_key = read_clinic_keys(clinic_directory).derive_private_key(
        key_slots.normalize_recovery_key(recovery_key)
    )
    error_message = "That is not this clinic's recovery key."
    with ExitStack() as on_failure:
        database, owner_id = _unlock_database(clinic_directory, private_key, error_message)
        on_failure.callback(database.close)
        if owner_id != RECOVERY_OWNER_ID:
            raise InvalidCredentialsError(error_message)
        clinicians = accounts.list_clinicians(database)
        clinician = accounts.find_clinician_by_name(database, clinician_name)
        clinician = clinicians[0] if len(clinicians) == 1 else clinician
        if not clinician:
            names = ", ".join(account.name for account in clinicians)
            raise TeqaError(f"Enter your name as this clinic knows it: {names}.")
        clinic = _migrate_and_clean_up(database, clinician.name, private_key)
        accounts.set_passphrase(
            clinic, clinician, new_passphrase, accounts.RECOVERED_PASSPHRASE_DESCRIPTION
        )
        on_failure.pop_all()
    return clinic


def restore_clinic(
    clinic_directory: Path, snapshot: Snapshot, secret: str, backup_secret: str = ""
) -> int:
    """Restore `snapshot` into `clinic_directory`, and return the number of lost recordings.

    A clinic already there is renamed, never deleted. `secret` must then be one of its current
    passphrases or its recovery key, and its accounts, erasures and audit log carry over.
    `backup_secret` is needed only if `secret` does not open `snapshot`.
    """
    backup_keys = snapshots.read_manifest(snapshot).keys
    with stage_directory(clinic_directory) as staging_directory:
        _require_not_in_use(clinic_directory)
        state = restore_merge.read_current_state(clinic_directory, secret, staging_directory)
        data_key = _unseal_backup_key(backup_keys, state, [secret, backup_secret])
        snapshots.unpack_database(snapshot, staging_directory)
        write_key_file(staging_directory, backup_keys)
        with closing(Database(staging_directory / DATABASE_FILE_NAME, data_key)) as database:
            database.needs_migration(schema.MIGRATIONS)
            database.check_integrity()
            if state:
                description = f"records to the backup of {snapshot.time:%Y-%m-%d %H:%M}"
                restore_merge.apply_current_state(database, state, description)
                restore_merge.copy_journal(database, state, clinic_directory)
            audio_files = list_audio_files(database)
        lost_count = snapshots.unpack_audio(
            snapshot, audio_files, staging_directory, clinic_directory
        )
        config = backup_config.read_config(clinic_directory)
        backup_config.write_config(
            staging_directory, config.add_restored_directory(snapshot.directory)
        )
        _require_not_in_use(clinic_directory)
    return lost_count


def read_clinic_keys(clinic_directory: Path) -> KeyFile:
    """Return the key file, after completing or rolling back an interrupted restore."""
    finish_interrupted_swap(clinic_directory)
    if not clinic_exists(clinic_directory):
        raise TeqaError("There is no clinic in that folder.")
    stored_keys = read_key_file(clinic_directory)
    json_files.require_nonempty_file(clinic_directory / DATABASE_FILE_NAME)
    return stored_keys


def _unseal_backup_key(
    backup_keys: KeyFile, state: restore_merge.CurrentState | None, secrets: list[str]
) -> bytes:
    # An identical slot proves an unchanged data key, which serves a clinician added since.
    if state and not state.keys.is_rotating and set(backup_keys.slots) & set(state.keys.slots):
        return state.data_key
    for secret in filter(None, secrets):
        for _, data_key in backup_keys.unseal_data_keys(secret):
            return data_key
    if state:
        raise BackupSecretRequiredError(
            "This backup was made with other passphrases. Also enter a passphrase or the recovery "
            "key as it was on that day."
        )
    raise InvalidCredentialsError("That is not a passphrase or the recovery key of this backup.")


def _unlock_database(
    clinic_directory: Path, private_key: bytes, error_message: str
) -> tuple[Database, str]:
    keys = read_clinic_keys(clinic_directory)
    slots = keys.find_matching_slots(private_key)
    for slot in slots:
        with suppress(DataCorruptionError):
            data_key = slot.unseal_data_key(private_key)
            return Database(clinic_directory / DATABASE_FILE_NAME, data_key), slot.owner_id
    # While the data key changes the file holds two sets of slots, and only one set fits.
    if len(slots) > keys.is_rotating:
        raise DataCorruptionError
    raise InvalidCredentialsError(error_message)


def _migrate_and_clean_up(
    database: Database, clinician_name: str, private_key: bytes
) -> ClinicRepository:
    """Apply pending migrations after a backup, and remove what a crash left."""
    assert database.path
    if database.needs_migration(schema.MIGRATIONS):
        backups.create_pre_migration_backup(database)
        database.apply_migrations(schema.MIGRATIONS)
    clinic = ClinicRepository(database, clinician_name)
    with suppress(TeqaError, OSError):  # a clinic on a full or read-only disk must still open
        remove_file(database.path.with_suffix(".new"))
        accounts.sync_key_files(database)
        clinic.remove_orphaned_audio()
    with suppress(TeqaError, OSError):  # an envelope that is not imported remains for next time
        journal_keys.import_envelopes(database, private_key)
    return clinic


def _require_not_in_use(clinic_directory: Path) -> None:
    if json_files.path_exists_strict(clinic_directory / DATABASE_FILE_NAME):
        with suppress(DataCorruptionError):  # SQLite checks the file lock before the key
            Database(clinic_directory / DATABASE_FILE_NAME, encrypted_frames.generate_key()).close()
