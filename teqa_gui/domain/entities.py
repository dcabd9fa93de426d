"""The clinic's records, which are immutable: edit one with `copy.replace`, then save it.

Field names are stored keys. When renaming a field, map it to its old key with `rename`.
"""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

import msgspec

from teqa_gui.audio.recording import CaptureMode, RecordingFlag
from teqa_gui.domain.ids import generate_id
from teqa_gui.domain.rhyme.entities import RhymeTest
from teqa_gui.domain.segment_choices import SegmentChoices
from teqa_gui.domain.study_entities import Study, StudyParticipant
from teqa_gui.measures.values import Assessment, Request, Task, Voice


def get_local_time() -> datetime.datetime:
    """Return the current time, aware of the local UTC offset."""
    return datetime.datetime.now().astimezone()


class Patient(msgspec.Struct, frozen=True):
    """A patient's identity and treatment."""

    name: str
    record_number: str = ""
    birth_date: datetime.date | None = None
    sex: str = ""
    surgery: str = ""
    prosthesis: str = ""
    id: str = msgspec.field(default_factory=generate_id)


class Visit(msgspec.Struct, frozen=True):
    """A patient's appointment on one date."""

    patient_id: str
    date: datetime.date = msgspec.field(default_factory=datetime.date.today)
    notes: str = ""
    id: str = msgspec.field(default_factory=generate_id)


class Take(
    msgspec.Struct,
    frozen=True,
    rename={"flags": "marks", "quality_check_overridden": "overruled", "prompt_text": "text"},
):
    """A recording's metadata. `ClinicRepository.add_take` sets `duration` (s) and `flags`."""

    visit_id: str
    task: Task = Task.SPEECH
    voice: Voice = Voice.UNKNOWN
    occlusion: str = ""
    """How the stoma was closed, such as by finger or with a hands-free valve."""
    microphone: str = ""
    time: datetime.datetime = msgspec.field(default_factory=get_local_time)
    prompt_text: str = ""
    """The text that the patient was prompted to read."""
    quality_check_overridden: bool = False
    """Whether the clinician requested every measure despite a failed quality check."""
    duration: float = 0.0
    flags: frozenset[RecordingFlag] = frozenset()
    id: str = msgspec.field(default_factory=generate_id)
    capture_mode: CaptureMode | None = None
    """None for an imported file, and for a take stored before the mode was recorded."""
    channel: int = 1
    """The channel of the imported file, counted from 1. `add_take` sets it."""


class StoredAnalysis(msgspec.Struct, frozen=True):
    """The cached assessment of a take, with its parameters. A take has at most one."""

    take_id: str
    task: Task
    voice: Voice
    assessment: Assessment
    selection: tuple[float, float] | None = None
    """The selection (s) that the results were computed for, or None for the whole take."""
    segment_choices: SegmentChoices = SegmentChoices()
    vowel_choices: SegmentChoices = SegmentChoices()
    """The choices for the take `assessment.vowel_id`."""

    @classmethod
    def from_request(cls, take_id: str, request: Request, assessment: Assessment) -> Self:
        """Return the record for the `assessment` that `request` produced."""
        is_whole = request.start is None and request.end is None
        selection = None if is_whole else assessment.span
        choices = map(SegmentChoices.from_request, (request, request.vowel_request))
        return cls(take_id, request.task, request.voice, assessment, selection, *choices)

    @property
    def id(self) -> str:
        """The id of the take."""
        return self.take_id

    @property
    def has_quality_error(self) -> bool:
        """Whether the recording failed a quality check, even an overridden one."""
        return any(finding.bad for finding in self.assessment.findings)


class TakeAnnotations(msgspec.Struct, frozen=True):
    """The clinician's input for one take, which unlike an analysis cannot be recomputed.

    Times are in seconds from the start of the take. Every field has a default that means "not
    set", so a new one needs no migration. The record is false if no field is set.
    """

    take_id: str
    selection: tuple[float, float] | None = None
    """The interval that represents the take, or None for the whole take."""
    sentence_marks: tuple[float, ...] | None = None
    """Manual sentence boundaries, or None to detect them."""
    signal_type: int | None = None
    """The confirmed TE signal type, 1 to 4."""
    segment_choices: SegmentChoices = SegmentChoices()

    @classmethod
    def from_analysis(cls, analysis: StoredAnalysis) -> Self:
        """Return the annotations that `analysis` was computed with. Format 1 stored no others."""
        assessment = analysis.assessment
        marks = assessment.sentence_marks if assessment.marks_by_clinician else None
        signal_type, choices = assessment.signal_type, analysis.segment_choices
        return cls(analysis.take_id, analysis.selection, marks, signal_type, choices)

    @property
    def id(self) -> str:
        """The id of the take, which has at most one such record."""
        return self.take_id

    def __bool__(self) -> bool:
        return self != TakeAnnotations(self.take_id)


class FieldAnswer(msgspec.Struct, frozen=True):
    """The answer to one field of a form. It is false if empty."""

    score: float | None = None
    choices: tuple[str, ...] = ()
    text: str = ""

    def __bool__(self) -> bool:
        return self.score is not None or bool(self.choices or self.text)


class Rating(msgspec.Struct, frozen=True):
    """One rater's answers to a form, keyed by field id. Empty answers are dropped."""

    visit_id: str
    form_id: str
    rater: str
    answers: Mapping[str, FieldAnswer] = msgspec.field(default_factory=dict)
    id: str = msgspec.field(default_factory=generate_id)

    def __post_init__(self) -> None:
        answers = {name: answer for name, answer in self.answers.items() if answer}
        msgspec.structs.force_setattr(self, "answers", answers)


class Goal(msgspec.Struct, frozen=True):
    """A therapy target for one of the patient's trends."""

    patient_id: str
    trend_key: str
    target: float
    id: str = msgspec.field(default_factory=generate_id)


class EventKind(StrEnum):
    """The category of a clinical event."""

    PROSTHESIS = "prosthesis"
    RADIOTHERAPY = "radiotherapy"
    THERAPY = "therapy"
    OTHER = "other"


class ClinicalEvent(msgspec.Struct, frozen=True, rename={"end_date": "end"}):
    """An event in the patient's care that may explain a change. A period has an `end_date`."""

    patient_id: str
    kind: EventKind
    date: datetime.date
    end_date: datetime.date | None = None
    note: str = ""
    id: str = msgspec.field(default_factory=generate_id)


class SignedReport(msgspec.Struct, frozen=True):
    """A report exactly as issued. It is immutable: a later report `amends` it."""

    visit_id: str
    kind: str
    signer: str
    pdf: bytes
    amends: str | None = None
    reason: str = ""
    time: datetime.datetime = msgspec.field(default_factory=get_local_time)
    id: str = msgspec.field(default_factory=generate_id)


class Preference(msgspec.Struct, frozen=True):
    """One of the clinic's settings, such as its letterhead."""

    name: str
    value: bytes

    @property
    def id(self) -> str:
        """The name, which is unique."""
        return self.name


Record = (
    Patient | Visit | Take | StoredAnalysis | Rating | Goal | ClinicalEvent | SignedReport
) | (TakeAnnotations | Preference | Study | StudyParticipant | RhymeTest)
AudioRecord = Take | RhymeTest
"""A record of a visit that has audio stored under its id."""

RECORD_TYPE_LABELS: dict[type, str] = {
    Patient: "patient",
    Visit: "visit",
    Take: "take",
    StoredAnalysis: "analysis",
    TakeAnnotations: "annotation",
    Rating: "rating",
    Goal: "goal",
    ClinicalEvent: "event",
    SignedReport: "issued report",
    Preference: "setting",
    Study: "study",
    StudyParticipant: "listener",
    RhymeTest: "rhyme test",
}
"""The names that the audit log stores and that messages show."""


def get_record_type_label(record: Record) -> str:
    """Return the name of the record's type, which contains no patient data."""
    if isinstance(record, Preference):
        return f"setting: {record.name}".replace("_", " ")
    return RECORD_TYPE_LABELS[type(record)]


@dataclass(frozen=True)
class VisitAggregate:
    """A visit and its records, without audio. Its mappings are keyed by take id."""

    visit: Visit
    takes: tuple[Take, ...]
    analyses: Mapping[str, StoredAnalysis]
    ratings: tuple[Rating, ...]
    annotations: Mapping[str, TakeAnnotations] = field(default_factory=dict)
    rhyme_tests: tuple[RhymeTest, ...] = ()

    @classmethod
    def from_audio_record(cls, visit: Visit, record: AudioRecord) -> Self:
        """Return the aggregate that contains only `record`."""
        if isinstance(record, Take):
            return cls(visit, (record,), {}, ())
        return cls(visit, (), {}, (), rhyme_tests=(record,))

    @property
    def audio_records(self) -> tuple[AudioRecord, ...]:
        """The takes, followed by the rhyme tests."""
        return (*self.takes, *self.rhyme_tests)

    def get_annotations(self, take_id: str) -> TakeAnnotations:
        """Return the take's annotations, which are empty if none are stored."""
        return self.annotations.get(take_id, TakeAnnotations(take_id))

    def find_analysis(self, take_id: str) -> StoredAnalysis | None:
        """Return the take's analysis, unless its segment choices have changed since."""
        analysis, choices = (
            self.analyses.get(take_id),
            self.get_annotations(take_id).segment_choices,
        )
        return analysis if analysis and analysis.segment_choices == choices else None

    def is_wrong_task(self, take_id: str) -> bool:
        """Return whether the take's analysis found other content than its task."""
        return take_id in self.analyses and self.analyses[take_id].assessment.is_wrong_task

    @property
    def has_content(self) -> bool:
        """Whether the visit has audio, notes or a rating with an answer."""
        is_rated = any(rating.answers for rating in self.ratings)
        return bool(self.audio_records or self.visit.notes.strip() or is_rated)

    def list_unranked_takes(self) -> list[Take]:
        """Return the takes that `rank_analyses` omits."""
        ranked_ids = {analysis.id for analysis in self.rank_analyses()}
        return [take for take in self.takes if take.id not in ranked_ids]

    def rank_analyses(self) -> list[StoredAnalysis]:
        """Return the analyses, best last: by quality, processing, whole take, then time.

        Takes of the wrong task are omitted, so that they are never pooled or compared.
        """
        take_ids = (take.id for take in self.takes if not self.is_wrong_task(take.id))
        analyses = filter(None, map(self.find_analysis, take_ids))
        return sorted(
            analyses,
            key=lambda item: (
                not item.has_quality_error,
                not item.assessment.is_noise_suppressed,
                item.selection is None,
            ),
        )


class AuditAction(StrEnum):
    """The verb of an audit entry."""

    ADDED = "added"
    EDITED = "edited"
    DELETED = "deleted"
    RESTORED = "restored"
    MOVED = "moved"
    ERASED = "erased"
    VIEWED = "viewed"
    EXPORTED = "exported"
    IMPORTED = "imported"
    PRINTED = "printed"
    UNLOCKED = "unlocked"


@dataclass(frozen=True)
class RecordChange:
    """A committed change, as passed to the repository's subscribers."""

    action: AuditAction
    record: Record
