"""The guided visit's page: the step list for the clinician and the prompt for the patient."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QShortcut, QShowEvent
from PySide6.QtWidgets import QAbstractButton, QCheckBox, QWidget

from teqa_gui.domain.protocols import GuidedVisitState, ProtocolStep
from teqa_gui.measures.values import Voice
from teqa_gui.ui.common.audio_controller import AudioController
from teqa_gui.ui.common.dialogs import FormDialog
from teqa_gui.ui.common.fields import EnumComboBox
from teqa_gui.ui.common.lists import RecordList
from teqa_gui.ui.common.prompt_view import PromptView
from teqa_gui.ui.common.theme import set_icon
from teqa_gui.ui.common.widgets import (
    ElidedLabel,
    create_button,
    create_frame,
    create_hbox,
    create_label,
    create_vbox,
)
from teqa_gui.ui.recording.guided_visit.controller import GuidedVisitController

_RECORDING_APPEARANCE = "Done", "stop", "The space bar ends it and goes on."
_ADVANCE_APPEARANCES = {  # the button's text, its icon, and the hint
    GuidedVisitState.READY: ("Start", "record", "The space bar starts."),
    GuidedVisitState.LISTENING: ("Listening…", "ear-hearing", "It ends by itself."),
    GuidedVisitState.RECORDING: _RECORDING_APPEARANCE,
    GuidedVisitState.STOPPING: _RECORDING_APPEARANCE,
    GuidedVisitState.FINISHED: ("Score sheet", "arrow-right", "The space bar goes on."),
}


class VoiceTypeDialog(FormDialog):
    """Asks for the voice type before a patient's first guided visit."""

    def __init__(self, parent: QWidget) -> None:
        explanation = "It decides which measures, cut-offs and baseline apply."
        super().__init__(parent, "Which voice will the patient use?", "Begin", explanation)
        self.voice_selector = self.add_field("Voice type", EnumComboBox(Voice))
        self.voice_selector.select_member(Voice.UNKNOWN)


class GuidedVisitPage(QWidget):
    """Displays the state of `controller`, and forwards the clinician's input to it."""

    def __init__(self, controller: GuidedVisitController, audio: AudioController) -> None:
        super().__init__()
        self.controller = controller
        self._flagged_step: ProtocolStep | None = None
        self.step_list: RecordList[ProtocolStep] = RecordList("Steps of the guided visit")
        self.step_list.record_selected.connect(controller.select_step)
        self.group_checkboxes = list(map(self._create_checkbox, controller.run.protocol.groups))
        self.prompt_view = PromptView(audio)
        self.advance_button = create_button("", controller.advance_step, "primary")
        self.advance_button.setMinimumWidth(150)
        self.skip_button = create_button("Skip", controller.skip_step)
        self.redo_button = create_button(
            "Redo the last step", lambda: self._repeat_step(controller.run.previous_step)
        )
        self.retake_button = create_button(
            "Record it again", lambda: self._repeat_step(self._flagged_step), "quiet"
        )
        self.change_task_button = create_button("", self._accept_suggested_task, "quiet")
        self.hint_label, self.warning_label = ElidedLabel("muted"), create_label(wrap=True)
        self._warning_frame = create_frame(
            create_hbox(
                (self.warning_label, 1), self.change_task_button, self.retake_button, margin=8
            ),
            "alert",
        )
        # Reserve space, so that the prompt does not move when a warning appears.
        footer = create_frame(create_vbox(self._warning_frame, None))
        footer.setMinimumHeight(52)
        checkboxes = self.group_checkboxes
        warning_buttons = self.change_task_button, self.retake_button
        for button in (self.skip_button, self.redo_button, *warning_buttons, *checkboxes):
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)

        steps = create_vbox((self.step_list, 1), *checkboxes, margin=8, spacing=4)
        sidebar = create_frame(steps, "card")
        sidebar.setFixedWidth(230)
        buttons = create_hbox(
            self.advance_button, (self.hint_label, 1), self.redo_button, self.skip_button
        )
        content = create_vbox((self.prompt_view, 1), buttons, footer)
        self.setLayout(create_hbox(sidebar, (content, 1)))
        QShortcut(Qt.Key.Key_Space, self, self._on_space_pressed).setAutoRepeat(False)
        controller.changed.connect(self._update_widgets)

    def start_or_resume_visit(self, voice: Voice) -> None:
        """Resume the open visit's run or start one, first asking for `voice` if it is UNKNOWN."""
        if self.controller.is_in_progress:
            self.controller.set_paused(False)
        elif voice is not Voice.UNKNOWN:
            self.controller.start_visit(voice)
        else:
            dialog = VoiceTypeDialog(self)
            selector = dialog.voice_selector
            dialog.accepted.connect(lambda: self.controller.start_visit(selector.selected_member))
            dialog.open()

    def showEvent(self, event: QShowEvent) -> None:
        """Focus the advance button."""
        self.advance_button.setFocus()

    def _create_checkbox(self, group_id: str) -> QCheckBox:
        checkbox = QCheckBox(self.controller.run.protocol.groups[group_id].title)
        checkbox.setChecked(group_id in self.controller.enabled_group_ids)
        checkbox.toggled.connect(partial(self.controller.set_group_enabled, group_id))
        return checkbox

    def _on_space_pressed(self) -> None:
        """Click a button that was focused with Tab, or else advance."""
        widget = self.window().focusWidget()
        if isinstance(widget, QAbstractButton) and widget.focusPolicy() == Qt.FocusPolicy.TabFocus:
            widget.click()
        else:
            self.controller.advance_step()

    def _repeat_step(self, step: ProtocolStep | None) -> None:
        if step:
            self.controller.select_step(step)
            self.advance_button.setFocus()

    def _accept_suggested_task(self) -> None:
        if self._flagged_step:
            self.controller.accept_suggested_task(self._flagged_step)
            self.advance_button.setFocus()

    def _update_widgets(self) -> None:
        if not self.controller.is_active:
            return
        run = self.controller.run
        statuses = {step: self.controller.get_step_status(step) for step in run.enabled_steps}
        rows = [
            (step, step.title, "⚠ " * status.is_retake_advised + status.title)
            for step, status in statuses.items()
        ]
        self.step_list.set_rows(rows)
        self.step_list.select_record(run.current_step)
        self.prompt_view.set_prompt(run.prompt)
        self._update_buttons()

        flagged = [step for step, status in statuses.items() if status.is_retake_advised]
        candidates = (run.current_step, run.previous_step, *reversed(flagged))
        self._flagged_step = step = next((item for item in candidates if item in flagged), None)
        self._warning_frame.setVisible(step is not None)
        if step:
            status = statuses[step]
            self.warning_label.setText(f"{step.title}. {status.title}. {status.detail}")
            self.retake_button.setText("Record it again" if step.task else "Listen again")
            self.retake_button.setVisible(step is not run.current_step)
            self.change_task_button.setVisible(status.suggested_task is not None)
            if status.suggested_task:
                self.change_task_button.setText(f"Change to {status.suggested_task.label}")

    def _update_buttons(self) -> None:
        run = self.controller.run
        text, icon, hint = _ADVANCE_APPEARANCES[run.state]
        if text != self.advance_button.text():
            self.advance_button.setText(text)
            set_icon(self.advance_button, icon, "on_accent")
            self.hint_label.setText(hint)
        self.skip_button.setEnabled(run.current_step is not None)
        can_redo = run.previous_step not in (None, run.current_step)
        self.redo_button.setEnabled(can_redo and not run.is_capturing)
        for button in (self.change_task_button, self.retake_button, *self.group_checkboxes):
            button.setEnabled(not run.is_capturing)
