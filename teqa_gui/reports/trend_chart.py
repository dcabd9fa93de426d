"""PDF chart of one trend across visits."""

from teqa_gui.domain.display_text import format_voice_name
from teqa_gui.domain.trends.trend import TrendSeries
from teqa_gui.measures.values import Voice
from teqa_gui.reports import style
from teqa_gui.reports.canvas_primitives import (
    FixedHeightFlowable,
    draw_label,
    draw_line,
    draw_polyline,
)
from teqa_gui.reports.chart_spec import GOAL_LABEL, VOICE_MARKERS, LinearScale, TrendChartSpec

_LEFT, _RIGHT, _BOTTOM, _TOP, _LEGEND_HEIGHT = 24, 2, 15, 12, 10
_DATE_WIDTH, _VALUE_WIDTH = 50, 20
_COLORS = style.ACCENT, style.HIGHLIGHT, style.TEXT_COLOR, style.MUTED_COLOR, style.ACCENT
_VOICE_COLORS = dict(zip(Voice, _COLORS, strict=True))
_RADIUS = 2.4


class TrendChart(FixedHeightFlowable):
    """Draws a `TrendChartSpec`. `height` is in points and excludes the legend."""

    def __init__(self, spec: TrendChartSpec, height: float) -> None:
        self._spec, self._trend = spec, spec.trend
        self._voices = list(dict.fromkeys(series.voice for series in spec.trend.series))
        super().__init__(height + _LEGEND_HEIGHT)

    def draw(self) -> None:
        """Draw the axes, the goal line, every series and the legend."""
        canvas, spec, trend = self.canv, self._spec, self._trend
        x = LinearScale(*spec.day_range, _LEFT, self.width - _RIGHT)
        y = LinearScale(*trend.value_range, _BOTTOM + _LEGEND_HEIGHT, self.height - _TOP)
        self._draw_background(x, y)
        for value, label in spec.list_value_ticks():
            draw_line(canvas, x.start, y(value), x.end, y(value), line_width=0.3)
            draw_label(canvas, x.start - 3, y(value) - 2, label, align=1)
        draw_line(canvas, x.start, y.start, x.end, y.start, style.MUTED_COLOR)
        for tick_x in (x(date.toordinal()) for date in spec.axis.dates):
            draw_line(canvas, tick_x, y.start, tick_x, y.start - 2.5, style.MUTED_COLOR)
        for day, label in spec.list_date_ticks(_DATE_WIDTH / (x.end - x.start)):
            draw_label(canvas, x(day), y.start - 10, label, align=0.5)
        if trend.goal is not None:
            canvas.setDash(3, 2)
            draw_line(canvas, x.start, y(trend.goal), x.end, y(trend.goal), style.HIGHLIGHT, 0.8)
            canvas.setDash()
            draw_label(canvas, x.start + 2, y(trend.goal) + 2.5, GOAL_LABEL, color=style.HIGHLIGHT)
        for series in trend.series:
            self._draw_series(series, x, y)
        self._draw_legend()

    def _draw_background(self, x: LinearScale, y: LinearScale) -> None:
        """Draw the repeatability bands and the numbered milestones."""
        canvas = self.canv
        for first, last, low, high in self._spec.list_bands():
            canvas.setFillColor(style.ACCENT_BACKGROUND)
            canvas.rect(x(first), y(low), x(last) - x(first), y(high) - y(low), 0, 1)
        for (first, last), numbers in self._spec.axis.milestone_labels.items():
            canvas.setDash(0.5, 1.8)
            draw_line(canvas, x(first), y.start, x(first), y.end + 3, style.MUTED_COLOR)
            canvas.setDash()
            draw_line(canvas, x(first), y.end + 3, x(last), y.end + 3, style.MUTED_COLOR, 1.5)
            draw_label(canvas, x(first), y.end + 5.5, numbers, size=6, bold=True, align=0.5)

    def _draw_series(self, series: TrendSeries, x: LinearScale, y: LinearScale) -> None:
        canvas, spec = self.canv, self._spec
        for point in series.points:
            if point.interval:
                low, high = map(y, point.interval)
                draw_line(canvas, x(point.day), low, x(point.day), high, style.GRID_COLOR, 3)
        coordinates = [(x(point.day), y(point.value)) for point in series.points]
        draw_polyline(canvas, coordinates, _VOICE_COLORS[series.voice], 1.2)
        for point, position in zip(series.points, coordinates, strict=True):
            self._draw_marker(*position, series.voice, is_hollow=point.has_quality_error)
        for point in spec.list_labeled_points(series, _VALUE_WIDTH / (x.end - x.start)):
            label_y = y(point.value) + (-10.5 if spec.should_label_below(point.value) else 5.5)
            text, color = self._trend.format_value(point.value), style.TEXT_COLOR
            draw_label(canvas, x(point.day), label_y, text, size=7, color=color, align=0.5)

    def _draw_legend(self) -> None:
        left = _LEFT + 3.0
        max_width = (self.width - left) / len(self._voices) - 16
        for voice in self._voices:
            self._draw_marker(left, 5.3, voice)
            name = format_voice_name(voice)
            left += draw_label(self.canv, left + 6, 3, name, max_width=max_width) + 16

    def _draw_marker(self, x: float, y: float, voice: Voice, *, is_hollow: bool = False) -> None:
        canvas, color = self.canv, _VOICE_COLORS[voice]
        canvas.setStrokeColor(color)
        canvas.setFillColor(style.WHITE if is_hollow else color)
        canvas.setLineWidth(0.9)
        if vertices := VOICE_MARKERS[voice].vertices:
            path = canvas.beginPath()
            start, *rest = ((x + _RADIUS * dx, y + _RADIUS * dy) for dx, dy in vertices)
            path.moveTo(*start)
            for vertex in rest:
                path.lineTo(*vertex)
            path.close()
            canvas.drawPath(path, fill=1)
        else:
            canvas.circle(x, y, _RADIUS, fill=1)
