"""Kills the real window while it records and is typed into, and measures what is lost.

`benchmarks.crash_recovery` runs it. The window records from PortAudio's default microphone.
"""

import multiprocessing
import os
import random
import string
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
import psutil

from teqa_gui.domain.entities import Patient
from teqa_gui.domain.ids import generate_id
from teqa_gui.storage.clinic_directory import create_clinic, open_clinic
from teqa_gui.storage.recovery_journal import RecoveryJournal

SCENARIOS = ("locked", "unlocked, without a patient", "unlocked, with a patient")
MAX_LOSS_SECONDS = 2.0
KILL_DELAY_RANGE_SECONDS = (3.0, 6.0)
_KEY_INTERVAL_SECONDS = 0.1
_START_TIMEOUT_SECONDS = 180


@dataclass(frozen=True)
class Loss:
    """Captured audio that was not recovered, and the age of the oldest lost key press."""

    audio_seconds: float
    typing_seconds: float


def run_window(directory: Path, passphrase: str, scenario: str, connection: Connection) -> None:
    """Record and type until killed, sending `(time, character, new samples)` per key press."""
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from PySide6.QtCore import QSettings
    from PySide6.QtTest import QTest
    from PySide6.QtWidgets import QApplication

    from teqa_gui.ui.application import launch_window
    from tests.ui.window_driver import WindowDriver, run_event_loop

    class LaunchedWindowDriver(WindowDriver):
        def open_window(self) -> None:
            self.window = launch_window(application, self.clinic_directory)
            self.context = self.window.context

    application = QApplication(["teqa"])
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(directory.parent))
    driver = LaunchedWindowDriver(directory)
    driver.wait_until_idle()
    if scenario != "locked":
        driver.unlock_clinic(passphrase)
    if scenario == "unlocked, with a patient":
        driver.open_patient("Synthetic")
    driver.start_recording()
    capture = driver.context.audio_controller.capture
    driver.window.tabs.setCurrentWidget(driver.window.report_tab)
    sent_count, rng = 0, random.Random(0)
    while True:
        QTest.keyClicks(
            driver.window.report_tab.notes_edit, key := rng.choice(string.ascii_lowercase)
        )
        samples = capture.get_recording().samples
        connection.send((time.monotonic(), key, samples[sent_count:].copy()))
        sent_count = len(samples)
        run_event_loop(_KEY_INTERVAL_SECONDS)


def kill_window(
    directory: Path, passphrase: str, scenario: str, delay_seconds: float
) -> tuple[float, list[tuple[float, str, np.ndarray]]]:
    """Kill the window `delay_seconds` after its first key press. Return that time and its log."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=run_window, args=(directory, passphrase, scenario, sender))
    process.start()
    sender.close()
    descendants = []
    try:
        assert receiver.poll(_START_TIMEOUT_SECONDS), "the window did not start recording"
        messages = [receiver.recv()]
        deadline = time.monotonic() + delay_seconds
        while (remaining_seconds := deadline - time.monotonic()) > 0:
            if receiver.poll(remaining_seconds):
                messages.append(receiver.recv())
        descendants = psutil.Process(process.pid).children(recursive=True)
    finally:
        process.kill()
        kill_time = time.monotonic()
        process.join()
    with receiver, suppress(EOFError, OSError):  # OSError: the kill cut a message short
        while receiver.poll():
            messages.append(receiver.recv())
    for descendant in descendants:
        with suppress(psutil.NoSuchProcess):
            descendant.kill()
    return kill_time, messages


def measure_loss(scenario: str, delay_seconds: float) -> Loss:
    """Kill one window, unlock its clinic, and compare what is recovered with what was entered."""
    with tempfile.TemporaryDirectory() as parent:
        directory, passphrase = Path(parent, "clinic"), generate_id()
        with create_clinic(directory, "Synthetic", passphrase)[0] as clinic:
            clinic.save_records(Patient("Synthetic"))
        kill_time, messages = kill_window(directory, passphrase, scenario, delay_seconds)
        with open_clinic(directory, passphrase) as clinic:
            recovered_visits = RecoveryJournal().recover_visits(clinic)
            assert len(recovered_visits) == 1, f"{len(recovered_visits)} visits when {scenario}"
            [recovered] = recovered_visits
            assert (recovered.store is clinic) == (scenario == "unlocked, with a patient")
            aggregate = recovered.store.load_visit_aggregate(recovered.visit.id)
            [take] = aggregate.takes
            recording = recovered.store.load_recording(take.id)
    key_times, characters, chunks = zip(*messages, strict=True)
    notes, captured_samples = aggregate.visit.notes, np.concatenate(chunks)
    shared_count = min(len(captured_samples), len(recording.samples))
    assert take.microphone and recording.samples.any()
    assert np.array_equal(recording.samples[:shared_count], captured_samples[:shared_count])
    assert notes[: len(characters)] == "".join(characters[: len(notes)])
    # The microphone kept running between the last message and the kill.
    captured_seconds = len(captured_samples) / recording.rate + kill_time - key_times[-1]
    typing_seconds = kill_time - key_times[len(notes)] if len(notes) < len(key_times) else 0.0
    return Loss(max(0.0, captured_seconds - recording.duration), typing_seconds)


def report_losses(kill_count: int) -> None:
    """Print the largest loss in `kill_count` kills per scenario. Fail above MAX_LOSS_SECONDS."""
    rng = random.Random(0)
    for scenario in SCENARIOS:
        delays = [rng.uniform(*KILL_DELAY_RANGE_SECONDS) for _ in range(kill_count)]
        losses = [measure_loss(scenario, delay_seconds) for delay_seconds in delays]
        audio_seconds = max(loss.audio_seconds for loss in losses)
        typing_seconds = max(loss.typing_seconds for loss in losses)
        print(
            f"{kill_count} kills of the window, {scenario}: lost at most "
            f"{audio_seconds:.2f} s of audio and {typing_seconds:.2f} s of typing",
            flush=True,
        )
        assert max(audio_seconds, typing_seconds) <= MAX_LOSS_SECONDS
