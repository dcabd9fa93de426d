"""Scoring of a reading against its text: the words recognized and the intelligibility index."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, groupby

import numpy as np

from teqa_gui.measures.asr.decoding import RecognizedWord, decode_words
from teqa_gui.measures.asr.emissions import Emissions
from teqa_gui.measures.asr.network_input import HOP_SECONDS
from teqa_gui.measures.asr.word_alignment import CLEAR_CONFIDENCE, AlignedWord, WordAlignment
from teqa_gui.measures.asr.word_matching import match_words

# The confidences that score 0 and 1. The upper one is the best of 21 healthy readers. The lower
# one extrapolates their results in quiet (96% of words, 0.968) and in noise (74%, 0.914) to 0%.
_CONFIDENCE_ANCHORS = (0.73, 0.974)

_WORDS_PER_SECOND = 3  # of speech without its pauses
_MIN_ANCHOR_SCORE = 0.6  # unrelated speech that is force-aligned scores 0.3 to 0.5
_MIN_LETTERS_PER_SECOND = 8  # half of a fluent reader's rate
_MAX_ELIDED_WORDS = 2  # a longer run without any speech is a skipped line
_MARGIN_SECONDS = 0.15  # a word's sound extends this far beyond its letters
_BLOCK_WORD_COUNT = 200  # bounds the quadratic time of `match_words`


@dataclass(frozen=True)
class ReadingScore:
    """Whether each word of the text was recognized, or None for a word that is not scored.

    `confidence` is the recognizer's, from 0 to 1. `letter_coverage` is the number of letters that
    it emitted as a fraction of those in the scored words, at most 1.
    """

    matches: tuple[bool | None, ...]
    confidence: float
    letter_coverage: float

    @property
    def word_count(self) -> int:
        """The number of scored words."""
        return len(self.matches) - self.matches.count(None)

    @property
    def word_recognition(self) -> float:
        """The percentage of the scored words that were recognized, 0 if there are none."""
        return 100 * self.matches.count(True) / max(self.word_count, 1)

    @property
    def intelligibility(self) -> float:
        """The mean of `word_recognition` and the rescaled `confidence`, from 0 to 100.

        Letters that were not emitted have no confidence, so `letter_coverage` counts them as 0.
        """
        confidence_score = float(np.interp(self.confidence, _CONFIDENCE_ANCHORS, (0, 100)))
        return (self.word_recognition + confidence_score * self.letter_coverage) / 2


def score_reading(
    emissions: Emissions, alignment: WordAlignment, cut_times: Sequence[float] = ()
) -> ReadingScore:
    """Score the words that the speaker attempted, by comparing them with the free transcript.

    `cut_times` (s) are where audio was removed. A word that is missed at a cut is not scored.
    """
    reading = _remove_asides(emissions, alignment)
    attempts = list(_iter_attempts(reading, alignment.words, cut_times))
    matches: list[bool | None] = [None] * len(alignment.words)
    transcript = decode_words(emissions)
    for block in batched(attempts, _BLOCK_WORD_COUNT, strict=False):
        expected = [alignment.words[attempt.word_index].word.spoken for attempt in block]
        recognized = transcript if len(block) == len(attempts) else _select_words(transcript, block)
        block_matches = match_words(expected, [word.word for word in recognized])
        for attempt, is_match in zip(block, block_matches, strict=True):
            if is_match or not attempt.is_cut:
                matches[attempt.word_index] = is_match
    expected_letter_count = sum(
        len(word.word.spoken.replace(" ", ""))
        for word, match in zip(alignment.words, matches, strict=True)
        if match is not None
    )
    coverage = min(_count_letters(reading) / max(expected_letter_count, 1), 1.0)
    return ReadingScore(tuple(matches), reading.compute_confidence(), coverage)


def is_clear_speech(emissions: Emissions) -> bool:
    """Return whether the recognizer transcribes the speech confidently and without long gaps."""
    min_letter_count = _MIN_LETTERS_PER_SECOND * _sum_speech_seconds(emissions)
    is_complete = _count_letters(emissions) >= min_letter_count
    return is_complete and emissions.compute_confidence() >= CLEAR_CONFIDENCE


@dataclass(frozen=True)
class _Attempt:
    """A word that the speaker attempted somewhere from `start` to `end` (s)."""

    word_index: int
    start: float
    end: float
    is_cut: bool = False


def _remove_asides(emissions: Emissions, alignment: WordAlignment) -> Emissions:
    """Return the frames outside clear speech that is not the text."""
    is_reading = np.ones(len(emissions.times), bool)
    for speech in alignment.unmatched_speech:
        if alignment.is_reliable and speech.confidence >= CLEAR_CONFIDENCE:
            is_reading &= (emissions.times < speech.start) | (emissions.times > speech.end)
    return emissions.select_frames(is_reading)


def _iter_attempts(
    emissions: Emissions, words: Sequence[AlignedWord], cut_times: Sequence[float]
) -> Iterator[_Attempt]:
    """Yield the aligned words, and as many unaligned ones as the speech in their gap could hold.

    A gap extends to the nearest anchors, since the aligner stretches words over unclear speech.
    """

    def is_anchor(index: int) -> bool:
        return any(item.score >= _MIN_ANCHOR_SCORE for item in words[index].occurrences)

    def has_cut(start: float, end: float) -> bool:
        return any(start - _MARGIN_SECONDS <= time <= end + _MARGIN_SECONDS for time in cut_times)

    for are_anchors, group in groupby(range(len(words)), is_anchor):
        indices = list(group)
        is_first, is_last = indices[0] == 0, indices[-1] == len(words) - 1
        start, end = -np.inf, np.inf
        if not (are_anchors or is_first):
            start = words[indices[0] - 1].occurrences[-1].end
        if not (are_anchors or is_last):
            end = words[indices[-1] + 1].occurrences[0].start
        unaligned = [index for index in indices if not words[index].occurrences]
        is_elided = len(unaligned) <= _MAX_ELIDED_WORDS and not is_last
        if unaligned and not is_elided:
            gap = emissions.slice_time(start + _MARGIN_SECONDS, end - _MARGIN_SECONDS)
            capacity = int(_WORDS_PER_SECOND * _sum_speech_seconds(gap))
            count = max(capacity - (len(indices) - len(unaligned)), 0)
            # Speech before the first anchor belongs to the words that directly precede it.
            unaligned = (unaligned[::-1] if is_first and not is_last else unaligned)[:count]
        for index in indices:
            if words[index].occurrences:
                last = words[index].occurrences[-1]
                yield _Attempt(index, last.start, last.end, has_cut(last.start, last.end))
            elif index in unaligned:
                yield _Attempt(index, start, end, is_elided and has_cut(start, end))


def _select_words(
    transcript: Sequence[RecognizedWord], attempts: Sequence[_Attempt]
) -> list[RecognizedWord]:
    start, end = min(item.start for item in attempts), max(item.end for item in attempts)
    return [word for word in transcript if word.end > start and word.start < end]


def _count_letters(emissions: Emissions) -> int:
    return sum(len(word.word) for word in decode_words(emissions))


def _sum_speech_seconds(emissions: Emissions) -> float:
    return int(emissions.is_speech.sum()) * HOP_SECONDS
