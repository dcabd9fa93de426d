"""Causal detection of the end of an isolated word, for hands-free prompting.

It uses levels and not periodicity, so it serves whispered and alaryngeal speech too.
"""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from teqa_gui.dsp.frames import frame_signal

_FRAME_SECONDS = 0.02
_BAND_HZ = (200, 5000)
_FLOOR_WINDOW_SECONDS, _FLOOR_PERCENTILE = 5.0, 10
_MIN_FLOOR_DB = -90.0  # applies when a noise gate sends digital silence
_MARGIN_DB = 12  # of speech above the noise floor
_WORD_RANGE_DB = 18  # of speech below the median peak of the earlier words
_MIN_WORD_SECONDS = 0.12
_END_PAUSE_SECONDS = 0.7


class WordEndpointer:
    """Reports when a sound as long and as loud as a word has been followed by a pause."""

    def __init__(self) -> None:
        self._remainder = np.empty(0, np.float32)
        self._recent_levels: deque[float] = deque(
            maxlen=round(_FLOOR_WINDOW_SECONDS / _FRAME_SECONDS)
        )
        self._word_peaks: list[float] = []
        self._active_levels: list[float] = []
        self._pause_seconds = 0.0

    @property
    def has_word_in_progress(self) -> bool:
        """Whether a sound as long as a word has begun, and its closing pause is still to come."""
        return len(self._active_levels) >= round(_MIN_WORD_SECONDS / _FRAME_SECONDS)

    def start_word(self) -> None:
        """Discard any word in progress, retaining the estimates of the noise and speech levels."""
        self._active_levels = []

    def process_block(self, samples: NDArray[np.float32], rate: int) -> bool:
        """Append `samples` at `rate` Hz, and return whether a word ended within them."""
        levels = self._compute_levels(samples, rate)
        if not levels:
            return False
        self._recent_levels += levels
        floor = max(float(np.percentile(self._recent_levels, _FLOOR_PERCENTILE)), _MIN_FLOOR_DB)
        threshold = floor + _MARGIN_DB
        if self._word_peaks:
            threshold = max(threshold, float(np.median(self._word_peaks)) - _WORD_RANGE_DB)
        has_ended = False
        for level in levels:
            self._pause_seconds = 0.0 if level > threshold else self._pause_seconds + _FRAME_SECONDS
            if level > threshold:
                self._active_levels.append(level)
            elif self._pause_seconds >= _END_PAUSE_SECONDS:
                if self.has_word_in_progress:
                    self._word_peaks.append(max(self._active_levels))
                    has_ended = True
                self.start_word()
        return has_ended

    def _compute_levels(self, samples: NDArray[np.float32], rate: int) -> list[float]:
        """Return the band power in dBFS of each frame that `samples` complete."""
        length = round(_FRAME_SECONDS * rate)
        signal = np.concatenate([self._remainder, samples])
        frames = frame_signal(signal, length=length, hop=length)
        self._remainder = signal[frames.size :]
        low, high = (round(edge * _FRAME_SECONDS) for edge in _BAND_HZ)
        spectra = np.fft.rfft(frames * np.hanning(length))[:, low:high] / length
        return list(10 * np.log10(16 / 3 * (np.abs(spectra) ** 2).sum(axis=1) + 1e-30))
