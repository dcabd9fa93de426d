"""Removes patient data from the window for a lock, and restores the window after unlocking."""

from collections.abc import Callable
from copy import replace
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QFileDialog,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QToolTip,
    QWidget,
)
from shiboken6 import isValid

from teqa_gui.services.authentication import LockedText
from teqa_gui.services.session_state import VisitRef
from teqa_gui.ui.common.clipboard import get_clipboard
from teqa_gui.ui.common.context import AppContext
from teqa_gui.ui.common.dialogs import FormDialog

_TextWidget = QLabel | QLineEdit | QPlainTextEdit


@dataclass(frozen=True)
class _WindowState:
    """`text` holds the notification's text, followed by that of each of `text_widgets`."""

    clinician: str
    visit_ref: VisitRef
    take_id: str | None
    dialogs: list[QDialog]
    text_widgets: list[_TextWidget]
    text: LockedText
    show_notification: Callable[[str], object] | None


class WindowStateStore:
    """Saves each clinician's window state at a lock, with its text encrypted."""

    def __init__(self, context: AppContext) -> None:
        self._context = context
        self._states: list[_WindowState] = []

    @property
    def has_hidden_dialogs(self) -> bool:
        """Whether a hidden dialog has a field that may hold unsaved input."""
        dialogs = (dialog for state in self._states for dialog in state.dialogs)
        return any(dialog.findChild(QLineEdit) for dialog in filter(isValid, dialogs))

    def save_and_hide(self) -> None:
        """Save and clear the window's state and the clipboard, and close the clinic."""
        context, session = self._context, self._context.session
        context.audio_controller.stop_stream()
        get_clipboard().clear_copied_text()
        QToolTip.hideText()
        while popup := QApplication.activePopupWidget():
            popup.hide()
        dialogs = self._hide_dialogs()
        text_widgets = _list_text_widgets(dialogs)
        notification_text = context.notification_bar.text
        show_notification = context.notification_bar.suspend_message()
        strings = [notification_text if show_notification else "", *map(_get_text, text_widgets)]
        text = LockedText(session, strings)
        for widget in text_widgets:
            _set_text(widget, "")
        clinic, take, visit_ref = session.clinic, session.state.take, session.state.visit_ref
        if visit_ref.repository is clinic:  # the notes are reloaded after unlocking
            visit_ref = replace(visit_ref, visit=replace(visit_ref.visit, notes=""))
        clinician, take_id = clinic.clinician_name if clinic else "", take.id if take else None
        state = clinician, visit_ref, take_id, dialogs, text_widgets, text, show_notification
        self._states.append(_WindowState(*state))
        session.close_clinic()

    def restore_state(self, *, keep_current_visit: bool) -> bool:
        """Restore the current clinician's state, and return whether it includes dialogs.

        With `keep_current_visit`, the visit stays open unless a restored dialog needs its own.
        """
        session = self._context.session
        assert session.clinic
        clinician = session.clinic.clinician_name
        candidates = [state for state in self._states if state.clinician in (clinician, "")]
        state = max(reversed(candidates), key=lambda state: bool(state.dialogs), default=None)
        self._states = [other for other in self._states if other.dialogs and other is not state]
        if not state or (keep_current_visit and not state.dialogs):
            return False
        session.open_visit(state.visit_ref, state.take_id)
        restore = partial(self._restore_widgets, state)
        state.text.read_strings(restore, partial(_delete_dialogs, state))
        return bool(state.dialogs)

    def discard_states(self) -> None:
        """Discard every saved state, because a restored backup has replaced its records."""
        for state in self._states:
            _delete_dialogs(state)
        self._states = []

    def _hide_dialogs(self) -> list[QDialog]:
        """Close the disposable dialogs, hide the others, and return those, parents first."""
        hidden_dialogs: list[QDialog] = []
        for dialog in reversed(self._context.window.findChildren(QDialog)):
            is_needed = any(child.parent() is dialog for child in hidden_dialogs)
            if dialog.isVisible() and not is_needed and _is_disposable(dialog):
                dialog.reject()
            if dialog.isVisible():  # a busy dialog refuses to close
                dialog.hide()
                hidden_dialogs.insert(0, dialog)
        return hidden_dialogs

    def _restore_widgets(self, state: _WindowState, strings: list[str]) -> None:
        if not self._context.session.clinic:  # locked again meanwhile
            self._states.append(state)
            return
        notification_text, *widget_texts = strings
        if state.show_notification and not self._context.notification_bar.text:
            state.show_notification(notification_text)
        for widget, text in zip(state.text_widgets, widget_texts, strict=True):
            if isValid(widget) and not _get_text(widget):  # a finished job may have set newer text
                _set_text(widget, text)
        for dialog in filter(isValid, state.dialogs):
            if (parent := dialog.parentWidget()) and parent.isVisible():
                dialog.show()
            else:
                dialog.reject()


def _delete_dialogs(state: _WindowState) -> None:
    for dialog in filter(isValid, state.dialogs):
        dialog.deleteLater()


def _is_disposable(dialog: QDialog) -> bool:
    """Return whether `dialog` asks for a secret, a file or a patient, or has no text field."""
    line_edits = dialog.findChildren(QLineEdit)
    if any(line_edit.echoMode() != QLineEdit.EchoMode.Normal for line_edit in line_edits):
        return True
    is_picker = isinstance(dialog, QFileDialog) or (
        isinstance(dialog, FormDialog) and dialog.IS_PICKER
    )
    return is_picker or not (line_edits or dialog.findChild(QPlainTextEdit))


def _list_text_widgets(dialogs: list[QDialog]) -> list[_TextWidget]:
    return [
        widget
        for dialog in dialogs
        for widget in dialog.findChildren(QWidget)
        if isinstance(widget, _TextWidget) and widget.window() is dialog and _get_text(widget)
    ]


def _get_text(widget: _TextWidget) -> str:
    return widget.toPlainText() if isinstance(widget, QPlainTextEdit) else widget.text()


def _set_text(widget: _TextWidget, text: str) -> None:
    """Replace the text without emitting signals. This also clears an editor's undo history."""
    with QSignalBlocker(widget):
        if isinstance(widget, QPlainTextEdit):
            widget.setPlainText(text)
        else:
            widget.setText(text)
