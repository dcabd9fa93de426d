"""Drives the real window with key events only."""

from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog

from tests.ui.window_driver import wait_until


def get_top_window(driver):
    """Return the active popup, modal widget or visible secondary window, or the main window."""
    windows = *driver.window.findChildren(QDialog), driver.window.studies_launcher.window
    return (
        QApplication.activePopupWidget()
        or QApplication.activeModalWidget()
        or next((window for window in windows if window and window.isVisible()), driver.window)
    )


class KeyboardDriver:
    """Sends keys to the focus widget, activating dialogs because there is no window manager."""

    def __init__(self, driver):
        self.driver = driver

    def get_focus_widget(self):
        window = get_top_window(self.driver)
        if window is not QApplication.activePopupWidget():
            window.activateWindow()
            wait_until(window.isActiveWindow)
        return window.focusWidget() or window

    def _send_key(self, key):
        QTest.keySequence(self.get_focus_widget(), QKeySequence(key))

    def press_keys(self, *keys):
        for key in keys:
            self._send_key(key)
            self.driver.wait_until_idle()

    def type_fields(self, *texts):
        """Type `texts` into consecutive fields, separated by Tab."""
        for index, text in enumerate(texts):
            if index:
                self._send_key("Tab")
            QTest.keyClicks(self.get_focus_widget(), str(text))

    def submit_fields(self, *texts):
        """Type `texts` into consecutive fields, then press Return."""
        self.type_fields(*texts)
        self.press_keys("Return")

    def tab_to(self, name, *, max_presses, key="Tab"):
        """Press `key` until the focus widget's name starts with `name`, at most `max_presses`
        times.
        """
        visited = []
        while not (current := _get_name(self.get_focus_widget())).startswith(name):
            visited.append(current)
            assert len(visited) <= max_presses, visited
            self._send_key(key)

    def activate_button(self, name, *, max_presses):
        self.tab_to(name, max_presses=max_presses)
        self.press_keys("Space")

    def trigger_menu_action(self, name, text):
        self._send_key(f"Alt+{name[0]}")
        menu = self.get_focus_widget()
        for _ in menu.actions():
            if menu.activeAction() and menu.activeAction().text() == text:
                return self.press_keys("Return")
            self._send_key("Down")
        raise AssertionError(f"{text} cannot be reached")


def _get_name(widget):
    return widget.accessibleName() or widget.property("text") or ""
