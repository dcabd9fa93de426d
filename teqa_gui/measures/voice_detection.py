"""Detection of whether a recording contains any voice.

Acoustic cues settle speech and most vowels. A whisper or a very rough vowel is distinguished from
ambient noise by a classifier on the listener encoder's output.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from teqa_gui.assets import MODELS
from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.voicing_cues import CandidateSegment, iter_loudest_segments
from teqa_gui.measures.excerpt import Excerpt
from teqa_gui.measures.listener.encoder import get_steps_within, run_encoder
from teqa_gui.measures.values import Request

WEIGHTS_PATH = MODELS / "voice_detection" / "weights.npz"
_VOICE_BIAS_LOG_ODDS = 1.5  # rejecting a voice is worse than analyzing ambient noise
# A shorter segment is probably a manual selection, and gives little evidence.
_SHORT_SEGMENT_SECONDS = 1


@dataclass(frozen=True, eq=False)
class VoiceDetector:
    """A logistic regression on some of the encoder's pooled units."""

    units: NDArray[np.intp]
    weights: NDArray[np.floating]
    bias: NDArray[np.floating]

    def predict_log_odds(self, pooled_states: NDArray[np.float32]) -> float:
        """Return the log odds that `pooled_states` come from a voice."""
        return float(pooled_states[self.units] @ self.weights + self.bias)


def is_only_noise(signal: NDArray[np.floating], rate: int) -> bool:
    """Return whether the loudest few seconds of `signal`, at `rate` Hz, contain no voice."""
    return not any(
        _contains_voice(segment, rate) for segment in iter_loudest_segments(signal, rate)
    )


def _contains_voice(segment: CandidateSegment, rate: int) -> bool:
    if segment.has_strong_cue:
        return True
    is_likely = segment.has_weak_cue or len(segment.samples) < _SHORT_SEGMENT_SECONDS * rate
    return (
        _load_detector().predict_log_odds(encode_segment(segment, rate))
        + _VOICE_BIAS_LOG_ODDS * is_likely
        > 0
    )


def encode_segment(segment: CandidateSegment, rate: int) -> NDArray[np.float32]:
    """Return the encoder's pooled states over the loud intervals of `segment`."""
    recording = Recording(segment.samples, rate)
    excerpt = Excerpt(recording, (0, recording.duration), Request())
    return run_encoder(excerpt, get_steps_within(excerpt, segment.loud_intervals)).pool_states()


@cache
def _load_detector() -> VoiceDetector:
    with np.load(WEIGHTS_PATH) as arrays:
        return VoiceDetector(**arrays)
