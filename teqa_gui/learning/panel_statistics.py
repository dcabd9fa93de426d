"""Statistics of a listening panel's ratings."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from teqa_gui.errors import TeqaError
from teqa_gui.learning.agreement import (
    CONFIDENCE_LEVEL,
    MIN_PAIR_COUNT,
    FloatArray,
    IntervalEstimate,
    compute_correlation,
)
from teqa_gui.learning.anova import AnovaResult, compute_anova, compute_variance_fractions
from teqa_gui.learning.reliability import Reliability, compute_reliability, fit_variance_components


@dataclass(frozen=True, eq=False)
class RatingMatrix:
    """A panel's ratings, in arrays of shape (n_recordings, n_listeners)."""

    scale: tuple[float, float]
    speakers: Sequence[int]
    genders: Sequence[str]
    conditions: Sequence[str]
    first_ratings: FloatArray
    """NaN where there is no rating, as in `repeat_ratings`."""
    repeat_ratings: FloatArray
    is_assigned: np.ndarray
    """Whether each recording was on each listener's trial list."""

    @property
    def is_missing(self) -> np.ndarray:
        """The mask of ratings that were assigned but not given."""
        return self.is_assigned & np.isnan(self.first_ratings)

    def impute_missing(self) -> FloatArray:
        """Return `first_ratings` with missing ratings imputed by expectation maximization."""
        if not self.is_missing.any():
            return self.first_ratings
        expected = fit_variance_components(self.first_ratings).fitted_ratings.clip(*self.scale)
        return np.where(self.is_missing, expected, self.first_ratings)


@dataclass(frozen=True)
class MeanOpinionScore:
    """A mean opinion score and the number of observed ratings behind it."""

    mean: IntervalEstimate
    rating_count: int


@dataclass(frozen=True)
class RaterConsistency:
    """One listener's agreement with the other listeners and with her own repeated ratings."""

    inter_rater_correlation: float | None
    repeat_count: int
    mean_repeat_difference: float | None
    intra_rater_correlation: float | None


@dataclass(frozen=True)
class VarianceDecomposition:
    """The fractions of variance explained by (degradation, speaker).

    They are given for a score, and for its standardized difference from the panel mean.
    """

    panel_correlation: float | None
    score_fractions: tuple[float, float] | None
    residual_fractions: tuple[float, float] | None


@dataclass(frozen=True)
class PanelStatistics:
    """All statistics of one panel. A string in place of a statistic says why it is undefined."""

    by_recording: Mapping[int, MeanOpinionScore]
    by_speaker: Mapping[int, MeanOpinionScore]
    by_gender: Mapping[str, MeanOpinionScore]
    by_condition: Mapping[str, MeanOpinionScore]
    inter_rater: Reliability | str
    intra_rater: IntervalEstimate | None
    """ICC(2,1) between first and repeated ratings, pooled over listeners."""
    listeners: Sequence[RaterConsistency]
    anova: AnovaResult | str
    panel_variance_fractions: tuple[float, float] | None
    variance_decompositions: Mapping[str, VarianceDecomposition]


def compute_panel_statistics(
    matrix: RatingMatrix, scores: Mapping[str, Sequence[float]]
) -> PanelStatistics:
    """Compute all statistics of `matrix`. Each of `scores` has a value or NaN per recording.

    This is slow and holds the GIL, so the window runs it in a worker process.
    """
    imputed = matrix.impute_missing()
    means = np.nanmean(imputed, axis=1)
    rows, columns = np.argwhere(np.isfinite(imputed)).T.tolist()
    ratings = {
        "listener": columns,
        "degradation": [matrix.conditions[row] for row in rows],
        "speaker": [matrix.speakers[row] for row in rows],
        "gender": [matrix.genders[row] for row in rows],
        "score": imputed[rows, columns].tolist(),
    }
    is_repeated = np.isfinite(matrix.first_ratings + matrix.repeat_ratings)
    pairs = np.column_stack([matrix.first_ratings[is_repeated], matrix.repeat_ratings[is_repeated]])
    intra_rater = _call_or_get_error_message(lambda: compute_reliability(pairs).single_rater)
    has_degradations = len(set(matrix.conditions)) > 1
    return PanelStatistics(
        by_recording=_compute_mos(matrix, imputed, range(len(imputed))),
        by_speaker=_compute_mos(matrix, imputed, matrix.speakers),
        by_gender=_compute_mos(matrix, imputed, matrix.genders),
        by_condition=_compute_mos(matrix, imputed, matrix.conditions),
        inter_rater=_call_or_get_error_message(lambda: compute_reliability(matrix.first_ratings)),
        intra_rater=None
        if isinstance(intra_rater, str) or len(pairs) < MIN_PAIR_COUNT
        else intra_rater,
        listeners=[
            _compute_rater_consistency(matrix, column) for column in range(imputed.shape[1])
        ],
        anova=_call_or_get_error_message(lambda: compute_anova(ratings)),
        panel_variance_fractions=compute_variance_fractions(
            means.tolist(), matrix.conditions, matrix.speakers
        )
        if has_degradations
        else None,
        variance_decompositions={
            name: _decompose_variance(matrix, means, values)
            for name, values in scores.items()
            if has_degradations
        },
    )


def _call_or_get_error_message[T](function: Callable[[], T]) -> T | str:
    try:
        return function()
    except TeqaError as error:
        return str(error)


def _compute_mos[K: Hashable](
    matrix: RatingMatrix, imputed: FloatArray, groups: Sequence[K]
) -> dict[K, MeanOpinionScore]:
    """Average each group with equal weight per listener. Intervals use only observed ratings."""

    def average_columns(table: FloatArray) -> FloatArray:
        return np.nanmean(table[:, np.isfinite(table).any(0)], axis=0)

    results = {}
    for group in dict.fromkeys(groups):
        rows = np.array([label == group for label in groups])
        mean, observed = (
            float(average_columns(imputed[rows]).mean()),
            average_columns(matrix.first_ratings[rows]),
        )
        interval = None
        if np.ptp(observed):  # a zero-width interval would overstate the certainty
            count = len(observed)
            margin = (
                stdtrit(count - 1, (1 + CONFIDENCE_LEVEL) / 2)
                * observed.std(ddof=1)
                / math.sqrt(count)
            )
            interval = (max(matrix.scale[0], mean - margin), min(matrix.scale[1], mean + margin))
        results[group] = MeanOpinionScore(
            IntervalEstimate(mean, interval), int(np.isfinite(matrix.first_ratings[rows]).sum())
        )
    return results


def _compute_rater_consistency(matrix: RatingMatrix, column: int) -> RaterConsistency:
    first, repeated = matrix.first_ratings[:, column], matrix.repeat_ratings[:, column]
    others = np.ma.masked_invalid(np.delete(matrix.first_ratings, column, axis=1))
    consensus = others.mean(axis=1).filled(np.nan) if others.size else first * np.nan
    differences = np.abs(first - repeated)[np.isfinite(first - repeated)]
    difference = float(differences.mean()) if len(differences) else None
    return RaterConsistency(
        compute_correlation(first, consensus),
        len(differences),
        difference,
        compute_correlation(first, repeated),
    )


def _decompose_variance(
    matrix: RatingMatrix, means: FloatArray, scores: Sequence[float]
) -> VarianceDecomposition:
    values = np.array(scores, float)
    if (panel_r := compute_correlation(values, means)) is None:
        return VarianceDecomposition(None, None, None)
    # Scores and ratings differ in scale and possibly in sign, so standardize both.
    means = np.where(np.isfinite(values), means, np.nan)
    residual = np.sign(panel_r) * values / np.nanstd(values) - means / np.nanstd(means)
    score_fractions, residual_fractions = (
        compute_variance_fractions(x.tolist(), matrix.conditions, matrix.speakers)
        for x in (values, residual)
    )
    return VarianceDecomposition(panel_r, score_fractions, residual_fractions)
