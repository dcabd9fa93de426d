"""The rate at which a known text is read.

A word counts once however often it is read, so a restart lowers the rate. Skipped phrases and the
time spent on other talk are left out.
"""

from itertools import groupby

import numpy as np

from teqa_gui.measures import passage_alignment
from teqa_gui.measures.asr.word_alignment import CLEAR_CONFIDENCE, WordAlignment
from teqa_gui.measures.excerpt import Excerpt
from teqa_gui.measures.known_text import get_word_alignment
from teqa_gui.measures.measure import Withheld
from teqa_gui.measures.values import Finding, Result, WordStatus

_MIN_SKIPPED_WORDS = 3  # fewer are more often reduced or misrecognized than skipped
_MIN_READ_WORDS = 3
_MIN_ASIDE_WORDS = 2
_ORDINARY_PAUSE_SECONDS = 0.5  # replaces an aside and the pauses around it
_EDGE_SECONDS = 0.3  # by which a word's sound may exceed its first or last letter
_UNRECOGNIZED_TEXT = Finding(
    "not_the_passage", "The text was not recognised. Check that it is the one that was read."
)


def compute_reading_rate(excerpt: Excerpt) -> Result:
    """Return the words per minute, with a caveat if they are not those of the whole text."""
    if excerpt.request.task.spec.passage:
        return _compute_passage_rate(excerpt)
    alignment = get_word_alignment(excerpt)
    if not alignment.is_reliable:
        return _withhold_result(_UNRECOGNIZED_TEXT)
    occurrences, offset = alignment.occurrences, excerpt.span[0]
    span = len(occurrences) >= _MIN_READ_WORDS and passage_alignment.find_speech_span(
        excerpt,
        offset + occurrences[0].start - _EDGE_SECONDS,
        offset + occurrences[-1].end + _EDGE_SECONDS,
    )
    if not span:
        raise Withheld(f"Needs at least {_MIN_READ_WORDS} words of the text.", "no_sentence")
    indices = [occurrence.word_index for occurrence in occurrences]
    word_count = len(set(range(min(indices), max(indices) + 1)) - _find_skipped_words(alignment))
    caveat = None
    if len(alignment.words) - word_count >= _MIN_SKIPPED_WORDS:
        caveat = f"The rate is that of the {word_count} words read, of {len(alignment.words)}."
    seconds = span[1] - span[0] - _sum_aside_seconds(excerpt, span)
    return Result(60 * word_count / seconds, caveat=caveat)


def _compute_passage_rate(excerpt: Excerpt) -> Result:
    """Return the rate over the whole sentences of `excerpt`, whose marks may be manual."""
    passage = passage_alignment.get_passage(excerpt)
    finding = not excerpt.request.is_selection and passage_alignment.get_reading_finding(excerpt)
    if finding:
        return _withhold_result(finding)
    intervals = passage_alignment.get_contained_sentences(excerpt)
    span = intervals and passage_alignment.find_speech_span(
        excerpt, intervals[min(intervals)][0], intervals[max(intervals)][1]
    )
    if not span:
        raise Withheld(f"Needs at least one whole sentence of the {passage.title}.", "no_sentence")
    word_count = sum(len(passage.sentences[index].split()) for index in intervals)
    seconds = span[1] - span[0]
    if excerpt.request.sentence_marks is None:
        alignment = get_word_alignment(excerpt)
        skipped_words = [alignment.words[index].word for index in _find_skipped_words(alignment)]
        word_count -= sum(word.sentence_index in intervals for word in skipped_words)
        seconds -= _sum_aside_seconds(excerpt, span)
    caveat = None
    if len(intervals) < len(passage.sentences):
        first, last = min(intervals) + 1, max(intervals) + 1
        sentence_range = f"sentence {first}" if first == last else f"sentences {first} to {last}"
        caveat = f"The rate is that of {sentence_range} alone."
    return Result(60 * word_count / seconds, caveat=caveat)


def _withhold_result(finding: Finding) -> Result:
    return Result(None, finding.message, findings=(finding,), reason_code=finding.id)


def _find_skipped_words(alignment: WordAlignment) -> set[int]:
    """Return the indices of the words in skipped phrases."""
    words = alignment.words
    runs = [
        list(indices)
        for status, indices in groupby(range(len(words)), lambda index: words[index].status)
        if status is WordStatus.SKIPPED and alignment.is_reliable
    ]
    return {index for run in runs if len(run) >= _MIN_SKIPPED_WORDS for index in run}


def _sum_aside_seconds(excerpt: Excerpt, span: tuple[float, float]) -> float:
    """Return the time in `span` (s of the take) that clear speech outside the text takes."""
    alignment = get_word_alignment(excerpt)
    times = np.reshape([(word.start, word.end) for word in alignment.occurrences], (-1, 2))
    asides = [
        (speech.start + speech.end) / 2
        for speech in alignment.unmatched_speech
        if speech.confidence >= CLEAR_CONFIDENCE
        and len(speech.transcript.split()) >= _MIN_ASIDE_WORDS
    ]
    return float(
        sum(
            max(0, end - start - _ORDINARY_PAUSE_SECONDS)
            for start, end in zip(times[:-1, 1], times[1:, 0], strict=True)
            if span[0] < excerpt.span[0] + start < excerpt.span[0] + end < span[1]
            and any(start < time < end for time in asides)
        )
    )
