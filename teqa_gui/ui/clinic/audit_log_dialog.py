"""The dialog that shows the audit log."""

from functools import partial

from PySide6.QtWidgets import QCheckBox, QTreeWidgetItem, QWidget

from teqa_gui.domain.administration import AuditEntry
from teqa_gui.domain.display_text import format_patient_identifiers, format_timestamp
from teqa_gui.domain.entities import Patient
from teqa_gui.formatting import join_with_separator
from teqa_gui.jobs import JobRunner
from teqa_gui.services.authentication import AccountService
from teqa_gui.ui.common.dialogs import FormDialog
from teqa_gui.ui.common.lists import create_table
from teqa_gui.ui.common.widgets import create_button, resize_within_parent

_PAGE_SIZE = 200
_COLUMN_WIDTHS = {"When": 160, "Clinician": 150, "What": 220, "Patient": 200}


class AuditLogDialog(FormDialog):
    """Lists the audit entries a page at a time, optionally filtered by `patient`."""

    def __init__(
        self, parent: QWidget, jobs: JobRunner, accounts: AccountService, patient: Patient | None
    ) -> None:
        text = "Who opened, changed, exported, printed or erased what. It cannot be edited."
        super().__init__(parent, "Audit trail", "Close", text, jobs=jobs)
        self._accounts, self._patient_id = accounts, patient.id if patient else None
        self._oldest_number: int | None = None
        self.table = create_table("Entries", _COLUMN_WIDTHS)
        self.filter_checkbox = QCheckBox("Only the patient on screen")
        self.filter_checkbox.setEnabled(patient is not None)
        self.filter_checkbox.toggled.connect(lambda: self._load_page(None))
        self.form_layout.addRow(self.filter_checkbox)
        self.form_layout.addRow(self.table)
        self.older_button = create_button("Show older", self._load_older)
        self.button_layout.insertWidget(0, self.older_button)
        self.cancel_button.hide()
        resize_within_parent(self, parent, 900, 540)
        self._load_page(None)

    def _load_older(self) -> None:
        self._load_page(self._oldest_number)

    def _load_page(self, before_number: int | None) -> None:
        def on_loaded(entries: list[AuditEntry]) -> None:
            if before_number is None:
                self.table.clear()
            self.table.addTopLevelItems([_create_item(entry) for entry in entries])
            self._oldest_number = entries[-1].number if entries else before_number
            self.older_button.setEnabled(len(entries) == _PAGE_SIZE)

        patient_id = self._patient_id if self.filter_checkbox.isChecked() else None
        load = partial(self._accounts.list_audit_entries, patient_id, before_number, _PAGE_SIZE)
        self.older_button.setEnabled(False)
        self.load_async(load, on_loaded)


def _create_item(entry: AuditEntry) -> QTreeWidgetItem:
    patient = f"Erased patient {entry.patient_id[:6]}" if entry.patient_id else ""
    if entry.patient:
        patient = join_with_separator(entry.patient.name, format_patient_identifiers(entry.patient))
    action = f"{entry.action.capitalize()} {entry.description}"
    return QTreeWidgetItem([format_timestamp(entry.time), entry.clinician_name, action, patient])
