"""Frame features that distinguish a sustained vowel, speech, noise and tones.

Frames are centered every `HOP_SECONDS` from 0. All classifier inputs are gain-invariant.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import soxr
from numpy.typing import NDArray
from scipy import fft, ndimage

from teqa_gui.dsp import periodicity
from teqa_gui.dsp.frames import find_runs, frame_signal, iter_blocks
from teqa_gui.dsp.mel import build_triangular_filterbank, compute_slaney_edges
from teqa_gui.dsp.voice_activity import HOP_SECONDS, WINDOW_SECONDS, iter_band_spectra

RATE = 16_000

_PERIODICITY_RATE = 8000
_BIN_HZ = 1 / WINDOW_SECONDS
_FILTERBANK = build_triangular_filterbank(
    compute_slaney_edges(16, low=60, high=6000), RATE, n_fft=round(WINDOW_SECONDS * RATE)
)[:-1]
_MIN_BIN = 3  # 94 Hz, above rumble and mains hum
_BAND_RANGE_DB = 50  # weaker bands reflect the recorder more than the sound
_LEVEL_RANGE_DB = 50
_SUSTAINED_FRAMES = 30
_CONTEXT_FRAMES = (7, 25, 75)

_LOBE_BINS, _SURROUND_BINS = 2, 5
_MIN_TONE_HZ = 200  # above an electrolarynx's pulse rate
_MIN_SHORT_TONE_HZ = 400  # a lower hummed consonant can be as steady for a moment
_MIN_TONE_FRAMES, _LONG_TONE_FRAMES = 6, 30
_MIN_TONE_POWER_FRACTION = 0.3
_MAX_SURROUND_RATIO = 0.02
# The median absolute deviation of a long tone's frequency, relative to it. The steadiest vowels
# in PVQD reach 2e-3. The bound is proportionally lower for a shorter tone.
_MAX_TONE_DEVIATION = 1e-3


@dataclass(frozen=True, eq=False)
class SoundFrames:
    """The acoustic description of each frame of a signal."""

    levels: NDArray[np.float32]
    """In dBFS."""
    shapes: NDArray[np.float32]
    """Mel band levels in dB relative to their sum, shape (frames, 16)."""
    periodicities: NDArray[np.float32]
    log_periods: NDArray[np.float32]
    """The base-2 logarithm of the period in s."""
    peak_frequencies: NDArray[np.float32]
    """The frequency in Hz of an isolated, dominant spectral peak, or else 0."""

    @classmethod
    def from_signal(cls, signal: NDArray[np.float32]) -> Self:
        """Analyze `signal`, which is sampled at `RATE` Hz."""
        blocks = [
            (power[:, _MIN_BIN:].sum(axis=1), power @ _FILTERBANK, _locate_isolated_peaks(power))
            for power in iter_band_spectra(signal, RATE, (0, RATE / 2))
        ]
        totals, bands, peaks = map(np.concatenate, zip(*blocks, strict=True))
        bands = ndimage.uniform_filter1d(bands, 3, axis=0).clip(min=0) + 1e-20
        shapes = bands / bands.sum(axis=1, keepdims=True) + 10 ** (-_BAND_RANGE_DB / 10)
        length = round(periodicity.FRAME_SECONDS * _PERIODICITY_RATE)
        frames = frame_signal(
            np.pad(soxr.resample(signal, RATE, _PERIODICITY_RATE), (length // 2, length)),
            length=length,
            hop=round(HOP_SECONDS * _PERIODICITY_RATE),
        )[: len(totals)]
        heights, periods = np.hstack(
            [
                periodicity.compute_periodicity(rows, _PERIODICITY_RATE)
                for rows in iter_blocks(frames)
            ]
        ).astype(np.float32)
        levels = 10 * np.log10(totals + 1e-20)
        return cls(levels, 10 * np.log10(shapes), heights.clip(0, 1), np.log2(periods), peaks)

    def estimate_loud_level(self, mask: NDArray[np.bool_]) -> float:
        """Return the typical level in dBFS of the loud frames in `mask`, robust to clicks."""
        levels = np.sort(self.levels[mask])
        return float(np.median(levels[levels > levels[-_SUSTAINED_FRAMES:][0] - 15]))


def _locate_isolated_peaks(power: NDArray[np.float32]) -> NDArray[np.float32]:
    power = np.pad(power[:, _MIN_BIN:], ((0, 0), (_SURROUND_BINS, _SURROUND_BINS))) + 1e-20
    rows, offsets = np.arange(len(power))[:, None], np.arange(-_SURROUND_BINS, _SURROUND_BINS + 1)
    # The lowest strong peak, so that a dual tone does not alternate between its two.
    first = (power > power.max(axis=1, keepdims=True) / 8).argmax(axis=1)[:, None]
    peaks = (first + power[rows, first + np.arange(3)].argmax(axis=1)[:, None]).clip(_SURROUND_BINS)
    surround = power[rows, (peaks + offsets).clip(max=power.shape[1] - 1)]
    lobe = surround[:, abs(offsets) <= _LOBE_BINS].sum(axis=1)
    below = power.cumsum(axis=1)[rows, peaks - _LOBE_BINS - 1][:, 0]
    is_isolated = (lobe > _MIN_TONE_POWER_FRACTION * power.sum(axis=1)) & (
        below + surround[:, offsets > _LOBE_BINS].sum(axis=1) < _MAX_SURROUND_RATIO * lobe
    )
    # The power centroid of a Hann window's main lobe is the sinusoid's frequency.
    centroids = surround @ (offsets * (abs(offsets) <= _LOBE_BINS)) / lobe
    frequencies = (peaks[:, 0] + centroids + _MIN_BIN - _SURROUND_BINS) * _BIN_HZ
    return (frequencies * is_isolated).astype(np.float32)


def detect_tones(frames: SoundFrames) -> NDArray[np.bool_]:
    """Return a mask of the frames that hold a tone, whose frequency is steadier than a voice's."""
    frequencies, is_tone = frames.peak_frequencies, np.zeros(len(frames.levels), bool)
    is_continuous = (frequencies[1:] > _MIN_TONE_HZ) & (abs(np.diff(frequencies)) < _BIN_HZ)
    for start, stop in find_runs(is_continuous):
        track = frequencies[start : stop + 1]
        if len(track) >= (
            _MIN_TONE_FRAMES if track[-1] > _MIN_SHORT_TONE_HZ else _LONG_TONE_FRAMES
        ):
            deviation = np.median(abs(track / np.median(track) - 1))
            bound = _MAX_TONE_DEVIATION * min(1, len(track) / _LONG_TONE_FRAMES)
            is_tone[start : stop + 1] = deviation < bound
    return is_tone


def compute_classifier_inputs(
    frames: SoundFrames, is_valid: NDArray[np.bool_], is_reference: NDArray[np.bool_]
) -> NDArray[np.float32]:
    """Describe each frame and its context relative to the reference frames, shape (frames, n).

    Frames outside `is_valid` count as silence. `is_reference` must select at least one valid frame.
    """
    loud_db = frames.estimate_loud_level(is_reference)
    is_reference = is_reference & (frames.levels > loud_db - 15)
    levels = np.where(is_valid, frames.levels - loud_db, -np.inf).clip(-_LEVEL_RANGE_DB, 30)
    periodicities, log_periods = frames.periodicities, frames.log_periods
    template = np.median(frames.shapes[is_reference], axis=0)
    deviations = frames.shapes - template
    distances = deviations.std(axis=1)
    bands = frames.shapes + levels[:, None]
    excess = (bands - np.percentile(bands[is_reference], 75, axis=0)).clip(0, 30)
    cepstra = fft.dct(ndimage.uniform_filter1d(deviations, 5, axis=0), norm="ortho")[:, 1:7]
    pitch_steps = abs(_compute_delta(log_periods, 1)).clip(max=0.1)
    tracks = np.column_stack(
        [
            periodicities,
            periodicities * abs(log_periods - np.median(log_periods[is_reference])).clip(max=1),
            periodicities**2 * np.exp(-pitch_steps / 0.02),
            distances / 10,
            excess.mean(axis=1) / 5,
            excess.max(axis=1) / 15,
            np.linalg.norm(_compute_delta(cepstra, 3), axis=1) / 20,
            np.linalg.norm(_compute_delta(cepstra, 10), axis=1) / 30,
            _compute_delta(levels, 2).clip(0, 30) / 10,
            _compute_delta(levels, 2).clip(-30, 0) / 10,
            cepstra[:, :3] / 20,
            levels / 20,
        ]
    ).astype(np.float32)
    weights = ((levels + 30) / 15).clip(0, 1).astype(np.float32)[:, None]
    tracks = np.hstack([tracks, np.ones_like(weights)])
    columns = [tracks[:, :-1], fft.dct(frames.shapes, norm="ortho")[:, 1:5] / 30]
    for size in _CONTEXT_FRAMES:
        for origin in (size // 2, -(size // 2)):
            sums = ndimage.uniform_filter1d(
                tracks * weights, size, 0, mode="constant", origin=origin
            )
            columns += [sums[:, :-1] / (sums[:, -1:] + 0.02), sums[:, -1:]]
    summary = [
        *np.median(tracks[is_reference][:, [0, 2, 3, 6, 7]], axis=0),
        np.percentile(levels, 5) / 20,
    ]
    return np.hstack(
        [*columns, np.tile(np.array(summary, np.float32), (len(levels), 1))], dtype=np.float32
    )


def _compute_delta(values: NDArray[np.floating], radius: int) -> NDArray[np.floating]:
    indices = np.arange(len(values))
    return values[(indices + radius).clip(max=len(values) - 1)] - values[(indices - radius).clip(0)]
