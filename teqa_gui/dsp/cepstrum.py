"""Cepstral peak prominence (Hillenbrand and Houde 1996), as defined in Praat 6.1.38.

Each frame's power cepstrum is smoothed over time and quefrency. The prominence is the height in dB
of its peak within the pitch range, above a robustly fitted linear trend.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from teqa_gui.dsp.frames import frame_signal

RATE = 10_000
_PRE_EMPHASIS = math.exp(-2 * math.pi * 50 / RATE)
_EPSILON = np.float32(1e-30)
_BLOCK_FRAMES = 128


@dataclass(frozen=True)
class CepstralSettings:
    """The pitch range in Hz, and step and smoothing in s. Defaults are the clinical standard."""

    floor: float = 60
    ceiling: float = 330
    step: float = 0.002
    time_smoothing: float = 0.01
    quefrency_smoothing: float = 0.001

    @property
    def window(self) -> float:
        """The Gaussian window's duration in s: twice its effective length of three periods."""
        return 6 / self.floor


STANDARD_SETTINGS = CepstralSettings()
LOW_PITCH_SETTINGS = CepstralSettings(floor=40, step=0.005)
"""Settings whose pitch range includes tracheoesophageal voices."""


def compute_cpps(
    signal: NDArray[np.floating], rate: int, *, settings: CepstralSettings = STANDARD_SETTINGS
) -> float:
    """Return the smoothed cepstral peak prominence (CPPS) in dB. The defaults match Praat's

    `To PowerCepstrogram: 60, 0.002, 5000, 50`, then
    `Get CPPS: "no", 0.01, 0.001, 60, 330, 0.05, "Parabolic", 0.001, 0, "Straight", "Robust"`.
    """
    return float(np.concatenate([*iter_prominences(signal, rate, settings=settings)]).mean())


def iter_prominences(
    signal: NDArray[np.floating], rate: int, *, settings: CepstralSettings = STANDARD_SETTINGS
) -> Iterator[NDArray[np.float32]]:
    """Yield blocks of per-frame prominences in dB, for frames `settings.step` s apart.

    The frame grid holds as many complete windows as fit, and is centered on the signal.
    """
    if len(signal) < settings.window * rate:
        raise ValueError(f"signal must last {settings.window:g} s, got {len(signal) / rate:g} s.")
    resampled = _resample_brick_wall(signal, rate)
    resampled[1:] -= _PRE_EMPHASIS * resampled[:-1]
    length, hop = round(settings.window * RATE), round(settings.step * RATE)
    count = math.floor((1 / rate * len(signal) - settings.window) / settings.step) + 1
    excess = max(0, len(resampled) - length - (count - 1) * hop)
    rows = frame_signal(resampled[excess // 2 :], length=length, hop=hop)[:count]
    window = _build_gaussian_window(length)
    time_kernel = _build_smoothing_kernel(settings.time_smoothing / settings.step)
    bin_kernel = _build_smoothing_kernel(settings.quefrency_smoothing * RATE)
    radius = len(time_kernel) // 2
    indices = np.pad(np.arange(len(rows)), radius, mode="edge")
    for first in range(0, len(rows), _BLOCK_FRAMES):
        cepstra = _compute_cepstra(
            rows[indices[first : first + _BLOCK_FRAMES + 2 * radius]], window
        )
        levels = np.log10(_smooth_cepstra(cepstra, time_kernel, bin_kernel) + _EPSILON)
        levels *= 10
        peak_bins, heights = _find_peaks(levels, RATE / settings.ceiling, RATE / settings.floor)
        slopes, intercepts = _fit_trends(levels)
        yield heights - (intercepts + slopes * peak_bins)


def _resample_brick_wall(signal: NDArray[np.floating], rate: int) -> NDArray[np.float32]:
    """Resample to `RATE` with a brick-wall filter, as Praat does.

    A conventional resampler's roll-off would bias the log spectrum, and hence the prominence.
    """
    count = round(len(signal) * RATE / rate)
    offset = ((len(signal) - 1) / rate - (count - 1) / RATE) / 2  # align the grids' midpoints
    seconds = min(math.ceil(len(signal) / rate) + 1, 8)  # per FFT, including 1 s of overlap
    bin_count = seconds * min(rate, RATE) // 2 + 1
    chunks = []
    for first in range(0, len(signal), (seconds - 1) * rate):
        start = max(0, first - rate // 2)
        chunk = signal[start : first + seconds * rate - rate // 2].astype(np.float32)
        spectrum = scipy.fft.rfft(chunk, seconds * rate)[:bin_count]
        delay = offset + (first - start) / rate
        spectrum *= np.exp(2j * np.pi * delay / seconds * np.arange(bin_count))
        chunks.append(scipy.fft.irfft(spectrum, seconds * RATE)[: (seconds - 1) * RATE])
    return np.concatenate(chunks)[:count]


def _build_gaussian_window(length: int) -> NDArray[np.float32]:
    positions = (np.arange(length) - (length - 1) / 2) / (length + 1)
    return (np.exp(-48 * positions**2) - math.exp(-12)).astype(np.float32)


def _build_smoothing_kernel(width: float) -> NDArray[np.float32]:
    """Return weights that average the linearly interpolated signal over `width` samples."""
    if width < 2:
        return np.ones(1, np.float32)
    radius = math.ceil(width / 2)
    ends = np.clip(np.arange(-radius, radius + 1) + np.array([[width], [-width]]) / 2, -1, 1)
    areas = ends - ends * np.abs(ends) / 2  # integrals of each sample's triangular kernel
    return ((areas[0] - areas[1]) / width).astype(np.float32)


def _compute_cepstra(rows: NDArray[np.float32], window: NDArray[np.float32]) -> NDArray[np.float32]:
    n_fft = 1 << (len(window) - 1).bit_length()
    padded = np.zeros((len(rows), n_fft), np.float32)
    rows -= rows.mean(axis=1, keepdims=True)
    np.multiply(rows, window, out=padded[:, : len(window)])
    magnitudes = np.abs(scipy.fft.rfft(padded))
    magnitudes += _EPSILON
    cepstra = scipy.fft.dct(np.log(magnitudes, out=magnitudes), type=1, overwrite_x=True)
    return np.square(cepstra, out=cepstra)


def _smooth_cepstra(
    cepstra: NDArray[np.float32],
    time_kernel: NDArray[np.float32],
    bin_kernel: NDArray[np.float32],
) -> NDArray[np.float32]:
    """Smooth over both axes. The result has `len(time_kernel) - 1` fewer rows."""
    count, bins = len(cepstra) - len(time_kernel) + 1, cepstra.shape[1]
    radius = len(bin_kernel) // 2
    # A cepstrum is even, so reflection extends it exactly. The padding also separates the rows.
    mirrored = np.pad(cepstra, [(0, 0), (radius, radius)], mode="reflect")
    width = mirrored.shape[1]
    flat = np.einsum(
        "k,kn->n", time_kernel, frame_signal(mirrored.ravel(), length=count * width, hop=width)
    )
    return np.convolve(flat, bin_kernel, "same").reshape(count, width)[:, radius : radius + bins]


def _find_peaks(
    decibels: NDArray[np.float32], first: float, last: float
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return the bin and height of each row's maximum in [first, last], refined by a parabola."""
    low, high = math.ceil(first), math.floor(last)
    bins = low + decibels[:, low : high + 1].argmax(axis=1)
    before, peak, after = decibels[np.arange(len(bins)), bins + np.array([[-1], [0], [1]])]
    is_peak = (peak > before) & (peak >= after)
    shift = np.divide(
        after - before, 2 * (2 * peak - before - after), out=np.zeros_like(peak), where=is_peak
    )
    return bins.astype(np.float32) + shift, peak + shift * (after - before) / 4


def _fit_trends(decibels: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return each row's slope and intercept by Theil's incomplete method, over all quefrencies."""
    bins = decibels.shape[1]
    half = (bins + 1) // 2
    slopes = _compute_medians(decibels[:, half:] - decibels[:, : bins - half]) / half
    return slopes, _compute_medians(decibels - slopes[:, None] * np.arange(bins, dtype=np.float32))


def _compute_medians(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return row medians, sorting in place: NumPy's SIMD sort is several times faster."""
    rows.sort()
    return (rows[:, rows.shape[1] // 2] + rows[:, (rows.shape[1] - 1) // 2]) / 2
