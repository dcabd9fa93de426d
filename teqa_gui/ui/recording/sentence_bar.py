"""Sentence buttons above the plots, and draggable sentence marks on the waveform."""

from functools import partial
from itertools import pairwise

import pyqtgraph as pg
from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QPushButton, QWidget

from teqa_gui.measures.values import Task
from teqa_gui.ui.common.plotting import create_pen
from teqa_gui.ui.common.theme import connect_theme_callback, get_color_scheme
from teqa_gui.ui.common.widgets import create_label, set_style_class
from teqa_gui.ui.recording.tracks import AXIS_WIDTH, Track

_MAX_SENTENCE_COUNT = max(len(task.spec.passage.sentences) for task in Task if task.spec.passage)
MIN_SENTENCE_SECONDS = 0.3
_STEP_SECONDS = 0.05
_DEBOUNCE_MILLISECONDS = 700
_HEIGHT = 20
_HINT = "The arrow keys move its end, and with Shift its start. Its marks can also be dragged."


class _SentenceButton(QPushButton):
    shift_requested = Signal(int, float)
    """Emitted with the index of a mark and the offset to apply (s)."""

    def __init__(self, index: int, parent: QWidget) -> None:
        super().__init__(str(index + 1), parent)
        self._index = index
        set_style_class(self, "sentence").setAccessibleName(f"Sentence {index + 1}")
        self.setToolTip(f"Select sentence {index + 1}.\n{_HINT}")
        self.setCheckable(True)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Move the sentence's end with the arrow keys, or its start with Shift."""
        steps: dict[int, float] = {Qt.Key.Key_Left: -_STEP_SECONDS, Qt.Key.Key_Right: _STEP_SECONDS}
        if step := steps.get(event.key()):
            is_start = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            self.shift_requested.emit(self._index + (0 if is_start else 1), step)
        else:
            super().keyPressEvent(event)


class SentenceBar(QWidget):
    """One button per sentence. Also owns the mark lines, which it adds to `track`."""

    sentence_selected = Signal(float, float)
    marks_edited = Signal(object)
    """Emitted with all marks (s) when the user finishes moving one."""

    def __init__(self, track: Track) -> None:
        super().__init__()
        self.setFixedHeight(_HEIGHT)
        self.marks: tuple[float, ...] = ()
        self._view, self._duration = (0.0, 1.0), 1.0
        self._is_pending = False
        self._selection: tuple[float, float] | None = None
        caption = create_label("Sentence", "small")
        caption.setParent(self)
        caption.setGeometry(0, 0, AXIS_WIDTH + 4, _HEIGHT)
        self.buttons = [_SentenceButton(index, self) for index in range(_MAX_SENTENCE_COUNT)]
        for index, button in enumerate(self.buttons):
            button.clicked.connect(partial(self._select_sentence, index))
            button.shift_requested.connect(self._on_shift_requested)
        self.mark_lines = [pg.InfiniteLine(movable=True) for _ in range(_MAX_SENTENCE_COUNT + 1)]
        for index, line in enumerate(self.mark_lines):
            line.setZValue(20)
            line.addMarker("v", position=1, size=8)
            line.setCursor(Qt.CursorShape.SizeHorCursor)
            line.sigDragged.connect(lambda line, index=index: self._move_mark(index, line.value()))
            line.sigPositionChangeFinished.connect(self._commit_marks)
            track.plot.addItem(line, ignoreBounds=True)
        self._debounce_timer = QTimer(self, singleShot=True, interval=_DEBOUNCE_MILLISECONDS)
        self._debounce_timer.timeout.connect(self._commit_marks)
        connect_theme_callback(self, self._apply_theme)
        self.reset_marks(1.0)

    def reset_marks(self, duration: float) -> None:
        """Remove all marks, for a new take of `duration` seconds."""
        self._debounce_timer.stop()
        self.marks, self._duration = (), duration
        self._update_layout()

    def reserve_space(self, is_pending: bool) -> None:
        """Stay visible without marks while they are pending, so that the layout does not shift."""
        self._is_pending = is_pending
        self.setVisible(is_pending or len(self.marks) > 1)

    def set_marks(self, marks: tuple[float, ...]) -> None:
        """Set the `marks` (s), unless the user is moving one."""
        moving = self._debounce_timer.isActive() or any(line.moving for line in self.mark_lines)
        if marks != self.marks and not moving:
            self.marks = marks
            self._update_layout()

    def set_view(self, view: tuple[float, float], selection: tuple[float, float] | None) -> None:
        """Align the buttons with the timeline's visible range and selection (s)."""
        self._view, self._selection = view, selection
        self._update_layout()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Reposition the buttons."""
        self._update_layout()

    def _select_sentence(self, index: int, *_: object) -> None:
        self.sentence_selected.emit(*self.marks[index : index + 2])

    def _on_shift_requested(self, index: int, seconds: float) -> None:
        self._move_mark(index, self.marks[index] + seconds)
        self._debounce_timer.start()

    def _move_mark(self, index: int, time: float) -> None:
        """Move a mark, clamped between its neighbors. A selected sentence stays selected."""
        marks, intervals = list(self.marks), list(pairwise(self.marks))
        bounds = [-MIN_SENTENCE_SECONDS, *marks, self._duration + MIN_SENTENCE_SECONDS]
        low, high = bounds[index] + MIN_SENTENCE_SECONDS, bounds[index + 2] - MIN_SENTENCE_SECONDS
        if low <= high:
            marks[index] = min(max(float(time), low), high, self._duration)
        self.marks = tuple(marks)
        if self._selection in intervals:
            self._select_sentence(intervals.index(self._selection))
        self._update_layout()

    def _commit_marks(self, *_: object) -> None:
        self._debounce_timer.stop()
        self.marks_edited.emit(self.marks)

    def _update_layout(self) -> None:
        intervals = list(pairwise(self.marks))
        self.reserve_space(self._is_pending)
        for index, line in enumerate(self.mark_lines):
            line.setVisible(index < len(self.marks))
            if index < len(self.marks):
                line.setValue(self.marks[index])
        for index, button in enumerate(self.buttons):
            interval = intervals[index] if index < len(intervals) else (0.0, 0.0)
            left, right = map(self._time_to_x, interval)
            button.setGeometry(left + 1, 0, right - left - 2, _HEIGHT)
            button.setVisible(right - left > 4)
            button.setChecked(interval == self._selection)

    def _time_to_x(self, time: float) -> int:
        start, end = self._view
        fraction = min(max((time - start) / (end - start), 0), 1)
        return AXIS_WIDTH + round(fraction * (self.width() - 2 * AXIS_WIDTH))

    def _apply_theme(self) -> None:
        for line in self.mark_lines:
            line.setPen(create_pen(get_color_scheme().muted, style=Qt.PenStyle.DashLine))
            line.setHoverPen(create_pen(get_color_scheme().text, 3))
