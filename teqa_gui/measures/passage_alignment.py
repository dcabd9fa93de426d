"""Alignment of a take with the sentences of its task's passage."""

from itertools import pairwise

from teqa_gui.errors import TeqaError
from teqa_gui.measures.asr.sentence_marks import mark_sentences
from teqa_gui.measures.excerpt import Excerpt, shared
from teqa_gui.measures.known_text import get_word_alignment
from teqa_gui.measures.speech_intervals import get_speech_intervals
from teqa_gui.measures.task_registry import Passage
from teqa_gui.measures.values import Finding, Request

VERSION = "sentences 2"
"""Included in the version of every measure that depends on the sentence marks."""

_MARK_TOLERANCE_SECONDS = 0.15  # allows for imprecise manual placement


def get_passage(excerpt: Excerpt) -> Passage:
    """Return the passage read in `excerpt`. Raises ValueError if its task has none."""
    if (passage := excerpt.request.task.spec.passage) is None:
        raise ValueError(f"request.task must have a passage, got '{excerpt.request.task}'.")
    return passage


@shared
def get_sentence_marks(excerpt: Excerpt) -> tuple[float, ...]:
    """Return the marks as in `Assessment.sentence_marks`. A selection does not change them."""
    request = excerpt.request
    if request.sentence_marks is not None:
        return request.sentence_marks
    marks = _detect_marks(excerpt)
    if request.is_selection and len(marks) <= len(get_passage(excerpt).sentences):
        marks = max(_detect_marks(_get_full_excerpt(excerpt)), marks, key=len)
    return marks


def _detect_marks(excerpt: Excerpt) -> tuple[float, ...]:
    alignment = get_word_alignment(excerpt)
    marks = mark_sentences(alignment, get_speech_intervals(excerpt), excerpt.duration)
    return tuple(excerpt.span[0] + mark for mark in marks)


def validate_sentence_marks(request: Request, duration: float) -> None:
    """Raise TeqaError unless `request.sentence_marks` fit its passage and `duration` (s)."""
    marks, passage = request.sentence_marks or (), request.task.spec.passage
    is_increasing = all(first < second for first, second in pairwise(marks))
    if not is_increasing or not all(
        0 <= mark <= duration + _MARK_TOLERANCE_SECONDS for mark in marks
    ):
        raise TeqaError(
            f"The sentence marks must be in increasing order between 0 and {duration:.2f} s, "
            f"but are at {', '.join(f'{mark:.2f}' for mark in marks)} s."
        )
    if passage and len(marks) > (max_count := len(passage.sentences) + 1):
        raise TeqaError(f"The passage has at most {max_count} sentence marks, not {len(marks)}.")


def get_reading_finding(excerpt: Excerpt) -> Finding | None:
    """Return the finding for an unrecognized or unfinished reading, or None if it is complete."""
    passage, read_count = get_passage(excerpt), len(get_sentence_marks(excerpt)) - 1
    if read_count < 1:
        remedy = "Change the task, or place the sentence marks."
        return Finding("not_the_passage", f"The {passage.title} was not recognised. {remedy}")
    if read_count >= len(passage.sentences):
        return None
    return Finding(
        "unfinished_reading",
        f"The reading was followed to the end of sentence {read_count} of "
        f"{len(passage.sentences)}. Read the whole passage, or move the sentence marks.",
    )


def find_speech_span(excerpt: Excerpt, start: float, end: float) -> tuple[float, float] | None:
    """Return the first onset and last offset of speech in `start` to `end`, in take seconds."""
    intervals = (get_speech_intervals(excerpt) + excerpt.span[0]).clip(start, end)
    intervals = intervals[intervals[:, 1] > intervals[:, 0]]
    return (float(intervals[0, 0]), float(intervals[-1, 1])) if len(intervals) else None


@shared
def get_contained_sentences(excerpt: Excerpt) -> dict[int, tuple[float, float]]:
    """Map the index of each sentence fully inside the excerpt to its interval in the take (s)."""
    intervals = dict(enumerate(pairwise(get_sentence_marks(excerpt))))
    if not excerpt.request.is_selection:
        return intervals
    start, end = excerpt.span
    full_excerpt = _get_full_excerpt(excerpt)
    return {
        index: interval
        for index, interval in intervals.items()
        if (speech_span := find_speech_span(full_excerpt, *interval))
        and speech_span[0] > start - _MARK_TOLERANCE_SECONDS
        and speech_span[1] < end + _MARK_TOLERANCE_SECONDS
    }


@shared
def _get_full_excerpt(excerpt: Excerpt) -> Excerpt:
    return excerpt.expand_to_take()
