"""Summary of one visit relative to the patient's baseline, shared by the report and the note."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from teqa_gui import __version__
from teqa_gui.domain.entities import Goal, Patient, Rating, VisitAggregate
from teqa_gui.domain.forms import Form
from teqa_gui.domain.rating_visibility import exclude_ratings
from teqa_gui.domain.trends.builder import build_trends, make_trend_key
from teqa_gui.domain.trends.repeatability import REPEATABILITY_STATEMENT
from teqa_gui.domain.trends.take_groups import TakeGroup, select_best_take_groups
from teqa_gui.domain.trends.trend import BaselineComparison, Trend
from teqa_gui.errors import TeqaError
from teqa_gui.formatting import format_count
from teqa_gui.measures.catalogue import list_primary_measures
from teqa_gui.measures.measure import Measure
from teqa_gui.measures.values import Result

METHODS_STATEMENT = (
    f"TEQA {__version__}. Repeated takes are averaged, but the longest phonation counts. "
    f"{REPEATABILITY_STATEMENT}"
)


@dataclass(frozen=True)
class MeasureSummary:
    """A visit's result for a primary measure, or for a measure that has a goal."""

    take_group: TakeGroup
    measure: Measure
    result: Result
    value: float
    trend: Trend
    comparison: BaselineComparison
    goal_status: str
    """Progress toward the goal, or "" if there is none or it applies to another series."""


@dataclass(frozen=True)
class VisitSummary:
    """A visit with the patient's trends up to and including that visit."""

    patient: Patient
    aggregate: VisitAggregate
    trends: Sequence[Trend]
    """Built without any later visit."""
    hidden_rating_count: int
    """The number of the visit's ratings that are hidden from the reader."""

    @classmethod
    def from_history(
        cls,
        patient: Patient,
        history: Sequence[VisitAggregate],
        visit_id: str,
        goals: Sequence[Goal] = (),
        hidden_ratings: Collection[Rating] = (),
    ) -> VisitSummary:
        """Summarize a visit without `hidden_ratings`. Raises TeqaError if `history` lacks it."""
        visible = []
        for aggregate in history:
            visible.append(exclude_ratings(aggregate, hidden_ratings))
            if aggregate.visit.id == visit_id:
                hidden_count = sum(rating.visit_id == visit_id for rating in hidden_ratings)
                return cls(patient, visible[-1], build_trends(visible, goals), hidden_count)
        raise TeqaError("That visit has been deleted.")

    def iter_measure_summaries(self) -> Iterator[MeasureSummary]:
        """Yield a summary of each primary or goal measure that has a value, in task order."""
        trends_by_key = {trend.key: trend for trend in self.trends}
        for take_group in select_best_take_groups(self.aggregate):
            take = take_group.latest_take
            primary_measures = list_primary_measures(take.task, take.voice)
            for measure, _ in take_group.pool_results():
                trend = trends_by_key.get(make_trend_key(take.task, measure))
                match = trend and trend.find_point(take.visit_id, take.voice)
                if not (
                    trend and match and (measure in primary_measures or trend.goal is not None)
                ):
                    continue
                # The summary shows the kind of listener estimate that the trend compares.
                group = take_group if match[1].includes_vowel else take_group.without_vowel()
                if (result := group.pool_measure(measure)) and result.value is not None:
                    comparison = trend.compare_to_baseline(*match)
                    goal_status = (
                        trend.describe_goal_status() if match[0] is trend.current_series else ""
                    )
                    yield MeasureSummary(
                        group, measure, result, result.value, trend, comparison, goal_status
                    )

    def describe_rating_change(self, form: Form, rating: Rating) -> str:
        """Describe the form's primary scores relative to baseline, if the trends use `rating`."""
        parts = []
        for trend in (
            item for item in self.trends if item.source_id == form.id and item.is_primary
        ):
            for series in trend.series:
                point = series.points[-1]
                is_source = point.visit_id == rating.visit_id and point.rater in (rating.rater, "")
                if is_source and (comparison := trend.compare_to_baseline(series, point)).baseline:
                    baseline_text = trend.format_value(comparison.baseline.value)
                    parts.append(
                        f"{trend.name} was {baseline_text} at baseline ({comparison.description})"
                    )
        return "; ".join(parts)


def describe_hidden_ratings(count: int) -> str:
    """Return the notice that `count` ratings are omitted to preserve blinding."""
    return f"Left out, to keep rating blind: {format_count(count, 'sheet')} by colleagues."
