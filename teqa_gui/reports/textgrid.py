"""A Praat TextGrid of a take's segments, sentences and words."""

from collections.abc import Iterable

from praatio.utilities.constants import INTERVAL_TIER
from praatio.utilities.textgrid_io import getTextgridAsStr

from teqa_gui.measures.values import Assessment, Task

type _Entry = tuple[float, float, str]


def render_textgrid(assessment: Assessment, task: Task, duration: float) -> bytes:
    """Return a UTF-8 TextGrid of `duration` s, with the same three tiers for every task.

    A segment's label is its kind, followed by "?" if it is unclear.
    """
    sentences = task.spec.passage.sentences if task.spec.passage else ()
    entries_by_tier = {
        "segments": (
            (segment.start, segment.end, segment.kind + "?" * segment.is_unclear)
            for segment in assessment.segments
        ),
        "sentences": (
            (*interval, text)
            for interval, text in zip(assessment.sentences, sentences, strict=False)
        ),
        "words": (
            (word.start, word.end, word.word)
            for word in assessment.words
            if word.start is not None and word.end is not None
        ),
    }
    bounds = {"xmin": 0, "xmax": duration}
    tiers = [
        {
            "class": INTERVAL_TIER,
            "name": name,
            **bounds,
            "entries": _clip_entries(entries, duration),
        }
        for name, entries in entries_by_tier.items()
    ]
    # Unlike Textgrid.save, this returns the text, which can then be written atomically.
    return getTextgridAsStr({**bounds, "tiers": tiers}, "long_textgrid", True).encode()


def _clip_entries(entries: Iterable[_Entry], duration: float) -> list[_Entry]:
    """Return `entries` sorted, disjoint and within `duration` (s), as an interval tier requires."""
    clipped: list[_Entry] = []
    for start, end, label in sorted(entries):
        start, end = max(float(start), clipped[-1][1] if clipped else 0), min(float(end), duration)
        if start < end:
            clipped.append((start, end, label))
    return clipped
