"""The stacked plots of a take, with zoom, a cursor and a selection."""

from enum import Enum, auto
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QScrollBar

from teqa_gui.audio.recording import Recording
from teqa_gui.jobs import JobContext, JobRunner
from teqa_gui.measures.values import CONNECTED_SPEECH, KNOWN_TEXT_TASKS, Assessment, Task
from teqa_gui.ui.common.plotting import CachedPlotView
from teqa_gui.ui.common.theme import connect_theme_callback
from teqa_gui.ui.common.widgets import (
    create_button,
    create_hbox,
    create_vbox,
    set_accessible_name,
    set_style_class,
)
from teqa_gui.ui.recording.sentence_bar import SentenceBar
from teqa_gui.ui.recording.tracks import (
    AXIS_WIDTH,
    SeverityTrack,
    SpectrogramTrack,
    Track,
    VocalTractTrack,
    WaveformTrack,
)
from teqa_gui.ui.recording.vocal_tract_view import VocalTractView
from teqa_gui.ui.recording.word_bar import WordBar

if TYPE_CHECKING:
    from teqa_gui.ui.recording.plot_data import PlotData, PlotDataSource

_TRACK_STRETCH = (22, 16, 42, 24)
_FULL_LAYOUT_HEIGHT = 390
_TALL_LAYOUT_HEIGHT = 560
_MIN_VIEW_SECONDS = 0.05
_STEPS_PER_SECOND = 1000


class SpectrogramMode(Enum):
    """Spectrogram presets, which differ in window length and frequency range."""

    WIDE = auto()
    NARROW = auto()
    SIGNAL_TYPE = auto()


class Timeline(QFrame):
    """The waveform, severity, spectrogram and vocal-tract tracks. All times are in seconds."""

    selection_changed = Signal()

    def __init__(self, jobs: JobRunner) -> None:
        super().__init__()
        set_style_class(self, "plots").setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        set_accessible_name(self, "Waveform and spectrogram").setAccessibleDescription(
            "The arrow keys move the cursor, and with Shift they select."
        )
        self.duration = self.cursor_time = 0.0
        self.view_range = (0.0, 1.0)
        self.selection: tuple[float, float] | None = None
        self.plot_data: PlotData | None = None
        self._mode = SpectrogramMode.WIDE
        self._anchor = 0.0
        self._annotations: object = None
        self._source: PlotDataSource | None = None
        self._jobs = jobs
        self._is_stale = self._prefer_tract = self._has_curve = False
        self._visible_tracks: list[Track] = []

        self.waveform_track, self.severity_track = WaveformTrack(), SeverityTrack()
        self.spectrogram_track, self.tract_track = SpectrogramTrack(), VocalTractTrack()
        self.tracks: tuple[Track, ...] = (
            self.waveform_track,
            self.severity_track,
            self.spectrogram_track,
            self.tract_track,
        )
        self._grid = pg.GraphicsLayout()
        self.canvas = CachedPlotView(self._grid, "Plots")
        self.canvas.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.canvas.setFocusProxy(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(1)
        for index, track in enumerate(self.tracks):
            self._grid.addItem(track.caption_item, 3 * index, 0)
            self._grid.addItem(track.plot, 3 * index + 1, 0)
            track.plot.setPreferredHeight(0)
            track.view_box.clicked.connect(self.set_cursor_time)
            track.view_box.dragged.connect(self.select_range)
            track.view_box.zoomed.connect(self.zoom_by)
            track.view_box.panned.connect(self._on_panned)
        self.word_bar = WordBar(self.canvas)
        self._grid.addItem(self.word_bar.placeholder, 2, 0)
        self.tract_view = VocalTractView()
        self.sentence_bar = SentenceBar(self.waveform_track)
        self.sentence_bar.sentence_selected.connect(self._on_sentence_selected)
        self._slider = set_accessible_name(QScrollBar(Qt.Orientation.Horizontal), "Time")
        self._slider.valueChanged.connect(lambda step: self._scroll_to(step / _STEPS_PER_SECOND))
        scroll_row = create_hbox(self._slider)
        scroll_row.setContentsMargins(AXIS_WIDTH, 0, AXIS_WIDTH, 0)
        self.swap_button = create_button("", self._on_swap_clicked, "quiet")
        plots = self.sentence_bar, (self.canvas, 1), scroll_row, self.tract_view
        self.setLayout(create_vbox(*plots, create_hbox(self.swap_button, None), spacing=0))
        self._update_layout()
        connect_theme_callback(self, self._apply_theme)

    def reset_plots(self, duration: float = 1.0) -> None:
        """Clear the plots, for a new take of `duration` seconds."""
        self._jobs.cancel_jobs(self)
        self.duration, self._source = duration, None
        self._set_plot_data(None)
        self.spectrogram_track.set_pitch(np.empty(0), np.empty(0))
        self._annotations = None
        self.severity_track.set_data(None)
        self.sentence_bar.reset_marks(duration)
        self.word_bar.reset_words(duration)
        self.set_cursor_time(0)
        self.zoom_to_fit()

    def set_recording(self, recording: Recording) -> None:
        """Compute the plot data of `recording` in the background, then plot it."""

        def create_source(_: JobContext) -> PlotDataSource:
            from teqa_gui.ui.recording.plot_data import PlotDataSource  # slow to import

            return PlotDataSource.from_recording(recording)

        def on_ready(source: PlotDataSource) -> None:
            self._source = source
            self.move_cursor(self.cursor_time)
            self._request_plot_data()

        self._jobs.submit(create_source, owner=self, on_success=on_ready)

    def set_assessment(self, assessment: Assessment | None, pending: Task | None) -> None:
        """Plot the severity curve and analyzed span of `assessment`.

        Space is reserved for the results of the `pending` task, so that the layout does not shift.
        """
        severity = assessment.results.get("severity") if assessment else None
        curve = severity.curve if severity else None
        span = assessment.span if assessment else None
        self._has_curve = curve is not None or (severity is None and pending in CONNECTED_SPEECH)
        self._update_layout()
        self.sentence_bar.reserve_space(bool(pending and pending.spec.passage))
        self.word_bar.set_words(
            assessment.words if assessment else (), is_pending=pending in KNOWN_TEXT_TASKS
        )
        if self._annotations == (annotations := (curve, span, self.duration)):
            return
        self._annotations = annotations
        self.severity_track.set_data(curve)
        self.waveform_track.shade_outside(span, self.duration)

    def set_spectrogram_mode(self, mode: SpectrogramMode) -> None:
        """Recompute the spectrogram with the preset `mode`."""
        self._mode = mode
        self._request_plot_data()

    def set_cursor_time(self, time: float) -> None:
        """Move the cursor to `time` and clear the selection."""
        self.select_range(time, time)

    def select_range(self, anchor: float, end: float) -> None:
        """Select from `anchor` to `end`, and move the cursor to `end`.

        A range under 1/500 of the view (a pixel or two) clears the selection.
        """
        self._anchor, end = (min(max(time, 0.0), self.duration) for time in (anchor, end))
        wide_enough = abs(end - self._anchor) > (self.view_range[1] - self.view_range[0]) / 500
        self.selection = (min(self._anchor, end), max(self._anchor, end)) if wide_enough else None
        for track in self.tracks:
            track.selection_region.setRegion(self.selection or (0, 0))
            track.selection_region.setVisible(wide_enough)
        self.move_cursor(end)
        self.sentence_bar.set_view(self.view_range, self.selection)
        self.selection_changed.emit()

    def move_cursor(self, time: float, *, autoscroll: bool = False) -> None:
        """Move the cursor, keeping the selection. With `autoscroll`, keep it in view."""
        self.cursor_time = time
        for track in self.tracks:
            track.cursor_line.setValue(time)
        self.word_bar.follow_cursor(time)
        areas = self._source.get_areas_at(np.array([time]))[0] if self._source else None
        self.tract_view.set_areas(time, areas)
        if autoscroll and not self.view_range[0] <= time <= self.view_range[1]:
            self._scroll_to(time - 0.1 * (self.view_range[1] - self.view_range[0]))

    def zoom_by(self, factor: float, center: float | None = None) -> None:
        """Scale the visible range by `factor` around `center`, by default the cursor."""
        start, end = self.view_range
        center = min(max(self.cursor_time if center is None else center, start), end)
        factor = max(factor, _MIN_VIEW_SECONDS / (end - start))
        self.set_view(center - (center - start) * factor, center + (end - center) * factor)

    def zoom_to_fit(self) -> None:
        """Show the whole take."""
        self.set_view(0, self.duration)

    def set_view(self, start: float, end: float) -> None:
        """Set the visible range, clamped to the take and to `_MIN_VIEW_SECONDS`."""
        length = min(max(end - start, _MIN_VIEW_SECONDS), self.duration)
        start = min(max(start, 0), self.duration - length)
        self.view_range = start, start + length
        for track in self.tracks:
            track.plot.setXRange(*self.view_range, padding=0)
        self.sentence_bar.set_view(self.view_range, self.selection)
        with QSignalBlocker(self._slider):
            self._slider.setMaximum(round((self.duration - length) * _STEPS_PER_SECOND))
            self._slider.setPageStep(round(length * _STEPS_PER_SECOND))
            self._slider.setValue(round(start * _STEPS_PER_SECOND))
        self._slider.setEnabled(self._slider.maximum() > 0)
        self._request_plot_data()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Move the cursor with the arrow, Home and End keys. Shift extends the selection."""
        step = (self.view_range[1] - self.view_range[0]) / 100
        targets: dict[int, float] = {
            Qt.Key.Key_Left: self.cursor_time - step,
            Qt.Key.Key_Right: self.cursor_time + step,
            Qt.Key.Key_Home: 0.0,
            Qt.Key.Key_End: self.duration,
            Qt.Key.Key_Escape: self.cursor_time,
        }
        if (time := targets.get(event.key())) is None:
            super().keyPressEvent(event)
            return
        extend = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        self.select_range(self._anchor if extend else time, time)
        self.move_cursor(self.cursor_time, autoscroll=True)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Update the layout and recompute the plot data for the new width."""
        self._update_layout()
        self._request_plot_data()

    def _on_swap_clicked(self) -> None:
        self._prefer_tract = not self._prefer_tract
        self._update_layout()

    def _update_layout(self) -> None:
        """Show all tracks if they fit, otherwise either the spectrogram or the vocal tract."""
        fits_all = self.height() >= _FULL_LAYOUT_HEIGHT
        tract, spectrum = fits_all or self._prefer_tract, fits_all or not self._prefer_tract
        self.swap_button.setText("Show the spectrogram" if tract else "Show the vocal tract")
        self.swap_button.setVisible(not fits_all)
        self.tract_view.setVisible(tract)
        self.word_bar.set_line_count(3 if self.height() >= _TALL_LAYOUT_HEIGHT else 2)
        visible = list(compress(self.tracks, (True, spectrum and self._has_curve, spectrum, tract)))
        if visible != self._visible_tracks:
            self._visible_tracks = visible
            for index, (track, stretch) in enumerate(zip(self.tracks, _TRACK_STRETCH, strict=True)):
                track.set_visible(track in visible)
                track.plot.showAxis("bottom", track is visible[-1])
                self._grid.layout.setRowStretchFactor(3 * index + 1, stretch * (track in visible))

    def _on_sentence_selected(self, start: float, end: float) -> None:
        self.select_range(end, start)

    def _on_panned(self, fraction: float) -> None:
        self._scroll_to(self.view_range[0] + fraction * (self.view_range[1] - self.view_range[0]))

    def _scroll_to(self, start: float) -> None:
        self.set_view(start, start + self.view_range[1] - self.view_range[0])

    def _request_plot_data(self) -> None:
        """Run one computation at a time, so that the plots keep updating during a long gesture."""
        self._is_stale = self._jobs.is_busy(self)
        if self._source and not self._is_stale:
            from teqa_gui.dsp.spectrogram import NARROW_BAND_SECONDS, WIDE_BAND_SECONDS
            from teqa_gui.ui.recording.plot_data import Viewport

            columns = max(round((self.width() - 2 * AXIS_WIDTH) * self.devicePixelRatioF()), 50)
            window, max_hz = {
                SpectrogramMode.WIDE: (WIDE_BAND_SECONDS, 5000),
                SpectrogramMode.NARROW: (NARROW_BAND_SECONDS, 5000),
                SpectrogramMode.SIGNAL_TYPE: (0.1, 2000),
            }[self._mode]
            view = Viewport(*self.view_range, columns, window, max_hz)
            source = self._source
            self._jobs.submit(
                lambda _: source.compute_plot_data(view), owner=self, on_success=self._on_computed
            )

    def _on_computed(self, plot_data: PlotData) -> None:
        self._set_plot_data(plot_data)
        if self._is_stale:
            self._request_plot_data()

    def _set_plot_data(self, plot_data: PlotData | None) -> None:
        self.plot_data = plot_data
        for track in (self.waveform_track, self.spectrogram_track, self.tract_track):
            track.set_data(plot_data)

    def _apply_theme(self) -> None:
        for track in self.tracks:
            track.apply_theme()
