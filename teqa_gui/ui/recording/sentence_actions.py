"""Menu actions that edit the sentence marks of the current take."""

from functools import partial

from PySide6.QtCore import QObject

from teqa_gui.services.analysis import AnalysisService
from teqa_gui.ui.common.menus import MenuRegistry
from teqa_gui.ui.common.notification_bar import NotificationBar
from teqa_gui.ui.recording.sentence_bar import MIN_SENTENCE_SECONDS
from teqa_gui.ui.recording.timeline import Timeline


class SentenceBoundaryActions(QObject):
    """Adds, removes and resets sentence marks, and syncs the timeline with the analysis."""

    def __init__(
        self,
        timeline: Timeline,
        analysis: AnalysisService,
        menus: MenuRegistry,
        notification_bar: NotificationBar,
    ) -> None:
        super().__init__(timeline)
        self._timeline, self._analysis = timeline, analysis
        self._notification_bar = notification_bar
        self.menu = menu = menus["Take"].addMenu("Sentence marks")
        menus.enable_when(menu, lambda _: analysis.job and analysis.job.take.task.spec.passage)
        add = menu.addAction("Add a mark at the cursor", self._add_mark)
        add.setShortcut("Ctrl+M")
        menus.enable_when(add, lambda _: self._can_add_mark())
        remove = menu.addAction("Remove the mark nearest the cursor", self._remove_mark)
        menus.enable_when(remove, lambda _: analysis.sentence_marks)
        reset = menu.addAction(
            "Use the automatic marks", partial(analysis.set_sentence_marks, None)
        )
        menus.enable_when(
            reset, lambda _: analysis.job and analysis.job.request.sentence_marks is not None
        )
        timeline.sentence_bar.marks_edited.connect(analysis.set_sentence_marks)
        analysis.changed.connect(lambda: timeline.sentence_bar.set_marks(analysis.sentence_marks))

    def _can_add_mark(self) -> bool:
        passage = self._analysis.job.take.task.spec.passage if self._analysis.job else None
        return passage is not None and len(self._analysis.sentence_marks) <= len(passage.sentences)

    def _add_mark(self) -> None:
        marks, time = self._analysis.sentence_marks, self._timeline.cursor_time
        if any(abs(mark - time) < MIN_SENTENCE_SECONDS for mark in marks):
            self._notification_bar.show_info(
                "There is a mark there already. Click in another pause."
            )
        else:
            self._analysis.set_sentence_marks(tuple(sorted((*marks, float(time)))))

    def _remove_mark(self) -> None:
        marks, time = self._analysis.sentence_marks, self._timeline.cursor_time
        nearest = min(marks, key=lambda mark: abs(mark - time))
        self._analysis.set_sentence_marks(tuple(mark for mark in marks if mark != nearest))
