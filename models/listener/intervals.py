"""Calibration of the prediction intervals."""

import numpy as np
import scipy.optimize

from models.listener.dataset import ListenerDataset
from models.listener.regression import FloatArray
from teqa_gui.measures.listener.head import PredictionIntervalModel, compute_variance_terms

NEW_CLINIC_MARGIN = 1.15
"""The factor on an interval's width. On independent speakers, severity's RMSE from speech alone
was 11.9, which is 11% to 16% above its estimates with each site held out."""


def fit_error_model(
    takes: ListenerDataset, estimates: FloatArray, ratings: FloatArray, *, margin: float
) -> PredictionIntervalModel:
    """Fit the error variance to held-out `estimates`, and widen the intervals by `margin`.

    Single sentences give the duration term.
    """
    is_original, is_sentence, seconds = (
        takes.conditions == "as recorded",
        takes.conditions == "sentence",
        takes.durations,
    )
    errors, terms = ratings - estimates, compute_variance_terms(estimates, seconds)
    variances = []
    for squares, (constant, middle, short) in zip(
        errors.T**2, terms.transpose(1, 2, 0), strict=True
    ):
        base_terms = np.column_stack([constant, middle])
        weights = _fit_variance_weights(base_terms[is_original], squares[is_original])
        excess = np.sum((squares - base_terms @ weights)[is_sentence]) / np.sum(short[is_sentence])
        variances.append([*weights, max(excess, 0)])
    spread = PredictionIntervalModel(np.array(variances), np.empty(0))
    standardized = (errors / spread.predict_deviations(estimates, seconds))[is_original]
    # Symmetric, because the direction of a new clinic's bias is unknown.
    half_widths = margin * np.quantile(np.abs(standardized), 0.8, axis=0)
    return PredictionIntervalModel(spread.variances, np.outer(half_widths, (-1, 1)))


def _fit_variance_weights(terms: FloatArray, squares: FloatArray) -> FloatArray:
    """Return the maximum-likelihood weights of the variance `terms`, assuming normal errors."""

    def compute_loss(log_weights: FloatArray) -> float:
        variances = terms @ np.exp(log_weights)
        return np.mean(np.log(variances) + squares / variances)

    start = np.full(terms.shape[1], np.log(squares.mean()))
    return np.exp(
        scipy.optimize.minimize(compute_loss, start, bounds=[(np.log(4), None)] * len(start)).x
    )
