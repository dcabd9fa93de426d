"""The windows in which a study's listener rates or transcribes each recording."""

from PySide6.QtWidgets import QPlainTextEdit

from teqa_gui.domain.forms import FieldType
from teqa_gui.domain.study_scales import get_rating_scales
from teqa_gui.services.listening import ListeningState
from teqa_gui.services.studies.listening_test import ListeningTest
from teqa_gui.ui.common.audio_controller import AudioController
from teqa_gui.ui.common.listening_window import ListeningWindow
from teqa_gui.ui.common.visual_analog_scale import VisualAnalogScale
from teqa_gui.ui.common.widgets import set_accessible_name
from teqa_gui.ui.studies.manikin import ManikinScale

_VOLUME_ADVICE = "Set a comfortable volume at the first recording, and leave it there."
_COMPLETION_TEXT = "Your answers are saved. Please tell the person who runs the study."


class RatingWindow(ListeningWindow[ListeningTest]):
    """Asks for a rating on the study's scale."""

    COMPLETION_TEXT = _COMPLETION_TEXT

    def __init__(self, test: ListeningTest, audio_controller: AudioController) -> None:
        scale = get_rating_scales()[test.study.scale]
        is_graded = scale.field.field_type is FieldType.GRADE
        scale_input = (ManikinScale if is_graded else VisualAnalogScale)(scale.field)
        instructions = (
            "Listen to the end, then give your own opinion: there is no right answer. "
            f"{_VOLUME_ADVICE} P plays, and Enter goes on."
        )
        super().__init__(test, audio_controller, scale_input, scale.question, instructions)
        self._scale_input = scale_input
        scale_input.edited.connect(self._update_controls)
        self._update_controls()

    def _reset_input(self) -> None:
        self._scale_input.set_score(None)

    def _get_response(self) -> float | None:
        return self._scale_input.score


class TranscriptionWindow(ListeningWindow[ListeningTest]):
    """Asks for the words that were heard. The listener may type during playback."""

    COMPLETION_TEXT = _COMPLETION_TEXT

    def __init__(self, test: ListeningTest, audio_controller: AudioController) -> None:
        editor = set_accessible_name(QPlainTextEdit(tabChangesFocus=True), "The words heard")
        editor.setMaximumHeight(110)
        instructions = (
            "Guess if you are unsure, and type ? if you understood no word. Capitals and "
            f"punctuation do not count. {_VOLUME_ADVICE} F5 plays, and Ctrl+Enter goes on."
        )
        question = get_rating_scales()[test.study.scale].question
        super().__init__(test, audio_controller, editor, question, instructions)
        self._editor = editor
        self._add_shortcuts(self.next_button, "Ctrl+Return", "Ctrl+Enter")
        editor.textChanged.connect(self._update_controls)
        self._update_controls()

    def _reset_input(self) -> None:
        if self._editor.toPlainText():  # clearing calls `_update_controls` again
            self._editor.clear()

    def _get_response(self) -> str | None:
        return self._editor.toPlainText().strip() or None

    def _is_input_enabled(self, state: ListeningState) -> bool:
        return state.can_play

    def _play_trial(self) -> None:
        super()._play_trial()
        self._editor.setFocus()
