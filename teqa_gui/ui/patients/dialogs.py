"""Dialogs for the details of a patient, a visit and a take."""

import datetime
from collections.abc import Callable, Iterable
from copy import replace
from functools import partial

from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from teqa_gui.domain.display_text import format_microphone_name
from teqa_gui.domain.entities import Patient, Take
from teqa_gui.errors import TeqaError
from teqa_gui.jobs import JobRunner
from teqa_gui.measures.values import Task, Voice
from teqa_gui.services.patients import PatientService
from teqa_gui.services.session import Session
from teqa_gui.ui.common.dialogs import FormDialog
from teqa_gui.ui.common.fields import (
    SEX_OPTIONS,
    DateField,
    EnumComboBox,
    create_editable_combo_box,
)
from teqa_gui.ui.common.widgets import create_button
from teqa_gui.ui.patients.search import PatientSearch

_OCCLUSIONS = ("Finger on the stoma", "Finger on an HME", "Hands-free valve")
_TEXT_HEIGHT = 80  # px

PatientCallback = Callable[[Patient], object]


class PatientDialog(FormDialog):
    """Edits `patient`, or a new patient if it is None, and calls `on_saved` after saving."""

    def __init__(
        self,
        parent: QWidget,
        jobs: JobRunner,
        service: PatientService,
        patient: Patient | None,
        on_saved: PatientCallback,
    ) -> None:
        super().__init__(parent, "Patient details" if patient else "New patient", "Save", jobs=jobs)
        self._service, self._on_saved = service, on_saved
        patient = patient or Patient("")
        self._patient_id = patient.id  # only the id, because the dialog outlives a lock
        self.name_edit = self.add_field("Name", QLineEdit(patient.name))
        self.record_number_edit = self.add_field("Record number", QLineEdit(patient.record_number))
        self.birth_date_field = self.add_field("Date of birth", DateField(patient.birth_date))
        self.sex_combo = self.add_field("Sex", create_editable_combo_box(SEX_OPTIONS, patient.sex))
        self.surgery_edit = self.add_field("Surgery", QLineEdit(patient.surgery))
        self.surgery_edit.setPlaceholderText("Operation and date")
        self.prosthesis_edit = self.add_field("Prosthesis", QLineEdit(patient.prosthesis))
        self.prosthesis_edit.setPlaceholderText("Make and size")

    def submit_form(self) -> None:
        """Save the patient in a job. An empty name or a duplicate is rejected."""
        patient = Patient(
            id=self._patient_id,
            name=self.name_edit.text().strip(),
            record_number=self.record_number_edit.text().strip(),
            birth_date=self.birth_date_field.get_date(),
            sex=self.sex_combo.currentText().strip(),
            surgery=self.surgery_edit.text().strip(),
            prosthesis=self.prosthesis_edit.text().strip(),
        )
        self.submit_async(partial(self._service.save_patient, patient), self._on_saved)


class PatientPickerDialog(FormDialog):
    """Selects an existing patient or creates one, and passes it to `on_selected`."""

    IS_PICKER = True

    def __init__(
        self,
        parent: QWidget,
        session: Session,
        title: str,
        confirm_text: str,
        on_selected: PatientCallback,
    ) -> None:
        super().__init__(parent, title, confirm_text)
        self._session, self._on_selected = session, on_selected
        self.search = PatientSearch(session)
        self.search.setMinimumHeight(300)
        self.search.patient_list.itemDoubleClicked.connect(self.confirm_button.click)
        self.form_layout.addRow(self.search)
        self.new_patient_button = create_button("New patient…", self._create_patient)
        self.button_layout.insertWidget(0, self.new_patient_button)

    def submit_form(self) -> None:
        """Accept the selected row or the only match, once any pending search has finished."""
        self.search.call_after_search(self._accept_selection)

    def _accept_selection(self) -> None:
        matches = self.search.patient_list.records
        only_match = matches[0] if len(matches) == 1 and self.search.query_edit.text() else None
        if patient := self.search.patient_list.selected_record or only_match:
            self.accept()
            self._on_selected(patient)
        else:
            self.show_error(TeqaError("Choose a patient from the list, or add a new one."))

    def _create_patient(self) -> None:
        if (clinic := self._session.clinic) and (parent := self.parentWidget()):
            self.reject()
            service = PatientService(clinic)
            PatientDialog(parent, self._session.jobs, service, None, self._on_selected).open()


class VisitDateDialog(FormDialog):
    """Asks for a visit's date. `save` runs in a job, and may raise `TeqaError` to reject it."""

    def __init__(
        self,
        parent: QWidget,
        jobs: JobRunner,
        title: str,
        date: datetime.date,
        *,
        save: Callable[[datetime.date], object] = lambda _: None,
        on_selected: Callable[[datetime.date], object] = lambda _: None,
    ) -> None:
        super().__init__(parent, title, "Save", jobs=jobs)
        self._save, self._on_selected = save, on_selected
        self.date_field = self.add_field("Date", DateField(date))

    def submit_form(self) -> None:
        """Validate and save the date, and then pass it to `on_selected`."""
        if not (date := self.date_field.get_date()):
            raise TeqaError("Enter the visit's date.")
        self.submit_async(partial(self._save, date), lambda _: self._on_selected(date))


class TakeDialog(FormDialog):
    """Edits a take's task, voice type, occlusion and microphone.

    The previously used `microphones` are suggested, because a different spelling starts a new
    baseline.
    """

    def __init__(
        self,
        parent: QWidget,
        take: Take,
        microphones: Iterable[str],
        on_edited: Callable[[Take], object],
    ) -> None:
        super().__init__(parent, "Take details", "Save")
        self._take, self._on_edited = take, on_edited
        self.task_combo = self.add_field("Task", EnumComboBox(Task))
        self.text_edit = self.add_field("Text read", QPlainTextEdit(tabChangesFocus=True))
        self.text_edit.setPlainText(take.prompt_text if take.task.spec.requires_text else "")
        self.text_edit.setMaximumHeight(_TEXT_HEIGHT)
        self.voice_combo = self.add_field("Voice type", EnumComboBox(Voice))
        self.task_combo.select_member(take.task)
        self.task_combo.currentIndexChanged.connect(self._update_text_row)
        self._update_text_row()
        self.voice_combo.select_member(take.voice)
        self.occlusion_combo = self.add_field(
            "Stoma occlusion", create_editable_combo_box(_OCCLUSIONS, take.occlusion)
        )
        self._microphones = {
            format_microphone_name(device): device
            for device in (*microphones, take.microphone)
            if device
        }
        current_name = take.microphone and format_microphone_name(take.microphone)
        self.microphone_combo = self.add_field(
            "Microphone", create_editable_combo_box(self._microphones, current_name)
        )

    def _update_text_row(self) -> None:
        is_visible = self.task_combo.selected_member.spec.requires_text
        self.form_layout.setRowVisible(self.text_edit, is_visible)

    def submit_form(self) -> None:
        """Close the dialog and pass the updated take to `on_edited`."""
        task, text = self.task_combo.selected_member, self.text_edit.toPlainText().strip()
        microphone = self.microphone_combo.currentText().strip()
        self.accept()
        self._on_edited(
            replace(
                self._take,
                task=task,
                prompt_text=text if task.spec.requires_text else self._take.prompt_text,
                voice=self.voice_combo.selected_member,
                occlusion=self.occlusion_combo.currentText().strip(),
                microphone=self._microphones.get(microphone, microphone),
            )
        )
