"""Detection and removal of mains hum in a voice recording.

Hum is a set of narrow lines at multiples of 50 or 60 Hz that persist throughout the recording. An
electrolarynx or a steady voice can have the same lines, but it also modulates the envelope of the
formants at that rate, and hum does not.
"""

from typing import NamedTuple

import numpy as np
import soxr
from numpy.typing import NDArray
from scipy import fft, ndimage

from teqa_gui.dsp.frames import frame_signal

MAINS_HZ = (50, 60)
_HARMONIC_COUNT = 6
_RATE = 1000
_WINDOW_LENGTH = 300
_MAX_WINDOW_COUNT = 200
_FLOOR_PERCENTILE = 20
_LINE_PROMINENCE_DB = 12
_ENVELOPE_PROMINENCE_DB = 8
_NEIGHBOR_OFFSETS_HZ = np.r_[-25:-9, 10:26]
_TOLERANCE_HZ = 1
_NEGLIGIBLE_DB = 40  # below the signal's power
_NOTCH_SECONDS = 1


class HumLine(NamedTuple):
    """A harmonic of the mains: `frequency` in Hz, and `power` as a fraction of the signal's."""

    frequency: float
    power: float


def find_hum_lines(signal: NDArray[np.float32], rate: int, *, is_speech: bool) -> list[HumLine]:
    """Return the hum's harmonics up to the sixth, or none for a signal shorter than 1 s.

    A breathy sustained vowel can be a single steady line. Unless `is_speech`, hum must therefore
    include the mains frequency itself.
    """
    if len(signal) < rate:
        return []
    low_band = soxr.resample(signal, rate, _RATE)
    floor = np.percentile(_compute_line_spectra(low_band), _FLOOR_PERCENTILE, axis=0) / signal.var()
    candidates = [
        [
            hz
            for hz in range(mains_hz, _HARMONIC_COUNT * mains_hz + 1, mains_hz)
            if _is_line(floor, hz, _LINE_PROMINENCE_DB) and floor[hz] > 10 ** (-_NEGLIGIBLE_DB / 10)
        ]
        for mains_hz in MAINS_HZ
    ]
    frequencies = max(candidates, key=lambda harmonics: floor[harmonics].sum())
    if not frequencies:
        return []
    envelope = soxr.resample(np.abs(np.diff(signal, 2)), rate, _RATE)
    modulation = _compute_line_spectra(envelope).mean(axis=0)
    frequencies = [
        hz for hz in frequencies if not _is_prominent(modulation, hz, _ENVELOPE_PROMINENCE_DB)
    ]
    if not (is_speech or set(frequencies) & set(MAINS_HZ)):
        return []
    return [HumLine(_refine_frequency(low_band, hz), float(floor[hz])) for hz in frequencies]


def remove_hum(signal: NDArray[np.float32], rate: int, lines: list[HumLine]) -> NDArray[np.float32]:
    """Subtract a sinusoid of slowly varying amplitude and phase at each of `lines`."""
    for line in lines:
        carrier = np.exp(2j * np.pi * line.frequency / rate * np.arange(len(signal)))
        amplitude = ndimage.uniform_filter1d(signal / carrier, _NOTCH_SECONDS * rate)
        signal = signal - 2 * (amplitude * carrier).real.astype(np.float32)
    return signal


def _compute_line_spectra(signal: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return spectra in 1 Hz bins, one row per window, scaled to the power of a sinusoid."""
    hop = max(_WINDOW_LENGTH // 4, len(signal) // _MAX_WINDOW_COUNT)
    rows = frame_signal(signal - signal.mean(), length=_WINDOW_LENGTH, hop=hop)
    window = np.hanning(_WINDOW_LENGTH).astype(np.float32)
    return 2 * np.abs(fft.rfft(rows * window, _RATE) / window.sum()) ** 2


def _is_prominent(spectrum: NDArray[np.floating], hz: int, prominence_db: float) -> bool:
    neighbors = np.median(spectrum[hz + _NEIGHBOR_OFFSETS_HZ])
    return bool(spectrum[hz] > neighbors * 10 ** (prominence_db / 10))


def _is_line(spectrum: NDArray[np.floating], hz: int, prominence_db: float) -> bool:
    offset = np.argmax(spectrum[hz - 5 : hz + 6]) - 5
    return bool(abs(offset) <= _TOLERANCE_HZ) and _is_prominent(spectrum, hz, prominence_db)


def _refine_frequency(signal: NDArray[np.float32], hz: int) -> float:
    n_fft = fft.next_fast_len(4 * len(signal), real=True)
    frequencies = fft.rfftfreq(n_fft, 1 / _RATE)
    is_near = np.abs(frequencies - hz) <= _TOLERANCE_HZ
    return float(frequencies[np.argmax(np.abs(fft.rfft(signal, n_fft)) * is_near)])
