"""Vowels from vocal tracts of known shape."""

import numpy as np
from scipy import signal

from teqa_gui.dsp import linear_prediction
from teqa_gui.dsp.vocal_tract import PRE_EMPHASIS

# Glottis to lips, relative to the subglottal area.
AREA_FUNCTIONS = {
    "open front": [1, 0.8, 0.6, 0.5, 0.4, 0.4, 0.5, 0.7, 1, 1.4, 2, 2.6, 3, 3.2, 3, 2.6, 2.2, 2],
    "close front": [1, 1.4, 2, 2.6, 3, 3, 2.8, 2.4, 1.8, 1.2, 0.7, 0.4, 0.3, 0.3, 0.4, 0.6, 1, 1.2],
}


def compute_tube_response(areas, frequencies):
    """Return lip flow per unit source flow, from the chain matrices of open, lossless tubes."""
    phase = np.pi * frequencies / linear_prediction.RATE  # sound crosses one tube in half a sample
    pressure, flow = np.zeros_like(phase), np.ones_like(phase)
    for area in reversed(areas):
        pressure, flow = (
            np.cos(phase) * pressure + 1j * np.sin(phase) * flow / area,
            1j * np.sin(phase) * pressure * area + np.cos(phase) * flow,
        )
    return 1 / (flow + pressure)


def synthesize_tube_vowel(areas, rate, f0=56):
    """Return 0.5 s of pulses filtered by the tract, with a tilt of -6 dB per octave."""
    harmonics = np.arange(0, 8001, f0)
    response = compute_tube_response(areas, harmonics)
    response *= signal.freqz([1], [1, -PRE_EMPHASIS], harmonics, fs=linear_prediction.RATE)[1]
    waves = np.exp(2j * np.pi * np.outer(np.arange(rate // 2) / rate, harmonics[1:]))
    return (0.001 * (waves @ response[1:]).real).astype(np.float32)
