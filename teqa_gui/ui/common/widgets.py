"""Widget and layout factories. Style classes are defined in resources/style.qss."""

import html
from collections.abc import Callable, Iterable
from typing import Any

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QStyleOptionButton,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from teqa_gui.ui.common.theme import connect_theme_callback, create_icon, set_icon

LayoutItem = QWidget | QLayout | tuple[QWidget | QLayout, int] | None
"""A widget or layout, optionally paired with its stretch factor, or None for a spacer."""


def set_style_class[W: QWidget](widget: W, style_class: str) -> W:
    """Set the property that style.qss selects on, repolish if it changed, and return `widget`."""
    if widget.property("look") != style_class:
        widget.setProperty("look", style_class)
        if widget.testAttribute(Qt.WidgetAttribute.WA_WState_Polished):
            widget.style().polish(widget)
    return widget


def set_accessible_name[W: QWidget](widget: W, name: str) -> W:
    """Set the name that screen readers announce, and return `widget`."""
    widget.setAccessibleName(name)
    return widget


def configure_side_panel[W: QWidget](widget: W, min_width: int, max_width: int) -> W:
    """Bound the width in pixels and ignore the size hint. Add the widget with a stretch."""
    widget.setMinimumWidth(min_width)
    widget.setMaximumWidth(max_width)
    widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return widget


def resize_within_parent(window: QWidget, parent: QWidget, width: int, height: int) -> None:
    """Resize `window` to `width` by `height` pixels, at most the size of the parent's window."""
    window.resize(QSize(width, height).boundedTo(parent.window().size()))


def create_label(text: str = "", style_class: str = "", *, wrap: bool = False) -> QLabel:
    """Create a plain-text label. By default Qt would parse text such as `<soft>` as markup."""
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    return set_style_class(widget, style_class)


def format_tooltip(text: str) -> str:
    """Escape `text` as HTML, because tooltips have no plain-text mode."""
    return f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>" if text else ""


class ElidedLabel(QLabel):
    """A one-line plain-text label that elides its text instead of widening the window."""

    def __init__(self, style_class: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        set_style_class(self, style_class).setSizePolicy(
            QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())
        alignment = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignAbsolute
        with QPainter(self) as painter:
            painter.drawText(self.rect(), alignment | Qt.AlignmentFlag.AlignVCenter, text)


class _Button(QPushButton):
    """Pads the text with a space, because a style sheet cannot set the icon-to-text spacing."""

    def initStyleOption(self, option: QStyleOptionButton) -> None:
        super().initStyleOption(option)
        option.text = self._get_icon_spacing() + option.text

    def sizeHint(self) -> QSize:
        return super().sizeHint() + QSize(
            self.fontMetrics().horizontalAdvance(self._get_icon_spacing()), 0
        )

    def _get_icon_spacing(self) -> str:
        return " " if self.text() and not self.icon().isNull() else ""


def create_button(text: str, on_click: Callable[[], object], style_class: str = "") -> QPushButton:
    """Create a push button that calls `on_click` with no arguments."""
    widget = set_style_class(_Button(text), style_class)
    widget.clicked.connect(lambda: on_click())
    return widget


def create_action_button(action: QAction, style_class: str = "") -> QPushButton:
    """Create a text button that mirrors `action`. It must live as long as the action."""
    widget = create_button("", action.trigger, style_class)

    def sync_with_action() -> None:
        widget.setText(action.iconText())
        widget.setEnabled(action.isEnabled())
        widget.setToolTip(action.toolTip())
        if name := action.property("icon_name"):
            icon_name, role = name.split()
            set_icon(widget, icon_name, "on_accent" if style_class == "primary" else role)

    action.changed.connect(sync_with_action)
    sync_with_action()
    return widget


def create_icon_button(action: QAction) -> QToolButton:
    """Create an icon-only tool button for `action`."""
    widget = set_style_class(QToolButton(), "quiet")
    widget.setIconSize(QSize(18, 18))
    widget.setDefaultAction(action)
    return widget


def create_icon_label(name: str, size: int, role: str = "muted") -> QLabel:
    """Create a label that shows the icon `name`, `size` pixels square, in the theme's `role`."""
    widget = QLabel()
    connect_theme_callback(
        widget, lambda: widget.setPixmap(create_icon(name, role).pixmap(size, size))
    )
    return widget


def create_combo_box(name: str, options: Iterable[tuple[str, Any]] = ()) -> QComboBox:
    """Create a `NoWheelComboBox` from (text, data) `options`. `name` is its accessible name."""
    widget = NoWheelComboBox(name)
    for text, data in options:
        widget.addItem(text, data)
    return widget


class NoWheelComboBox(QComboBox):
    """A combo box that ignores the wheel, so that scrolling a page cannot change its value."""

    def __init__(self, name: str) -> None:
        super().__init__()
        set_accessible_name(self, name).setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def wheelEvent(self, event: Any) -> None:
        event.ignore()


def select_item_by_data(widget: QComboBox, data: Any) -> None:
    """Select the item whose data equals `data`, or the first item if there is none."""
    widget.setCurrentIndex(max(0, widget.findData(data)))


def create_hbox(*items: LayoutItem, margin: int = 0, spacing: int = 8) -> QHBoxLayout:
    """Create a horizontal layout of `items`. `margin` and `spacing` are in pixels."""
    return _populate_layout(QHBoxLayout(), items, margin, spacing)


def create_vbox(*items: LayoutItem, margin: int = 0, spacing: int = 8) -> QVBoxLayout:
    """Create a vertical layout of `items`. `margin` and `spacing` are in pixels."""
    return _populate_layout(QVBoxLayout(), items, margin, spacing)


def _populate_layout[Box: QBoxLayout](
    box: Box, items: Iterable[LayoutItem], margin: int, spacing: int
) -> Box:
    box.setContentsMargins(margin, margin, margin, margin)
    box.setSpacing(spacing)
    for entry in items:
        item, stretch = entry if isinstance(entry, tuple) else (entry, 0)
        if item is None:
            box.addStretch(1)
        elif isinstance(item, QLayout):
            box.addLayout(item, stretch)
        else:
            box.addWidget(item, stretch)
    return box


def create_frame(layout: QLayout, style_class: str = "") -> QFrame:
    """Create a frame that contains `layout`."""
    widget = set_style_class(QFrame(), style_class)
    widget.setLayout(layout)
    return widget


def create_separator() -> QFrame:
    """Create a horizontal separator line."""
    return set_style_class(QFrame(), "rule")


def create_scroll_area(layout: QLayout, name: str = "") -> QScrollArea:
    """Create a vertical scroll area. Give read-only content a `name`, so that Tab reaches it."""
    content = QWidget()
    content.setObjectName("scrolled")
    content.setLayout(layout)
    area = QScrollArea(widgetResizable=True)
    set_accessible_name(area, name).setFocusPolicy(
        Qt.FocusPolicy.TabFocus if name else Qt.FocusPolicy.NoFocus
    )
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(content)
    return area


def clear_layout(layout: QLayout) -> None:
    """Remove every item from `layout`, and delete its direct child widgets."""
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()


class EmptyState(QFrame):
    """A placeholder for a view with no content: an icon, a title, advice and buttons."""

    def __init__(self, icon_name: str, title: str, advice: str, *buttons: QWidget) -> None:
        super().__init__()
        self.title_label, self.advice_label = (
            create_label(title, "heading", wrap=True),
            create_label(advice, "muted", wrap=True),
        )
        labels = create_icon_label(icon_name, 48), self.title_label, self.advice_label
        for entry in labels:
            entry.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setLayout(
            create_vbox(
                None, *labels, create_hbox(None, *buttons, None), None, margin=12, spacing=10
            )
        )
