"""Unlocking, backing up and restoring a clinic without the window."""

import shutil
from concurrent.futures import CancelledError
from functools import partial

import pytest

from teqa_gui.domain.entities import AuditAction, Patient
from teqa_gui.errors import InvalidCredentialsError
from teqa_gui.jobs import JobContext
from teqa_gui.services.authentication import AccountService, AuthenticationService
from teqa_gui.services.backups import BackupScheduler
from teqa_gui.services.retry import retry_after_unlock
from teqa_gui.services.session import Session
from teqa_gui.services.session_state import ClinicState
from tests.event_loop import EventLoop
from tests.factories import PASSPHRASE
from tests.storage.fake_keyring import FakeSystemKeyring, install_keyring

PATIENT = Patient("Bo")


class InMemorySetting:
    value = ""

    def get_value(self):
        return self.value

    def set_value(self, value):
        self.value = value


class ClinicHarness:
    """The services of a new, open clinic that has one patient."""

    def __init__(self, directory):
        self.loop, self.is_capturing = EventLoop(), False
        self.session = Session(self.loop.jobs, self.loop.errors.append)
        self.session.clinic_directory = directory
        self.backups = BackupScheduler(self.session, lambda: self.is_capturing)
        self.authentication = AuthenticationService(self.session, directory, InMemorySetting())
        self.recovery_key = self.authentication.create_clinic("Ann", PASSPHRASE)
        self.start_session()
        self.clinic = self.session.clinic
        self.accounts = AccountService(self.clinic, self.authentication)
        self.clinic.save_records(PATIENT)
        self.loop.wait_until_idle()

    def start_session(self):
        is_restored = self.authentication.start_session()
        self.loop.wait_until_idle()
        return is_restored

    def lock_clinic(self):
        self.session.close_clinic()
        self.loop.wait_until_idle()

    def set_backup_directory(self, directory):
        directory.mkdir()
        self.backups.set_target_directory(directory, self.loop.errors.append)
        self.loop.wait_until_idle()

    def count_backups(self, directory):
        self.loop.wait_until_idle()
        return len(self.authentication.list_snapshots(directory))


@pytest.fixture
def harness(clinic_directory):
    harness = ClinicHarness(clinic_directory)
    yield harness
    harness.session.close()
    harness.loop.jobs.shutdown()
    assert not harness.loop.errors


def test_job_resumes_on_the_same_repository_after_an_unlock(harness):
    harness.lock_clinic()
    results = []
    load = partial(retry_after_unlock, clinic=harness.clinic, step=harness.clinic.list_patients)
    harness.loop.jobs.submit(load, on_success=results.append)
    with pytest.raises(InvalidCredentialsError):
        harness.authentication.verify_passphrase("a wrong passphrase")
    assert harness.session.state.clinic_state is ClinicState.LOCKED and not results
    harness.authentication.verify_passphrase(PASSPHRASE)
    assert not harness.start_session()
    assert harness.session.clinic is harness.clinic and results == [[PATIENT]]
    assert harness.accounts.list_audit_entries(None, None, 1)[0].action is AuditAction.UNLOCKED


def test_job_that_waits_for_an_unlock_can_be_cancelled(harness):
    harness.lock_clinic()
    job = JobContext()
    job.cancel_event.set()
    with pytest.raises(CancelledError):
        retry_after_unlock(job, harness.clinic, harness.clinic.list_patients)


def test_remembered_key_opens_the_clinic_until_it_is_deleted(harness, monkeypatch):
    install_keyring(monkeypatch, FakeSystemKeyring)
    key, outcomes = harness.authentication.remembered_key, []
    with pytest.raises(InvalidCredentialsError):
        harness.accounts.save_auto_lock("a wrong passphrase", 2, remember_key=True)
    assert not key.is_enabled and harness.authentication.auto_lock.idle_minutes == 10
    harness.accounts.save_auto_lock(PASSPHRASE, 2, remember_key=True)
    harness.accounts.change_passphrase(PASSPHRASE, "a second passphrase")
    harness.lock_clinic()
    harness.authentication.open_with_remembered_key(outcomes.append)
    assert harness.loop.wait_until(lambda: outcomes) == [True]
    harness.start_session()
    assert harness.authentication.auto_lock.idle_minutes == 2
    harness.accounts.save_auto_lock("a second passphrase", 2, remember_key=False)
    assert not (key.is_enabled or key.is_valid())


def test_restore_with_the_recovery_key_is_audited_after_a_passphrase_reset(harness, tmp_path):
    harness.set_backup_directory(tmp_path / "drive")
    [snapshot] = harness.authentication.list_snapshots(tmp_path / "drive")
    harness.clinic.save_records(Patient("Added later"))
    harness.lock_clinic()
    assert harness.authentication.restore_backup(snapshot, harness.recovery_key) == (0, False)
    harness.authentication.reset_passphrase(harness.recovery_key, "a second passphrase", "")
    assert harness.start_session() and harness.clinic.list_patients() == [PATIENT]
    [entry] = harness.accounts.list_audit_entries(None, None, 1)
    assert (entry.action, entry.description) == (AuditAction.RESTORED, "backup")


def test_backup_runs_only_after_a_change_and_never_during_capture(harness, tmp_path):
    harness.set_backup_directory(directory := tmp_path / "drive")
    harness.backups.schedule_backup(0)
    assert harness.count_backups(directory) == 1
    harness.clinic.save_records(Patient("Added later"))
    harness.is_capturing = True
    harness.backups.schedule_backup(0)
    harness.backups.start_backup(on_success=pytest.fail)
    assert harness.count_backups(directory) == 1
    harness.is_capturing = False
    harness.lock_clinic()
    assert harness.count_backups(directory) == 2


def test_failed_backup_is_reported_in_the_config(harness, tmp_path):
    harness.set_backup_directory(tmp_path / "drive")
    shutil.rmtree(tmp_path / "drive")
    harness.backups.start_backup(on_success=pytest.fail)
    harness.loop.wait_until_idle()
    assert "cannot be found" in harness.backups.config.last_error
