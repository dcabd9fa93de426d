"""Dialog for editing the clinic's letterhead."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QBuffer, QSize, Qt
from PySide6.QtGui import QImage, QImageReader, QPainter, QPixmap
from PySide6.QtWidgets import QLabel, QLineEdit, QPlainTextEdit, QWidget

from teqa_gui.domain.signed_reports import Letterhead
from teqa_gui.errors import TeqaError
from teqa_gui.jobs import JobRunner
from teqa_gui.ui.common.dialogs import FormDialog, ask_for_files
from teqa_gui.ui.common.widgets import create_button, create_frame, create_hbox, set_accessible_name

_MAX_NAME_LENGTH = 120
_LOGO_SIZE, _ICON_SIZE = QSize(800, 160), QSize(160, 32)
_FIT = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation


class LetterheadDialog(FormDialog):
    """Edits the name, contact details and logo printed on new reports."""

    def __init__(
        self,
        parent: QWidget,
        jobs: JobRunner,
        save: Callable[[Letterhead], object],
        letterhead: Letterhead,
    ) -> None:
        explanation = "It heads every page of new reports."
        super().__init__(parent, "Letterhead", "Save", explanation, jobs=jobs)
        self._save = save
        self.name_edit = self.add_field(
            "Clinic", QLineEdit(letterhead.name, maxLength=_MAX_NAME_LENGTH)
        )
        self.details_edit = self.add_field(
            "Address and contact", QPlainTextEdit(tabChangesFocus=True)
        )
        self.details_edit.setPlainText(letterhead.details)
        self.details_edit.setMaximumHeight(80)
        self._logo_label = set_accessible_name(QLabel(), "The logo")
        self.browse_button = create_button("Choose a picture…", self._ask_for_logo)
        self.remove_button = create_button("Remove", partial(self._set_logo, b""), "quiet")
        self.add_field(
            "Logo",
            create_frame(
                create_hbox(self._logo_label, self.browse_button, self.remove_button, None)
            ),
        )
        self._set_logo(letterhead.logo)

    def submit_form(self) -> None:
        """Save the letterhead. Raises `TeqaError` if the details are too long."""
        name, details = self.name_edit.text(), self.details_edit.toPlainText()
        letterhead = Letterhead.from_input(name, details, self._logo)
        self.submit_async(partial(self._save, letterhead), lambda _: None)

    def _ask_for_logo(self) -> None:
        def load_logo(paths: list[Path]) -> None:
            self.load_async(partial(_read_logo, paths[0]), self._set_logo)

        ask_for_files(self, "Choose a logo", "Pictures (*.png *.jpg *.jpeg *.svg)", load_logo)

    def _set_logo(self, png: bytes) -> None:
        self._logo = png
        self.error_label.hide()
        if png:
            self._logo_label.setPixmap(QPixmap(QImage.fromData(png).scaled(_ICON_SIZE, *_FIT)))
        self._logo_label.setVisible(bool(png))
        self.remove_button.setVisible(bool(png))


def _read_logo(path: Path) -> bytes:
    """Return the image at `path` as PNG, scaled to `_LOGO_SIZE` on a white background."""
    reader = QImageReader(str(path))
    reader.setAutoTransform(True)
    image = reader.read().scaled(_LOGO_SIZE, *_FIT)
    if image.isNull():
        raise TeqaError("That file could not be read as a picture.")
    canvas = QImage(image.size(), QImage.Format.Format_RGB32)
    canvas.fill(Qt.GlobalColor.white)
    with QPainter(canvas) as painter:
        painter.drawImage(0, 0, image)
    buffer = QBuffer()
    canvas.save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())
