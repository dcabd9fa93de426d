"""Stores a clinician's private key in the system keyring. The passphrase is never stored."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import keyring
from keyring.backend import KeyringBackend

from teqa_gui.errors import InvalidCredentialsError, TeqaError
from teqa_gui.storage.clinic_directory import open_clinic_with_key, read_clinic_keys
from teqa_gui.storage.repository import ClinicRepository

_SERVICE_NAME = "TEQA"
# Only the operating systems' own stores: third-party backends may write secrets to a plain file.
_TRUSTED_BACKEND_MODULES = {
    f"keyring.backends.{name}"
    for name in ("Windows", "macOS", "SecretService", "libsecret", "kwallet")
}


def store_key(clinic_directory: Path, passphrase: str) -> None:
    """Store the private key derived from `passphrase`, replacing any earlier key of the clinic."""
    _write_key(clinic_directory, read_clinic_keys(clinic_directory).derive_private_key(passphrase))


def delete_key(clinic_directory: Path) -> None:
    """Delete the clinic's key from the keyring, if it is there."""
    message = "The system's keyring is locked or failed, so the key is still in it."
    with _access_keyring(clinic_directory, message) as (backend, account):
        if backend.get_password(_SERVICE_NAME, account):
            backend.delete_password(_SERVICE_NAME, account)


def open_with_stored_key(clinic_directory: Path) -> ClinicRepository | None:
    """Unlock the clinic with the stored key. Return None if the key is absent or revoked."""
    if not (private_key := _read_key(clinic_directory)):
        return None
    try:
        clinic = open_clinic_with_key(clinic_directory, private_key)
    except InvalidCredentialsError:
        with suppress(TeqaError):  # a revoked key would still open older backups
            delete_key(clinic_directory)
        return None
    # On Windows, version 0.1.0 left roaming credentials and copies of replaced keys.
    if hasattr(_get_backend(), "persist"):
        with suppress(TeqaError):
            _write_key(clinic_directory, private_key)
    return clinic


def get_key_owner_ids(clinic_directory: Path) -> set[str]:
    """Return the ids of the clinicians whose key slots the stored key opens."""
    return _find_slot_owners(clinic_directory, _read_key(clinic_directory))


@contextmanager
def update_key_after_change(clinic_directory: Path, new_passphrase: str) -> Iterator[None]:
    """Wrap a passphrase change, and replace the stored key if it was that clinician's."""
    owner_ids: set[str] = set()
    # A keyring error must neither prevent the change nor report it as failed.
    with suppress(TeqaError):
        owner_ids = get_key_owner_ids(clinic_directory)
    yield
    with suppress(TeqaError):
        private_key = read_clinic_keys(clinic_directory).derive_private_key(new_passphrase)
        if owner_ids & _find_slot_owners(clinic_directory, private_key):
            _write_key(clinic_directory, private_key)


def _find_slot_owners(directory: Path, private_key: bytes | None) -> set[str]:
    slots = read_clinic_keys(directory).find_matching_slots(private_key) if private_key else []
    return {slot.owner_id for slot in slots}


def _read_key(directory: Path) -> bytes | None:
    with suppress(TeqaError), _access_keyring(directory) as (backend, account):
        return bytes.fromhex(backend.get_password(_SERVICE_NAME, account) or "") or None
    return None


def _write_key(directory: Path, private_key: bytes) -> None:
    # The Windows backend's set_password copies the existing credential to a second target name.
    delete_key(directory)
    with _access_keyring(directory) as (backend, account):
        backend.set_password(_SERVICE_NAME, account, private_key.hex())


@contextmanager
def _access_keyring(
    directory: Path,
    error_message: str = "The system's keyring is locked, or refused to keep the key.",
) -> Iterator[tuple[KeyringBackend, str]]:
    """Yield the backend and the clinic's account name, and raise its errors as TeqaError."""
    backend, account = _get_backend(), read_clinic_keys(directory).salt.hex()
    try:
        yield backend, account
    except Exception as error:  # pywintypes.error and D-Bus errors are not KeyringErrors
        raise TeqaError(error_message) from error


def _get_backend() -> KeyringBackend:
    default_backend = keyring.get_keyring()
    for backend in getattr(default_backend, "backends", [default_backend]):
        if type(backend).__module__ in _TRUSTED_BACKEND_MODULES:
            if hasattr(backend, "persist"):  # Windows, whose default roams with the profile
                backend.persist = "local machine"
            return backend
    raise TeqaError("This computer has no secure keyring, so the passphrase cannot be remembered.")
