"""Location of one isolated word in a short recording."""

import numpy as np
from numpy.typing import NDArray

from teqa_gui.dsp.voice_activity import HOP_SECONDS, compute_frame_levels, detect_speech_intervals

_BAND_HZ = (200, 4000)
_MIN_DURATION_SECONDS = 0.1
_MIN_CONTRAST_DB = 10  # of the word's peak above the quietest frames
_MAX_CLOSURE_SECONDS = 0.35  # a shorter gap is inside the word
_MAX_WORD_SECONDS = 3.0
_MARGIN_SECONDS = 0.5  # for weak consonants, and as context for the recognizer


def locate_word(samples: NDArray[np.floating], rate: int) -> tuple[float, float] | None:
    """Return the start and end in s, with margins, of the utterance with the most energy.

    Return None for silence or steady noise, in which no sound stands above the rest.
    """
    duration = len(samples) / rate
    if duration < _MIN_DURATION_SECONDS:
        return None
    levels = compute_frame_levels(samples, rate, band=_BAND_HZ)
    intervals = detect_speech_intervals(samples, rate, min_pause=_MAX_CLOSURE_SECONDS)
    if not len(intervals) or levels.max() - np.percentile(levels, 5) < _MIN_CONTRAST_DB:
        return None
    cumulative_energy = np.r_[0, np.cumsum(10 ** (levels / 10))]
    frame_indices = np.rint(intervals / HOP_SECONDS).astype(int).clip(max=len(levels))
    start, end = intervals[np.diff(cumulative_energy[frame_indices]).argmax()].tolist()
    end = min(end, start + _MAX_WORD_SECONDS)
    return max(0.0, start - _MARGIN_SECONDS), min(duration, end + _MARGIN_SECONDS)
