"""Side view of the 18-tube vocal-tract model at the cursor."""

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from teqa_gui.ui.common.plotting import get_small_font
from teqa_gui.ui.common.theme import get_color_scheme
from teqa_gui.ui.recording.tracks import AXIS_WIDTH

_CAPTION_HEIGHT = 18


class VocalTractView(QWidget):
    """Draws each tube with a diameter proportional to the square root of its area."""

    def __init__(self) -> None:
        super().__init__(accessibleName="Vocal-tract areas at the cursor")
        self.setFixedHeight(68)
        self.areas: NDArray[np.float32] | None = None
        self._time = 0.0

    def set_areas(self, time: float, areas: NDArray[np.float32] | None) -> None:
        """Display the relative tube `areas` (0 to 1) at `time` (s). None or NaN means silence."""
        self._time = time
        self.areas = areas if areas is not None and np.isfinite(areas).all() else None
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        """Paint the caption and the tubes."""
        align = Qt.AlignmentFlag
        rect = QRectF(self.rect()).adjusted(AXIS_WIDTH + 1, _CAPTION_HEIGHT, -AXIS_WIDTH - 1, 0)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(get_small_font())
            painter.setPen(QColor(get_color_scheme().muted))
            caption = f"Vocal-tract areas at {self._time:.2f} s: an acoustic model, not anatomy"
            painter.drawText(self.rect(), align.AlignLeft | align.AlignTop, caption)
            if self.areas is None:
                painter.drawText(rect, align.AlignCenter, "Click in the voice to see its shape.")
                return
            label_rect = rect.adjusted(-AXIS_WIDTH + 4, 0, AXIS_WIDTH - 14, 0)
            painter.drawText(label_rect, align.AlignLeft | align.AlignVCenter, "Throat")
            painter.drawText(label_rect, align.AlignRight | align.AlignVCenter, "Lips")
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(get_color_scheme().accent))
            length = rect.width() / len(self.areas)
            for index, diameter in enumerate(np.sqrt(self.areas) * rect.height()):
                left, top = rect.left() + index * length, rect.center().y() - diameter / 2
                painter.drawRoundedRect(QRectF(left + 1, top, length - 2, max(diameter, 1)), 2, 2)
