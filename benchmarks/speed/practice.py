"""Measures the frame rate and latency of the practice view through a virtual microphone.

Latency runs from a vowel's onset at the microphone to the end of the first painted frame whose
newest analysis frame lies in that vowel. It includes half of the analysis window.
"""

import subprocess
import threading
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEvent, QObject, QTimer

from benchmarks.speed.inputs import load_vowel
from teqa_gui.audio.recording import Recording
from teqa_gui.ui.recording.practice.page import PracticePage
from tests.ui.window_driver import wait_until

_BURST_COUNT = 8


class _FrameLog(QObject):
    """Logs each paint's end time, with the audio time and level of its newest analysis frame."""

    def __init__(self, page: PracticePage) -> None:
        super().__init__()
        self._page = page
        self.frames: list[tuple[float, ...]] = []
        page.plots[-1].canvas.viewport().installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Paint and self._page.frames:
            newest = self._page.frames[-1]
            QTimer.singleShot(0, lambda: self.frames.append((time.monotonic(), *newest[:2])))
        return False


def _detect_onsets(recorder: subprocess.Popen, onsets: list[float]) -> None:
    """Append the time of each vowel onset, from a second recorder with a 2 ms buffer."""
    silent_bytes = 0
    while block := recorder.stdout.read(64):
        if any(block) and silent_bytes > 6400:  # 0.2 s of 16-bit audio at 16 kHz
            onsets.append(time.monotonic())
        silent_bytes = 0 if any(block) else silent_bytes + len(block)


def make_bursts() -> Recording:
    """Return `_BURST_COUNT` repetitions of 0.5 s of silence followed by 0.8 s of vowel."""
    vowel = load_vowel().slice_interval(1, 1.8)
    burst = np.concatenate([np.zeros(vowel.rate // 2), vowel.samples])
    return Recording(np.tile(burst, _BURST_COUNT), vowel.rate)


def play_file(path: Path) -> None:
    """Play `path` in a subprocess, so that it adds nothing to the window's time and memory."""
    player = subprocess.Popen(["paplay", path], stderr=subprocess.DEVNULL)
    wait_until(lambda: player.poll() is not None)


def measure_live_display(page: PracticePage, bursts_file: Path) -> tuple[float, list[float]]:
    """Return the rate in Hz of frames with new data, and each vowel's latency in s."""
    wait_until(lambda: page.frames)
    frame_log, onsets = _FrameLog(page), []
    command = ["parec", "--latency-msec=2", "--rate=16000", "--channels=1"]
    recorder = subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0)
    threading.Thread(target=_detect_onsets, args=(recorder, onsets), daemon=True).start()
    play_file(bursts_file)
    recorder.kill()
    recorder.wait()

    paint_times, audio_times, levels = np.array(frame_log.frames).T
    is_new = np.diff(audio_times, prepend=-1) > 0
    paint_times, levels = paint_times[is_new], levels[is_new]
    loud_times = paint_times[levels > np.percentile(levels, 75) - 3]
    return len(paint_times) / np.ptp(paint_times), list(
        loud_times[np.searchsorted(loud_times, onsets)] - onsets
    )
