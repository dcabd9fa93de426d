import resource
import shutil
from copy import replace

import pytest

from teqa_gui.domain.entities import Patient
from teqa_gui.errors import DataCorruptionError, InvalidCredentialsError, TeqaError
from teqa_gui.storage import accounts, json_files, keyring_store
from teqa_gui.storage.clinic_directory import (
    create_clinic,
    open_clinic,
    read_clinic_keys,
    recover_clinic,
)
from teqa_gui.storage.database import Database
from teqa_gui.storage.key_slots import KeySlot
from tests.factories import PASSPHRASE, add_take, add_visit, read_directory_tree
from tests.storage.fake_keyring import FakeInsecureKeyring, FakeSystemKeyring, install_keyring

SECOND_PASSPHRASE = "the second clinician's words"


@pytest.fixture
def colleague(disk_clinic):
    accounts.add_clinician(disk_clinic, PASSPHRASE, "Zoë", SECOND_PASSPHRASE)
    return disk_clinic.list_clinicians()[1]


def test_each_passphrase_unlocks_as_its_owner(disk_clinic, clinic_directory, colleague):
    for name, passphrase, message in (
        ("zoe", "another passphrase", "of that name"),
        ("Cy", SECOND_PASSPHRASE, "Choose another"),
        ("Cy", "short", "at least 8"),
    ):
        with pytest.raises(TeqaError, match=message):
            accounts.add_clinician(disk_clinic, PASSPHRASE, name, passphrase)
    with pytest.raises(InvalidCredentialsError):
        accounts.add_clinician(disk_clinic, SECOND_PASSPHRASE, "Cy", "another passphrase")
    with pytest.raises(TeqaError, match="another clinician"):
        accounts.revoke_clinician(disk_clinic, PASSPHRASE, disk_clinic.list_clinicians()[0])
    disk_clinic.close()
    with open_clinic(clinic_directory, SECOND_PASSPHRASE) as clinic:
        assert clinic.clinician_name == "Zoë"


@pytest.mark.parametrize("change", ["revoked", "changed"])
def test_retired_passphrase_with_old_key_file_cannot_unlock(
    disk_clinic, clinic_directory, colleague, change
):
    take = add_take(disk_clinic, add_visit(disk_clinic, patient := Patient("Bo")), {"m1": 1.0})
    history = disk_clinic.load_patient_history(patient.id)
    old_keys = (clinic_directory / "keys.json").read_bytes()
    if change == "revoked":
        accounts.revoke_clinician(disk_clinic, PASSPHRASE, colleague)
    else:
        accounts.change_passphrase(disk_clinic, PASSPHRASE, "quite another passphrase")
    retired, current = (
        (SECOND_PASSPHRASE, PASSPHRASE) if change == "revoked" else (PASSPHRASE, SECOND_PASSPHRASE)
    )
    with pytest.raises(TeqaError, match="already open"):
        open_clinic(clinic_directory, current)
    disk_clinic.save_records(Patient("Saved afterwards"))
    disk_clinic.close()
    with pytest.raises(InvalidCredentialsError):
        open_clinic(clinic_directory, retired)
    with open_clinic(clinic_directory, current) as clinic:
        assert clinic.load_patient_history(patient.id) == history
        assert clinic.load_recording(take.id).duration == 1
        assert clinic.list_audit_entries()[1].description in (
            "clinician Zoë",
            "own passphrase",
        )
    (clinic_directory / "keys.json").write_bytes(old_keys)
    with pytest.raises(DataCorruptionError):
        open_clinic(clinic_directory, retired)


def test_injected_slot_does_not_receive_rotated_key(disk_clinic, clinic_directory, colleague):
    keys = read_clinic_keys(clinic_directory)
    injected_slot = KeySlot.seal_data_key(
        disk_clinic._database.key, "another", keys.derive_public_key("a back door")
    )
    json_files.write_json(
        clinic_directory / "keys.json", replace(keys, slots=(*keys.slots, injected_slot))
    )
    accounts.revoke_clinician(disk_clinic, PASSPHRASE, colleague)
    assert len(read_clinic_keys(clinic_directory).slots) == 2


@pytest.mark.parametrize("is_swapped", [False, True])
def test_crash_during_key_rotation_leaves_exactly_one_valid_passphrase(
    disk_clinic, clinic_directory, monkeypatch, is_swapped
):
    change_key, crashed_directory = Database.change_key, clinic_directory.with_name("crashed")

    def copy_instead_of_returning(*arguments):
        if is_swapped:
            change_key(*arguments)
        shutil.copytree(clinic_directory, crashed_directory)

    monkeypatch.setattr(Database, "change_key", copy_instead_of_returning)
    accounts.change_passphrase(disk_clinic, PASSPHRASE, SECOND_PASSPHRASE)
    valid, invalid = (
        (SECOND_PASSPHRASE, PASSPHRASE) if is_swapped else (PASSPHRASE, SECOND_PASSPHRASE)
    )
    with pytest.raises(InvalidCredentialsError):
        open_clinic(crashed_directory, invalid)
    open_clinic(crashed_directory, valid).close()
    assert len(read_clinic_keys(crashed_directory).slots) == 2


def test_full_disk_leaves_old_passphrase_valid(disk_clinic, clinic_directory):
    before = read_directory_tree(clinic_directory)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(TeqaError, match="needs room"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
        try:
            accounts.change_passphrase(disk_clinic, PASSPHRASE, SECOND_PASSPHRASE)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert read_directory_tree(clinic_directory) == before
    disk_clinic.save_records(Patient("Still works"))


def test_recovery_key_resets_any_clinician_until_replaced(clinic_directory):
    clinic, key = create_clinic(clinic_directory, "Ana", PASSPHRASE)
    with clinic:
        accounts.add_clinician(clinic, PASSPHRASE, "Zoë", SECOND_PASSPHRASE)
    with pytest.raises(TeqaError, match="Ana, Zoë"):
        recover_clinic(clinic_directory, key, "a new passphrase")
    with pytest.raises(InvalidCredentialsError):
        open_clinic(clinic_directory, key.replace("-", ""))
    with recover_clinic(clinic_directory, key, "a new passphrase", "zoe") as clinic:
        assert clinic.clinician_name == "Zoë"
        new_key = accounts.replace_recovery_key(clinic, "a new passphrase")
    with pytest.raises(InvalidCredentialsError):
        recover_clinic(clinic_directory, key, "a third passphrase", "Ana")
    open_clinic(clinic_directory, PASSPHRASE).close()
    recover_clinic(clinic_directory, new_key, "a third passphrase", "Ana").close()


def test_stored_key_unlocks_until_passphrase_changes(disk_clinic, clinic_directory, monkeypatch):
    disk_clinic.close()
    backend = install_keyring(monkeypatch, FakeSystemKeyring)
    assert keyring_store.open_with_stored_key(clinic_directory) is None
    keyring_store.store_key(clinic_directory, PASSPHRASE)
    assert PASSPHRASE not in str(backend.secrets)
    with keyring_store.open_with_stored_key(clinic_directory) as clinic:
        accounts.change_passphrase(clinic, PASSPHRASE, SECOND_PASSPHRASE)
    assert keyring_store.open_with_stored_key(clinic_directory) is None
    keyring_store.delete_key(clinic_directory)
    assert not backend.secrets


def test_insecure_keyring_is_rejected(disk_clinic, clinic_directory, monkeypatch):
    backend = install_keyring(monkeypatch, FakeInsecureKeyring)
    with pytest.raises(TeqaError, match="no secure keyring"):
        keyring_store.store_key(clinic_directory, PASSPHRASE)
    assert not backend.secrets
