"""Stored entities of a rhyme test. Field names and enum values are stored keys."""

import datetime
from enum import StrEnum

import msgspec

from teqa_gui.audio.recording import CaptureMode, RecordingFlag
from teqa_gui.domain.ids import generate_id
from teqa_gui.measures.values import Voice


class RhymeItem(msgspec.Struct, frozen=True):
    """A word that the patient reads, and the `alternative` that differs in one consonant."""

    target: str
    alternative: str
    feature: str
    target_consonant: str = ""
    """In IPA, as is `alternative_consonant`."""
    alternative_consonant: str = ""
    start: float = 0.0
    """The word was displayed from `start` to `end`, in s from the start of the recording."""
    end: float = 0.0


class RhymeResponse(StrEnum):
    """What a listener or the recognizer heard. Only TARGET is correct."""

    TARGET = "target"
    ALTERNATIVE = "alternative"
    NO_WORD = "no_word"


class RhymeListener(msgspec.Struct, frozen=True):
    """A listener's response to each of the test's items, or None where it is still to come."""

    name: str
    responses: tuple[RhymeResponse | None, ...]

    @property
    def is_finished(self) -> bool:
        """Whether every item has a response."""
        return None not in self.responses


class RhymeTest(msgspec.Struct, frozen=True):
    """One continuous recording of `items`, with the responses to them. It is not a take.

    `ClinicRepository.add_take` sets `duration` (s), `flags` and `channel`.
    """

    visit_id: str
    time: datetime.datetime
    language: str
    planned_item_count: int
    """Exceeds the number of `items` if the test was stopped early."""
    items: tuple[RhymeItem, ...] = ()
    voice: Voice = Voice.UNKNOWN
    recognizer_responses: tuple[RhymeResponse, ...] = ()
    """One for each item, or none if the recognizer has not scored the test."""
    recognizer_version: str = ""
    listeners: tuple[RhymeListener, ...] = ()
    microphone: str = ""
    capture_mode: CaptureMode | None = None
    duration: float = 0.0
    flags: frozenset[RecordingFlag] = frozenset()
    channel: int = 1
    id: str = msgspec.field(default_factory=generate_id)
