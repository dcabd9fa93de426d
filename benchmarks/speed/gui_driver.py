"""Drives the real window through a day's visits, and prints the timings as JSON lines."""

import json
import os
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QApplication

from benchmarks.speed.event_loop_latency import EventLoopLatencyMonitor
from benchmarks.speed.inputs import (
    ALL_MEASURES,
    SAMPLE_RATE,
    InputSizes,
    check_measured,
    group_measure_ids,
)
from benchmarks.speed.practice import measure_live_display, play_file
from teqa_gui.measures.values import Voice
from teqa_gui.ui.application import launch_window
from teqa_gui.ui.recording.timeline import SpectrogramMode
from tests.audio_loopback import AudioLoopback
from tests.ui.window_driver import WindowDriver, click_widget, run_event_loop, wait_until

_RECORDING_TAB = "Record and analyse"


def get_readers(sizes: InputSizes) -> dict[str, tuple[Voice, int]]:
    """Return the voice type and duration in s of each recorded patient, in recording order."""
    return {
        "First": (Voice.TE, sizes.sentence_duration),
        "Later": (Voice.TE, sizes.sentence_duration),
        "Tracheoesophageal": (Voice.TE, sizes.passage_duration),
        "Laryngeal": (Voice.LARYNGEAL, sizes.passage_duration),
        "Long": (Voice.TE, sizes.long_duration),
    }


def format_patient_name(number: int) -> str:
    """Return the name of the patient with index `number`."""
    return f"Patient {number:03}"


def emit_sample(name: str, value: float = 0) -> None:
    """Print one `[name, value]` JSON line for the parent process."""
    print(json.dumps([name, value]), flush=True)


class TimedWindowDriver(WindowDriver):
    """A window driver that emits timings and event loop stalls, in s."""

    def open_window(self) -> None:
        """Launch the window as the application does, and start the latency monitor."""
        self.window = launch_window(QApplication.instance(), self.clinic_directory)
        self.context, self.latency_monitor = self.window.context, EventLoopLatencyMonitor()

    def time_recording(self, path: Path, name: str) -> None:
        """Record the file `path` through the virtual microphone for patient `name`."""
        self.open_patient(name)
        self.latency_monitor.pop_max_stall()
        self.start_recording()
        play_file(path)
        emit_sample("stall while recording", self.latency_monitor.pop_max_stall())
        self.time_results(name, partial(click_widget, self.window.recording_tab.record_button))
        emit_sample("stall while analysing a new recording", self.latency_monitor.pop_max_stall())

    def time_results(self, name: str, start_analysis: Callable[[], object]) -> None:
        """Emit the time from `start_analysis()` until each feature's results arrive."""
        service, previous_take, pending = (
            self.context.analysis_service,
            self.state.take,
            group_measure_ids(),
        )
        del pending[ALL_MEASURES]

        def on_results_changed() -> None:
            if not (service.job and service.job.take != previous_take and service.assessment):
                return
            for feature, ids in list(pending.items()):
                if service.assessment.results.keys() >= set(ids):
                    emit_sample(f"{name}: {feature}", time.perf_counter() - start_time)
                    del pending[feature]

        service.changed.connect(on_results_changed)  # runs after the results panel's slot
        start_time = time.perf_counter()
        start_analysis()
        wait_until(lambda: not pending and not service.is_analyzing, timeout_seconds=600)
        emit_sample(f"{name}: {ALL_MEASURES}", time.perf_counter() - start_time)
        service.changed.disconnect(on_results_changed)
        check_measured(service.assessment)
        self.wait_until_idle()

    def time_zoom(self) -> None:
        """Zoom in and out in both spectrogram modes, and emit the longest stall of each."""
        timeline = self.window.recording_tab.timeline
        for mode in (SpectrogramMode.NARROW, SpectrogramMode.WIDE):
            self.latency_monitor.pop_max_stall()
            timeline.set_spectrogram_mode(mode)
            for factor in [0.8] * 25 + [1.25] * 25:
                timeline.zoom_by(factor, 20)
                run_event_loop(0.016)
            emit_sample("stall while zooming", self.latency_monitor.pop_max_stall())

    def time_visit(self, number: int, path: Path, name: str) -> tuple[float, float]:
        """Open `path` and each tab. Return the longest stall in analysis, and on the other tabs."""
        self.open_patient(format_patient_name(number))
        self.latency_monitor.pop_max_stall()
        self.time_results(name, partial(self.window.open_files, [path]))
        analysis_stall = self.latency_monitor.pop_max_stall()
        self.select_tab("Score sheet")
        self.select_tab("Progress")
        start_time = time.perf_counter()
        self.select_tab("Report")
        emit_sample(f"{name}: report", time.perf_counter() - start_time)
        self.select_tab(_RECORDING_TAB)
        return analysis_stall, self.latency_monitor.pop_max_stall()


def run_scenario(sizes: InputSizes, directory: Path) -> None:
    """Run the whole scenario on the clinic and audio files prepared in `directory`."""
    QApplication(["teqa", "-platform", "xcb"])
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(directory))
    with closing(AudioLoopback(os.environ.__setitem__, SAMPLE_RATE)):
        driver = TimedWindowDriver(directory / "clinic")
        try:
            _run_visits(driver, sizes, directory)
        finally:
            driver.destroy_window()


def _run_visits(driver: TimedWindowDriver, sizes: InputSizes, directory: Path) -> None:
    driver.wait_until_idle()
    driver.unlock_clinic()
    for name, (_, seconds) in get_readers(sizes).items():
        driver.time_recording(directory / f"{seconds}.wav", name)
    driver.time_zoom()

    tab = driver.window.recording_tab
    tab.practice_action.trigger()
    frame_rate, lags = measure_live_display(tab.practice_page, directory / "bursts.wav")
    emit_sample("frames", frame_rate)
    for lag in lags:
        emit_sample("lag", lag)
    click_widget(tab.back_button)

    emit_sample("look")
    for number in range(sizes.visit_count):
        seconds = sizes.sentence_duration if number % 5 else sizes.passage_duration
        analysis_stall, tab_stall = driver.time_visit(number, directory / f"{seconds}.wav", "visit")
        emit_sample("stall while analysing a file", analysis_stall)
        emit_sample("stall on the other tabs", tab_stall)
        emit_sample("look")
    for number, seconds in enumerate(sizes.durations, sizes.visit_count):
        driver.time_visit(number, directory / f"{seconds}.wav", f"{seconds} s")
