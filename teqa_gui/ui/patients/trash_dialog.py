"""Dialogs for restoring soft-deleted records and for erasing records permanently."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QCheckBox, QWidget

from teqa_gui.domain.administration import DeletedRecord
from teqa_gui.domain.display_text import (
    format_patient_identifiers,
    format_take_title,
    format_timestamp,
)
from teqa_gui.domain.entities import (
    ClinicalEvent,
    Patient,
    Record,
    Take,
    Visit,
    get_record_type_label,
)
from teqa_gui.domain.rhyme.entities import RhymeTest
from teqa_gui.domain.study_entities import Study
from teqa_gui.formatting import format_short_date, join_with_separator
from teqa_gui.jobs import JobRunner
from teqa_gui.services.backups import BackupScheduler
from teqa_gui.services.erasure import describe_remaining_copies
from teqa_gui.services.patients import PatientService
from teqa_gui.services.session import Session
from teqa_gui.ui.common.dialogs import FormDialog
from teqa_gui.ui.common.fields import create_password_field
from teqa_gui.ui.common.lists import RecordList
from teqa_gui.ui.common.widgets import create_button, create_label, resize_within_parent

_MAX_ROWS = 300
_NOT_ERASED_TEXT = "Reports that were printed and files that were exported are not affected."


class TrashDialog(FormDialog):
    """Lists the most recently soft-deleted records, and restores or erases the selected one."""

    def __init__(
        self,
        parent: QWidget,
        jobs: JobRunner,
        service: PatientService,
        create_erase_dialog: Callable[[QWidget, Record], EraseDialog],
    ) -> None:
        text = "What is deleted stays here until erased."
        super().__init__(parent, "Bin", "Close", text, jobs=jobs)
        self._service, self._create_erase_dialog = service, create_erase_dialog
        self.record_list: RecordList[DeletedRecord] = RecordList("Deleted records")
        resize_within_parent(self, parent, 720, 440)
        self._hint_label = create_label(style_class="muted")
        self.form_layout.addRow(self._hint_label)
        self.form_layout.addRow(self.record_list)
        self.restore_button = create_button("Put back", self._restore_selected)
        self.erase_button = create_button("Erase for good…", self._erase_selected)
        self.button_layout.insertWidget(0, self.restore_button)
        self.button_layout.insertWidget(1, self.erase_button)
        self.cancel_button.hide()
        self.record_list.itemSelectionChanged.connect(self._update_buttons)
        self._reload_records()

    def _restore_selected(self) -> None:
        if selected := self.record_list.selected_record:
            restore = partial(self._service.restore_record, selected.record)
            self.load_async(restore, lambda _: self._reload_records())

    def _erase_selected(self) -> None:
        if selected := self.record_list.selected_record:
            dialog = self._create_erase_dialog(self, selected.record)
            dialog.accepted.connect(self._reload_records)
            dialog.open()

    def _reload_records(self) -> None:
        def on_loaded(deleted: list[DeletedRecord]) -> None:
            rows = [
                (entry, _format_title(entry.record), _format_detail(entry))
                for entry in deleted[:_MAX_ROWS]
            ]
            self.record_list.set_rows(rows)
            self.record_list.setCurrentRow(0)
            hint = f"The latest {len(rows)} of {len(deleted)}." if len(deleted) > len(rows) else ""
            self._hint_label.setText(hint if deleted else "The bin is empty.")
            self._hint_label.setVisible(bool(self._hint_label.text()))
            self._update_buttons()

        self._update_buttons()
        self.load_async(self._service.list_deleted, on_loaded)

    def _update_buttons(self) -> None:
        for widget in (self.restore_button, self.erase_button):
            widget.setEnabled(self.record_list.selected_record is not None)


class EraseDialog(FormDialog):
    """Confirms the permanent erasure of `record` and its descendants with the user's passphrase."""

    def __init__(
        self,
        session: Session,
        backups: BackupScheduler,
        notify: Callable[[str], object],
        parent: QWidget,
        record: Record,
    ) -> None:
        clinic = session.clinic
        assert clinic
        text = (
            f"{_format_title(record)}\n\nThis destroys it, with every recording, result and "
            "report in it, and cannot be undone. The audit trail keeps only that it was done."
        )
        title = f"Erase this {get_record_type_label(record)} for good?"
        super().__init__(parent, title, "Erase", text, jobs=session.jobs)
        self._session, self._service, self._backups = session, PatientService(clinic), backups
        self._notify, self._record = notify, record
        self.remnants_label = create_label(_NOT_ERASED_TEXT, wrap=True)
        self.delete_older_checkbox = QCheckBox("Make a new backup, and delete all older ones")
        self.form_layout.addRow(self.remnants_label)
        # Above the checkbox, which would otherwise have the focus and be toggled by typed spaces.
        self.passphrase_edit = self.add_field("Your passphrase", create_password_field())
        self.form_layout.addRow(self.delete_older_checkbox)
        self.delete_older_checkbox.setVisible(bool(backups.config.target_directory))
        self.form_layout.setRowVisible(self.passphrase_edit, clinic.directory is not None)
        if clinic.directory:
            self.load_async(
                partial(describe_remaining_copies, clinic.directory), self._show_remnants
            )

    def _show_remnants(self, remnants: list[str]) -> None:
        self.remnants_label.setText(" ".join([*remnants, _NOT_ERASED_TEXT]))
        self.grow_to_fit()

    def submit_form(self) -> None:
        """Authenticate, erase the record and, if requested, replace all backups with a new one."""
        session, backups, notify, record = self._session, self._backups, self._notify, self._record
        message = f"The {get_record_type_label(record)} was erased."
        delete_older = self.delete_older_checkbox.isChecked()

        def on_erased(_: None) -> None:
            has_backups = backups.config.last_success_time
            notify(f"{message} Older backups may still hold it." if has_backups else message)
            if delete_older:
                text = f"{message} The older backups in the backup folder were deleted."
                backups.start_backup(delete_older=True, on_success=partial(notify, text))

        def on_authorized(erase: Callable[[], None]) -> None:
            if session.state.visit.patient_id == record.id:
                session.open_visit(session.unsaved_visit)
            self.submit_async(erase, on_erased)

        authorize = partial(self._service.authorize_erasure, record, self.passphrase_edit.text())
        self.confirm_button.setEnabled(False)
        self.load_async(authorize, on_authorized)


def _format_title(record: Record) -> str:
    label = get_record_type_label(record).capitalize()
    match record:
        case Patient():
            return join_with_separator(record.name, format_patient_identifiers(record))
        case Visit() | ClinicalEvent():
            return f"{label} of {format_short_date(record.date)}"
        case Take():
            return format_take_title(record)
        case RhymeTest():
            return f"{label} at {record.time:%H:%M}"
        case Study():
            return f"Study: {record.name}"
    return label


def _format_detail(deleted: DeletedRecord) -> str:
    time = f"deleted {format_timestamp(deleted.deletion_time)}"
    return join_with_separator(*map(_format_title, reversed(deleted.ancestors)), time)
