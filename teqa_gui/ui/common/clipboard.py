"""Marks copied text as sensitive, and clears it from the clipboard on lock and quit."""

import sys
from functools import cache, partial

from PySide6.QtCore import QEvent, QMimeData, QObject, Qt
from PySide6.QtGui import QAction, QClipboard, QFocusEvent, QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QAbstractItemView,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QTextEdit,
    QWidget,
)

_DWORD_ZERO = bytes(4)
# Three Windows clipboard formats, which exclude history and cloud sync, and KDE Klipper's hint.
_SENSITIVE_FORMATS = {
    "ExcludeClipboardContentFromMonitorProcessing": b"1",
    "CanIncludeInClipboardHistory": _DWORD_ZERO,
    "CanUploadToCloudClipboard": _DWORD_ZERO,
    "x-kde-passwordManagerHint": b"secret",
}


class SensitiveClipboard(QObject):
    """Replaces the Copy and Cut of the focused widget, so that no unmarked text is published."""

    def __init__(self, application: QApplication) -> None:
        super().__init__(application)
        self._clipboard = application.clipboard()
        self._copied_text = ""
        # An application-wide event filter would pass every event through Python.
        application.focusChanged.connect(self._on_focus_changed)
        self._clipboard.dataChanged.connect(self._on_data_changed)

    def copy_text(self, text: str) -> None:
        """Put `text` on the clipboard, excluded from clipboard history and synchronization."""
        self._copied_text = text
        if sys.platform == "darwin":
            _write_macos_pasteboard(text)
        else:
            mime_data = QMimeData()
            mime_data.setText(text)
            for mime_type, value in _SENSITIVE_FORMATS.items():
                mime_data.setData(mime_type, value)
            self._clipboard.setMimeData(mime_data)

    def clear_copied_text(self) -> None:
        """Clear the clipboard and the X11 selection, unless another program has replaced them."""
        if self._holds_copied_text():
            self._clipboard.clear()
        if self._clipboard.ownsSelection():
            self._clipboard.clear(QClipboard.Mode.Selection)
        self._copied_text = ""

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Intercept the Copy and Cut shortcuts, and the same commands of a context menu."""
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            is_cut = event.matches(QKeySequence.StandardKey.Cut)
            if is_cut or event.matches(QKeySequence.StandardKey.Copy):
                self._copy_selection(watched, is_cut)
                return True
        elif (
            isinstance(event, QFocusEvent)
            and event.reason() == Qt.FocusReason.PopupFocusReason
            and (menu := QApplication.activePopupWidget())
        ):
            for name, is_cut in (("edit-copy", False), ("edit-cut", True)):
                if action := menu.findChild(QAction, name):
                    action.triggered.disconnect()
                    action.triggered.connect(partial(self._on_menu_action, is_cut))
        return False

    def _on_menu_action(self, is_cut: bool, *_: object) -> None:
        self._copy_selection(QApplication.focusWidget(), is_cut)

    def _copy_selection(self, widget: QObject | None, is_cut: bool) -> None:
        if text := _extract_selection(widget, is_cut):
            self.copy_text(text)

    def _holds_copied_text(self) -> bool:
        # Compared without white space, because platforms convert line endings.
        words = self._copied_text.split()
        return bool(words) and self._clipboard.text().split() == words

    def _on_focus_changed(self, _: QWidget | None, widget: QWidget | None) -> None:
        if widget:
            widget.installEventFilter(self)

    def _on_data_changed(self) -> None:
        """Mark text that Qt copied by any other route, such as Ctrl+K on X11."""
        clipboard = self._clipboard
        if clipboard.ownsClipboard() and clipboard.text().strip() and not self._holds_copied_text():
            self.copy_text(clipboard.text())


@cache
def get_clipboard() -> SensitiveClipboard:
    """Return the application's clipboard wrapper, installing it on the first call."""
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    return SensitiveClipboard(application)


def _extract_selection(widget: QObject | None, is_cut: bool) -> str:
    """Return the text that Copy would take from `widget`, and delete it there if `is_cut`."""
    match widget:
        case QComboBox() | QAbstractSpinBox():
            return _extract_selection(widget.findChild(QLineEdit), is_cut)
        case QLineEdit() if widget.echoMode() == QLineEdit.EchoMode.Normal:
            text = widget.selectedText()
            if text and is_cut and not widget.isReadOnly():
                widget.del_()
            return text
        case QPlainTextEdit() | QTextEdit():
            cursor = widget.textCursor()
            text = cursor.selection().toPlainText()
            if is_cut and not widget.isReadOnly():
                cursor.removeSelectedText()
            return text
        case QLabel():
            return widget.selectedText().replace("\N{PARAGRAPH SEPARATOR}", "\n")
        case QAbstractItemView():
            return str(widget.currentIndex().data() or "")
    return ""


def _write_macos_pasteboard(text: str) -> None:
    """Qt cannot set native pasteboard types, or opt out of Universal Clipboard."""
    import AppKit

    pasteboard = AppKit.NSPasteboard.generalPasteboard()
    pasteboard.prepareForNewContentsWithOptions_(AppKit.NSPasteboardContentsCurrentHostOnly)
    pasteboard.setString_forType_("", "org.nspasteboard.ConcealedType")
    pasteboard.setString_forType_(text, AppKit.NSPasteboardTypeString)
