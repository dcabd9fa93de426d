"""Scoring of the open patient's English rhyme tests by the recognizer, in the background."""

from copy import replace
from functools import partial

from teqa_gui.domain.rhyme.entities import RhymeResponse, RhymeTest
from teqa_gui.domain.rhyme.word_lists import RECOGNIZER_LANGUAGE
from teqa_gui.errors import TeqaError
from teqa_gui.jobs import JobContext
from teqa_gui.services.events import EventEmitter
from teqa_gui.services.session import Session
from teqa_gui.storage.repository import ClinicRepository

SCORING_VERSION = "1"
"""Change it whenever the same recording would get other responses. Tests are then rescored."""


class AutomaticScoringService:
    """Scores each test that lacks current responses, including a recovered or imported one."""

    def __init__(self, session: Session) -> None:
        self._session, self._repository = session, session.state.repository
        self.changed = EventEmitter[()]()
        self.status_by_test_id: dict[str, str] = {}
        """The progress or the error of each test that was submitted, for display."""
        self._failed_ids: set[str] = set()
        session.changed.connect(self._submit_unscored_tests)

    def retry_failed_tests(self) -> None:
        """Score again the tests that failed, since the recognizer may have been installed."""
        while self._failed_ids:
            self.status_by_test_id.pop(self._failed_ids.pop(), None)
        self._submit_unscored_tests()

    def _submit_unscored_tests(self) -> None:
        state, jobs = self._session.state, self._session.jobs
        if state.repository is not self._repository:
            jobs.cancel_jobs(self)
            self._repository, self.status_by_test_id = state.repository, {}
        for test in (test for visit in reversed(state.history) for test in visit.rhyme_tests):
            is_scorable = test.language == RECOGNIZER_LANGUAGE and test.items
            if not is_scorable or test.recognizer_version == SCORING_VERSION:
                self.status_by_test_id.pop(test.id, None)
            elif test.id not in self.status_by_test_id:
                self._set_status(test.id, "The recognizer is scoring the words…")
                jobs.submit(
                    partial(recognize_test, state.repository, test),
                    owner=self,
                    on_success=partial(self._save_responses, state.repository, test.id),
                    on_error=partial(self._on_failed, test.id),
                )

    def _set_status(self, test_id: str, status: str) -> None:
        self.status_by_test_id[test_id] = status
        self.changed.emit()

    def _on_failed(self, test_id: str, error: TeqaError) -> None:
        self._failed_ids.add(test_id)
        self._set_status(test_id, str(error))

    def _save_responses(
        self, repository: ClinicRepository, test_id: str, responses: tuple[RhymeResponse, ...]
    ) -> None:
        def save_responses() -> None:
            with repository.transaction() as transaction:
                test = repository.get_record(RhymeTest, test_id)
                transaction.save(
                    replace(
                        test, recognizer_responses=responses, recognizer_version=SCORING_VERSION
                    )
                )

        self._session.submit_storage_job(save_responses, on_error=partial(self._on_failed, test_id))


def recognize_test(
    repository: ClinicRepository, test: RhymeTest, job: JobContext
) -> tuple[RhymeResponse, ...]:
    """Return the recognizer's response to each item. Raises RecognizerUnavailableError."""
    from teqa_gui.services.rhyme.recognition import recognize_item  # slow to import

    recording = repository.load_recording(test.id)
    return tuple(
        recognize_item(recording.slice_interval(item.start, item.end), item)
        for _, item, _ in job.iter_with_progress(test.items)
    )
