"""The key that lets this computer open a clinic without a passphrase."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Protocol

from teqa_gui.storage.repository import ClinicRepository


class StringSetting(Protocol):
    """A per-computer preference."""

    def get_value(self) -> str:
        """Return the stored value."""

    def set_value(self, value: str) -> None:
        """Store `value`."""


@dataclass(frozen=True)
class RememberedKey:
    """The system keyring is accessed only if `setting` holds `directory`, because it may prompt."""

    directory: Path
    setting: StringSetting

    @property
    def is_enabled(self) -> bool:
        """Whether a key was stored. This does not access the keyring."""
        return self.setting.get_value() == str(self.directory)

    def is_valid(self) -> bool:
        """Return whether the stored key still belongs to a clinician."""
        return bool(_import_store().get_key_owner_ids(self.directory))

    def open_clinic(self) -> ClinicRepository | None:
        """Unlock the clinic. Return None if the key is absent or revoked."""
        return _import_store().open_with_stored_key(self.directory)

    def store_key(self, passphrase: str) -> None:
        """Store the key that is derived from `passphrase`."""
        _import_store().store_key(self.directory, passphrase)
        self.setting.set_value(str(self.directory))

    def delete_key(self) -> None:
        """Delete the stored key, if any."""
        if self.is_enabled:
            _import_store().delete_key(self.directory)
            self.setting.set_value("")

    def track_change(self, new_passphrase: str) -> AbstractContextManager[None]:
        """Wrap a passphrase change, and update the stored key if it was that clinician's."""
        if not self.is_enabled:
            return nullcontext()
        return _import_store().update_key_after_change(self.directory, new_passphrase)


def _import_store() -> ModuleType:
    """`keyring` is too slow to import at startup, so call this from a job."""
    from teqa_gui.storage import keyring_store

    return keyring_store
