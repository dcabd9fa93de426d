"""The dialogs that set up a rhyme test and name its listener."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from teqa_gui.domain.rhyme.entities import RhymeListener, RhymeTest
from teqa_gui.domain.rhyme.word_lists import LANGUAGE_NAMES
from teqa_gui.measures.values import Voice
from teqa_gui.services.rhyme.listening import find_or_create_listener
from teqa_gui.services.session_state import SessionState
from teqa_gui.ui.common.dialogs import FormDialog
from teqa_gui.ui.common.fields import EnumComboBox, create_editable_combo_box
from teqa_gui.ui.common.settings import Setting
from teqa_gui.ui.common.widgets import create_combo_box, select_item_by_data

_LANGUAGE = Setting("rhyme/language")


class RhymeSetupDialog(FormDialog):
    """Passes the language and the voice type to `on_start`. They default to the patient's last."""

    def __init__(
        self, parent: QWidget, state: SessionState, on_start: Callable[[str, Voice], object]
    ) -> None:
        text = (
            "The patient reads 72 words, one at a time, in about three minutes. Do not look at "
            "them. English is scored automatically, and a listener can score any language."
        )
        super().__init__(parent, "Rhyme test", "Continue", text)
        self._on_start = on_start
        tests = [test for visit in state.history for test in visit.rhyme_tests]
        options = ((name, language) for language, name in LANGUAGE_NAMES.items())
        self.language_combo = self.add_field("Language", create_combo_box("", options))
        select_item_by_data(
            self.language_combo, tests[-1].language if tests else _LANGUAGE.get_value()
        )
        self.voice_combo = self.add_field("Voice type", EnumComboBox(Voice))
        is_unknown = state.latest_voice is Voice.UNKNOWN
        self.voice_combo.select_member(
            tests[-1].voice if tests and is_unknown else state.latest_voice
        )

    def submit_form(self) -> None:
        """Close the dialog and start the test."""
        _LANGUAGE.set_value(language := self.language_combo.currentData())
        self.accept()
        self._on_start(language, self.voice_combo.selected_member)


class RhymeListenerDialog(FormDialog):
    """Passes a new or an unfinished listener of `test` to `on_start`."""

    IS_PICKER = True

    def __init__(
        self,
        parent: QWidget,
        test: RhymeTest,
        clinician_name: str,
        on_start: Callable[[RhymeListener], object],
    ) -> None:
        text = (
            "The listener hears each word and chooses between two. Choose someone who has not "
            "seen the words. If it is not you, the records lock when the listener leaves."
        )
        super().__init__(parent, "Score by listening", "Start listening", text)
        self._test, self._on_start = test, on_start
        unfinished = [listener.name for listener in test.listeners if not listener.is_finished]
        name = unfinished[-1] if unfinished else clinician_name
        self.name_combo = self.add_field("Listener", create_editable_combo_box(unfinished, name))

    def submit_form(self) -> None:
        """Close the dialog and start the listening, unless the name is refused."""
        listener = find_or_create_listener(self._test, self.name_combo.currentText())
        self.accept()
        self._on_start(listener)
