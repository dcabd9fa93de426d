"""Storage of the per-file keys of the recovery journal.

While the clinic is unlocked, a key is a row of the `drafts` table. While it is locked, the key is
sealed to the public key of every key slot in an envelope file, and the next unlock imports it.
"""

from collections.abc import Iterable
from contextlib import suppress
from itertools import batched
from pathlib import Path

import sqlcipher3
from cryptography.exceptions import InvalidTag

from teqa_gui.atomic_write import remove_file, rename_path
from teqa_gui.storage import json_files, layout
from teqa_gui.storage.database import Database
from teqa_gui.storage.key_slots import KeyFile, KeySlot

QUARANTINE_DIRECTORY = "damaged"
_ENVELOPE_SUFFIX = ".key"
_SEALED_KEY_BYTES = 80  # X25519 encapsulated key (32), ciphertext (32) and GCM tag (16)
_QUARANTINE_PREFIX = f"{QUARANTINE_DIRECTORY}/"


def get_envelope_path(journal_path: Path) -> Path:
    """Return the path of the envelope file, which exists only until its key is imported."""
    return journal_path.with_suffix(_ENVELOPE_SUFFIX)


def write_envelope(journal_path: Path, key: bytes, key_file: KeyFile) -> None:
    """Seal `key` to every slot of `key_file`.

    The envelope has no header and holds each sealed key twice, so that one damaged byte cannot
    make the journal file unreadable.
    """
    slots = (
        KeySlot.seal_data_key(key, journal_path.name, slot.public_key) for slot in key_file.slots
    )
    json_files.write_file(
        get_envelope_path(journal_path), 2 * b"".join(slot.sealed_key for slot in slots)
    )


def import_envelopes(database: Database, private_key: bytes) -> None:
    """Move each key that `private_key` can unseal into `database`, oldest first.

    A file that was quarantined because nobody had unsealed its key becomes recoverable again.
    """
    assert database.path
    directory = database.path.with_name(layout.JOURNAL_DIRECTORY_NAME)
    envelopes = directory.rglob(f"*{_ENVELOPE_SUFFIX}")
    for envelope in sorted(envelopes, key=lambda path: path.stat().st_mtime_ns):
        if key := _unseal_envelope(envelope, private_key):
            source, target = envelope.with_suffix(""), directory / envelope.stem
            store_key(database, target.name, key)
            if source != target and json_files.path_exists_strict(source):
                rename_path(source, target)
            remove_file(envelope)


def store_key(database: Database, journal_id: str, key: bytes) -> None:
    """Insert the key of a journal file, unless it is already stored."""
    with database.begin_transaction() as connection:
        connection.execute("INSERT OR IGNORE INTO drafts VALUES (?, ?)", (journal_id, key))


def load_keys(database: Database) -> dict[str, bytes]:
    """Return the keys of the files that are not quarantined, by journal id, oldest first."""
    rows = database.fetch_rows("SELECT id, key FROM drafts ORDER BY rowid")
    return {row_id: key for row_id, key in rows if not row_id.startswith(_QUARANTINE_PREFIX)}


def delete_key(database: Database, journal_id: str) -> None:
    """Delete the key of a journal file that is not quarantined."""
    with database.begin_transaction() as connection:
        connection.execute("DELETE FROM drafts WHERE id = ?", (journal_id,))


def store_quarantined_key(
    database: Database, journal_id: str, key: bytes, record_ids: Iterable[str]
) -> None:
    """Retain the key of a damaged file until any record in `record_ids` is erased."""
    store_key(database, " ".join([_QUARANTINE_PREFIX + journal_id, *record_ids, ""]), key)


def erase_quarantined_keys(connection: sqlcipher3.Connection, record_id: str) -> None:
    """Destroy the key of each quarantined file that holds data of the record `record_id`."""
    connection.execute("DELETE FROM drafts WHERE instr(id, ?)", (f" {record_id} ",))


def _unseal_envelope(envelope: Path, private_key: bytes) -> bytes | None:
    for sealed_key in batched(envelope.read_bytes(), _SEALED_KEY_BYTES, strict=False):
        with suppress(InvalidTag, ValueError):
            return KeySlot(envelope.stem, b"", bytes(sealed_key)).unseal_data_key(private_key)
    return None
