"""The chart of one trend across visits."""

from collections.abc import Iterator

import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QPainterPath, QPolygonF
from PySide6.QtWidgets import QFrame

from teqa_gui.domain.trends.milestones import TimeAxis
from teqa_gui.domain.trends.trend import ChangeClass, Trend, TrendSeries
from teqa_gui.formatting import join_with_separator
from teqa_gui.reports.chart_spec import (
    GOAL_LABEL,
    VOICE_MARKERS,
    Marker,
    TrendChartSpec,
    format_direction,
)
from teqa_gui.ui.common.plotting import (
    CachedPlotView,
    apply_alpha,
    apply_axis_style,
    create_pen,
    create_plot_item,
    get_small_font,
)
from teqa_gui.ui.common.theme import get_color_scheme
from teqa_gui.ui.common.widgets import create_hbox, create_label, create_vbox, set_style_class

_DATE_GAP, _VALUE_GAP = 0.26, 0.04  # fractions of the plot's width
_LABEL_OVERHANG_PIXELS = 40


class TrendChart(QFrame):
    """A card with a trend's plot, its latest change from baseline and a summary per series."""

    visit_selected = Signal(str)

    def __init__(self, trend: Trend) -> None:
        super().__init__()
        set_style_class(self, "card").setMinimumHeight(240)
        self.trend = trend
        self._plot_box = create_vbox()

        direction = format_direction(trend.better)
        unit = "" if trend.unit.startswith("/") else trend.unit  # the axis shows the scale
        caption = create_label(
            join_with_separator(trend.source, unit, direction), "small", wrap=True
        )
        self.summary_label = create_label(
            "\n".join(map(self._format_summary, trend.series)), "small", wrap=True
        )
        latest = trend.compare_to_baseline(trend.current_series, trend.current_series.points[-1])
        style_class = {None: "muted", ChangeClass.WORSE: "warning"}.get(
            latest.change_class, "strong"
        )
        self.change_label = create_label(
            latest.description[0].upper() + latest.description[1:], style_class, wrap=True
        )
        self.change_label.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignTop)
        title = create_hbox(
            (create_label(trend.name, "strong", wrap=True), 2), (self.change_label, 3)
        )
        self.setLayout(
            create_vbox(
                title, caption, (self._plot_box, 1), self.summary_label, margin=10, spacing=2
            )
        )
        self.setAccessibleName(f"{trend.name}: {latest.description}. {self.summary_label.text()}")

    def build_plot(self, axis: TimeAxis) -> Iterator[None]:
        """Build the plot on `axis`, yielding between steps for an `IncrementalRunner`."""
        self._spec, self.plot = TrendChartSpec(self.trend, axis), create_plot_item()
        yield
        canvas = CachedPlotView(self.plot, f"Chart of {self.trend.name}")
        canvas.wheelEvent = lambda event: event.ignore()  # the wheel scrolls the page of charts
        self._configure_axes()
        yield
        self._draw_background()
        for series in self.trend.series:
            yield
            self._draw_series(series)
        yield
        self._plot_box.addWidget(canvas)

    def _draw_background(self) -> None:
        """Draw the repeatability bands, the numbered events and the goal line."""
        colors, ((left, right), (bottom, top)) = get_color_scheme(), self.plot.viewRange()
        pen, brush = pg.mkPen(None), apply_alpha(colors.accent, 0.13)
        for first, last, low, high in self._spec.list_bands():
            band = pg.BarGraphItem(x0=[first], x1=[last], y0=[low], y1=[high], pen=pen, brush=brush)
            self.plot.addItem(band)
        dotted = create_pen(colors.muted, style=Qt.PenStyle.DotLine)
        event_y = top - 0.14 * (top - bottom)
        for (first, last), numbers in self._spec.axis.milestone_labels.items():
            self.plot.plot([first, first], [bottom, event_y], pen=dotted)
            self.plot.plot([first, last], [event_y, event_y], pen=create_pen(colors.muted, 3))
            self._add_text(numbers, first, event_y, colors.muted, (0.5, 0.9))
        if (goal := self.trend.goal) is not None:
            dashed = create_pen(colors.warning, 1.5, style=Qt.PenStyle.DashLine)
            self.plot.plot([left, right], [goal, goal], pen=dashed)
            self._add_text(GOAL_LABEL, left, goal, colors.warning, (0, 0.9))

    def _add_text(
        self, text: str, x: float, y: float, color: str, anchor: tuple[float, ...]
    ) -> None:
        item = pg.TextItem(text, color, anchor=anchor)
        item.setFont(get_small_font())
        item.setPos(x, y)
        self.plot.addItem(item)

    def _draw_series(self, series: TrendSeries) -> None:
        colors, points = get_color_scheme(), series.points
        days, values = [point.day for point in points], [point.value for point in points]
        interval_pen = create_pen(apply_alpha(colors.accent, 0.22), 5)
        for point in points:
            if point.interval:
                self.plot.plot([point.day, point.day], point.interval, pen=interval_pen)
        self.plot.plot(days, values, pen=create_pen(colors.accent, 2), antialias=True)
        markers = pg.ScatterPlotItem(
            days,
            values,
            data=[point.visit_id for point in points],
            symbol=_create_symbol(VOICE_MARKERS[series.voice]),
            size=10,
            pen=create_pen(colors.accent, 1.5),
            brush=[
                pg.mkBrush(colors.surface if point.has_quality_error else colors.accent)
                for point in points
            ],
        )
        markers.sigClicked.connect(lambda _, spots, *__: self.visit_selected.emit(spots[0].data()))
        self.plot.addItem(markers)
        for point in self._spec.list_labeled_points(series, _VALUE_GAP):
            text = self.trend.format_value(point.value)
            anchor_y = -0.15 if self._spec.should_label_below(point.value) else 1.15
            self._add_text(text, point.day, point.value, colors.text, (0.5, anchor_y))

    def _configure_axes(self) -> None:
        low, high = self.trend.value_range
        self.plot.setYRange(low - 0.08 * (high - low), high + 0.2 * (high - low), padding=0)
        self.plot.setXRange(*self._spec.day_range, padding=0)
        self.plot.getAxis("bottom").setTicks([self._spec.list_date_ticks(_DATE_GAP)])
        self.plot.getAxis("left").setTicks([self._spec.list_value_ticks()])
        # pyqtgraph would drop a label that overhangs its axis, as the first date does.
        self.plot.getAxis("bottom").setStyle(hideOverlappingLabels=_LABEL_OVERHANG_PIXELS)
        self.plot.showGrid(y=True, alpha=0.25)
        apply_axis_style(self.plot)

    def _format_summary(self, series: TrendSeries) -> str:
        trend, first, last = self.trend, series.baseline, series.points[-1]
        change_text = f"from {trend.format_value(first.value)} to {trend.format_value(last.value)}"
        return join_with_separator(
            f"{VOICE_MARKERS[series.voice].glyph} {trend.format_series_label(series)}",
            trend.format_value(first.value) if first is last else change_text,
            trend.format_limit(trend.compare_to_baseline(series, last)),
            trend.describe_goal_status() if series is trend.current_series else "",
            "a hollow mark is a poor recording"
            * any(point.has_quality_error for point in series.points),
        )


def _create_symbol(marker: Marker) -> QPainterPath | str:
    """Return `marker` as a pyqtgraph symbol, which has unit size and y downward."""
    path = QPainterPath()
    path.addPolygon(QPolygonF([QPointF(0.4 * x, -0.4 * y) for x, y in marker.vertices]))
    path.closeSubpath()
    return path if marker.vertices else "o"
