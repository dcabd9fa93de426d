"""Harmonicity and amplitude-modulation features that are robust to room and microphone."""

import numpy as np
import scipy.fft
from numpy.typing import NDArray
from scipy.ndimage import convolve1d

RATE, FRAME_LENGTH = 16_000, 800
BANDS_HZ = ((330, 3300), (60, 1000), (1500, 3300), (3300, 7000))
"""The analysis bands. The first is the telephone band."""
MODULATION_EDGES_HZ = (0.5, 2, 4, 6, 10, 16, 25)
"""The edges of the modulation-frequency bands."""

_N_FFT = 1024
_TAPER = np.hanning(FRAME_LENGTH).astype(np.float32)
_FREQS = scipy.fft.rfftfreq(_N_FFT, 1 / RATE)
_GAINS = np.array(
    [
        np.interp(_FREQS, (low - 30, low + 30, high - 100, high + 100), (0, 1, 1, 0))
        for low, high in BANDS_HZ
    ],
    np.float32,
)
_PERIODS = slice(RATE // 500, RATE // 50)
_SPECTRAL_FLOOR = 0.1  # relative to the mean magnitude; lower values depend on background noise
_LEVEL_RANGE_DB = 15  # below the loud frames, for the same reason


def compute_magnitudes(frames: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return magnitude spectra (frames, bins) for rows of `FRAME_LENGTH` samples at `RATE`."""
    return np.abs(scipy.fft.rfft(frames * _TAPER, _N_FFT))


def compute_band_levels(spectra: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return each frame's level in dB in the first of `BANDS_HZ`."""
    return 10 * np.log10(np.einsum("tf,f->t", spectra**2, _GAINS[0]) + 1e-30)


def compute_band_prominences(
    spectra: NDArray[np.float32], mean_spectrum: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Return the cepstral peak for an F0 of 50-500 Hz in each band, shape (frames, bands).

    The spectra are first divided by the recording's smoothed `mean_spectrum`.
    """
    whitened = spectra / (convolve1d(mean_spectrum, np.hanning(41), mode="nearest") + 1e-30)
    floor = _SPECTRAL_FLOOR * np.einsum("tf,f->t", whitened, _GAINS[0] / _GAINS[0].sum())
    logs = np.log(whitened + floor[:, None] + 1e-30)
    means = np.einsum("tf,bf->tb", logs, _GAINS) / _GAINS.sum(axis=1)
    return scipy.fft.irfft((logs[:, None] - means[..., None]) * _GAINS)[..., _PERIODS].max(axis=-1)


def compute_modulation_spectrum(levels_db: NDArray[np.float32], rate: float) -> NDArray[np.float64]:
    """Return the log variance (dB²) in each modulation band of levels sampled at `rate` Hz."""
    track = np.maximum(levels_db - np.percentile(levels_db, 90), -_LEVEL_RANGE_DB)
    powers = 2 * np.abs(scipy.fft.rfft(track - track.mean(), norm="forward")) ** 2
    variances, _ = np.histogram(
        scipy.fft.rfftfreq(len(track), 1 / rate), MODULATION_EDGES_HZ, weights=powers
    )
    return np.log(variances + 1e-3)
