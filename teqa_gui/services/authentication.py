"""Creating, unlocking, recovering and restoring a clinic, and managing its accounts."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from teqa_gui.domain.administration import AuditEntry, Clinician, Snapshot
from teqa_gui.domain.entities import AuditAction
from teqa_gui.errors import InvalidCredentialsError, TeqaError
from teqa_gui.jobs import Callback
from teqa_gui.services.clinician_voice import remove_voice_profile
from teqa_gui.services.remembered_key import RememberedKey, StringSetting
from teqa_gui.services.session import Session
from teqa_gui.storage import accounts, clinic_directory, snapshots
from teqa_gui.storage.recovery_journal import has_journal_files
from teqa_gui.storage.repository import ClinicRepository
from teqa_gui.storage.sealed_text import SealedText

AUTO_LOCK_PREFERENCE = "locking"


@dataclass(frozen=True)
class AutoLockSettings:
    """The clinic's idle timeout."""

    idle_minutes: int = 10
    """0 disables the automatic lock."""


def resolve_clinic_directory(directory: Path | None) -> Path:
    """Return `directory` as an absolute path, or the user's default if it is None."""
    return (directory or clinic_directory.get_default_clinic_directory()).resolve()


@contextmanager
def unlock_clinic(
    directory: Path, read_passphrase: Callable[[], str]
) -> Iterator[ClinicRepository]:
    """Open a clinic without a session. A wrong `directory` is reported before the prompt."""
    clinic_directory.read_clinic_keys(directory)
    with clinic_directory.open_clinic(directory.resolve(), read_passphrase()) as clinic:
        yield clinic


class AuthenticationService:
    """Opens the clinic in `directory`, in two steps.

    A job calls a blocking method that takes a secret; the main thread then calls `start_session`.
    """

    def __init__(self, session: Session, directory: Path, key_setting: StringSetting) -> None:
        self._session, self.directory = session, directory
        self.remembered_key = RememberedKey(directory, key_setting)
        self.auto_lock = AutoLockSettings()
        self._clinic: ClinicRepository | None = None
        self._authenticated: ClinicRepository | None = None
        self._is_restored = False

    def has_recovery_journal(self) -> bool:
        """Return whether an earlier process left unsaved work."""
        return has_journal_files(self.directory)

    def create_clinic(self, clinician_name: str, passphrase: str) -> str:
        """Create the clinic, and return its recovery key, which is not stored anywhere."""
        created = clinic_directory.create_clinic(self.directory, clinician_name, passphrase)
        self._authenticated, recovery_key = created
        return recovery_key

    def verify_passphrase(self, passphrase: str) -> None:
        """Authenticate as the clinician who owns `passphrase`."""
        self._authenticated = clinic_directory.open_clinic(self.directory, passphrase)

    def reset_passphrase(self, recovery_key: str, passphrase: str, clinician_name: str) -> None:
        """Authenticate with `recovery_key`, and set the clinician's `passphrase`."""
        with self.remembered_key.track_change(passphrase):
            self._authenticated = clinic_directory.recover_clinic(
                self.directory, recovery_key, passphrase, clinician_name
            )

    def list_snapshots(self, directory: Path | None = None) -> list[Snapshot]:
        """List the backups in `directory`, or else the clinic's own, newest first."""
        if not directory:
            return snapshots.list_clinic_snapshots(self.directory)
        if not (available := snapshots.find_snapshots(directory)):
            raise TeqaError("There are no TEQA backups in that folder.")
        return available

    def restore_backup(
        self, snapshot: Snapshot, secret: str, backup_secret: str = ""
    ) -> tuple[int, bool]:
        """Restore `snapshot`. Return the count of lost recordings, and whether it authenticated.

        It does not authenticate if the secrets are recovery keys; `reset_passphrase` does then.
        """
        restore = partial(clinic_directory.restore_clinic, self.directory, snapshot)
        lost_count, self._is_restored = restore(secret, backup_secret), True
        for passphrase in filter(None, (secret, backup_secret)):
            with suppress(InvalidCredentialsError):
                self.verify_passphrase(passphrase)
                return lost_count, True
        return lost_count, False

    def open_with_remembered_key(self, on_finished: Callable[[bool], object]) -> None:
        """Try the remembered key in a job, and tell `on_finished` whether it authenticated."""

        def on_success(clinic: ClinicRepository | None) -> None:
            self._authenticated = clinic
            on_finished(clinic is not None)

        self._session.begin_opening(self.remembered_key.open_clinic, on_success)

    def start_session(self) -> bool:
        """Open the authenticated clinic in the session. Return whether it is a restored backup."""
        assert self._authenticated
        if self._clinic:  # paused jobs and hidden dialogs hold the repository of the last unlock
            self._clinic.adopt_connection(self._authenticated)
        clinic = self._clinic = self._clinic or self._authenticated
        is_restored, self._is_restored, self._authenticated = self._is_restored, False, None
        self._session.open_clinic(clinic)
        self._session.append_audit_entry(AuditAction.UNLOCKED, "records")
        if is_restored:
            self._session.append_audit_entry(AuditAction.RESTORED, "backup")
        self._session.submit_storage_job(
            partial(clinic.get_preference, AUTO_LOCK_PREFERENCE, AutoLockSettings()),
            partial(setattr, self, "auto_lock"),
        )
        return is_restored


@dataclass(frozen=True)
class AccountService:
    """The accounts and audit log of an open clinic. Every method blocks.

    `passphrase` is always the current clinician's, so that an unattended screen permits no change.
    """

    clinic: ClinicRepository
    authentication: AuthenticationService

    def list_clinicians(self) -> list[Clinician]:
        """Return the clinicians in the order of their creation."""
        return self.clinic.list_clinicians()

    def add_clinician(self, passphrase: str, name: str, new_passphrase: str) -> None:
        """Add the clinician `name`, who unlocks with `new_passphrase`."""
        accounts.add_clinician(self.clinic, passphrase, name, new_passphrase)

    def revoke_clinician(self, passphrase: str, clinician: Clinician) -> None:
        """Remove the access and the voice profile of another clinician."""
        accounts.revoke_clinician(self.clinic, passphrase, clinician)
        remove_voice_profile(self.clinic, clinician.name)

    def change_passphrase(self, passphrase: str, new_passphrase: str) -> None:
        """Replace the current clinician's passphrase, and the remembered key if it is theirs."""
        with self.authentication.remembered_key.track_change(new_passphrase):
            accounts.change_passphrase(self.clinic, passphrase, new_passphrase)

    def replace_recovery_key(self, passphrase: str) -> str:
        """Revoke the recovery key, and return the new one."""
        return accounts.replace_recovery_key(self.clinic, passphrase)

    def save_auto_lock(self, passphrase: str, idle_minutes: int, *, remember_key: bool) -> None:
        """Set the idle timeout, and store or delete the remembered key."""
        accounts.verify_passphrase(self.clinic, passphrase)
        if remember_key:
            self.authentication.remembered_key.store_key(passphrase)
        else:
            self.authentication.remembered_key.delete_key()
        self.clinic.set_preference(AUTO_LOCK_PREFERENCE, settings := AutoLockSettings(idle_minutes))
        self.authentication.auto_lock = settings

    def list_audit_entries(
        self, patient_id: str | None, before_number: int | None, limit: int
    ) -> list[AuditEntry]:
        """Return up to `limit` entries, newest first, for one patient or else for the clinic."""
        return self.clinic.list_audit_entries(patient_id, before_number=before_number, limit=limit)


class LockedText:
    """On-screen text that is encrypted while the clinic is locked. Create it before the lock."""

    def __init__(self, session: Session, strings: Sequence[str]) -> None:
        self._session, self._text = session, SealedText(strings)
        if session.clinic and any(strings):
            session.submit_storage_job(partial(self._text.seal, session.clinic))

    def read_strings(self, on_success: Callable[[list[str]], object], on_lost: Callback) -> None:
        """Decrypt the text after an unlock. `on_lost` is called if a backup replaced its key."""
        session = self._session
        assert session.clinic
        session.submit_storage_job(
            partial(self._text.read_strings, session.clinic),
            lambda strings: session.call_when_idle(partial(on_success, strings)),
            lambda _: on_lost(),
        )
