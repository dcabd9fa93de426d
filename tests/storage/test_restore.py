"""Restoring a backup over an existing clinic."""

import shutil
import stat
from types import SimpleNamespace

import pytest

from teqa_gui.domain.administration import SNAPSHOT_DIRECTORY_NAME
from teqa_gui.domain.entities import AuditAction, Patient, Take
from teqa_gui.errors import (
    BackupSecretRequiredError,
    DataCorruptionError,
    InvalidCredentialsError,
    TeqaError,
)
from teqa_gui.storage import accounts, backup_config, directory_swap, layout
from teqa_gui.storage.clinic_directory import (
    clinic_exists,
    create_clinic,
    open_clinic,
    recover_clinic,
    restore_clinic,
)
from teqa_gui.storage.database import Database
from teqa_gui.storage.directory_swap import list_replaced_clinics
from teqa_gui.storage.recovery_journal import RecoveryJournal
from teqa_gui.storage.snapshots import find_snapshots
from tests.factories import (
    PASSPHRASE,
    add_take,
    add_visit,
    list_audio_files,
    make_sawtooth,
    read_directory_tree,
)
from tests.file_system_faults import inject_open_handle

COLLEAGUE_PASSPHRASE, NEW_PASSPHRASE = "the second clinician's words", "quite another passphrase"
ERASED, RETAINED, LATER = Patient("Erased"), Patient("Retained"), Patient("Later")


@pytest.fixture
def scenario(clinic_directory, tmp_path):
    """An open clinic of two clinicians and two patients, and a backup of it."""
    clinic, recovery_key = create_clinic(clinic_directory, "Ana", PASSPHRASE)
    with clinic:
        accounts.add_clinician(clinic, PASSPHRASE, "Zoë", COLLEAGUE_PASSPHRASE)
        add_take(clinic, add_visit(clinic, ERASED), {})
        takes = [add_take(clinic, add_visit(clinic, RETAINED, day), {}) for day in (1, 2)]
        backup_config.set_target_directory(clinic_directory, tmp_path)
        clinic.create_backup()
        clinic.create_local_snapshot()
        [backup] = find_snapshots(tmp_path)
        clinic.save_records(LATER)
        yield SimpleNamespace(clinic=clinic, recovery_key=recovery_key, takes=takes, backup=backup)


def remove_colleague(clinic):
    accounts.revoke_clinician(clinic, PASSPHRASE, clinic.list_clinicians()[1])


def corrupt_database(clinic_directory):
    (clinic_directory / layout.DATABASE_FILE_NAME).write_bytes(b"ruined" * 9000)


@pytest.mark.parametrize("is_corrupt", [False, True])
def test_retired_secrets_cannot_replace_a_clinic(scenario, clinic_directory, is_corrupt):
    remove_colleague(scenario.clinic)
    accounts.replace_recovery_key(scenario.clinic, PASSPHRASE)
    accounts.change_passphrase(scenario.clinic, PASSPHRASE, NEW_PASSPHRASE)
    scenario.clinic.close()
    if is_corrupt:
        corrupt_database(clinic_directory)
    before = read_directory_tree(clinic_directory.parent)
    for secret in (COLLEAGUE_PASSPHRASE, PASSPHRASE, scenario.recovery_key):
        with pytest.raises(InvalidCredentialsError, match="opens them now"):
            restore_clinic(clinic_directory, scenario.backup, secret, secret)
    with pytest.raises(BackupSecretRequiredError):
        restore_clinic(clinic_directory, scenario.backup, NEW_PASSPHRASE)
    assert read_directory_tree(clinic_directory.parent) == before


@pytest.mark.parametrize("is_corrupt", [False, True])
def test_accounts_erasures_and_audit_log_carry_over(scenario, clinic_directory, is_corrupt):
    clinic, (erased_take, retained_take) = scenario.clinic, scenario.takes
    old_data_key = clinic._database.key
    clinic.erase_record(ERASED)
    clinic.erase_record(erased_take)
    remove_colleague(clinic)
    new_recovery_key = accounts.replace_recovery_key(clinic, PASSPHRASE)
    accounts.change_passphrase(clinic, PASSPHRASE, NEW_PASSPHRASE)
    expected_log = [(entry.time, entry.description) for entry in clinic.list_audit_entries()]
    clinic.close()
    if is_corrupt:
        corrupt_database(clinic_directory)
    for restore_count in (1, 2):  # the second proves that the tombstones carry over too
        assert restore_clinic(clinic_directory, scenario.backup, NEW_PASSPHRASE, PASSPHRASE) == 0
        with open_clinic(clinic_directory, NEW_PASSPHRASE) as restored:
            assert (restored.clinician_name, restored.list_patients()) == ("Ana", [RETAINED])
            assert not restored.has_record(Take, erased_take.id)
            assert len(list_audio_files(clinic_directory)) == 1
            assert restored.load_recording(retained_take.id).duration == 1
            log = restored.list_audit_entries()
        assert (log[0].clinician_name, log[0].action) == ("Ana", AuditAction.RESTORED)
        assert [(entry.time, entry.description) for entry in log[restore_count:]] == expected_log
    for passphrase in (PASSPHRASE, COLLEAGUE_PASSPHRASE):
        with pytest.raises(InvalidCredentialsError):
            open_clinic(clinic_directory, passphrase)
    with pytest.raises(DataCorruptionError):
        Database(clinic_directory / layout.DATABASE_FILE_NAME, old_data_key)
    with pytest.raises(InvalidCredentialsError):
        recover_clinic(clinic_directory, scenario.recovery_key, "a third passphrase")
    recover_clinic(clinic_directory, new_recovery_key, "a third passphrase").close()
    assert stat.S_IMODE(clinic_directory.stat().st_mode) == 0o700


def test_removal_carries_over_when_only_the_key_file_is_readable(scenario, clinic_directory):
    remove_colleague(scenario.clinic)
    scenario.clinic.close()
    corrupt_database(clinic_directory)
    shutil.rmtree(clinic_directory / SNAPSHOT_DIRECTORY_NAME)
    restore_clinic(clinic_directory, scenario.backup, scenario.recovery_key)
    with open_clinic(clinic_directory, PASSPHRASE) as restored:
        assert [account.name for account in restored.list_clinicians()] == ["Ana"]


@pytest.mark.parametrize("is_corrupt", [False, True])
def test_clinician_added_after_the_backup_can_restore_it(scenario, clinic_directory, is_corrupt):
    accounts.add_clinician(scenario.clinic, PASSPHRASE, "Cy", NEW_PASSPHRASE)
    scenario.clinic.close()
    if is_corrupt:
        corrupt_database(clinic_directory)
    restore_clinic(clinic_directory, scenario.backup, NEW_PASSPHRASE)
    with open_clinic(clinic_directory, NEW_PASSPHRASE) as restored:
        assert restored.clinician_name.startswith("Clinician " if is_corrupt else "Cy")


def test_patient_erased_by_an_earlier_release_stays_erased(scenario, clinic_directory):
    scenario.clinic.erase_record(ERASED)
    scenario.clinic._database.fetch_rows("DELETE FROM preferences")
    scenario.clinic.close()
    restore_clinic(clinic_directory, scenario.backup, PASSPHRASE)
    with open_clinic(clinic_directory, PASSPHRASE) as restored:
        assert restored.list_patients() == [RETAINED]


def test_patient_imported_again_is_not_erased_again(scenario, clinic_directory):
    scenario.clinic.erase_record(ERASED)
    scenario.clinic.save_records(ERASED)
    scenario.clinic.close()
    restore_clinic(clinic_directory, scenario.backup, PASSPHRASE)
    with open_clinic(clinic_directory, PASSPHRASE) as restored:
        assert restored.list_patients() == [ERASED, RETAINED]


def test_takes_journaled_while_unlocked_and_locked_carry_over(scenario, clinic_directory):
    visit = scenario.clinic.list_visits(RETAINED.id)[0]
    RecoveryJournal().start_capture_journal(scenario.clinic, visit, Take(visit.id)).append_audio(
        make_sawtooth(0.5)
    )
    scenario.clinic.close()
    RecoveryJournal().start_capture_journal(clinic_directory, visit, Take(visit.id)).append_audio(
        make_sawtooth(0.25)
    )
    restore_clinic(clinic_directory, scenario.backup, PASSPHRASE)
    with open_clinic(clinic_directory, PASSPHRASE) as restored:
        RecoveryJournal().recover_visits(restored)
        assert sorted(take.duration for take in restored.list_takes(visit.id)) == [0.25, 0.5, 1]


def test_stale_copy_does_not_undo_a_removal_in_a_newer_backup(scenario, tmp_path):
    restore_clinic(laptop := tmp_path / "laptop", scenario.backup, PASSPHRASE)
    remove_colleague(scenario.clinic)
    scenario.clinic.create_backup()
    restore_clinic(laptop, find_snapshots(tmp_path)[0], PASSPHRASE)
    with pytest.raises(InvalidCredentialsError):
        open_clinic(laptop, COLLEAGUE_PASSPHRASE)


def test_replacing_an_unrelated_clinic_needs_a_secret_of_each(scenario, tmp_path):
    create_clinic(other := tmp_path / "other", "Cy", NEW_PASSPHRASE)[0].close()
    with pytest.raises(InvalidCredentialsError, match="opens them now"):
        restore_clinic(other, scenario.backup, PASSPHRASE)
    restore_clinic(other, scenario.backup, NEW_PASSPHRASE, PASSPHRASE)
    with open_clinic(other, PASSPHRASE) as restored:
        assert restored.list_patients() == [ERASED, RETAINED]


@pytest.mark.parametrize("locked_directory", ["current", "staged"])
def test_refused_rename_leaves_the_clinic_unchanged(scenario, clinic_directory, locked_directory):
    scenario.clinic.close()
    before = read_directory_tree(clinic_directory.parent)

    def is_open(source, _):
        is_staged = source.name == "clinic" and source != clinic_directory
        return source == clinic_directory if locked_directory == "current" else is_staged

    with inject_open_handle(is_open), pytest.raises(TeqaError, match="Another program"):
        restore_clinic(clinic_directory, scenario.backup, PASSPHRASE)
    assert read_directory_tree(clinic_directory.parent) == before
    with inject_open_handle(is_open, failure_count=3):
        restore_clinic(clinic_directory, scenario.backup, PASSPHRASE)
    assert len(list_replaced_clinics(clinic_directory)) == 1


def test_kill_at_any_rename_leaves_the_old_or_the_new_clinic(
    scenario, clinic_directory, tmp_path, monkeypatch
):
    scenario.clinic.erase_record(ERASED)
    remove_colleague(scenario.clinic)
    scenario.clinic.close()
    real_rename, disk_images = directory_swap.rename_path, []

    def copy_disk_then_rename(source, target):
        disk_images.append(
            shutil.copytree(clinic_directory.parent, tmp_path / str(len(disk_images)))
        )
        real_rename(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(directory_swap, "rename_path", copy_disk_then_rename)
        restore_clinic(clinic_directory, scenario.backup, PASSPHRASE)
    outcomes = []
    for directory in (image / "clinic" for image in disk_images):
        assert clinic_exists(directory)
        with pytest.raises(InvalidCredentialsError):
            open_clinic(directory, COLLEAGUE_PASSPHRASE)
        with open_clinic(directory, PASSPHRASE) as clinic:
            outcomes.append((clinic.list_patients(), len(list_replaced_clinics(directory))))
    assert outcomes == [([LATER, RETAINED], 0), ([LATER, RETAINED], 0), ([RETAINED], 1)]


def test_refused_rename_leaves_the_old_passphrase(scenario, clinic_directory):
    with (
        inject_open_handle(lambda _, target: target.name == layout.DATABASE_FILE_NAME),
        pytest.raises(TeqaError, match="Another program"),
    ):
        accounts.change_passphrase(scenario.clinic, PASSPHRASE, NEW_PASSPHRASE)
    assert scenario.clinic._database.fetch_rows("PRAGMA fullfsync") == [(1,)]
    scenario.clinic.close()
    open_clinic(clinic_directory, PASSPHRASE).close()
