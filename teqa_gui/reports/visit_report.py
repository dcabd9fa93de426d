"""PDF reports of one visit, and of audio files that belong to no patient."""

from collections.abc import Callable, Collection, Iterable, Sequence

from reportlab.platypus import Flowable, Spacer

from teqa_gui.audio.recording import Recording
from teqa_gui.domain.display_text import Footnotes, describe_omitted_take, format_task_title
from teqa_gui.domain.entities import StoredAnalysis, Take, Visit
from teqa_gui.domain.rating_visibility import list_all_ratings
from teqa_gui.domain.signed_reports import Letterhead, SignatureRequest
from teqa_gui.domain.trends.take_groups import TakeGroup, group_takes
from teqa_gui.domain.trends.visit_summary import (
    METHODS_STATEMENT,
    MeasureSummary,
    VisitSummary,
    describe_hidden_ratings,
)
from teqa_gui.errors import TeqaError
from teqa_gui.formatting import format_long_date, format_short_date, join_with_separator
from teqa_gui.measures.catalogue import catalogue
from teqa_gui.measures.measure import Measure
from teqa_gui.measures.values import Assessment, Request, Task
from teqa_gui.reports import glossary, style, take_plot
from teqa_gui.reports.document import (
    PageHeader,
    build_closing_section,
    build_heading,
    build_patient_details,
    measure_height,
    render_pdf,
)
from teqa_gui.reports.paper import PaperSize
from teqa_gui.reports.paragraphs import build_paragraphs
from teqa_gui.reports.profile_chart import build_profile_chart
from teqa_gui.reports.rating_form import build_rating_section
from teqa_gui.reports.results_section import (
    build_result_notes,
    build_results_heading,
    build_results_section,
    list_measures_with_values,
)
from teqa_gui.reports.rhyme_section import build_rhyme_section
from teqa_gui.reports.take_plot import TakePlot

_TITLE = "Voice assessment"


def render_visit_summary(
    summary: VisitSummary,
    load_recording: Callable[[str], Recording],
    paper: PaperSize,
    letterhead: Letterhead,
    signature: SignatureRequest | None,
) -> bytes:
    """Render a PDF of the profile, each task's results, the best take's plot, ratings and notes.

    `load_recording` receives the id of the take that is plotted.
    """
    aggregate, width, footnotes = summary.aggregate, paper.text_width, Footnotes()
    visit, summaries = aggregate.visit, list(summary.iter_measure_summaries())
    groups = group_takes(aggregate)[::-1]
    groups.sort(
        key=lambda group: (group.has_quality_error, list(Task).index(group.latest_take.task))
    )
    story = [*build_patient_details(summary.patient), *build_profile_chart(summaries, footnotes)]
    for take_group in groups:
        recording = load_recording(take_group.latest_take.id) if take_group is groups[0] else None
        profiled = [item for item in summaries if item.take_group.takes == take_group.takes]
        story += _build_take_group_section(take_group, visit, recording, profiled, footnotes, width)
    story += build_result_notes([take_group.pool_analyses() for take_group in groups], footnotes)
    for take in aggregate.list_unranked_takes():
        story += build_heading(
            format_task_title(take.task, take.voice), _format_conditions([take], visit, None)
        )
        story += build_paragraphs(describe_omitted_take(aggregate, take.id), style.SMALL)
    for rhyme_test in aggregate.rhyme_tests:
        story += build_rhyme_section(rhyme_test, width)
    if not aggregate.audio_records:
        story += [
            *build_heading("Recordings"),
            *build_paragraphs("None was made at this visit.", style.SMALL),
        ]

    story += _build_ratings_section(summary, width)
    if visit.notes.strip():
        story += [*build_heading("Notes"), Spacer(0, 2), *build_paragraphs(visit.notes.strip("\n"))]
    closing_section = build_closing_section(METHODS_STATEMENT if groups else "", signature)
    header = PageHeader.from_patient(
        summary.patient, _TITLE, format_long_date(visit.date), letterhead, signature
    )
    profiled_ids = {item.measure.id for item in summaries}
    glossary_section = (
        glossary.build_compact_glossary(_list_measures(profiled_ids)) if summaries else []
    )
    return render_pdf(
        [_fit_to_page(header, story, paper, closing_section, optional_section=glossary_section)],
        paper,
    )


def render_files_report(
    files: Iterable[tuple[str, Recording, Request, Assessment]], *, paper: PaperSize = PaperSize.A4
) -> bytes:
    """Render a PDF with a page per (file name, recording, request, assessment) and a glossary.

    `files` is consumed lazily. Raises TeqaError if it is empty.
    """
    chapters, glossary_ids = [], set[str]()
    for name, recording, request, assessment in files:
        analysis, footnotes = StoredAnalysis.from_request("", request, assessment), Footnotes()
        header = PageHeader(name, "Audio file, not linked to a patient", _TITLE)
        conditions = join_with_separator(
            _format_durations([recording.duration], analysis),
            f"Sampled at {recording.rate / 1000:g} kHz",
        )
        title = format_task_title(request.task, request.voice)
        story = [
            *build_results_heading(
                title, conditions, [analysis], quality_check_overridden=assessment.overruled
            ),
            TakePlot(recording, analysis),
            *build_results_section(analysis, paper.text_width, footnotes, show_gauges=True),
            *build_result_notes([analysis], footnotes),
        ]
        chapters.append(_fit_to_page(header, story, paper))
        glossary_ids |= {measure.id for measure in list_measures_with_values(analysis)}
    if not chapters:
        raise TeqaError("No file could be analysed, so there is nothing to report.")
    if glossary_ids:
        header = PageHeader(glossary.GLOSSARY_TITLE, "", _TITLE)
        chapters.append((header, glossary.build_glossary_page(_list_measures(glossary_ids))))
    return render_pdf(chapters, paper)


def _list_measures(measure_ids: Collection[str]) -> list[Measure]:
    return [measure for measure in catalogue().values() if measure.id in measure_ids]


def _build_take_group_section(
    take_group: TakeGroup,
    visit: Visit,
    recording: Recording | None,
    profiled: Sequence[MeasureSummary],
    footnotes: Footnotes,
    width: float,
) -> list[Flowable]:
    """Return the conditions and the results of `take_group` that the profile chart omits."""
    pooled, take = take_group.pool_analyses(), take_group.latest_take
    conditions = join_with_separator(
        take_group.pooling_label.capitalize(), _format_conditions(take_group.takes, visit, pooled)
    )
    per_take_values = [
        f"{item.measure.name} {', '.join(map(item.measure.format_value, values))}"
        for item in profiled
        if len(values := take_group.list_values(item.measure)) > 1
    ]
    return [
        *build_results_heading(
            format_task_title(take.task, take.voice),
            conditions,
            take_group.analyses,
            quality_check_overridden=take_group.quality_check_overridden,
        ),
        *(
            build_paragraphs(f"Each trial: {join_with_separator(*per_take_values)}", style.CAPTION)
            if per_take_values
            else []
        ),
        *([TakePlot(recording, take_group.analyses[-1])] if recording else []),
        *build_results_section(
            pooled, width, footnotes, excluded_ids={item.measure.id for item in profiled}
        ),
    ]


def _build_ratings_section(summary: VisitSummary, width: float) -> list[Flowable]:
    story = [
        flowable
        for form, rating in list_all_ratings(summary.aggregate)
        for flowable in build_rating_section(
            form, rating, width, summary.describe_rating_change(form, rating)
        )
    ]
    omission_note = (
        describe_hidden_ratings(summary.hidden_rating_count)
        if summary.hidden_rating_count
        else "Not rated."
    )
    if not story:
        return [*build_heading("Clinician's rating"), *build_paragraphs(omission_note, style.SMALL)]
    return [
        *story,
        *(build_paragraphs(omission_note, style.SMALL) if summary.hidden_rating_count else []),
    ]


def _format_conditions(takes: Sequence[Take], visit: Visit, analysis: StoredAnalysis | None) -> str:
    first = takes[0]
    date_suffix = "" if first.time.date() == visit.date else f" on {format_short_date(first.time)}"
    return join_with_separator(
        f"Taken at {first.time:%H:%M}{date_suffix}",
        _format_durations([take.duration for take in takes], analysis),
        first.occlusion and f"Stoma occlusion: {first.occlusion}",
        first.microphone and f"Microphone: {first.microphone}",
    )


def _format_durations(durations: Sequence[float], analysis: StoredAnalysis | None) -> str:
    length = f"{', '.join(f'{duration:.1f}' for duration in durations)} s long"
    if not analysis or not analysis.selection:
        return length
    start, end = analysis.selection
    which = "which" if len(durations) == 1 else "the last of which"
    return f"{length}, of {which} only {start:.1f} to {end:.1f} s was selected for analysis"


def _fit_to_page(
    header: PageHeader,
    story: list[Flowable],
    paper: PaperSize,
    closing_section: Sequence[Flowable] = (),
    *,
    optional_section: Sequence[Flowable] = (),
) -> tuple[PageHeader, list[Flowable]]:
    """Resize or remove the plot so that `story` fits one page, if possible.

    `optional_section` is included only if all of it fits.
    """
    width = paper.text_width
    free_height = (
        header.compute_body_height(paper) - measure_height([*story, *closing_section], width) - 1
    )
    if (optional_height := measure_height(optional_section, width)) <= free_height:
        story, free_height = [*story, *optional_section], free_height - optional_height
    for plot in [flowable for flowable in story if isinstance(flowable, TakePlot)]:
        if plot.height + free_height >= take_plot.MIN_HEIGHT:
            plot.height = min(plot.height + free_height, take_plot.MAX_HEIGHT)
        elif plot.height + free_height >= 0:
            story.remove(plot)
    return header, [*story, *closing_section]
