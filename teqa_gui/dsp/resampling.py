"""Resampling with a fractional-sample start time."""

import numpy as np
import soxr
from numpy.typing import NDArray

_RADIUS = 24  # in samples; the fractional delay is exact up to 0.43 times the sample rate
_TAPS = np.arange(-_RADIUS, _RADIUS + 1)


def resample_from(
    samples: NDArray[np.float32], rate: int, new_rate: int, *, start: float, duration: float
) -> NDArray[np.float32]:
    """Return `duration` s of `samples` at `new_rate` Hz, beginning at exactly `start` s."""
    first = round(start * new_rate)
    offsets = _TAPS - (start * new_rate - first)
    taps = np.sinc(offsets) * np.cos(offsets * np.pi / (len(_TAPS) + 1)) ** 4
    padded = np.pad(soxr.resample(samples, rate, new_rate), (_RADIUS, _RADIUS + 2))
    segment = padded[first:][: round(duration * new_rate) + 2 * _RADIUS]
    return np.correlate(segment, taps.astype(np.float32))
