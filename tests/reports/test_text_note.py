import datetime

from teqa_gui.domain.entities import FieldAnswer, Goal, Patient, Rating
from teqa_gui.measures.values import Result, Voice
from teqa_gui.reports.text_note import format_visit_note
from teqa_gui.services.reporting import load_visit_summary
from teqa_gui.storage.repository import ClinicRepository
from tests.domain.trends import patch_repeatability_limits
from tests.factories import FORM_ID, add_take, add_visit, patch_measure_catalogue


def test_note_lists_results_ratings_and_notes_as_plain_text(monkeypatch):
    patch_measure_catalogue(monkeypatch)
    patch_repeatability_limits(monkeypatch, severity=10)
    patient = Patient("محمد O'Brien", "H-204", datetime.date(1952, 5, 3))
    estimate = Result(41.2, None, (30, 52), caveat="Only an estimate.", version="1")
    with ClinicRepository.create_in_memory() as clinic:
        add_take(clinic, add_visit(clinic, patient), {"severity": 70.0}, voice=Voice.LARYNGEAL)
        visit = add_visit(clinic, patient, 30, "voice <soft>\n=R&D")
        add_take(clinic, visit, {"severity": estimate, "m1": 3.0}, voice=Voice.LARYNGEAL)
        add_take(clinic, visit, {"severity": 55.0}, voice=Voice.TE, has_quality_error=True)
        colleague_rating = Rating(visit.id, "grbas", "Zoe", {"grade": FieldAnswer(3)})
        own_rating = Rating(visit.id, FORM_ID, "Ana", {"strain": FieldAnswer(0, ("Intermittent",))})
        clinic.save_records(colleague_rating, own_rating, Goal(patient.id, "passage/severity", 45))
        summary = load_visit_summary(clinic, visit.id, [colleague_rating])
    *blocks, methods = format_visit_note(summary).split("\n\n")
    assert [block.splitlines() for block in blocks] == [
        ["Voice assessment, 30 March 2026", "محمد O'Brien, Record no. H-204, Born 3 May 1952"],
        [
            "Rainbow Passage, laryngeal voice",
            "- Estimated severity*: 41/100 (estimate, 30 to 52); 29 better than baseline "
            "(was 70 on 1 Mar 2026); Goal 45/100: reached",
        ],
        [
            "Rainbow Passage, tracheoesophageal voice",
            "Poor recording. 2% of the take is clipped.",
            "- Estimated severity: 55/100; no verdict: poor recording",
        ],
        ["* Only an estimate."],
        ["CAPE-V-style rating, rated by Ana (lower is better)", "Strain 0/100 (Intermittent)"],
        ["Left out, to keep rating blind: 1 sheet by colleagues."],
        ["Notes", "voice <soft>", "=R&D"],
    ]
    assert "noise band" in methods and "not a diagnosis" in methods
