"""The recognizer's output for a take, and its alignment with the text that was read."""

from copy import replace
from weakref import WeakKeyDictionary

import numpy as np

from teqa_gui.audio.recording import Recording
from teqa_gui.measures.asr.emissions import Emissions
from teqa_gui.measures.asr.network_input import SAMPLE_RATE
from teqa_gui.measures.asr.reading_score import ReadingScore, score_reading
from teqa_gui.measures.asr.recognizer import ChunkCache, compute_emissions
from teqa_gui.measures.asr.text_normalization import parse_text
from teqa_gui.measures.asr.word_alignment import AlignedWord, WordAlignment, align_words
from teqa_gui.measures.excerpt import Excerpt, resample_excerpt, shared
from teqa_gui.measures.measure import Withheld
from teqa_gui.measures.speech_intervals import get_speech_intervals
from teqa_gui.measures.values import Word

VERSION = "words 1"
"""Included in the version of every measure that depends on the recognizer or the alignment."""

# Lets a reanalysis reuse the recognizer's work. An entry is freed with its recording.
_chunk_caches: WeakKeyDictionary[Recording, ChunkCache] = WeakKeyDictionary()


@shared
def get_emissions(excerpt: Excerpt) -> Emissions:
    """Return the recognizer's output, with times in s from the start of `excerpt.samples`.

    Raises Withheld unless the speech is English, and RecognizerUnavailableError without the model.
    """
    if not excerpt.request.is_english:
        raise Withheld("Words are recognised only in English.", "unsupported_language")
    if (parent := excerpt.parent) is None:
        return compute_emissions(
            resample_excerpt(excerpt, SAMPLE_RATE),
            get_speech_intervals(excerpt),
            chunk_cache=_chunk_caches.setdefault(excerpt.source, {}),
            raise_if_cancelled=excerpt.raise_if_cancelled,
        )
    emissions = get_emissions(parent)
    source_times = parent.to_source_times(emissions.times)
    times = np.array([excerpt.timeline.from_source(t) for t in source_times]) - excerpt.span[0]
    is_retained = np.abs(excerpt.to_source_times(times) - source_times) < 1e-6
    shifted = Emissions(emissions.log_probabilities, times, emissions.is_speech)
    return shifted.select_frames(is_retained)


@shared
def get_word_alignment(excerpt: Excerpt) -> WordAlignment:
    """Align the request's text, or the wording of its task that fits best.

    Raises Withheld if there is no text, and as `get_emissions` does.
    """
    texts = [words for text in excerpt.request.candidate_texts if (words := parse_text(text))]
    if not texts and excerpt.request.is_english:
        raise Withheld("Needs the text that was read.", "missing_text")
    emissions = get_emissions(excerpt)
    return max(
        (align_words(emissions, t, raise_if_cancelled=excerpt.raise_if_cancelled) for t in texts),
        key=lambda alignment: sum(occurrence.score for occurrence in alignment.occurrences),
    )


@shared
def get_reading_score(excerpt: Excerpt) -> ReadingScore:
    """Score the reading against its text. Raises as `get_word_alignment` does."""
    cut_times = [time - excerpt.span[0] for time in excerpt.timeline.spliced_starts[1:]]
    if excerpt.request.is_selection:
        cut_times += [0, excerpt.duration]
    return score_reading(get_emissions(excerpt), get_word_alignment(excerpt), cut_times)


def list_words(excerpt: Excerpt) -> tuple[Word, ...]:
    """Return the words as in `Assessment.words`. Raises as `get_word_alignment` does."""
    alignment = get_word_alignment(excerpt)
    if not alignment.is_reliable:
        return ()
    return tuple(
        replace(_convert_word(word, excerpt), is_recognized=match)
        for word, match in zip(alignment.words, get_reading_score(excerpt).matches, strict=True)
    )


def _convert_word(word: AlignedWord, excerpt: Excerpt) -> Word:
    if not word.occurrences:
        return Word(word.word.written, word.status)
    last = word.occurrences[-1]
    times = excerpt.to_source_times(np.array([last.start, last.end])).clip(min=0)
    start, end = times.round(3).tolist()
    repeat_count = len(word.occurrences) - 1
    return Word(word.word.written, word.status, start, end, round(last.score, 3), repeat_count)
