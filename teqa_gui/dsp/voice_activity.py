"""Level-based voice activity detection.

All thresholds are relative to the signal's own level, so detection is gain-invariant. Periodicity
is not used, so whispered and aperiodic tracheoesophageal speech are detected too.
"""

from collections.abc import Iterator

import numpy as np
import scipy.fft
from numpy.typing import NDArray
from scipy.ndimage import minimum_filter1d

from teqa_gui.dsp.frames import find_runs, frame_signal, iter_blocks, merge_runs

HOP_SECONDS = 0.01
MIN_PAUSE_SECONDS = 0.15
WINDOW_SECONDS = 0.032
_BAND_HZ = (90, 7000)  # above rumble and mains hum, and available at all common sample rates

# Offsets below the level of the loud syllables.
_SPEECH_RANGE_DB = 30
_CONSONANT_RANGE_DB = 25
_SYLLABLE_RANGE_DB = 20
_DIP_DB = 16
_HEADROOM_DB = 10
_PEAK_DB = 8
DIGITAL_SILENCE_DB = 85

_MARGIN_DB = 6  # of the threshold above the noise floor
_FADE_DB = 6
_SPLICE_DROP_DB = 15  # only a splice lowers the level this much within half a frame
_MIN_SPEECH_SECONDS = 0.08
_MIN_FLANK_SECONDS = 0.5
_MIN_SYLLABLES = 4
_LONG_SPEECH_SECONDS = 6  # longer speech has internal pauses


def detect_speech_intervals(
    signal: NDArray[np.floating], rate: int, *, min_pause: float = MIN_PAUSE_SECONDS
) -> NDArray[np.float64]:
    """Return the start and end times of speech in s, shape (n, 2).

    Gaps shorter than `min_pause` s, such as stop closures, are merged into the speech.
    """
    levels = compute_frame_levels(signal, rate)
    loud_db = _estimate_loud_level(levels)
    active_runs = find_runs(levels > _compute_threshold(levels, loud_db))
    if not len(active_runs):
        return np.empty((0, 2))
    starts, ends = merge_runs(active_runs, min_gap=round(min_pause / HOP_SECONDS)).T
    # Reject breaths by their level and clicks by their duration.
    is_speech = (np.maximum.reduceat(levels, starts) > loud_db - _SYLLABLE_RANGE_DB) & (
        ends - starts >= round(_MIN_SPEECH_SECONDS / HOP_SECONDS)
    )
    # A window overlaps a sound before its center does, so move each inner edge in by one frame.
    intervals = np.column_stack([starts + (starts > 0), ends - 2.0])[is_speech] * HOP_SECONDS
    intervals[ends[is_speech] == len(levels), 1] = len(signal) / rate
    return intervals


def compute_endpoint_threshold(signal: NDArray[np.floating], rate: int) -> float:
    """Return the level in dBFS that defines speech onset and offset, independent of noise."""
    levels = compute_frame_levels(signal, rate)
    loud_db = _estimate_loud_level(levels)
    return loud_db - (
        _CONSONANT_RANGE_DB if _has_syllables(levels, loud_db) else _SYLLABLE_RANGE_DB
    )


def find_fade_boundaries(signal: NDArray[np.floating], rate: int) -> tuple[float, float]:
    """Return the first and last times in s at which the level is at least its median - 6 dB."""
    levels = compute_frame_levels(signal, rate)
    steady = np.flatnonzero(levels >= np.median(levels) - _FADE_DB)
    return steady[0] * HOP_SECONDS, (steady[-1] + 1) * HOP_SECONDS


def is_in_intervals(
    times: NDArray[np.floating], intervals: NDArray[np.floating]
) -> NDArray[np.bool_]:
    """Return a mask of the `times` that lie in the sorted, half-open (n, 2) `intervals`."""
    return np.searchsorted(intervals.ravel(), times, side="right") % 2 == 1


def compute_frame_levels(
    signal: NDArray[np.floating], rate: int, *, band: tuple[float, float] = _BAND_HZ
) -> NDArray[np.float64]:
    """Return the power in `band` (Hz) in dBFS, for frames centered every `HOP_SECONDS` from 0."""
    power = np.concatenate([block.sum(axis=1) for block in iter_band_spectra(signal, rate, band)])
    return 10 * np.log10(power.astype(np.float64) + 1e-30)


def iter_band_spectra(
    signal: NDArray[np.floating], rate: int, band: tuple[float, float]
) -> Iterator[NDArray[np.float32]]:
    """Yield the power spectra that `compute_frame_levels` sums, in (frames, bins) blocks."""
    length = scipy.fft.next_fast_len(round(WINDOW_SECONDS * rate), real=True)
    window = np.hanning(length).astype(np.float32)
    window /= np.sqrt(length / 2 * np.sum(window**2))
    low, high = (round(edge * length / rate) for edge in band)
    all_frames = frame_signal(np.pad(signal, length // 2 + 1, mode="reflect"), length=length, hop=1)
    centers = np.round(np.arange(0, len(signal), HOP_SECONDS * rate)).astype(np.intp)
    for block in iter_blocks(centers):
        rows = all_frames[block]
        rows -= rows.mean(axis=1, keepdims=True)
        yield np.abs(scipy.fft.rfft(rows * window)[:, low:high]) ** 2


def _estimate_loud_level(levels: NDArray[np.float64]) -> float:
    """Return the level in dB of the loud syllables, robust to long pauses and to clicks."""
    nonsilent = np.sort(levels[levels > levels.max() - DIGITAL_SILENCE_DB])
    top = nonsilent[-min(len(nonsilent), round(0.2 / HOP_SECONDS))]
    return float(np.percentile(nonsilent[nonsilent >= top - _SYLLABLE_RANGE_DB], 90))


def _compute_threshold(levels: NDArray[np.float64], loud_db: float) -> float:
    noise = estimate_noise_floor(levels, loud_db)
    if not _has_syllables(levels, loud_db):
        noise = max(noise, _estimate_flanking_noise(levels, loud_db))
    return float(np.clip(noise + _MARGIN_DB, loud_db - _SPEECH_RANGE_DB, loud_db - _HEADROOM_DB))


def _estimate_flanking_noise(levels: NDArray[np.float64], loud_db: float) -> float:
    """Return the median noise level in dB on the quieter side of a sustained vowel."""
    active = np.flatnonzero(levels > loud_db - _DIP_DB)
    flanks = levels[: active[0]], levels[active[-1] + 1 :]
    if min(map(len, flanks)) < _MIN_FLANK_SECONDS / HOP_SECONDS:
        return -np.inf
    return min(float(np.median(flank)) for flank in flanks)


def _has_syllables(levels: NDArray[np.floating], loud_db: float) -> bool:
    is_peak = (
        levels[(levels > loud_db - _PEAK_DB) | (levels < loud_db - _DIP_DB)] > loud_db - _PEAK_DB
    )
    return len(find_runs(is_peak)) >= _MIN_SYLLABLES


def estimate_noise_floor(levels: NDArray[np.floating], loud_db: float) -> float:
    """Return the background noise level in dB, or -inf if it cannot be observed."""
    is_speech = _has_syllables(levels, loud_db)
    peaks = np.flatnonzero(levels > loud_db - _PEAK_DB)
    if (
        is_speech and np.ptp(peaks) * HOP_SECONDS > _LONG_SPEECH_SECONDS
    ):  # the padding may differ in noise
        levels = levels[peaks[0] : peaks[-1]]
    is_valid = levels > loud_db - DIGITAL_SILENCE_DB
    if is_speech:  # noise is visible between syllables, so much lower levels are splices
        splice_db = loud_db - _SPEECH_RANGE_DB - 2 * _MARGIN_DB
        at_splice = minimum_filter1d(levels, 5) <= np.minimum(splice_db, levels - _SPLICE_DROP_DB)
        is_valid = (levels > splice_db) & ~at_splice
    quiet = levels[is_valid & (levels < loud_db - _HEADROOM_DB)]
    if not len(quiet):
        return -np.inf
    noise = float(np.percentile(quiet, 5))
    # A sustained vowel may fill the signal. Noise levels cluster, whereas a fade's are spread out.
    (at_floor, over_floor), _ = np.histogram(
        levels, noise + _MARGIN_DB * np.array([-0.5, 0.5, 1.5])
    )
    return (
        noise
        if is_speech or at_floor > max(int(over_floor), MIN_PAUSE_SECONDS / HOP_SECONDS)
        else -np.inf
    )
