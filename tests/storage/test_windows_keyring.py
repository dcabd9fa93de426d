import keyring
import pytest

from teqa_gui.errors import TeqaError
from teqa_gui.storage import accounts, keyring_store
from teqa_gui.storage.clinic_directory import read_clinic_keys
from tests.factories import PASSPHRASE
from tests.storage.fake_keyring import install_windows_keyring

NEW_PASSPHRASE = "a new passphrase"


@pytest.fixture
def win32cred(monkeypatch):
    return install_windows_keyring(monkeypatch)


def assert_only_local_key(win32cred, directory, passphrase):
    [credential] = win32cred.credentials.values()
    expected_key = read_clinic_keys(directory).derive_private_key(passphrase).hex()
    assert credential["CredentialBlob"].decode("utf-16") == expected_key
    assert credential["Persist"] == win32cred.CRED_PERSIST_LOCAL_MACHINE


def test_passphrase_change_leaves_only_the_new_key(win32cred, disk_clinic, clinic_directory):
    keyring_store.store_key(clinic_directory, PASSPHRASE)
    with keyring_store.update_key_after_change(clinic_directory, NEW_PASSPHRASE):
        accounts.change_passphrase(disk_clinic, PASSPHRASE, NEW_PASSPHRASE)
    assert_only_local_key(win32cred, clinic_directory, NEW_PASSPHRASE)
    keyring_store.delete_key(clinic_directory)
    assert win32cred.credentials == {}


def test_unlock_replaces_roaming_and_stale_credentials(win32cred, disk_clinic, clinic_directory):
    keys = read_clinic_keys(clinic_directory)
    for passphrase in ("an earlier passphrase", PASSPHRASE):
        keyring.get_keyring().set_password(
            "TEQA", keys.salt.hex(), keys.derive_private_key(passphrase).hex()
        )
    assert len(win32cred.credentials) == 2
    disk_clinic.close()
    keyring_store.open_with_stored_key(clinic_directory).close()
    assert_only_local_key(win32cred, clinic_directory, PASSPHRASE)


def test_revoked_key_is_deleted(win32cred, disk_clinic, clinic_directory):
    keyring_store.store_key(clinic_directory, PASSPHRASE)
    accounts.change_passphrase(disk_clinic, PASSPHRASE, NEW_PASSPHRASE)
    disk_clinic.close()
    assert (keyring_store.open_with_stored_key(clinic_directory), win32cred.credentials) == (
        None,
        {},
    )


@pytest.mark.parametrize("function_name", ["CredRead", "CredWrite", "CredDelete"])
def test_win32_errors_are_reported_and_never_block_access(
    win32cred, disk_clinic, clinic_directory, function_name
):
    keyring_store.store_key(clinic_directory, PASSPHRASE)
    win32cred.failing_function = function_name
    with keyring_store.update_key_after_change(clinic_directory, NEW_PASSPHRASE):
        accounts.change_passphrase(disk_clinic, PASSPHRASE, NEW_PASSPHRASE)
    with pytest.raises(TeqaError, match="keyring"):
        keyring_store.store_key(clinic_directory, NEW_PASSPHRASE)
    disk_clinic.close()
    assert keyring_store.open_with_stored_key(clinic_directory) is None
