"""The window of a listening session, which identifies no stimulus and shows no record."""

from functools import partial
from typing import Any

from PySide6.QtGui import QCloseEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QProgressBar, QPushButton, QWidget

from teqa_gui.audio.streams import Playback
from teqa_gui.services.listening import ListeningSession, ListeningState
from teqa_gui.ui.common.audio_controller import AudioController
from teqa_gui.ui.common.exclusive_window import ExclusiveWindow
from teqa_gui.ui.common.qt_dispatcher import connect_until_destroyed
from teqa_gui.ui.common.widgets import (
    create_button,
    create_frame,
    create_hbox,
    create_label,
    create_vbox,
    set_accessible_name,
)


class ListeningWindow[Test: ListeningSession[Any, Any]](ExclusiveWindow):
    """Plays the stimuli of `test`, and enables `rating_input` once each has been heard.

    A subclass implements `_reset_input` and `_get_response`, and calls `_update_controls` last.
    """

    TRIAL_NOUN = "Recording"
    COMPLETION_TEXT = "Your answers are saved."

    def __init__(
        self,
        test: Test,
        audio_controller: AudioController,
        rating_input: QWidget,
        question: str,
        instructions: str,
    ) -> None:
        super().__init__("Listening")
        self.test, self._audio_controller, self.rating_input = test, audio_controller, rating_input
        self._playback: Playback | None = None
        self.trial_label = create_label("Getting ready…", "muted")
        self.error_label = create_label(style_class="warning", wrap=True)
        self._progress_bar = QProgressBar(textVisible=False, maximum=0)
        set_accessible_name(self._progress_bar, "Progress")
        self._question_label = create_label(question, "title")
        self._help_label = create_label(instructions, "muted", wrap=True)
        self.play_button = create_button("Play", self._play_trial)
        self.skip_button = create_button("Pass over", partial(self._save_response, None), "quiet")
        self.next_button = create_button(
            "Next", lambda: self._save_response(self._get_response()), "primary"
        )
        self.close_button = create_button("Stop for now", self.close, "quiet")
        widgets = (
            self.trial_label,
            self._progress_bar,
            self._question_label,
            self._help_label,
            self.rating_input,
            self.error_label,
        )
        buttons = create_hbox(self.play_button, None, self.skip_button, self.next_button)
        card = create_frame(create_vbox(*widgets, buttons, margin=28, spacing=18), "card")
        card.setFixedWidth(760)
        card_row, close_row = create_hbox(None, card, None), create_hbox(None, self.close_button)
        self.setLayout(create_vbox(None, card_row, None, close_row, margin=16))
        self._add_shortcuts(self.play_button, "P", "F5")
        self._add_shortcuts(self.next_button, "Return", "Enter")
        audio_controller.state_changed.connect(self._on_audio_changed)
        connect_until_destroyed(self, test.changed, self._update_controls)
        connect_until_destroyed(self, test.trial_loaded, self._on_trial_loaded)

    def _reset_input(self) -> None:
        """Prepare `rating_input` for the trial that is loading."""
        raise NotImplementedError

    def _get_response(self) -> object:
        """Return the response that Next saves, or None if there is none yet."""
        raise NotImplementedError

    def _add_shortcuts(self, button: QPushButton, *keys: str) -> None:
        for key in keys:
            QShortcut(QKeySequence(key), self, button.click, autoRepeat=False)

    def _on_trial_loaded(self, autoplay: bool) -> None:
        self.play_button.setFocus()
        if autoplay:
            self._play_trial()

    def _play_trial(self) -> None:
        if recording := self.test.begin_playback():
            self._playback = None
            self._audio_controller.start_playback(recording)
            self._playback = self._audio_controller.playback

    def _on_audio_changed(self) -> None:
        if (playback := self._playback) and self._audio_controller.playback is not playback:
            self._playback, message = None, playback.error_message or ""
            self.test.end_playback(is_complete=playback.is_finished, error_message=message)
            self.rating_input.setFocus()

    def _stop_playback(self) -> None:
        self._playback = None
        self._audio_controller.stop_playback()

    def _save_response(self, response: object) -> None:
        self._stop_playback()
        self.test.save_response(response)

    def _show_completion(self) -> None:
        self.trial_label.setText("Finished")
        self._question_label.setText("Thank you")
        self._help_label.setText(self.COMPLETION_TEXT)
        for widget in (self.rating_input, self.play_button, self.skip_button, self.next_button):
            widget.hide()
        self.close_button.setText("Close")
        self.close_button.setFocus()

    def _update_controls(self) -> None:
        state = self.test.state
        if state in (ListeningState.LOADING, ListeningState.FINISHED):
            index, trial_count = self.test.trial_index, self.test.trial_count
            self._progress_bar.setMaximum(trial_count)
            self._progress_bar.setValue(trial_count if index is None else index)
            if index is None:
                self._show_completion()
            else:
                self._reset_input()
                self.trial_label.setText(f"{self.TRIAL_NOUN} {index + 1} of {trial_count}")
        can_rate = state is ListeningState.HEARD
        self.error_label.setText(self.test.error_message)
        self.play_button.setText("Play again" if self.test.play_count else "Play")
        self.play_button.setEnabled(state.can_play)
        self.skip_button.setEnabled(state.can_skip)
        self.rating_input.setEnabled(self._is_input_enabled(state))
        self.next_button.setEnabled(can_rate and self._get_response() is not None)

    def _is_input_enabled(self, state: ListeningState) -> bool:
        return state is ListeningState.HEARD

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.test.state is not ListeningState.CLOSED:
            self.test.close()
            self._stop_playback()
            self.closed.emit()
