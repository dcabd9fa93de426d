"""The system's print dialog."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtPrintSupport import QPrintDialog, QPrinter
from PySide6.QtWidgets import QWidget


def ask_for_printer(parent: QWidget, on_selected: Callable[[QPrinter], object]) -> None:
    """Open the print dialog, and pass the printer to `on_selected` if it is accepted."""
    printer = QPrinter(QPrinter.PrinterMode.HighResolution)
    printer.setDocName("TEQA")  # print queues are public, so never the patient's name
    dialog = QPrintDialog(printer, parent.window())
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.finished.connect(lambda accepted: accepted and on_selected(printer))
    dialog.setModal(True)
    dialog.show()
