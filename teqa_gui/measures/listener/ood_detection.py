"""Detection of audio outside the listener model's training distribution."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from teqa_gui.dsp.periodicity import FRAME_SECONDS, compute_periodicity
from teqa_gui.measures.excerpt import Excerpt
from teqa_gui.measures.listener.head import FloatArray, compute_short_sample_penalty
from teqa_gui.measures.speech_frames import get_speech_frame_times, iter_frame_blocks

_PITCH_RATE = 16_000
_PITCH_FRAME_COUNT = 200
_PERIODICITY_THRESHOLD = 0.5
_PERIOD_TOLERANCE = 0.01  # relative; a natural voice varies by more within one syllable
_ELECTROLARYNX_THRESHOLD = 0.45  # the highest constant-pitch fraction in PVQD is 0.16


@dataclass(frozen=True, eq=False)
class OodDetector:
    """A linear speech classifier and a Mahalanobis distance test. The fields are .npz keys."""

    speech_weights: FloatArray
    speech_bias: FloatArray
    units: NDArray[np.intp]
    """The indices of the features over which the distance is measured."""
    centre: FloatArray
    whitening: FloatArray
    reach: FloatArray
    """The distance threshold: its intercept, and its slope on the short-sample penalty."""

    def is_speech(self, feature_vectors: FloatArray) -> NDArray[np.bool_]:
        """Return whether each of `feature_vectors` is classified as connected speech."""
        return np.einsum("...u,u->...", feature_vectors, self.speech_weights) + self.speech_bias > 0

    def compute_distance(self, feature_vectors: FloatArray) -> FloatArray:
        """Return the squared Mahalanobis distance from the training voices, per dimension."""
        offsets = feature_vectors[..., self.units] - self.centre
        return np.square(np.einsum("...u,uv->...v", offsets, self.whitening)).mean(axis=-1)

    def get_distance_threshold(self, seconds: ArrayLike) -> FloatArray:
        """Return the largest in-distribution distance for `seconds` of speech."""
        return self.reach[0] + self.reach[1] * compute_short_sample_penalty(seconds)

    def is_in_distribution(
        self, feature_vectors: FloatArray, seconds: ArrayLike
    ) -> NDArray[np.bool_]:
        """Return whether each of `feature_vectors` is within the distance threshold."""
        return self.compute_distance(feature_vectors) <= self.get_distance_threshold(seconds)


def compute_constant_pitch_fraction(excerpt: Excerpt) -> float:
    """Return the largest fraction of the speech frames, from 0 to 1, that share one pitch."""
    times = get_speech_frame_times(excerpt)
    sampled_times = times[:: max(1, len(times) // _PITCH_FRAME_COUNT)]
    frames = iter_frame_blocks(
        excerpt, sampled_times, _PITCH_RATE, length=round(FRAME_SECONDS * _PITCH_RATE)
    )
    strengths, periods = np.hstack([compute_periodicity(block, _PITCH_RATE) for block in frames])
    log_periods = np.log(periods[strengths > _PERIODICITY_THRESHOLD])
    is_same_pitch = np.abs(log_periods[:, None] - log_periods) <= _PERIOD_TOLERANCE
    return float(is_same_pitch.sum(axis=1).max(initial=0) / len(sampled_times))


def detect_electrolarynx(excerpt: Excerpt) -> bool:
    """Return whether the pitch is as constant as that of an electrolarynx."""
    return compute_constant_pitch_fraction(excerpt) > _ELECTROLARYNX_THRESHOLD
