"""The patient's window during a rhyme test."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QCloseEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QCheckBox, QProgressBar

from teqa_gui.audio.recording import Recording
from teqa_gui.audio.streams import NO_SIGNAL_MESSAGE
from teqa_gui.jobs import ErrorCallback
from teqa_gui.measures.task_registry import Prompt
from teqa_gui.measures.values import Voice
from teqa_gui.services.rhyme.reading import RhymeReading
from teqa_gui.services.session import Session
from teqa_gui.ui.common.audio_controller import AudioController
from teqa_gui.ui.common.exclusive_window import ExclusiveWindow
from teqa_gui.ui.common.prompt_view import PromptView
from teqa_gui.ui.common.qt_dispatcher import connect_until_destroyed
from teqa_gui.ui.common.settings import Setting
from teqa_gui.ui.common.widgets import (
    create_button,
    create_hbox,
    create_label,
    create_vbox,
    set_accessible_name,
)

_HANDS_FREE = Setting("rhyme/hands_free", "yes")
_WORD_FONT_PIXELS = 130
_INTRODUCTION = Prompt("Turn the screen to the patient, so that nobody else can read it.", "Ready?")
_INSTRUCTIONS = {
    "en": "Say each word once, as you usually speak.",
    "fr": "Dites chaque mot une fois, comme vous parlez d’habitude.",
    "de": "Sagen Sie jedes Wort einmal, so wie Sie sonst sprechen.",
    "es": "Diga cada palabra una vez, como habla normalmente.",
}


class RhymeReadingWindow(ExclusiveWindow):
    """Shows one word at a time. However the capture ends, the words read so far are stored."""

    def __init__(
        self,
        session: Session,
        audio: AudioController,
        language: str,
        voice: Voice,
        on_error: ErrorCallback,
    ) -> None:
        super().__init__("Rhyme test")
        self._session, self._audio, self._on_error = session, audio, on_error
        self._language, self._voice = language, voice
        self._repository = session.state.repository
        self.reading: RhymeReading | None = None
        self.saved_test_id: str | None = None
        self._is_closed = False
        self.prompt_view = PromptView(audio, _WORD_FONT_PIXELS)
        self.prompt_view.set_prompt(_INTRODUCTION)
        self._progress_bar = set_accessible_name(QProgressBar(textVisible=False), "Progress")
        self._count_label = create_label(style_class="muted")
        self._warning_label = create_label(style_class="warning", wrap=True)
        self.advance_button = create_button("Start (Space)", self._advance_word, "primary")
        self.advance_button.setMinimumWidth(170)
        self.repeat_button = create_button("Repeat the last word (R)", self._repeat_word)
        self.stop_button = create_button("Cancel (Esc)", self.close)
        self.hands_free_checkbox = QCheckBox("Go on after each word, hands-free")
        self.hands_free_checkbox.setChecked(bool(_HANDS_FREE.get_value()))
        self.hands_free_checkbox.toggled.connect(
            lambda is_checked: _HANDS_FREE.set_value("yes" if is_checked else "")
        )
        # A click must leave the focus, and with it the space bar, on the main button.
        controls = self.repeat_button, self.hands_free_checkbox, self.stop_button
        for control in controls:
            control.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.repeat_button.setEnabled(False)
        progress = create_hbox((self._progress_bar, 1), self._count_label)
        buttons = create_hbox(
            self.advance_button, *controls[:2], None, self.stop_button, spacing=12
        )
        self.setLayout(
            create_vbox(progress, (self.prompt_view, 1), self._warning_label, buttons, margin=16)
        )
        for key, button in {"R": self.repeat_button, "Esc": self.stop_button}.items():
            QShortcut(QKeySequence(key), self, button.click, autoRepeat=False)
        self.advance_button.setFocus()
        audio.stream_polled.connect(self._on_audio_polled)
        audio.capture_finished.connect(self._on_capture_finished)
        audio.state_changed.connect(self._close_if_interrupted)
        connect_until_destroyed(self, session.changed, self._close_if_interrupted)

    def _advance_word(self) -> None:
        if self.reading:
            self.reading.advance_word()
        elif capture := self._audio.request_capture():
            self.reading = RhymeReading(
                self._session, capture, self._language, self._voice, self._on_error
            )
            self.advance_button.setText("Next word (Space)")
            self.stop_button.setText("Stop and save (Esc)")
        else:
            self.close()  # the main window shows the cause

    def _repeat_word(self) -> None:
        if self.reading and not self.reading.is_finished:
            self.reading.repeat_last_word()

    def _on_audio_polled(self) -> None:
        reading, capture = self.reading, self._audio.capture
        if not (reading and capture) or self._is_closed:
            return
        reading.is_hands_free = self.hands_free_checkbox.isChecked()
        reading.poll_capture()
        count, total = len(reading.test.items), reading.test.planned_item_count
        self.prompt_view.set_prompt(Prompt(_INSTRUCTIONS[self._language], reading.displayed_word))
        self._progress_bar.setMaximum(total)
        self._progress_bar.setValue(count)
        self._count_label.setText(f"{min(count + 1, total)} / {total}")
        self._warning_label.setText(NO_SIGNAL_MESSAGE if capture.has_no_signal else "")
        self.repeat_button.setEnabled(count > 0)
        if reading.is_finished:
            self._audio.stop_stream()

    def _on_capture_finished(self, recording: Recording) -> None:
        if (reading := self.reading) and not self._is_closed and reading.save_test(recording):
            self.saved_test_id = reading.test.id

    def _close_if_interrupted(self) -> None:
        is_locked = self._session.state.repository is not self._repository
        if not self._is_closed and (is_locked or (self.reading and not self._audio.capture)):
            self._finish_reading()

    def _finish_reading(self) -> None:
        self._is_closed = True
        self.closed.emit()

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.reading and not self._is_closed:
            event.ignore()  # the end of the capture closes the window
            self._audio.finish_capture()
        elif not self._is_closed:
            self._finish_reading()
