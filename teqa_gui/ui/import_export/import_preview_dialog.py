"""The dialog for correcting the date, task and voice type of recordings before import."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from copy import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from teqa_gui.domain.display_text import format_patient_identifiers
from teqa_gui.domain.entities import Patient
from teqa_gui.errors import TeqaError
from teqa_gui.formatting import format_short_date, join_with_separator
from teqa_gui.measures.values import Task, Voice
from teqa_gui.services.import_export.recording_dates import DateSource
from teqa_gui.services.import_export.recording_import import ImportCandidate
from teqa_gui.ui.common.dialogs import FormDialog
from teqa_gui.ui.common.fields import DateField, EnumComboBox
from teqa_gui.ui.common.lists import create_table
from teqa_gui.ui.common.widgets import create_combo_box, format_tooltip, resize_within_parent

_COLUMN_WIDTHS = {"File": 0, "Date": 105, "Date from": 205, "Task": 135, "Voice type": 140}


class ImportPreviewDialog(FormDialog):
    """Lists the import `candidates`, and passes the checked ones to `on_accepted`."""

    def __init__(
        self,
        parent: QWidget,
        patient: Patient,
        candidates: Sequence[ImportCandidate],
        on_accepted: Callable[[list[ImportCandidate]], object],
    ) -> None:
        text = (
            f"For {join_with_separator(patient.name, format_patient_identifiers(patient))}. "
            "Check each row. To correct some, "
            "select them and use the fields below. Untick any that should stay out."
        )
        super().__init__(parent, "Import old recordings", "Import", text)
        self._birth_date = patient.birth_date
        self._candidates, self._on_accepted = list(candidates), on_accepted
        self.table = create_table("Recordings", _COLUMN_WIDTHS)
        self._populate_table()
        self.form_layout.addRow(self.table)
        orders = [("Not chosen", None), ("1 February: day first", 0), ("2 January: month first", 1)]
        self.order_combo = self.add_field("01-02 in a name is", create_combo_box("", orders))
        self.form_layout.setRowVisible(
            self.order_combo,
            any(candidate.inferred_date.day_month_alternatives for candidate in candidates),
        )
        self.date_field = self.add_field("Date", DateField(None))
        self.task_combo = self.add_field("Task", EnumComboBox(Task))
        self.voice_combo = self.add_field("Voice type", EnumComboBox(Voice))
        self._is_editing_date = False
        self.order_combo.activated.connect(self._set_order)
        for signal in (self.date_field.day_edit.textEdited, self.date_field.year_edit.textEdited):
            signal.connect(self._set_date)
        self.date_field.month_combo.activated.connect(self._set_date)
        self.task_combo.activated.connect(self._set_task)
        self.voice_combo.activated.connect(self._set_voice)
        self.table.itemSelectionChanged.connect(self._on_selection_changed)
        self.table.setCurrentItem(self._items[0])
        resize_within_parent(self, parent, 900, 560)

    def submit_form(self) -> None:
        """Accept the checked rows. Raises `TeqaError` if there are none or a date is invalid."""
        if self._is_editing_date:
            self.date_field.get_date()  # raises if the date is incomplete
        rows = zip(self._items, self._candidates, strict=True)
        checked = [row for row in rows if row[0].checkState(0) == Qt.CheckState.Checked]
        if not checked:
            raise TeqaError("Tick the recordings to import.")
        for item, candidate in checked:
            try:
                candidate.validate_date(self._birth_date)
            except TeqaError:
                self.table.setCurrentItem(item)
                raise
        self.accept()
        self._on_accepted([candidate for _, candidate in checked])

    def _populate_table(self) -> None:
        self.table.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.table.header().setStretchLastSection(False)
        self.table.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self._items = [QTreeWidgetItem(_format_cells(candidate)) for candidate in self._candidates]
        for item in self._items:
            item.setCheckState(0, Qt.CheckState.Checked)
            item.setToolTip(0, format_tooltip(item.text(0)))
        self.table.addTopLevelItems(self._items)

    def _list_selected_rows(self) -> list[int]:
        return [index for index, item in enumerate(self._items) if item.isSelected()]

    def _on_selection_changed(self) -> None:
        """Show each value that the selected rows share; blank the fields that differ."""
        selected = [self._candidates[index] for index in self._list_selected_rows()]
        times = (candidate.inferred_date.time for candidate in selected)
        self.date_field.set_date(_get_common_value(time and time.date() for time in times))
        self._is_editing_date = False
        self.task_combo.select_member(_get_common_value(candidate.task for candidate in selected))
        self.voice_combo.select_member(_get_common_value(candidate.voice for candidate in selected))

    def _set_order(self) -> None:
        order = self.order_combo.currentData()
        all_rows = range(len(self._candidates))
        self._edit_rows(all_rows, lambda candidate: candidate.with_day_month_order(order))
        self._on_selection_changed()

    def _set_date(self) -> None:
        self._is_editing_date = True
        with suppress(TeqaError):  # the date is still incomplete
            if date := self.date_field.get_date():
                self._edit_rows(
                    self._list_selected_rows(),
                    lambda candidate: candidate.with_date(date, DateSource.CLINICIAN),
                )

    def _set_task(self) -> None:
        task = self.task_combo.selected_member
        self._edit_rows(self._list_selected_rows(), lambda row: replace(row, task=task))

    def _set_voice(self) -> None:
        voice = self.voice_combo.selected_member
        self._edit_rows(self._list_selected_rows(), lambda row: replace(row, voice=voice))

    def _edit_rows(
        self, indices: Iterable[int], edit: Callable[[ImportCandidate], ImportCandidate]
    ) -> None:
        self.error_label.hide()
        for index in indices:
            self._candidates[index] = edit(self._candidates[index])
            for column, text in enumerate(_format_cells(self._candidates[index])):
                self._items[index].setText(column, text)


def _get_common_value[T](values: Iterable[T]) -> T | None:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None


def _format_cells(candidate: ImportCandidate) -> list[str]:
    inferred = candidate.inferred_date
    time, source, name_dates = inferred.time, inferred.source, inferred.candidate_dates
    is_conflict = (
        source is DateSource.METADATA and time and name_dates and time.date() not in name_dates
    )
    origin = "In the file; the name differs" if is_conflict else str(source)
    date = format_short_date(time) if time else "Needs a date"
    return [candidate.relative_path, date, origin, candidate.task.label, candidate.voice.label]
