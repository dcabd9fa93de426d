"""Acoustic jobs for the Praat worker, from arrays to picklable values. Frequencies are in Hz."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from teqa_gui.dsp.frames import frame_signal
from teqa_gui.dsp.glottal_pulses import realign_pulses
from teqa_gui.dsp.gne import compute_gne

_GNE_RATE = 10_000
_GNE_WINDOW_COUNT = 30
_GNE_WINDOW_LENGTH = _GNE_RATE // 4
_GNE_STEP_QUANTUM = _GNE_RATE // 200
_STARTING_CYCLE_COUNT = 9
STEP_SECONDS = 0.01
"""The frame step of pitch and harmonicity."""

Samples = NDArray[np.floating]
Track = NDArray[np.float64]


def create_praat_sound(samples: Samples, rate: float) -> Any:
    """Return `samples`, at `rate` Hz, as a `parselmouth.Sound`."""
    import parselmouth  # deferred, so that only the worker loads it

    return parselmouth.Sound(samples.astype(np.float64), rate)


def call_praat(*arguments: Any) -> Any:
    """Run one of Praat's menu commands on its objects."""
    import parselmouth

    return parselmouth.praat.call(*arguments)


def compute_pitch(
    samples: Samples, rate: float, floor: float, ceiling: float, silence_threshold: float
) -> tuple[Track, Track, Track]:
    """Return frame times (s), F0 (0 where unvoiced) and autocorrelation strength.

    Frames whose peak amplitude is below `silence_threshold` are unvoiced.
    """
    track = create_praat_sound(samples, rate).to_pitch_ac(
        STEP_SECONDS,
        floor,
        pitch_ceiling=ceiling,
        silence_threshold=silence_threshold / max(np.abs(samples).max(), silence_threshold),
        octave_cost=0.055,  # Praat's default for a low-passed sound
    )
    selected = track.selected_array
    return track.xs(), selected["frequency"], selected["strength"]


def compute_perturbation(
    samples: Samples, rate: float, start: float, f0: Track, max_period: float
) -> tuple[int, float, float]:
    """Return the number of periods, and their local jitter and shimmer as fractions.

    The pulses follow `f0`, whose frames are STEP_SECONDS apart from `start` (s) and 0 if unvoiced.
    `max_period` is in seconds. Shimmer is the mean over several starting cycles.
    """
    voice = create_praat_sound(samples, rate)
    contour = create_praat_sound(f0, 1 / STEP_SECONDS)
    contour.shift_times_by(start - STEP_SECONDS / 2)
    track = call_praat(call_praat(contour, "Down to Matrix"), "To Pitch")
    pulses = call_praat([voice, track], "To PointProcess (cc)")
    limits = 0, 0, 0.0001, max_period, 1.3
    period_count = call_praat(pulses, "Get number of periods", *limits)
    if not period_count:
        return 0, np.nan, np.nan
    times, frame_times = call_praat(pulses, "To Matrix").values[0], contour.xs()
    pulse_trains = (
        call_praat(call_praat(create_praat_sound(row, 1), "Down to Matrix"), "To PointProcess")
        for row in realign_pulses(samples, rate, times, frame_times, f0, _STARTING_CYCLE_COUNT)
    )
    shimmers = [
        call_praat([voice, pulse_train], "Get shimmer (local)", *limits, 1.6)
        for pulse_train in pulse_trains
    ]
    return period_count, call_praat(pulses, "Get jitter (local)", *limits), float(np.mean(shimmers))


def compute_harmonicity(samples: Samples, rate: float, floor: float) -> Track:
    """Return the harmonics-to-noise ratio in dB of each frame that is not silent."""
    ratios = (
        create_praat_sound(samples, rate).to_harmonicity_cc(STEP_SECONDS, floor, 0.1, 1.0).values[0]
    )
    return ratios[ratios > -200]


def compute_praat_gne(samples: Samples, rate: float) -> float:
    """Return GNE, using Praat's inverse filter and a faster equivalent of its band correlation."""
    voice = create_praat_sound(samples, rate).resample(_GNE_RATE, 50)
    voice.subtract_mean()
    model = call_praat(voice, "To LPC (autocorrelation)", 13, 0.03, 0.01, 1e9)
    return compute_gne(call_praat([voice, model], "Filter (inverse)").values[0], _GNE_RATE)


def compute_max_windowed_gne(samples: Samples, rate: float) -> float:
    """Return GNE as NKI's TEVA does: the maximum over up to 30 windows of 0.25 s plus one step."""
    signal = create_praat_sound(samples, rate).resample(_GNE_RATE, 50).values[0]
    hop = _GNE_STEP_QUANTUM * math.ceil(len(signal) / _GNE_WINDOW_COUNT / _GNE_STEP_QUANTUM)
    windows = frame_signal(signal, length=_GNE_WINDOW_LENGTH + hop, hop=hop)
    return max(compute_praat_gne(window, _GNE_RATE) for window in windows if window.any())
