import datetime
import errno
import os
import shutil
from concurrent.futures import CancelledError
from contextlib import contextmanager
from copy import replace
from pathlib import Path

import numpy as np
import pytest

from teqa_gui.domain.entities import Patient, Take
from teqa_gui.errors import DataCorruptionError, InvalidCredentialsError, TeqaError
from teqa_gui.services.erasure import describe_remaining_copies
from teqa_gui.storage import backup_config, backups, schema, snapshots
from teqa_gui.storage.clinic_directory import (
    create_clinic,
    open_clinic,
    recover_clinic,
    restore_clinic,
)
from teqa_gui.storage.directory_swap import list_replaced_clinics
from teqa_gui.storage.snapshots import find_snapshots, list_clinic_snapshots
from tests.factories import (
    PASSPHRASE,
    add_take,
    add_visit,
    flip_bit,
    list_audio_files,
    make_sawtooth,
    raise_disk_full,
    read_directory_tree,
)

PATIENT = Patient("Bo")


@pytest.fixture
def backup_root(disk_clinic, clinic_directory, tmp_path):
    (backup_root := tmp_path / "drive [1]").mkdir()
    backup_config.set_target_directory(clinic_directory, backup_root)
    return backup_root


@pytest.fixture
def take(disk_clinic):
    return add_take(disk_clinic, add_visit(disk_clinic, PATIENT, notes="better"), {"m1": 4.0})


def list_blobs(backup_root):
    return {path.name: path for path in backup_root.glob("*/pieces/*/*")}


@contextmanager
def simulate_read_errors(path, times=1_000):
    read, failures = Path.read_bytes, iter(range(1, times + 1))

    def read_or_fail(file):
        if file == path and next(failures, None):
            raise OSError(errno.EIO, "Input/output error")
        return read(file)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "read_bytes", read_or_fail)
        yield


def test_backup_and_secret_suffice_on_another_computer(clinic_directory, tmp_path):
    clinic, key = create_clinic(clinic_directory, "Ana", PASSPHRASE)
    with clinic:
        take = add_take(clinic, add_visit(clinic, PATIENT), {"m1": 4.0})
        history = clinic.load_patient_history(PATIENT.id)
        backup_config.set_target_directory(clinic_directory, tmp_path)
        assert not clinic.create_backup().last_error
    shutil.rmtree(clinic_directory)
    [snapshot] = find_snapshots(tmp_path)
    with pytest.raises(InvalidCredentialsError):
        restore_clinic(tmp_path / "one", snapshot, "a guess")
    assert not (tmp_path / "one").exists()
    assert restore_clinic(tmp_path / "one", snapshot, PASSPHRASE) == 0
    assert restore_clinic(tmp_path / "two", snapshot, key.lower()) == 0
    for restored in (
        open_clinic(tmp_path / "one", PASSPHRASE),
        recover_clinic(tmp_path / "two", key, "a new passphrase"),
    ):
        with restored:
            assert restored.load_patient_history(PATIENT.id) == history
            assert np.array_equal(restored.load_recording(take.id).samples, make_sawtooth().samples)
            assert backup_config.read_config(restored.directory) == backup_config.BackupConfig(
                "", (str(snapshot.directory),)
            )


def test_backup_writes_only_new_blobs(disk_clinic, backup_root, take):
    visits = [
        add_visit(disk_clinic, Patient(str(index)), notes="x" * 200_000) for index in range(20)
    ]
    disk_clinic.create_backup()
    before = {name: path.stat().st_mtime_ns for name, path in list_blobs(backup_root).items()}
    disk_clinic.add_take(Take(visits[0].id), make_sawtooth(2))
    disk_clinic.create_backup()
    after = {name: path.stat().st_mtime_ns for name, path in list_blobs(backup_root).items()}
    assert before.items() <= after.items()
    assert len(before) > 15 and 2 <= len(after) - len(before) <= 4


def test_concurrent_saves_leave_backup_consistent(disk_clinic, backup_root, take, tmp_path):
    def save_during_backup():
        add_take(disk_clinic, add_visit(disk_clinic, Patient("Cy"), notes="x" * 20_000), {})

    add_visit(disk_clinic, PATIENT, notes="x" * 600_000)
    assert not disk_clinic.create_backup(should_stop=save_during_backup).last_error
    assert restore_clinic(tmp_path / "other", find_snapshots(backup_root)[0], PASSPHRASE) == 0
    with open_clinic(tmp_path / "other", PASSPHRASE) as restored:
        assert restored._database.fetch_rows("PRAGMA integrity_check") == [("ok",)]
        assert len(restored.list_patients()) > 2


def test_canceled_backup_is_unlisted_and_its_blobs_are_reused(disk_clinic, backup_root, take):
    with pytest.raises(CancelledError):
        disk_clinic.create_backup(should_stop=lambda: bool(list_blobs(backup_root)))
    [blob_path] = list_blobs(backup_root).values()
    modified_time = blob_path.stat().st_mtime_ns
    assert find_snapshots(backup_root) == []
    disk_clinic.create_backup()
    assert (len(find_snapshots(backup_root)), blob_path.stat().st_mtime_ns) == (1, modified_time)


def test_backup_is_retained_after_clock_is_set_back(disk_clinic, backup_root, monkeypatch):
    disk_clinic.create_backup()
    [first] = find_snapshots(backup_root)
    monkeypatch.setattr(
        backups, "get_local_time", lambda: first.time - datetime.timedelta(days=900)
    )
    disk_clinic.save_records(PATIENT)
    disk_clinic.create_backup()
    newest, older = find_snapshots(backup_root)
    assert older == first and snapshots.read_manifest(newest) != snapshots.read_manifest(first)


@pytest.mark.parametrize("offset_days", [365, -365])
def test_history_survives_one_backup_with_a_wrong_clock(
    disk_clinic, backup_root, monkeypatch, offset_days
):
    start = datetime.datetime(2027, 6, 1, 17, tzinfo=datetime.UTC)
    times = [start + datetime.timedelta(days=day) for day in (0, 1, offset_days, *range(2, 12))]
    for time in times:
        monkeypatch.setattr(backups, "get_local_time", lambda time=time: time)
        disk_clinic.create_backup()
    assert [snapshot.time for snapshot in find_snapshots(backup_root)][:7] == times[::-1][:7]


def test_backups_under_a_stopped_clock_do_not_overwrite_each_other(
    disk_clinic, backup_root, monkeypatch
):
    time = backups.get_local_time()
    monkeypatch.setattr(backups, "get_local_time", lambda: time)
    for _ in range(5):
        disk_clinic.create_backup()
    assert [
        snapshots.read_manifest(snapshot).sequence for snapshot in find_snapshots(backup_root)
    ] == [
        5,
        4,
        3,
    ]


def test_erasure_lists_remaining_backups_and_can_delete_them(
    disk_clinic, clinic_directory, backup_root, take
):
    assert describe_remaining_copies(clinic_directory) == []
    [file] = list_audio_files(clinic_directory)
    disk_clinic.create_backup()
    disk_clinic.erase_record(PATIENT)
    disk_clinic.create_backup()
    assert describe_remaining_copies(clinic_directory)[0].startswith("2 backups made on ")
    assert file.name in list_blobs(backup_root)
    disk_clinic.create_backup(delete_older=True)
    [snapshot] = list_clinic_snapshots(clinic_directory)
    assert set(list_blobs(backup_root)) == set(snapshots.read_manifest(snapshot).database_chunks)


def test_last_error_persists_until_backup_succeeds(
    disk_clinic, clinic_directory, backup_root, monkeypatch
):
    unplugged_path = backup_root.rename(backup_root.with_name("unplugged"))
    assert "cannot be found" in disk_clinic.create_backup().last_error
    assert "cannot be found" in backup_config.read_config(clinic_directory).last_error
    assert not backup_root.exists()
    assert "cannot be reached" in describe_remaining_copies(clinic_directory)[0]
    unplugged_path.rename(backup_root)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", raise_disk_full)
        assert "holds the backups is full" in disk_clinic.create_backup().last_error
    assert disk_clinic.create_backup().last_success_time
    assert not backup_config.read_config(clinic_directory).last_error


def test_target_inside_clinic_is_rejected(disk_clinic, clinic_directory):
    with pytest.raises(TeqaError, match="outside"):
        backup_config.set_target_directory(clinic_directory, clinic_directory)


def test_corrupt_database_is_not_backed_up_and_is_retained_by_restore(
    disk_clinic, clinic_directory, backup_root, take
):
    disk_clinic.create_backup()
    [snapshot] = list_clinic_snapshots(clinic_directory)
    config = backup_config.read_config(clinic_directory)
    with pytest.raises(TeqaError, match="already open"):
        restore_clinic(clinic_directory, snapshot, PASSPHRASE)
    flip_bit(clinic_directory / "records.db")
    with pytest.raises(DataCorruptionError):
        disk_clinic.create_backup()
    assert list_clinic_snapshots(clinic_directory) == [snapshot]
    disk_clinic.close()
    damaged = read_directory_tree(clinic_directory)
    restore_clinic(clinic_directory, snapshot, PASSPHRASE)
    [replaced_directory] = list_replaced_clinics(clinic_directory)
    assert read_directory_tree(replaced_directory) == damaged
    assert str(replaced_directory) in describe_remaining_copies(clinic_directory)[-1]
    assert backup_config.read_config(clinic_directory) == config
    with open_clinic(clinic_directory, PASSPHRASE) as clinic:
        assert clinic.load_recording(take.id).duration == 1


def test_clinic_and_backup_repair_each_others_audio(
    disk_clinic, clinic_directory, backup_root, take
):
    disk_clinic.create_backup()
    [file] = list_audio_files(clinic_directory)
    original, copy = file.read_bytes(), list_blobs(backup_root)[file.name]
    flip_bit(file)
    assert disk_clinic.load_recording(take.id).duration == 1 and file.read_bytes() == original
    flip_bit(copy)
    assert not disk_clinic.create_backup().last_error and copy.read_bytes() == original
    flip_bit(file)
    flip_bit(copy)
    assert "lacks the sound of 1 take" in disk_clinic.create_backup().last_error
    assert (
        restore_clinic(
            clinic_directory.with_name("other"),
            list_clinic_snapshots(clinic_directory)[0],
            PASSPHRASE,
        )
        == 1
    )


def test_read_error_does_not_delete_only_copy_of_blob(
    disk_clinic, clinic_directory, backup_root, take
):
    disk_clinic.create_backup()
    [older], [file] = list_clinic_snapshots(clinic_directory), list_audio_files(clinic_directory)
    disk_clinic.erase_record(PATIENT)
    with simulate_read_errors(list_blobs(backup_root)[file.name]):
        assert not disk_clinic.create_backup().last_error
    assert restore_clinic(clinic_directory.with_name("other"), older, PASSPHRASE) == 0


def test_unreadable_blob_is_rewritten(disk_clinic, clinic_directory, backup_root, take):
    disk_clinic.create_backup()
    [file] = list_audio_files(clinic_directory)
    copy = list_blobs(backup_root)[file.name]
    with simulate_read_errors(copy):
        assert "could not be read back" in disk_clinic.create_backup().last_error
    assert copy.read_bytes() == file.read_bytes()
    flip_bit(copy)
    with simulate_read_errors(copy, times=1):
        assert not disk_clinic.create_backup().last_error
    assert copy.read_bytes() == file.read_bytes()


def test_new_blob_that_fails_verification_is_removed(
    disk_clinic, clinic_directory, backup_root, take
):
    [file] = list_audio_files(clinic_directory)
    [target_directory] = backup_config.read_config(clinic_directory).all_directories
    with simulate_read_errors(target_directory / "pieces" / file.parent.name / file.name):
        assert "could not be read back" in disk_clinic.create_backup().last_error
    assert not list_blobs(backup_root)


def test_read_error_is_not_reported_as_damaged_backup(disk_clinic, clinic_directory, backup_root):
    disk_clinic.create_backup()
    [snapshot] = list_clinic_snapshots(clinic_directory)
    chunk_path = list_blobs(backup_root)[snapshots.read_manifest(snapshot).database_chunks[0]]
    with (
        simulate_read_errors(chunk_path),
        pytest.raises(TeqaError, match="backups could not be read"),
    ):
        restore_clinic(clinic_directory.with_name("other"), snapshot, PASSPHRASE)


@pytest.mark.parametrize("part", ["records", "list"])
def test_damaged_backup_replaces_nothing(disk_clinic, clinic_directory, backup_root, part):
    disk_clinic.create_backup()
    disk_clinic.close()
    [snapshot] = list_clinic_snapshots(clinic_directory)
    flip_bit(
        snapshot.path
        if part == "list"
        else list_blobs(backup_root)[snapshots.read_manifest(snapshot).database_chunks[0]]
    )
    before = read_directory_tree(clinic_directory.parent)
    with pytest.raises(TeqaError, match="backup is damaged"):
        restore_clinic(clinic_directory, snapshot, PASSPHRASE)
    assert read_directory_tree(clinic_directory.parent) == before


@pytest.mark.parametrize("is_connected", [True, False])
def test_backup_precedes_migration(
    disk_clinic, clinic_directory, backup_root, take, monkeypatch, is_connected
):
    disk_clinic.close()
    if not is_connected:
        shutil.rmtree(backup_root)
    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, "DELETE FROM analyses"))
        with open_clinic(clinic_directory, PASSPHRASE) as clinic:
            assert clinic.get_analysis(take.id) is None
            clinic.save_records(replace(PATIENT, sex="M"))
    [before] = list_clinic_snapshots(clinic_directory)
    assert before.directory.is_relative_to(backup_root if is_connected else clinic_directory)
    assert restore_clinic(clinic_directory, before, PASSPHRASE) == 0
    with open_clinic(clinic_directory, PASSPHRASE) as clinic:
        assert clinic.list_patients() == [PATIENT] and clinic.get_analysis(take.id)
        assert clinic.load_recording(take.id).duration == 1


def test_copied_clinic_has_no_backup_target(backup_root, clinic_directory, tmp_path):
    (copy := tmp_path / "copy").mkdir()
    shutil.copy(clinic_directory / "backups.json", copy)
    assert backup_config.read_config(clinic_directory).target_directory
    assert not backup_config.read_config(copy).target_directory
    assert (
        backup_config.read_config(copy).all_directories
        == backup_config.read_config(clinic_directory).all_directories
    )
