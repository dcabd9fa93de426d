"""The visual analog scale widget."""

import time

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from teqa_gui.domain.forms import FormField
from teqa_gui.ui.common.plotting import get_small_font
from teqa_gui.ui.common.theme import get_color_scheme

_INSET, _HEIGHT, _LINE_Y = 12, 40, 16
_TYPING_TIMEOUT_SECONDS = 1.2
_KEY_STEPS: dict[int, int] = {
    Qt.Key.Key_Left: -1,
    Qt.Key.Key_Right: 1,
    Qt.Key.Key_PageDown: -10,
    Qt.Key.Key_PageUp: 10,
}


class VisualAnalogScale(QWidget):
    """A visual analog scale for mouse and keyboard. It has no default score."""

    edited = Signal()

    def __init__(self, field: FormField) -> None:
        super().__init__(focusPolicy=Qt.FocusPolicy.StrongFocus)
        self.setFixedHeight(_HEIGHT)
        self.setMinimumWidth(200)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleDescription("Type a number or use the arrow keys. Delete clears it.")
        self._field = field
        self.score: float | None = None
        self.estimate: float | None = None
        self._digits, self._typed_at = "", 0.0
        self.set_score(None)

    def set_score(self, score: float | None) -> None:
        """Set the score, or None for unrated, without emitting `edited`."""
        self.score = score
        text = "not rated" if score is None else f"{score:g} of {self._field.scale[1]}"
        self.setAccessibleName(f"{self._field.label}: {text}")
        self.update()

    def set_estimate(self, estimate: float | None) -> None:
        """Mark a model's `estimate` above the line, or remove the marker if None."""
        self.estimate = estimate
        self.update()

    def enter_score(self, score: float | None) -> None:
        """Round `score`, clamp it to the scale, set it and emit `edited`."""
        low, high = self._field.scale
        self.set_score(None if score is None else min(max(round(score), low), high))
        self.edited.emit()

    def score_to_position(self, score: float) -> QPointF:
        """Return the position of `score` on the line, in widget coordinates."""
        low, high = self._field.scale
        return QPointF(_INSET + (score - low) / (high - low) * (self.width() - 2 * _INSET), _LINE_Y)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Enter the score under the pointer."""
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        """Enter the score under the pointer while the left button is down."""
        if event.buttons() & Qt.MouseButton.LeftButton:
            low, high = self._field.scale
            fraction = (event.position().x() - _INSET) / (self.width() - 2 * _INSET)
            self.enter_score(low + fraction * (high - low))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter a score with the digit or navigation keys. Delete or Backspace clears it."""
        low, high = self._field.scale
        key, still_typing = event.key(), time.monotonic() - self._typed_at < _TYPING_TIMEOUT_SECONDS
        digits, self._digits = self._digits if still_typing else "", ""
        if event.text().isdecimal():
            extended = digits + event.text()
            self._digits = extended if int(extended) <= high else event.text()
            self._typed_at = time.monotonic()
            self.enter_score(int(self._digits))
        elif key in _KEY_STEPS:
            self.enter_score((low if self.score is None else self.score) + _KEY_STEPS[key])
        elif key in (Qt.Key.Key_Home, Qt.Key.Key_End):
            self.enter_score(low if key == Qt.Key.Key_Home else high)
        elif key in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self.enter_score(None)
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        """Paint the line, anchor labels, estimate and score."""
        colors = get_color_scheme()
        start, end = map(self.score_to_position, self._field.scale)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.hasFocus():
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(QColor(colors.accent_wash))
                painter.drawRoundedRect(self.rect(), 6, 6)
            painter.setPen(QPen(QColor(colors.muted if self.isEnabled() else colors.border), 1.5))
            painter.drawLine(start, end)
            for point in (start, end):
                painter.drawLine(point - QPointF(0, 5), point + QPointF(0, 5))
            painter.setFont(get_small_font())
            for region in self._field.anchors:
                width = painter.fontMetrics().horizontalAdvance(region.label)
                left = min(
                    max(self.score_to_position(region.score).x() - width / 2, 4),
                    self.width() - width - 4,
                )
                painter.drawText(QPointF(left, _HEIGHT - 4), region.label)
            painter.setPen(Qt.PenStyle.NoPen)
            if self.estimate is not None:
                point = self.score_to_position(self.estimate) - QPointF(0, 3)
                painter.setBrush(QColor(colors.warning))
                painter.drawPolygon(
                    QPolygonF([point, point + QPointF(-5, -9), point + QPointF(5, -9)])
                )
            if self.score is not None:
                painter.setBrush(QColor(colors.accent))
                left = self.score_to_position(self.score).x() - 3
                painter.drawRoundedRect(QRectF(left, _LINE_Y - 10, 6, 20), 3, 3)
