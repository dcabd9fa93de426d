import pytest

from teqa_gui.domain.entities import FieldAnswer, Patient, Rating
from teqa_gui.domain.forms import load_forms
from teqa_gui.services.ratings import RatingEditor, RatingVisibilityFilter
from teqa_gui.services.session_state import VisitRef
from teqa_gui.storage.repository import ClinicRepository
from tests.factories import FORM_ID, add_visit


@pytest.fixture
def colleague_rating(loop, session):
    """Open a visit that only a colleague has rated."""
    clinic = ClinicRepository.create_in_memory("Ana")
    visit = add_visit(clinic, Patient("Iris Vale"))
    clinic.save_records(rating := Rating(visit.id, FORM_ID, "Zoe", {"severity": FieldAnswer(87)}))
    session.open_clinic(clinic)
    session.open_visit(VisitRef(clinic, visit))
    loop.wait_until_idle()
    return rating


def test_saving_a_score_ends_the_blinding(loop, session, colleague_rating):
    editor, visibility = (
        RatingEditor(session, load_forms()[FORM_ID]),
        RatingVisibilityFilter(session),
    )
    assert editor.answers == {}
    assert visibility.list_hidden_ratings(session.state.history) == [colleague_rating]
    editor.save_answers({"severity": FieldAnswer(40), "strain": FieldAnswer()})
    assert not editor.reload_answers() and editor.answers == {"severity": FieldAnswer(40)}
    session.flush_edits()
    loop.wait_until_idle()
    stored = {rating.rater: rating.answers for rating in session.state.visit_aggregate.ratings}
    assert stored == {"Zoe": colleague_rating.answers, "Ana": editor.answers}
    assert visibility.list_hidden_ratings(session.state.history) == []


def test_revealing_is_announced_and_audited_once(loop, session, colleague_rating):
    visibility, events = RatingVisibilityFilter(session), []
    visibility.revealed.connect(lambda: events.append("revealed"))
    for _ in range(2):
        visibility.reveal_ratings(visibility.list_colleague_ratings(load_forms()[FORM_ID]))
    loop.wait_until_idle()
    entries = session.clinic.list_audit_entries(session.state.patient.id)
    assert events == ["revealed"]
    assert sum("colleagues' ratings" in entry.description for entry in entries) == 1
    assert visibility.list_hidden_ratings(session.state.history) == []
