"""Kills TEQA at random moments, and checks what the next unlock recovers.

Run `python -m benchmarks.crash_recovery`. First a process records, saves, journals a visit,
erases, backs up and changes its passphrase, on several threads. Then `window_crash_recovery` kills
the real window. A kill leaves the OS page cache intact, so this tests the order of the writes, not
their durability after a power failure.
"""

import argparse
import itertools
import multiprocessing
import os
import random
import shutil
import tempfile
import threading
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from copy import replace
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np

from benchmarks import window_crash_recovery
from teqa_gui.audio.recording import Recording
from teqa_gui.domain.entities import Patient, Take, Visit
from teqa_gui.domain.ids import generate_id
from teqa_gui.errors import InvalidCredentialsError
from teqa_gui.storage import accounts, backup_config, key_slots, snapshots
from teqa_gui.storage.clinic_directory import create_clinic, open_clinic, restore_clinic
from teqa_gui.storage.recovery_journal import (
    CAPTURE_WRITE_INTERVAL_SECONDS,
    RecoveryJournal,
    create_unsaved_visit_store,
    has_journal_files,
)
from teqa_gui.storage.repository import ClinicRepository
from tests.audio_loopback import AudioLoopback

SAMPLE_RATE, BLOCKS_PER_TAKE = 16_000, 4
KILLS_PER_CLINIC = 10
# A spawned process imports this module again, so the ids must be fixed.
PATIENT = Patient("Synthetic", id=32 * "a")
VISIT = Visit(PATIENT.id, notes="0", id=32 * "b")


def generate_recording(take_id: str) -> Recording:
    """Return noise that is determined by `take_id`, so that any process can verify it."""
    sample_count = round(BLOCKS_PER_TAKE * CAPTURE_WRITE_INTERVAL_SECONDS * SAMPLE_RATE)
    return Recording(
        np.random.default_rng(int(take_id, 16)).integers(-99, 99, sample_count) / 2**15, SAMPLE_RATE
    )


class CrashTestProcess:
    """Writes on several threads, and reports each step and each commit through `connection`."""

    def __init__(self, clinic_directory: Path, passphrase: str, connection: Connection) -> None:
        self.passphrase, self.connection, self.journal = passphrase, connection, RecoveryJournal()
        self.send_lock = threading.Lock()
        self.clinic = open_clinic(clinic_directory, passphrase)
        self.send_event("open", "")
        for job in (
            self.record_take,
            self.save_notes,
            self.journal_unsaved_visit,
            self.create_backup,
        ):
            threading.Thread(target=self.repeat_job, args=(job,)).start()
        self.repeat_job(self.change_passphrase)

    def send_event(self, event: str, detail: object) -> None:
        with self.send_lock:
            self.connection.send((event, str(detail)))

    @contextmanager
    def report_step(self, name: str):
        self.send_event("begin", name)
        yield
        self.send_event("end", name)

    def repeat_job(self, job) -> None:
        try:
            for iteration in itertools.count():
                job(iteration)
        except Exception:
            traceback.print_exc()
            self.send_event("failed", job.__name__)

    def record_take(self, _: int) -> None:
        take = Take(VISIT.id)
        recording = generate_recording(take.id)
        capture_journal = self.journal.start_capture_journal(self.clinic, VISIT, take)
        with self.report_step("recording"):
            for block_index in range(BLOCKS_PER_TAKE):
                capture_journal.append_audio(
                    recording.slice_interval(
                        block_index * CAPTURE_WRITE_INTERVAL_SECONDS,
                        (block_index + 1) * CAPTURE_WRITE_INTERVAL_SECONDS,
                    )
                )
                self.send_event(
                    "audio_journaled",
                    f"{take.id} {(block_index + 1) * CAPTURE_WRITE_INTERVAL_SECONDS}",
                )
        with self.report_step("saving a take"):
            self.clinic.add_take(take, recording)
            self.journal.discard_capture_journal(take.id)
        self.send_event("saved", take.id)

    def save_notes(self, _: int) -> None:
        number = int(self.clinic.get_record(Visit, VISIT.id).notes) + 1
        with self.report_step("saving notes"):
            self.clinic.save_records(replace(VISIT, notes=str(number)))
        self.send_event("notes", number)
        time.sleep(0.01)

    def journal_unsaved_visit(self, _: int) -> None:
        (store, placeholder_patient), journal = create_unsaved_visit_store(), RecoveryJournal()
        visit = Visit(placeholder_patient.id)
        store.save_records(visit)
        take = Take(visit.id)
        store.add_take(take, generate_recording(take.id))
        with self.report_step("journaling an unsaved visit"):
            journal.save_visit(self.clinic, store, visit)
        self.send_event(
            "audio_journaled", f"{take.id} {BLOCKS_PER_TAKE * CAPTURE_WRITE_INTERVAL_SECONDS}"
        )
        with self.report_step("moving a visit to a patient"):
            self.clinic.copy_visit(store, visit.id, patient := Patient(generate_id()))
            journal.discard_visit(store, visit)
        self.send_event("erasure_started", take.id)
        with self.report_step("erasing"):
            self.clinic.erase_record(patient)
        self.send_event("erased", take.id)

    def create_backup(self, _: int) -> None:
        with self.report_step("backing up"):
            self.send_event("backup_started", "")
            assert not self.clinic.create_backup().last_error
        self.send_event("backup_finished", "")

    def change_passphrase(self, _: int) -> None:
        time.sleep(random.uniform(0, 0.5))
        self.send_event("passphrase_change_started", new_passphrase := generate_id())
        with self.report_step("changing the key"):
            accounts.change_passphrase(self.clinic, self.passphrase, new_passphrase)
        self.send_event("passphrase_changed", new_passphrase)
        self.passphrase = new_passphrase


@dataclass
class CommittedWrites:
    """The writes that the killed process reported as committed."""

    candidate_passphrases: list[str]
    """The passphrases of which one must open the clinic."""
    passphrase_history: list[str]
    take_durations: dict[str, float] = field(default_factory=dict)
    erased_take_ids: set[str] = field(default_factory=set)
    saved_take_ids: set[str] = field(default_factory=set)
    pending_backup_take_ids: set[str] = field(default_factory=set)
    backed_up_take_ids: set[str] | None = None
    notes_counter: int = 0

    def apply_event(self, event: str, detail: str) -> None:
        match event:
            case "audio_journaled":
                take_id, seconds = detail.split()
                self.take_durations[take_id] = float(seconds)
            case "saved":
                self.saved_take_ids.add(detail)
            case "erasure_started":
                del self.take_durations[detail]
            case "erased":
                self.erased_take_ids.add(detail)
            case "notes":
                self.notes_counter = int(detail)
            case "backup_started":
                self.pending_backup_take_ids = set(self.saved_take_ids)
            case "backup_finished":
                self.backed_up_take_ids = self.pending_backup_take_ids
            case "passphrase_change_started":
                self.candidate_passphrases.append(detail)
                self.passphrase_history.append(detail)
            case "passphrase_changed":
                self.candidate_passphrases = [detail]
            case "failed":
                raise AssertionError(f"{detail} failed before the kill")


def run_until_killed(
    clinic_directory: Path, committed_writes: CommittedWrites, delay_seconds: float
) -> set[str]:
    """Kill a `CrashTestProcess` after `delay_seconds`, and return the steps in progress."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(
        target=CrashTestProcess,
        args=(clinic_directory, committed_writes.candidate_passphrases[0], sender),
    )
    process.start()
    sender.close()
    assert receiver.recv() == ("open", "")
    active_steps = set()
    threading.Timer(delay_seconds, process.kill).start()
    with receiver, suppress(EOFError):
        while True:
            event, detail = receiver.recv()
            committed_writes.apply_event(event, detail)
            if event in ("begin", "end"):
                active_steps ^= {detail}
    process.join()
    return active_steps


def check_recording(store: ClinicRepository, take_id: str, min_duration: float) -> None:
    """Assert that at least the first `min_duration` s of the take are stored exactly."""
    recording = store.load_recording(take_id)
    assert recording.duration >= min_duration
    assert np.array_equal(
        recording.samples, generate_recording(take_id).samples[: len(recording.samples)]
    )


def check_clinic(clinic_directory: Path, committed_writes: CommittedWrites) -> None:
    """Open and recover the clinic, and assert that it holds every committed write."""
    try:
        clinic = open_clinic(clinic_directory, committed_writes.candidate_passphrases[-1])
        del committed_writes.candidate_passphrases[:-1]
    except InvalidCredentialsError:
        committed_writes.candidate_passphrases.pop()
        clinic = open_clinic(clinic_directory, committed_writes.candidate_passphrases[-1])
    with clinic:
        clinic._database.check_integrity()
        journal = RecoveryJournal()
        for recovered in journal.recover_visits(clinic):
            if recovered.store is not clinic:
                clinic.copy_visit(recovered.store, recovered.visit.id, Patient(generate_id()))
                journal.discard_visit(recovered.store, recovered.visit)
        for take_id, seconds in committed_writes.take_durations.items():
            check_recording(clinic, take_id, seconds)
        assert not any(
            clinic.has_record(Take, take_id) for take_id in committed_writes.erased_take_ids
        )
        assert int(clinic.get_record(Visit, VISIT.id).notes) >= committed_writes.notes_counter
        [(take_count,)] = clinic._database.fetch_rows("SELECT count(*) FROM takes")
        assert len(list(clinic_directory.glob("sounds/*/*"))) == take_count
        assert not has_journal_files(clinic_directory)


def check_backup(clinic_directory: Path, committed_writes: CommittedWrites) -> bool:
    """Restore and check the newest snapshot. Return whether a snapshot exists."""
    available = snapshots.list_clinic_snapshots(clinic_directory)
    assert available or committed_writes.backed_up_take_ids is None
    for snapshot in available[:1]:
        key_file = snapshots.read_manifest(snapshot).keys
        restore_directory = clinic_directory.with_name("restored")
        passphrase = next(
            candidate
            for candidate in reversed(committed_writes.passphrase_history)
            if key_file.find_matching_slots(key_file.derive_private_key(candidate))
        )
        restore_clinic(restore_directory, snapshot, passphrase)
        with open_clinic(restore_directory, passphrase) as restored:
            for take_id in committed_writes.backed_up_take_ids or ():
                check_recording(restored, take_id, BLOCKS_PER_TAKE * CAPTURE_WRITE_INTERVAL_SECONDS)
        shutil.rmtree(restore_directory)
    return bool(available)


def report_store_kills(kill_count: int) -> None:
    """Kill a writing process `kill_count` times, check the clinic each time, and print counts."""
    rng, counts = random.Random(0), Counter[str]()
    for start in range(0, kill_count, KILLS_PER_CLINIC):
        with tempfile.TemporaryDirectory() as parent:
            clinic_directory, passphrase = Path(parent, "clinic"), generate_id()
            with create_clinic(clinic_directory, "Synthetic", passphrase)[0] as clinic:
                clinic.save_records(PATIENT, VISIT)
            backup_config.set_target_directory(clinic_directory, Path(parent))
            committed_writes = CommittedWrites([passphrase], [passphrase])
            for _ in range(min(KILLS_PER_CLINIC, kill_count - start)):
                steps = run_until_killed(clinic_directory, committed_writes, rng.uniform(0, 0.4))
                counts.update(f"kills while {step}" for step in steps)
                check_clinic(clinic_directory, committed_writes)
                counts["backups restored and checked"] += check_backup(
                    clinic_directory, committed_writes
                )
            counts["committed takes recovered intact"] += len(committed_writes.take_durations)
    print(f"{kill_count} kills: the clinic opened every time, with every committed write")
    for label, count in sorted(counts.items()):
        print(f"{count:6} {label}")


def main() -> None:
    """Run the kills of the store, and then those of the window."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store_kills", nargs="?", type=int, default=200)
    parser.add_argument("--window-kills", type=int, default=10, help="per scenario")
    parser.add_argument(
        "--system-microphone",
        action="store_true",
        help="record from the default microphone, not from a private PulseAudio server",
    )
    arguments = parser.parse_args()
    key_slots._ARGON2_MEMORY_KIB = 64  # key derivation writes nothing, but dominates the run time
    if arguments.store_kills:
        report_store_kills(arguments.store_kills)
    if arguments.window_kills:
        with ExitStack() as stack:
            if not arguments.system_microphone:
                loopback = stack.enter_context(closing(AudioLoopback(os.environ.__setitem__)))
                play_noise = partial(_play_noise, loopback, stop_event := threading.Event())
                stack.enter_context(ThreadPoolExecutor(1)).submit(play_noise)
                stack.callback(stop_event.set)
            window_crash_recovery.report_losses(arguments.window_kills)


def _play_noise(loopback: AudioLoopback, stop_event: threading.Event) -> None:
    """Feed the microphone, since a comparison of silent samples would prove nothing."""
    noise = Recording(np.random.default_rng(0).uniform(-0.1, 0.1, 60 * SAMPLE_RATE), SAMPLE_RATE)
    while not stop_event.is_set():
        loopback.play_recording(noise)
        stop_event.wait(noise.duration)


if __name__ == "__main__":
    main()
