"""Kernel ridge regression with the head's sigmoid link, and its cross-validation error."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from teqa_gui.measures.listener.head import SIGMOID_MAX, SIGMOID_MIN, convert_logits_to_ratings

FloatArray = NDArray[np.float64]

_MAX_SLOPE = (SIGMOID_MAX - SIGMOID_MIN) / 4  # rating points per logit
_BIAS_VARIANCE = 10.0
_NEWTON_STEPS = 5


@dataclass(frozen=True)
class RidgeHyperparameters:
    """The hyperparameters of one regression."""

    ridge: float
    site_bias_variance: float
    """The prior variance of a per-site bias, which absorbs room effects and is then discarded."""


@dataclass(frozen=True, eq=False)
class RidgeFitResult:
    """The dual coefficients and the bias of a fitted regression, in logits."""

    duals: FloatArray
    bias: float
    validation_mse: float
    """The mean squared error of rated speakers, pooling leave-one-out and leave-one-site-out."""


def fit_kernel_ridge(
    kernel: FloatArray,
    ratings: FloatArray,
    sample_weights: FloatArray,
    sites: NDArray[np.str_],
    parameters: RidgeHyperparameters,
) -> RidgeFitResult:
    """Fit `ratings` (0-100) by Gauss-Newton steps, given `kernel` (n_speakers, n_speakers).

    Rated speakers have a sample weight of 1. The others have an empty string in `sites`.
    """
    base_kernel = kernel + _BIAS_VARIANCE
    kernel = base_kernel + parameters.site_bias_variance * (
        (sites[:, None] == sites) & (sites != "")
    )
    logits = np.zeros(len(ratings))
    for _ in range(_NEWTON_STEPS):
        fitted = convert_logits_to_ratings(logits)
        slopes = (fitted - SIGMOID_MIN) * (SIGMOID_MAX - fitted) / (SIGMOID_MAX - SIGMOID_MIN)
        system = kernel + np.diag(parameters.ridge * _MAX_SLOPE / (slopes * sample_weights))
        duals = np.linalg.solve(system, logits + (ratings - fitted) / slopes)
        logits = kernel @ duals
    inverse, rated = np.linalg.inv(system), np.flatnonzero(sample_weights == 1)
    groups = [*rated[:, None], *(np.flatnonzero(sites == site) for site in set(sites) - {""})]
    errors = []
    for group in groups:
        # The block form of the leave-one-out formula gives the duals without these speakers.
        reduced_duals = duals - inverse[:, group] @ np.linalg.solve(
            inverse[np.ix_(group, group)], duals[group]
        )
        errors.append(
            convert_logits_to_ratings(base_kernel[group] @ reduced_duals).clip(0, 100)
            - ratings[group]
        )
    return RidgeFitResult(
        duals, _BIAS_VARIANCE * duals.sum(), float(np.mean(np.concatenate(errors) ** 2))
    )
