"""The button that measures another channel of a file that was just opened."""

from PySide6.QtWidgets import QPushButton

from teqa_gui.services.recording import RecordingService
from teqa_gui.services.session import Session
from teqa_gui.ui.common.widgets import create_button


def create_channel_button(session: Session, service: RecordingService) -> QPushButton:
    """Return a button that is visible only while the selected take has an alternative channel."""
    button = create_button("", service.switch_channel, "quiet")

    def update_button() -> None:
        channel = service.get_alternative_channel()
        button.setText(f"Use channel {channel} instead" if channel else "")
        button.setVisible(channel is not None)

    session.changed.connect(update_button)
    button.hide()
    return button
