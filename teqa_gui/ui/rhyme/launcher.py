"""The rhyme test's menu actions, and the sequence of its windows."""

from functools import partial

from PySide6.QtCore import QObject

from teqa_gui.domain.rhyme.entities import RhymeListener, RhymeTest
from teqa_gui.formatting import fold_text
from teqa_gui.jobs import Callback
from teqa_gui.measures.values import Voice
from teqa_gui.services.patients import PatientService
from teqa_gui.services.rhyme.automatic_scoring import AutomaticScoringService
from teqa_gui.services.rhyme.listening import RhymeListening
from teqa_gui.ui.common.context import AppContext
from teqa_gui.ui.rhyme.choice_window import RhymeChoiceWindow
from teqa_gui.ui.rhyme.dialogs import RhymeListenerDialog, RhymeSetupDialog
from teqa_gui.ui.rhyme.reading_window import RhymeReadingWindow
from teqa_gui.ui.rhyme.results_dialog import RhymeResultsDialog


class RhymeTestLauncher(QObject):
    """`lock_clinic` is called after a listener other than the signed-in clinician."""

    def __init__(self, context: AppContext, lock_clinic: Callback) -> None:
        super().__init__(context.window)
        self._context, self._session, self._lock_clinic = context, context.session, lock_clinic
        self._audio, self._scoring = (
            context.audio_controller,
            AutomaticScoringService(self._session),
        )
        self.reading_window: RhymeReadingWindow | None = None
        self.choice_window: RhymeChoiceWindow | None = None
        add_action = partial(context.menus.add_action, "Take")
        add_action("Rhyme test…", self._open_setup, is_enabled=lambda _: not self._audio.capture)
        add_action(
            "Rhyme test results…",
            self._open_results,
            is_enabled=lambda state: (
                not self._audio.capture and any(visit.rhyme_tests for visit in state.history)
            ),
        )
        self._session.clinic_changed.connect(self._close_choices_if_locked)
        self._repository = self._session.state.repository

    def _open_setup(self) -> None:
        if self._audio.check_microphone():
            RhymeSetupDialog(self._context.window, self._session.state, self._start_reading).open()

    def _start_reading(self, language: str, voice: Voice) -> None:
        self._audio.stop_playback()
        on_error = self._context.notification_bar.show_error
        window = RhymeReadingWindow(self._session, self._audio, language, voice, on_error)
        self.reading_window = window
        window.closed.connect(self._on_reading_closed)
        window.show_instead_of(self._context.window)

    def _on_reading_closed(self) -> None:
        window, self.reading_window = self.reading_window, None
        if window:
            window.return_to(self._context.window)
            if window.saved_test_id:
                self._session.call_when_idle(partial(self._open_results, window.saved_test_id))

    def _open_results(self, test_id: str | None = None) -> None:
        """Show the test `test_id`, or else the open visit's last, or else the patient's last."""
        state = self._session.state
        if any(visit.rhyme_tests for visit in state.history):  # the clinic may have locked
            test_ids = [test.id for test in reversed(state.visit_aggregate.rhyme_tests)]
            self._scoring.retry_failed_tests()
            RhymeResultsDialog(
                self._context.window,
                self._session,
                self._scoring,
                test_id or next(iter(test_ids), None),
                self._ask_for_listener,
                self._delete_test,
            ).open()

    def _ask_for_listener(self, test: RhymeTest) -> None:
        name, on_start = self._session.state.repository.clinician_name, self._start_listening
        RhymeListenerDialog(self._context.window, test, name, partial(on_start, test)).open()

    def _start_listening(self, test: RhymeTest, listener: RhymeListener) -> None:
        self._audio.stop_playback()
        window = RhymeChoiceWindow(RhymeListening(self._session, test, listener), self._audio)
        self.choice_window, self._repository = window, self._session.state.repository
        window.closed.connect(partial(self._on_listening_closed, test.id, listener.name))
        window.show_instead_of(self._context.window)

    def _close_choices_if_locked(self) -> None:
        if self.choice_window and self._session.state.repository is not self._repository:
            self.choice_window.close()

    def _on_listening_closed(self, test_id: str, listener_name: str) -> None:
        window, self.choice_window, clinic = self.choice_window, None, self._session.clinic
        is_guest = clinic and fold_text(listener_name) != fold_text(clinic.clinician_name)
        if is_guest and clinic and clinic.directory:
            self._lock_clinic()
        if window:
            window.return_to(self._context.window)
        self._session.call_when_idle(partial(self._open_results, test_id))

    def _delete_test(self, test: RhymeTest) -> None:
        service = PatientService(self._session.state.repository)
        submit = self._session.submit_storage_job
        undo = "Undo", partial(submit, partial(service.restore_record, test))
        submit(
            partial(service.delete_record, test),
            lambda _: self._context.notification_bar.show_info("The rhyme test was deleted.", undo),
        )
