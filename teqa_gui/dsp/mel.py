"""The mel filterbank."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Slaney's scale is linear below this frequency and logarithmic above it.
_KNEE_HZ = 1000.0
_HZ_PER_MEL = 200 / 3
_LOG_STEP = np.log(6.4) / 27


def compute_slaney_edges(band_count: int, *, low: float, high: float) -> NDArray[np.float64]:
    """Return `band_count + 2` edges in Hz, evenly spaced on Slaney's (1998) mel scale."""
    knee = _KNEE_HZ / _HZ_PER_MEL
    first, last = (
        hz / _HZ_PER_MEL if hz < _KNEE_HZ else knee + np.log(hz / _KNEE_HZ) / _LOG_STEP
        for hz in (low, high)
    )
    mels = np.linspace(first, last, band_count + 2)
    return np.where(mels < knee, mels * _HZ_PER_MEL, _KNEE_HZ * np.exp((mels - knee) * _LOG_STEP))


def build_triangular_filterbank(edges: ArrayLike, rate: int, *, n_fft: int) -> NDArray[np.float32]:
    """Return unit-area triangular filters for an `n_fft`-point real FFT, shape (bins, bands).

    Band i rises from `edges[i]` Hz, peaks at `edges[i + 1]` and ends at `edges[i + 2]`.
    """
    corners = np.asarray(edges, dtype=np.float64)
    start, peak, end = corners[:-2], corners[1:-1], corners[2:]
    hz = np.fft.rfftfreq(n_fft, 1 / rate)[:, None]
    height = np.minimum((hz - start) / (peak - start), (end - hz) / (end - peak)).clip(min=0)
    return (height * 2 / (end - start)).astype(np.float32)
