"""Spectrogram and waveform display data, computed at the resolution of the plot."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from teqa_gui.dsp.frames import frame_signal

WIDE_BAND_SECONDS = 0.005
NARROW_BAND_SECONDS = 0.03
DYNAMIC_RANGE_DB = 60.0

_MAX_FRAMES_PER_COLUMN = 4
_MAX_BIN_HZ = 25.0


def compute_spectrogram(
    samples: NDArray[np.float32], rate: int, *, window: float, column_count: int, max_hz: float
) -> NDArray[np.float32]:
    """Return power in dB, shape (column_count, bins), for the whole signal from 0 to `max_hz`.

    `window` is the effective length in s of a Gaussian window, as in Praat. Pre-emphasis is 6 dB
    per octave, with unit gain at 1 kHz. Bins above the Nyquist frequency are -200 dB.
    """
    length = 2 * round(window * rate)
    n_fft = fft.next_fast_len(max(length, round(rate / _MAX_BIN_HZ)), real=True)
    frequencies = np.arange(round(max_hz * n_fft / rate) + 1, dtype=np.float32) * (rate / n_fft)
    power = np.zeros((column_count, len(frequencies)), np.float32)
    valid_bins = min(len(frequencies), n_fft // 2 + 1)
    taper = np.exp(-48 * np.linspace(-0.5, 0.5, length, dtype=np.float32) ** 2)
    taper /= taper.sum()

    # A column wider than the window averages several frames, or pulses would alias to speckle.
    column_width = len(samples) / column_count
    repeats = int(np.clip(np.ceil(2 * column_width / length), 1, _MAX_FRAMES_PER_COLUMN))
    if len(samples) < length:
        samples = np.pad(samples, (0, length - len(samples)))
    windows = frame_signal(samples, length=length, hop=1)
    for repeat in range(repeats):
        centers = (np.arange(column_count) + (repeat + 0.5) / repeats) * column_width
        rows = windows[np.clip(centers.astype(int) - length // 2, 0, len(windows) - 1)]
        rows -= rows.mean(axis=1, keepdims=True)
        power[:, :valid_bins] += np.abs(fft.rfft(rows * taper, n_fft)[:, :valid_bins]) ** 2
    emphasis = (frequencies**2 + 50.0**2) / 1000.0**2
    return 10 * np.log10(np.maximum(power * emphasis / repeats, np.float32(1e-20)))


def compute_peak_envelope(
    samples: NDArray[np.float32], *, column_count: int
) -> tuple[NDArray[np.float64], NDArray[np.float32], NDArray[np.float32]]:
    """Return each column's first sample index, minimum and maximum."""
    edges = np.linspace(0, len(samples), min(column_count, len(samples)), endpoint=False).astype(
        int
    )
    low, high = np.minimum.reduceat(samples, edges), np.maximum.reduceat(samples, edges)
    return edges.astype(np.float64), low, high
