"""The File menu's import and export actions. Their modules are imported on first use."""

from functools import partial
from pathlib import Path

from teqa_gui.services.session_state import ClinicState
from teqa_gui.ui.common.context import AppContext
from teqa_gui.ui.common.dialogs import ask_for_directory


class ImportExportActions:
    """Adds the actions to the File menu, and disables them during capture."""

    def __init__(self, context: AppContext) -> None:
        self._window, self._jobs, self._session = context.window, context.jobs, context.session
        add, audio = partial(context.menus.add_action, "File"), context.audio_controller
        context.menus["File"].addSeparator()
        self.export_action = add(
            "Export records…",
            partial(context.require_unlocked, self._export_records),
            is_enabled=lambda state: state.clinic_state != ClinicState.ABSENT and not audio.capture,
        )
        self._analysis, self._notification_bar = context.analysis_service, context.notification_bar
        add(
            "Export this take for Praat…",
            self._export_take,
            is_enabled=lambda _: self._analysis.assessment and not self._analysis.is_analyzing,
        )
        import_archive = partial(context.require_unlocked, self._import_archive)
        add("Import an export…", import_archive, is_enabled=lambda _: not audio.capture)
        add(
            "Import old recordings…",
            self._import_recordings,
            is_enabled=lambda state: state.patient and not audio.capture,
        )
        context.menus["File"].addSeparator()

    def _export_records(self) -> None:
        from teqa_gui.ui.import_export.export_dialog import ExportDialog

        ExportDialog(self._window, self._jobs, self._session).open()

    def _export_take(self) -> None:
        from teqa_gui.services.textgrid_export import export_take

        def on_exported(path: Path) -> None:
            self._notification_bar.show_info(f"Saved {path.stem}.wav and {path.name}.")

        def export_to(directory: Path) -> None:
            if (job := self._analysis.job) and (assessment := self._analysis.assessment):
                export_take(self._session, job, assessment, directory, on_exported)

        ask_for_directory(self._window, "Choose a folder for the WAV and its TextGrid", export_to)

    def _import_archive(self) -> None:
        from teqa_gui.ui.import_export.import_dialogs import start_archive_import

        start = partial(start_archive_import, self._window, self._jobs, self._session)
        ask_for_directory(self._window, "Choose the export's folder", start)

    def _import_recordings(self) -> None:
        from teqa_gui.ui.import_export.import_dialogs import start_recording_import

        start = partial(start_recording_import, self._window, self._jobs, self._session.state)
        ask_for_directory(self._window, "Choose a folder of this patient's recordings", start)
