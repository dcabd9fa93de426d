"""Praat's CPPS, the reference for accuracy and the baseline for timings."""

import time
from collections.abc import Callable

import numpy as np
import parselmouth
from numpy.typing import NDArray
from parselmouth.praat import call

from teqa_gui.dsp.cepstrum import STANDARD_SETTINGS, CepstralSettings


def compute_praat_cpps(
    samples: NDArray[np.floating], rate: int, settings: CepstralSettings = STANDARD_SETTINGS
) -> float:
    """Return CPPS in dB as computed by Praat with equivalent `settings`."""
    sound = parselmouth.Sound(samples.astype(np.float64), rate)
    cepstrogram = call(sound, "To PowerCepstrogram", settings.floor, settings.step, 5000, 50)
    smoothing = False, settings.time_smoothing, settings.quefrency_smoothing
    peak = settings.floor, settings.ceiling, 0.05, "Parabolic"
    return call(cepstrogram, "Get CPPS", *smoothing, *peak, 0.001, 0, "Straight", "Robust")


def time_call(function: Callable[..., float], *args: object) -> tuple[float, float]:
    """Return the result of `function(*args)` and its CPU time in s."""
    start_time = time.process_time()
    return function(*args), time.process_time() - start_time
