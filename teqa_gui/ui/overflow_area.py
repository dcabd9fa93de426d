"""Keeps a window within a small screen, whatever the size of the system's fonts."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QScrollArea, QWidget

from teqa_gui.ui.common.widgets import create_vbox


class OverflowArea(QScrollArea):
    """Fills its space with `layout`, and scrolls only below that layout's minimum size."""

    def __init__(self, layout: QLayout) -> None:
        super().__init__(widgetResizable=True)
        self.setStyleSheet("OverflowArea { border: none; }")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        content, container = _ShrinkableWidget(), QWidget()
        content.setLayout(layout)
        container.setLayout(create_vbox(content))
        self.setWidget(container)


class _ShrinkableWidget(QWidget):
    """QScrollArea takes the preferred height of a layout with wrapped text as its minimum."""

    def hasHeightForWidth(self) -> bool:
        return False
