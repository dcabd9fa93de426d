"""The About dialog."""

from PySide6.QtWidgets import QWidget

from teqa_gui import __version__
from teqa_gui.ui.common.dialogs import FormDialog

_ABOUT_TEXT = """\
Voice quality assessment for speech-language pathologists, after the theses of Ali (2019) and \
Androutsos (2016). Pitch, jitter and shimmer are measured by Praat.

TEQA supports a clinician's judgement and makes no diagnosis. Its estimates were fitted to \
laryngeal voices (Walden's Perceptual Voice Qualities Database) and have not been validated on \
tracheoesophageal speech.

It uses the network only to install itself. It is free software under the GNU General Public \
License, version 3 or later, and comes with no warranty."""


def show_about_dialog(parent: QWidget) -> None:
    """Show the version, sources, limitations and license."""
    dialog = FormDialog(parent, f"TEQA {__version__}", "Close", _ABOUT_TEXT)
    dialog.cancel_button.hide()
    dialog.open()
