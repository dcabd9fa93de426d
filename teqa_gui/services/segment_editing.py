"""Exclusion and inclusion of intervals of the selected take, with undo."""

from copy import replace

from teqa_gui.domain.segment_choices import Interval, SegmentChoices
from teqa_gui.domain.segment_labels import LabelState, SegmentLabel, list_segment_labels
from teqa_gui.measures.values import Assessment
from teqa_gui.services.analysis import AnalysisService
from teqa_gui.services.events import EventEmitter


class SegmentEditor:
    """Edits the selected take's `SegmentChoices`. Selecting another take clears the undo stack."""

    def __init__(self, analysis: AnalysisService) -> None:
        self.changed = EventEmitter[()]()
        """`labels` changed."""
        self.labels: list[SegmentLabel] = []
        self._analysis = analysis
        self._take_id: str | None = None
        self._last_assessment: Assessment | None = None
        self._undo_stack: list[SegmentChoices] = []
        analysis.changed.connect(self._update_labels)

    @property
    def choices(self) -> SegmentChoices:
        """The selected take's choices."""
        job = self._analysis.job
        return SegmentChoices.from_request(job.request if job else None)

    @property
    def can_undo(self) -> bool:
        """Whether the choices were edited since the take was selected."""
        return bool(self._undo_stack)

    def set_included(self, interval: Interval, is_included: bool) -> None:
        """Include or exclude `interval` (s), whatever any analysis detects there."""
        self._save_choices(self.choices.set_included(interval, is_included))

    def toggle_label(self, label: SegmentLabel) -> None:
        """Reverse an automatic decision, or withdraw a manual one."""
        if label.state in (LabelState.MANUALLY_EXCLUDED, LabelState.MANUALLY_INCLUDED):
            self._save_choices(self.choices.clear_interval(label.interval))
        else:
            self.set_included(label.interval, label.is_excluded)

    def confirm_task(self) -> None:
        """Suppress the take's `wrong_task` finding."""
        self._save_choices(replace(self.choices, is_task_confirmed=True))

    def reset_choices(self) -> None:
        """Withdraw every choice."""
        self._save_choices(SegmentChoices())

    def undo_edit(self) -> None:
        """Restore the choices from before the last edit, if there was one."""
        if self._undo_stack:
            self._analysis.set_segment_choices(self._undo_stack.pop())

    def _save_choices(self, choices: SegmentChoices) -> None:
        if choices != self.choices:
            self._undo_stack.append(self.choices)
            self._analysis.set_segment_choices(choices)

    def _update_labels(self) -> None:
        job = self._analysis.job
        if (take_id := job.take.id if job else None) != self._take_id:
            self._take_id, self._last_assessment, self._undo_stack = take_id, None, []
        # The previous segments stay displayed until a reanalysis has found the new ones.
        if take_id and isinstance(result := self._analysis.get_take_result(take_id), Assessment):
            self._last_assessment = result
        duration = job.take.duration if job else 0.0
        labels = (
            list_segment_labels(self._last_assessment, self.choices, duration) if duration else []
        )
        if labels != self.labels:
            self.labels = labels
            self.changed.emit()
