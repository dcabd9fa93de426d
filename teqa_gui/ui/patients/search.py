"""A searchable list of the clinic's patients."""

from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLineEdit, QWidget
from shiboken6 import isValid

from teqa_gui.domain.display_text import format_patient_identifiers
from teqa_gui.domain.entities import Patient
from teqa_gui.jobs import JobQueueId
from teqa_gui.services.patients import PatientService
from teqa_gui.services.session import Session
from teqa_gui.ui.common.lists import RecordList
from teqa_gui.ui.common.qt_dispatcher import connect_until_destroyed
from teqa_gui.ui.common.widgets import create_label, create_vbox, set_accessible_name

_MAX_ROWS = 30


class PatientSearch(QWidget):
    """A query field above the matching patients. Searches run on the STORAGE queue."""

    results_changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.query_edit = set_accessible_name(
            QLineEdit(placeholderText="Name or record number"), "Find a patient"
        )
        self.query_edit.setClearButtonEnabled(True)
        self.patient_list: RecordList[Patient] = RecordList("Patients")
        self._hint_label = create_label(style_class="small", wrap=True)
        self._hint_label.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        self.setLayout(
            create_vbox(self.query_edit, self._hint_label, (self.patient_list, 1), spacing=4)
        )
        self.setFocusProxy(self.query_edit)
        self.query_edit.textChanged.connect(self._run_search)
        connect_until_destroyed(self, session.clinic_changed, self._run_search)
        self._run_search()

    def call_after_search(self, callback: Callable[[], object]) -> None:
        """Call `callback` after any pending search, if the widget is still visible.

        Enter can arrive before the results do, for example from a barcode reader.
        """
        self._session.call_when_idle(lambda: isValid(self) and self.isVisible() and callback())

    def _run_search(self) -> None:
        clinic, query = self._session.clinic, self.query_edit.text()
        if clinic is None:
            self._session.jobs.cancel_jobs(self)
            self.query_edit.clear()
            self._set_patients([])
            return
        self._session.jobs.submit(
            lambda _: PatientService(clinic).search_patients(query, _MAX_ROWS + 1),
            queue=JobQueueId.STORAGE,
            owner=self,
            replace_key="search",
            on_success=self._set_patients,
        )

    def _set_patients(self, patients: list[Patient]) -> None:
        rows = [(row, row.name, format_patient_identifiers(row)) for row in patients[:_MAX_ROWS]]
        self.patient_list.set_rows(rows)
        empty_hint = "Nobody matches." if self.query_edit.text() else "No patients yet."
        overflow_hint = "Type to narrow the list." if len(patients) > _MAX_ROWS else ""
        self._hint_label.setText(overflow_hint if patients else empty_hint)
        self._hint_label.setVisible(bool(self._hint_label.text()))
        self.results_changed.emit()
