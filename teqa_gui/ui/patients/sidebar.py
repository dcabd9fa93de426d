"""The sidebar: the patient list above the takes of the current visit."""

from functools import partial

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QStackedWidget, QWidget

from teqa_gui.domain.entities import Take, VisitAggregate
from teqa_gui.formatting import join_with_separator
from teqa_gui.services.session_state import ClinicState
from teqa_gui.ui.common.context import AppContext
from teqa_gui.ui.common.lists import RecordList
from teqa_gui.ui.common.widgets import (
    EmptyState,
    configure_side_panel,
    create_action_button,
    create_hbox,
    create_icon_button,
    create_label,
    create_separator,
    create_vbox,
    set_style_class,
)
from teqa_gui.ui.patients.actions import PatientActions
from teqa_gui.ui.patients.search import PatientSearch


class Sidebar(QFrame):
    """Selects the session's patient and take. It is disabled during capture."""

    def __init__(
        self,
        context: AppContext,
        actions: PatientActions,
        unlock_action: QAction,
        lock_action: QAction,
        backup_status: QWidget,
    ) -> None:
        super().__init__()
        configure_side_panel(set_style_class(self, "sidebar"), 190, 236)
        self._context, session = context, context.session
        self.search = PatientSearch(session)
        self.take_list: RecordList[Take] = RecordList("Takes")
        self._locked_page = EmptyState(
            "lock-outline",
            "Locked",
            "You can record without unlocking.",
            create_action_button(unlock_action),
        )
        self._empty_page = EmptyState(
            "account-outline",
            "No patients yet",
            "Add one now, or record first and save afterwards.",
            create_action_button(actions.new_patient_action),
        )
        self._patient_stack = QStackedWidget()
        for page in (self.search, self._locked_page, self._empty_page):
            self._patient_stack.addWidget(page)
        add = partial(actions.add_action, "Patient")
        find = partial(context.require_unlocked, self._focus_search)
        context.menus.add_action("Patient", "Find a patient", find, key="Ctrl+F")
        self.unsaved_visit_action = add(
            "Visit without a patient", self._open_unsaved_visit, lambda state: state.patient
        )
        self._unsaved_button = create_action_button(self.unsaved_visit_action, "quiet")
        self.suspended_visit_action = add(
            "An unsaved visit is waiting",
            actions.open_suspended_visit,
            lambda _: session.suspended_visits,
        )
        self._suspended_button = create_action_button(self.suspended_visit_action, "quiet")

        patient_buttons = map(create_icon_button, (lock_action, actions.new_patient_action))
        take_buttons = map(
            create_icon_button, (actions.edit_take_action, actions.delete_take_action)
        )
        self.setLayout(
            create_vbox(
                create_hbox(create_label("Patients", "heading"), None, *patient_buttons, spacing=0),
                (self._patient_stack, 3),
                self._unsaved_button,
                self._suspended_button,
                create_separator(),
                create_hbox(create_label("Takes", "heading"), None, *take_buttons, spacing=0),
                (self.take_list, 2),
                backup_status,
                margin=10,
                spacing=6,
            )
        )
        self.search.patient_list.record_selected.connect(session.open_patient)
        self.search.query_edit.returnPressed.connect(
            lambda: self.search.call_after_search(self._open_only_match)
        )
        self.take_list.record_selected.connect(session.select_take)
        self.search.results_changed.connect(self._update_contents)
        session.changed.connect(self._update_contents)
        context.audio_controller.state_changed.connect(self._update_contents)
        self._update_contents()

    def _focus_search(self) -> None:
        self.search.query_edit.setFocus()
        self.search.query_edit.selectAll()

    def _open_only_match(self) -> None:
        if len(self.search.patient_list.records) == 1:
            self.search.patient_list.setCurrentRow(0)
        else:
            self.search.patient_list.setFocus()

    def _open_unsaved_visit(self) -> None:
        self._context.session.open_visit(self._context.session.unsaved_visit)

    def _update_contents(self) -> None:
        session, is_idle = self._context.session, not self._context.audio_controller.capture
        state = session.state
        placeholder = (
            self._empty_page if state.clinic_state is ClinicState.ABSENT else self._locked_page
        )
        self._patient_stack.setCurrentWidget(self.search if session.clinic else placeholder)
        self.search.patient_list.select_record(state.patient)
        has_content = session.unsaved_visit_has_content
        self.unsaved_visit_action.setIconText(
            "Back to the unsaved visit" if has_content else "Visit without a patient"
        )
        self.suspended_visit_action.setVisible(bool(session.suspended_visits))
        self._suspended_button.setVisible(bool(session.suspended_visits))
        self._unsaved_button.setVisible(state.patient is not None)
        takes = state.visit_aggregate.takes
        self.take_list.set_rows(
            [(take, take.task.label, _format_detail(take, state.visit_aggregate)) for take in takes]
        )
        self.take_list.select_record(state.take)
        self.setEnabled(is_idle)


def _format_detail(take: Take, aggregate: VisitAggregate) -> str:
    analysis = aggregate.analyses.get(take.id)
    warning = ""
    if analysis and analysis.has_quality_error:
        warning = "poor recording"
    elif aggregate.is_wrong_task(take.id):
        warning = "not this task"
    elif analysis and analysis.assessment.has_unclear_segments:
        warning = "needs checking"
    return join_with_separator(f"{take.time:%H:%M}", warning or f"{take.duration:.0f} s")
