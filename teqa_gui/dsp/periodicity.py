"""Per-frame periodicity, by the autocorrelation method (Ali 2019, section 4.2.1)."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

MIN_F0_HZ = 40
MAX_F0_HZ = 400
# Three of the longest periods.
FRAME_SECONDS = 3 / MIN_F0_HZ

# Excludes rumble and mains hum. The period of a lower F0 is still present in its harmonics.
_BAND_HZ = (70, 3400)
# Every multiple of a period correlates as well as the period, so the shortest is favoured.
_OCTAVE_COST = 0.05
_MIN_HALF_PERIOD_CORRELATION = 0.4  # relative to the correlation at the whole period


def compute_periodicity(
    frames: NDArray[np.floating], rate: int
) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """Return the height (about 0 to 1) and lag in s of each row's best autocorrelation peak.

    The window's own autocorrelation is divided out, as in Boersma (1993). Strong rumble at the
    band's lower edge gives a peak near 70 Hz, whose height may exceed 1.
    """
    lags = np.arange(rate // MAX_F0_HZ, rate // MIN_F0_HZ + 1)
    padded_lags = slice(lags[0] - 1, lags[-1] + 2)
    n_fft = fft.next_fast_len(frames.shape[1] + int(lags[-1]), real=True)
    window = np.hanning(frames.shape[1]).astype(np.float32)
    taper = fft.irfft(np.abs(fft.rfft(window, n_fft)) ** 2, n_fft)

    freqs = fft.rfftfreq(n_fft, 1 / rate)
    power = np.abs(fft.rfft(frames * window, n_fft)) ** 2
    correlation = fft.irfft(power * ((freqs >= _BAND_HZ[0]) & (freqs <= _BAND_HZ[1])), n_fft)
    energy = np.maximum(correlation[:, :1], np.finfo(np.float32).tiny)
    normalized = correlation[:, padded_lags] / energy * (taper[0] / taper[padded_lags])

    before, center, after = normalized[:, :-2], normalized[:, 1:-1], normalized[:, 2:]
    is_peak = (center > before) & (center >= after)
    curvature = np.where(is_peak, (center - before) + (center - after), 1)
    heights = (center + (after - before) ** 2 / (8 * curvature)) * is_peak
    best = np.argmax(heights - _OCTAVE_COST * np.log2(lags, dtype=np.float32), axis=1)
    return heights[np.arange(len(best)), best], lags[best] / rate


def has_alternating_pulses(envelope: NDArray[np.floating], period: float) -> bool:
    """Return whether the zero-mean `envelope` has a second pulse midway through each `period`.

    `period` is in samples. The second pulse may be weaker, and displaced by 6% of `period`.
    """
    half, whole = (
        max(
            envelope[lag:] @ envelope[:-lag]
            for lag in range(round(low * period), round(high * period) + 1)
        )
        for low, high in ((0.44, 0.56), (0.94, 1.06))
    )
    return bool(half > _MIN_HALF_PERIOD_CORRELATION * whole > 0)
