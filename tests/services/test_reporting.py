from copy import replace

import pytest

from teqa_gui.domain.entities import FieldAnswer, Patient, Rating
from teqa_gui.domain.signed_reports import Letterhead, ReportKind
from teqa_gui.errors import TeqaError
from teqa_gui.services.reporting import CURRENT_VERSION, ReportRequest, save_letterhead
from teqa_gui.services.session_state import VisitRef
from teqa_gui.storage.repository import ClinicRepository
from tests.factories import FORM_ID, add_take, add_visit, patch_measure_catalogue
from tests.reports.pdf_parsing import extract_page_texts


@pytest.fixture
def state(monkeypatch):
    patch_measure_catalogue(monkeypatch)
    with ClinicRepository.create_in_memory("Ana") as clinic:
        visit = add_visit(clinic, Patient("Iris Vale"))
        add_take(clinic, visit, {"severity": 70.0})
        clinic.save_records(Rating(visit.id, FORM_ID, "Zoe", {"severity": FieldAnswer(87)}))
        yield VisitRef(clinic, visit).load_state(is_unsaved=False)


def extract_text(pdf):
    return " ".join(extract_page_texts(pdf))


@pytest.mark.parametrize("kind", ReportKind)
def test_second_signature_is_an_amendment_that_requires_a_reason(state, kind):
    request = ReportRequest(state, kind)
    original = request.sign_report()
    with pytest.raises(TeqaError, match="Say why"):
        request.sign_report(" ")
    amendment = request.sign_report(" Typing error ")
    assert request.list_versions() == [original, amendment]
    assert (amendment.amends, amendment.reason) == (original.id, "Typing error")
    assert "Signed by Ana" in extract_text(original.pdf)
    assert "Typing error" in extract_text(amendment.pdf)
    assert request.find_version([original, amendment]) == amendment
    assert replace(request, version_id=CURRENT_VERSION).find_version([original]) is None


def test_identical_pdf_is_archived_once_under_its_kind(state):
    request = ReportRequest(state)
    for pdf in (b"first", b"first", b"second"):
        request.archive_pdf(pdf)
    assert [report.pdf for report in request.list_versions()] == [b"first", b"second"]
    assert ReportRequest(state, ReportKind.PROGRESS).list_versions() == []


def test_report_without_a_patient_is_neither_signed_nor_archived(state):
    request = ReportRequest(replace(state, patient=None))
    with pytest.raises(TeqaError, match="Only a saved visit"):
        request.sign_report()
    request.archive_pdf(b"pdf")
    assert ReportRequest(state).list_versions() == []


@pytest.mark.parametrize("kind", ReportKind)
def test_hidden_rating_is_absent_from_report_and_note(state, kind):
    request = ReportRequest(state, kind)
    blinded = replace(request, hidden_ratings=state.visit_aggregate.ratings)
    assert "87/100" in request.compose_note() and "87/100" in extract_text(request.get_pdf(None))
    assert "87/100" not in blinded.compose_note() + extract_text(blinded.get_pdf(None))
    with pytest.raises(TeqaError, match="colleagues' ratings"):
        blinded.get_pdf(replace(request.sign_report(), signer="Zoe"))


def test_letterhead_is_stripped_limited_and_printed(state):
    with pytest.raises(TeqaError, match="300 characters"):
        Letterhead.from_input("", "x" * 301, b"")
    save_letterhead(state.repository, Letterhead.from_input(" St Anne's ", "Leeds\n", b""))
    assert extract_text(ReportRequest(state).get_pdf(None)).startswith("St Anne's Leeds")
