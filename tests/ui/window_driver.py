"""Drives the real main window with simulated mouse and keyboard input."""

import io
import time

from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtGui import QInputMethodEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QDialog, QFileDialog, QLineEdit

from teqa_gui.ui.main_window import MainWindow

CLINICIAN_NAME, PASSPHRASE = "Test Clinician", "four unrelated words here"
TIMEOUT_SECONDS = 120


def run_event_loop(seconds):
    """Process events for `seconds`. Unlike QTest.qWait, this releases the GIL."""
    loop = QEventLoop()
    QTimer.singleShot(round(seconds * 1000), loop.quit)
    loop.exec()


def wait_until(condition, timeout_seconds=TIMEOUT_SECONDS):
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out after {timeout_seconds} s"
        run_event_loop(0.01)
    return result


def click_widget(widget, position=None):
    assert widget.isVisible() and widget.isEnabled()
    QTest.mouseClick(widget, Qt.MouseButton.LeftButton, pos=position or widget.rect().center())


def type_into(widget, text):
    """Replace the text through the input method, because key clicks support only ASCII."""
    assert widget.isVisible() and widget.isEnabled()
    widget.setFocus()
    QTest.keyClick(widget, Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
    QTest.keyClick(widget, Qt.Key.Key_Delete)
    event = QInputMethodEvent()
    event.setCommitString(text)
    QApplication.sendEvent(widget, event)


def select_combo_item(combo, text):
    assert combo.isVisible() and combo.isEnabled()
    index = combo.findText(text)
    assert index >= 0, text
    combo.showPopup()
    combo.view().setCurrentIndex(combo.model().index(index, 0))
    QTest.keyClick(combo.view(), Qt.Key.Key_Return)


def click_row(view, row_index):
    click_widget(view.viewport(), view.visualItemRect(view.item(row_index)).center())


def click_button(parent, text):
    """Click the visible button with that text."""
    buttons = parent.findChildren(QAbstractButton)
    click_widget(next(button for button in buttons if button.isVisible() and button.text() == text))


def extract_pdf_text(data):
    from pypdf import PdfReader  # imported lazily, to keep it out of the memory benchmark

    return " ".join(
        " ".join(page.extract_text() for page in PdfReader(io.BytesIO(data)).pages).split()
    )


class WindowDriver:
    def __init__(self, clinic_directory):
        self.clinic_directory = clinic_directory
        self.open_window()

    def open_window(self):
        self.window = MainWindow(self.clinic_directory)
        self.context = self.window.context
        self.window.show()
        self.window.activateWindow()
        QTest.qWaitForWindowActive(self.window)

    def destroy_window(self):
        """Close and delete the window, without prompting about unsaved work."""
        self.window.force_close()
        self.window.deleteLater()
        run_event_loop(0)

    def restart_application(self):
        self.window.close()
        wait_until(lambda: not self.window.isVisible())
        self.destroy_window()
        self.open_window()

    @property
    def state(self):
        return self.context.session.state

    def wait_until_idle(self):
        """Wait until nothing is being saved, analysed or drawn."""
        self.context.session.flush_edits()
        idle_count = 0
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while idle_count < 4:
            assert time.monotonic() < deadline, f"timed out after {TIMEOUT_SECONDS} s"
            run_event_loop(0.01)
            timers = self.window.findChildren(QTimer)
            has_short_timer = any(
                timer.isActive() and timer.isSingleShot() and timer.interval() < 50
                for timer in timers
            )
            has_jobs = self.context.jobs.pending_jobs
            idle_count = 0 if has_short_timer or has_jobs else idle_count + 1

    def wait_for_dialog(self, dialog_type=QDialog):
        return wait_until(
            lambda: next(filter(QDialog.isVisible, self.window.findChildren(dialog_type)), None)
        )

    def select_tab(self, title):
        bar = self.window.tabs.tabBar()
        index = next(index for index in range(bar.count()) if bar.tabText(index) == title)
        click_widget(bar, bar.tabRect(index).center())
        self.wait_until_idle()

    def trigger_menu_action(self, menu_name, text):
        actions = self.context.menus[menu_name].actions()
        action = next(action for action in actions if action.text() == text)
        assert action.isEnabled(), text
        action.trigger()

    def enter_file_name(self, path):
        dialog = self.wait_for_dialog(QFileDialog)
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()
        self.wait_until_idle()

    def open_file(self, path):
        self.trigger_menu_action("File", "Open a recording…")
        self.enter_file_name(path)

    def start_recording(self):
        wait_until(lambda: self.context.audio_controller.microphone)
        click_widget(self.window.recording_tab.record_button)
        wait_until(lambda: self.context.audio_controller.capture.duration)

    def create_clinic(self):
        """Complete the dialogs that the first save opens, and return the recovery key."""
        from teqa_gui.ui.clinic.unlock_dialogs import CreateClinicDialog, RecoveryKeyDialog

        dialog = self.wait_for_dialog(CreateClinicDialog)
        type_into(dialog.name_edit, CLINICIAN_NAME)
        for edit in dialog.new_passphrase.edits:
            type_into(edit, PASSPHRASE)
        click_widget(dialog.confirm_button)
        dialog = self.wait_for_dialog(RecoveryKeyDialog)
        key = dialog.key_label.text()
        QTest.keyClick(dialog.stored_checkbox, Qt.Key.Key_Space)
        click_widget(dialog.confirm_button)
        return key

    def unlock_clinic(self, passphrase=PASSPHRASE):
        self.trigger_menu_action("Clinic", "Unlock…")
        dialog = self.wait_for_dialog()
        type_into(dialog.passphrase_edit, passphrase)
        click_widget(dialog.confirm_button)
        self.wait_until_idle()

    def fill_in_patient(self, name, record_number=""):
        from teqa_gui.ui.patients.dialogs import PatientDialog

        dialog = self.wait_for_dialog(PatientDialog)
        type_into(dialog.name_edit, name)
        type_into(dialog.record_number_edit, record_number)
        return dialog

    def add_patient(self, name, record_number=""):
        self.trigger_menu_action("Patient", "New patient…")
        if not self.context.session.clinic:
            self.create_clinic()
        click_widget(self.fill_in_patient(name, record_number).confirm_button)
        self.wait_until_idle()

    def open_patient(self, query):
        search = self.window.sidebar.search
        type_into(search.query_edit, query)
        self.wait_until_idle()
        click_row(search.patient_list, 0)
        self.wait_until_idle()

    def write_notes(self, text):
        tab_index = self.window.tabs.currentIndex()
        self.window.tabs.setCurrentWidget(self.window.report_tab)
        type_into(self.window.report_tab.notes_edit, text)
        self.window.tabs.setCurrentIndex(tab_index)
        self.wait_until_idle()

    def save_report(self, path):
        self.trigger_menu_action("File", "Save the report as PDF…")
        self.enter_file_name(path)
        return extract_pdf_text(path.read_bytes())
