"""The header that identifies the current patient and visit."""

import datetime

from PySide6.QtWidgets import QComboBox, QWidget

from teqa_gui.domain.display_text import format_patient_identifiers, format_relative_date
from teqa_gui.domain.entities import Visit
from teqa_gui.formatting import join_with_separator
from teqa_gui.services.session_state import VisitRef
from teqa_gui.ui.common.context import AppContext
from teqa_gui.ui.common.widgets import (
    ElidedLabel,
    create_action_button,
    create_combo_box,
    create_frame,
    create_hbox,
    create_icon_button,
    create_label,
    create_vbox,
    set_style_class,
)
from teqa_gui.ui.patients.actions import PatientActions


class PatientHeader(QWidget):
    """Shows the patient and a visit selector, or a Save button for an unsaved visit."""

    def __init__(self, context: AppContext, actions: PatientActions) -> None:
        super().__init__()
        self._context = context
        self._visits: list[Visit] = []
        self.name_label, self.details_label = ElidedLabel("title"), ElidedLabel("muted")
        self.visit_combo = create_combo_box("Visit")
        self.visit_combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.visit_combo.activated.connect(self._open_visit)
        self._visit_label = create_label()
        self._visit_frame = create_frame(
            create_hbox(
                self._visit_label, self.visit_combo, create_icon_button(actions.edit_patient_action)
            )
        )
        self.save_button = create_action_button(actions.save_visit_action)
        identity_layout = create_vbox(self.name_label, self.details_label, spacing=0)
        self.setLayout(create_hbox((identity_layout, 1), self._visit_frame, self.save_button))
        context.session.changed.connect(self._update_contents)
        context.audio_controller.state_changed.connect(
            lambda: self.visit_combo.setEnabled(not context.audio_controller.capture)
        )
        self._update_contents()

    def _open_visit(self, index: int) -> None:
        session = self._context.session
        session.open_visit(VisitRef(session.state.repository, self._visits[index]))

    def _update_contents(self) -> None:
        state = self._context.session.state
        self._visit_frame.setVisible(state.patient is not None)
        self.save_button.setVisible(state.patient is None)
        if state.patient:
            self.name_label.setText(state.patient.name)
            identifiers = format_patient_identifiers(state.patient)
            self.details_label.setText(join_with_separator(identifiers, state.patient.prosthesis))
        elif self._context.session.unsaved_visit_has_content:
            self.name_label.setText("Unsaved visit")
            self.details_label.setText("Save it under a patient to keep it.")
        else:
            self.name_label.setText("New visit")
            self.details_label.setText(
                "Record now and choose the patient afterwards, or choose one first."
            )

        today = datetime.date.today()
        visits = state.get_visit_on(today), state.visit, *(entry.visit for entry in state.history)
        self._visits = sorted(
            {visit.id: visit for visit in visits}.values(), key=lambda visit: today - visit.date
        )
        date_labels = [format_relative_date(visit.date) for visit in self._visits]
        if date_labels != list(map(self.visit_combo.itemText, range(self.visit_combo.count()))):
            self.visit_combo.clear()
            self.visit_combo.addItems(date_labels)
        self.visit_combo.setCurrentIndex([visit.id for visit in self._visits].index(state.visit.id))
        is_past = state.visit.date != today
        set_style_class(self._visit_label, "warning" if is_past else "").setText(
            "Earlier visit" if is_past else "Visit"
        )
