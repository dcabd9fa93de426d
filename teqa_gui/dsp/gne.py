"""The glottal-to-noise excitation ratio (Michaelis, Gramss and Strube 1997), as in Praat 6.1.38."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

_CENTERS = np.arange(500, 4501, 80)
_BANDWIDTH = 1000
_MAX_LAG_SECONDS = 3.1e-4


def compute_gne(residual: NDArray[np.floating], rate: int) -> float:
    """Return the maximum envelope correlation between bands at least half a bandwidth apart.

    `residual` is the inverse-filtered voice. A glottal pulse excites all bands simultaneously;
    noise does not. The result is the maximum of `To Harmonicity (gne): 500, 4500, 1000, 80`.
    """
    count, max_lag = len(residual), int(_MAX_LAG_SECONDS * rate)
    n_fft = fft.next_fast_len(count + rate // 10)
    spectrum = fft.rfft(residual.astype(np.float32), n_fft)
    freqs = fft.rfftfreq(n_fft, 1 / rate)
    envelopes = np.zeros((len(_CENTERS), count + 2 * max_lag), np.float32)
    trimmed = envelopes[:, max_lag : max_lag + count]
    for row, center in zip(trimmed, _CENTERS, strict=True):
        band = np.abs(freqs - center) < _BANDWIDTH / 2
        hann = np.cos(np.pi * (freqs[band] - center) / _BANDWIDTH).astype(np.float32) ** 2
        # Shifting a band to baseband does not change its envelope.
        row[:] = np.abs(fft.ifft(spectrum[band] * hann, n_fft)[:count])
        row -= row.mean()
        row /= np.linalg.norm(row)
    peaks = np.max(
        [trimmed @ envelopes[:, lag : lag + count].T for lag in range(2 * max_lag + 1)], 0
    )
    return float(peaks[_CENTERS[:, None] - _CENTERS >= _BANDWIDTH / 2].max())
