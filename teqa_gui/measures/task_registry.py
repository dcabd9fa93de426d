"""The definitions of speech tasks and reading passages, loaded from resources/."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cache

import msgspec

from teqa_gui.assets import RESOURCES


class Material(StrEnum):
    """The kind of sound that a task elicits, which determines the measures that apply."""

    CONNECTED_SPEECH = "connected_speech"
    SUSTAINED_VOWEL = "sustained_vowel"
    MAXIMUM_PHONATION = "maximum_phonation"


class Aggregation(StrEnum):
    """How the values of a visit's repeated takes are pooled."""

    MEAN = "mean"
    MAX = "max"


@dataclass(frozen=True)
class Prompt:
    """The instruction for a task, and the text that the patient reads."""

    instruction: str
    text: str


class Passage(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A text that is aligned sentence by sentence: one file of resources/passages/."""

    title: str
    language: str
    """A BCP 47 tag, such as "en"."""
    sentences: tuple[str, ...]
    cutoffs: dict[str, float] = {}
    """Published cutoffs for laryngeal voices, by measure id, in the measure's unit."""


class TaskSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The behavior of a `Task`: one table of resources/tasks.toml."""

    label: str
    material: Material
    instruction: str
    text: str = ""
    """The text displayed to the patient, for a task without a passage."""
    alternative_texts: tuple[str, ...] = ()
    """Other wordings of `text` that an imported recording may hold."""
    passage_id: str | None = None
    """The stem of a file in resources/passages/."""
    cutoffs: dict[str, float] = {}
    """As `Passage.cutoffs`, for a task without a passage."""
    aggregation: Aggregation = Aggregation.MEAN
    is_free_speech: bool = False
    """Whether the patient chooses the words."""
    is_reference_vowel: bool = False
    """Whether it is the sustained /a/ on which AVQI, ABI and the TE signal type are defined."""

    @property
    def passage(self) -> Passage | None:
        """The passage that the patient reads, if any."""
        return load_passage(self.passage_id) if self.passage_id else None

    @property
    def has_known_text(self) -> bool:
        """Whether the patient reads a text, so that the speech can be aligned with it."""
        return self.material is Material.CONNECTED_SPEECH and not self.is_free_speech

    @property
    def accepts_text(self) -> bool:
        """Whether a take may bring its own text, as `Request.text`."""
        return self.has_known_text and not self.passage_id

    @property
    def requires_text(self) -> bool:
        """Whether the task has no text of its own, so that each take must bring one."""
        return self.accepts_text and not self.text

    @property
    def prompt(self) -> Prompt:
        """What the patient sees while recording."""
        text = " ".join(self.passage.sentences) if self.passage else self.text
        return Prompt(self.instruction, text)

    def get_cutoff(self, measure_id: str) -> float | None:
        """Return the published cutoff of `measure_id` for a laryngeal voice, or None."""
        return (self.passage or self).cutoffs.get(measure_id)


@cache
def load_task_specs() -> dict[str, TaskSpec]:
    """Load resources/tasks.toml, keyed by `Task` value."""
    return msgspec.toml.decode((RESOURCES / "tasks.toml").read_bytes(), type=dict[str, TaskSpec])


@cache
def load_passage(passage_id: str) -> Passage:
    """Load resources/passages/<passage_id>.toml."""
    path = RESOURCES / "passages" / f"{passage_id}.toml"
    return msgspec.toml.decode(path.read_bytes(), type=Passage)
