"""Rasterizes PDF pages in memory, for preview and printing."""

import threading
from collections.abc import Iterator

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QImage, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtPrintSupport import QPrinter
from PySide6.QtWidgets import QWidget

from teqa_gui.errors import TeqaError

_PRINT_WIDTH = 2480  # pixels, for 300 dpi on A4
_pdfium_lock = threading.Lock()  # PDFium is not thread-safe


def render_page_images(pdf: bytes, width: int) -> Iterator[QImage]:
    """Yield each page of `pdf` as an image `width` pixels wide."""
    import pypdfium2  # too slow to import before the window shows

    with _pdfium_lock, pypdfium2.PdfDocument(pdf) as document:
        for page in document:
            bitmap = page.render(width / page.get_width(), prefer_bgrx=True)
            shape = bitmap.width, bitmap.height, bitmap.stride
            yield QImage(memoryview(bitmap.buffer), *shape, QImage.Format.Format_RGB32).copy()
            bitmap.close()
            page.close()


def print_pdf(pdf: bytes, printer: QPrinter) -> None:
    """Print the pages of `pdf` that are in the printer's page ranges. Safe on a worker thread."""
    painter = QPainter()
    if not painter.begin(printer):
        raise TeqaError("The printer could not be reached.")
    with painter:
        ranges = printer.pageRanges()
        pages = enumerate(render_page_images(pdf, _PRINT_WIDTH), 1)
        images = (image for number, image in pages if ranges.isEmpty() or ranges.contains(number))
        for index, image in enumerate(images):
            if index:
                printer.newPage()
            size = image.size().scaled(
                painter.viewport().size(), Qt.AspectRatioMode.KeepAspectRatio
            )
            painter.drawImage(QRect(0, 0, size.width(), size.height()), image)


class PdfPageWidget(QWidget):
    """Displays the image of a page at the widget's width."""

    def __init__(self, image: QImage, number: int) -> None:
        super().__init__(accessibleName=f"Page {number}")
        self._image = image

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Preserve the aspect ratio of the page."""
        self.setFixedHeight(round(self.width() * self._image.height() / self._image.width()))

    def paintEvent(self, event: QPaintEvent) -> None:
        """Paint the scaled page."""
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(self.rect(), self._image)
