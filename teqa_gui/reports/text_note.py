"""Plain-text visit note for pasting into a health record."""

from collections.abc import Iterator

from teqa_gui.domain.display_text import (
    DISCLAIMER,
    Footnotes,
    describe_assessments,
    describe_omitted_take,
    format_patient_identity,
    format_rating,
    format_task_title,
    format_with_unit,
)
from teqa_gui.domain.rating_visibility import list_all_ratings
from teqa_gui.domain.rhyme.summary import RhymeSummary
from teqa_gui.domain.trends.take_groups import TakeGroup, select_best_take_groups
from teqa_gui.domain.trends.visit_summary import (
    METHODS_STATEMENT,
    MeasureSummary,
    VisitSummary,
    describe_hidden_ratings,
)
from teqa_gui.formatting import SEPARATOR, format_long_date, format_short_date


def format_visit_note(summary: VisitSummary) -> str:
    """Return the primary results with their baseline comparisons, the ratings and the notes."""
    footnotes = Footnotes()
    aggregate, summaries = summary.aggregate, list(summary.iter_measure_summaries())
    name, identity = format_patient_identity(summary.patient)
    patient_line = f"{name}, {identity.replace(SEPARATOR, ', ')}"
    blocks = [[f"Voice assessment, {format_long_date(aggregate.visit.date)}", patient_line]]
    for take_group in select_best_take_groups(aggregate):
        measure_lines = [
            _format_measure_line(item, footnotes)
            for item in summaries
            if item.take_group.takes == take_group.takes
        ]
        blocks.append([*_iter_condition_lines(take_group), *measure_lines])
    blocks += (
        [format_task_title(take.task, take.voice), describe_omitted_take(aggregate, take.id)]
        for take in aggregate.takes
        if aggregate.is_wrong_task(take.id)
    )
    blocks.append(footnotes.format_lines())
    blocks += (RhymeSummary.from_test(test).format_lines() for test in aggregate.rhyme_tests)
    for form, rating in list_all_ratings(aggregate):
        attribution = (
            f", rated by {rating.rater}" if rating.rater and not form.is_self_report else ""
        )
        heading = (
            f"{form.title}{attribution}"
            f"{f' ({form.direction_label})' if form.direction_label else ''}"
        )
        blocks.append(
            [heading, format_rating(form, rating), summary.describe_rating_change(form, rating)]
        )
    if summary.hidden_rating_count:
        blocks.append([describe_hidden_ratings(summary.hidden_rating_count)])
    if aggregate.visit.notes.strip():
        blocks.append(["Notes", aggregate.visit.notes.strip("\n")])
    blocks.append([f"{METHODS_STATEMENT} {DISCLAIMER}" if summaries else ""])
    return "\n\n".join(filter(None, ("\n".join(filter(None, block)) for block in blocks))) + "\n"


def _iter_condition_lines(take_group: TakeGroup) -> Iterator[str]:
    take = take_group.latest_take
    yield format_task_title(take.task, take.voice) + (
        f" ({take_group.pooling_label})" if take_group.pooling_label else ""
    )
    title, detail = describe_assessments(
        take_group.assessments, quality_check_overridden=take_group.quality_check_overridden
    )
    if detail:
        yield f"{title}. {detail}"


def _format_measure_line(summary: MeasureSummary, footnotes: Footnotes) -> str:
    measure, result, comparison = summary.measure, summary.result, summary.comparison
    value = format_with_unit(measure.format_value(summary.value), measure.unit)
    details = [
        f"estimate, {' to '.join(map(measure.format_value, result.interval))}"
        if result.interval
        else "",
        "" if result.cutoff is None else f"cut-off {result.cutoff:g}",
    ]
    detail = "; ".join(filter(None, details))
    parts = [
        f"- {measure.name}{footnotes.assign_symbol(result.caveat)}: {value}"
        f"{detail and f' ({detail})'}"
    ]
    if baseline := comparison.baseline:
        baseline_text = (
            f"was {measure.format_value(baseline.value)} on {format_short_date(baseline.date)}"
        )
        parts.append(f"{comparison.description} ({baseline_text})")
    else:
        parts.append(comparison.description)
    return "; ".join(filter(None, (*parts, summary.goal_status)))
