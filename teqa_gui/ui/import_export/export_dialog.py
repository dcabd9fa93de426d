"""The dialog that chooses what to export, and then shows the progress."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from teqa_gui.domain.display_text import format_patient_identifiers
from teqa_gui.formatting import format_count, join_with_separator
from teqa_gui.jobs import JobContext, JobRunner
from teqa_gui.services.import_export.clinic_export import ExportScope, export_records
from teqa_gui.services.import_export.export_directory import ExportNotRenamedError
from teqa_gui.services.session import Session
from teqa_gui.ui.common.dialogs import FormDialog, ask_for_directory
from teqa_gui.ui.common.progress_dialog import ProgressDialog
from teqa_gui.ui.common.settings import get_paper_name
from teqa_gui.ui.common.widgets import create_combo_box, create_label

_NOT_ENCRYPTED = (
    "An export is not encrypted. Anyone who can open its folder can read it, and erasing a "
    "patient in TEQA does not reach it."
)

_DESCRIPTIONS = {
    ExportScope.ARCHIVE: "Recordings (WAV), tables (CSV) and reports (PDF), with every clinician's "
    "ratings. TEQA can import them again.",
    ExportScope.IDENTIFIED: "Two tables (CSV), with every clinician's ratings.",
    ExportScope.DEIDENTIFIED: "Two tables (CSV), with numbers in place of patients and raters, "
    "and no dates, record numbers or typed text.",
}


class ExportDialog(FormDialog):
    """Asks which patients to export, and with which `ExportScope`."""

    def __init__(self, window: QWidget, jobs: JobRunner, session: Session) -> None:
        super().__init__(window, "Export records", "Choose a folder…", _NOT_ENCRYPTED)
        self._start_export = partial(_start_export, window, jobs, session)
        self._window = window
        options: list[tuple[str, str | None]] = [("The whole clinic", None)]
        if patient := session.state.patient:
            label = join_with_separator(patient.name, format_patient_identifiers(patient))
            options.insert(0, (label, patient.id))
        self.patient_combo = self.add_field("Patients", create_combo_box("", options))
        self.scope_combo = self.add_field(
            "Export", create_combo_box("", ((option.value, option) for option in ExportScope))
        )
        self._description_label = create_label(style_class="small", wrap=True)
        self.form_layout.addRow(self._description_label)
        self.scope_combo.currentIndexChanged.connect(self._update_description)
        self._update_description()

    def submit_form(self) -> None:
        """Close the dialog, ask for the output directory, and start the export."""
        choices = self.patient_combo.currentData(), self.scope_combo.currentData()
        start = partial(self._start_export, *choices)
        self.accept()
        ask_for_directory(self._window, "Where to put the export", start)

    def _update_description(self) -> None:
        self._description_label.setText(_DESCRIPTIONS[self.scope_combo.currentData()])
        self.grow_to_fit()


def _start_export(
    window: QWidget,
    jobs: JobRunner,
    session: Session,
    patient_id: str | None,
    scope: ExportScope,
    parent: Path,
) -> None:
    clinic, paper_name = session.clinic, get_paper_name()

    def run_export(job: JobContext) -> tuple[str, list[str]]:
        assert clinic  # a lock closes the directory chooser
        try:
            result = export_records(clinic, patient_id, scope, parent, paper_name, job)
        except ExportNotRenamedError as error:
            return str(error), []
        location = f"the folder “{result.directory.name}”, in “{parent.name or parent}”"
        message = f"Exported {format_count(result.patient_count, 'patient')} to {location}"
        ending = ", except for these files:" if result.skipped_files else "."
        return message + ending, result.skipped_files

    dialog = ProgressDialog(window, jobs, "Export records", "Nothing was exported.")
    session.call_when_idle(
        partial(dialog.start_job, run_export, lambda result: dialog.show_result(*result))
    )
