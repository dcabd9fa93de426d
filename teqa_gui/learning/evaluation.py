"""Evaluation of several scores, from any source, against one set of ratings."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from teqa_gui.errors import TeqaError
from teqa_gui.formatting import format_count
from teqa_gui.learning.agreement import (
    CONFIDENCE_LEVEL,
    MIN_SAMPLE_SIZE,
    Agreement,
    IntervalEstimate,
    compute_agreement,
)
from teqa_gui.measures.measure import Group, Measure
from teqa_gui.measures.values import Assessment, Result

STATISTIC_HEADINGS = ("Pearson", "Spearman", "Sigmoid", "RMSE", "Unmapped")
"""Column headings for the output of `Evaluation.printed`."""

_ANALYSIS_FAILED = Result(None, "The file could not be analysed.")


@dataclass(frozen=True)
class Scores:
    """One score for each rated file, with NaN for missing values."""

    name: str
    values: Sequence[float]
    measure: Measure | None = None
    """None for external scores, such as a column of the ratings table."""
    withheld: Mapping[str, int] = field(default_factory=dict)
    """The number of files without a value, by reason, in descending order."""
    caveats: Sequence[str] = ()

    @classmethod
    def from_assessments(cls, measure: Measure, assessments: Iterable[Assessment | None]) -> Scores:
        """Collect the results of `measure`. An assessment is None where analysis failed."""
        results = [
            assessment.results[measure.id] if assessment else _ANALYSIS_FAILED
            for assessment in assessments
        ]
        reasons = Counter(result.reason or "" for result in results if result.value is None)
        return cls(
            measure.name,
            [math.nan if result.value is None else result.value for result in results],
            measure,
            dict(reasons.most_common()),
            list(dict.fromkeys(result.caveat for result in results if result.caveat)),
        )

    @property
    def label(self) -> str:
        """The display name. It distinguishes an external score from a measure of that name."""
        return self.name if self.measure else f"{self.name} (supplied)"

    @property
    def in_other_units(self) -> bool:
        """Whether the score is known not to be on a rating scale."""
        return self.measure is not None and self.measure.group is not Group.LISTENER


@dataclass(frozen=True)
class ScoreAgreement:
    """The agreement of one score with the ratings, over the `scored` files that have a value."""

    scores: Scores
    scored: int
    agreement: Agreement | None
    reason: str | None = None
    """Why `agreement` is None."""

    def describe_missing_values(self) -> str:
        """Return the reasons for missing scores or statistics, or an empty string."""
        messages = [
            f"{format_count(count, 'file')}: {reason}"
            for reason, count in self.scores.withheld.items()
        ]
        other_count = sum(list(self.scores.withheld.values())[2:])
        other_message = (
            f"{format_count(other_count, 'file')}: other reasons." if other_count else ""
        )
        # If no file was scored, the per-file reasons are sufficient.
        reason = self.reason if self.scored or not messages else ""
        return " ".join(filter(None, [reason, *messages[:2], other_message]))


@dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate`."""

    rating: str
    ratings: Sequence[float]
    speakers: int | None
    """The number of speakers, or None if they were not identified."""
    comparisons: Sequence[ScoreAgreement]
    """In descending order of correlation after the sigmoid mapping."""
    trained_on: int
    """The number of files that are in the bundled models' training data."""

    @property
    def baseline_rmse(self) -> float:
        """The RMSE of predicting the mean rating for every file, in rating units."""
        return float(np.std(self.ratings))

    @property
    def extent(self) -> str:
        """The file and speaker counts, as display text."""
        files = format_count(len(self.ratings), "file")
        return f"{files} from {format_count(self.speakers, 'speaker')}" if self.speakers else files

    @property
    def warning(self) -> str | None:
        """A warning if any file is in the bundled models' training data, otherwise None."""
        if not self.trained_on:
            return None
        return (
            f"TEQA's models were trained on {self.trained_on} of these files, so the figures of "
            "every trained measure look better here than they would on new voices."
        )

    def printed(self, comparison: ScoreAgreement) -> list[tuple[str, str]]:
        """Return (value, interval) text for each of `STATISTIC_HEADINGS`, empty if undefined."""
        stats = comparison.agreement
        if not stats:
            return [("", "")] * len(STATISTIC_HEADINGS)
        decimals = self._error_decimals
        return [
            *(_format_estimate(r, 2) for r in (stats.pearson, stats.spearman, stats.sigmoid)),
            _format_estimate(stats.rmse, decimals),
            ("", "")
            if comparison.scores.in_other_units
            else _format_estimate(stats.unmapped_rmse, decimals),
        ]

    def explanation(self) -> str:
        """Return the paragraph that explains the statistics to the reader."""
        unit = "speakers" if self.speakers else "files, each taken to be from another speaker"
        return (
            f"Ranges are {CONFIDENCE_LEVEL:.0%} intervals from resampling {unit}; they need "
            f"{MIN_SAMPLE_SIZE} or "
            "more. Sigmoid and RMSE follow an S-shaped curve fitted to these very ratings, which "
            "flatters a measure when files are few. Giving every file the mean rating has an RMSE "
            f"of {self.baseline_rmse:.{self._error_decimals}f}. Unmapped is the RMSE of the score "
            "as it stands, and matters only if the score is on the rating's scale."
        )

    def remarks(self) -> dict[str, list[Scores]]:
        """Map each missing-value message and caveat to the scores that it applies to."""
        scores_by_message: dict[str, list[Scores]] = {}
        for comparison in self.comparisons:
            for message in filter(
                None, [comparison.describe_missing_values(), *comparison.scores.caveats]
            ):
                scores_by_message.setdefault(message, []).append(comparison.scores)
        return scores_by_message

    @property
    def _error_decimals(self) -> int:
        return max(1, 2 - math.floor(math.log10(self.baseline_rmse or 1)))


def evaluate(
    rating: str,
    ratings: Sequence[float],
    scores: Iterable[Scores],
    speakers: Sequence[Hashable] | None = None,
    *,
    trained_on: int = 0,
) -> Evaluation:
    """Compare each of `scores` with `ratings`, over the files for which it has a value.

    `rating` is the display name of the ratings, and every file must have one. `trained_on` is the
    number of files that are in the bundled models' training data.
    """

    def compare_scores(candidate: Scores) -> ScoreAgreement:
        n_scored = int(np.isfinite(candidate.values).sum())
        try:
            return ScoreAgreement(
                candidate, n_scored, compute_agreement(candidate.values, ratings, speakers)
            )
        except TeqaError as error:
            return ScoreAgreement(candidate, n_scored, None, str(error))

    comparisons = sorted(
        map(compare_scores, scores),
        key=lambda comparison: -comparison.agreement.sigmoid.value if comparison.agreement else 2,
    )
    speaker_count = None if speakers is None else len(set(speakers))
    return Evaluation(rating, ratings, speaker_count, comparisons, trained_on)


def _format_estimate(estimate: IntervalEstimate, decimals: int) -> tuple[str, str]:
    bounds = (f"{bound:z.{decimals}f}" for bound in estimate.interval or ())
    return f"{estimate.value:z.{decimals}f}", " to ".join(bounds)
