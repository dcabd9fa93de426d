"""Opens the Studies window, and registers a clinic's custom models while it is unlocked."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from teqa_gui.jobs import Callback
from teqa_gui.ui.common.context import AppContext

if TYPE_CHECKING:
    from teqa_gui.ui.studies.window import StudiesWindow


class StudiesLauncher(QObject):
    """Adds the Studies menu action. `lock_clinic` is called after each listening test."""

    def __init__(self, context: AppContext, lock_clinic: Callback) -> None:
        super().__init__(context.window)
        self._context, self._lock_clinic = context, lock_clinic
        self._clinic = context.session.clinic
        self.window: StudiesWindow | None = None
        open_window = partial(context.require_unlocked, self._open_window)
        context.menus.add_action("Clinic", "Studies…", open_window, icon="flask-outline")
        context.session.clinic_changed.connect(self._on_clinic_changed)

    def _on_clinic_changed(self) -> None:
        """Register the models on the STORAGE queue, so that it happens before any visit loads."""
        clinic = self._context.session.clinic

        def sync_models() -> None:
            from teqa_gui.services import custom_models  # too slow for the GUI thread

            if clinic:
                custom_models.register_models(clinic)
            else:
                custom_models.unregister_models()

        if clinic is not self._clinic:
            self._clinic = clinic
            self._context.session.submit_storage_job(sync_models)

    def _open_window(self) -> None:
        self._context.session.submit_storage_job(_import_window_class, self._show_window)

    def _show_window(self, window_class: type[StudiesWindow]) -> None:
        if self._context.session.clinic:
            self.window = self.window or window_class(self._context, self._lock_clinic)
            self.window.show_and_activate()


def _import_window_class() -> type[StudiesWindow]:
    from teqa_gui.ui.studies.window import StudiesWindow  # too slow for the GUI thread

    return StudiesWindow
