"""Stored entities of a listening study."""

from collections.abc import Mapping

import msgspec

from teqa_gui.domain.ids import generate_id
from teqa_gui.measures.values import Task, Voice

TRANSCRIPTION_SCALE = "transcription"
CLEAN_CONDITION = "clean"
CONDITION_LABELS = {
    CLEAN_CONDITION: "Unchanged",
    "pink": "Pink noise",
    "packet-loss": "Packet loss",
    "impulse": "Impulse noise",
    "lowpass": "Reduced bandwidth",
}
"""Display labels, keyed by CLEAN_CONDITION or by a `kind` of `degrade`."""


class StudySample(
    msgspec.Struct, frozen=True, rename={"source_file_name": "file", "audio_id": "sound_id"}
):
    """One source recording of a study. `speaker` is 1-based and `selection` is in s."""

    audio_id: str
    """The id of a patient's take, unless it is in the study's `audio_ids`."""
    speaker: int
    gender: str = ""
    selection: tuple[float, float] | None = None
    source_file_name: str = ""
    """May contain a patient's name, so it is never exported or shown to a listener."""
    text: str = ""
    """The words that are spoken, in a transcription study. It is never shown to a listener."""


class Stimulus(msgspec.Struct, frozen=True, rename={"sample_index": "sample"}):
    """A sample, identified by its index in the study, under one condition."""

    sample_index: int
    condition: str = CLEAN_CONDITION


class Study(
    msgspec.Struct,
    frozen=True,
    rename={
        "includes_degradations": "degraded",
        "audio_ids": "sound_ids",
        "external_scores": "supplied",
    },
):
    """The design of a listening study: its samples, rating scale and conditions."""

    name: str
    audio_ids: tuple[str, ...] = ()
    """Recordings imported from files. Patients' takes are referenced, not copied."""
    samples: tuple[StudySample, ...] = ()
    scale: str = "severity"
    task: Task = Task.SPEECH
    voice: Voice = Voice.UNKNOWN
    includes_degradations: bool = False
    external_scores: Mapping[str, Mapping[str, float]] = msgspec.field(default_factory=dict)
    """Imported scores, such as POLQA, keyed by column heading and then by stimulus code."""
    id: str = msgspec.field(default_factory=generate_id)

    @property
    def is_transcription(self) -> bool:
        """Whether listeners type the words that they hear, instead of rating the voice."""
        return self.scale == TRANSCRIPTION_SCALE

    @property
    def conditions(self) -> list[str]:
        """The ids of the conditions under which each sample is presented."""
        return list(CONDITION_LABELS) if self.includes_degradations else [CLEAN_CONDITION]

    @property
    def stimuli(self) -> list[Stimulus]:
        """Every sample under every condition, in sample order."""
        indices = range(len(self.samples))
        return [Stimulus(index, condition) for index in indices for condition in self.conditions]

    def format_stimulus_code(self, stimulus: Stimulus) -> str:
        """Return the anonymous code used in exports and reports, e.g. "S001" or "S001-pink"."""
        code = format_sample_code(stimulus.sample_index)
        return f"{code}-{stimulus.condition}" if self.includes_degradations else code


def format_sample_code(index: int) -> str:
    """Return the code of the sample at the 0-based `index`, e.g. "S001" for 0."""
    return f"S{index + 1:03}"


class Trial(
    msgspec.Struct,
    frozen=True,
    rename={"is_completed": "done", "play_count": "plays", "is_repeat": "repeat"},
):
    """One presentation of a stimulus to a listener. `is_repeat` marks a hidden retest."""

    stimulus: Stimulus
    is_repeat: bool = False
    is_completed: bool = False
    score: float | None = None
    """None until the trial is completed, and afterwards if it was skipped."""
    play_count: int = 0
    transcript: str = ""
    """The listener's text in a transcription study, from which `score` was computed."""


class StudyParticipant(msgspec.Struct, frozen=True, rename={"trial_list_index": "turn"}):
    """A listener in a study, with the responses given so far."""

    study_id: str
    name: str = ""
    age: str = ""
    gender: str = ""
    language: str = ""
    trials: tuple[Trial, ...] = ()
    """In presentation order."""
    trial_list_index: int | None = None
    """The index of the study's trial list, or None if the responses were imported."""
    id: str = msgspec.field(default_factory=generate_id)

    @property
    def next_trial_index(self) -> int | None:
        """The index of the first incomplete trial, or None if all are completed."""
        return next(
            (index for index, trial in enumerate(self.trials) if not trial.is_completed), None
        )

    @property
    def response_count(self) -> int:
        """The number of trials that have a score."""
        return sum(trial.score is not None for trial in self.trials)
