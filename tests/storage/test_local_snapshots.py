"""The copies inside the clinic's own directory: local snapshots and the second key file."""

import base64
import os
from pathlib import Path

import pytest

from teqa_gui.domain.entities import Patient
from teqa_gui.errors import DataCorruptionError, TeqaError
from teqa_gui.storage import accounts, backups, layout, snapshots
from teqa_gui.storage.clinic_directory import open_clinic, read_clinic_keys, restore_clinic
from teqa_gui.storage.key_file import read_key_file
from teqa_gui.storage.snapshots import list_clinic_snapshots
from tests.factories import (
    PASSPHRASE,
    add_take,
    add_visit,
    flip_bit,
    raise_disk_full,
    read_directory_tree,
)

PATIENT = Patient("Bo")
OTHER_PASSPHRASE = "the second clinician's words"


@pytest.fixture
def take(disk_clinic):
    take = add_take(disk_clinic, add_visit(disk_clinic, PATIENT), {})
    disk_clinic.create_local_snapshot()
    backups.create_pre_migration_backup(disk_clinic._database)
    return take


@pytest.mark.parametrize("name", [layout.KEY_FILE_NAME, layout.KEY_FILE_COPY_NAME])
@pytest.mark.parametrize("corrupt", [Path.unlink, flip_bit, lambda path: path.write_bytes(b"")])
def test_corrupt_key_file_is_repaired_at_unlock(disk_clinic, clinic_directory, name, corrupt):
    disk_clinic.close()
    expected = (clinic_directory / name).read_bytes()
    corrupt(clinic_directory / name)
    open_clinic(clinic_directory, PASSPHRASE).close()
    assert (clinic_directory / name).read_bytes() == expected


def test_no_flipped_bit_in_the_key_file_loses_the_keys(disk_clinic, clinic_directory):
    expected = read_key_file(clinic_directory)
    original = (clinic_directory / layout.KEY_FILE_NAME).read_bytes()
    for bit_index in range(8 * len(original)):
        corrupted = bytearray(original)
        corrupted[bit_index // 8] ^= 1 << bit_index % 8
        (clinic_directory / layout.KEY_FILE_NAME).write_bytes(corrupted)
        assert read_key_file(clinic_directory) == expected


@pytest.mark.parametrize(
    "names",
    [
        [layout.DATABASE_FILE_NAME],
        [layout.DATABASE_FILE_NAME, layout.KEY_FILE_NAME, layout.KEY_FILE_COPY_NAME],
    ],
)
def test_local_snapshot_restores_a_clinic_with_its_audio(
    disk_clinic, clinic_directory, take, names
):
    disk_clinic.close()
    for name in names:
        (clinic_directory / name).unlink()
    assert (
        restore_clinic(clinic_directory, list_clinic_snapshots(clinic_directory)[0], PASSPHRASE)
        == 0
    )
    with open_clinic(clinic_directory, PASSPHRASE) as clinic:
        assert clinic.load_recording(take.id).duration == 1


def test_restoring_an_old_snapshot_leaves_newer_ones_restorable(
    disk_clinic, clinic_directory, take
):
    later_take = add_take(disk_clinic, add_visit(disk_clinic, PATIENT, day=2), {})
    disk_clinic.create_local_snapshot()
    disk_clinic.close()
    restore_clinic(clinic_directory, list_clinic_snapshots(clinic_directory)[-1], PASSPHRASE)
    assert (
        restore_clinic(clinic_directory, list_clinic_snapshots(clinic_directory)[0], PASSPHRASE)
        == 0
    )
    with open_clinic(clinic_directory, PASSPHRASE) as clinic:
        assert clinic.load_recording(later_take.id).duration == 1


def test_erasure_reaches_local_snapshots(disk_clinic, clinic_directory, take, tmp_path):
    disk_clinic.erase_record(PATIENT)
    [only_snapshot] = list_clinic_snapshots(clinic_directory)
    chunk_names = {path.name for path in clinic_directory.glob("*/pieces/*/*")}
    assert chunk_names == set(snapshots.read_manifest(only_snapshot).database_chunks)
    restore_clinic(tmp_path / "other", only_snapshot, PASSPHRASE)
    with open_clinic(tmp_path / "other", PASSPHRASE) as clinic:
        assert not clinic.has_record(Patient, PATIENT.id)


def test_erasure_in_a_corrupt_clinic_spares_its_snapshots(disk_clinic, clinic_directory, take):
    expected = list_clinic_snapshots(clinic_directory)
    flip_bit(clinic_directory / layout.DATABASE_FILE_NAME)
    with pytest.raises(DataCorruptionError):
        disk_clinic.erase_record(PATIENT)
    assert list_clinic_snapshots(clinic_directory) == expected


@pytest.mark.parametrize("change", ["passphrase", "removal", "recovery key"])
def test_no_file_keeps_a_slot_of_a_retired_secret(disk_clinic, clinic_directory, take, change):
    accounts.add_clinician(disk_clinic, PASSPHRASE, "Zoë", OTHER_PASSPHRASE)
    disk_clinic.create_local_snapshot()
    old_slots = [
        base64.b64encode(slot.sealed_key) for slot in read_clinic_keys(clinic_directory).slots
    ]
    assert all(
        slot in b"".join(read_directory_tree(clinic_directory / "snapshots").values())
        for slot in old_slots
    )
    if change == "passphrase":
        accounts.change_passphrase(disk_clinic, PASSPHRASE, "quite another passphrase")
    elif change == "removal":
        accounts.revoke_clinician(disk_clinic, PASSPHRASE, disk_clinic.list_clinicians()[1])
    else:
        accounts.replace_recovery_key(disk_clinic, PASSPHRASE)
    assert not any(
        slot in b"".join(read_directory_tree(clinic_directory).values()) for slot in old_slots
    )
    [only_snapshot] = list_clinic_snapshots(clinic_directory)
    assert snapshots.read_manifest(only_snapshot).keys == read_clinic_keys(clinic_directory)
    chunk_names = {path.name for path in clinic_directory.glob("*/pieces/*/*")}
    assert chunk_names == set(snapshots.read_manifest(only_snapshot).database_chunks)


def test_failed_snapshot_frees_the_space_it_took(disk_clinic, clinic_directory, monkeypatch):
    add_visit(disk_clinic, PATIENT, notes="x" * 600_000)
    real_fsync = os.fsync

    def fsync_until_full(descriptor):
        chunk_count = len(list(clinic_directory.glob("snapshots/pieces/*/*")))
        (raise_disk_full if chunk_count > 1 else real_fsync)(descriptor)

    monkeypatch.setattr(os, "fsync", fsync_until_full)
    with pytest.raises(TeqaError, match="disk is full"):
        disk_clinic.create_local_snapshot()
    assert read_directory_tree(clinic_directory / "snapshots") == {}
