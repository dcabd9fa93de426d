"""Encryption of on-screen text for the duration of a lock."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec

from teqa_gui.domain.entities import Preference
from teqa_gui.errors import RecordNotFoundError, TeqaError
from teqa_gui.storage import encrypted_frames, row_mapping
from teqa_gui.storage.repository import ClinicRepository

# Unlike the data key, a key inside the database survives an unlock with the recovery key.
_KEY_PREFERENCE = "lock key"


class SealedText:
    """Strings that, once sealed, can be read only through the unlocked clinic."""

    def __init__(self, strings: Sequence[str]) -> None:
        self._data = msgspec.msgpack.encode(strings)
        self._is_sealed = False

    def seal(self, clinic: ClinicRepository) -> None:
        """Encrypt the strings. If no key can be stored, as on a full disk, they stay readable."""
        with suppress(TeqaError):
            if not self._is_sealed:
                self._data = encrypted_frames.encrypt_frame(
                    _get_or_create_key(clinic), 0, self._data
                )
                self._is_sealed = True

    def read_strings(self, clinic: ClinicRepository) -> list[str]:
        """Return the strings, using the key of the clinic that sealed them.

        Raises RecordNotFoundError if `clinic` lacks that key, as after restoring an older backup.
        """
        data = self._data
        if self._is_sealed:
            key = clinic.get_record(Preference, _KEY_PREFERENCE).value
            data = b"".join(encrypted_frames.decrypt_frames(key, data))
            if not data:
                raise RecordNotFoundError("key")
        return msgspec.msgpack.decode(data, type=list[str])


def _get_or_create_key(clinic: ClinicRepository) -> bytes:
    with clinic._database.begin_transaction() as connection:  # not audited: it is no user's edit
        if not clinic.has_record(Preference, _KEY_PREFERENCE):
            preference = Preference(_KEY_PREFERENCE, encrypted_frames.generate_key())
            row_mapping.upsert_row(connection, preference)
        return clinic.get_record(Preference, _KEY_PREFERENCE).value
