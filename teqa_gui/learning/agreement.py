"""Agreement between one score and listeners' ratings (Ali 2019, section 5.5.2)."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import least_squares
from scipy.special import expit, ndtr, stdtrit

from teqa_gui.errors import TeqaError

FloatArray = NDArray[np.float64]

CONFIDENCE_LEVEL = 0.95
MIN_SAMPLE_SIZE = 5
"""Minimum number of files for a statistic, and of speakers for an interval.

The sigmoid alone has three parameters.
"""
MIN_PAIR_COUNT = 3

_SIGMOID_DF = 3
_RESAMPLE_COUNT = 2000
_MAX_BLOCK_ELEMENTS = 1_000_000  # 8 MB for each temporary array of the bootstrap
# Per standard deviation of the score. A steeper sigmoid is a step function, which overfits.
_MAX_SLOPE = 20.0
# Beyond this offset the sigmoid is numerically an exponential, so the fit no longer changes.
_MAX_OFFSET = 30.0


@dataclass(frozen=True)
class IntervalEstimate:
    """A point estimate with its confidence interval."""

    value: float
    interval: tuple[float, float] | None
    """None when too few speakers were scored."""


@dataclass(frozen=True)
class SigmoidMapping:
    """The mapping from scores to ratings of Ali's equation 5.9. `floor` is 0, as in that equation,
    unless a rating is negative.
    """

    height: float
    slope: float
    offset: float
    floor: float = 0.0

    def __call__(self, scores: ArrayLike) -> FloatArray:
        return self.floor + self.height * expit(self.slope * np.asarray(scores) - self.offset)


@dataclass(frozen=True)
class Agreement:
    """Correlations and errors between one score and the ratings."""

    pearson: IntervalEstimate
    spearman: IntervalEstimate
    sigmoid: IntervalEstimate
    """Pearson's correlation after `mapping`."""
    rmse: IntervalEstimate
    """RMSE after `mapping`, in rating units."""
    unmapped_rmse: IntervalEstimate
    """RMSE of the raw score. Meaningful only if the score is on the rating scale."""
    mapping: SigmoidMapping


def compute_agreement(
    scores: ArrayLike, ratings: ArrayLike, speakers: Sequence[Hashable] | None = None
) -> Agreement:
    """Compute agreement statistics over the pairs in which score and rating are both finite.

    Intervals come from a seeded bootstrap over `speakers`, or over files if it is None. The sigmoid
    is fitted once, since refitting it to each resample would overfit noise. Raises TeqaError if
    there are too few pairs or either variable is constant.
    """
    x, y = np.asarray(scores, np.float64), np.asarray(ratings, np.float64)
    is_finite = np.isfinite(x) & np.isfinite(y)
    groups = np.flatnonzero(is_finite) if speakers is None else np.asarray(speakers)[is_finite]
    x, y = x[is_finite], y[is_finite]
    if len(x) < MIN_SAMPLE_SIZE:
        raise TeqaError(f"Needs at least {MIN_SAMPLE_SIZE} scored files.")
    if not np.ptp(y):
        raise TeqaError("Every scored file has the same rating.")
    if not np.ptp(x):
        raise TeqaError("Every file has the same score.")

    mapping = fit_sigmoid(x, y)
    mapped = mapping(x)

    def compute_stats(weights: FloatArray) -> FloatArray:
        return np.stack(
            [
                _correlate_rows(x, y, weights),
                _correlate_rows(_rank_rows(x, weights), _rank_rows(y, weights), weights),
                _correlate_rows(mapped, y, weights),
                np.sqrt(_average_rows((mapped - y) ** 2, weights)),
                np.sqrt(_average_rows((x - y) ** 2, weights)),
            ]
        )[..., 0]

    # The correlation of a constant sigmoid is undefined; report it as 0.
    values = np.nan_to_num(compute_stats(np.ones((1, len(x))))[:, 0])
    labels, indices = np.unique(groups, return_inverse=True)
    intervals: list[tuple[float, float] | None] = [None] * len(values)
    if len(labels) >= MIN_SAMPLE_SIZE:
        resampled = np.hstack(list(map(compute_stats, _iter_resamples(indices, len(labels)))))
        intervals = [_compute_interval(samples, len(labels)) for samples in resampled]
    pearson, spearman, sigmoid, rmse, unmapped = map(
        IntervalEstimate, values.tolist(), intervals, strict=True
    )
    if rmse.interval:
        # Akaike's final prediction error corrects for evaluating the sigmoid on its training data.
        inflation = math.sqrt((len(labels) + _SIGMOID_DF) / (len(labels) - _SIGMOID_DF))
        rmse = IntervalEstimate(rmse.value, (rmse.interval[0], rmse.interval[1] * inflation))
    return Agreement(pearson, spearman, sigmoid, rmse, unmapped, mapping)


def compute_correlation(x: FloatArray, y: FloatArray) -> float | None:
    """Return Pearson's r over the finite pairs, or None if they are too few or constant."""
    is_finite = np.isfinite(x + y)
    if is_finite.sum() < MIN_PAIR_COUNT or not (np.ptp(x[is_finite]) and np.ptp(y[is_finite])):
        return None
    return float(np.corrcoef(x[is_finite], y[is_finite])[0, 1])


def fit_sigmoid(scores: FloatArray, ratings: FloatArray) -> SigmoidMapping:
    """Fit the least-squares sigmoid from `scores` to `ratings`. Neither may be constant."""
    center, score_sd = float(np.median(scores)), float(scores.std())
    floor = min(0.0, float(ratings.min()))
    y_range = float(ratings.max()) - floor
    x, y = (scores - center) / score_sd, (ratings - floor) / y_range

    def solve_height(parameters: Sequence[float]) -> tuple[float, FloatArray]:
        curve = expit(parameters[0] * x - parameters[1])
        height = curve @ y / (curve @ curve)
        return height, height * curve - y

    def compute_residuals(parameters: Sequence[float]) -> FloatArray:
        return solve_height(parameters)[1]

    # The loss has local minima, so initialize from a grid search.
    slopes = np.outer([-1, 1], np.geomspace(0.1, _MAX_SLOPE, 8)).ravel()
    mids = np.quantile(x, np.linspace(0, 1, 13))
    grid = [(a, np.clip(a * mid, -_MAX_OFFSET, _MAX_OFFSET)) for a in slopes for mid in mids]
    start = min(grid, key=lambda parameters: np.square(compute_residuals(parameters)).sum())
    limits = np.array([_MAX_SLOPE, _MAX_OFFSET])
    slope, offset = least_squares(compute_residuals, start, bounds=(-limits, limits)).x.tolist()
    height = float(solve_height((slope, offset))[0])
    return SigmoidMapping(
        height * y_range, slope / score_sd, offset + slope * center / score_sd, floor
    )


def _iter_resamples(speaker_indices: NDArray[np.intp], count: int) -> Iterator[FloatArray]:
    """Yield how often each file is drawn when `count` speakers are resampled.

    Each block has shape (n_resamples, n_files). The values do not depend on the block size.
    """
    # Even, so that no block has a single row, which numpy would sum in a different order.
    block_size = 2 * max(1, _MAX_BLOCK_ELEMENTS // (2 * len(speaker_indices)))
    rng, probabilities = np.random.default_rng(0), np.full(count, 1 / count)
    for start in range(0, _RESAMPLE_COUNT, block_size):
        draws = rng.multinomial(count, probabilities, min(block_size, _RESAMPLE_COUNT - start))
        yield draws.astype(np.float64)[:, speaker_indices]


def _compute_interval(resampled: FloatArray, n_groups: int) -> tuple[float, float] | None:
    """Return the percentile interval, expanded by Student's t to correct its undercoverage."""
    finite = resampled[np.isfinite(resampled)]
    if not len(finite):
        return None
    z_score = stdtrit(n_groups - 1, (1 + CONFIDENCE_LEVEL) / 2) * np.sqrt(n_groups / (n_groups - 1))
    low, high = np.quantile(finite, ndtr([-z_score, z_score])).tolist()
    return low, high


def _average_rows(values: FloatArray, weights: FloatArray) -> FloatArray:
    return (values * weights).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)


def _correlate_rows(x: FloatArray, y: FloatArray, weights: FloatArray) -> FloatArray:
    """Return Pearson's r for each row of `weights`, or NaN where `x` or `y` is constant."""
    dx, dy = x - _average_rows(x, weights), y - _average_rows(y, weights)
    norm = np.sqrt(_average_rows(dx * dx, weights) * _average_rows(dy * dy, weights))
    tolerance = 1e-12 * (np.abs(x).max() * np.ptp(y) + np.abs(y).max() * np.ptp(x))
    return np.clip(
        _average_rows(dx * dy, weights) / np.where(norm > tolerance, norm, np.nan), -1, 1
    )


def _rank_rows(values: FloatArray, weights: FloatArray) -> FloatArray:
    """Return each value's mean rank minus 0.5, treating each row of `weights` as repeat counts."""
    order = np.argsort(values)
    cumulative = np.pad(np.cumsum(weights[:, order], axis=1), ((0, 0), (1, 0)))
    left, right = (np.searchsorted(values[order], values, side) for side in ("left", "right"))
    return (cumulative[:, left] + cumulative[:, right]) / 2
