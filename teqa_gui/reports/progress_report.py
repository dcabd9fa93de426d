"""PDF report of a patient's trends across visits."""

import re
from collections import defaultdict
from collections.abc import Sequence

from reportlab.platypus import Flowable, Spacer

from teqa_gui.domain.display_text import ESTIMATE_EXPLANATION
from teqa_gui.domain.entities import Patient
from teqa_gui.domain.signed_reports import NO_LETTERHEAD, Letterhead, SignatureRequest
from teqa_gui.domain.trends.milestones import Milestone, TimeAxis, format_date_range
from teqa_gui.domain.trends.trend import Trend, TrendPoint, TrendSeries
from teqa_gui.domain.trends.visit_summary import METHODS_STATEMENT, describe_hidden_ratings
from teqa_gui.errors import TeqaError
from teqa_gui.formatting import format_count, format_short_date, join_with_separator
from teqa_gui.reports import style
from teqa_gui.reports.chart_spec import TrendChartSpec, format_direction
from teqa_gui.reports.document import (
    PageHeader,
    build_closing_section,
    build_grid,
    build_heading,
    build_patient_details,
    measure_height,
    render_pdf,
)
from teqa_gui.reports.paper import PaperSize
from teqa_gui.reports.paragraphs import build_paragraphs, collapse_whitespace
from teqa_gui.reports.ruled_table import build_ruled_table
from teqa_gui.reports.trend_chart import TrendChart

_MAX_CAPTION_LENGTH = 200
_CHART_HEIGHTS = (175, 150, 130, 112, 95, 80)


def render_progress_report(
    patient: Patient,
    trends: Sequence[Trend],
    *,
    paper: PaperSize = PaperSize.A4,
    milestones: Sequence[Milestone] = (),
    letterhead: Letterhead = NO_LETTERHEAD,
    hidden_rating_count: int = 0,
    signature_request: SignatureRequest | None = None,
) -> bytes:
    """Render a PDF with a summary table and a chart for each of `trends`.

    Raises TeqaError if `trends` is empty.
    """
    if not trends:
        raise TeqaError("Choose at least one measure or rating for the progress report.")
    width, axis = paper.text_width, TimeAxis.from_trends(trends, milestones)
    points = [point for trend in trends for point in trend.points]
    visit_count = len({point.visit_id for point in points})
    date_range = format_date_range(axis.dates[0], axis.dates[-1])
    header = PageHeader.from_patient(
        patient, "Voice progress", date_range, letterhead, signature_request
    )
    summary_section = [
        *build_patient_details(patient),
        *build_heading(f"Summary of {format_count(visit_count, 'visit')}"),
        Spacer(0, 2),
        _build_summary_table(trends, width),
        Spacer(0, 3),
        *build_paragraphs(_format_chart_notes(trends, points, hidden_rating_count), style.CAPTION),
    ]
    closing_section = [
        *_build_events_section(milestones),
        *build_closing_section(METHODS_STATEMENT, signature_request),
    ]

    def build_chart_grid(height: float) -> Flowable:
        cells = [
            [*_build_caption(trend), TrendChart(TrendChartSpec(trend, axis), height)]
            for trend in trends
        ]
        return build_grid(cells, width, columns=1 if len(trends) <= 2 else 2)

    available_height = header.compute_body_height(paper) - measure_height(
        [*summary_section, *closing_section], width
    )
    fitting_grids = (
        chart_grid
        for chart_grid in map(build_chart_grid, _CHART_HEIGHTS)
        if measure_height([chart_grid], width) < available_height
    )
    return render_pdf(
        [
            (
                header,
                [*summary_section, next(fitting_grids, build_chart_grid(130)), *closing_section],
            )
        ],
        paper,
    )


def _truncate_caption(caption: str) -> str:
    return collapse_whitespace(caption)[:_MAX_CAPTION_LENGTH]


def _build_caption(trend: Trend) -> list[Flowable]:
    raters = _truncate_caption(
        ", ".join(filter(None, dict.fromkeys(point.rater for point in trend.points)))
    )
    unit = re.sub("^/", "out of ", trend.unit)
    # Show the raters or the unit: both would wrap, and misalign the chart with the adjacent one.
    detail = join_with_separator(
        trend.source, format_direction(trend.better), f"rated by {raters}" if raters else unit
    )
    return [
        Spacer(0, 9),
        *build_paragraphs(_truncate_caption(trend.name), style.HEADING),
        *build_paragraphs(detail, style.CAPTION),
    ]


def _build_summary_table(trends: Sequence[Trend], width: float) -> Flowable:
    titles = ("Measure", "Voice type", "Baseline", "Latest", "Change")
    rows = [_build_summary_row(trend, series) for trend in trends for series in trend.series]
    return build_ruled_table(
        titles, rows, [width * fraction for fraction in (0.25, 0.18, 0.13, 0.13, 0.31)]
    )


def _build_summary_row(trend: Trend, series: TrendSeries) -> list[list[Flowable]]:
    def build_cell(main: str, detail: str, bold: bool = False) -> list[Flowable]:
        paragraph_style = style.STRONG if bold else style.BODY
        return [
            *build_paragraphs(main, paragraph_style),
            *(build_paragraphs(detail, style.CAPTION) if detail else []),
        ]

    def build_value_cell(point: TrendPoint) -> list[Flowable]:
        return build_cell(
            trend.format_with_unit(point.value) + "*" * point.has_quality_error,
            format_short_date(point.date),
        )

    latest = series.points[-1]
    comparison = trend.compare_to_baseline(series, latest)
    goal = trend.describe_goal_status() if series is trend.current_series else ""
    return [
        build_cell(
            _truncate_caption(trend.name),
            join_with_separator(
                trend.source, "estimate" if latest.interval and not latest.is_proportion else ""
            ),
        ),
        build_paragraphs(_truncate_caption(trend.format_series_label(series))),
        build_value_cell(series.baseline),
        build_value_cell(latest)
        if len(series.points) > 1
        else build_paragraphs("One visit only", style.CAPTION),
        build_cell(
            comparison.description,
            join_with_separator(comparison.change_text, trend.format_limit(comparison), goal),
            bool(comparison.change_class),
        ),
    ]


def _build_events_section(milestones: Sequence[Milestone]) -> list[Flowable]:
    lines = [
        line
        for milestone in milestones
        for line in build_paragraphs(
            join_with_separator(milestone.date_range, milestone.name),
            style.SMALL,
            label=f"{milestone.number}.",
        )
    ]
    return [*build_heading("Events"), *lines] if lines else []


def _format_chart_notes(
    trends: Sequence[Trend], points: Sequence[TrendPoint], hidden_rating_count: int
) -> str:
    notes = ["A shaded noise band is how far a result can stray from the baseline by chance."]
    if any(len(trend.series) > 1 for trend in trends):
        notes.append(
            "Each voice type has its own baseline, as has each microphone for a measure that it "
            "moves."
        )
    if any(point.is_proportion for point in points):
        notes.append(
            "A grey bar on a rhyme test is its 95% interval, which also gives its noise band."
        )
    if any(point.interval and not point.is_proportion for point in points):
        notes.append(f"A grey bar on a score {ESTIMATE_EXPLANATION}")
    if any(point.has_quality_error for point in points):
        notes.append("A star or a hollow mark is from a poor recording.")
    names_by_caveat = defaultdict(list)
    for trend in trends:
        if caveat := trend.current_series.points[-1].caveat:
            names_by_caveat[caveat].append(f"{trend.name} ({trend.source})")
    notes += (f"{', '.join(names)}: {caveat}" for caveat, names in names_by_caveat.items())
    if hidden_rating_count:
        notes.append(describe_hidden_ratings(hidden_rating_count))
    return " ".join(notes)
