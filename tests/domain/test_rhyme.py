import json
import random
from collections import Counter
from copy import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from teqa_gui.domain.entities import Visit, VisitAggregate, get_local_time
from teqa_gui.domain.rhyme.entities import RhymeListener, RhymeResponse, RhymeTest
from teqa_gui.domain.rhyme.scores import score_responses
from teqa_gui.domain.rhyme.summary import RhymeSummary
from teqa_gui.domain.rhyme.word_lists import (
    FEATURE_LABELS,
    draw_items,
    find_feature,
    load_word_pairs,
)
from teqa_gui.domain.trends.builder import build_trends
from teqa_gui.domain.trends.trend import ChangeClass
from teqa_gui.measures.asr.forced_choice import OFFSETS_PATH, get_offset

TARGET, ALTERNATIVE, NO_WORD = RhymeResponse
ITEMS = draw_items("en", random.Random(0))


def make_responses(correct_count):
    return (TARGET,) * correct_count + (ALTERNATIVE,) * (len(ITEMS) - correct_count)


def make_test(**fields):
    return RhymeTest("visit", get_local_time(), "en", len(ITEMS), ITEMS, **fields)


def test_each_list_is_complete_and_has_six_labelled_features():
    pairs = load_word_pairs()
    counts = {language: sum(map(len, pairs[language].values())) for language in pairs}
    assert counts == {"en": 96, "de": 96, "fr": 108, "es": 53}
    assert all(len(features.keys() & FEATURE_LABELS) == 6 for features in pairs.values())


@given(st.sampled_from(["en", "de", "fr", "es"]), st.integers(0, 10**6), st.integers(1, 6))
def test_every_prefix_of_blocks_is_balanced_by_feature_and_side(language, seed, block_count):
    items, pairs = draw_items(language, random.Random(seed)), load_word_pairs()[language]
    counts = Counter(
        (item.feature, any(item == pair[0] for pair in pairs[item.feature]))
        for item in items[: 12 * block_count]
    )
    assert len(items) == 72 and list(counts.values()) == [block_count] * 12
    assert items != draw_items(language, random.Random(seed + 1))


@pytest.mark.parametrize("correct_count", [0, 36, 61, 72])
def test_interval_and_corrected_score_match_their_definitions(correct_count):
    score = score_responses(ITEMS, make_responses(correct_count))
    expected = binomtest(correct_count, 72).proportion_ci(method="wilson")
    assert score.interval == pytest.approx((100 * expected.low, 100 * expected.high))
    assert score.corrected_score == pytest.approx(100 * (2 * correct_count - 72) / 72)


def test_summary_separates_scorers_and_withholds_an_unfinished_listener():
    devoiced = tuple(ALTERNATIVE if item.feature == "voicing" else TARGET for item in ITEMS)
    listeners = (
        RhymeListener("Bo", (NO_WORD, *[TARGET] * 71)),
        RhymeListener("Cy", (TARGET, *[None] * 71)),
    )
    test = make_test(recognizer_responses=devoiced, listeners=listeners)
    summary = RhymeSummary.from_test(test)
    assert summary.column_titles == ["Speech recognizer", "Listener: Bo"]
    assert [row[1:] for row in summary.overall_rows] == [
        ["83% (73 to 90)", "99% (93 to 100)"],
        ["67", "97"],
        ["0", "1"],
    ]
    voicing, *others = (row[1] for row in summary.feature_rows)
    assert voicing.startswith("0 of 12 (") and others == ["12 of 12"] * 5
    assert RhymeSummary.from_test(test, includes_confusions=False).feature_rows[0][1] == "0 of 12"


def test_trends_are_separate_skip_stopped_tests_and_allow_for_sampling_error():
    history = []
    for day, correct_count in enumerate((50, 56, 68), 1):
        test = make_test(
            recognizer_responses=make_responses(correct_count),
            listeners=(RhymeListener("Bo", make_responses(72)),),
        )
        visit = Visit("patient", get_local_time().date().replace(day=day))
        tests = test, replace(test, items=ITEMS[:5])
        history.append(VisitAggregate(visit, (), {}, (), rhyme_tests=tests))
    listener, recognizer = build_trends(history)
    assert [point.value for point in listener.points] == [100] * 3
    [series] = recognizer.series
    verdicts = [recognizer.compare_to_baseline(series, p).change_class for p in series.points]
    assert verdicts == [None, ChangeClass.NO_CLEAR_CHANGE, ChangeClass.BETTER]


def test_offsets_belong_to_listed_pairs_and_do_not_favor_the_target():
    offsets = json.loads(OFFSETS_PATH.read_bytes())
    assert len(offsets) > 90
    for first, second in (key.lower().split("/") for key in offsets):
        assert find_feature("en", first, second)
        assert get_offset(offsets, first, second) == -get_offset(offsets, second, first)
