"""Sentence boundaries from a word alignment."""

from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from teqa_gui.measures.asr.word_alignment import WordAlignment, WordOccurrence

_MIN_READ_FRACTION = 0.5
_SEARCH_SECONDS = 0.15  # by which an aligned word may reach across a pause's edge
_MAX_EDGE_SECONDS = 0.6  # between the outermost letter and the edge of its phrase
_MARGIN_SECONDS = 0.25  # of silence inside the first and last marks


def mark_sentences(
    alignment: WordAlignment, speech_intervals: NDArray[np.float64], duration: float
) -> tuple[float, ...]:
    """Return the times in s of the text's start and of the end of each sentence read in order.

    `speech_intervals` are (n, 2) times in a recording of `duration` s. Other speech gives ().
    A restart belongs to the sentence that is being read.
    """
    sentences = _list_sentence_bounds(alignment)
    if not sentences or not alignment.is_reliable:
        return ()
    pauses = np.r_[0, speech_intervals.ravel(), duration].reshape(-1, 2)
    start, end = sentences[0][0].start, sentences[-1][1].end
    first = _find_longest_pause(pauses, start - _MAX_EDGE_SECONDS, start, default=start)
    last = _find_longest_pause(pauses, end, end + _MAX_EDGE_SECONDS, default=end)
    inner = [
        _find_longest_pause(pauses, left.end, right.start, default=(left.end + right.start) / 2)
        for (_, left), (right, _) in pairwise(sentences)
    ]
    marks = (
        float(max(first.mean(), first[1] - _MARGIN_SECONDS)),
        *(float(pause.mean()) for pause in inner),
        float(min(last.mean(), last[0] + _MARGIN_SECONDS)),
    )
    return marks if all(left < right for left, right in pairwise(marks)) else ()


def _list_sentence_bounds(alignment: WordAlignment) -> list[tuple[WordOccurrence, WordOccurrence]]:
    """Return each sentence's first and last occurrence, up to the first that was not read."""
    bounds: list[tuple[WordOccurrence, WordOccurrence]] = []
    for _, group in groupby(alignment.words, key=lambda word: word.word.sentence_index):
        words = list(group)
        previous_end = bounds[-1][1].start if bounds else -np.inf
        candidates = [
            [occurrence for occurrence in word.occurrences if occurrence.start > previous_end]
            for word in words
        ]
        read_words = [occurrences for occurrences in candidates if occurrences]
        if len(read_words) < _MIN_READ_FRACTION * len(words):
            break
        first = min((occurrences[0] for occurrences in read_words), key=lambda word: word.start)
        bounds.append((first, read_words[-1][-1]))
    return bounds


def _find_longest_pause(
    pauses: NDArray[np.float64], start: float, end: float, *, default: float
) -> NDArray[np.float64]:
    """Return the longest pause near `start` to `end` (s), or else an empty one at `default`."""
    is_near = (pauses[:, 1] > start - _SEARCH_SECONDS) & (pauses[:, 0] < end + _SEARCH_SECONDS)
    nearby = pauses[is_near]
    return nearby[np.diff(nearby).argmax()] if len(nearby) else np.full(2, default)
