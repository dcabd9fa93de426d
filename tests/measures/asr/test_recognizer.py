"""Checks chunking, and the installed recognizer on real speech."""

import numpy as np
import pytest
import soundfile
from hypothesis import given, strategies

from teqa_gui.dsp.voice_activity import detect_speech_intervals
from teqa_gui.measures.asr import recognizer as recognizer_module
from teqa_gui.measures.asr.chunking import MAX_CHUNK_SAMPLES, iter_chunk_indices
from teqa_gui.measures.asr.decoding import compute_log_likelihood, decode_words
from teqa_gui.measures.asr.recognizer import compute_emissions, recognize_chunk
from teqa_gui.measures.asr.text_normalization import parse_text
from teqa_gui.measures.asr.word_alignment import align_words
from teqa_gui.measures.asr.word_matching import match_words
from teqa_gui.measures.task_registry import load_passage

RATE = 16_000
FIRST_SENTENCE_END = 4.772
NOISE = np.random.default_rng(0).normal(size=60 * RATE).astype(np.float32)


@pytest.fixture(scope="module")
def passage(corpora, recognizer):
    return soundfile.read(corpora / "rainbow_16k" / "p269.flac", dtype="float32")[0]


@given(strategies.lists(strategies.integers(0, 6000), unique=True, max_size=20))
def test_chunks_are_bounded_and_cover_the_speech_once(centiseconds):
    intervals = np.sort(centiseconds)[: len(centiseconds) // 2 * 2].reshape(-1, 2) / 100
    counts = np.zeros(len(NOISE), int)
    for indices in iter_chunk_indices(NOISE, intervals):
        assert 0 < len(indices) <= MAX_CHUNK_SAMPLES
        counts[indices] += 1
    assert counts.max() <= 1
    assert all(counts[round(start * RATE) : round(end * RATE)].all() for start, end in intervals)


@pytest.mark.parametrize("samples", [np.zeros(0), np.zeros(100), np.zeros(RATE)])
def test_silence_gives_no_words(recognizer, samples):
    assert decode_words(compute_emissions(samples)) == []


@pytest.mark.parametrize("samples", [NOISE, np.zeros((800, 2)), np.full(800, np.nan)])
def test_invalid_chunk_is_rejected(samples):
    with pytest.raises(ValueError, match="samples must"):
        recognize_chunk(samples)


def test_finished_chunks_are_reused_and_cancellation_stops_between_chunks(monkeypatch):
    lengths = []

    def record_chunk(chunk):
        lengths.append(len(chunk) / RATE)
        return np.zeros((len(chunk) // 320 - 1, 32), np.float32)

    def raise_after_two_chunks():
        if len(lengths) == 2:
            raise InterruptedError

    monkeypatch.setattr(recognizer_module, "recognize_chunk", record_chunk)
    intervals, cache = np.array([[1, 7], [10, 17], [20, 28], [30, 39]]), {}
    compute_emissions(NOISE[: 9 * RATE], intervals[:1], chunk_cache=cache)
    with pytest.raises(InterruptedError):
        compute_emissions(
            NOISE, intervals, chunk_cache=cache, raise_if_cancelled=raise_after_two_chunks
        )
    compute_emissions(NOISE, intervals, chunk_cache=cache)
    assert lengths == [6.4, 7.4, 8.4, 9.4]


def test_healthy_reading_is_recognized_and_aligned(passage):
    emissions, words = (
        compute_emissions(passage),
        parse_text(" ".join(load_passage("rainbow_en").sentences)),
    )
    recognized = [word.word for word in decode_words(emissions)]
    assert np.mean(match_words([word.spoken for word in words], recognized)) > 0.9
    alignment = align_words(emissions, words)
    assert [word.word_index for word in alignment.occurrences] == list(range(98))
    assert alignment.occurrences[16].end < FIRST_SENTENCE_END < alignment.occurrences[17].start
    [light] = [word for word in alignment.words if word.word.spoken == "LIGHT"]
    excerpt = emissions.slice_time(light.occurrences[0].start, light.occurrences[0].end)
    assert compute_log_likelihood(excerpt, "light") > compute_log_likelihood(excerpt, "right") + 3


def test_gain_and_pause_length_do_not_change_the_result(passage):
    sentence = passage[: round(FIRST_SENTENCE_END * RATE)]
    start, end = detect_speech_intervals(sentence, RATE).ravel()[[0, -1]]

    def recognize_twice(gain, pause_seconds):
        samples = gain * np.r_[sentence, np.zeros(pause_seconds * RATE), sentence]
        offset = FIRST_SENTENCE_END + pause_seconds
        return compute_emissions(samples, np.array([[start, end], [start + offset, end + offset]]))

    baseline, changed = recognize_twice(1, 1), recognize_twice(1 / 64, 9)
    np.testing.assert_array_equal(changed.log_probabilities, baseline.log_probabilities)
    assert changed.times[-1] == pytest.approx(baseline.times[-1] + 8)
