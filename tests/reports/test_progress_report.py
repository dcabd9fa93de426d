import datetime

import pytest

from teqa_gui.domain.entities import ClinicalEvent, EventKind, FieldAnswer, Goal, Patient, Rating
from teqa_gui.domain.signed_reports import Letterhead
from teqa_gui.domain.trends.builder import build_trends
from teqa_gui.domain.trends.milestones import build_milestones
from teqa_gui.errors import TeqaError
from teqa_gui.measures.values import Task, Voice
from teqa_gui.reports.paper import PaperSize
from teqa_gui.reports.progress_report import render_progress_report
from teqa_gui.storage.repository import ClinicRepository
from tests.domain.trends import CAVEAT, add_guided_visit, patch_repeatability_limits
from tests.factories import FAKE_MEASURES, FORM_ID, add_take, add_visit, patch_measure_catalogue
from tests.reports.pdf_parsing import extract_page_texts

PATIENT = Patient("Łukasz <b>", "H-204", datetime.date(1952, 5, 3))


@pytest.fixture
def clinic(monkeypatch, qapp):
    patch_measure_catalogue(monkeypatch)
    with ClinicRepository.create_in_memory() as clinic:
        yield clinic


def render_pages(clinic, **options):
    return extract_page_texts(
        render_progress_report(
            PATIENT, build_trends(clinic.load_patient_history(PATIENT.id)), **options
        )
    )


def test_each_voice_type_is_compared_with_its_own_baseline(clinic):
    add_take(clinic, add_visit(clinic, PATIENT, 1), {"severity": 90.0}, voice=Voice.ELECTROLARYNX)
    for day, severity, rater in ((10, 70.4, "Ana"), (20, 60.0, "Ana"), (30, 41.6, "Zoe")):
        visit = add_visit(clinic, PATIENT, day)
        add_take(clinic, visit, {"severity": severity}, has_quality_error=day == 30)
        clinic.save_records(Rating(visit.id, FORM_ID, rater, {"strain": FieldAnswer(day)}))
    [page] = render_pages(clinic)
    for expected in (
        "1 Mar 2026 – 30 Mar 2026",
        "Summary of 4 visits",
        "Electrolarynx 90/100 1 Mar 2026 One visit only baseline",
        "Tracheoesophageal 70/100 10 Mar 2026 42/100* 30 Mar 2026 no verdict: poor recording −28",
        "10/100 10 Mar 2026 30/100 30 Mar 2026 no verdict: different raters +20",
        "poor recording",
        "rated by Ana, Zoe",
    ):
        assert expected in page


@pytest.mark.parametrize("paper", PaperSize)
@pytest.mark.parametrize("count", [1, 2, 3, 4, 6])
def test_up_to_six_trends_fit_one_page(clinic, paper, count):
    for day in (1, 1, 40):
        add_take(
            clinic, add_visit(clinic, PATIENT, day), dict.fromkeys([*FAKE_MEASURES][:count], 5.0)
        )
    assert len(render_pages(clinic, paper=paper)) == 1


def test_every_page_identifies_the_patient(clinic):
    add_take(clinic, add_visit(clinic, PATIENT), dict.fromkeys(FAKE_MEASURES, -500.0))
    page_texts = render_pages(clinic)
    assert len(page_texts) > 2
    assert all(
        page.startswith("Łukasz <b> Record no. H-204 · Born 3 May 1952") for page in page_texts
    )
    assert " ".join(page_texts).count("Acoustic measure 24") == 2


def test_change_goal_and_milestones_are_printed(clinic, monkeypatch):
    patch_repeatability_limits(monkeypatch, severity=10)
    for day, severity, microphone in ((1, 70.0, "Old"), (30, 45.0, "王芳's <new> one")):
        visit = add_visit(clinic, PATIENT, day)
        add_take(
            clinic, visit, {"severity": severity}, voice=Voice.LARYNGEAL, microphone=microphone
        )
    history = clinic.load_patient_history(PATIENT.id)
    therapy = ClinicalEvent(
        PATIENT.id, EventKind.THERAPY, datetime.date(2026, 3, 5), None, "R&D <b>"
    )
    pdf = render_progress_report(
        PATIENT,
        build_trends(history, [Goal(PATIENT.id, "passage/severity", 40)]),
        milestones=build_milestones(history, [therapy]),
        letterhead=Letterhead("Voice & Swallow"),
    )
    [page] = extract_page_texts(pdf)
    for expected in (
        "Voice & Swallow",
        "25 better than baseline −25 · noise ±10 · Goal 40/100: 5 to go",
        "1. 5 Mar 2026 · Therapy block: R&D <b>",
        "30 Mar 2026 · Microphone changed: 王芳's <new> one",
        "Methods.",
    ):
        assert expected in page


def test_estimate_is_labeled_and_includes_its_caveat(qapp):
    with ClinicRepository.create_in_memory() as clinic:
        add_guided_visit(clinic, PATIENT, 1, 0.5, tasks=[Task.PASSAGE], microphone="default")
        add_guided_visit(clinic, PATIENT, 30, 0.6, tasks=[Task.PASSAGE], microphone="")
        trends_by_key = {
            trend.key: trend for trend in build_trends(clinic.load_patient_history(PATIENT.id))
        }
    selected = [trends_by_key["passage/severity"], trends_by_key["passage/cpps"]]
    [page] = extract_page_texts(render_progress_report(PATIENT, selected))
    assert "Overall severity Rainbow Passage · estimate" in page
    assert f"Overall severity (Rainbow Passage): {CAVEAT}" in page
    assert "default microphone" in page and "unknown microphone" in page


def test_empty_trend_list_is_rejected():
    with pytest.raises(TeqaError, match="at least one"):
        render_progress_report(PATIENT, [])
