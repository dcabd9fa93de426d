"""The window in which a listener chooses between the two words of each pair."""

from functools import partial

from teqa_gui.domain.rhyme.entities import RhymeResponse
from teqa_gui.services.rhyme.listening import RhymeListening
from teqa_gui.ui.common.audio_controller import AudioController
from teqa_gui.ui.common.listening_window import ListeningWindow
from teqa_gui.ui.common.widgets import create_button, create_frame, create_hbox, create_vbox

_INSTRUCTIONS = (
    "Choose the nearer word, even if you are unsure. The left and right arrow keys choose, "
    "N says that no word was spoken, and P plays."
)


class RhymeChoiceWindow(ListeningWindow[RhymeListening]):
    """Saves each choice at once, and then plays the next word."""

    TRIAL_NOUN = "Word"

    def __init__(self, test: RhymeListening, audio_controller: AudioController) -> None:
        choices = create_frame(layout := create_vbox())
        super().__init__(test, audio_controller, choices, "Which word did you hear?", _INSTRUCTIONS)
        self.choice_buttons = [
            create_button("", partial(self._choose_word, index), "choice") for index in range(2)
        ]
        self.no_word_button = create_button(
            "No word was spoken", partial(self._save_response, RhymeResponse.NO_WORD), "quiet"
        )
        layout.addLayout(create_hbox(*self.choice_buttons, spacing=16))
        layout.addLayout(create_hbox(None, self.no_word_button, None))
        buttons = *self.choice_buttons, self.no_word_button
        for button, key in zip(buttons, ("Left", "Right", "N"), strict=True):
            self._add_shortcuts(button, key)
        choices.setFocusProxy(self.play_button)  # focus on either word would suggest it
        self.skip_button.hide()
        self.next_button.hide()
        self._update_controls()

    def _choose_word(self, index: int) -> None:
        self._save_response(self.test.list_choices()[index][1])

    def _reset_input(self) -> None:
        for button, (word, _) in zip(self.choice_buttons, self.test.list_choices(), strict=True):
            button.setText(word)

    def _get_response(self) -> None:
        return None
