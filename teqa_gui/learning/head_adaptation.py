"""Adaptation of the listener model's head to a clinic's ratings.

This is Bayesian linear regression on the head's logits, with a prior centered on the bundled head.
The prior variances are unknown, so the posterior means for a grid of priors are averaged, weighted
by their marginal likelihoods.
"""

from itertools import product

import numpy as np
from scipy.linalg import cho_solve
from scipy.special import logit, softmax

from teqa_gui.learning.cross_validation import Dataset
from teqa_gui.measures.custom_models.layers import RatingScaleMapper
from teqa_gui.measures.features.sequential_model import Array, Dense
from teqa_gui.measures.listener.head import SIGMOID_MAX, SIGMOID_MIN

# Prior variances, in squared logits, of: the change in offset and slope, the output due to the
# change in weights, and the rating noise.
_CALIBRATION_VARS = (0.01, 0.1, 1.0)
_WEIGHT_VARS = (0.0, 0.03, 0.1, 0.3, 1.0)
_NOISE_VARS = (0.02, 0.05, 0.1, 0.2, 0.5, 1.5)
# Fraction of the noise variance that is shared by all takes of one speaker.
_SPEAKER_ICC = 0.5
_SIGNS = np.array([1, -1])  # a rating scale may be reversed


def adapt_head(
    dataset: Dataset, head: Dense, scale: tuple[float, float], *, refit: bool
) -> tuple[Dense, RatingScaleMapper]:
    """Return the layers of `head` adapted to the ratings in `dataset`.

    `head` outputs one logit, and `scale` is the (low, high) rating range. Unless `refit` is true,
    only the offset and slope change.
    """
    scaled_ratings = np.interp(dataset.targets, scale, (0, 100))
    targets = logit((scaled_ratings - SIGMOID_MIN) / (SIGMOID_MAX - SIGMOID_MIN))
    logits = head(dataset.rows)[:, 0]
    center, sds = dataset.rows.mean(axis=0), dataset.rows.std(axis=0)
    # Per-feature variances are noisy in small samples, so regularize them with the median.
    gains = 1 / (len(center) * (sds**2 + np.median(sds) ** 2 / len(targets)) + 1e-12)
    centered = dataset.rows - center
    k_features = centered * gains @ centered.T
    same_speaker = dataset.speakers[:, None] == dataset.speakers
    k_noise = _SPEAKER_ICC * same_speaker + (1 - _SPEAKER_ICC) * np.eye(len(targets))
    k_linear = 1 + np.outer(logits, logits)
    residuals = targets[:, None] - np.outer(logits, _SIGNS)

    log_evidence: list[float] = []
    posteriors: list[Array] = []
    weight_vars = _WEIGHT_VARS if refit else _WEIGHT_VARS[:1]
    for calibration, weight_var, noise in product(_CALIBRATION_VARS, weight_vars, _NOISE_VARS):
        # numpy's Cholesky factorization releases the GIL.
        factor = np.linalg.cholesky(
            calibration * k_linear + weight_var * k_features + noise * k_noise
        )
        solutions = cho_solve((factor.T, False), residuals, check_finite=False).T
        for sign, residual, duals in zip(_SIGNS, residuals.T, solutions, strict=True):
            log_evidence.append(-residual @ duals / 2 - np.log(np.diag(factor)).sum())
            slope, offset = sign + calibration * duals @ logits, calibration * duals.sum()
            posteriors.append(np.r_[slope, offset, weight_var * duals])
    posterior = softmax(log_evidence) @ np.array(posteriors)
    slope, offset, delta = (posterior[0], posterior[1], posterior[2:] @ centered * gains)
    weights = slope * head.weights + delta[:, None]
    biases = slope * head.biases + offset - center @ delta
    return Dense(weights, biases), RatingScaleMapper(np.array(scale))
