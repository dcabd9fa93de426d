"""The practice view, which captures audio while visible and stores none of it."""

import math
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QCheckBox, QWidget

from teqa_gui.audio.streams import Capture, CaptureReader
from teqa_gui.jobs import JobQueueId
from teqa_gui.measures.values import ALARYNGEAL
from teqa_gui.services.session import Session
from teqa_gui.ui.common.audio_controller import AudioController
from teqa_gui.ui.common.widgets import create_button, create_hbox, create_label, create_vbox
from teqa_gui.ui.recording.practice.live_plot import HISTORY_SECONDS, LivePlot, LivePlotSpec

if TYPE_CHECKING:
    from teqa_gui.measures.streaming import LiveFrame, StreamingAnalyzer

# In the order of the fields of `LiveFrame`.
_PLOT_SPECS = (
    LivePlotSpec("Level", "dB, relative", (-70, 0), (-30, -15), math.inf),
    LivePlotSpec("Pitch", "Hz", (40, 1500), (90, 160), 30),
    LivePlotSpec("CPPS", "dB", (0, 30), (12, 22), math.inf),
)
_HINT = "Nothing is recorded. Level is not sound pressure: keep the microphone at one distance."
_POLL_MILLISECONDS, _READOUT_MILLISECONDS = 10, 250


class PracticePage(QWidget):
    """Live plots of level, F0 and CPPS."""

    changed = Signal()
    """Emitted when the page is opened or closed."""

    def __init__(self, session: Session, audio: AudioController) -> None:
        super().__init__()
        self._session, self._jobs, self._audio = session, session.jobs, audio
        self.is_open = False
        self.frames: deque[LiveFrame] = deque()
        self.plots: list[LivePlot] = []
        self._capture: Capture | None = None
        self._source: tuple[CaptureReader, StreamingAnalyzer] | None = None
        self.pause_button = create_button("", self._on_pause_clicked, "primary")
        self.pause_button.setMinimumWidth(96)
        self._poll_timer, self._readout_timer = (
            QTimer(self, interval=interval, timerType=Qt.TimerType.PreciseTimer)
            for interval in (_POLL_MILLISECONDS, _READOUT_MILLISECONDS)
        )
        self._poll_timer.timeout.connect(self._poll_capture)
        self._readout_timer.timeout.connect(partial(self._update_plots, LivePlot.update_readout))
        audio.state_changed.connect(self._on_audio_changed)
        session.clinic_changed.connect(self._close_if_locked)

    def set_open(self, is_open: bool) -> None:
        """Open or close the page, building its widgets on first use."""
        if is_open and not self.plots:
            self._build_widgets()
        self.is_open = is_open
        self.changed.emit()

    def showEvent(self, event: QShowEvent) -> None:
        """Start the capture."""
        self.pause_button.setFocus()
        self._start_capture()

    def hideEvent(self, event: QHideEvent) -> None:
        """Stop the capture."""
        self._stop_capture()

    def _build_widgets(self) -> None:
        """Create the plots. Deferred until first use to shorten application startup."""
        self.plots = [LivePlot(spec) for spec in _PLOT_SPECS]
        self.plot_checkboxes = [QCheckBox(spec.name) for spec in _PLOT_SPECS]
        for checkbox, plot in zip(self.plot_checkboxes, self.plots, strict=True):
            checkbox.setChecked(True)
            checkbox.toggled.connect(plot.setVisible)
        controls = create_hbox(
            self.pause_button,
            (create_label(_HINT, "small", wrap=True), 1),
            *self.plot_checkboxes,
            spacing=12,
        )
        self.setLayout(create_vbox(*((plot, 1) for plot in self.plots), controls))
        self._on_audio_changed()

    def _close_if_locked(self) -> None:
        if not self._session.clinic:
            self.set_open(False)

    def _on_pause_clicked(self) -> None:
        if self._capture:
            self._stop_capture()
        else:
            self._start_capture()

    def _stop_capture(self) -> None:
        if self._capture:
            self._audio.stop_stream()

    def _start_capture(self) -> None:
        audio = self._audio
        if not audio.check_microphone():
            return
        audio.start_capture(keep_samples=False)
        self._capture = capture = audio.capture
        self._on_audio_changed()
        self.frames.clear()
        self._update_plots(LivePlot.set_data)
        alaryngeal = self._session.state.latest_voice in ALARYNGEAL

        def on_ready(analyzer: StreamingAnalyzer) -> None:
            if capture:
                self._source = capture.create_reader(), analyzer
                self._poll_timer.start()
                self._readout_timer.start()

        self._jobs.submit(lambda _: _create_analyzer(alaryngeal), owner=self, on_success=on_ready)

    def _on_audio_changed(self) -> None:
        if self._capture and self._capture.is_stopped:
            self._jobs.cancel_jobs(self)
            self._capture = self._source = None
            self._poll_timer.stop()
            self._readout_timer.stop()
        self.pause_button.setText("Pause" if self._capture else "Resume")

    def _poll_capture(self) -> None:
        """Submit one chunk at a time, so that a slow computer gets larger chunks, not more lag."""
        if self._source and not self._jobs.is_busy(self):
            reader, analyzer = self._source
            if chunk := reader.read_pending():
                self._jobs.submit(
                    lambda _: analyzer.process_block(chunk),
                    queue=JobQueueId.CAPTURE,
                    owner=self,
                    on_success=self._on_frames_ready,
                )

    def _on_frames_ready(self, frames: list[LiveFrame]) -> None:
        if frames:
            self.frames.extend(frames)
            while self.frames[0].time < frames[-1].time - HISTORY_SECONDS:
                self.frames.popleft()
            self._update_plots(LivePlot.set_data)

    def _update_plots(self, update: Callable[[LivePlot, np.ndarray, np.ndarray], None]) -> None:
        times, *columns = np.array(self.frames).reshape(-1, 1 + len(self.plots)).T
        for plot, values in zip(self.plots, columns, strict=True):
            update(plot, times - times[-1:], values)


def _create_analyzer(alaryngeal: bool) -> StreamingAnalyzer:
    from teqa_gui.measures.streaming import StreamingAnalyzer  # slow to import

    return StreamingAnalyzer(alaryngeal=alaryngeal)
