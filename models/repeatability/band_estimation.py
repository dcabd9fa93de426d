"""Estimation of a repeatability band from retest pairs, and of its false-positive rate."""

import datetime
import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from teqa_gui.domain.trends.repeatability import RepeatabilityLimit
from teqa_gui.domain.trends.trend import ChangeClass, Trend, TrendPoint, TrendSeries
from teqa_gui.measures.measure import Measure
from teqa_gui.measures.values import Voice

BAND_FOLD_COUNT = 10
# Above the nominal 95%, since coverage is lower out of sample.
_FITTED_COVERAGE = 0.97
_BIN_COUNT = 4
_DURATION_PERCENTILE = 10  # this percentile of the durations is the band's reference duration


@dataclass(frozen=True)
class RetestPair:
    """Two measurements of one speaker, and the duration of the shorter recording in seconds."""

    speaker: str
    first: float
    second: float
    seconds: float = math.inf


def fit_band(
    pairs: Sequence[RetestPair], *, resolution: float, version: str = ""
) -> RepeatabilityLimit:
    """Fit a band: the mean absolute difference per quartile, scaled to cover 97% of `pairs`.

    The width is at least `resolution`, the value of the last displayed digit.
    """
    measurements = np.array([(pair.first, pair.second) for pair in pairs])
    values, differences = measurements.ravel(), np.abs(measurements - measurements[:, ::-1]).ravel()
    bins = np.array_split(np.argsort(values, kind="stable"), _BIN_COUNT)
    levels = [float(np.median(values[indices])) for indices in bins]
    mean_differences = np.array(
        [max(differences[indices].mean(), resolution / 10) for indices in bins]
    )
    factor = np.quantile(
        differences / np.interp(values, levels, mean_differences), _FITTED_COVERAGE, method="higher"
    )
    seconds = np.percentile([pair.seconds for pair in pairs], _DURATION_PERCENTILE, method="lower")
    return RepeatabilityLimit(
        version,
        _round_significant(levels),
        _round_significant(np.maximum(factor * mean_differences, resolution).tolist()),
        round(float(seconds), 2) if np.isfinite(seconds) else 0.0,
    )


def find_false_changes(pairs: Sequence[RetestPair], *, resolution: float) -> list[RetestPair]:
    """Return the `pairs` that exceed a band fitted without their speaker."""
    speakers = sorted({pair.speaker for pair in pairs})
    fold = {speaker: index % BAND_FOLD_COUNT for index, speaker in enumerate(speakers)}
    bands = [
        fit_band([pair for pair in pairs if fold[pair.speaker] != test_fold], resolution=resolution)
        for test_fold in range(BAND_FOLD_COUNT)
    ]
    return [pair for pair in pairs if is_change(bands[fold[pair.speaker]], pair)]


def is_change(band: RepeatabilityLimit, pair: RetestPair) -> bool:
    """Return whether the difference within `pair` exceeds the width of `band`."""
    return abs(pair.second - pair.first) > band.compute_width(pair.first, pair.seconds)


def check_change_verdicts(
    measure: Measure,
    voice: Voice,
    band: RepeatabilityLimit,
    mild: Sequence[float],
    severe: Sequence[float],
) -> list[list[bool]]:
    """Return [correct, reversed] verdict flags, each for [worsening, recovery].

    `mild` and `severe` are the values of two visits' takes. Each serves in turn as the baseline.
    """
    attributes = measure.unit, measure.better, measure.scale, measure.decimals
    trend = Trend("", "", "", *attributes, is_primary=False, is_rating=False, series=())

    def compute_verdict(*visits: Sequence[float]) -> ChangeClass | None:
        points = tuple(
            TrendPoint(
                str(day), datetime.date.fromordinal(day), fmean(values), take_values=tuple(values)
            )
            for day, values in enumerate(visits, 1)
        )
        return trend.compare_to_baseline(
            TrendSeries(voice, "", None, points, band), points[-1]
        ).change_class

    worsened, recovered = compute_verdict(mild, severe), compute_verdict(severe, mild)
    return [
        [worsened is ChangeClass.WORSE, recovered is ChangeClass.BETTER],
        [worsened is ChangeClass.BETTER, recovered is ChangeClass.WORSE],
    ]


def _round_significant(numbers: Sequence[float]) -> tuple[float, ...]:
    return tuple(float(f"{number:.4g}") for number in numbers)
