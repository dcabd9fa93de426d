"""The panel and dialogs for a patient's goals and clinical events."""

import datetime
from collections.abc import Callable, Sequence
from copy import replace
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QLineEdit, QWidget

from teqa_gui.domain.entities import ClinicalEvent, EventKind, Goal
from teqa_gui.domain.trends.milestones import EVENT_NAMES, Milestone
from teqa_gui.domain.trends.trend import Trend
from teqa_gui.errors import TeqaError
from teqa_gui.formatting import join_with_separator
from teqa_gui.jobs import JobRunner
from teqa_gui.services.patients import PatientService
from teqa_gui.services.ratings import RatingVisibilityFilter
from teqa_gui.services.session import Session
from teqa_gui.services.trends import PatientProgress, load_progress
from teqa_gui.ui.common.dialogs import FormDialog
from teqa_gui.ui.common.fields import DateField
from teqa_gui.ui.common.lists import RecordList
from teqa_gui.ui.common.menus import MenuRegistry
from teqa_gui.ui.common.notification_bar import NotificationBar
from teqa_gui.ui.common.score_inputs import parse_number
from teqa_gui.ui.common.widgets import (
    create_action_button,
    create_button,
    create_combo_box,
    create_hbox,
    create_label,
    create_vbox,
    select_item_by_data,
    set_style_class,
)

_MAX_NOTE_LENGTH = 200


class GoalDialog(FormDialog):
    """Sets the goal of a trend, replacing any existing one."""

    def __init__(
        self,
        parent: QWidget,
        jobs: JobRunner,
        save_goal: Callable[[Trend, float | None], object],
        candidates: Sequence[Trend],
        trend_key: str,
    ) -> None:
        explanation = "It is drawn as a line on the chart."
        super().__init__(parent, "Therapy goal", "Save", explanation, jobs=jobs)
        self._save_goal = save_goal
        self._trends = {trend.key: trend for trend in candidates}
        items = [
            (join_with_separator(item.name[:60], item.source), key)
            for key, item in self._trends.items()
        ]
        self.trend_combo = self.add_field("Measure", create_combo_box("Measure", items))
        self.target_edit = self.add_field("Target", QLineEdit())
        self._summary_label = create_label(style_class="muted", wrap=True)
        self.form_layout.addRow("", self._summary_label)
        select_item_by_data(self.trend_combo, trend_key)
        self.trend_combo.currentIndexChanged.connect(self._on_trend_changed)
        self._on_trend_changed()

    def _on_trend_changed(self) -> None:
        trend = self._trends[self.trend_combo.currentData()]
        series = trend.current_series
        first, last = (
            trend.format_with_unit(point.value) for point in (series.baseline, series.points[-1])
        )
        self._summary_label.setText(f"Baseline {first}, latest {last}; {trend.better.description}.")
        self.target_edit.setText("" if trend.goal is None else trend.format_value(trend.goal))

    def submit_form(self) -> None:
        """Save the goal, or show why its target is invalid."""
        trend = self._trends[self.trend_combo.currentData()]
        target = parse_number(self.target_edit.text())
        self.submit_async(partial(self._save_goal, trend, target), lambda _: None)


class EventDialog(FormDialog):
    """Creates or edits a clinical event."""

    def __init__(
        self, parent: QWidget, jobs: JobRunner, service: PatientService, event: ClinicalEvent
    ) -> None:
        explanation = "It is marked on the time axis of every chart."
        super().__init__(parent, "Event", "Save", explanation, jobs=jobs)
        self._service, self._event = service, event
        kinds = [(name, kind.value) for kind, name in EVENT_NAMES.items()]
        self.kind_combo = self.add_field("What", create_combo_box("What", kinds))
        select_item_by_data(self.kind_combo, event.kind.value)
        self.start_field = self.add_field("On or from", DateField(event.date))
        self.end_field = self.add_field("Until, if it has ended", DateField(event.end_date))
        self.note_edit = self.add_field("Note", QLineEdit(event.note, maxLength=_MAX_NOTE_LENGTH))

    def submit_form(self) -> None:
        """Save the event. Raises `TeqaError` if its start is missing."""
        date, end = self.start_field.get_date(), self.end_field.get_date()
        if date is None:
            raise TeqaError("Give the day on which it happened or began.")
        kind, note = EventKind(self.kind_combo.currentData()), self.note_edit.text().strip()
        event = replace(self._event, kind=kind, date=date, end_date=end, note=note)
        self.submit_async(partial(self._service.save_event, event), lambda _: None)


@dataclass(frozen=True)
class _GoalOrEventItem:
    id: str
    record: Goal | ClinicalEvent | None


class GoalsPanel(QFrame):
    """Lists goals and milestones, with actions to add, edit and delete them."""

    activation_requested = Signal()

    def __init__(
        self,
        session: Session,
        jobs: JobRunner,
        menus: MenuRegistry,
        notifications: NotificationBar,
        visibility: RatingVisibilityFilter,
    ) -> None:
        super().__init__()
        self._session, self._jobs, self._visibility = session, jobs, visibility
        self._show_info = notifications.show_info
        self.record_list: RecordList[_GoalOrEventItem] = RecordList("Goals and events")
        self._empty_label = create_label(
            "Goals and events appear on the charts.", "small", wrap=True
        )
        add = partial(menus.add_action, "Patient", is_enabled=lambda state: state.patient)
        self.goal_action = add("Set a therapy goal…", self._edit_goal, icon="flag-outline")
        self.event_action = add("Add an event…", self._edit_event, icon="calendar-plus")
        self.goal_action.setIconText("Goal…")
        self.event_action.setIconText("Event…")
        self.edit_button = create_button("Edit…", self._edit_selected, "quiet")
        self.delete_button = create_button("Delete", self._delete_selected, "quiet")
        add_row = create_hbox(
            create_action_button(self.goal_action),
            create_action_button(self.event_action),
            spacing=4,
        )
        edit_row = create_hbox(self.edit_button, self.delete_button, None, spacing=0)
        self.setLayout(
            create_vbox(add_row, self._empty_label, self.record_list, edit_row, margin=6, spacing=4)
        )
        set_style_class(self, "card")
        self.record_list.itemSelectionChanged.connect(self._update_buttons)
        self.record_list.itemActivated.connect(self._edit_selected)
        self.set_items((), (), ())

    def set_items(
        self, all_trends: Sequence[Trend], goals: Sequence[Goal], milestones: Sequence[Milestone]
    ) -> None:
        """List the `goals` that have a trend in `all_trends`, followed by the `milestones`."""
        by_key = {trend.key: trend for trend in all_trends}
        rows = [
            (_GoalOrEventItem(goal.id, goal), trend.name, trend.describe_goal_status())
            for goal in goals
            if (trend := by_key.get(goal.trend_key))
        ]
        rows += [
            (
                _GoalOrEventItem(str(item.number), item.event),
                f"{item.number}. {item.name}",
                item.date_range,
            )
            for item in milestones
        ]
        self.record_list.set_rows(rows)
        self.record_list.setVisible(bool(rows))
        self.record_list.setFixedHeight(
            min(len(rows), 4) * max(self.record_list.sizeHintForRow(0), 0) + 4
        )
        self._empty_label.setVisible(not rows)
        self._update_buttons()

    @property
    def _selected_record(self) -> Goal | ClinicalEvent | None:
        return self.record_list.selected_record.record if self.record_list.selected_record else None

    def _update_buttons(self) -> None:
        for widget in (self.edit_button, self.delete_button):
            widget.setVisible(self._selected_record is not None)

    def _edit_selected(self) -> None:
        if isinstance(record := self._selected_record, Goal):
            self._edit_goal(record.trend_key)
        elif record:
            self._edit_event(record)

    @property
    def _service(self) -> PatientService:
        return PatientService(self._session.state.repository)

    def _edit_goal(self, trend_key: str = "") -> None:
        state = self._session.state
        save_goal = partial(self._service.save_goal, state.visit.patient_id)

        def open_dialog(progress: PatientProgress) -> None:
            if numeric := [trend for trend in progress.trends if not trend.is_categorical]:
                key = trend_key or max(numeric, key=lambda trend: trend.is_primary).key
                GoalDialog(self, self._jobs, save_goal, numeric, key).open()
            else:
                self._show_info("Record or rate this patient first, and then set a goal.")

        self.activation_requested.emit()
        hidden = self._visibility.list_hidden_ratings(state.history)
        self._session.submit_storage_job(partial(load_progress, state, hidden), open_dialog)

    def _edit_event(self, event: ClinicalEvent | None = None) -> None:
        self.activation_requested.emit()
        patient_id = self._session.state.visit.patient_id
        event = event or ClinicalEvent(patient_id, EventKind.PROSTHESIS, datetime.date.today())
        EventDialog(self, self._jobs, self._service, event).open()

    def _delete_selected(self) -> None:
        if record := self._selected_record:
            service, submit = self._service, self._session.submit_storage_job
            message = f"The {'goal' if isinstance(record, Goal) else 'event'} was deleted."
            undo = "Undo", partial(submit, partial(service.restore_record, record))
            submit(partial(service.delete_record, record), lambda _: self._show_info(message, undo))
