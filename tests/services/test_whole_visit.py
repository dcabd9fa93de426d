"""A whole visit through the services, from importing audio files to a signed PDF."""

import io
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from copy import replace
from types import SimpleNamespace

import pytest
from pypdf import PdfReader

from teqa_gui.assets import RESOURCES
from teqa_gui.audio.files import read_audio
from teqa_gui.domain.analysis_requests import find_stale_measure_ids
from teqa_gui.domain.entities import AuditAction, FieldAnswer, Patient, SignedReport
from teqa_gui.domain.forms import load_forms
from teqa_gui.measures.analysis import analyze
from teqa_gui.measures.catalogue import catalogue
from teqa_gui.measures.values import Request, Task
from teqa_gui.services.analysis import AnalysisService
from teqa_gui.services.authentication import AuthenticationService, unlock_clinic
from teqa_gui.services.patients import PatientService
from teqa_gui.services.ratings import RatingEditor
from teqa_gui.services.recording import RecordingService
from teqa_gui.services.reporting import ReportRequest
from teqa_gui.services.session import Session
from tests.event_loop import EventLoop
from tests.factories import PASSPHRASE

PASSAGE_PATH, VOWEL_PATH = (RESOURCES / "demo" / f"{name}.flac" for name in ("passage", "vowel"))
PATIENT = Patient("Test Patient", "R-17", id=32 * "1")  # the same id in both processes
CLINICIAN_NAME, NOTES = "Test Clinician", "Less effort."


def run_visit(clinic_directory):
    """Run the visit, and return the Qt widget modules that were imported for it."""
    loop = EventLoop()
    session = Session(loop.jobs, loop.errors.append)
    recording_service = RecordingService(session, AnalysisService(session), loop.errors.append)

    def run_storage_job(function, on_success=lambda _: None):
        session.submit_storage_job(function, on_success)
        loop.wait_until_idle()

    for task, path in ((Task.PASSAGE, PASSAGE_PATH), (Task.VOWEL, VOWEL_PATH)):
        recording_service.import_files(task, [path])
        loop.wait_until_idle()
    RatingEditor(session, load_forms()["grbas"]).save_answers({"grade": FieldAnswer(2)})
    session.save_record(replace(session.state.visit, notes=NOTES))

    authentication = AuthenticationService(session, clinic_directory, SimpleNamespace())
    run_storage_job(
        lambda: authentication.create_clinic(CLINICIAN_NAME, PASSPHRASE),
        lambda _: authentication.start_session(),
    )
    patients, unsaved_visit = PatientService(session.clinic), session.unsaved_visit
    run_storage_job(lambda: patients.save_unsaved_visit(unsaved_visit, PATIENT), session.open_visit)
    session.reset_unsaved_visit()
    run_storage_job(ReportRequest(session.state).sign_report)
    note = ReportRequest(session.state).compose_note()
    session.close()
    loop.jobs.shutdown()
    assert not loop.errors
    # The passage's severity uses the vowel, and its other measures do not.
    for measure_id in ("severity", "intelligibility", "words_per_minute"):
        assert catalogue()[measure_id].name in note
    return [name for name in sys.modules if name.startswith(("teqa_gui.ui", "PySide6.QtWidgets"))]


@pytest.fixture
def spawned_process():
    """A new interpreter, because this one may already have a Qt application."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        yield executor


def test_visit_from_import_to_signed_pdf_needs_no_widget(spawned_process, tmp_path):
    assert spawned_process.submit(run_visit, tmp_path / "clinic").result() == []

    with unlock_clinic(tmp_path / "clinic", lambda: PASSPHRASE) as clinic:
        [visit] = clinic.load_patient_history(PATIENT.id)
        [report] = clinic.list_children(SignedReport, visit.visit.id)
        audit_entries = clinic.list_audit_entries(PATIENT.id)
    passage_take, vowel_take = visit.takes
    request = Request(Task.PASSAGE, vowel=read_audio(VOWEL_PATH), vowel_id=vowel_take.id)
    # In the same process, because the last digits depend on the number of BLAS threads.
    expected = spawned_process.submit(analyze, read_audio(PASSAGE_PATH), request).result()
    assert visit.analyses[passage_take.id].assessment == expected
    assert not any(find_stale_measure_ids(take, visit) for take in visit.takes)
    [rating] = visit.ratings
    assert (rating.rater, rating.answers["grade"].score) == (CLINICIAN_NAME, 2)
    assert report.signer == CLINICIAN_NAME
    logged = [(entry.action, entry.description) for entry in audit_entries]
    assert (AuditAction.ADDED, "issued report") in logged

    pages = PdfReader(io.BytesIO(report.pdf)).pages
    text = " ".join(" ".join(page.extract_text() for page in pages).split())
    for expected_text in (PATIENT.name, PATIENT.record_number, NOTES, "GRBAS", "Signed"):
        assert expected_text in text
    for measure_id in ("cpps", "avqi"):
        assert catalogue()[measure_id].format_value(expected.results[measure_id].value) in text
