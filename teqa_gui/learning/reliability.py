"""Inter-rater reliability, and imputation of missing ratings."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtri

from teqa_gui.errors import TeqaError
from teqa_gui.learning.agreement import CONFIDENCE_LEVEL, FloatArray, IntervalEstimate

_TOLERANCE, _MAX_ITERATIONS = 1e-4, 300
_MIN_OBSERVED_FRACTION = 0.9
"""Below this, the degrees of freedom of the F intervals are too inaccurate to report them."""


@dataclass(frozen=True)
class Reliability:
    """The intraclass correlations of Shrout and Fleiss (1979)."""

    single_rater: IntervalEstimate
    """ICC(2,1): absolute agreement of a single listener."""
    consistency: IntervalEstimate
    """ICC(3,1): consistency of a single listener, ignoring each listener's mean offset."""
    panel_mean: IntervalEstimate
    """ICC(2,k): absolute agreement of the mean of `listener_count` ratings."""
    listener_count: float


@dataclass(frozen=True, eq=False)
class VarianceComponents:
    """A fitted model: rating = mean + recording effect + listener effect + error."""

    fitted_ratings: FloatArray
    variances: tuple[float, float, float]
    """The (recording, listener, error) variances."""


def fit_variance_components(table: FloatArray) -> VarianceComponents:
    """Fit crossed random effects by restricted maximum likelihood, using the EM algorithm.

    `table` has shape (n_recordings, n_listeners), with NaN for missing ratings.
    """
    mask = np.isfinite(table)
    n_rows, n_cols = table.shape
    mean, total_variance = np.nanmean(table), float(np.nanvar(table))
    if not total_variance:
        return VarianceComponents(np.full(table.shape, mean), (0, 0, 0))
    scores, row_counts, col_counts = (np.where(mask, table - mean, 0), mask.sum(1), mask.sum(0))
    # Henderson's equations for the mean and listener effects, with recording effects absorbed.
    cross_counts = np.column_stack([row_counts, mask])
    normal_matrix = np.diag(np.r_[mask.sum(), col_counts]).astype(float)
    normal_matrix[0, 1:] = normal_matrix[1:, 0] = col_counts
    sums = np.r_[scores.sum(), scores.sum(0)]
    variances = np.full(3, total_variance / 3)
    for _ in range(_MAX_ITERATIONS):
        row_variance, col_variance, error = variances
        weights = 1 / (row_counts + error / row_variance)
        weighted_counts = cross_counts * weights[:, None]
        prior = np.diag(np.r_[0, np.full(n_cols, error / col_variance)])
        inverse = np.linalg.inv(normal_matrix + prior - cross_counts.T @ weighted_counts)
        solution = inverse @ (sums - weighted_counts.T @ scores.sum(1))
        row_effects, col_effects = (
            weights * (scores.sum(1) - cross_counts @ solution),
            solution[1:],
        )
        fitted = solution[0] + row_effects[:, None] + col_effects
        row_uncertainty = weights.sum() + ((weighted_counts @ inverse) * weighted_counts).sum()
        updated = [
            (row_effects @ row_effects + error * row_uncertainty) / n_rows,
            (col_effects @ col_effects + error * np.trace(inverse[1:, 1:])) / n_cols,
            (scores * (scores - fitted)).sum() / (mask.sum() - 1),
        ]
        previous, variances = variances, np.maximum(updated, 1e-9 * total_variance)
        if np.abs(variances / previous - 1).max() < _TOLERANCE:
            break
    row_variance, col_variance, error = variances.tolist()
    return VarianceComponents(mean + fitted, (row_variance, col_variance, error))


def compute_reliability(table: FloatArray) -> Reliability:
    """Compute the ICCs of `table` (n_recordings, n_listeners) from its non-NaN ratings.

    Raises TeqaError if too few recordings have two ratings, or if their means do not vary.
    """
    mask = np.isfinite(table)
    n_rows, n_cols = table.shape
    if (mask.sum(1) > 1).sum() < 2:
        raise TeqaError("It needs recordings that more than one listener has rated.")
    if not np.nanvar(table):
        raise TeqaError("Every rating is the same.")
    if mask.all():
        row_means, col_means = table.mean(1, keepdims=True), table.mean(0)
        row_ms, col_ms = (n_cols * row_means.var(ddof=1), n_rows * col_means.var(ddof=1))
        error = (table - row_means - col_means).var() * table.size / ((n_rows - 1) * (n_cols - 1))
    else:
        row_variance, col_variance, error = fit_variance_components(table).variances
        row_ms, col_ms = error + n_cols * row_variance, error + n_rows * col_variance
    if row_ms <= 1e-9 * np.nanvar(table):
        raise TeqaError("The listeners did not tell the recordings apart.")
    icc2, icc3 = _compute_iccs(row_ms, col_ms, max(error, 1e-12 * row_ms), n_rows, n_cols)
    if mask.mean() < _MIN_OBSERVED_FRACTION:
        icc2, icc3 = (IntervalEstimate(icc2.value, None), IntervalEstimate(icc3.value, None))
    listener_count = float(1 / np.mean(1 / mask.sum(1)[mask.any(1)]))

    def step_up_icc(icc: float) -> float:
        """Apply the Spearman-Brown formula. Return 0 for a negative `icc`, where it diverges."""
        return listener_count * icc / (1 + (listener_count - 1) * icc) if icc > 0 else 0.0

    interval = (
        (step_up_icc(icc2.interval[0]), step_up_icc(icc2.interval[1])) if icc2.interval else None
    )
    return Reliability(
        icc2, icc3, IntervalEstimate(step_up_icc(icc2.value), interval), listener_count
    )


def _compute_iccs(
    row_ms: float, col_ms: float, error_ms: float, n: int, k: int
) -> tuple[IntervalEstimate, IntervalEstimate]:
    """Return ICC(2,1) and ICC(3,1) from the mean squares of `n` recordings by `k` listeners."""
    quantile, error_df = (1 + CONFIDENCE_LEVEL) / 2, (n - 1) * (k - 1)

    def compute_icc2(row_ms: float) -> float:
        return float(
            (row_ms - error_ms) / (row_ms + (k - 1) * error_ms + k * (col_ms - error_ms) / n)
        )

    def compute_icc3(row_ms: float) -> float:
        return float((row_ms - error_ms) / (row_ms + (k - 1) * error_ms))

    def get_ms_bounds(df: float) -> tuple[float, float]:
        return row_ms / fdtri(n - 1, df, quantile), row_ms * fdtri(df, n - 1, quantile)

    icc = compute_icc2(row_ms)
    a, b = k * icc * col_ms / error_ms, n * (1 + (k - 1) * icc) - k * icc
    low, high = map(compute_icc2, get_ms_bounds(error_df * (a + b) ** 2 / ((n - 1) * a**2 + b**2)))
    lower, upper = map(compute_icc3, get_ms_bounds(error_df))
    interval = (low, high) if math.isfinite(low + high) else None
    return IntervalEstimate(icc, interval), IntervalEstimate(compute_icc3(row_ms), (lower, upper))
