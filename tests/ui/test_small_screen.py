"""Layout at 960 by 500 (a 1920 by 1080 screen scaled to 200%), and keyboard accessibility."""

import pytest
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QFontMetrics
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QComboBox,
    QLineEdit,
    QPlainTextEdit,
    QScrollArea,
    QSpinBox,
    QWidget,
)

from teqa_gui.storage import key_slots
from teqa_gui.ui.overflow_area import OverflowArea
from tests.learning.model_factories import patch_fitting_in_process
from tests.ui.error_states import ErrorStateWalker
from tests.ui.keyboard_driver import get_top_window
from tests.ui.screen_states import ScreenStateWalker
from tests.ui.window_driver import wait_until

SMALL_SIZE = QSize(960, 500)
# Up to the height of Noto Sans and the width of DejaVu Sans at 9 pt, the window must not scroll.
MAX_LINE_HEIGHT, MAX_CHARACTER_WIDTH = 17, 7
NATIVE_DIALOG_CLASSES = "QPrintDialog", "QFileDialog"
CONTROL_TYPES = (
    QAbstractButton | QComboBox | QLineEdit | QPlainTextEdit | QAbstractItemView | QSpinBox
)


def list_visible_widgets(window):
    widgets = window.findChildren(QWidget)
    return [widget for widget in widgets if widget.isVisible() and widget.window() is window]


def get_widget_name(widget):
    return widget.accessibleName() or (widget.text() if isinstance(widget, QAbstractButton) else "")


def has_standard_font_size():
    metrics = QFontMetrics(QApplication.font())
    return metrics.height() <= MAX_LINE_HEIGHT and metrics.averageCharWidth() <= MAX_CHARACTER_WIDTH


def is_scrolling(area):
    return area.verticalScrollBar().isVisible() or area.horizontalScrollBar().isVisible()


def iter_layout_violations(window):
    if window.width() > SMALL_SIZE.width() or window.height() > SMALL_SIZE.height():
        yield f"the window is {window.width()} by {window.height()}"
    for widget in list_visible_widgets(window):
        if isinstance(widget, OverflowArea):
            if has_standard_font_size() and is_scrolling(widget):
                yield f"the window scrolls, needing {widget.widget().minimumSizeHint().toTuple()}"
        elif (
            isinstance(widget, QScrollArea) and widget.widget().width() > widget.viewport().width()
        ):
            yield "a scroll area is clipped horizontally"
        elif isinstance(widget, CONTROL_TYPES) and not widget.parentWidget().rect().contains(
            widget.geometry()
        ):
            yield f"{get_widget_name(widget)} is clipped"


def iter_tab_stops(window):
    """Follow Qt's focus chain, because pressing Tab would change the state under test."""
    widget = window.nextInFocusChain()
    while widget is not window:
        if widget.focusPolicy() & Qt.FocusPolicy.TabFocus:
            yield widget
        widget = widget.nextInFocusChain()


def is_control(widget):
    """Exclude the children of other controls, and clear buttons, which duplicate the Delete key."""
    is_nested = isinstance(widget.parentWidget(), CONTROL_TYPES)
    return isinstance(widget, CONTROL_TYPES) and not (
        is_nested or get_widget_name(widget).startswith("Clear ")
    )


def iter_keyboard_violations(window):
    stops = set(iter_tab_stops(window))
    for widget in filter(is_control, list_visible_widgets(window)):
        # The arrow keys move within a group of buttons.
        group = widget.group() if isinstance(widget, QAbstractButton) else None
        if widget.isEnabled() and stops.isdisjoint(group.buttons() if group else [widget]):
            yield f"Tab does not reach {get_widget_name(widget)}"
        if not get_widget_name(widget):
            yield f"a {type(widget).__name__} has no name"
        if consumes_tab_key(widget):
            yield f"Tab cannot leave {get_widget_name(widget)}"


def consumes_tab_key(widget):
    if isinstance(widget, QAbstractItemView):
        return widget.tabKeyNavigation()
    return isinstance(widget, QPlainTextEdit) and not widget.tabChangesFocus()


def iter_focus_violations(window, checked_styles):
    """Report tab stops that render the same when focused. Each style is checked only once."""
    for widget in [
        widget for widget in iter_tab_stops(window) if widget.isVisible() and widget.isEnabled()
    ]:
        style = (
            type(widget),
            widget.property("look"),
            widget.property("checked"),
            widget.property("editable"),
        )
        if style in checked_styles or widget.focusProxy() or widget.window() is not window:
            continue
        checked_styles.add(style)
        window.activateWindow()
        wait_until(window.isActiveWindow)
        previous_focus = window.focusWidget()
        widget.setFocus(Qt.FocusReason.TabFocusReason)
        focused_image = widget.grab().toImage()
        widget.clearFocus()
        if widget.grab().toImage() == focused_image:
            yield f"{get_widget_name(widget) or type(widget).__name__} does not show the focus"
        if previous_focus:
            previous_focus.setFocus()


@pytest.mark.parametrize(
    ("walker_class", "min_state_count"), [(ScreenStateWalker, 90), (ErrorStateWalker, 60)]
)
def test_every_screen_fits_the_window_and_is_keyboard_accessible(
    audio_loopback, window_driver, sentence, tmp_path, monkeypatch, walker_class, min_state_count
):
    violations, state_names, checked_styles = [], [], set()

    def check_state(name):
        state_names.append(name)
        for window in QApplication.topLevelWidgets():
            if window.isVisible() and not any(map(window.inherits, NATIVE_DIALOG_CLASSES)):
                violations.extend(
                    f"{name}: {violation}"
                    for violation in (
                        *iter_layout_violations(window),
                        *iter_keyboard_violations(window),
                    )
                )
        if not any(
            map(
                (top_window := get_top_window(window_driver)).inherits,
                (*NATIVE_DIALOG_CLASSES, "QMenu"),
            )
        ):
            violations.extend(
                f"{name}: {violation}"
                for violation in iter_focus_violations(top_window, checked_styles)
            )

    monkeypatch.setattr(key_slots, "_ARGON2_MEMORY_KIB", 64)
    patch_fitting_in_process(monkeypatch)
    window_driver.window.resize(SMALL_SIZE)
    (tmp_path / "sent").mkdir()
    walker_class(window_driver, audio_loopback, sentence, tmp_path / "sent", check_state).walk_all()
    assert len(state_names) >= min_state_count
    assert not violations, "\n".join(violations)


def test_window_scrolls_only_if_large_fonts_leave_too_little_space(window_driver):
    window = window_driver.window
    window.setStyleSheet("* { font-size: 8pt; }")
    window.resize(SMALL_SIZE)
    window_driver.context.notification_bar.show_error("A message that wraps. " * 12)
    window_driver.wait_until_idle()
    assert not is_scrolling(window.centralWidget())
    window.setStyleSheet("* { font-size: 20pt; }")
    window_driver.wait_until_idle()
    assert window.size() == SMALL_SIZE and is_scrolling(window.centralWidget())
