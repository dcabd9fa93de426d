"""Helpers that simulate inactivity, submit dialogs and read the visible text."""

from PySide6.QtWidgets import (
    QApplication,
    QComboBox,
    QLabel,
    QLineEdit,
    QListWidget,
    QPlainTextEdit,
)

from teqa_gui.errors import TeqaError
from tests.ui.window_driver import click_widget, type_into


def simulate_idle(driver, minutes):
    """Move the last activity `minutes` into the past, and run the idle check."""
    lock_controller = driver.window.lock_controller
    lock_controller.idle_monitor._input_time -= 60 * minutes
    lock_controller.check_idle_time()


def raise_save_error(*_, **__):
    """Replace a repository's write, as if the disk were full."""
    raise TeqaError("The disk is full.")


def submit_dialog(driver, dialog, **texts):
    """Type each text into the `dialog` attribute named by its keyword, then confirm."""
    for field, text in texts.items():
        type_into(getattr(dialog, field), text)
    click_widget(dialog.confirm_button)
    driver.wait_until_idle()


def get_visible_text():
    """Return the text of all visible labels, editors and lists, one per line."""
    texts = []
    for widget in QApplication.allWidgets():
        if not widget.isVisible():
            continue
        if isinstance(widget, QLabel | QLineEdit):
            texts.append(widget.text())
        elif isinstance(widget, QPlainTextEdit):
            texts.append(widget.toPlainText())
        elif isinstance(widget, QComboBox):
            texts += map(widget.itemText, range(widget.count()))
        elif isinstance(widget, QListWidget):
            texts += (widget.item(row).text() for row in range(widget.count()))
    return "\n".join(texts)
