"""Construction of a patient's trends from the visit history, for charts, reports and notes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import replace

from teqa_gui.domain.entities import Goal, Visit, VisitAggregate
from teqa_gui.domain.forms import Form, FormField, load_forms
from teqa_gui.domain.rating_visibility import list_form_ratings
from teqa_gui.domain.trends.repeatability import (
    RepeatabilityLimit,
    find_repeatability_limit,
    get_material,
)
from teqa_gui.domain.trends.rhyme_trends import iter_rhyme_trends
from teqa_gui.domain.trends.take_groups import TakeGroup, group_takes
from teqa_gui.domain.trends.trend import BaselineComparison, Trend, TrendPoint, TrendSeries
from teqa_gui.formatting import fold_text
from teqa_gui.measures.catalogue import catalogue
from teqa_gui.measures.measure import Group, Measure
from teqa_gui.measures.values import Task, Voice

_VisitGroups = Sequence[tuple[Visit, Sequence[TakeGroup]]]
_SeriesKey = tuple[Voice, str, str | None, RepeatabilityLimit | None, bool]

_SPEECH_ONLY_SUFFIX = " (speech alone)"


def build_trends(history: Sequence[VisitAggregate], goals: Iterable[Goal] = ()) -> list[Trend]:
    """Return every non-empty trend in `history`: measures by task, then rating scales."""
    visits = [(aggregate.visit, group_takes(aggregate)) for aggregate in history]
    measure_trends = [
        _build_measure_trend(visits, measure, task)
        for task in Task
        for measure in catalogue().values()
    ]
    rating_trends = [
        trend for form in load_forms().values() for trend in _iter_rating_trends(history, form)
    ]
    targets = {goal.trend_key: goal.target for goal in goals}
    return [
        replace(trend, goal=targets.get(trend.key))
        for trend in (*measure_trends, *iter_rhyme_trends(history), *rating_trends)
        if trend.series
    ]


def compare_take_to_baseline(
    history: Sequence[VisitAggregate], take_id: str, measure_id: str
) -> BaselineComparison | None:
    """Compare a stored take's result with its baseline.

    Return None if the result has no value or is categorical, if the take is of the wrong task, or
    if there is no earlier visit.
    """
    aggregate = next((item for item in history if take_id in item.analyses), None)
    if not aggregate or aggregate.is_wrong_task(take_id) or not aggregate.find_analysis(take_id):
        return None
    take = next(take for take in aggregate.takes if take.id == take_id)
    single_take = TakeGroup((take,), (aggregate.analyses[take_id],))
    own_group = next(
        take_group for take_group in group_takes(aggregate) if take in take_group.takes
    )
    visits = [
        (item.visit, [own_group] if item is aggregate else group_takes(item)) for item in history
    ]
    measure = catalogue()[measure_id]
    trend = _build_measure_trend(visits, measure, take.task)
    match = trend.find_point(aggregate.visit.id, take.voice)
    result = single_take.pool_measure(measure)
    if not (match and result) or result.value is None or measure.category_labels:
        return None
    series, point = match
    if point.date <= min(other.date for other in trend.points):
        return None
    speech_only_value = None if point.includes_vowel else result.speech_only_value
    value = result.value if speech_only_value is None else speech_only_value
    point = replace(point, value=value, duration_seconds=single_take.duration_seconds)
    comparison = trend.compare_to_baseline(series, point)
    if speech_only_value is None:
        return comparison
    return replace(comparison, description=comparison.description + _SPEECH_ONLY_SUFFIX)


def make_trend_key(task: Task, measure: Measure) -> str:
    """Return the key of the trend of `measure` on `task`, e.g. "passage/cpps"."""
    return f"{task}/{measure.id}"


def _group_into_series(
    candidates: Iterable[tuple[_SeriesKey, TrendPoint]],
) -> tuple[TrendSeries, ...]:
    """Group points by key, retaining only the last candidate per visit and voice type."""
    selected = {(point.visit_id, key[0]): (key, point) for key, point in candidates}
    grouped: dict[_SeriesKey, list[TrendPoint]] = defaultdict(list)
    for key, point in selected.values():
        grouped[key].append(point)
    return tuple(
        TrendSeries(voice, version, microphone, tuple(points), limit, is_suppressed)
        for (voice, version, microphone, limit, is_suppressed), points in grouped.items()
    )


def _build_measure_trend(visits: _VisitGroups, measure: Measure, task: Task) -> Trend:
    """Build the trend, from speech alone throughout if only some visits' estimates used a vowel."""
    series, name = _group_into_series(_iter_measure_points(visits, measure, task)), measure.name
    if len({point.includes_vowel for item in series for point in item.points}) > 1:
        visits = [(visit, [group.without_vowel() for group in groups]) for visit, groups in visits]
        series = _group_into_series(_iter_measure_points(visits, measure, task))
        name += _SPEECH_ONLY_SUFFIX
    return Trend(
        key=make_trend_key(task, measure),
        name=name,
        source=task.label,
        unit=measure.unit,
        better=measure.better,
        scale=measure.scale,
        decimals=measure.decimals,
        is_primary=any(item.voice in measure.primary_for for item in series),
        is_rating=False,
        series=series,
        is_categorical=bool(measure.category_labels),
    )


def _iter_measure_points(
    visits: _VisitGroups, measure: Measure, task: Task
) -> Iterator[tuple[_SeriesKey, TrendPoint]]:
    for visit, groups in visits:
        for take_group in (group for group in groups if group.latest_take.task is task):
            result = take_group.pool_measure(measure)
            if result is None or result.value is None:
                continue
            includes_vowel = result.speech_only_value is not None
            material = get_material(task, includes_vowel=includes_vowel)
            limit = find_repeatability_limit(material, measure.id, result.version)
            limit = limit and limit.adapt_to_task(task, measure)
            # Without corpus data, only timing measures are assumed microphone-independent.
            depends_on_mic = (
                limit.is_microphone_dependent if limit else measure.group is not Group.TIMING
            )
            point = TrendPoint(
                visit.id,
                visit.date,
                result.value,
                result.interval,
                take_group.has_quality_error,
                take_values=take_group.list_values(measure),
                duration_seconds=take_group.duration_seconds,
                word_count=take_group.word_count,
                caveat=result.caveat,
                has_unclear_segments=take_group.has_unclear_segments,
                includes_vowel=includes_vowel,
            )
            take = take_group.latest_take
            microphone = take.microphone if depends_on_mic else None
            is_suppressed = take_group.analyses[-1].assessment.is_noise_suppressed
            yield (take.voice, result.version, microphone, limit, is_suppressed), point


def _iter_rating_trends(history: Sequence[VisitAggregate], form: Form) -> Iterator[Trend]:
    fields = {field.id: field for field in form.fields if field.is_scored}
    rating_counts = Counter(rating.rater for visit in history for rating in visit.ratings)
    # User-named scales are matched by name, not by the field that holds them.
    scales: dict[str, tuple[FormField, str]] = {}
    candidates: dict[str, list[tuple[_SeriesKey, TrendPoint]]] = defaultdict(list)
    for aggregate in history:
        visit = aggregate.visit
        # Raters differ, so prefer (sort last) the one with the most ratings of this patient.
        for rating in sorted(
            list_form_ratings(aggregate, form),
            key=lambda item: (rating_counts[item.rater], item.rater),
        ):
            for field_id, answer in rating.answers.items():
                field = fields.get(field_id)
                if (
                    not field
                    or answer.score is None
                    or (field.is_user_named and not fold_text(answer.text))
                ):
                    continue
                scale_key = f"free/{fold_text(answer.text)}" if field.is_user_named else field.id
                scales.setdefault(scale_key, (field, field.get_display_name(answer)))
                rater = "" if form.is_self_report else rating.rater
                key = (
                    _infer_rated_voice(aggregate),
                    "",
                    None,
                    find_repeatability_limit("rating", field.measure_id),
                    False,
                )
                candidates[scale_key].append(
                    (key, TrendPoint(visit.id, visit.date, answer.score, rater=rater))
                )
    for scale_key in sorted(scales, key=lambda scale_key: form.fields.index(scales[scale_key][0])):
        field, name = scales[scale_key]
        yield Trend(
            key=f"{form.id}/{scale_key}",
            name=name,
            source=form.title,
            unit=f"/{field.scale[1]}",
            better=field.better,
            scale=field.scale,
            decimals=field.decimals,
            is_primary=field is next(iter(fields.values())) or form.is_self_report,
            is_rating=True,
            series=_group_into_series(candidates[scale_key]),
        )


def _infer_rated_voice(aggregate: VisitAggregate) -> Voice:
    """Return the voice type on which the visit's takes agree, otherwise Voice.UNKNOWN."""
    voices = {take.voice for take in aggregate.takes} - {Voice.UNKNOWN}
    return voices.pop() if len(voices) == 1 else Voice.UNKNOWN
