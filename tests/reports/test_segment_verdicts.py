"""How excluded, unclear and wrong-task content reaches the trends, the report and the note."""

import pytest

from teqa_gui.domain.analysis_requests import select_vowel_take
from teqa_gui.domain.entities import Goal, Patient, TakeAnnotations
from teqa_gui.domain.segment_choices import SegmentChoices
from teqa_gui.domain.trends.builder import build_trends, compare_take_to_baseline
from teqa_gui.domain.trends.take_groups import group_takes
from teqa_gui.domain.trends.trend import NoVerdictReason
from teqa_gui.measures.values import Finding, Result, Segment, SegmentKind, Task, Voice
from teqa_gui.reports.text_note import format_visit_note
from teqa_gui.services.reporting import load_visit_summary, render_visit_report
from tests import factories
from tests.domain.trends import patch_repeatability_limits
from tests.factories import FAKE_MEASURES, add_visit
from tests.reports.pdf_parsing import extract_page_texts

PATIENT = Patient("Ann Lee")
WRONG_TASK = {"findings": (Finding("wrong_task", "It is a vowel.", suggested_task=Task.VOWEL),)}
UNCLEAR = {
    "findings": (Finding("other_speaker", "Listen to it."),),
    "segments": (
        Segment(0, 0.2, SegmentKind.TONE, False),
        Segment(0.2, 0.4, SegmentKind.OTHER_SPEAKER, True),
        Segment(0.4, 0.8, SegmentKind.PATIENT, True),
        Segment(0.8, 1, SegmentKind.MANUAL, False),
    ),
}


@pytest.fixture(autouse=True)
def fake_measures(monkeypatch, qapp):
    factories.patch_measure_catalogue(monkeypatch)
    patch_repeatability_limits(monkeypatch, severity=10)


def add_take(clinic, visit, severity, **options):
    return factories.add_take(
        clinic, visit, {"severity": severity}, voice=Voice.LARYNGEAL, **options
    )


def compare_severity(clinic, take):
    return compare_take_to_baseline(clinic.load_patient_history(PATIENT.id), take.id, "severity")


def render_documents(clinic, visit):
    """Return the text of the visit's note and of its report."""
    report = " ".join(" ".join(extract_page_texts(render_visit_report(clinic, visit.id))).split())
    return format_visit_note(load_visit_summary(clinic, visit.id)), report


def test_unclear_segment_withholds_the_verdict_and_exclusions_are_listed(clinic):
    add_take(clinic, add_visit(clinic, PATIENT), 70.0)
    take = add_take(clinic, visit := add_visit(clinic, PATIENT, 30), 40.0, **UNCLEAR)
    clinic.save_records(Goal(PATIENT.id, "passage/severity", 45))
    assert compare_severity(clinic, take).reason is NoVerdictReason.UNCLEAR_SEGMENT
    for text in render_documents(clinic, visit):
        assert "a stretch needs checking" in text and "Recording: needs checking" in text
        assert "Excluded: tone, 0.0–0.2 s; by hand, 0.8–1.0 s." in text
        assert "not yet checked: possibly other speaker, 0.2–0.4 s." in text
        assert "better than" not in text and "reached" not in text


def test_unclear_baseline_withholds_later_verdicts(clinic):
    add_take(clinic, add_visit(clinic, PATIENT), 70.0, **UNCLEAR)
    take = add_take(clinic, add_visit(clinic, PATIENT, 30), 40.0)
    assert compare_severity(clinic, take).reason is NoVerdictReason.UNCLEAR_EARLIER_SEGMENT


def test_wrong_task_is_not_pooled_charted_or_compared(clinic):
    add_take(clinic, add_visit(clinic, PATIENT), 70.0)
    add_take(clinic, visit := add_visit(clinic, PATIENT, 30), 68.0)
    wrong_take = add_take(clinic, visit, 12.0, **WRONG_TASK)
    add_take(clinic, add_visit(clinic, PATIENT, 60), 12.0, **WRONG_TASK)
    (trend,) = build_trends(clinic.load_patient_history(PATIENT.id))
    assert [point.value for point in trend.points] == [70, 68]
    assert compare_severity(clinic, wrong_take) is None
    for text in render_documents(clinic, visit):
        assert "no clear change" in text and "does not sound like this task" in text


def test_wrong_task_is_never_the_vowel_of_the_visit(clinic):
    speech = add_take(clinic, visit := add_visit(clinic, PATIENT), 50.0)
    add_take(clinic, visit, 50.0, task=Task.VOWEL, **WRONG_TASK)
    assert select_vowel_take(speech, clinic.load_visit_aggregate(visit.id)) is None


def test_results_from_before_a_choice_are_not_charted(clinic):
    take = add_take(clinic, add_visit(clinic, PATIENT), 70.0)
    clinic.save_records(TakeAnnotations(take.id, segment_choices=SegmentChoices(((0, 1),))))
    assert build_trends(clinic.load_patient_history(PATIENT.id)) == []


def test_trials_of_one_take_are_pooled_like_takes(clinic):
    segments = (
        Segment(0, 0.4, SegmentKind.PATIENT, True),
        Segment(0.4, 0.6, SegmentKind.SILENCE, False),
        Segment(0.6, 1, SegmentKind.PATIENT, True),
    )
    result = Result(15.0, version="1", trial_values=(10.0, 20.0))
    visit, findings = add_visit(clinic, PATIENT), (Finding("several_trials", ""),)
    add_take(clinic, visit, result, task=Task.VOWEL, findings=findings, segments=segments)
    add_take(clinic, visit, 60.0, task=Task.VOWEL)
    (group,) = group_takes(clinic.load_visit_aggregate(visit.id))
    assert group.pool_measure(FAKE_MEASURES["severity"]).value == 30
    assert (group.pooling_label, group.duration_seconds) == ("mean of 3 trials", pytest.approx(0.6))
