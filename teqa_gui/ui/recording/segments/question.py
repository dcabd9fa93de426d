"""The question about a take's task or about its first unclear segment."""

from functools import partial

from PySide6.QtWidgets import QWidget

from teqa_gui.domain.display_text import format_interval
from teqa_gui.domain.segment_labels import LabelState, SegmentLabel
from teqa_gui.measures.values import Task
from teqa_gui.services.analysis import AnalysisService
from teqa_gui.services.recording import RecordingService
from teqa_gui.services.segment_editing import SegmentEditor
from teqa_gui.ui.common.player import PlaybackController
from teqa_gui.ui.common.theme import set_icon
from teqa_gui.ui.common.widgets import (
    create_button,
    create_frame,
    create_hbox,
    create_label,
    create_vbox,
)
from teqa_gui.ui.recording.segments.actions import SegmentActions


class SegmentQuestion(QWidget):
    """Asks one question at a time, and is hidden while there is none."""

    def __init__(
        self,
        editor: SegmentEditor,
        analysis: AnalysisService,
        recording_service: RecordingService,
        actions: SegmentActions,
        player: PlaybackController,
    ) -> None:
        super().__init__()
        self._editor, self._analysis, self._recording_service = editor, analysis, recording_service
        self._actions, self._player = actions, player
        self.change_task_button = create_button("", self._change_task)
        self.confirm_task_button = create_button("The task is right", actions.confirm_task, "quiet")
        self._task_frame = create_frame(
            create_vbox(self.change_task_button, self.confirm_task_button, spacing=2)
        )
        self.question_label = create_label(style_class="strong", wrap=True)
        self.play_button = create_button("Play", self._play_segment, "quiet")
        set_icon(self.play_button, "play", "accent")
        self.keep_button = create_button("Keep", partial(self._answer_question, True))
        self.exclude_button = create_button("Exclude", partial(self._answer_question, False))
        buttons = create_hbox(
            self.play_button, self.keep_button, self.exclude_button, None, spacing=4
        )
        hint = create_label("Change is not judged until you answer.", "small", wrap=True)
        self._segment_frame = create_frame(
            create_vbox(self.question_label, buttons, hint, spacing=3)
        )
        self.setLayout(layout := create_vbox(self._task_frame, self._segment_frame))
        layout.setContentsMargins(0, 4, 0, 0)
        analysis.changed.connect(self._update_widgets)
        self.hide()

    @property
    def _suggested_task(self) -> Task | None:
        job, assessment = self._analysis.job, self._analysis.assessment
        return assessment.suggested_task if job and job.should_persist and assessment else None

    def _list_unclear_labels(self) -> list[SegmentLabel]:
        return [label for label in self._editor.labels if label.state is LabelState.UNCLEAR]

    def _change_task(self) -> None:
        if (job := self._analysis.job) and (task := self._suggested_task):
            self._recording_service.change_task(job.take, task)

    def _play_segment(self) -> None:
        self._player.play_interval(self._list_unclear_labels()[0].interval)

    def _answer_question(self, is_patient: bool) -> None:
        self._actions.set_included(self._list_unclear_labels()[0].interval, is_patient)

    def _update_widgets(self) -> None:
        task, labels = self._suggested_task, self._list_unclear_labels()
        if task:
            self.change_task_button.setText(f"Change to {task.label}")
        elif labels:
            times = format_interval(*labels[0].interval)
            self.question_label.setText(f"Is this the patient? {times}")
        self._task_frame.setVisible(task is not None)
        self._segment_frame.setVisible(task is None)
        self.setVisible(bool(task or labels))
