"""Profile chart: each primary measure on its own scale, with its baseline."""

from collections.abc import Sequence

from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable

from teqa_gui.domain.display_text import Footnotes
from teqa_gui.domain.trends.trend import ChangeClass
from teqa_gui.domain.trends.visit_summary import MeasureSummary
from teqa_gui.formatting import format_short_date
from teqa_gui.measures.measure import Better
from teqa_gui.reports import style
from teqa_gui.reports.canvas_primitives import (
    FixedHeightFlowable,
    draw_dot,
    draw_label,
    draw_line,
    measure_text_width,
)
from teqa_gui.reports.chart_spec import LinearScale
from teqa_gui.reports.results_section import ResultFlowable

# Column positions, as fractions of the chart width.
_NAME_X, _VALUE_X, _SCALE_X, _BASELINE_X, _CHANGE_X = 0.135, 0.42, 0.49, 0.735, 0.785
_LABEL_WIDTH = 15
_CENTER_Y = 5.2
_CHANGE_COLORS = {ChangeClass.BETTER: style.ACCENT, ChangeClass.WORSE: style.HIGHLIGHT}


def build_profile_chart(
    summaries: Sequence[MeasureSummary], footnotes: Footnotes
) -> list[Flowable]:
    """Return the header, one row per measure and the legend, or [] if `summaries` is empty."""
    if not summaries:
        return []
    rows = [
        _ProfileRow(
            summary,
            footnotes,
            starts_group=not index
            or summary.take_group.takes != summaries[index - 1].take_group.takes,
        )
        for index, summary in enumerate(summaries)
    ]
    return [_ProfileHeader(), *rows, _ProfileLegend(summaries)]


class _ProfileHeader(FixedHeightFlowable):
    def __init__(self) -> None:
        super().__init__(20)

    def draw(self) -> None:
        canvas, width = self.canv, self.width
        draw_label(canvas, 0, 3, "Profile", size=9.5, bold=True, color=style.ACCENT)
        draw_label(canvas, _VALUE_X * width, 3, "This visit", align=0.7)
        draw_label(canvas, _SCALE_X * width + _LABEL_WIDTH, 3, "← worse")
        draw_label(canvas, _BASELINE_X * width - _LABEL_WIDTH - 8, 3, "better →", align=1)
        draw_label(canvas, _CHANGE_X * width - 6, 3, "Baseline", align=1)
        draw_label(canvas, _CHANGE_X * width, 3, "Change")


class _ProfileRow(ResultFlowable):
    HEIGHT = 10.5

    def __init__(
        self, summary: MeasureSummary, footnotes: Footnotes, *, starts_group: bool
    ) -> None:
        name = summary.measure.name + footnotes.assign_symbol(summary.result.caveat)
        super().__init__(name, summary.measure, summary.result)
        self._summary, self._starts_group = summary, starts_group

    def draw(self) -> None:
        canvas, width, comparison = self.canv, self.width, self._summary.comparison
        if self._starts_group:
            draw_line(canvas, 0, self.height, width, self.height, line_width=0.4)
            draw_label(
                canvas, 0, 3, self._summary.trend.source, size=7, max_width=_NAME_X * width - 4
            )
        self._draw_inline(
            _NAME_X * width, _VALUE_X * width, max_unit_width=(_SCALE_X - _VALUE_X) * width - 4
        )
        if not self._measure.category_labels:
            self._draw_scale(
                _SCALE_X * width + _LABEL_WIDTH, _BASELINE_X * width - _LABEL_WIDTH - 8
            )
        if comparison.baseline:
            text = self._spec.format_value(comparison.baseline.value)
            draw_label(canvas, _CHANGE_X * width - 6, 3, text, size=7, align=1, max_width=28)
        color = _CHANGE_COLORS.get(comparison.change_class or ChangeClass.NO_CLEAR_CHANGE)
        draw_label(
            canvas,
            _CHANGE_X * width,
            3,
            comparison.description,
            size=7 if comparison.change_class else 6.5,
            bold=color is not None,
            color=color or (style.TEXT_COLOR if comparison.change_class else style.MUTED_COLOR),
            max_width=(1 - _CHANGE_X) * width,
        )

    def _format_scale_limit(self, value: float) -> str:
        return f"{round(value, self._measure.decimals):g}".replace("-", "−")

    def _draw_scale(self, left: float, right: float) -> None:
        canvas, result, summary = self.canv, self._result, self._summary
        low, high = summary.trend.value_range
        is_reversed = self._measure.better is Better.LOWER
        to_x = LinearScale(low, high, *((right, left) if is_reversed else (left, right)))
        left_value, right_value = (high, low) if is_reversed else (low, high)
        draw_label(canvas, left - 4, 3.3, self._format_scale_limit(left_value), size=5.5, align=1)
        draw_label(canvas, right + 4, 3.3, self._format_scale_limit(right_value), size=5.5)
        if self._measure.better is Better.NEITHER:
            canvas.setDash(0.1, 2.5)
        draw_line(canvas, left, _CENTER_Y, right, _CENTER_Y, style.MUTED_COLOR, 0.5)
        canvas.setDash()
        baseline, limit = summary.comparison.baseline, summary.comparison.limit
        if baseline and limit is not None:
            band_edges = to_x(baseline.value - limit), to_x(baseline.value + limit)
            _draw_repeatability_band(canvas, *band_edges)
        if result.cutoff is not None:
            draw_line(
                canvas, to_x(result.cutoff), 1.5, to_x(result.cutoff), 9, style.TEXT_COLOR, 0.9
            )
        if summary.trend.goal is not None:
            draw_label(
                canvas, to_x(summary.trend.goal), 2.9, "◆", size=7, color=style.HIGHLIGHT, align=0.5
            )
        if baseline:
            _draw_baseline_marker(canvas, to_x(baseline.value))
        draw_dot(canvas, to_x(self._value), _CENTER_Y)


class _ProfileLegend(FixedHeightFlowable):
    def __init__(self, summaries: Sequence[MeasureSummary]) -> None:
        super().__init__(12)
        baselines = (summary.comparison.baseline for summary in summaries)
        dates = sorted({baseline.date for baseline in baselines if baseline})
        self._entries = {
            "●": "this visit",
            "○": dates and f"baseline, {' or '.join(map(format_short_date, dates[:3]))}",
            "▬": any(summary.comparison.limit for summary in summaries) and "its noise band",
            "◆": any(summary.trend.goal is not None for summary in summaries) and "goal",
            "|": any(summary.result.cutoff is not None for summary in summaries)
            and "published cut-off",
            "···": any(summary.measure.better is Better.NEITHER for summary in summaries)
            and "neither way is better",
        }

    def draw(self) -> None:
        colors = {"●": style.ACCENT, "▬": style.ACCENT_LIGHT, "◆": style.HIGHLIGHT}
        entries = [(symbol, str(text)) for symbol, text in self._entries.items() if text]
        left = (
            self.width
            + 9
            - sum(measure_text_width(f"{symbol} {text}") + 9 for symbol, text in entries)
        )
        draw_line(self.canv, 0, self.height, self.width, self.height, line_width=0.4)
        for symbol, text in entries:
            left += draw_label(
                self.canv, left, 3, f"{symbol} ", color=colors.get(symbol, style.TEXT_COLOR)
            )
            left += draw_label(self.canv, left, 3, text) + 9


def _draw_repeatability_band(canvas: Canvas, start: float, end: float) -> None:
    canvas.setFillColor(style.ACCENT_LIGHT)
    canvas.rect(start, _CENTER_Y - 2.5, end - start, 5, stroke=0, fill=1)


def _draw_baseline_marker(canvas: Canvas, x: float) -> None:
    canvas.setFillColor(style.WHITE)
    canvas.setStrokeColor(style.TEXT_COLOR)
    canvas.setLineWidth(0.7)
    canvas.circle(x, _CENTER_Y, 2.3, fill=1)
