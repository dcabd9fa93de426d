"""Checks which words are scored, and the index, on synthetic emissions."""

import pytest
from hypothesis import given, strategies

from teqa_gui.measures.asr.reading_score import ReadingScore, is_clear_speech, score_reading
from teqa_gui.measures.asr.text_normalization import normalize_text, parse_text
from teqa_gui.measures.asr.word_alignment import align_words
from teqa_gui.measures.task_registry import load_passage
from tests.measures.asr.test_word_alignment import PROMPT, synthesize_emissions

SENTENCES = load_passage("rainbow_en").sentences
TEXT = " ".join(SENTENCES)
SPOKEN = [normalize_text(sentence) for sentence in SENTENCES]


def score_transcript(transcript, text=TEXT, cut_times=()):
    emissions = synthesize_emissions(transcript)
    return score_reading(emissions, align_words(emissions, parse_text(text)), cut_times)


def list_missed_words(score, text=TEXT):
    pairs = zip(parse_text(text), score.matches, strict=True)
    return [word.spoken for word, match in pairs if match is False]


def test_index_is_the_mean_of_word_recognition_and_rescaled_confidence():
    score = ReadingScore((True, True, True, False, None), confidence=0.852, letter_coverage=1)
    assert (score.word_count, score.word_recognition) == (4, 75)
    assert score.intelligibility == pytest.approx((75 + 50) / 2)


def test_spelling_variants_numerals_and_homophones_are_not_errors():
    text = "Their 21 grey colours write two raindrops."
    score = score_transcript("THERE TWENTY ONE GRAY COLORS RIGHT TOO RAIN DROPS", text)
    assert (score.word_count, score.word_recognition) == (7, 100)


def test_substituted_and_elided_words_are_errors():
    transcript = " ".join(SPOKEN).replace("PRISM", "PRISON").replace("POT OF", "POT", 1)
    score = score_transcript(transcript)
    assert (score.word_count, list_missed_words(score)) == (98, ["PRISM", "OF"])


@given(strategies.integers(0, 5), strategies.integers(1, 6))
def test_words_before_the_start_and_after_the_end_are_not_scored(first, sentence_count):
    transcript = " ".join(SPOKEN[first:][:sentence_count])
    score = score_transcript(transcript)
    assert (score.word_count, score.word_recognition) == (len(transcript.split()), 100)


def test_skipped_line_restart_and_aside_are_not_errors():
    score = score_transcript(" ..... ".join([SPOKEN[0], SPOKEN[0], PROMPT, *SPOKEN[2:]]))
    assert (score.word_count, score.intelligibility) == (98 - len(SPOKEN[1].split()), 100)


@pytest.mark.parametrize("remainder", ["", "PRI "])
def test_word_that_is_missed_at_a_cut_is_not_scored(remainder):
    transcript = SPOKEN[0].replace("PRISM ", remainder)
    cut_time = 0.06 * (SPOKEN[0].index("PRISM") + len(remainder))
    assert list_missed_words(score_transcript(transcript)) == ["PRISM"]
    score = score_transcript(transcript, cut_times=[cut_time])
    assert (score.word_count, score.word_recognition) == (16, 100)


@pytest.mark.parametrize("unclear_speech", ["_" * 420, "gh zm kf " * 47])
def test_unclear_reading_is_not_scored_on_its_few_clear_words(unclear_speech):
    transcript = f"WHEN THE SUNLIGHT STRIKES RAINDROPS {unclear_speech}"
    score = score_transcript(transcript)
    assert score.word_count > 60 and max(score.word_recognition, score.intelligibility) < 15
    assert not is_clear_speech(synthesize_emissions(transcript))


def test_long_text_is_matched_in_blocks():
    text = " ".join(f"{sentence} {number}." for number, sentence in enumerate(SENTENCES * 3))
    score = score_transcript(normalize_text(text).replace("PRISM", "PRISON"), text)
    assert (score.word_count, list_missed_words(score, text)) == (312, ["PRISM"] * 3)
