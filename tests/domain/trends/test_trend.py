"""Classification of change relative to the baseline."""

import datetime

import pytest

from teqa_gui.domain.entities import ClinicalEvent, EventKind, FieldAnswer, Goal, Patient, Rating
from teqa_gui.domain.trends.builder import build_trends, compare_take_to_baseline
from teqa_gui.domain.trends.milestones import TimeAxis, build_milestones
from teqa_gui.measures.values import Finding, Result, Task, Voice
from teqa_gui.reports.chart_spec import TrendChartSpec
from tests.domain.trends import patch_repeatability_limits
from tests.factories import FORM_ID, add_take, add_visit, patch_measure_catalogue

PATIENT = Patient("Bo")


@pytest.fixture
def record_visit(clinic, monkeypatch):
    """Return a function that adds a visit with one take per value and describes the last take."""
    patch_measure_catalogue(monkeypatch)
    patch_repeatability_limits(monkeypatch, severity=10, m1=2, microphone_dependent=["m1"])

    def add_and_describe(*values, measure="severity", voice=Voice.LARYNGEAL, **kwargs):
        visit = add_visit(clinic, PATIENT, len(clinic.list_visits(PATIENT.id)) + 1)
        takes = [
            add_take(clinic, visit, {measure: value}, voice=voice, **kwargs) for value in values
        ]
        comparison = compare_take_to_baseline(
            clinic.load_patient_history(PATIENT.id), takes[-1].id, measure
        )
        return comparison.description if comparison else ""

    return add_and_describe


def test_change_is_reported_only_beyond_the_limit(record_visit):
    assert [record_visit(value) for value in (50.0, 40.0, 38.0, 60.0, 61.0)] == [
        "",
        "no clear change",
        "12 better than baseline",
        "no clear change",
        "11 worse than baseline",
    ]
    record_visit(10.0, measure="m1")
    assert record_visit(12.5, measure="m1") == "2.5 dB better than baseline"


def test_patient_repeats_widen_the_limit_but_never_narrow_it(record_visit):
    record_visit(50.0, 50.0)
    assert record_visit(41.0) == "no clear change"
    assert record_visit(35.0) == "15 better than baseline"
    # The SD pooled over two degrees of freedom is 10, so the limit is 27.7.
    assert record_visit(43.0, 23.0) == "no clear change"
    assert record_visit(22.0) == "28 better than baseline"


@pytest.mark.parametrize("voice", set(Voice) - {Voice.LARYNGEAL})
def test_non_laryngeal_voice_requires_repeated_takes(record_visit, voice):
    record_visit(80.0, voice=voice)
    assert record_visit(30.0, voice=voice) == "no verdict: needs repeated takes"
    assert record_visit(31.0, 30.0, voice=voice) == "50 better than baseline"


def test_new_voice_type_starts_a_new_baseline(record_visit):
    record_visit(20.0, 21.0)
    assert record_visit(80.0, 80.0, voice=Voice.TE) == "new baseline: voice type changed"
    assert record_visit(60.0, voice=Voice.TE) == "20 better than baseline"


def test_new_microphone_resets_only_microphone_dependent_baselines(record_visit):
    record_visit(50.0, microphone="Old")
    assert record_visit(20.0, microphone="New") == "30 better than baseline"
    record_visit(10.0, measure="m1", microphone="Old")
    assert record_visit(20.0, measure="m1", microphone="New") == "new baseline: microphone changed"
    assert record_visit(30.0, measure="m1") == "new baseline: microphone changed"
    assert record_visit(19.0, measure="m1", microphone="New") == "no clear change"
    assert record_visit(19.0, measure="m1", microphone="Old") == "9.0 dB better than baseline"


def test_poor_recording_is_neither_classified_nor_used_as_baseline(record_visit):
    record_visit(90.0, has_quality_error=True)
    assert record_visit(50.0) == "baseline"
    assert record_visit(10.0, has_quality_error=True) == "no verdict: poor recording"
    assert record_visit(45.0) == "no clear change"


def test_suppressed_recording_is_compared_only_with_suppressed_ones(record_visit):
    suppressed = (Finding("noise_suppression", "Noise suppression seems to have been on."),)
    record_visit(60.0)
    assert record_visit(40.0, findings=suppressed) == "new baseline: noise suppression changed"
    assert record_visit(58.0) == "no clear change"
    assert record_visit(20.0, findings=suppressed) == "20 better than baseline"


def test_limit_for_another_version_is_ignored(record_visit, monkeypatch):
    patch_repeatability_limits(monkeypatch, severity=10, version="0")
    record_visit(50.0)
    assert record_visit(10.0) == "no verdict: needs three takes at a visit"


def test_change_is_not_classified_while_versions_differ(record_visit):
    record_visit(Result(90.0, version="0"))
    record_visit(50.0)
    assert record_visit(10.0) == "no verdict: earlier takes are being analysed again"


def test_short_take_has_a_wider_limit(record_visit, monkeypatch):
    patch_repeatability_limits(monkeypatch, severity=10, seconds=4)  # these takes last one second
    record_visit(50.0)
    assert [record_visit(31.0), record_visit(29.0)] == [
        "no clear change",
        "21 better than baseline",
    ]


@pytest.mark.parametrize(
    ("task", "expected"),
    [(Task.PASSAGE, "8 better than baseline"), (Task.SPEECH, "no clear change")],
)
def test_whole_passage_limit_has_split_half_correction(record_visit, task, expected):
    record_visit(50.0, task=task, selection=(0, 30))
    assert record_visit(42.0, task=task, selection=(0, 30)) == expected
    assert record_visit(42.0, task=task, selection=(0, 10)) == "no clear change"


def test_limit_without_corpus_data_uses_students_t(record_visit):
    options = {"measure": "m2", "task": Task.PHONATION}
    record_visit(9.0, 10.0, 11.0, **options)
    # An SD of 1 on two degrees of freedom: 4.303 * sqrt(2) = 6.09.
    assert record_visit(17.0, **options) == "no clear change"
    assert record_visit(17.2, **options) == "6.2 dB better than baseline"


def test_ratings_are_compared_only_for_the_same_rater(clinic):
    descriptions = []
    for day, (rater, score) in enumerate([("Ana", 80), ("Ana", 75), ("Ana", 10), ("Zoe", 10)], 1):
        visit = add_visit(clinic, PATIENT, day)
        add_take(clinic, visit, {}, voice=Voice.LARYNGEAL)
        clinic.save_records(Rating(visit.id, FORM_ID, rater, {"severity": FieldAnswer(score)}))
        [trend] = build_trends(clinic.load_patient_history(PATIENT.id))
        descriptions.append(
            trend.compare_to_baseline(trend.current_series, trend.points[-1]).description
        )
    assert descriptions[1:] == [
        "no clear change",
        "70 better than baseline",
        "no verdict: different raters",
    ]


@pytest.mark.parametrize(
    ("value", "target", "below"), [(26, 30, True), (34, 30, False), (26, 60, False), (3, 10, False)]
)
def test_value_label_avoids_goal_line_and_date_labels(clinic, record_visit, value, target, below):
    record_visit(float(value))
    trend = build_trends(
        clinic.load_patient_history(PATIENT.id), [Goal(PATIENT.id, "passage/severity", target)]
    )[0]
    assert (
        TrendChartSpec(trend, TimeAxis.from_trends([trend], [])).should_label_below(value) is below
    )


def test_poor_recording_does_not_reach_a_goal(clinic, record_visit):
    def get_goal_status():
        goal = Goal(PATIENT.id, "passage/severity", 30)
        return build_trends(clinic.load_patient_history(PATIENT.id), [goal])[
            0
        ].describe_goal_status()

    record_visit(50.0)
    record_visit(10.0, has_quality_error=True)
    assert get_goal_status() == "Goal 30/100: 20 to go"
    record_visit(30.4)
    assert get_goal_status() == "Goal 30/100: reached"


def test_events_and_microphone_changes_share_the_time_axis(clinic, record_visit):
    for microphone in ("Old", "Old", "New", "New"):
        record_visit(1.0, 2.0, microphone=microphone)
    history, day = clinic.load_patient_history(PATIENT.id), datetime.date(2026, 3, 1).toordinal()

    def make_event(kind, *days):
        return ClinicalEvent(
            PATIENT.id, kind, *(datetime.date.fromordinal(day + offset) for offset in days)
        )

    events = [
        make_event(EventKind.PROSTHESIS, 9),
        make_event(EventKind.THERAPY, -5, 1),
        make_event(EventKind.RADIOTHERAPY, -900, -860),
    ]
    all_milestones = build_milestones(history, events)
    assert [milestone.name for milestone in all_milestones] == [
        "Radiotherapy",
        "Therapy block",
        "Microphone changed: New",
        "Prosthesis change",
    ]
    axis = TimeAxis.from_trends(build_trends(history), all_milestones)
    assert (axis.first_day, axis.last_day) == (day, day + 9)
    assert axis.milestone_labels == {
        (day, day + 1): "2",
        (day + 2, day + 2): "3",
        (day + 9, day + 9): "4",
    }
