"""Streaming level, F0 and CPPS, computed with the same routines as the offline measures.

Offline analysis tracks pitch a second time within the speaker's range. Here there is one pass, and
pauses are detected from running level statistics.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
import soxr
from numpy.typing import NDArray

from teqa_gui.audio.recording import Recording
from teqa_gui.dsp import cepstrum
from teqa_gui.dsp.cepstrum import LOW_PITCH_SETTINGS
from teqa_gui.dsp.voice_activity import compute_frame_levels
from teqa_gui.measures.pitch import estimate_frame_f0
from teqa_gui.measures.speech_intervals import ACTIVITY_RATE

WINDOW_SECONDS = LOW_PITCH_SETTINGS.window + LOW_PITCH_SETTINGS.time_smoothing + 0.001
"""The length of the analysis window, which is centered on the frame's time."""

_HOP_SECONDS = 0.025
_MAX_BACKLOG_SECONDS = 0.5  # after a longer stall, older frames are skipped
_FLOOR_MARGIN_DB = 10
_DYNAMIC_RANGE_DB = 25
_FLOOR_RISE_DB_PER_SECOND, _PEAK_DECAY_DB_PER_SECOND = 0.2, 2.0
_MIN_LEVEL_DBFS = -70
_VOICE_LEVEL_DBFS = -45


class LiveFrame(NamedTuple):
    """One frame: `time` in s, `level` in dBFS, `f0` in Hz, `cpps` in dB. NaN where undefined."""

    time: float
    level: float
    f0: float
    cpps: float


class StreamingAnalyzer:
    """Analyzes audio block by block, buffering one window. Not thread-safe."""

    def __init__(self, *, alaryngeal: bool = False) -> None:
        self._estimate_f0 = partial(estimate_frame_f0, alaryngeal=alaryngeal)
        self._tail: NDArray[np.float32] = np.empty(0, np.float32)
        self._elapsed_seconds = 0.0
        self._floor_db, self._peak_db = math.inf, -math.inf
        # Praat loads on its first call, which would otherwise delay the first voiced frame.
        self._estimate_f0(
            np.sin(np.arange(round(WINDOW_SECONDS * ACTIVITY_RATE), dtype=np.float32) / 16)
        )

    def process_block(self, block: Recording) -> list[LiveFrame]:
        """Return the frames that `block` completes. The last window ends with the block."""
        rate, length = block.rate, round(WINDOW_SECONDS * block.rate)
        buffer = np.concatenate([self._tail, block.samples])
        self._tail = buffer[-length:].copy()
        self._elapsed_seconds += block.duration
        self._floor_db += _FLOOR_RISE_DB_PER_SECOND * block.duration
        self._peak_db -= _PEAK_DECAY_DB_PER_SECOND * block.duration
        frame_count = max(1, round(min(block.duration, _MAX_BACKLOG_SECONDS) / _HOP_SECONDS))
        live_frames = []
        for lag in _HOP_SECONDS * np.arange(frame_count)[::-1]:
            end = len(buffer) - round(lag * rate)
            if end >= length:
                frame = soxr.resample(buffer[end - length : end], rate, ACTIVITY_RATE)
                live_frames.append(
                    self._analyze_frame(self._elapsed_seconds - lag - WINDOW_SECONDS / 2, frame)
                )
        return live_frames

    def _analyze_frame(self, time: float, frame: NDArray[np.float32]) -> LiveFrame:
        level = _get_center_value(compute_frame_levels(frame, ACTIVITY_RATE))
        self._floor_db, self._peak_db = min(self._floor_db, level), max(self._peak_db, level)
        if level < self._peak_db - _DYNAMIC_RANGE_DB:
            return LiveFrame(time, level, math.nan, math.nan)
        is_above_floor = level > max(self._floor_db + _FLOOR_MARGIN_DB, _MIN_LEVEL_DBFS)
        # Until the first pause the floor equals the voice level, so an absolute threshold is used
        # too.
        f0 = self._estimate_f0(frame) if is_above_floor or level > _VOICE_LEVEL_DBFS else math.nan
        if not is_above_floor and math.isnan(f0):
            return LiveFrame(time, level, math.nan, math.nan)
        (prominences,) = cepstrum.iter_prominences(
            frame, ACTIVITY_RATE, settings=LOW_PITCH_SETTINGS
        )
        return LiveFrame(time, level, f0, _get_center_value(prominences))


def _get_center_value(values: NDArray[np.floating]) -> float:
    return float(values[len(values) // 2])
