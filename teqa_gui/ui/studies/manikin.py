"""A pictorial rating scale: a row of manikins, from frowning to smiling."""

from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QButtonGroup, QPushButton, QWidget

from teqa_gui.domain.forms import FormField
from teqa_gui.ui.common.theme import get_color_scheme
from teqa_gui.ui.common.widgets import create_hbox, create_label, create_vbox, set_accessible_name

_BUTTON_SIZE = QSize(68, 104)


class _ManikinButton(QPushButton):
    def __init__(self, grade: int, valence: float) -> None:
        """`valence` ranges from -1 (frown) to 1 (smile)."""
        super().__init__()
        self.setCheckable(True)
        self._grade, self._valence = grade, valence

    def sizeHint(self) -> QSize:
        return _BUTTON_SIZE

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        colors, valence = get_color_scheme(), self._valence
        color = (
            colors.accent
            if self.isChecked()
            else colors.text
            if self.isEnabled()
            else colors.border
        )
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(color), 1.8, c=Qt.PenCapStyle.RoundCap))
            painter.translate(self.width() / 2, 32)
            painter.drawEllipse(QPointF(), 21, 21)
            painter.drawArc(QRectF(-22, 25, 44, 36), 0, 180 * 16)
            for side in (-1, 1):
                painter.drawEllipse(QPointF(8 * side, -4), 0.9, 0.9)
                painter.drawLine(QPointF(4 * side, -10 - 2 * valence), QPointF(12 * side, -11))
            mouth = QPainterPath(QPointF(-10, 9 - 3 * valence))
            mouth.quadTo(0, 9 + 10 * valence, 10, 9 - 3 * valence)
            painter.drawPath(mouth)
            painter.drawText(
                QRectF(-20, 46, 40, 22), Qt.AlignmentFlag.AlignCenter, str(self._grade)
            )


class ManikinScale(QWidget):
    """One exclusive button per grade, with the interface of `VisualAnalogScale`."""

    edited = Signal()

    def __init__(self, field: FormField) -> None:
        super().__init__(focusPolicy=Qt.FocusPolicy.StrongFocus)
        low, high = field.scale
        set_accessible_name(self, field.label).setAccessibleDescription(
            f"Type a number from {low} to {high}."
        )
        self._group = QButtonGroup(self)
        for grade in range(low, high + 1):
            manikin = _ManikinButton(grade, 2 * (grade - low) / (high - low) - 1)
            self._group.addButton(
                set_accessible_name(manikin, f"{field.label}: {grade} of {high}"), grade
            )
        self._group.idClicked.connect(lambda _: self.edited.emit())
        low_label, high_label = (create_label(anchor.label, "muted") for anchor in field.anchors)
        self.setLayout(
            create_vbox(
                create_hbox(*self._group.buttons(), spacing=6),
                create_hbox(low_label, None, high_label),
            )
        )

    @property
    def score(self) -> float | None:
        """The selected grade, or None."""
        return self._group.checkedId() if self._group.checkedButton() else None

    def set_score(self, score: float | None) -> None:
        """Select the grade `score`, or none for None, without emitting `edited`."""
        self._group.setExclusive(False)  # an exclusive group cannot be cleared
        for manikin in self._group.buttons():
            manikin.setChecked(self._group.id(manikin) == score)
        self._group.setExclusive(True)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.text().isdecimal() and (manikin := self._group.button(int(event.text()))):
            manikin.click()
        else:
            super().keyPressEvent(event)
