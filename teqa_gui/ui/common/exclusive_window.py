"""A window for a patient or a listener, shown in place of the main window and its records."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QMainWindow, QWidget


class ExclusiveWindow(QWidget):
    """A subclass emits `closed` once, and the owner then calls `return_to`."""

    closed = Signal()

    def __init__(self, title: str) -> None:
        super().__init__()
        self.setWindowTitle(title)
        self.setWindowModality(Qt.WindowModality.ApplicationModal)

    def show_instead_of(self, main_window: QMainWindow) -> None:
        """Show this window at the size of `main_window`, and hide that."""
        self.resize(main_window.size())
        self.show()
        self.activateWindow()
        main_window.menuBar().setEnabled(False)  # macOS keeps it visible
        main_window.hide()

    def return_to(self, main_window: QMainWindow) -> None:
        """Show `main_window` again, and delete this window."""
        main_window.menuBar().setEnabled(True)
        main_window.show()
        self.hide()
        self.deleteLater()
        main_window.activateWindow()
