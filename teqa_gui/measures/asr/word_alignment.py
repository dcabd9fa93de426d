"""Alignment of a known text with the recognizer's output."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from teqa_gui.dsp.ctc_viterbi import (
    BLANK_COLUMN,
    FILLER_COLUMN,
    GAP_COLUMN,
    build_state_columns,
    find_best_path,
)
from teqa_gui.measures.asr.decoding import decode_words, encode_letters, merge_delimiter
from teqa_gui.measures.asr.emissions import BLANK, Emissions
from teqa_gui.measures.asr.network_input import HOP_SECONDS
from teqa_gui.measures.asr.text_normalization import TextWord
from teqa_gui.measures.values import WordStatus

CLEAR_CONFIDENCE = 0.9  # unmatched speech under this may be the text, poorly recognized
_MIN_LETTER_AGREEMENT = 0.45
_MIN_EXCERPT_AGREEMENT = 0.7  # higher, since any part of the text may match by chance
_MIN_AGREEMENT_FRAMES = 30  # so that a chance match of one word is not reliable
_MIN_UNRECOGNIZED_FRAMES = 30

_TEMPERATURE = 3.0  # the recognizer is overconfident on disordered speech
_CONFIDENCE_WINDOW_FRAMES = 75
# Each pair of costs is interpolated between these two values of the local confidence. Where the
# recognizer is unsure, a wrong letter is weak evidence against the text, and the filler is costly.
_CONFIDENCE_RANGE = (0.7, 0.95)
_MAX_TOKEN_COSTS = (1.5, 4.0)
_FILLER_COSTS = (2.0, 0.6)  # for a frame with a letter
_UNEXPLAINED_SPEECH_COSTS = (0.3, 0.0)  # for a frame of speech outside every word
_UNREACHED_COSTS = (0.7, 0.3)  # for each state of the text after the last speech
_PAUSE_IN_WORD_COST = 0.4  # also for speech far from any letter, which a word would else absorb
_LETTER_WINDOW_FRAMES = 31
_ENTRY_COST = 10.0  # for a reading that begins at a later word


@dataclass(frozen=True)
class WordOccurrence:
    """One reading of word `word_index`, from its first letter's `start` to its last's `end` (s).

    `score` is the mean over its letters of each letter's highest probability, from 0 to 1.
    """

    word_index: int
    start: float
    end: float
    score: float


@dataclass(frozen=True)
class AlignedWord:
    """A word of the text, with its `occurrences` in time order. More than one is a repetition."""

    word: TextWord
    status: WordStatus
    occurrences: tuple[WordOccurrence, ...]


@dataclass(frozen=True)
class UnmatchedSpeech:
    """Speech from `start` to `end` (s) that the text does not explain.

    This is evidence, not a verdict on the speaker. `confidence` is the recognizer's own confidence
    in `transcript`, which is patient data, and is 0 if nothing was recognized.
    """

    start: float
    end: float
    confidence: float
    transcript: str


@dataclass(frozen=True)
class WordAlignment:
    """The text's `words`, their `occurrences` in time order, and the speech that is not text.

    `letter_agreement` is the fraction of the recognized letter frames, outside `unmatched_speech`,
    that hold the aligned letter. Unrelated speech gives about 0.2.
    """

    words: tuple[AlignedWord, ...]
    occurrences: tuple[WordOccurrence, ...]
    unmatched_speech: tuple[UnmatchedSpeech, ...]
    letter_agreement: float

    @property
    def is_reliable(self) -> bool:
        """False for speech that is not the text, and for a reading that is barely recognized."""
        return self.letter_agreement >= _MIN_LETTER_AGREEMENT


def align_words(
    emissions: Emissions,
    words: Sequence[TextWord],
    *,
    raise_if_cancelled: Callable[[], None] = lambda: None,
) -> WordAlignment:
    """Align `words`, from `parse_text`, with `emissions`, allowing skips, restarts and other talk.

    Unclear speech is attributed to the text, with low scores, even if it is not the text.
    """
    alignment = _search_text(emissions, words, np.inf, raise_if_cancelled)
    if alignment.is_reliable:
        return alignment
    # One sentence from the middle of the text is too short to outweigh the cost of the skip.
    excerpt_alignment = _search_text(emissions, words, _ENTRY_COST, raise_if_cancelled)
    return (
        excerpt_alignment
        if excerpt_alignment.letter_agreement >= _MIN_EXCERPT_AGREEMENT
        else alignment
    )


def _search_text(
    emissions: Emissions,
    words: Sequence[TextWord],
    entry_cost: float,
    raise_if_cancelled: Callable[[], None],
) -> WordAlignment:
    log_probabilities = merge_delimiter(emissions.log_probabilities)
    columns = build_state_columns([encode_letters(word.spoken) for word in words])
    costs, unreached_cost = _compute_costs(log_probabilities, emissions.is_speech)
    if np.isfinite(entry_cost):  # or entering at the end of the text would be cheapest
        unreached_cost = 0.0
    path = find_best_path(costs, columns, unreached_cost, raise_if_cancelled, entry_cost=entry_cost)
    word_indices = (np.cumsum(columns == GAP_COLUMN) - 1)[path]
    path_columns = columns[path]
    is_filler = path_columns == FILLER_COLUMN
    is_word = ~is_filler & (path_columns != GAP_COLUMN)
    best_tokens = log_probabilities.argmax(axis=1)
    is_letter = best_tokens != BLANK
    probabilities = np.exp(log_probabilities[np.arange(len(path)), path_columns])

    occurrences = []
    for frames in _split_runs(is_word):
        letter_frames = frames[path_columns[frames] != BLANK_COLUMN]
        letter_starts = np.flatnonzero(np.diff(path[letter_frames], prepend=-1))
        peaks = np.maximum.reduceat(probabilities[letter_frames], letter_starts)
        index = int(word_indices[frames[0]])
        score = float(peaks.sum() / len(encode_letters(words[index].spoken)))
        occurrences.append(WordOccurrence(index, *_get_time_range(emissions, letter_frames), score))

    unmatched_speech = []
    for frames in _split_runs(~is_word):
        evidence = frames[is_filler[frames] & is_letter[frames]]
        if not len(evidence):  # the recognizer may emit only blanks for a severe voice
            evidence = frames[emissions.is_speech[frames]]
            if len(evidence) < _MIN_UNRECOGNIZED_FRAMES:
                continue
        start, end = _get_time_range(emissions, evidence)
        excerpt = emissions.slice_time(start, end)
        transcript = " ".join(word.word for word in decode_words(excerpt))
        confidence = excerpt.compute_confidence() if is_filler[frames].any() else 0.0
        unmatched_speech.append(UnmatchedSpeech(start, end, confidence, transcript))

    agreements = (best_tokens == path_columns)[is_letter & ~is_filler]
    min_frame_count = min(_MIN_AGREEMENT_FRAMES, int((columns > FILLER_COLUMN).sum()))
    return WordAlignment(
        _group_by_word(words, occurrences, unmatched_speech),
        tuple(occurrences),
        tuple(unmatched_speech),
        float(agreements.sum() / max(len(agreements), min_frame_count, 1)),
    )


def _compute_costs(
    log_probabilities: NDArray[np.float32], is_speech: NDArray[np.bool_]
) -> tuple[NDArray[np.float32], float]:
    """Return the (frames, columns) costs, and the cost of an unreached state.

    Costs are relative to each frame's most probable token. The gap and the filler take the
    columns of two unused tokens.
    """
    best = log_probabilities.max(axis=1)
    is_letter = log_probabilities.argmax(axis=1) != BLANK
    probability_sum, letter_count = uniform_filter1d(
        np.array([np.exp(best) * is_letter, is_letter]), _CONFIDENCE_WINDOW_FRAMES
    )
    confidence = probability_sum / np.maximum(letter_count, 1e-3)

    def interpolate_cost(pair: tuple[float, float]) -> NDArray[np.float64]:
        return np.interp(confidence, _CONFIDENCE_RANGE, pair)

    costs = (best[:, None] - log_probabilities) / _TEMPERATURE
    max_costs = np.where(is_speech, interpolate_cost(_MAX_TOKEN_COSTS), _MAX_TOKEN_COSTS[1])
    np.minimum(costs, max_costs[:, None], out=costs)
    unexplained_costs = is_speech * interpolate_cost(_UNEXPLAINED_SPEECH_COSTS)
    costs[:, GAP_COLUMN] = costs[:, BLANK] + unexplained_costs
    costs[:, FILLER_COLUMN] = is_letter * interpolate_cost(_FILLER_COSTS) + unexplained_costs
    is_articulated = is_speech & maximum_filter1d(is_letter, _LETTER_WINDOW_FRAMES)
    costs[~is_articulated, BLANK_COLUMN] += _PAUSE_IN_WORD_COST
    final_costs = interpolate_cost(_UNREACHED_COSTS)[is_speech][-_CONFIDENCE_WINDOW_FRAMES:]
    return costs, float(final_costs.mean()) if len(final_costs) else 0.0


def _split_runs(mask: NDArray[np.bool_]) -> list[NDArray[np.intp]]:
    indices = np.flatnonzero(mask)
    return np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1) if len(indices) else []


def _get_time_range(emissions: Emissions, frames: NDArray[np.intp]) -> tuple[float, float]:
    first, last = emissions.times[frames[[0, -1]]].tolist()
    return first - HOP_SECONDS / 2, last + HOP_SECONDS / 2


def _group_by_word(
    words: Sequence[TextWord],
    occurrences: Sequence[WordOccurrence],
    unmatched_speech: Sequence[UnmatchedSpeech],
) -> tuple[AlignedWord, ...]:
    groups: list[list[WordOccurrence]] = [[] for _ in words]
    for occurrence in occurrences:
        groups[occurrence.word_index].append(occurrence)
    unclear_starts = [
        speech.start for speech in unmatched_speech if speech.confidence < CLEAR_CONFIDENCE
    ]
    statuses = [WordStatus.READ] * len(words)
    for indices in _split_runs(np.array([not group for group in groups])):
        before, after = indices[0] - 1, indices[-1] + 1
        start = groups[before][0].start if before >= 0 else -np.inf
        end = groups[after][-1].end if after < len(words) else np.inf
        status = WordStatus.SKIPPED if after < len(words) else WordStatus.NOT_REACHED
        if any(start < time < end for time in unclear_starts):
            status = WordStatus.UNRECOGNIZED
        statuses[before + 1 : after] = [status] * len(indices)
    return tuple(map(AlignedWord, words, statuses, map(tuple, groups), strict=True))
