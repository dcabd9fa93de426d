"""Checks decoding and alignment on synthetic emissions, with one frame for each symbol."""

import itertools
import re
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, strategies
from scipy.special import log_softmax

from teqa_gui.measures.asr.decoding import compute_log_likelihood, decode_words
from teqa_gui.measures.asr.emissions import TOKENS, Emissions
from teqa_gui.measures.asr.sentence_marks import mark_sentences
from teqa_gui.measures.asr.text_normalization import normalize_text, parse_text
from teqa_gui.measures.asr.word_alignment import WordStatus, align_words

SENTENCES = "People look but no one ever finds it.", "His friends say he is looking for gold."
FIRST, SECOND = map(normalize_text, SENTENCES)
TEXT = parse_text(" ".join(SENTENCES))
PROMPT = "WHENEVER YOU ARE READY JUST START"


def wrap_frames(log_probabilities, is_speech=True):
    times = 0.01 + 0.02 * np.arange(len(log_probabilities))
    return Emissions(
        log_probabilities.astype(np.float32), times, np.full(len(times), is_speech, bool)
    )


def synthesize_emissions(transcript):
    """Follow each symbol by two blanks. Lower case is unclear, and "." is silence."""
    symbols = "".join(".." if symbol == "." else f"{symbol}__" for symbol in transcript)
    logits = np.zeros((len(symbols), len(TOKENS)))
    for frame, symbol in enumerate(symbols):
        logits[frame, TOKENS.index(symbol.upper().replace(".", "_"))] = (
            4 if symbol.islower() else 12
        )
    return wrap_frames(log_softmax(logits, axis=1), [symbol != "." for symbol in symbols])


def align_transcript(transcript):
    return align_words(synthesize_emissions(transcript), TEXT)


def list_words(alignment, status):
    return [word.word.spoken for word in alignment.words if word.status == status]


def test_greedy_decoding_gives_words_times_and_confidences():
    first, second = decode_words(synthesize_emissions("ALL it's"))
    assert (first.word, second.word) == ("ALL", "IT'S")
    assert (first.start, first.end, second.start) == pytest.approx((0, 0.14, 0.24))
    assert first.confidence > 0.99 > 0.8 > second.confidence


@pytest.mark.parametrize("word", ["A", "AT", "TAA", "ATATAT"])
def test_likelihood_is_the_sum_over_all_paths(word):
    frames = log_softmax(np.random.default_rng(0).normal(size=(5, len(TOKENS))), axis=1)
    expected = 0
    for path in itertools.product("_ 'AT", repeat=5):
        if re.sub("[_ ']", "", "".join(key for key, _ in itertools.groupby(path))) == word:
            expected += np.exp(frames[range(5), [TOKENS.index(symbol) for symbol in path]].sum())
    assert np.exp(compute_log_likelihood(wrap_frames(frames), word)) == pytest.approx(
        expected, rel=1e-4, abs=0
    )


def test_exact_reading_aligns_with_the_decoded_words():
    emissions = synthesize_emissions(f"{FIRST} {SECOND}")
    alignment = align_words(emissions, TEXT)
    assert [(word.start, word.end) for word in alignment.occurrences] == [
        (word.start, word.end) for word in decode_words(emissions)
    ]
    assert min(word.score for word in alignment.occurrences) > 0.99
    assert (alignment.unmatched_speech, alignment.letter_agreement) == ((), 1)


def test_misread_word_scores_lowest():
    alignment = align_transcript(f"{FIRST} {SECOND}".replace("FINDS", "FOUND"))
    worst = min(alignment.occurrences, key=lambda word: word.score)
    assert TEXT[worst.word_index].spoken == "FINDS"


def test_skipped_and_unreached_words_are_distinguished():
    alignment = align_transcript("PEOPLE LOOK EVER FINDS IT")
    assert list_words(alignment, WordStatus.SKIPPED) == ["BUT", "NO", "ONE"]
    assert list_words(alignment, WordStatus.NOT_REACHED) == SECOND.split()


def test_restart_gives_repeated_words():
    alignment = align_transcript(f"PEOPLE LOOK BUT NO {FIRST} {SECOND}")
    assert [len(word.occurrences) for word in alignment.words] == [2] * 4 + [1] * 12


@pytest.mark.parametrize("position", range(3))
def test_clear_talk_is_unmatched(position):
    parts = [FIRST, SECOND]
    parts.insert(position, PROMPT)
    alignment = align_transcript(" ..... ".join(parts))
    [speech] = alignment.unmatched_speech
    assert (speech.transcript, speech.confidence > 0.99) == (PROMPT, True)
    assert [word.word_index for word in alignment.occurrences] == list(range(len(TEXT)))


def test_talk_after_an_early_stop_is_not_taken_for_the_text():
    alignment = align_transcript(f"{FIRST} ..... {PROMPT}")
    assert list_words(alignment, WordStatus.NOT_REACHED) == SECOND.split()


def test_unclear_last_sentence_is_followed_with_low_scores():
    alignment = align_transcript(f"{FIRST} ..... ez vrem zai e ez wugem vo kowt")
    assert not alignment.unmatched_speech
    assert len(list_words(alignment, WordStatus.READ)) == len(TEXT)
    assert max(word.score for word in alignment.occurrences[8:]) < 0.7


def test_speech_without_letters_is_never_reported_as_unread():
    alignment = align_transcript(f"{FIRST} ..... {'_' * 40}")
    assert {word.status for word in alignment.words} <= {WordStatus.READ, WordStatus.UNRECOGNIZED}
    assert all(speech.confidence == 0 for speech in alignment.unmatched_speech)


@pytest.mark.parametrize("transcript", ["", PROMPT, PROMPT.lower()])
def test_other_speech_is_unreliable_and_gets_no_marks(transcript):
    alignment = align_transcript(transcript)
    assert not alignment.is_reliable
    assert mark_sentences(alignment, np.array([[0.0, 2.0]]), 2.0) == ()


def test_sentence_marks_lie_in_the_pauses():
    pause = "." * 25  # 1 s
    alignment = align_transcript(f"{pause}{FIRST}{pause}{SECOND}{pause}")
    edges = np.cumsum([1, 0.06 * len(FIRST), 1, 0.06 * len(SECOND)])
    assert mark_sentences(alignment, edges.reshape(2, 2), edges[-1] + 1) == pytest.approx(
        (0.75, edges[1] + 0.5, edges[3] + 0.25)
    )


@given(strategies.text("ABEOab ._", max_size=60), strategies.text("abeo .", max_size=30))
def test_any_alignment_is_ordered_and_bounded(transcript, text):
    alignment = align_words(synthesize_emissions(transcript), words := parse_text(text))
    spans = sorted([*alignment.occurrences, *alignment.unmatched_speech], key=lambda s: s.start)
    assert (np.diff([time for span in spans for time in (span.start, span.end)]) > -1e-9).all()
    assert all(0 <= word.score <= 1 for word in alignment.occurrences)
    assert len(alignment.words) == len(words)


def test_long_reading_is_aligned_across_blocks_in_bounded_memory():
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("ETAONIHRL"), 5)) for _ in range(1200)]
    indices = [*range(160), *range(150, 500), *range(520, 1000)]
    emissions = synthesize_emissions(" ".join(words[index] for index in indices))
    align_transcript(FIRST)  # compiles the search
    tracemalloc.start()
    alignment = align_words(emissions, parse_text(" ".join(words)))
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert [word.word_index for word in alignment.occurrences] == indices
    assert peak_bytes < 150e6  # one table of back pointers would take 940 MB
