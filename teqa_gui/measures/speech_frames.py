"""The frames of speech, 10 ms apart, over which Ali's features are pooled."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from teqa_gui.dsp import linear_prediction, periodicity
from teqa_gui.dsp.frames import frame_signal, iter_blocks
from teqa_gui.dsp.voice_activity import is_in_intervals
from teqa_gui.measures.excerpt import Excerpt, resample_excerpt, shared
from teqa_gui.measures.measure import Withheld
from teqa_gui.measures.speech_intervals import get_speech_intervals

BANDWIDTH_HZ = 7000
"""The features ignore higher frequencies, where anti-aliasing filters differ."""
SPOILED_BY = frozenset({"clipping", "noise", "narrow_band", "dropouts", "clicks"})
"""The recording artifacts that the features would mistake for voice pathology."""

_MIN_FRAME_COUNT = 15
# Content 30 dB below the speech reflects the room and the recorder more than the voice.
_NOISE_FLOOR_RATIO = 1e-3


@shared
def get_speech_frame_times(excerpt: Excerpt) -> NDArray[np.float64]:
    """Return the centers of the speech frames in seconds. Raises Withheld if there are too few."""
    margin = periodicity.FRAME_SECONDS / 2 + linear_prediction.HOP_SECONDS
    times = np.arange(margin, excerpt.duration - margin, linear_prediction.HOP_SECONDS)
    times = times[is_in_intervals(times, get_speech_intervals(excerpt))]
    if len(times) < _MIN_FRAME_COUNT:
        raise Withheld("There is too little speech.", "insufficient_speech")
    return times


def iter_frame_blocks(
    excerpt: Excerpt, times: NDArray[np.float64], rate: int, *, length: int
) -> Iterator[NDArray[np.float32]]:
    """Yield blocks, shape (n, `length`), of frames at `rate` Hz centered at `times` (s)."""
    all_frames = frame_signal(resample_excerpt(excerpt, rate), length=length, hop=1)
    for starts in iter_blocks(np.rint(times * rate).astype(np.intp) - length // 2):
        excerpt.raise_if_cancelled()
        yield all_frames[starts]


@shared
def compute_noise_floor(excerpt: Excerpt) -> float:
    """Return the variance of the white noise floor of the features, 30 dB below the speech."""
    times, length = (
        get_speech_frame_times(excerpt),
        round(linear_prediction.HOP_SECONDS * linear_prediction.RATE),
    )
    energy = sum(
        float(np.square(block, dtype=np.float64).sum())
        for block in iter_frame_blocks(excerpt, times, linear_prediction.RATE, length=length)
    )
    return _NOISE_FLOOR_RATIO * energy / (len(times) * length)
