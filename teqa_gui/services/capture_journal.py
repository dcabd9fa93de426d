"""Periodic journaling of a capture in progress, for crash recovery."""

from msgspec.structs import replace

from teqa_gui.audio.streams import Capture
from teqa_gui.domain.entities import AudioRecord
from teqa_gui.errors import TeqaError
from teqa_gui.jobs import ErrorCallback, JobContext, JobQueueId, JobRunner
from teqa_gui.storage.recovery_journal import CAPTURE_WRITE_INTERVAL_SECONDS, CaptureJournal


class CaptureJournalWriter:
    """Appends the audio of `capture` to `journal` until it stops, and reports one failure."""

    def __init__(
        self,
        jobs: JobRunner,
        capture: Capture,
        journal: CaptureJournal,
        take: AudioRecord,
        on_error: ErrorCallback,
    ) -> None:
        self._jobs, self._capture, self._journal = jobs, capture, journal
        self.record = take
        """Journaled with the next block of audio whenever it is replaced."""
        self._reader, self._on_error = capture.create_reader(), on_error
        self._has_reported_error = False
        jobs.call_later(CAPTURE_WRITE_INTERVAL_SECONDS, self._submit_write)

    def _submit_write(self) -> None:
        self._jobs.submit(self._write_audio, queue=JobQueueId.CAPTURE, on_error=self._report_error)
        if not self._capture.is_stopped:
            self._jobs.call_later(CAPTURE_WRITE_INTERVAL_SECONDS, self._submit_write)

    def _write_audio(self, _: JobContext) -> None:
        if audio := self._reader.read_pending():
            take = replace(add_capture_details(self.record, self._capture), flags=audio.flags)
            self._journal.append_audio(audio, take)

    def _report_error(self, error: TeqaError) -> None:
        if not (self._capture.is_stopped or self._has_reported_error):
            self._has_reported_error = True
            self._on_error(TeqaError(f"{error} Recording goes on, and the take is held in memory."))


def add_capture_details[R: AudioRecord](take: R, capture: Capture) -> R:
    """Return `take` with the microphone and the mode of `capture`."""
    return replace(take, microphone=capture.microphone, capture_mode=capture.mode)
