"""Regression from an embedding to the six CAPE-V scales and their 80% prediction intervals."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit

FloatArray = NDArray[np.floating]

SCALES = ("severity", "roughness", "breathiness", "strain", "pitch", "loudness")

# Ratings cluster at both ends of the scale, so the sigmoid's range extends past 0 and 100.
SIGMOID_MIN, SIGMOID_MAX = -8.0, 108.0
_VOWEL_WEIGHT = 0.6  # relative to the speech's logit
_REFERENCE_SPEECH_SECONDS = 10.0  # about the duration of the speech that the clinicians rated


def convert_logits_to_ratings(logits: ArrayLike) -> FloatArray:
    """Map `logits` to ratings, without clipping to the range 0 to 100."""
    return SIGMOID_MIN + (SIGMOID_MAX - SIGMOID_MIN) * expit(logits)


def average_logits(speech_logits: FloatArray, vowel_logits: FloatArray) -> FloatArray:
    """Return the weighted mean of the speech head's and the vowel head's logits."""
    return (speech_logits + _VOWEL_WEIGHT * vowel_logits) / (1 + _VOWEL_WEIGHT)


def compute_short_sample_penalty(seconds: ArrayLike) -> FloatArray:
    """Return a term proportional to the embedding variance added by only `seconds` of speech."""
    return np.maximum(1 / np.asarray(seconds) - 1 / _REFERENCE_SPEECH_SECONDS, 0)


def compute_variance_terms(ratings: FloatArray, seconds: ArrayLike) -> FloatArray:
    """Return the three predictors of an estimate's squared error, on a new last axis.

    Listeners disagree most in the middle of the scale, and a short sample is less informative.
    """
    midscale_term = 4 * ratings / 100 * (1 - ratings / 100)
    duration_term = compute_short_sample_penalty(seconds)[..., None]
    return np.stack(np.broadcast_arrays(1.0, midscale_term, midscale_term * duration_term), axis=-1)


@dataclass(frozen=True, eq=False)
class RegressionHead:
    """A linear model of the logits. Each field has one row per scale in SCALES."""

    weights: FloatArray
    biases: FloatArray

    def predict_logits(self, embeddings: FloatArray) -> FloatArray:
        """Return logits, shape (..., scales), for `embeddings`, shape (..., units)."""
        return np.einsum("...u,su->...s", embeddings, self.weights) + self.biases

    def predict_ratings(self, embeddings: FloatArray) -> FloatArray:
        """Return ratings from 0 to 100, shape (..., scales)."""
        return convert_logits_to_ratings(self.predict_logits(embeddings)).clip(0, 100)


@dataclass(frozen=True, eq=False)
class PredictionIntervalModel:
    """A model of the head's prediction error. Each field has one row per scale in SCALES."""

    variances: FloatArray
    """The weights of the terms from `compute_variance_terms`."""
    quantiles: FloatArray
    """The offsets of the interval's bounds from the estimate, in standard deviations."""

    def predict_deviations(self, ratings: FloatArray, seconds: ArrayLike) -> FloatArray:
        """Return the error's standard deviation for `ratings` made from `seconds` of speech."""
        return np.sqrt(np.sum(compute_variance_terms(ratings, seconds) * self.variances, axis=-1))

    def predict_intervals(self, ratings: FloatArray, seconds: ArrayLike) -> FloatArray:
        """Return the bounds of the 80% prediction intervals, on a new last axis."""
        offsets = self.predict_deviations(ratings, seconds)[..., None] * self.quantiles
        return np.clip(ratings[..., None] + offsets, 0, 100)
