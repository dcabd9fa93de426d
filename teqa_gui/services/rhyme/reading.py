"""The patient's reading of a rhyme test: one capture, divided among the words as they appear."""

import random
from copy import replace

from teqa_gui.audio.recording import Recording
from teqa_gui.audio.streams import Capture
from teqa_gui.domain.entities import get_local_time
from teqa_gui.domain.rhyme.entities import RhymeItem, RhymeTest
from teqa_gui.domain.rhyme.word_lists import draw_items
from teqa_gui.dsp.word_endpointer import WordEndpointer
from teqa_gui.jobs import ErrorCallback
from teqa_gui.measures.values import Voice
from teqa_gui.services.capture_journal import CaptureJournalWriter, add_capture_details
from teqa_gui.services.session import Session
from teqa_gui.services.session_state import VisitRef

_LEAD_IN_SECONDS = 1.0  # gives the endpointer the noise level
_KEY_DELAY_SECONDS = 0.4  # after a key press, the end of the word may still be in a buffer


class RhymeReading:
    """Call `poll_capture` regularly while `capture` runs, and `save_test` when it has ended.

    All times are positions in the capture, in s, so a stalled window cannot displace them.
    """

    def __init__(
        self,
        session: Session,
        capture: Capture,
        language: str,
        voice: Voice,
        on_error: ErrorCallback,
    ) -> None:
        self._session, self._capture, self._reader = session, capture, capture.create_reader()
        self.is_hands_free = True
        self._planned_items = draw_items(language, random.Random())
        visit = session.state.get_todays_visit()
        self._visit_ref = VisitRef(session.state.repository, visit)
        item_count = len(self._planned_items)
        self.test = RhymeTest(visit.id, get_local_time(), language, item_count, voice=voice)
        self._endpointer, self._was_word_heard = WordEndpointer(), False
        self._position, self._word_start = 0.0, _LEAD_IN_SECONDS
        self._word_end: float | None = None
        self._journal_writer = None
        if target := session.journal_target:
            journal = session.recovery_journal.start_capture_journal(target, visit, self.test)
            self._journal_writer = CaptureJournalWriter(
                session.jobs, capture, journal, self.test, on_error
            )

    @property
    def is_finished(self) -> bool:
        """Whether every word has been read."""
        return len(self.test.items) == len(self._planned_items)

    @property
    def displayed_word(self) -> str:
        """The word to read now, or "" before the first, between two and after the last."""
        if self.is_finished or self._position < self._word_start or self._word_end is not None:
            return ""
        return self._planned_items[len(self.test.items)].target

    def poll_capture(self) -> None:
        """Process the audio that has arrived, and advance if the word has ended."""
        if self.is_finished or not (audio := self._reader.read_pending()):
            return
        is_displayed = self._position >= self._word_start
        has_ended = self._endpointer.process_block(audio.samples, audio.rate) and is_displayed
        self._position += audio.duration
        self._was_word_heard |= has_ended
        if not is_displayed:
            self._endpointer.start_word()
        is_due = self._word_end is not None and self._position >= self._word_end
        if is_due or (has_ended and self.is_hands_free):
            self._complete_item()

    def advance_word(self) -> None:
        """End the displayed word shortly, whether or not it was spoken."""
        if self.displayed_word:
            self._word_end = self._capture.duration + _KEY_DELAY_SECONDS

    def repeat_last_word(self) -> None:
        """Display the last word again. Its new reading replaces the earlier one."""
        is_ending = self._word_end is not None
        if self.test.items or is_ending:
            self._set_items(self.test.items if is_ending else self.test.items[:-1])

    def save_test(self, recording: Recording) -> bool:
        """Store the words read so far with the capture's `recording`. Return False if none was."""
        self.poll_capture()
        has_speech = self._was_word_heard or self._endpointer.has_word_in_progress
        if not self.is_finished and (has_speech or self._word_end is not None):
            self._complete_item()
        if self.test.items:
            test = add_capture_details(self.test, self._capture)
            self._session.add_take(self._visit_ref, test, recording)
        else:
            discard = self._session.recovery_journal.discard_capture_journal
            self._session.submit_storage_job(lambda: discard(self.test.id))
        return bool(self.test.items)

    def _complete_item(self) -> None:
        item = self._planned_items[len(self.test.items)]
        self._set_items(
            (*self.test.items, replace(item, start=self._word_start, end=self._position))
        )

    def _set_items(self, items: tuple[RhymeItem, ...]) -> None:
        self.test = replace(self.test, items=items)
        self._word_start, self._word_end, self._was_word_heard = self._position, None, False
        self._endpointer.start_word()
        if self._journal_writer:
            self._journal_writer.record = self.test
