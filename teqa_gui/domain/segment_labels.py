"""The labeled intervals that the plots display: exclusions, unclear segments and trials."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import groupby

from teqa_gui.domain.segment_choices import Interval, SegmentChoices
from teqa_gui.measures.segmentation.intervals import overlay_segments
from teqa_gui.measures.values import Assessment, Segment, SegmentKind


class LabelState(Enum):
    """Why an interval is labeled."""

    EXCLUDED = auto()
    UNCLEAR = auto()
    TRIAL = auto()
    MANUALLY_EXCLUDED = auto()
    MANUALLY_INCLUDED = auto()


@dataclass(frozen=True)
class SegmentLabel:
    """An interval of a take (s) and its display name."""

    interval: Interval
    text: str
    state: LabelState

    @property
    def is_excluded(self) -> bool:
        """Whether the measures omit the interval."""
        return self.state in (LabelState.EXCLUDED, LabelState.MANUALLY_EXCLUDED)


def list_segment_labels(
    assessment: Assessment | None, choices: SegmentChoices, duration: float
) -> list[SegmentLabel]:
    """Return the labels in order of time. `choices` may be newer than `assessment`, and prevail."""
    segments = assessment.segments if assessment else ()
    detected = [
        segment
        for segment in segments
        if segment.kind not in (SegmentKind.PATIENT, SegmentKind.SILENCE, SegmentKind.MANUAL)
    ]
    labels = [
        *map(_label_segment, overlay_segments((0, duration), detected + choices.list_segments()))
    ]
    labels += (
        SegmentLabel(interval, f"Trial {number}", LabelState.TRIAL)
        for number, interval in enumerate(list_trials(assessment) if assessment else (), 1)
    )
    return sorted(labels, key=lambda label: label.interval)


def list_trials(assessment: Assessment) -> Sequence[Interval]:
    """Return the interval (s) of each trial, or nothing unless the take has several."""
    if all(finding.id != "several_trials" for finding in assessment.findings):
        return []
    runs = groupby(assessment.segments, lambda segment: segment.kind is SegmentKind.SILENCE)
    trials = ([segment for segment in run if segment.included] for _, run in runs)
    return [(trial[0].start, trial[-1].end) for trial in trials if trial]


def _label_segment(segment: Segment) -> SegmentLabel:
    interval, text = (segment.start, segment.end), segment.kind.label
    if segment.kind is SegmentKind.PATIENT:
        return SegmentLabel(interval, "Included by you", LabelState.MANUALLY_INCLUDED)
    if segment.kind is SegmentKind.MANUAL:
        return SegmentLabel(interval, "Excluded by you", LabelState.MANUALLY_EXCLUDED)
    if segment.is_unclear:
        return SegmentLabel(interval, f"{text}?", LabelState.UNCLEAR)
    return SegmentLabel(interval, text, LabelState.EXCLUDED)
