"""Linear prediction of many frames at once.

One sign convention holds throughout: a frame is modelled as 1 / A(z), with
A(z) = 1 + a_1 z^-1 + ... + a_p z^-p, and the m-th reflection coefficient is the last coefficient
of the model of order m (Markel and Gray, Linear Prediction of Speech, 1976).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

RATE = 16_000
LPC_ORDER = 18
HOP_SECONDS = 0.01
# The transform spans 40 ms, which is the longest frame.
BIN_HZ = 25
BIN_COUNT = RATE // 2 // BIN_HZ + 1

_EDGE_BINS = 500 // BIN_HZ
# White noise 90 dB down keeps the model of a pure tone stable.
_NOISE_FLOOR = 1e-9


class LpcModel(NamedTuple):
    """All-pole models, one per row: `coefficients` a_1..a_p and `reflections` k_1..k_p."""

    coefficients: NDArray[np.float64]
    reflections: NDArray[np.float64]


def compute_frame_spectra(frames: NDArray[np.floating], rate: int) -> NDArray[np.complexfloating]:
    """Return Hann-windowed spectra of `frames` (rows) in bins of `BIN_HZ`, up to at most 8 kHz.

    Truncating the spectrum, unlike resampling, adds no filter roll-off for the model to fit.
    """
    window = np.hanning(frames.shape[1] + 2)[1:-1].astype(np.float32)
    return fft.rfft(frames * window, round(rate / BIN_HZ))[:, :BIN_COUNT]


def compute_power_spectra(
    spectra: NDArray[np.complexfloating], *, bandwidth: float
) -> NDArray[np.float64]:
    """Return power from 0 to 8 kHz, extended above `bandwidth` Hz by the mean of the last 500 Hz.

    Without the extension, the model's poles would fit the roll-off of an anti-aliasing filter.
    """
    cutoff = min(BIN_COUNT, int(bandwidth / BIN_HZ) + 1)
    power = np.empty((len(spectra), BIN_COUNT))
    power[:, :cutoff] = np.abs(spectra[:, :cutoff]) ** 2
    power[:, cutoff:] = power[:, max(0, cutoff - _EDGE_BINS) : cutoff].mean(axis=1, keepdims=True)
    return power


def fit_spectra(power: NDArray[np.float64], *, order: int = LPC_ORDER) -> LpcModel:
    """Fit an all-pole model to each row of `power`, which spans 0 Hz to the Nyquist frequency."""
    return solve_levinson(fft.dct(power, type=1)[:, : order + 1])


def solve_levinson(autocorrelation: NDArray[np.floating]) -> LpcModel:
    """Run the Levinson-Durbin recursion on each row of lags 0..p. A zero row gives A(z) = 1."""
    lags = np.array(autocorrelation.T, dtype=np.float64, order="C")
    error = lags[0] * (1 + _NOISE_FLOOR) + np.finfo(np.float64).tiny
    coefficients = np.zeros_like(lags[1:])
    reflections = np.empty_like(coefficients)
    for m in range(len(coefficients)):
        previous = coefficients[:m]
        reflection = -(lags[m + 1] + np.einsum("ij,ij->j", previous, lags[m:0:-1])) / error
        previous += reflection * previous[::-1]
        coefficients[m] = reflections[m] = reflection
        error *= 1 - reflection**2
    return LpcModel(coefficients.T, reflections.T)


def compute_lpc_cepstrum(coefficients: NDArray[np.float64], *, count: int) -> NDArray[np.float64]:
    """Return c_1..c_count of each model 1 / A(z), for `count` <= p. The gain c_0 is omitted."""
    cepstra = -coefficients[:, :count]
    for n in range(2, count + 1):
        for k in range(1, n):
            cepstra[:, n - 1] -= k / n * cepstra[:, k - 1] * coefficients[:, n - k - 1]
    return cepstra
