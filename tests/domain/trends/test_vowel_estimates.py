"""Listener estimates with and without a vowel are never pooled or compared with each other."""

import pytest

from teqa_gui.domain.analysis_requests import find_stale_measure_ids
from teqa_gui.domain.entities import Patient
from teqa_gui.domain.trends.builder import build_trends, compare_take_to_baseline
from teqa_gui.domain.trends.repeatability import find_repeatability_limit
from teqa_gui.domain.trends.trend import ChangeClass
from teqa_gui.domain.trends.visit_summary import VisitSummary
from teqa_gui.measures.catalogue import catalogue
from teqa_gui.measures.listener.head import SCALES
from teqa_gui.measures.values import Result, Task, Voice
from tests.domain.trends import add_guided_visit
from tests.factories import add_take, add_visit

PATIENT = Patient("Bo")
VERSION = catalogue()["severity"].version


def make_result(speech, combined=None):
    interval = (speech - 5, speech + 5)
    if combined is None:
        return Result(speech, interval=interval, version=VERSION)
    return Result(
        combined,
        interval=(combined - 4, combined + 4),
        version=VERSION,
        speech_only_value=speech,
        speech_only_interval=interval,
    )


def build_history(clinic, *visits):
    """Save one visit for each list of (speech, combined) estimates, with one take for each."""
    for day, estimates in enumerate(visits, 1):
        visit = add_visit(clinic, PATIENT, day)
        for estimate in estimates:
            add_take(clinic, visit, {"severity": make_result(*estimate)}, voice=Voice.LARYNGEAL)
    return clinic.load_patient_history(PATIENT.id)


@pytest.mark.parametrize(
    ("visits", "values", "material", "is_renamed"),
    [
        ([[(60, 70)], [(10, 30)]], [70, 30], "speech+vowel", False),
        ([[(60,)], [(10,)]], [60, 10], "speech", False),
        ([[(60,)], [(10, 30)]], [60, 10], "speech", True),
        ([[(60, 70)], [(40,)], [(10, 30)]], [60, 40, 10], "speech", True),
        ([[(58, 68), (62, 72)], [(10, 30)]], [70, 30], "speech+vowel", False),
        ([[(58, 68), (62, 72)], [(10,)]], [60, 10], "speech", True),
        ([[(58, 68), (62,)], [(10, 30)]], [60, 10], "speech", True),
    ],
)
def test_trend_is_one_series_of_one_kind(clinic, visits, values, material, is_renamed):
    [trend] = build_trends(build_history(clinic, *visits))
    [series] = trend.series
    assert [point.value for point in series.points] == values
    assert [sum(point.interval) / 2 for point in series.points] == values
    assert trend.name.endswith("(speech alone)") == is_renamed
    limit = find_repeatability_limit(material, "severity", VERSION)
    assert series.repeatability_limit.widths == limit.widths
    assert trend.compare_to_baseline(series, series.points[-1]).change_class is ChangeClass.BETTER


def test_adding_a_vowel_is_not_a_change_in_the_voice(clinic):
    history = build_history(clinic, [(30,)], [(31, 80)])
    comparison = compare_take_to_baseline(history, history[1].takes[0].id, "severity")
    assert comparison.change_text == "+1"
    assert comparison.description == "no clear change (speech alone)"

    summary = VisitSummary.from_history(PATIENT, history, history[1].visit.id)
    [item] = summary.iter_measure_summaries()
    assert (item.value, item.result.interval, item.comparison.baseline.value) == (31, (26, 36), 30)
    assert "speech alone" in item.result.caveat


def test_estimates_with_a_vowel_are_compared_with_each_other(clinic):
    history = build_history(clinic, [(30, 30)], [(31, 80)])
    comparison = compare_take_to_baseline(history, history[1].takes[0].id, "severity")
    assert comparison.description == "50 worse than baseline"
    summary = VisitSummary.from_history(PATIENT, history, history[1].visit.id)
    assert [item.value for item in summary.iter_measure_summaries()] == [80]


def test_new_vowel_makes_the_estimates_stale(clinic):
    visit = add_guided_visit(clinic, PATIENT, 1, 0.5, tasks=[Task.PASSAGE])
    aggregate = clinic.load_visit_aggregate(visit.id)
    [take] = aggregate.takes
    assert not find_stale_measure_ids(take, aggregate)
    add_take(clinic, visit, {}, task=Task.VOWEL)
    assert set(SCALES) <= set(find_stale_measure_ids(take, clinic.load_visit_aggregate(visit.id)))
