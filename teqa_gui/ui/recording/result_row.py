"""A row that displays the result of one measure."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QFrame, QWidget

from teqa_gui.domain.trends.trend import BaselineComparison
from teqa_gui.formatting import join_with_separator
from teqa_gui.measures.measure import Measure
from teqa_gui.measures.values import Result
from teqa_gui.reports.chart_spec import GaugeSpec, LinearScale
from teqa_gui.ui.common.plotting import apply_alpha, get_small_font
from teqa_gui.ui.common.theme import get_color_scheme
from teqa_gui.ui.common.widgets import (
    ElidedLabel,
    create_hbox,
    create_label,
    create_vbox,
    format_tooltip,
    set_style_class,
)


class Gauge(QWidget):
    """Plots a result on the measure's scale, with its interval and cutoff."""

    def __init__(self, measure: Measure) -> None:
        super().__init__()
        self.setFixedHeight(27)
        self._measure = measure
        self._result: Result | None = None

    def set_result(self, result: Result | None) -> None:
        """Display `result`, or an empty scale if None."""
        self._result = result
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        """Paint the scale, interval, cutoff, value and captions."""
        result, colors = self._result or Result(None), get_color_scheme()
        spec = GaugeSpec(self._measure, result)
        to_x = LinearScale(*spec.value_range, 6, self.width() - 6)

        def draw_bar(start: float, end: float, color: QColor, width: int) -> None:
            painter.setPen(QPen(color, width, c=Qt.PenCapStyle.RoundCap))
            painter.drawLine(QPointF(to_x(start), 6), QPointF(to_x(end), 6))

        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            draw_bar(*spec.value_range, QColor(colors.line), 4)
            if result.interval:
                draw_bar(*result.interval, apply_alpha(colors.accent, 0.35), 8)
            if result.cutoff is not None:
                painter.fillRect(QRectF(to_x(result.cutoff) - 1, 0, 2, 12), QColor(colors.text))
            if result.value is not None:
                painter.setPen(QPen(QColor(colors.surface), 1.5))
                painter.setBrush(QColor(colors.accent))
                painter.drawEllipse(QPointF(to_x(result.value), 6), 5.2, 5.2)
            painter.setFont(get_small_font())
            painter.setPen(QColor(colors.muted))
            align = Qt.AlignmentFlag
            for side, text in (
                (align.AlignLeft, spec.end_labels[0]),
                (align.AlignHCenter, join_with_separator(*spec.list_captions())),
                (align.AlignRight, spec.end_labels[1]),
            ):
                painter.drawText(self.rect(), side | align.AlignBottom, text)


def _format_sentence(text: str) -> str:
    return text and f"{text[0].upper()}{text[1:]}."


class ResultRow(QFrame):
    """A measure's name, value and optional gauge. A click or Enter toggles its details."""

    def __init__(self, measure: Measure, *, has_gauge: bool = False) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        set_style_class(self, "reading").setCursor(Qt.CursorShape.PointingHandCursor)
        self.measure = measure
        self.result: Result | None = None
        self._last_inputs: object = None
        name_label = ElidedLabel()
        name_label.setText(measure.name)
        self.change_label = create_label(style_class="small")
        self._change_text = self._details_text = ""
        self.value_label = create_label("…", "heading" if has_gauge else "strong")
        self._unit_label = create_label(style_class="small")
        self._gauge = Gauge(measure) if has_gauge else None
        self.reason_label = create_label(style_class="small", wrap=True)
        self.details_label = create_label(style_class="small", wrap=True)
        header = create_hbox((name_label, 1), self.value_label, self._unit_label, spacing=3)
        gauges = [self._gauge] if self._gauge else []
        labels = self.change_label, self.reason_label, self.details_label
        self.setLayout(create_vbox(header, *gauges, *labels, margin=3, spacing=1))
        for widget in labels:
            widget.hide()

    def set_change(self, change: BaselineComparison | None) -> None:
        """Set the change from baseline. Without a gauge, only a real change gets its own line."""
        self._change_text = _format_sentence(change.description if change else "")
        has_line = self._gauge or (change and change.exceeds_limit)
        self.change_label.setText(self._change_text.removesuffix(".") if has_line else "")
        self.change_label.setVisible(bool(self.change_label.text()))
        self.setToolTip(format_tooltip(self._change_text))
        self._update_details()

    def _update_details(self) -> None:
        change = "" if self.change_label.text() else self._change_text
        self.details_label.setText(f"{change} {self._details_text}".lstrip())

    def set_result(self, result: Result | None, *, is_pending: bool, hide_reason: bool) -> None:
        """Display `result`, or an ellipsis while it `is_pending`.

        Pass `hide_reason` if the reason for a missing value is already displayed above this row.
        """
        if self._last_inputs == (inputs := (result, is_pending and result is None, hide_reason)):
            return
        measure, self.result, self._last_inputs = self.measure, result, inputs
        spec = GaugeSpec(measure, result or Result(None))
        measured = result is not None and result.value is not None
        if result is None or result.value is None:
            self.value_label.setText("…" if is_pending and result is None else "–")
        else:
            self.value_label.setText(spec.format_value(result.value))
        self._unit_label.setText(measure.unit if measured else "")
        if self._gauge:
            self._gauge.set_result(result)
            self._gauge.setVisible(measured or result is None)
        reason = result.reason or "" if result else ""
        self.reason_label.setText("" if hide_reason else reason)
        self.reason_label.setVisible(bool(self.reason_label.text()))
        captions = _format_sentence(", ".join(spec.list_captions()))
        trial_values = result.trial_values if result else ()
        trials = ", ".join(
            "–" if item is None else spec.format_value(item) for item in trial_values
        )
        details = (
            reason,
            trials and f"Trials: {trials}.",
            measure.meaning,
            captions,
            result.caveat if result else None,
        )
        self._details_text = f"{' '.join(filter(None, details))}\nEvidence: {measure.evidence}"
        self._update_details()
        self.setAccessibleName(
            f"{measure.name}: {reason or self.value_label.text()} {self._unit_label.text()}"
        )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Toggle the details."""
        self.details_label.setVisible(self.details_label.isHidden())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Toggle the details on Enter."""
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.details_label.setVisible(self.details_label.isHidden())
        else:
            super().keyPressEvent(event)
