import sys
from unittest import mock

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QAction, QContextMenuEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QComboBox, QLineEdit, QListWidget, QPlainTextEdit

from teqa_gui.ui.common.clipboard import get_clipboard
from tests.ui.window_driver import type_into, wait_until

pytestmark = pytest.mark.usefixtures("quick_clinic")
COPY, CUT = QKeySequence.StandardKey.Copy, QKeySequence.StandardKey.Cut
EXPECTED_MARKERS = {
    "ExcludeClipboardContentFromMonitorProcessing": b"1",
    "CanIncludeInClipboardHistory": bytes(4),
    "CanUploadToCloudClipboard": bytes(4),
    "x-kde-passwordManagerHint": b"secret",
}


@pytest.fixture
def published(qapp):
    """Every `(text, is_marked)` that was on the clipboard, however briefly."""
    history, clipboard = [], qapp.clipboard()

    def record_contents():
        if text := clipboard.text():
            markers = {name: clipboard.mimeData().data(name).data() for name in EXPECTED_MARKERS}
            history.append((text, markers == EXPECTED_MARKERS))

    get_clipboard()
    clipboard.dataChanged.connect(record_contents)
    yield history
    clipboard.dataChanged.disconnect(record_contents)
    clipboard.clear()


def focus_widget(qtbot, widget):
    qtbot.addWidget(widget)
    widget.show()
    widget.activateWindow()
    widget.setFocus()
    wait_until(widget.hasFocus, 10)
    return widget


@pytest.mark.parametrize("use_menu", [False, True])
@pytest.mark.parametrize("is_cut", [False, True])
@pytest.mark.parametrize("editor_type", [QLineEdit, QPlainTextEdit])
def test_editors_publish_only_marked_text(qtbot, published, editor_type, is_cut, use_menu):
    editor = focus_widget(qtbot, editor_type("Zebedee"))
    editor.selectAll()
    if use_menu:
        event = QContextMenuEvent(QContextMenuEvent.Reason.Keyboard, QPoint(5, 5), QPoint(5, 5))
        QApplication.sendEvent(editor, event)
        menu = QApplication.activePopupWidget()
        menu.findChild(QAction, "edit-cut" if is_cut else "edit-copy").trigger()
        menu.close()
    else:
        QTest.keySequence(editor, CUT if is_cut else COPY)
    assert published == [("Zebedee", True)]
    text = editor.text() if editor_type is QLineEdit else editor.toPlainText()
    assert text == ("" if is_cut else "Zebedee")


def test_list_publishes_only_marked_text(qtbot, published):
    list_widget = focus_widget(qtbot, QListWidget())
    list_widget.addItem("Zebedee")
    list_widget.setCurrentRow(0)
    QTest.keySequence(list_widget, COPY)
    assert published == [("Zebedee", True)]


def test_combo_box_publishes_only_marked_text(qtbot, published):
    combo_box = focus_widget(qtbot, QComboBox(editable=True))
    combo_box.setEditText("Headset")
    combo_box.lineEdit().selectAll()
    QTest.keySequence(combo_box, COPY)
    assert published == [("Headset", True)]


def test_passphrase_cannot_be_copied(qtbot, published):
    field = focus_widget(qtbot, QLineEdit("secret", echoMode=QLineEdit.EchoMode.Password))
    field.selectAll()
    QTest.keySequence(field, COPY)
    assert published == []


@pytest.mark.parametrize("command", [("Clinic", "Lock"), ("File", "Quit")])
def test_copied_note_is_marked_and_then_cleared(window_driver, published, command):
    window_driver.add_patient("Zebedee")
    window_driver.write_notes("Hoarse today")
    window_driver.trigger_menu_action("File", "Copy a note for the health record")
    window_driver.wait_until_idle()
    [(note, is_marked)] = published
    assert "Hoarse today" in note and is_marked
    window_driver.trigger_menu_action(*command)
    assert QApplication.clipboard().text() == ""


def test_note_finished_after_the_lock_is_not_copied(window_driver, published):
    window_driver.add_patient("Zebedee")
    window_driver.write_notes("Hoarse today")
    window_driver.trigger_menu_action("File", "Copy a note for the health record")
    window_driver.context.session.call_when_idle(
        window_driver.window.lock_controller.lock_action.trigger
    )
    window_driver.wait_until_idle()
    assert window_driver.context.session.clinic is None and published == []


def test_lock_keeps_text_that_another_program_copied(window_driver, published):
    window_driver.add_patient("Zebedee")
    query = window_driver.window.sidebar.search.query_edit
    type_into(query, "Zebedee")
    query.selectAll()
    QTest.keySequence(query, COPY)
    QApplication.clipboard().setText("From another program")
    window_driver.trigger_menu_action("Clinic", "Lock")
    assert (
        published[0][0] == "Zebedee" and QApplication.clipboard().text() == "From another program"
    )


def test_macos_text_is_concealed_and_stays_on_the_host(qapp, monkeypatch):
    appkit = mock.Mock()
    monkeypatch.setitem(sys.modules, "AppKit", appkit)
    monkeypatch.setattr(sys, "platform", "darwin")
    get_clipboard().copy_text("Zebedee")
    assert appkit.NSPasteboard.generalPasteboard().mock_calls == [
        mock.call.prepareForNewContentsWithOptions_(appkit.NSPasteboardContentsCurrentHostOnly),
        mock.call.setString_forType_("", "org.nspasteboard.ConcealedType"),
        mock.call.setString_forType_("Zebedee", appkit.NSPasteboardTypeString),
    ]
