"""Display text for patients, recordings, ratings and values, in the window and the reports."""

import datetime
from collections.abc import Iterable, Sequence

from teqa_gui.domain.entities import Patient, Rating, Take, VisitAggregate
from teqa_gui.domain.forms import Form
from teqa_gui.formatting import format_long_date, format_short_date, join_with_separator
from teqa_gui.measures.values import Assessment, Finding, SegmentKind, Task, Voice

DISCLAIMER = "These measures support a clinician's judgement. They are not a diagnosis."
ESTIMATE_EXPLANATION = (
    "marks a computer's estimate of how listeners would rate it, and shows the uncertainty."
)

_FOOTNOTE_SYMBOLS = "*†‡§¶"
_SEGMENT_FINDING_IDS = "other_speaker", "other_sound"
_MAX_LISTED_SEGMENTS = 4


class Footnotes:
    """Assigns one footnote symbol to each distinct caveat in a document."""

    def __init__(self) -> None:
        self._symbols: dict[str, str] = {}

    def assign_symbol(self, caveat: str | None) -> str:
        """Return the symbol of `caveat`, assigning one on first use, or "" for no caveat."""
        repeats, index = divmod(len(self._symbols), len(_FOOTNOTE_SYMBOLS))
        return (
            self._symbols.setdefault(caveat, _FOOTNOTE_SYMBOLS[index] * (repeats + 1))
            if caveat
            else ""
        )

    def format_lines(self) -> list[str]:
        """Return one "symbol caveat" line per footnote, in order of first use."""
        return [f"{symbol} {caveat}" for caveat, symbol in self._symbols.items()]


def format_patient_identity(patient: Patient) -> tuple[str, str]:
    """Return (name, record number and birth date), stating explicitly any that is missing."""
    birth_date = patient.birth_date
    birth = f"Born {format_long_date(birth_date)}" if birth_date else "Date of birth not given"
    number = f"Record no. {patient.record_number.strip() or 'not given'}"
    return patient.name.strip() or "Unnamed patient", join_with_separator(number, birth)


def format_patient_identifiers(patient: Patient) -> str:
    """Format the record number and birth date, which distinguish patients of the same name."""
    birth_text = f"born {format_short_date(patient.birth_date)}" if patient.birth_date else ""
    return join_with_separator(patient.record_number and f"No. {patient.record_number}", birth_text)


def format_take_title(take: Take) -> str:
    """Format a take's task and time of day."""
    return join_with_separator(take.task.label, f"{take.time:%H:%M}")


def format_timestamp(time: datetime.datetime) -> str:
    """Format the date and the time of day of `time`, in the local time zone."""
    local_time = time.astimezone()
    return f"{format_short_date(local_time.date())} at {local_time:%H:%M}"


def format_relative_date(date: datetime.date) -> str:
    """Return "Today" for the current date, or else the short date."""
    return "Today" if date == datetime.date.today() else format_short_date(date)


def describe_recording_quality(
    findings: Iterable[Finding], *, quality_check_overridden: bool = False
) -> tuple[str, str]:
    """Return a quality title and the messages of `findings`, errors first."""
    ordered = sorted(dict.fromkeys(findings), key=lambda finding: not finding.bad)
    if ordered and ordered[0].bad:
        title = "Poor recording, measured anyway" if quality_check_overridden else "Poor recording"
    else:
        title = "Recording: usable" if ordered else "Recording: good"
    return title, " ".join(finding.message for finding in ordered)


def describe_assessments(
    assessments: Sequence[Assessment],
    *,
    quality_check_overridden: bool = False,
    list_unclear: bool = True,
) -> tuple[str, str]:
    """Return the quality title of pooled takes, and their findings and exclusions.

    With `list_unclear`, the segments that await a decision are listed too.
    """
    findings = {finding.id: finding for item in assessments for finding in item.findings}
    title, _ = describe_recording_quality(
        findings.values(), quality_check_overridden=quality_check_overridden
    )
    if not any(finding.bad for finding in findings.values()):
        if any(item.is_wrong_task for item in assessments):
            title = "Recording: not this task"
        elif any(item.has_unclear_segments for item in assessments):
            title = "Recording: needs checking"
    _, messages = describe_recording_quality(
        finding for finding in findings.values() if finding.id not in _SEGMENT_FINDING_IDS
    )
    return title, " ".join(filter(None, (messages, _describe_segments(assessments, list_unclear))))


def _describe_segments(assessments: Sequence[Assessment], list_unclear: bool) -> str:
    """Return e.g. "Excluded: tone, 0.0–1.2 s.", then the same for the unclear segments."""
    descriptions: dict[str, list[str]] = {"Excluded": [], "Measured, but not yet checked": []}
    excluded, unclear = descriptions.values()
    for number, assessment in enumerate(assessments, 1):
        for segment in assessment.segments:
            name = "by hand" if segment.kind is SegmentKind.MANUAL else segment.kind.label.lower()
            times = format_interval(segment.start, segment.end)
            text = f"{name}, {times}" + f" of take {number}" * (len(assessments) > 1)
            if segment.is_interruption:
                excluded.append(text)
            elif segment.is_unclear and list_unclear:
                unclear.append(f"possibly {text}")
    for texts in (excluded, unclear):
        if len(texts) > _MAX_LISTED_SEGMENTS:
            texts[_MAX_LISTED_SEGMENTS - 1 :] = [
                f"and {len(texts) - _MAX_LISTED_SEGMENTS + 1} more"
            ]
    return " ".join(
        f"{title}: {'; '.join(texts)}." for title, texts in descriptions.items() if texts
    )


def describe_omitted_take(aggregate: VisitAggregate, take_id: str) -> str:
    """Return why a take is in no group of results."""
    if aggregate.is_wrong_task(take_id):
        return "Not reported: the recording does not sound like this task."
    return "Not analysed."


def format_interval(start: float, end: float) -> str:
    """Format an interval of a take, e.g. "0.0–1.2 s"."""
    return f"{start:.1f}–{end:.1f} s"


def format_task_title(task: Task, voice: Voice) -> str:
    """Return e.g. "Rainbow Passage, tracheoesophageal voice"."""
    voice_text = (
        "voice type not stated" if voice is Voice.UNKNOWN else f"{voice.label.lower()} voice"
    )
    return f"{task.label}, {voice_text}"


def format_voice_name(voice: Voice) -> str:
    """Return the voice type as a legend entry."""
    return "Voice type not stated" if voice is Voice.UNKNOWN else voice.label


def format_microphone_name(device_name: str) -> str:
    """Return a display name. Linux reports the system's selected microphone as "default"."""
    return {"": "unknown microphone", "default": "default microphone"}.get(device_name, device_name)


def format_rating(form: Form, rating: Rating) -> str:
    """Return every answer of `rating`, e.g. "Strain 37/100 (Intermittent); Pitch: Low"."""
    parts = []
    for field in (field for field in form.fields if field.id in rating.answers):
        answer = rating.answers[field.id]
        detail = ", ".join(
            filter(None, (*answer.choices, "" if field.is_user_named else answer.text))
        )
        if answer.score is not None:
            score = f"{field.get_display_name(answer)} {answer.score:g}/{field.scale[1]}"
            parts.append(f"{score} ({detail})" if detail else score)
        else:
            parts.append(f"{field.get_display_name(answer)}: {detail or 'not rated'}")
    return "; ".join(parts)


def format_with_unit(number: str, unit: str) -> str:
    """Append `unit` to `number`, with a space unless it starts with "/" or "%"."""
    return f"{number}{'' if unit.startswith(('/', '%')) else ' '}{unit}".strip()


def format_difference(number: str, unit: str) -> str:
    """Like `format_with_unit`, but omit a unit such as "/100", which a difference does not have."""
    return format_with_unit(number, "" if unit.startswith("/") else unit)
