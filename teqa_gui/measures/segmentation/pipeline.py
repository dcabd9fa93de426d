"""Construction of the excerpt that holds only the patient's performance of the task."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import replace
from itertools import pairwise

import numpy as np

from teqa_gui.audio.recording import Recording
from teqa_gui.errors import TeqaError
from teqa_gui.measures.excerpt import Excerpt
from teqa_gui.measures.segmentation.detection import Detection, detect_content
from teqa_gui.measures.segmentation.findings import iter_findings
from teqa_gui.measures.segmentation.intervals import Interval, overlay_segments
from teqa_gui.measures.segmentation.speakers import find_other_speech
from teqa_gui.measures.span_selection import select_span, validate_selection
from teqa_gui.measures.timeline import remove_intervals
from teqa_gui.measures.values import CONNECTED_SPEECH, Request, Segment, SegmentKind

_RETAINED_PAUSE_SECONDS = 0.25  # on each side of an interruption: together, an ordinary pause
_ADJACENT_SECONDS = 0.1


def segment_take(
    take: Recording, request: Request, cancelled: threading.Event | None = None
) -> Excerpt:
    """Segment `take` and return the excerpt of its included segments.

    Raises TeqaError if `request` is invalid for `take`, or if no analyzable audio is included.
    """
    bounds = validate_selection(take, request)
    _validate_intervals(request, take.duration)
    choices = [
        *(Segment(*interval, SegmentKind.PATIENT, True) for interval in request.included_intervals),
        *(Segment(*interval, SegmentKind.MANUAL, False) for interval in request.excluded_intervals),
    ]

    def list_cuts(segments: Sequence[Segment]) -> list[Interval]:
        layers = overlay_segments((0, take.duration), [*segments, *choices])
        return [(segment.start, segment.end) for segment in layers if not segment.included]

    detected: list[Segment] = []
    excerpt = _build_excerpt(take, request, list_cuts([]), cancelled)
    detection = detect_content(take, request, bounds)

    def exclude_segments(additions: Sequence[Segment]) -> None:
        nonlocal excerpt, detected
        # The pause around a sound that the clinician includes is hers to keep too.
        remaining = [s for s in additions if not _overlaps_any(s, request.included_intervals)]
        segments = [*_iter_surplus_pauses(remaining, detection, bounds), *detected, *additions]
        try:
            if (cuts := list_cuts(segments)) != list_cuts(detected):
                excerpt = _build_excerpt(take, request, cuts, cancelled)
        except TeqaError:  # no voice would remain, so the clinician must decide
            segments = [*detected, *(replace(segment, included=True) for segment in additions)]
        detected = segments

    exclude_segments(detection.segments)
    if request.task in CONNECTED_SPEECH and not detection.wrong_content:
        parent = excerpt
        exclude_segments([_map_to_source(item, parent) for item in find_other_speech(parent)])
        if excerpt is not parent:
            excerpt.parent = parent

    cuts = list_cuts(detected)
    trials = _build_trials(take, request, cuts, detection.trials, cancelled)
    spans = [item.timeline.interval_to_source(*item.span) for item in trials or [excerpt]]
    if trials:
        gaps = [(end, start) for (_, end), (start, _) in pairwise(spans)]
        whole = (spans[0][0], spans[-1][1])
        excerpt = _build_excerpt(take, request, [*cuts, *gaps], cancelled, span=whole)
        excerpt.trials = trials
    silence = Segment(*bounds, SegmentKind.SILENCE, False)
    voiced = [Segment(*span, SegmentKind.PATIENT, True) for span in spans]
    # An unclear sound that is trimmed as silence needs no decision.
    detected = [s for s in detected if not s.included or _overlaps_any(s, spans)]
    excerpt.segments = overlay_segments(bounds, [silence, *voiced, *detected, *choices])
    excerpt.findings = tuple(
        iter_findings(request.task, excerpt.segments, len(trials), detection.wrong_content)
    )
    return excerpt


def _validate_intervals(request: Request, duration: float) -> None:
    for start, end in (*request.excluded_intervals, *request.included_intervals):
        if not 0 <= start < min(end, duration):
            raise TeqaError(
                f"The stretch {start:g}-{end:g} s must start within this {duration:.2f} s "
                "recording, and end after its start."
            )


def _build_excerpt(
    source: Recording,
    request: Request,
    cuts: Sequence[Interval],
    cancelled: threading.Event | None,
    span: Interval | None = None,
) -> Excerpt:
    """Remove `cuts` from `source`. `span`, in source time, replaces the trimming of silence."""
    take, timeline = remove_intervals(source, cuts)
    convert = timeline.from_source
    start, end = (time and convert(time) for time in (request.start, request.end))
    if cuts and min(take.duration, math.inf if end is None else end) <= (start or 0):
        raise TeqaError("Everything is excluded, so nothing is left to analyse.")
    marks = request.sentence_marks and tuple(map(convert, request.sentence_marks))
    spliced = replace(request, start=start, end=end, sentence_marks=marks)
    times = [*(map(convert, span) if span else select_span(take, spliced))]
    if not request.is_selection:  # a confirmed interval is never trimmed as silence
        times += [
            min(convert(time), take.duration)
            for first, last in request.included_intervals
            if convert(first) < min(convert(last), take.duration)
            for time in (first, last)
        ]
    excerpt = Excerpt(take, (min(times), max(times)), spliced, cancelled)
    excerpt.source, excerpt.source_request, excerpt.timeline = source, request, timeline
    return excerpt


def _build_trials(
    source: Recording,
    request: Request,
    cuts: Sequence[Interval],
    intervals: Sequence[Interval],
    cancelled: threading.Event | None,
) -> tuple[Excerpt, ...]:
    """Return an excerpt for each trial, with the silence around it, or () unless there are two."""
    if len(intervals) < 2:
        return ()
    middles = [(end + start) / 2 for (_, end), (start, _) in pairwise(intervals)]
    bounds = validate_selection(source, request)
    request, trials = replace(request, start=None, end=None), []
    for start, end in pairwise([bounds[0], *middles, bounds[1]]):
        with suppress(TeqaError):
            trial_cuts = [(0, start), *cuts, (end, source.duration)]
            trials.append(_build_excerpt(source, request, trial_cuts, cancelled))
    return tuple(trials) if len(trials) > 1 else ()


def _iter_surplus_pauses(
    segments: Sequence[Segment], detection: Detection, bounds: Interval
) -> Iterator[Segment]:
    """Yield the silence in which speech waited for an interruption, so that timing omits it."""
    if detection.trials:  # the silence of a vowel is a break, or separates trials
        return
    starts, ends = np.reshape(detection.pauses, (-1, 2)).T
    is_inner = (starts > bounds[0]) & (ends < bounds[1])
    for segment in segments:
        is_adjacent = (starts < segment.end + _ADJACENT_SECONDS) & (
            ends > segment.start - _ADJACENT_SECONDS
        )
        if not segment.included:
            start = (starts[is_inner & is_adjacent] + _RETAINED_PAUSE_SECONDS).min(
                initial=segment.start
            )
            end = (ends[is_inner & is_adjacent] - _RETAINED_PAUSE_SECONDS).max(initial=segment.end)
            yield Segment(float(start), float(end), SegmentKind.SILENCE, False)


def _map_to_source(segment: Segment, excerpt: Excerpt) -> Segment:
    start, end = excerpt.timeline.interval_to_source(segment.start, segment.end)
    return replace(segment, start=start, end=end)


def _overlaps_any(segment: Segment, intervals: Sequence[Interval]) -> bool:
    return any(segment.start < end and start < segment.end for start, end in intervals)
