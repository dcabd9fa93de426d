"""Comparison of two visits, trend by trend."""

from collections.abc import Sequence
from dataclasses import dataclass

from teqa_gui.domain.entities import VisitAggregate
from teqa_gui.domain.trends.take_groups import TakeGroup, group_takes
from teqa_gui.domain.trends.trend import Trend, TrendPoint, TrendSeries, classify_series_mismatch
from teqa_gui.measures.values import Task


@dataclass(frozen=True)
class ComparisonRow:
    """One trend's formatted values at visits A and B."""

    trend: Trend
    values: tuple[str, str]
    description: str
    """The change from the earlier visit to the later one, whether that is A or B."""


def find_best_take_group(aggregate: VisitAggregate, task: Task) -> TakeGroup | None:
    """Return the best group of takes of `task` in the visit, or None if none is analyzed."""
    return next(
        (group for group in reversed(group_takes(aggregate)) if group.latest_take.task is task),
        None,
    )


def list_comparable_tasks(history: Sequence[VisitAggregate]) -> list[Task]:
    """Return the tasks that were analyzed at two or more visits."""
    task_sets = [{analysis.task for analysis in visit.rank_analyses()} for visit in history]
    return [task for task in Task if sum(task in tasks for tasks in task_sets) > 1]


def compare_visits(
    trends: Sequence[Trend], group_a: TakeGroup, group_b: TakeGroup
) -> list[ComparisonRow]:
    """Return a row per measure of the task and per rating in either visit, primary first."""
    rows, task = [], group_a.latest_take.task
    for trend in (trend for trend in trends if trend.is_rating or trend.source_id == task):
        first, second = (
            trend.find_point(group.latest_take.visit_id, group.latest_take.voice)
            for group in (group_a, group_b)
        )
        if (first or second) and not trend.is_categorical:
            left, right = (
                trend.format_with_unit(match[1].value) if match else "–"
                for match in (first, second)
            )
            description = _describe_change(trend, first, second) if first and second else ""
            rows.append(ComparisonRow(trend, (left, right), description))
    return sorted(rows, key=lambda row: not row.trend.is_primary)


def _describe_change(
    trend: Trend, match_a: tuple[TrendSeries, TrendPoint], match_b: tuple[TrendSeries, TrendPoint]
) -> str:
    if match_a[1].visit_id == match_b[1].visit_id:
        return ""
    (earlier_series, earlier), (later_series, later) = sorted(
        (match_a, match_b), key=lambda match: match[1].date
    )
    if earlier_series is not later_series:
        return classify_series_mismatch(earlier_series, later_series).description
    return trend.compare_to_baseline(
        later_series, later, earlier, "A" if earlier is match_a[1] else "B"
    ).description
