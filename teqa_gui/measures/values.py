"""The immutable input and output types of an analysis."""

from collections.abc import Callable, Mapping
from copy import replace
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise

from teqa_gui.audio.recording import Recording
from teqa_gui.measures.task_registry import Material, TaskSpec, load_task_specs


class Task(StrEnum):
    """What the patient was asked to say. Test the properties of `spec`, not the member."""

    PASSAGE = "passage"
    SPEECH = "speech"
    SENTENCES = "sentences"
    READING = "reading"
    VOWEL = "vowel"
    VOWEL_I = "vowel-i"
    PHONATION = "phonation"

    @property
    def spec(self) -> TaskSpec:
        """The task's definition in resources/tasks.toml."""
        return load_task_specs()[self]

    @property
    def label(self) -> str:
        """The display name."""
        return self.spec.label


class Voice(StrEnum):
    """The speaker's voice type."""

    TE = "te"
    LARYNGEAL = "laryngeal"
    ESOPHAGEAL = "esophageal"
    ELECTROLARYNX = "electrolarynx"
    UNKNOWN = "unknown"

    @property
    def label(self) -> str:
        """The display name."""
        return {
            "te": "Tracheoesophageal",
            "laryngeal": "Laryngeal",
            "esophageal": "Oesophageal",
            "electrolarynx": "Electrolarynx",
            "unknown": "Not stated",
        }[self]


def select_tasks(predicate: Callable[[TaskSpec], object]) -> frozenset[Task]:
    """Return the tasks whose spec satisfies `predicate`."""
    return frozenset(task for task in Task if predicate(task.spec))


CONNECTED_SPEECH = select_tasks(lambda spec: spec.material is Material.CONNECTED_SPEECH)
SUSTAINED_VOWELS = select_tasks(lambda spec: spec.material is Material.SUSTAINED_VOWEL)
ALL_TASKS = CONNECTED_SPEECH | SUSTAINED_VOWELS
"""The tasks that show voice quality. PHONATION, sustained until the breath fails, does not."""
KNOWN_TEXT_TASKS = select_tasks(lambda spec: spec.has_known_text)
ALL_VOICES = frozenset(Voice)
ALARYNGEAL = frozenset({Voice.TE, Voice.ESOPHAGEAL, Voice.ELECTROLARYNX})


@dataclass(frozen=True)
class VoiceProfile:
    """The speaker embedding of an enrolled voice, valid for one `version` of the encoder."""

    version: str
    embedding: tuple[float, ...]


@dataclass(frozen=True)
class Request:
    """The parameters of an analysis.

    Without `start` and `end` (s), silence is trimmed at both ends.
    """

    task: Task = Task.SPEECH
    voice: Voice = Voice.UNKNOWN
    start: float | None = None
    end: float | None = None
    only: tuple[str, ...] | None = None
    """Measure ids to compute instead of the task's defaults."""
    vowel: Recording | None = None
    """A sustained vowel of the same speaker, for measures that concatenate it with speech."""
    overrule: bool = False
    """Whether to compute even the measures that a failed quality check invalidates."""
    vowel_id: str | None = None
    """The id of the stored take in `vowel`, used to detect a stale assessment."""
    sentence_marks: tuple[float, ...] | None = None
    """Manual marks, as in `Assessment.sentence_marks`, that replace the detected ones."""
    signal_type: int | None = None
    """The TE signal type, 1 to 4, that the clinician confirmed."""
    excluded_intervals: tuple[tuple[float, float], ...] = ()
    """Intervals of the take (s) that the clinician excluded."""
    included_intervals: tuple[tuple[float, float], ...] = ()
    """Intervals (s) that she confirmed as the patient's. An overlapping exclusion prevails."""
    is_task_confirmed: bool = False
    """Whether she confirmed `task`, which suppresses the `wrong_task` finding."""
    vowel_request: Request | None = None
    """The request with which `vowel` is segmented, if it has corrections of its own."""
    text: str | None = None
    """The text that was read, for a task that `accepts_text`. None means the task's own."""
    language: str = "en"
    """The language of the speech, as a BCP 47 tag."""
    clinician_voice: VoiceProfile | None = None
    """The clinician's enrolled voice, which helps to tell her speech from the patient's."""

    @property
    def is_english(self) -> bool:
        """Whether `language` is a variety of English, which the recognizer requires."""
        return self.language.lower().replace("_", "-").partition("-")[0] == "en"

    @property
    def candidate_texts(self) -> tuple[str, ...]:
        """The texts of which one was read. It is empty if the words are not known."""
        spec = self.task.spec
        if self.text and spec.accepts_text:
            return (self.text,)
        texts = filter(None, (spec.prompt.text, *spec.alternative_texts))
        return tuple(texts) if spec.has_known_text else ()

    @property
    def is_selection(self) -> bool:
        """Whether `start` or `end` is given."""
        return self.start is not None or self.end is not None


@dataclass(frozen=True)
class Finding:
    """A warning about a take. `message` describes the problem and its remedy."""

    id: str
    message: str
    bad: bool = False
    """Whether the recording is unusable, so that a retake is advised."""
    suggested_task: Task | None = None
    """For `wrong_task`: the task that the content resembles."""


class SegmentKind(StrEnum):
    """The source of the sound in a segment. The values are stored, and printed by `--json`."""

    PATIENT = "patient"
    OTHER_SPEAKER = "other_speaker"
    TONE = "tone"
    NOISE = "noise"
    SILENCE = "silence"
    MANUAL = "manual"
    """An interval that the clinician excluded, whatever it contains."""

    @property
    def label(self) -> str:
        """The display name."""
        return {
            "patient": "Patient",
            "other_speaker": "Other speaker",
            "tone": "Tone",
            "noise": "Cough or noise",
            "silence": "Silence",
            "manual": "Chosen by hand",
        }[self]


@dataclass(frozen=True)
class Segment:
    """A labeled interval of a take, in seconds from its start."""

    start: float
    end: float
    kind: SegmentKind
    included: bool
    """Whether the measures see it."""

    @property
    def is_unclear(self) -> bool:
        """Whether `kind` is only suspected, so it stays included until the clinician decides."""
        return self.included and self.kind is not SegmentKind.PATIENT

    @property
    def is_interruption(self) -> bool:
        """Whether it is excluded sound, as opposed to silence."""
        return not self.included and self.kind is not SegmentKind.SILENCE


class WordStatus(StrEnum):
    """Whether a word of the text was read.

    An unaligned word is UNRECOGNIZED if unclear speech lies where it belongs. Otherwise it is
    SKIPPED if a later word was read, and else NOT_REACHED.
    """

    READ = "read"
    UNRECOGNIZED = "unrecognized"
    SKIPPED = "skipped"
    NOT_REACHED = "not_reached"


@dataclass(frozen=True)
class Word:
    """A word of a known text, as written, and its last reading in s from the start of the take."""

    word: str
    status: WordStatus
    start: float | None = None
    end: float | None = None
    score: float = 0.0
    """The recognizer's mean probability of the word's letters, from 0 to 1."""
    repeat_count: int = 0
    """How many times it was read before, as in a restart."""
    is_recognized: bool | None = None
    """Whether the recognizer transcribed it correctly, or None if it is not scored."""


@dataclass(frozen=True)
class Curve:
    """A measure over time, in seconds from the start of the whole take."""

    times: tuple[float, ...]
    values: tuple[float, ...]


@dataclass(frozen=True)
class Result:
    """One measure of one take: a finite `value`, or None and the `reason`."""

    value: float | None
    reason: str | None = None
    interval: tuple[float, float] | None = None
    cutoff: float | None = None
    """A published normative cutoff, given only where it applies to this voice and task."""
    curve: Curve | None = None
    caveat: str | None = None
    """A one-line note to display beside the value."""
    findings: tuple[Finding, ...] = ()
    version: str = ""
    reason_code: str | None = None
    """The stable id of `reason`. It is None in results that were stored without one."""
    trial_values: tuple[float | None, ...] = ()
    """For a take with several trials: the value of each, which `value` aggregates."""
    speech_only_value: float | None = None
    """For a listener estimate that used a vowel: the estimate from the speech alone.

    The two kinds of estimate must never be pooled or compared with each other.
    """
    speech_only_interval: tuple[float, float] | None = None

    def with_caveat(self, caveat: str) -> Result:
        """Return a copy with `caveat` appended to any existing one."""
        return replace(self, caveat=" ".join(filter(None, (self.caveat, caveat))))


@dataclass(frozen=True)
class Assessment:
    """The output of one analysis. `results` is keyed by measure id, in catalogue order."""

    span: tuple[float, float]
    results: Mapping[str, Result]
    findings: tuple[Finding, ...] = ()
    overruled: bool = False
    sentence_marks: tuple[float, ...] = ()
    """Times in the take (s): the start of the passage, then the end of each sentence read.

    An unfinished reading lacks the last ones, and a task without a passage has none.
    """
    marks_by_clinician: bool = False
    signal_type: int | None = None
    """Copied from the request, like `vowel_id`, so that a reanalysis preserves both."""
    vowel_id: str | None = None
    segments: tuple[Segment, ...] = ()
    """Consecutive segments that cover the take, or its selection. Older assessments have none."""
    words: tuple[Word, ...] = ()
    """Each word of a known text, in its order. It is empty if the text was not aligned."""
    text: str | None = None
    """Copied from the request, to detect a stale assessment."""
    channel: int = 1
    """The channel of the source file that was measured, counted from 1."""

    @property
    def is_wrong_task(self) -> bool:
        """Whether the content is not the task, so it gets no cutoff, pooling or verdict."""
        return any(finding.id == "wrong_task" for finding in self.findings)

    @property
    def suggested_task(self) -> Task | None:
        """The task that the content resembles, if `is_wrong_task`."""
        return next(filter(None, (finding.suggested_task for finding in self.findings)), None)

    @property
    def has_unclear_segments(self) -> bool:
        """Whether a segment awaits the clinician's decision, which withholds a verdict."""
        return any(segment.is_unclear for segment in self.segments)

    @property
    def is_noise_suppressed(self) -> bool:
        """Whether the values cannot be compared with those of an unprocessed recording."""
        return any(finding.id == "noise_suppression" for finding in self.findings)

    @property
    def sentences(self) -> tuple[tuple[float, float], ...]:
        """The interval (s) of each sentence read, including part of the adjacent pauses."""
        return tuple(pairwise(self.sentence_marks))
