"""Gain-invariant statistics of a speech spectrogram that noise suppression changes.

A room leaves a stationary floor of Gaussian noise in every band. A suppressor applies a gain that
varies with time and frequency, so the floor becomes deep and unsteady, weak sounds fall towards
it, and the bins of the residual noise no longer have an exponential distribution of power.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from teqa_gui.dsp.frames import frame_signal

RATE = 16_000
MAX_HZ = 6500
_FRAME_LENGTH = 512
_BAND_BINS = 8  # 250 Hz
_GROUP_EDGES = (0, 1, 3, 8, 16, 26)  # in bands, up to MAX_HZ
_SUB_VOICE_BINS = slice(1, 3)  # 31 and 62 Hz
_LEVEL_PERCENTILES = (2, 8, 20, 40, 65, 95)
_STRATUM_EDGES = (0, 0.12, 0.35, 0.65)  # as fractions of each band's frames, sorted by level
_MAX_PAUSE_FRAMES = 9  # on each side of the speech; longer pauses may be edits or padding
_SPEECH_RANGE_DB = 25
_SILENCE_DB = 100


def compute_suppression_features(signal: NDArray[np.float32]) -> NDArray[np.float64]:
    """Return the feature vector of at least 1 s of speech at `RATE` Hz."""
    frames = frame_signal(signal, length=_FRAME_LENGTH, hop=_FRAME_LENGTH // 2)
    window = np.hanning(_FRAME_LENGTH).astype(np.float32)
    power = np.abs(fft.rfft(frames * window)[:, : 3 + _GROUP_EDGES[-1] * _BAND_BINS]) ** 2
    power = power / np.percentile(power[:, 3:].sum(axis=1), 95) + np.float32(1e-14)
    frame_levels = 10 * np.log10(power[:, 3:].sum(axis=1))
    is_near_speech = ndimage.maximum_filter1d(frame_levels, 2 * _MAX_PAUSE_FRAMES + 1)
    selected = (is_near_speech > -_SPEECH_RANGE_DB) & (frame_levels > -_SILENCE_DB)

    bins = power[:, 3:].reshape(len(power), -1, _BAND_BINS)
    levels = 10 * np.log10(bins.mean(axis=2))
    steps = np.diff(levels, axis=0, prepend=levels[:1])
    cell_statistics = [
        levels - 10 * np.log10(bins).mean(axis=2),  # the inverse of spectral flatness
        np.abs(steps),
        np.abs(np.diff(steps, axis=0, append=steps[-1:])),
        np.abs(np.diff(steps, axis=1, append=steps[:, -2:-1])),
        np.abs(levels - ndimage.uniform_filter1d(levels, 5, axis=1)),
        np.abs(levels - ndimage.uniform_filter1d(levels, 7, axis=0)),
    ]
    order = np.argsort(ndimage.uniform_filter1d(levels, 3, axis=0)[selected], axis=0)
    stratum_indices = (np.array(_STRATUM_EDGES) * len(order)).astype(np.intp)
    stratum_sizes = np.diff(stratum_indices, append=len(order)).clip(1)[:, None]
    stratum_means = [
        np.add.reduceat(np.take_along_axis(values[selected], order, axis=0), stratum_indices)
        / stratum_sizes
        for values in cell_statistics
    ]
    level_gaps = np.diff(np.percentile(levels[selected], _LEVEL_PERCENTILES, axis=0), axis=0)
    step_extremes = np.abs(np.percentile(steps[selected], [2, 98], axis=0))
    by_band = np.log(np.vstack([*stratum_means, level_gaps, step_extremes]) + 0.1)
    by_group = np.add.reduceat(by_band, _GROUP_EDGES[:-1], axis=1) / np.diff(_GROUP_EDGES)

    # Rumble below the voice is independent of the speech, unless a gain follows the speech.
    rumble = 10 * np.log10(power[selected, _SUB_VOICE_BINS].sum(axis=1))
    rumble_means = [part.mean() for part in np.array_split(rumble[order[:, 1]], 5)]
    return np.r_[by_group.ravel(), np.diff(rumble_means) / 10]
