"""The speech and pause intervals of an excerpt."""

import numpy as np
from numpy.typing import NDArray

from teqa_gui.dsp.voice_activity import MIN_PAUSE_SECONDS, detect_speech_intervals, is_in_intervals
from teqa_gui.measures.excerpt import Excerpt, resample_excerpt, shared

ACTIVITY_RATE = 16_000


@shared
def get_speech_intervals(
    excerpt: Excerpt, min_pause_seconds: float = MIN_PAUSE_SECONDS
) -> NDArray[np.float64]:
    """Return the starts and ends of speech, shape (n, 2), in s from the start of the excerpt."""
    signal = resample_excerpt(excerpt, ACTIVITY_RATE)
    return detect_speech_intervals(signal, ACTIVITY_RATE, min_pause=min_pause_seconds)


def compute_pause_fraction(excerpt: Excerpt) -> float:
    """Return the fraction of the excerpt, from 0 to 1, that contains no speech."""
    return 1 - float(np.diff(get_speech_intervals(excerpt)).sum()) / excerpt.duration


def compute_speech_fraction(
    excerpt: Excerpt, times: NDArray[np.float64], mask: NDArray[np.bool_]
) -> float:
    """Return the fraction of the speech frames, centered at `times` (s), that `mask` selects."""
    in_speech = is_in_intervals(times, get_speech_intervals(excerpt))
    return int((mask & in_speech).sum()) / max(1, int(in_speech.sum()))
