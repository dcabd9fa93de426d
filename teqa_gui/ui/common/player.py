"""Playback of the selected take, shared by all tabs."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from teqa_gui.audio.recording import Recording
from teqa_gui.measures.timeline import Timeline
from teqa_gui.ui.common.context import AppContext
from teqa_gui.ui.common.theme import set_icon


class PlaybackController(QObject):
    """Provides the Play/Stop action and reports the playback position."""

    position_changed = Signal(float)
    """Emitted with the playback position, in s from the start of the take."""

    def __init__(self, context: AppContext) -> None:
        super().__init__(context.window)
        self._context, self._audio = context, context.audio_controller
        self._offset: float | None = None
        self._timeline = Timeline()
        self._take_id: str | None = None
        self.get_interval: Callable[[], tuple[float, float] | None] = lambda: None
        """Returns the (start, end) in s to play, or None for the whole take."""
        self.play_action = context.menus.add_action(
            "Take",
            "Play",
            self._toggle_playback,
            key="Ctrl+Space",
            is_enabled=lambda state: state.take and not self._audio.capture,
        )
        self._audio.stream_polled.connect(self._emit_position)
        self._audio.state_changed.connect(self._update_state)
        context.session.changed.connect(self._update_state)
        self._update_state()

    def start_playback(
        self, recording: Recording, offset: float, timeline: Timeline | None = None
    ) -> None:
        """Play `recording`, which starts `offset` s into the take, as spliced by `timeline`."""
        self._audio.start_playback(recording)
        self._offset, self._timeline = offset, timeline or Timeline()

    def play_interval(self, interval: tuple[float, float] | None) -> None:
        """Play `interval` (s) of the selected take, or all of it for None."""
        if job := self._context.analysis_service.job:
            start, end = interval or (0.0, job.take.duration)
            self._context.jobs.submit(
                lambda _: job.load_recording().slice_interval(start, end),
                owner=self,
                replace_key="load",
                on_success=lambda recording: self.start_playback(recording, start),
            )

    def _toggle_playback(self) -> None:
        if self._audio.playback:
            self._audio.stop_stream()
        else:
            self.play_interval(self.get_interval())

    def _emit_position(self) -> None:
        if (playback := self._audio.playback) and self._offset is not None:
            self.position_changed.emit(self._timeline.to_source(self._offset + playback.position))

    def _update_state(self) -> None:
        take = self._context.session.state.take
        if (take_id := take.id if take else None) != self._take_id:
            self._take_id = take_id
            self._context.jobs.cancel_jobs(self)
            self._audio.stop_playback()
        if not self._audio.playback:
            self._offset = None
        self.play_action.setText("Stop" if self._audio.playback else "Play")
        set_icon(self.play_action, "stop" if self._audio.playback else "play")
