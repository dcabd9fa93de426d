"""The toolbar and menu actions for the plots."""

from functools import partial

from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QWidget

from teqa_gui.services.analysis import AnalysisService
from teqa_gui.ui.common.menus import MenuRegistry
from teqa_gui.ui.common.notification_bar import NotificationBar
from teqa_gui.ui.common.player import PlaybackController
from teqa_gui.ui.common.widgets import create_action_button, create_hbox, create_icon_button
from teqa_gui.ui.recording.sentence_actions import SentenceBoundaryActions
from teqa_gui.ui.recording.timeline import SpectrogramMode, Timeline

_END_MARGIN_SECONDS = 0.1


class PlotToolbar(QWidget):
    """Playback, analysis, spectrogram and zoom actions for a timeline."""

    def __init__(
        self,
        timeline: Timeline,
        player: PlaybackController,
        analysis: AnalysisService,
        menus: MenuRegistry,
        notification_bar: NotificationBar,
    ) -> None:
        super().__init__()
        self._timeline, self._analysis = timeline, analysis
        player.get_interval = self._get_playback_range
        add = partial(menus.add_action, is_enabled=lambda _: analysis.job)
        self.analyze_action = add(
            "Take", "Analyse selection", self._analyze_selection, key="Ctrl+Return"
        )
        add("Take", "Analyse again", analysis.reanalyze_take, key="F5")
        cancel_action = add("Take", "Cancel the analysis", analysis.revert_to_stored, key="Ctrl+.")
        menus.enable_when(cancel_action, lambda _: analysis.is_analyzing)
        self.sentence_actions = SentenceBoundaryActions(timeline, analysis, menus, notification_bar)
        self.narrow_action = add("View", "Narrow band", self._on_mode_changed, key="Ctrl+B")
        self.narrow_action.setToolTip(
            "Narrow band shows harmonics; wide band shows pulses and formants"
        )
        self.harmonics_action = add("View", "Harmonics, for the signal type", self._on_mode_changed)
        self.harmonics_action.setIconText("Show harmonics")
        self.harmonics_action.setToolTip(
            "The spectrogram on which the signal type is judged: a 100 ms window"
        )
        mode_group = QActionGroup(self)
        mode_group.setExclusionPolicy(QActionGroup.ExclusionPolicy.ExclusiveOptional)
        for action in (self.narrow_action, self.harmonics_action):
            mode_group.addAction(action).setCheckable(True)
        self.zoom_actions = [
            add("View", text, callback, key=key, icon=icon)
            for text, callback, key, icon in (
                ("Zoom in", partial(timeline.zoom_by, 0.5), "Ctrl+=", "magnify-plus-outline"),
                ("Zoom out", partial(timeline.zoom_by, 2), "Ctrl+-", "magnify-minus-outline"),
                ("Zoom to the selection", self._zoom_to_selection, "Ctrl+E", "magnify-scan"),
                ("Show the whole take", timeline.zoom_to_fit, "Ctrl+0", "arrow-expand-horizontal"),
            )
        ]
        play, analyze = (
            create_action_button(action, "quiet")
            for action in (player.play_action, self.analyze_action)
        )
        buttons = map(create_icon_button, (self.narrow_action, *self.zoom_actions))
        self.setLayout(create_hbox(play, analyze, None, *buttons, spacing=0))
        for action in (self.analyze_action, self.zoom_actions[2]):
            menus.enable_when(action, lambda _: analysis.job and timeline.selection)
        timeline.selection_changed.connect(menus.update_actions)

    def _analyze_selection(self) -> None:
        self._analysis.analyze_selection(self._timeline.selection)

    def _zoom_to_selection(self) -> None:
        if self._timeline.selection:
            self._timeline.set_view(*self._timeline.selection)

    def _on_mode_changed(self) -> None:
        mode = SpectrogramMode.NARROW if self.narrow_action.isChecked() else SpectrogramMode.WIDE
        self._timeline.set_spectrogram_mode(
            SpectrogramMode.SIGNAL_TYPE if self.harmonics_action.isChecked() else mode
        )

    def _get_playback_range(self) -> tuple[float, float] | None:
        """Return the range to play (s), or None for the whole take, as when plots are hidden."""
        timeline = self._timeline
        if not timeline.isVisible():
            return None
        if timeline.selection or timeline.cursor_time > timeline.duration - _END_MARGIN_SECONDS:
            return timeline.selection
        return timeline.cursor_time, timeline.duration
