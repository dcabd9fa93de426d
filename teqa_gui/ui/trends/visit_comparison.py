"""Side-by-side comparison of two visits, with level-matched playback."""

from collections.abc import Sequence
from functools import partial

import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtWidgets import QFrame, QGridLayout, QWidget

from teqa_gui.domain.display_text import format_microphone_name
from teqa_gui.domain.entities import VisitAggregate
from teqa_gui.domain.trends.take_groups import TakeGroup
from teqa_gui.domain.trends.trend import Trend
from teqa_gui.domain.trends.visit_comparison import (
    compare_visits,
    find_best_take_group,
    list_comparable_tasks,
)
from teqa_gui.formatting import format_short_date, join_with_separator
from teqa_gui.jobs import JobRunner
from teqa_gui.measures.values import Task
from teqa_gui.services.session import Session
from teqa_gui.services.trends import SPECTROGRAM_MAX_HZ, ComparisonClip, load_comparison_clips
from teqa_gui.ui.common.audio_controller import AudioController
from teqa_gui.ui.common.plotting import (
    CachedPlotView,
    apply_axis_style,
    create_pen,
    create_plot_item,
)
from teqa_gui.ui.common.theme import connect_theme_callback, get_color_scheme, set_icon
from teqa_gui.ui.common.widgets import (
    ElidedLabel,
    clear_layout,
    create_button,
    create_combo_box,
    create_frame,
    create_hbox,
    create_label,
    create_scroll_area,
    create_vbox,
    select_item_by_data,
    set_style_class,
)

_MAX_KHZ = SPECTROGRAM_MAX_HZ / 1000


class _ComparisonPane(QFrame):
    """The visit selector, play button and spectrogram of one visit."""

    def __init__(self, letter: str, on_play: partial[None]) -> None:
        super().__init__()
        self._letter = letter
        self._is_playing: bool | None = None
        self.audio: ComparisonClip | None = None
        self.visit_combo = create_combo_box(f"Visit {letter}")
        self.play_button = create_button("", on_play)
        self.details_label = ElidedLabel("small")
        self._plot, self._image = create_plot_item(), pg.ImageItem()
        self._cursor = pg.InfiniteLine()
        self._plot.addItem(self._image)
        self._plot.addItem(self._cursor)
        self._plot.setYRange(0, _MAX_KHZ, padding=0)
        self._canvas = CachedPlotView(self._plot, f"Spectrogram of {letter}")
        header = create_hbox(
            create_label(letter, "heading"), (self.visit_combo, 1), self.play_button
        )
        caption = create_hbox(
            (self.details_label, 1), create_label("Up: kHz · Across: seconds", "small")
        )
        self.setLayout(create_vbox(header, caption, (self._canvas, 1), margin=10, spacing=4))
        connect_theme_callback(set_style_class(self, "card"), self._apply_theme)
        self.set_audio(None)

    def set_audio(self, audio: ComparisonClip | None) -> None:
        """Display the spectrogram of `audio`, or clear it if None."""
        self.audio = audio
        self.play_button.setEnabled(audio is not None)
        self._image.clear()
        if audio:
            self._image.setImage(audio.spectrogram, levels=(0, 1))
            self._image.setRect(QRectF(0, 0, audio.recording.duration, _MAX_KHZ))
            self._plot.setXRange(0, audio.recording.duration, padding=0)
        self.set_position(None)

    def set_position(self, seconds: float | None) -> None:
        """Move the playback cursor to `seconds`. None means that playback has stopped."""
        self._cursor.setVisible(seconds is not None)
        self._cursor.setValue(seconds or 0)
        if self._is_playing != (is_playing := seconds is not None):
            self._is_playing = is_playing
            self.play_button.setText("Stop" if is_playing else f"Play {self._letter}")
            set_icon(self.play_button, "stop" if is_playing else "play")

    def _apply_theme(self) -> None:
        colors = get_color_scheme()
        self._image.setColorMap(pg.ColorMap([0, 1], [colors.surface, colors.text]))
        self._cursor.setPen(create_pen(colors.warning, 2))
        apply_axis_style(self._plot)


class VisitComparisonView(QWidget):
    """Compares the recordings and results of one task at two visits, A and B."""

    def __init__(self, session: Session, jobs: JobRunner, audio: AudioController) -> None:
        super().__init__()
        self._session, self._jobs, self._audio = session, jobs, audio
        self._history: Sequence[VisitAggregate] = ()
        self._trends: Sequence[Trend] = ()
        self._loaded_spans: object = None
        self._playing: tuple[_ComparisonPane, object, float] | None = None
        """The playing pane, its playback stream, and the start offset in the take (s)."""
        self.task_combo = create_combo_box("Task")
        self.pane_a, self.pane_b = (
            _ComparisonPane(letter, partial(self._toggle_playback, letter)) for letter in "AB"
        )
        self.table_layout = QGridLayout()
        self.table_layout.setHorizontalSpacing(18)
        self.table_layout.setVerticalSpacing(4)
        self.table_layout.setColumnStretch(3, 1)
        hint = "Both play equally loud. Switching carries on from the same place in the take."
        header = create_hbox(self.task_combo, (create_label(hint, "muted", wrap=True), 1))
        panes = create_hbox((self.pane_a, 1), (self.pane_b, 1))
        table = create_scroll_area(create_vbox(self.table_layout, None), "Results side by side")
        card = create_frame(create_vbox(table, margin=10), "card")
        self.setLayout(create_vbox(header, (panes, 1), (card, 1)))
        self.task_combo.activated.connect(self._populate_visits)
        for pane in (self.pane_a, self.pane_b):
            pane.visit_combo.activated.connect(self._update_comparison)
        audio.stream_polled.connect(self._update_cursors)
        audio.state_changed.connect(self._update_cursors)

    def set_history(self, history: Sequence[VisitAggregate], trends: Sequence[Trend]) -> None:
        """Offer the tasks and visits of `history`, preserving the current selection."""
        self._history, self._trends = history, trends
        previous = self.task_combo.currentData()
        self.task_combo.clear()
        for task in list_comparable_tasks(history):
            self.task_combo.addItem(task.label, task.value)
        select_item_by_data(self.task_combo, previous)
        self._populate_visits()

    def _populate_visits(self) -> None:
        task = self.task_combo.currentData()
        visits = [
            item.visit for item in self._history if task and find_best_take_group(item, Task(task))
        ]
        for pane, default in ((self.pane_a, 0), (self.pane_b, len(visits) - 1)):
            previous = pane.visit_combo.currentData()
            pane.visit_combo.clear()
            for visit in visits:
                pane.visit_combo.addItem(format_short_date(visit.date), visit.id)
            index = pane.visit_combo.findData(previous)
            pane.visit_combo.setCurrentIndex(default if index < 0 else index)
        self._update_comparison()

    def _get_take_group(self, pane: _ComparisonPane) -> TakeGroup | None:
        matches = (
            item for item in self._history if item.visit.id == pane.visit_combo.currentData()
        )
        return next(
            (find_best_take_group(item, Task(self.task_combo.currentData())) for item in matches),
            None,
        )

    def _update_comparison(self) -> None:
        a, b = self._get_take_group(self.pane_a), self._get_take_group(self.pane_b)
        for pane, group in ((self.pane_a, a), (self.pane_b, b)):
            pane.details_label.setText(_format_details(group) if group else "")
        clear_layout(self.table_layout)
        if a and b:
            self._populate_table(a, b)
        spans = [
            (item.latest_take.id, item.analyses[-1].assessment.span)
            for item in (a, b)
            if item is not None
        ]
        if spans != self._loaded_spans:
            self._loaded_spans = spans
            self._set_audio([None, None])
            self._jobs.cancel_jobs(self)
            if spans:
                state = self._session.state
                self._jobs.submit(
                    lambda _: load_comparison_clips(state, spans),
                    owner=self,
                    on_success=self._set_audio,
                )

    def _populate_table(self, a: TakeGroup, b: TakeGroup) -> None:
        for index, title in enumerate(("", "A", "B", "Change at the later visit")):
            self.table_layout.addWidget(create_label(title, "small"), 0, index)
        for row_index, item in enumerate(compare_visits(self._trends, a, b), 1):
            trend = item.trend
            name = create_label(
                join_with_separator(trend.name[:60], trend.source if trend.is_rating else "")
            )
            self.table_layout.addWidget(
                set_style_class(name, "strong" if trend.is_primary else ""), row_index, 0
            )
            for index, text in enumerate((*item.values, item.description), 1):
                self.table_layout.addWidget(create_label(text), row_index, index)

    def _set_audio(self, clips: Sequence[ComparisonClip | None]) -> None:
        if self._playing:
            self._audio.stop_playback()
        self.pane_a.set_audio(clips[0])
        self.pane_b.set_audio(clips[1])

    def _get_position_seconds(self) -> float:
        playback = self._audio.playback
        return self._playing[2] + playback.position if self._playing and playback else 0.0

    def _toggle_playback(self, letter: str) -> None:
        pane, controller = self.pane_a if letter == "A" else self.pane_b, self._audio
        playing = self._playing[0] if self._playing else None
        if playing is pane:
            controller.stop_playback()
        elif pane.audio:
            recording = pane.audio.recording
            fraction = (
                self._get_position_seconds() / playing.audio.recording.duration
                if playing and playing.audio
                else 0
            )
            start = fraction * recording.duration
            controller.start_playback(recording.slice_interval(start, recording.duration))
            self._playing = (pane, controller.playback, start) if controller.playback else None
            self._update_cursors()

    def _update_cursors(self) -> None:
        if self._playing and self._playing[1] is not self._audio.playback:
            self._playing = None
        for pane in (self.pane_a, self.pane_b):
            pane.set_position(
                self._get_position_seconds() if self._playing and self._playing[0] is pane else None
            )


def _format_details(group: TakeGroup) -> str:
    take = group.latest_take
    warning = "Poor recording" if group.has_quality_error else ""
    return join_with_separator(
        warning, take.voice.label, format_microphone_name(take.microphone), group.pooling_label
    )
