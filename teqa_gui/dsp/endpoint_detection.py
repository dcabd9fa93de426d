"""Speech endpoints that are invariant to the silence or noise around the speech.

The F0 and shimmer of an irregular voice depend on frame alignment, even at sub-sample scale. The
frame grid is therefore anchored to waveform peaks, not to the start of the file.
"""

import numpy as np
import soxr
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from teqa_gui.dsp.voice_activity import HOP_SECONDS, WINDOW_SECONDS, compute_endpoint_threshold

_RUMBLE_SECONDS = 0.002  # a moving average of this length passes mainly rumble and hum
_SYLLABLE_SECONDS = 0.25
_UPSAMPLE = 16  # for peak localization


def compute_grid_padding(signal: NDArray[np.float32], rate: int) -> int:
    """Return how many samples to prepend so that the energy maximum falls on a hop boundary."""
    hop = round(HOP_SECONDS * rate)
    return int(-uniform_filter1d(signal**2, hop, mode="constant").argmax() % hop)


def refine_endpoints(
    signal: NDArray[np.floating], rate: int, intervals: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Refine the (n, 2) speech `intervals`, in s, to their onsets and offsets.

    Both endpoints are a whole number of hops from the highest peak of the first syllable. Frames
    are centered in an interval, so any other endpoint shift would move every frame.
    """
    level, duration, edges = compute_endpoint_threshold(signal, rate), len(signal) / rate, []
    for start, end in intervals:
        onset, segment = _find_onset(signal, rate, start, level)
        tail, _ = _find_onset(signal[::-1], rate, duration - end, level)
        peak = onset + _locate_peak(segment[: round(_SYLLABLE_SECONDS * rate)]) / rate
        before, after = (
            np.array([peak - onset, duration - tail - peak]) // HOP_SECONDS * HOP_SECONDS
        )
        edges.append((peak - before, peak + after))
    return np.reshape(edges, (-1, 2))


def _find_onset(
    signal: NDArray[np.floating], rate: int, estimate: float, level: float
) -> tuple[float, NDArray[np.float64]]:
    """Return the time in s near `estimate` where `level` dB is crossed, and the signal after it.

    The returned signal has its rumble removed.
    """
    first = max(0, round((estimate - WINDOW_SECONDS) * rate))
    segment = signal[first : first + rate].astype(np.float64)
    segment -= segment.mean()
    segment -= _average_trailing(segment, round(_RUMBLE_SECONDS * rate))
    onset = int(
        np.argmax(_average_trailing(segment**2, round(HOP_SECONDS * rate)) > 10 ** (level / 10))
    )
    return (first + onset) / rate, segment[onset:]


def _locate_peak(segment: NDArray[np.float64]) -> float:
    """Return the fractional sample index of the largest absolute value."""
    # Without the taper, ringing at an abrupt end could exceed the true peak.
    upsampled = np.abs(soxr.resample(segment * np.hanning(len(segment) + 2)[1:-1], 1, _UPSAMPLE))
    peak = 1 + upsampled[1:-1].argmax()
    before, middle, after = upsampled[peak - 1 : peak + 2]
    return float(peak + (after - before) / (4 * middle - 2 * (before + after) + 1e-30)) / _UPSAMPLE


def _average_trailing(values: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    sums = np.cumsum(np.pad(values, (count, 0)))
    return (sums[count:] - sums[:-count]) / count
