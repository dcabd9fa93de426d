"""Dialog that plays a take's matching-pursuit reconstruction and residual."""

from copy import replace
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QDialog, QWidget

from teqa_gui.audio.recording import Recording
from teqa_gui.errors import TeqaError
from teqa_gui.jobs import JobRunner
from teqa_gui.measures.excerpt import Excerpt
from teqa_gui.measures.measure import Withheld
from teqa_gui.services.analysis import AnalysisService
from teqa_gui.services.analysis_queue import AnalysisJob
from teqa_gui.ui.common.audio_controller import AudioController
from teqa_gui.ui.common.player import PlaybackController
from teqa_gui.ui.common.plotting import (
    CachedPlotView,
    apply_axis_style,
    create_pen,
    create_plot_item,
)
from teqa_gui.ui.common.theme import connect_theme_callback, get_color_scheme, set_icon
from teqa_gui.ui.common.widgets import (
    create_button,
    create_hbox,
    create_label,
    create_vbox,
    resize_within_parent,
)

_TITLE = "A simplified copy of the voice"
_DESCRIPTION = (
    "TEQA rebuilds the speech from short pure tones (matching pursuit). A clear voice needs few, "
    "so its curve rises quickly. What is left over is mostly noise, played louder than it is."
)
_SIGNALS = ("Original", "Copy", "Left over")
_RESIDUAL_PEAK = 0.5  # relative to the peak of the original


@dataclass(frozen=True, eq=False)
class _DecompositionData:
    excerpt: Excerpt
    recordings: dict[str, Recording]
    atom_rates: np.ndarray
    energy_fractions: np.ndarray


class PursuitDialog(QDialog):
    """Plays the decomposition of the current take and plots its energy-capture curve.

    One instance is reused, and it updates when the current take changes.
    """

    def __init__(
        self,
        parent: QWidget,
        jobs: JobRunner,
        analysis: AnalysisService,
        audio: AudioController,
        player: PlaybackController,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(_TITLE)
        self._jobs, self._analysis, self._audio, self._player = jobs, analysis, audio, player
        self._job: AnalysisJob | None = None
        self._data: _DecompositionData | None = None
        self.status_label = create_label(wrap=True)
        self.play_buttons = {
            name: create_button(name, partial(self._play_signal, name)) for name in _SIGNALS
        }
        for play_button in self.play_buttons.values():
            set_icon(play_button, "play")
        self._stop_button = create_button("Stop", audio.stop_playback, "quiet")
        self._plot = create_plot_item()
        self._plot.setYRange(0, 100, padding=0.03)
        self.curve = pg.PlotCurveItem(antialias=True)
        self._plot.addItem(self.curve)
        self._canvas = CachedPlotView(self._plot, "Energy-capture curve")
        buttons = create_hbox(
            *self.play_buttons.values(),
            self._stop_button,
            None,
            create_button("Close", self.reject),
        )
        header = create_label(_TITLE, "heading"), create_label(_DESCRIPTION, "muted", wrap=True)
        self.setLayout(
            create_vbox(
                *header, (self._canvas, 1), self.status_label, buttons, margin=20, spacing=10
            )
        )
        resize_within_parent(self, parent, 620, 480)
        connect_theme_callback(self, self._apply_theme)
        self.finished.connect(audio.stop_playback)
        analysis.changed.connect(self._on_analysis_changed)
        audio.state_changed.connect(self._update_buttons)

    def showEvent(self, event: QShowEvent) -> None:
        """Start decomposing the current take."""
        super().showEvent(event)
        self._on_analysis_changed()

    def _on_analysis_changed(self) -> None:
        job = self._analysis.job if self.isVisible() else None
        if job is not self._job:
            self._job, self._data = job, None
            self.curve.setData([], [])
            self.status_label.setText("Taking the speech apart…")
            self._jobs.cancel_jobs(self)
            self._update_buttons()
            if job:
                self._jobs.submit(
                    lambda _: _decompose_take(job),
                    owner=self,
                    on_success=self._on_decomposed,
                    on_error=lambda error: self.status_label.setText(str(error)),
                )
            elif self.isVisible():
                self.reject()

    def _on_decomposed(self, data: _DecompositionData) -> None:
        self._data, rates, energy = data, data.atom_rates, data.energy_fractions
        self.curve.setData(rates, 100 * energy)
        self._plot.setXRange(0, rates[-1], padding=0.02)
        self.status_label.setText(
            f"{rates[-1]:,} tones a second capture {energy[-1]:.1%} of the speech’s energy."
        )
        self._update_buttons()

    def _play_signal(self, name: str) -> None:
        if self._data:
            excerpt = self._data.excerpt
            self._player.start_playback(
                self._data.recordings[name], excerpt.span[0], excerpt.timeline
            )

    def _update_buttons(self) -> None:
        for play_button in self.play_buttons.values():
            play_button.setEnabled(self._data is not None)
        self._stop_button.setEnabled(self._audio.playback is not None)

    def _apply_theme(self) -> None:
        apply_axis_style(self._plot)
        self._plot.setLabel(
            "bottom", "Tones for each second of speech", color=get_color_scheme().muted
        )
        self._plot.setLabel("left", "Energy captured, %", color=get_color_scheme().muted)
        self._plot.getAxis("bottom").enableAutoSIPrefix(False)
        self.curve.setPen(create_pen(get_color_scheme().accent, 2))


def _decompose_take(job: AnalysisJob) -> _DecompositionData:
    from teqa_gui.measures.features.pursuit_decomposition import decompose_excerpt  # slow to import

    excerpt = job.get_excerpt()
    try:
        result = decompose_excerpt(excerpt)
    except Withheld as reason:
        raise TeqaError(str(reason)) from None
    samples = result.residual.samples
    gain = max(1, _RESIDUAL_PEAK * np.abs(excerpt.samples).max() / (np.abs(samples).max() + 1e-9))
    amplified = replace(result.residual, samples=gain * samples)
    signals = Recording(excerpt.samples, excerpt.rate), result.reconstruction, amplified
    return _DecompositionData(
        excerpt, dict(zip(_SIGNALS, signals, strict=True)), *result.capture_curve
    )
