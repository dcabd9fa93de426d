import pytest

from teqa_gui.domain.entities import FieldAnswer, Patient, Rating
from teqa_gui.domain.trends.builder import build_trends
from teqa_gui.measures.values import Result, Task, Voice
from tests.factories import FORM_ID, add_take, add_visit, patch_measure_catalogue

PATIENT = Patient("Bo")


@pytest.fixture(autouse=True)
def _sample_measures(monkeypatch):
    patch_measure_catalogue(monkeypatch)


def get_series_values(clinic):
    return {
        (trend.key, series.voice, series.version): [point.value for point in series.points]
        for trend in build_trends(clinic.load_patient_history(PATIENT.id))
        for series in trend.series
    }


def test_tasks_voice_types_and_versions_form_separate_series(clinic):
    for day in (2, 1):
        visit = add_visit(clinic, PATIENT, day)
        add_take(clinic, visit, {"m1": 10.0 + day})
        add_take(clinic, visit, {"m1": 20.0 + day}, task=Task.VOWEL)
        add_take(clinic, visit, {"m1": 30.0 + day}, voice=Voice.ELECTROLARYNX)
    add_take(clinic, add_visit(clinic, PATIENT, 3), {"m1": Result(43.0, version="2")})
    assert get_series_values(clinic) == {
        ("passage/m1", Voice.TE, "1"): [11, 12],
        ("passage/m1", Voice.TE, "2"): [43],
        ("passage/m1", Voice.ELECTROLARYNX, "1"): [31, 32],
        ("vowel/m1", Voice.TE, "1"): [21, 22],
    }
    passage = build_trends(clinic.load_patient_history(PATIENT.id))[0]
    assert len({passage.format_series_label(series) for series in passage.series}) == 3


def test_visit_value_is_the_mean_of_whole_takes_that_pass_the_quality_check(clinic):
    visit = add_visit(clinic, PATIENT)
    add_take(clinic, visit, {"m1": 1.0})
    add_take(clinic, visit, {"m1": 2.0})
    add_take(clinic, visit, {"m1": 3.0}, selection=(0.2, 0.8))
    add_take(clinic, visit, {"m1": 4.0}, has_quality_error=True)
    add_take(clinic, visit, {"m1": Result(None, "Too short.", version="1")})
    clinic.soft_delete_record(add_take(clinic, visit, {"m1": 5.0}))
    add_take(clinic, add_visit(clinic, PATIENT, 2), {"m1": 6.0}, has_quality_error=True)
    [trend] = build_trends(clinic.load_patient_history(PATIENT.id))
    points = [(point.value, point.has_quality_error) for point in trend.series[0].points]
    assert points == [(1.5, False), (6, True)]


def test_conditions_are_not_pooled_and_phonation_time_uses_the_maximum(clinic):
    visit = add_visit(clinic, PATIENT)
    add_take(clinic, visit, {"m1": 1.0}, occlusion="Finger")
    add_take(clinic, visit, {"m1": 9.0}, occlusion="Valve")
    for seconds in (5.0, 8.0, 6.0):
        add_take(clinic, visit, {"m1": seconds}, task=Task.PHONATION)
    assert list(get_series_values(clinic).values()) == [[9], [8]]


def test_rating_trend_uses_the_most_frequent_rater_without_averaging(clinic):
    first, second = add_visit(clinic, PATIENT, 1), add_visit(clinic, PATIENT, 2)
    clinic.save_records(
        Rating(
            first.id, FORM_ID, "Ana", {"strain": FieldAnswer(60), "pitch": FieldAnswer(text="low")}
        ),
        Rating(first.id, FORM_ID, "Zoe", {"strain": FieldAnswer(90)}),
        Rating(second.id, FORM_ID, "Ana", {"strain": FieldAnswer(0)}),
    )
    assert get_series_values(clinic) == {(f"{FORM_ID}/strain", Voice.UNKNOWN, ""): [60, 0]}


def test_ratings_of_each_voice_type_have_their_own_series(clinic):
    for day, voice in enumerate((Voice.LARYNGEAL, Voice.TE), 1):
        visit = add_visit(clinic, PATIENT, day)
        add_take(clinic, visit, {}, voice=voice)
        clinic.save_records(Rating(visit.id, FORM_ID, "Ana", {"strain": FieldAnswer(day)}))
    assert [voice for _, voice, _ in get_series_values(clinic)] == [Voice.LARYNGEAL, Voice.TE]


def test_user_named_scales_are_matched_by_name(clinic):
    answers_by_visit = [
        {"free_1": FieldAnswer(50, text="Stoma noise"), "free_2": FieldAnswer(7)},
        {"free_1": FieldAnswer(9, text="Wetness"), "free_2": FieldAnswer(40, text="stoma  noise ")},
    ]
    for day, answers in enumerate(answers_by_visit, 1):
        clinic.save_records(Rating(add_visit(clinic, PATIENT, day).id, FORM_ID, "Ana", answers))
    assert list(get_series_values(clinic).values()) == [[50, 40], [9]]
