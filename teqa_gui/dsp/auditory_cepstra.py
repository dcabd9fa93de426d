"""Mel and gammatone cepstral coefficients at 16 kHz (Ali 2019, sections 5.2.3 and 5.2.4)."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from teqa_gui.dsp.mel import build_triangular_filterbank

RATE = 16_000
FRAME_LENGTH = 256
MFCC_COUNT = 13
GFCC_COUNT = 30

_N_FFT = 512
_WINDOW = np.hamming(FRAME_LENGTH).astype(np.float32)
_MAX_HZ = 7000

# Slaney's Auditory Toolbox: 13 linear filters from 133 Hz, then 27 logarithmic ones to 6,854 Hz.
_LINEAR_EDGES = 400 / 3 + 200 / 3 * np.arange(13)
_MEL_EDGES = np.r_[_LINEAR_EDGES, _LINEAR_EDGES[-1] * 1.0711703 ** np.arange(1, 30)]


def build_gammatone_filterbank(
    rate: int, *, n_fft: int, band_count: int, low: float, high: float
) -> NDArray[np.float64]:
    """Return the power responses (bins, bands) of fourth-order gammatone filters 1.019 ERB wide.

    Centers are evenly spaced from `low` to `high` Hz on Glasberg and Moore's (1990) ERB scale.
    """
    knee = 1000 / 4.37
    centers = np.geomspace(low + knee, high + knee, band_count) - knee
    widths = 1.019 * 24.7 * (1 + centers / knee)
    return (1 + ((fft.rfftfreq(n_fft, 1 / rate)[:, None] - centers) / widths) ** 2) ** -4


def _normalize_bands(filterbank: NDArray[np.floating]) -> NDArray[np.float32]:
    """Scale the filters so that unit-variance white noise has unit power in every band."""
    weights = filterbank * (fft.rfftfreq(_N_FFT, 1 / RATE)[:, None] <= _MAX_HZ)
    return (weights / weights.sum(axis=0) / np.sum(_WINDOW**2)).astype(np.float32)


_MEL = _normalize_bands(build_triangular_filterbank(_MEL_EDGES, RATE, n_fft=_N_FFT))
_GAMMATONE = _normalize_bands(
    build_gammatone_filterbank(RATE, n_fft=_N_FFT, band_count=40, low=100, high=6500)
)


def compute_auditory_cepstra(
    frames: NDArray[np.floating], *, noise_floor: float
) -> NDArray[np.floating]:
    """Return 13 MFCCs and 30 GFCCs in bels, c_0 first, for each row of 256 samples.

    Band powers are relative to `noise_floor`, the variance of a masking white noise.
    """
    power = np.abs(fft.rfft(frames * _WINDOW, _N_FFT)) ** 2
    return np.hstack(
        [
            fft.dct(np.log10(1 + power @ filterbank / noise_floor), norm="ortho")[:, :count]
            for filterbank, count in ((_MEL, MFCC_COUNT), (_GAMMATONE, GFCC_COUNT))
        ]
    )
