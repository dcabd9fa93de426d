import datetime
import io
from concurrent.futures import ThreadPoolExecutor
from copy import replace

import numpy as np
import pypdf
import pytest
from PIL import Image

from teqa_gui import __version__
from teqa_gui.audio.recording import Recording
from teqa_gui.domain.entities import FieldAnswer, Patient, Rating, SignedReport, Take
from teqa_gui.domain.forms import FieldType, load_forms
from teqa_gui.domain.signed_reports import Letterhead, SignatureRequest
from teqa_gui.errors import TeqaError
from teqa_gui.measures.analysis import analyze
from teqa_gui.measures.catalogue import catalogue, select_measures
from teqa_gui.measures.values import Assessment, Curve, Request, Result, Task, Voice
from teqa_gui.reports.document import PageHeader, render_pdf
from teqa_gui.reports.paper import PaperSize
from teqa_gui.reports.rating_form import build_rating_section
from teqa_gui.reports.visit_report import render_files_report
from teqa_gui.services.reporting import render_visit_report, save_letterhead
from teqa_gui.storage.repository import ClinicRepository
from tests.domain.trends import CAVEAT, GUIDED_TASKS, add_guided_visit
from tests.factories import (
    FAKE_MEASURES,
    FORM_ID,
    PATIENT_NAMES,
    add_take,
    add_visit,
    make_sawtooth,
    patch_measure_catalogue,
)
from tests.reports.pdf_parsing import extract_page_texts

PATIENT = Patient("Ann Lee", "H-204", datetime.date(1952, 5, 3), "F", "Laryngectomy", "20 Fr")
IDENTITY = "Record no. H-204 · Born 3 May 1952"


@pytest.fixture
def clinic(monkeypatch, qapp):
    patch_measure_catalogue(monkeypatch)
    with ClinicRepository.create_in_memory() as clinic:
        yield clinic


@pytest.mark.parametrize("paper", PaperSize)
def test_complete_visit_fits_one_page_with_all_content(clinic, paper):
    visit = add_visit(clinic, PATIENT, notes="Less effort.\nReview in May.")
    curve = Curve((0.2, 0.5, 0.8), (30, float("nan"), 50))
    results = dict.fromkeys(FAKE_MEASURES, 12.34) | {
        "severity": Result(41.2, None, (27, 55), None, curve, "Not validated on such voices."),
        "strain": Result(20, cutoff=33),
        "m3": Result(None, "Too little is voiced."),
        "m4": Result(41.0, interval=(27, 55), cutoff=30),
        "retired": 1.0,
    }
    add_take(clinic, visit, {f"m{n}": -n / 2 for n in range(12)}, task=Task.VOWEL)
    add_take(clinic, visit, results, occlusion="Finger", microphone="Headset")
    answers = {
        "severity": FieldAnswer(45, ("Intermittent",)),
        "strain": FieldAnswer(0),
        "pitch": FieldAnswer(30, text="too low"),
        "free_2": FieldAnswer(20, text="Stoma noise"),
        "features": FieldAnswer(choices=("Fry", "Tremor"), text="squeak"),
    }
    clinic.save_records(Rating(visit.id, FORM_ID, "J. Hart", answers))
    pdf = render_visit_report(clinic, visit.id, paper=paper)
    [page] = extract_page_texts(pdf)
    for expected in (
        f"Ann Lee {IDENTITY}",
        "1 March 2026",
        "Prosthesis: 20 Fr",
        "Stoma occlusion: Finger · Microphone: Headset",
        "Recording: good",
        "Estimated severity /100",
        "Pitch, Hz",
        "Estimated severity* (27 to 55) 41 /100",
        "cut-off 33",
        "* Not validated on such voices.",
        "Acoustic measure 24 12.3 dB",
        "Acoustic measure 11 −5.5 dB",
        "Not measured: Acoustic measure 3. Too little is voiced.",
        "Acoustic measure 4 (27.0 to 55.0; cut-off 30) 41.0 dB",
        "Rated by J. Hart",
        "45/100 Intermittent",
        "Strain Mild Moderate Severe 0/100",
        "Roughness Mild Moderate Severe not rated",
        "Stoma noise Mild Moderate Severe 20/100",
        "Pitch: too low",
        "Additional features: Fry, Tremor; squeak",
        "Less effort. Review in May.",
        f"TEQA {__version__}",
        "not a diagnosis",
        "Page 1 of 1",
    ):
        assert expected in page
    assert page.count("cut-off") == 3
    assert page.index("Rainbow Passage") < page.index("Held vowel")
    pdf_page = pypdf.PdfReader(io.BytesIO(pdf)).pages[0]
    assert tuple(pdf_page.mediabox[2:]) == pytest.approx(paper.value, abs=0.01)
    assert len(pdf_page.images) == 1


def test_best_take_is_first_and_quality_override_is_stated(clinic):
    visit = add_visit(clinic, PATIENT)
    add_take(clinic, visit, {"severity": 40.0}, selection=(0.2, 0.8))
    add_take(
        clinic, visit, {"severity": 90.0}, has_quality_error=True, quality_check_overridden=True
    )
    clinic.add_take(Take(visit.id), make_sawtooth())
    [page] = extract_page_texts(render_visit_report(clinic, visit.id))
    expected_order = [
        "40 /100",
        "0.2 to 0.8 s",
        "Poor recording, measured anyway. 2%",
        "90 /100",
        "Not analy",
    ]
    assert sorted(expected_order, key=page.index) == expected_order


def test_empty_visit_of_unnamed_patient_states_missing_data(clinic):
    [page] = extract_page_texts(render_visit_report(clinic, add_visit(clinic, Patient("")).id))
    for expected in ("Unnamed patient", "birth not given", "None was made", "Not rated."):
        assert expected in page


@pytest.mark.parametrize("name", PATIENT_NAMES)
def test_long_notes_are_complete_and_every_page_identifies_the_patient(clinic, name):
    lines = [f"Line {n}: voice <soft> today, R&D <img src=x> &amp; {name}" for n in range(160)]
    visit = add_visit(clinic, replace(PATIENT, name=name), notes="\n".join(lines))
    with ThreadPoolExecutor(1) as executor:
        page_texts = extract_page_texts(
            executor.submit(render_visit_report, clinic, visit.id).result()
        )
    assert len(page_texts) == 3
    for number, page in enumerate(page_texts, 1):
        assert page.startswith(f"{name} {IDENTITY}") and f"Page {number} of 3" in page
    full_text = " ".join(page_texts)
    assert full_text.count("voice <soft> today, R&D <img src=x> &amp;") == 160
    assert full_text.count(name) == 163


@pytest.mark.parametrize("word", ["<b>word ", "W", "王芳", "\n"])
def test_very_long_text_in_every_field_is_rendered(clinic, word):
    long_text = f"{word * 500}END"
    visit = add_visit(clinic, Patient(long_text, long_text, None, "", long_text), notes=long_text)
    add_take(clinic, visit, {}, microphone=long_text)
    save_letterhead(clinic, Letterhead(long_text[:120], long_text[:300]))
    answers = {name: FieldAnswer(5, text=long_text) for name in ("pitch", "free_1")}
    clinic.save_records(Rating(visit.id, FORM_ID, long_text, answers))
    assert (
        "".join(extract_page_texts(render_visit_report(clinic, visit.id)))
        .replace(" ", "")
        .count("END")
        >= 6
    )


@pytest.mark.parametrize("form", load_forms().values(), ids=load_forms())
def test_every_form_prints_all_answers(form):
    answers = {
        field.id: FieldAnswer(
            field.scale[1] - 1 if field.is_scored else None,
            field.options[-1:],
            f"<{field.id}>" if field.prompt or field.field_type is FieldType.TEXT else "",
        )
        for field in form.fields
    }
    story = build_rating_section(form, Rating("", form.id, "Bo", answers), PaperSize.A4.text_width)
    [page] = extract_page_texts(render_pdf([(PageHeader("Ann", "", "Test"), story)], PaperSize.A4))
    for field in form.fields:
        answer = answers[field.id]
        score = f"{answer.score}/{field.scale[1]}" if field.is_scored else ""
        assert all(
            part in page
            for part in (field.get_display_name(answer), score, answer.text, *answer.choices)
        )
    assert "not rated" not in page.lower()


@pytest.mark.parametrize("voice", [Voice.TE, Voice.LARYNGEAL])
@pytest.mark.parametrize("paper", PaperSize)
def test_guided_visit_with_full_catalogue_fits_one_page(paper, voice):
    logo = io.BytesIO()
    Image.new("RGB", (300, 100), "teal").save(logo, "PNG")
    with ClinicRepository.create_in_memory("J. Hart") as clinic:
        save_letterhead(clinic, Letterhead("St Anne's", "1 High Street\nLeeds", logo.getvalue()))
        add_guided_visit(clinic, PATIENT, 1, 0.2, voice=voice)
        visit = add_guided_visit(clinic, PATIENT, 40, 0.7, voice=voice)
        scores = {field.id: FieldAnswer(40) for field in load_forms()[FORM_ID].fields[:6]}
        clinic.save_records(
            replace(visit, notes="Less effort."), Rating(visit.id, FORM_ID, "J. Hart", scores)
        )
        signing = SignatureRequest(SignedReport(visit.id, "visit", "J. Hart", b""), None)
        [page] = extract_page_texts(
            render_visit_report(clinic, visit.id, paper=paper, signature=signing)
        )
    measures = [measure for task in GUIDED_TASKS for measure in select_measures(Request(task))]
    omitted_ids = {measure.id for measure in measures if measure.name not in page}
    assert omitted_ids == ({"te_signal_type"} if voice is Voice.LARYNGEAL else set())
    for expected in (
        "St Anne's 1 High Street · Leeds",
        "Profile",
        "15.0 s better than baseline",
        "baseline, 1 Mar 2026",
        "Mean of 3 takes",
        "Longest of 3 takes",
        "Spectrogram",
        "Methods.",
        "Signed by J. Hart",
    ):
        assert expected in page
    assert page.count(CAVEAT) == 1


def test_later_visit_does_not_change_an_earlier_report(clinic):
    first = add_visit(clinic, PATIENT, 1)
    add_take(clinic, first, {"severity": 70.0})
    before = render_visit_report(clinic, first.id)
    add_take(clinic, add_visit(clinic, PATIENT, 9), {"severity": 20.0})
    assert render_visit_report(clinic, first.id) == before


def test_files_report_has_one_page_per_file(clinic):
    recordings = {
        "☃ <take> 1.WAV": make_sawtooth(rate=8000),
        "zeros\udcff.wav": Recording(np.zeros(800), 16_000),
    }
    page_texts = extract_page_texts(
        render_files_report(
            (name, recording, Request(), Assessment((0, recording.duration), {"m1": Result(2.0)}))
            for name, recording in recordings.items()
        )
    )
    assert [page.split(" Audio file")[0] for page in page_texts] == [
        "☃ <take> 1.WAV",
        "zeros[U+DCFF].wav",
    ]
    assert ["No pitch to show" in page for page in page_texts] == [False, True]
    with pytest.raises(TeqaError, match="nothing to report"):
        render_files_report([])


@pytest.mark.parametrize(
    ("voice", "omitted_ids"), [(Voice.TE, []), (Voice.LARYNGEAL, ["te_signal_type"])]
)
def test_files_report_lists_every_measure_that_applies_to_the_voice(voice, omitted_ids):
    recording, request = make_sawtooth(3), Request(Task.VOWEL, voice)
    assessment = analyze(recording, request)
    page, glossary_text = extract_page_texts(
        render_files_report([("a.wav", recording, request, assessment)])
    )
    assert assessment.results and catalogue()["hnr"].meaning in glossary_text
    assert [
        name for name in assessment.results if catalogue()[name].name not in page
    ] == omitted_ids


def test_glossary_covers_every_measure_without_repeated_sentences():
    assessment = Assessment((0, 1), dict.fromkeys(catalogue(), Result(1.0)))
    first, second, *rest = extract_page_texts(
        render_files_report([("a.wav", make_sawtooth(), Request(), assessment)] * 2)
    )
    assert first.startswith("a.wav") and second.startswith("a.wav")
    glossary_text = " ".join(rest)
    assert all(f"{measure.name}. " in glossary_text for measure in catalogue().values())
    for shared_phrase in (
        "would probably rate",
        "About four times in five",
        "compare like with like",
    ):
        assert glossary_text.count(shared_phrase) == 1
    assert "Roughness. The irregularity of the voice." in glossary_text
