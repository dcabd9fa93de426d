"""Menu actions that add, edit, save, move and delete patients, visits and takes."""

import datetime
from collections.abc import Callable
from functools import partial
from operator import attrgetter

from PySide6.QtGui import QAction

from teqa_gui.domain.entities import Patient, Record, Take, Visit, get_record_type_label
from teqa_gui.jobs import Callback
from teqa_gui.services.backups import BackupScheduler
from teqa_gui.services.patients import PatientService
from teqa_gui.services.session_state import ClinicState, SessionState, VisitRef
from teqa_gui.ui.common.context import AppContext
from teqa_gui.ui.common.dialogs import ask_question
from teqa_gui.ui.patients.dialogs import (
    PatientCallback,
    PatientDialog,
    PatientPickerDialog,
    TakeDialog,
    VisitDateDialog,
)
from teqa_gui.ui.patients.trash_dialog import EraseDialog, TrashDialog

_AUTOSAVE_TEXT = "Further changes save themselves."


class PatientActions:
    """Owns those actions and the undo stack of deletions. All are disabled during capture."""

    def __init__(self, context: AppContext, backups: BackupScheduler) -> None:
        self._context, self._window, self._session = context, context.window, context.session
        self._create_erase_dialog = partial(
            EraseDialog, context.session, backups, context.notification_bar.show_info
        )
        self._undo_stack: list[tuple[VisitRef, Record]] = []
        self._add_file_actions()
        self._add_patient_actions()
        self._add_take_actions()
        context.session.changed.connect(self._prune_undo_stack)

    def add_action(
        self,
        menu: str,
        text: str,
        callback: Callback,
        is_enabled: Callable[[SessionState], object],
        **options: str,
    ) -> QAction:
        """Add a menu action that is also disabled during capture."""

        def can_run(state: SessionState) -> object:
            return not self._context.audio_controller.capture and is_enabled(state)

        return self._context.menus.add_action(menu, text, callback, is_enabled=can_run, **options)

    def open_suspended_visit(self) -> None:
        """Unlock the clinic, and open the first suspended visit."""

        def open_first() -> None:
            for visit_ref in self._session.suspended_visits[:1]:
                self._session.open_visit(visit_ref)

        self._context.require_unlocked(open_first)

    def _add_file_actions(self) -> None:
        session, add = self._session, partial(self.add_action, "File")
        save = partial(self._context.require_unlocked, self._save_visit)
        self.save_visit_action = add(
            "Save visit…", save, lambda s: session.has_unsaved_visit and not s.patient, key="Ctrl+S"
        )
        add(
            "Discard the unsaved visit…",
            self._discard_visit,
            lambda state: session.unsaved_visit_has_content and not state.patient,
        )

    def _add_patient_actions(self) -> None:
        add, has_patient = partial(self.add_action, "Patient"), attrgetter("patient")
        create = partial(self._context.require_unlocked, self._add_patient)
        self.new_patient_action = add(
            "New patient…", create, lambda _: True, key="Ctrl+N", icon="plus"
        )
        self.edit_patient_action = add(
            "Patient details…", self._edit_patient, has_patient, icon="pencil-outline"
        )
        self.add_visit_action = add("Add an earlier visit…", self._add_visit, has_patient)
        add("Change this visit's date…", self._change_date, _is_visit_stored)
        add("Move this visit to another patient…", self._move_visit, _is_stored_for_patient)
        self._context.menus["Patient"].addSeparator()
        add("Delete this visit", self._delete_visit, _is_stored_for_patient)
        add("Delete this patient…", self._delete_patient, has_patient)
        add("Erase this patient for good…", self._erase_patient, has_patient)
        trash = partial(self._context.require_unlocked, self._open_trash)
        add("Bin…", trash, lambda s: s.clinic_state != ClinicState.ABSENT, icon="delete-restore")
        self.undo_action = add(
            "Undo the last deletion", self._undo_delete, lambda _: self._undo_stack, key="Ctrl+Z"
        )

    def _add_take_actions(self) -> None:
        add, has_take = partial(self.add_action, "Take"), attrgetter("take")
        self._context.menus["Take"].addSeparator()
        self.edit_take_action = add(
            "Take details…", self._edit_take, has_take, key="Ctrl+I", icon="pencil-outline"
        )
        add("Move this take to another patient…", self._move_take, lambda s: s.patient and s.take)
        self.delete_take_action = add(
            "Delete this take", self._delete_take, has_take, icon="delete-outline"
        )

    def _prune_undo_stack(self) -> None:
        """Drop the records of closed repositories, so that none stays in memory after a lock."""
        repositories = self._session.clinic, self._session.unsaved_visit.repository
        if self._undo_stack:
            self._set_undo_stack([e for e in self._undo_stack if e[0].repository in repositories])

    def _set_undo_stack(self, stack: list[tuple[VisitRef, Record]]) -> None:
        self._undo_stack = stack
        self._context.menus.update_actions()

    def _get_clinic_service(self) -> PatientService:
        assert self._session.clinic
        return PatientService(self._session.clinic)

    def _open_patient_dialog(self, patient: Patient | None, on_saved: PatientCallback) -> None:
        service = self._get_clinic_service()
        PatientDialog(self._window, self._context.jobs, service, patient, on_saved).open()

    def _save_visit(self) -> None:
        window, session = self._window, self._session
        if not session.unsaved_visit_has_content and session.suspended_visits:
            self.open_suspended_visit()

        def ask_for_patient(patients: list[Patient]) -> None:
            if session.clinic and patients:
                title = "Save this visit under a patient"
                PatientPickerDialog(window, session, title, "Save", self._save_to_patient).open()
            elif session.clinic:
                self._open_patient_dialog(None, self._save_to_patient)

        search = partial(self._get_clinic_service().search_patients, limit=1)
        session.submit_storage_job(search, ask_for_patient)

    def _save_to_patient(self, patient: Patient) -> None:
        unsaved_visit = self._session.unsaved_visit

        def on_saved(visit_ref: VisitRef) -> None:
            self._session.discard_unsaved_visit(unsaved_visit)
            self._open_and_notify(visit_ref, f"Saved under {patient.name}. {_AUTOSAVE_TEXT}")

        save = partial(self._get_clinic_service().save_unsaved_visit, unsaved_visit, patient)
        self._session.submit_storage_job(save, on_saved)

    def _discard_visit(self) -> None:
        text = "Its takes, ratings and notes have not been saved, and will be lost."
        answers = {"Discard": self._session.reset_unsaved_visit}
        ask_question(self._window, "Discard the unsaved visit?", text, answers)

    def _add_patient(self) -> None:
        session = self._session

        def on_added(patient: Patient) -> None:
            if session.unsaved_visit_has_content and not session.state.patient:
                answers = {
                    "Yes, save it": partial(self._save_to_patient, patient),
                    "No, keep it apart": partial(session.open_patient, patient),
                }
                text = f"The visit on screen is not saved. Does it belong to {patient.name}?"
                ask_question(self._window, "Save this visit?", text, answers)
            else:
                session.open_patient(patient)

        self._open_patient_dialog(None, on_added)

    def _edit_patient(self) -> None:
        self._open_patient_dialog(self._session.state.patient, lambda _: None)

    def _add_visit(self) -> None:
        def open_visit(date: datetime.date) -> None:
            state = self._session.state  # not captured, because the dialog outlives a lock
            self._session.open_visit(VisitRef(state.repository, state.get_visit_on(date)))

        title, date = "Add an earlier visit", self._session.state.visit.date
        VisitDateDialog(
            self._window, self._context.jobs, title, date, on_selected=open_visit
        ).open()

    def _change_date(self) -> None:
        self._session.flush_edits()  # pending notes carry the old date
        state, title = self._session.state, "Change this visit's date"
        save = partial(PatientService(state.repository).change_visit_date, state.visit.id)
        VisitDateDialog(self._window, self._context.jobs, title, state.visit.date, save=save).open()

    def _edit_take(self) -> None:
        state = self._session.state
        if state.take:
            microphones = (take.microphone for entry in state.history for take in entry.takes)
            TakeDialog(self._window, state.take, microphones, self._session.save_record).open()

    def _move_take(self) -> None:
        if take := self._session.state.take:
            self._move_record(take)

    def _move_visit(self) -> None:
        self._move_record(self._session.state.visit)

    def _move_record(self, record: Take | Visit) -> None:
        session, service = self._session, self._get_clinic_service()

        def on_selected(patient: Patient) -> None:
            def on_moved(visit_ref: VisitRef) -> None:
                self._set_undo_stack([])
                message = f"The {get_record_type_label(record)} is now filed under {patient.name}."
                self._open_and_notify(visit_ref, message, record.id)

            session.submit_storage_job(partial(service.move_record, record, patient), on_moved)

        title = f"Move this {get_record_type_label(record)} to another patient"
        PatientPickerDialog(self._window, session, title, "Move", on_selected).open()

    def _open_and_notify(
        self, visit_ref: VisitRef, message: str, take_id: str | None = None
    ) -> None:
        if self._session.clinic:  # the clinic may have locked during the job
            self._session.open_visit(visit_ref, take_id)
            self._context.notification_bar.show_info(message)

    def _open_trash(self) -> None:
        self._set_undo_stack([])
        self._context.notification_bar.dismiss_message()
        service = self._get_clinic_service()
        TrashDialog(self._window, self._context.jobs, service, self._create_erase_dialog).open()

    def _erase_patient(self) -> None:
        if patient := self._session.state.patient:
            self._set_undo_stack([])
            self._create_erase_dialog(self._window, patient).open()

    def _delete_take(self) -> None:
        if take := self._session.state.take:
            self._delete_record(take)

    def _delete_visit(self) -> None:
        state = self._session.state
        if state.patient:
            self._delete_record(state.visit)
            self._session.open_patient(state.patient)

    def _delete_patient(self) -> None:
        if patient := self._session.state.patient:

            def on_confirmed() -> None:
                self._delete_record(patient)
                self._session.open_visit(self._session.unsaved_visit)

            text = f"{patient.name} and all of their visits will go to the bin."
            ask_question(self._window, "Delete this patient?", text, {"Delete": on_confirmed})

    def _delete_record(self, record: Record) -> None:
        visit_ref = self._session.state.visit_ref

        def on_deleted(_: None) -> None:
            self._set_undo_stack([*self._undo_stack, (visit_ref, record)])
            self._prune_undo_stack()  # the clinic may have locked during the job
            is_unsaved = visit_ref.repository is self._session.unsaved_visit.repository
            status = "was deleted" if is_unsaved else "is in the bin"
            self._context.notification_bar.show_info(
                f"The {get_record_type_label(record)} {status}.", ("Undo", self.undo_action.trigger)
            )

        delete = partial(PatientService(visit_ref.repository).delete_record, record)
        self._session.submit_storage_job(delete, on_deleted)

    def _undo_delete(self) -> None:
        *stack, (visit_ref, record) = self._undo_stack
        self._set_undo_stack(stack)
        self._context.notification_bar.dismiss_message()
        restore = partial(PatientService(visit_ref.repository).restore_record, record)
        self._session.submit_storage_job(restore)
        self._session.open_visit(visit_ref, record.id if isinstance(record, Take) else None)


def _is_visit_stored(state: SessionState) -> bool:
    return state.visit_aggregate in state.history


def _is_stored_for_patient(state: SessionState) -> bool:
    return state.patient is not None and _is_visit_stored(state)
