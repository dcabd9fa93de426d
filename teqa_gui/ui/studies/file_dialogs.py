"""File dialogs shared by the pages of the Studies window."""

from collections.abc import Callable
from functools import partial

from teqa_gui.services.studies.service import StudiesService
from teqa_gui.ui.common.dialogs import ask_for_save_path
from teqa_gui.ui.common.notification_bar import NotificationBar

TABLE_FILE_FILTER = "Tables (*.csv *.tsv *.txt *.xlsx *.xls *.ods)"


def ask_to_export(
    service: StudiesService,
    notification_bar: NotificationBar,
    subject: str,
    file_name: str,
    get_bytes: Callable[[], bytes],
) -> None:
    """Ask for a path, export `get_bytes()` to it, and confirm that in `notification_bar`."""
    on_saved = partial(notification_bar.show_info, "The file was saved.")
    export = partial(service.export_file, subject, get_bytes, on_saved)
    ask_for_save_path(notification_bar, f"Save the {subject}", file_name, export)
