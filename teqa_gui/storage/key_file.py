"""The key file and its redundant copy. They are always written together, so either one suffices."""

from contextlib import suppress
from copy import replace
from pathlib import Path

import msgspec

from teqa_gui.domain.administration import Clinician
from teqa_gui.errors import NewerVersionError, TeqaError
from teqa_gui.storage import json_files, layout
from teqa_gui.storage.database import Database
from teqa_gui.storage.key_slots import RECOVERY_OWNER_ID, KeyFile, KeySlot


def read_key_file(clinic_directory: Path) -> KeyFile:
    """Return the key file's contents, from its copy if it is missing, corrupt or unreadable."""
    path = clinic_directory / layout.KEY_FILE_NAME
    try:
        json_files.require_nonempty_file(path)
        return json_files.read_json(path, KeyFile)
    except TeqaError as error:
        with suppress(TeqaError, OSError):
            keys = json_files.read_json(clinic_directory / layout.KEY_FILE_COPY_NAME, KeyFile)
            # The checksum does not cover the format number, so corruption can pass for an update.
            if (
                not isinstance(error, NewerVersionError)
                or msgspec.json.encode(keys) in path.read_bytes()
            ):
                return keys
        raise


def write_key_file(clinic_directory: Path, keys: KeyFile) -> None:
    """Write `keys` to the key file and to its copy, skipping one that already holds them."""
    for path in (
        clinic_directory / layout.KEY_FILE_NAME,
        clinic_directory / layout.KEY_FILE_COPY_NAME,
    ):
        with suppress(TeqaError):
            if json_files.read_json(path, KeyFile) == keys:
                continue
        json_files.write_json(path, keys)


def read_database_keys(database: Database) -> KeyFile:
    """Return the key file as it should be: its KDF parameters, with the slots in `database`."""
    assert database.path
    return replace(read_key_file(database.path.parent), slots=read_slots(database))


def read_slots(database: Database) -> tuple[KeySlot, ...]:
    """Return the key slots in `database`, which the key file mirrors."""
    rows = database.fetch_rows("SELECT id, public_key, sealed_key FROM clinicians ORDER BY rowid")
    return tuple(KeySlot(*row) for row in rows)


def list_clinicians(database: Database) -> list[Clinician]:
    """Return the owners of the key slots, oldest first, without the recovery key."""
    query = "SELECT id, name FROM clinicians WHERE id != ? ORDER BY rowid"
    return [Clinician(*row) for row in database.fetch_rows(query, RECOVERY_OWNER_ID)]
