"""The state machine of a blind listening session, shared by studies and rhyme tests."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import Enum, auto
from functools import partial

from teqa_gui.audio.recording import Recording
from teqa_gui.errors import RecordNotFoundError, TeqaError
from teqa_gui.jobs import JobContext
from teqa_gui.services.events import EventEmitter
from teqa_gui.services.session import Session


class ListeningState(Enum):
    """Each trial goes through LOADING, READY, HEARD and SAVING, unless it is skipped."""

    PREPARING = auto()
    """The audio that all trials need is being loaded."""
    LOADING = auto()
    READY = auto()
    HEARD = auto()
    """The stimulus has been played to its end, so it may be rated."""
    UNPLAYABLE = auto()
    SAVING = auto()
    FINISHED = auto()
    CLOSED = auto()

    @property
    def can_play(self) -> bool:
        """Whether the stimulus may be played."""
        return self in (ListeningState.READY, ListeningState.HEARD)

    @property
    def can_skip(self) -> bool:
        """Whether the trial may be completed without a score."""
        return self.can_play or self is ListeningState.UNPLAYABLE


class ListeningSession[Listener, Response](ABC):
    """Presents the trials of `listener` in order. Each response is saved before the next loads.

    `prepare` runs first, in a job, and its result is passed to each `_load_stimulus`.
    """

    def __init__(
        self, session: Session, listener: Listener, prepare: Callable[[JobContext], Recording]
    ) -> None:
        self._session, self.listener = session, listener
        self.state = ListeningState.PREPARING
        self.play_count, self.error_message = 0, ""
        self.changed = EventEmitter[()]()
        self.trial_loaded = EventEmitter[bool]()
        """Emitted with whether to play at once, which is so after any response has been saved."""
        self._reference: Recording
        self._recording: Recording
        session.jobs.submit(
            prepare,
            owner=self,
            on_success=self._on_prepared,
            on_error=lambda error: self._set_state(ListeningState.PREPARING, str(error)),
        )

    @property
    @abstractmethod
    def trial_count(self) -> int:
        """The number of trials, including the completed ones."""

    @property
    @abstractmethod
    def trial_index(self) -> int | None:
        """The index of the first incomplete trial, or None if all are completed."""

    @abstractmethod
    def _load_stimulus(self, index: int, reference: Recording) -> Recording:
        """Return the audio of trial `index`. Runs in a job."""

    @abstractmethod
    def _store_response(self, index: int, response: Response | None) -> Listener:
        """Store and return `listener` with trial `index` completed. Runs on the STORAGE queue."""

    def begin_playback(self) -> Recording | None:
        """Count a playback and return the stimulus, or return None if it may not be played."""
        if not self.state.can_play:
            return None
        self.play_count += 1
        self._set_state(self.state)
        return self._recording

    def end_playback(self, *, is_complete: bool, error_message: str = "") -> None:
        """Allow a rating if `is_complete`, or else report `error_message`."""
        if self.state.can_play and is_complete:
            self._set_state(ListeningState.HEARD)
        elif self.state.can_play:
            self._set_state(self.state, error_message)

    def save_response(self, response: Response | None) -> None:
        """Save `response`, or skip the trial if it is None. Does nothing if `state` forbids it."""
        state, index = self.state, self.trial_index
        is_allowed = state.can_skip if response is None else state is ListeningState.HEARD
        if index is None or not is_allowed:
            return

        def on_saved(listener: Listener) -> None:
            self.listener = listener
            self._load_trial(autoplay=True)

        self._set_state(ListeningState.SAVING)
        self._session.submit_storage_job(
            partial(self._store_response, index, response),
            on_saved,
            lambda error: self._set_state(state, f"Your answer was not saved. {error}"),
        )

    def close(self) -> None:
        """Cancel any loading. A response that is being saved is still saved."""
        self._session.jobs.cancel_jobs(self)
        self._set_state(ListeningState.CLOSED)

    def _set_state(self, state: ListeningState, error_message: str = "") -> None:
        if self.state is not ListeningState.CLOSED:
            self.state, self.error_message = state, error_message
            self.changed.emit()

    def _on_prepared(self, reference: Recording) -> None:
        self._reference = reference
        self._load_trial(autoplay=False)

    def _load_trial(self, *, autoplay: bool) -> None:
        index, self.play_count = self.trial_index, 0
        self._set_state(ListeningState.FINISHED if index is None else ListeningState.LOADING)
        if index is not None and self.state is ListeningState.LOADING:
            self._session.jobs.submit(
                lambda _: self._load_stimulus(index, self._reference),
                owner=self,
                on_success=partial(self._on_trial_loaded, autoplay),
                on_error=self._on_load_failed,
            )

    def _on_trial_loaded(self, autoplay: bool, recording: Recording) -> None:
        self._recording = recording
        self._set_state(ListeningState.READY)
        self.trial_loaded.emit(autoplay)

    def _on_load_failed(self, error: TeqaError) -> None:
        message = "This recording cannot be played. Please pass over it."
        self._set_state(ListeningState.UNPLAYABLE, message)
        if isinstance(error, RecordNotFoundError):
            self.save_response(None)
