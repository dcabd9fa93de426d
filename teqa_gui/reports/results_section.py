"""Report section for one analysis: recording quality, gauges, result rows and footnotes."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from reportlab.platypus import Flowable, Spacer

from teqa_gui.domain.display_text import ESTIMATE_EXPLANATION, Footnotes, describe_assessments
from teqa_gui.domain.entities import StoredAnalysis
from teqa_gui.formatting import join_with_separator
from teqa_gui.measures.catalogue import catalogue, list_primary_measures
from teqa_gui.measures.measure import Measure
from teqa_gui.measures.values import Result, Voice
from teqa_gui.reports import style
from teqa_gui.reports.canvas_primitives import (
    FixedHeightFlowable,
    draw_dot,
    draw_label,
    draw_line,
    measure_text_width,
)
from teqa_gui.reports.chart_spec import GaugeSpec, LinearScale
from teqa_gui.reports.document import build_grid, build_heading, compute_column_width
from teqa_gui.reports.paragraphs import build_paragraphs

_MIN_FONT_SCALE = 0.85
_COLUMN_COUNT = 3
_UNIT_WIDTH = 20


def build_results_heading(
    title: str,
    conditions: str,
    analyses: Sequence[StoredAnalysis],
    *,
    quality_check_overridden: bool,
) -> list[Flowable]:
    """Return a heading with the recording quality, on its own line if there are findings."""
    quality, detail = describe_assessments(
        [analysis.assessment for analysis in analyses],
        quality_check_overridden=quality_check_overridden,
    )
    if not detail:
        return build_heading(title, join_with_separator(quality, conditions))
    paragraph_style = style.WARNING if analyses[-1].has_quality_error else style.SMALL
    return [
        *build_heading(title, conditions),
        Spacer(0, 1),
        *build_paragraphs(detail, paragraph_style, label=f"{quality}."),
    ]


def build_results_section(
    analysis: StoredAnalysis,
    width: float,
    footnotes: Footnotes,
    *,
    show_gauges: bool = False,
    excluded_ids: Collection[str] = (),
) -> list[Flowable]:
    """Lay out all results except `excluded_ids` in columns, in a section `width` points wide.

    With `show_gauges`, the primary measures are drawn as gauges instead.
    """
    pairs = [
        (measure, result)
        for measure, result in _list_reportable_results(analysis)
        if measure.id not in excluded_ids
    ]
    primary_measures = list_primary_measures(analysis.task, analysis.voice) if show_gauges else []
    gauge_cells, rows = [], []
    for measure, result in (pair for pair in pairs if pair[1].value is not None):
        name = measure.name + footnotes.assign_symbol(result.caveat)
        if measure in primary_measures:
            gauge_cells.append(_Gauge(name, measure, result))
        else:
            rows.append(_ResultRow(name, measure, result))

    story: list[Flowable] = []
    if gauge_cells:
        story.append(
            build_grid(gauge_cells, width, columns=2 if len(gauge_cells) == 4 else _COLUMN_COUNT)
        )
    # Rows that would shrink below _MIN_FONT_SCALE go in a two-column grid instead.
    max_row_width = compute_column_width(width, _COLUMN_COUNT) / _MIN_FONT_SCALE
    wide_rows = [row for row in rows if row.measure_min_width() > max_row_width]
    for group, columns in (
        ([row for row in rows if row not in wide_rows], _COLUMN_COUNT),
        (wide_rows, 2),
    ):
        if group:
            story += [
                Spacer(0, 1),
                build_grid(_order_column_major(group, columns), width, columns=columns),
            ]
    withheld = _build_withheld_notes(pairs)
    return [*story, Spacer(0, 2), *withheld] if withheld else story


def build_result_notes(analyses: Iterable[StoredAnalysis], footnotes: Footnotes) -> list[Flowable]:
    """Return the footnotes of a page. Call once, after every `build_results_section` for it."""
    notes = footnotes.format_lines()
    if any(
        result.interval for analysis in analyses for _, result in _list_reportable_results(analysis)
    ):
        notes.insert(0, f"A range beside a score {ESTIMATE_EXPLANATION}")
    return [Spacer(0, 3), *build_paragraphs("  ".join(notes), style.CAPTION)] if notes else []


def list_measures_with_values(analysis: StoredAnalysis) -> list[Measure]:
    """Return the reportable measures that have a value in `analysis`, in catalogue order."""
    return [
        measure
        for measure, result in _list_reportable_results(analysis)
        if result.value is not None
    ]


def _list_reportable_results(analysis: StoredAnalysis) -> list[tuple[Measure, Result]]:
    stored = dict(analysis.assessment.results)
    if analysis.voice is Voice.LARYNGEAL:  # the TE signal type does not apply
        stored.pop("te_signal_type", None)
    return [
        (measure, stored[measure_id])
        for measure_id, measure in catalogue().items()
        if measure_id in stored
    ]


def _order_column_major(rows: Sequence[Flowable], columns: int) -> list[object]:
    row_count = math.ceil(len(rows) / columns)
    indices = (column * row_count + row for row in range(row_count) for column in range(columns))
    return [rows[index] if index < len(rows) else "" for index in indices]


def _build_withheld_notes(pairs: Sequence[tuple[Measure, Result]]) -> list[Flowable]:
    names_by_reason = defaultdict(list)
    for measure, result in pairs:
        if result.value is None:
            names_by_reason[result.reason].append(measure.name)
    return [
        line
        for reason, names in names_by_reason.items()
        for line in build_paragraphs(
            f"{', '.join(names)}. {reason}", style.CAPTION, label="Not measured:"
        )
    ]


class ResultFlowable(FixedHeightFlowable):
    """Base class of the flowables that draw one result. `result.value` must not be None."""

    HEIGHT: float

    def __init__(self, name: str, measure: Measure, result: Result) -> None:
        super().__init__(self.HEIGHT)
        assert result.value is not None
        self._name, self._measure, self._result, self._value = name, measure, result, result.value
        self._spec = GaugeSpec(measure, result)
        self._value_label = self._spec.format_value(result.value)

    def _format_annotation(self) -> str:
        annotation = "; ".join(filter(None, (self._spec.interval_label, self._spec.cutoff_label)))
        return annotation and f"({annotation})"

    def _draw_inline(self, left: float, unit_x: float, *, max_unit_width: float) -> None:
        """Draw the name at `left`, and the annotation and value right-aligned against `unit_x`."""
        canvas, number, annotation = self.canv, self._value_label, self._format_annotation()
        number_x = unit_x - 3 - measure_text_width(number, 7.5, bold=True)
        annotation_x = number_x - 3 - measure_text_width(annotation, 6)
        draw_label(
            canvas,
            left,
            3,
            self._name,
            size=7.5,
            color=style.TEXT_COLOR,
            max_width=annotation_x - left - 2,
        )
        draw_label(canvas, annotation_x, 3, annotation, size=6)
        draw_label(canvas, number_x, 3, number, size=7.5, bold=True, color=style.TEXT_COLOR)
        draw_label(canvas, unit_x, 3, self._measure.unit, max_width=max_unit_width)


class _ResultRow(ResultFlowable):
    HEIGHT = 10.5

    def measure_min_width(self) -> float:
        number_width = measure_text_width(self._value_label, 7.5, bold=True)
        return (
            measure_text_width(self._name, 7)
            + measure_text_width(self._format_annotation(), 6)
            + number_width
            + _UNIT_WIDTH
            + 8
        )

    def draw(self) -> None:
        self._draw_inline(0, self.width - _UNIT_WIDTH, max_unit_width=_UNIT_WIDTH)
        draw_line(self.canv, 0, 0, self.width, 0, line_width=0.3)


class _Gauge(ResultFlowable):
    HEIGHT = 40

    def draw(self) -> None:
        canvas, measure, result = self.canv, self._measure, self._result
        number = self._value_label
        unit_x = self.width - measure_text_width(measure.unit, 7)
        number_x = unit_x - 2 - measure_text_width(number, 13, bold=True)
        draw_label(
            canvas, 0, 23, self._name, size=8.5, color=style.TEXT_COLOR, max_width=number_x - 5
        )
        draw_label(canvas, number_x, 23, number, size=13, bold=True, color=style.TEXT_COLOR)
        draw_label(canvas, unit_x, 23, measure.unit, size=7)

        to_x = LinearScale(*self._spec.value_range, 2.5, self.width - 2.5)
        draw_line(canvas, to_x.start, 15, to_x.end, 15, style.GRID_COLOR, 2.5)
        if result.interval:
            start, end = map(to_x, result.interval)
            draw_line(canvas, start, 15, end, 15, style.ACCENT_LIGHT, 5)
        if result.cutoff is not None:
            cutoff_x = to_x(result.cutoff)
            draw_line(canvas, cutoff_x, 10.5, cutoff_x, 19.5, style.TEXT_COLOR, 0.9)
        draw_dot(canvas, to_x(self._value), 15)
        low_label, high_label = self._spec.end_labels
        max_width = self.width - 2 * draw_label(canvas, 0, 4, low_label)
        max_width -= 2 * draw_label(canvas, self.width, 4, high_label, align=1)
        caption = join_with_separator(*self._spec.list_captions())
        draw_label(canvas, self.width / 2, 4, caption, align=0.5, max_width=max_width)
