"""Opens the demo clinic in the main window."""

from teqa_gui.services.demo import open_demo_clinic
from teqa_gui.ui.common.context import AppContext


def start_demo(context: AppContext) -> None:
    """Open the demo clinic, and label the window as a demo."""
    context.window.setWindowTitle("TEQA demo: nothing here is kept")
    open_demo_clinic(context.session)
    context.notification_bar.show_info(
        "This patient is synthetic. The visits are being made and analysed now."
    )
