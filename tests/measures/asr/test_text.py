"""Checks text normalization and word matching."""

import re

import pytest
from hypothesis import given, strategies

from teqa_gui.measures.asr.text_normalization import normalize_text, parse_text
from teqa_gui.measures.asr.word_matching import are_equivalent, match_words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("“Don’t,” ‘she’ said", "DON'T SHE SAID"),
        ("naïve café Straße nai\u0308ve", "NAIVE CAFE STRASSE NAIVE"),
        ("well-known—re\u00adsult", "WELL KNOWN RESULT"),
        ("93 21st 1,250", "NINETY THREE TWENTY FIRST ONE THOUSAND TWO HUNDRED FIFTY"),
        ("1984, 1990s", "NINETEEN EIGHTY FOUR NINETEEN NINETIES"),
        ("3.14% 007", "THREE POINT ONE FOUR PERCENT ZERO ZERO SEVEN"),
        ("$1 £2.50", "ONE DOLLAR TWO POUNDS FIFTY"),
        ("Mr. & Mrs. at 5:00 😀", "MISTER AND MISSUS AT FIVE O'CLOCK"),
    ],
)
def test_text_is_normalized_as_read_aloud(text, expected):
    assert normalize_text(text) == expected


def test_abbreviations_and_decimals_do_not_end_sentences():
    words = parse_text("Dr. J. Lee paid 2.5. “Why?” she asked — twice.\nSo did I. Yes")
    assert [word.sentence_index for word in words] == [0] * 5 + [1] * 4 + [2] * 3 + [3]


@given(strategies.text() | strategies.text("0123456789$,.:'s -thA"))
def test_any_text_gives_encodable_words_at_their_offsets(text):
    for word in parse_text(text):
        assert re.fullmatch(r"[A-Z']+( [A-Z']+)*", word.spoken)
        assert text[word.offset :].startswith(word.written)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("COLOURS", "COLORS", True),
        ("ANALYSED", "ANALYZED", True),
        ("TWO", "TOO", True),
        ("ITS", "IT'S", True),
        ("RAINDROPS", "RAIN DROPS", True),
        ("BACK", "BAG", False),
        ("PRISM", "PRISN", False),
        ("XQZ", "ZQX", False),
    ],
)
def test_only_inaudible_differences_are_equivalent(first, second, expected):
    assert are_equivalent(first, second) == expected


def test_words_match_in_order_across_splits_and_joins():
    expected = ["THE", "RAINDROPS", "FORM", "TWENTY ONE", "RAIN", "BOWS", "THERE", "THE"]
    recognized = ["UM", "THE", "RAIN", "DROPS", "FARM", "TWENTY", "WON", "RAINBOWS", "THEIR"]
    assert match_words(expected, recognized) == [True, True, False, True, True, True, True, False]
    assert match_words(["A"], []) == [False]
