"""A listener's blind scoring of a rhyme test."""

import random
from copy import replace

from teqa_gui.audio.level_normalization import normalize_levels
from teqa_gui.audio.recording import Recording
from teqa_gui.domain.entities import AuditAction
from teqa_gui.domain.rhyme.entities import RhymeListener, RhymeResponse, RhymeTest
from teqa_gui.errors import TeqaError
from teqa_gui.formatting import fold_text
from teqa_gui.jobs import JobContext
from teqa_gui.services.listening import ListeningSession
from teqa_gui.services.session import Session

MAX_LISTENER_COUNT = 3


def find_or_create_listener(test: RhymeTest, name: str) -> RhymeListener:
    """Return the unfinished listener called `name`, or a new one. Raises TeqaError."""
    if not fold_text(name):
        raise TeqaError("Enter the listener's name.")
    for listener in test.listeners:
        if fold_text(listener.name) == fold_text(name):
            if listener.is_finished:
                raise TeqaError("That listener has already scored this test.")
            return listener
    if sum(listener.is_finished for listener in test.listeners) >= MAX_LISTENER_COUNT:
        raise TeqaError(f"A test can be scored by at most {MAX_LISTENER_COUNT} listeners.")
    return RhymeListener(name.strip(), (None,) * len(test.items))


class RhymeListening(ListeningSession[RhymeListener, RhymeResponse]):
    """Plays the words of a test of the open patient, in an order that is fixed for the listener."""

    def __init__(self, session: Session, test: RhymeTest, listener: RhymeListener) -> None:
        self._test, self._repository = test, session.state.repository
        self._patient_id = session.state.visit.patient_id
        rng, count = random.Random(f"{test.id} {listener.name}"), len(test.items)
        self._item_indices = rng.sample(range(count), count)
        self._is_target_first = [rng.random() < 0.5 for _ in range(count)]
        super().__init__(session, listener, self._load_recording)

    @property
    def trial_count(self) -> int:
        """The number of words."""
        return len(self._item_indices)

    @property
    def trial_index(self) -> int | None:
        """The index, in presentation order, of the first word without a response."""
        responses = [self.listener.responses[index] for index in self._item_indices]
        return responses.index(None) if None in responses else None

    def list_choices(self) -> list[tuple[str, RhymeResponse]]:
        """Return the current trial's two words with their responses, in random order."""
        if (index := self.trial_index) is None:
            return []
        item = self._test.items[self._item_indices[index]]
        choices = [
            (item.target, RhymeResponse.TARGET),
            (item.alternative, RhymeResponse.ALTERNATIVE),
        ]
        return choices if self._is_target_first[index] else choices[::-1]

    def _load_recording(self, _: JobContext) -> Recording:
        # One gain for all words, so that a weak word stays weak and silence stays silent.
        return normalize_levels([self._repository.load_recording(self._test.id)])[0]

    def _load_stimulus(self, index: int, reference: Recording) -> Recording:
        from teqa_gui.dsp.word_location import locate_word  # slow to import

        item = self._test.items[self._item_indices[index]]
        audio = reference.slice_interval(item.start, item.end)
        return audio.slice_interval(*locate_word(audio.samples, audio.rate) or (0.0, 1.0))

    def _store_response(self, index: int, response: RhymeResponse | None) -> RhymeListener:
        responses = list(self.listener.responses)
        responses[self._item_indices[index]] = response or RhymeResponse.NO_WORD
        listener = replace(self.listener, responses=tuple(responses))
        with self._repository.transaction() as transaction:
            test = self._repository.get_record(RhymeTest, self._test.id)
            listeners = {entry.name: entry for entry in (*test.listeners, listener)}
            transaction.save(replace(test, listeners=tuple(listeners.values())))
            if listener.is_finished:
                description = "rhyme test, scored by a listener"
                self._repository.append_audit_entry(
                    AuditAction.EDITED, description, self._patient_id
                )
        return listener
