"""Pairs of clean and degraded speech, and reference implementations that score them."""

import numpy as np
import pesq
import soundfile
import soxr
from clarity.evaluator.hasqi import hasqi_v2
from clarity.utils.audiogram import Audiogram
from scipy import signal

from teqa_gui.dsp.degrade import degrade
from teqa_gui.dsp.matching_pursuit import run_matching_pursuit

RATE = 16_000

# A level is an SNR in dB, a cut-off in Hz or, for the pursuit, atoms per second.
CONDITIONS = {
    "ssn": (5, 20, 40),
    "pink": (10, 30),
    "mnru": (5, 20, 35),
    "lowpass": (1000, 3400, 6000),
    "butterworth": (2000,),
    "pursuit": (500, 2000, 4500),
}


def load_speech(path, seconds):
    """Return `seconds` s from the middle of an audio file, resampled to `RATE`."""
    samples, rate = soundfile.read(path, dtype="float32")
    excess = max(len(samples) - round(seconds * rate), 0)
    return soxr.resample(samples[excess // 2 :][: round(seconds * rate)], rate, RATE)


def make_signal_pair(clean, kind, level):
    """Return the reference and degraded signals for one of `CONDITIONS`."""
    if kind == "pursuit":
        return run_matching_pursuit(
            clean, atom_count=level * len(clean) // RATE
        ).reconstruction, clean
    if kind == "butterworth":  # which delays each band differently
        return clean, signal.sosfilt(signal.butter(6, level, fs=RATE, output="sos"), clean)
    return clean, degrade(clean, RATE, kind=kind, level=level)


def compute_pyclarity_hasqi(reference, degraded, rate=RATE):
    """Return pyclarity's HASQI v2 for normal hearing, with both signals at unit RMS."""
    normal_hearing = Audiogram(np.zeros(6), np.array([250, 500, 1000, 2000, 4000, 6000]))
    x, y = (s / np.sqrt(np.mean(np.square(s, dtype=np.float64))) for s in (reference, degraded))
    return hasqi_v2(x, rate, y, rate, normal_hearing)[0]


def compute_wideband_pesq(reference, degraded):
    """Return the `pesq` package's wideband score."""
    return pesq.pesq(RATE, reference, degraded, "wb")
