"""The clinician's corrections of segmentation, from the editor to the stored analysis."""

from copy import replace

import pytest

from teqa_gui.assets import RESOURCES
from teqa_gui.audio.files import read_audio
from teqa_gui.domain.analysis_requests import build_request, select_current_results
from teqa_gui.domain.entities import Patient, StoredAnalysis, Take
from teqa_gui.domain.trends.builder import build_trends
from teqa_gui.errors import TeqaError
from teqa_gui.measures import analysis
from teqa_gui.measures.avqi_abi_input import get_vowel_excerpt
from teqa_gui.measures.catalogue import catalogue
from teqa_gui.measures.values import Assessment, Result, SegmentKind, Task, Voice
from teqa_gui.services import clinician_voice
from teqa_gui.services.segment_editing import SegmentEditor
from teqa_gui.services.session_state import VisitRef
from tests.factories import add_visit, make_sawtooth


@pytest.fixture(autouse=True)
def cpps_only(monkeypatch):
    for module in ("measures.analysis", "domain.analysis_requests"):
        monkeypatch.setattr(f"teqa_gui.{module}.select_measures", lambda _: [catalogue()["cpps"]])


@pytest.fixture
def editor(analysis_service):
    return SegmentEditor(analysis_service)


@pytest.fixture
def speech():
    return read_audio(RESOURCES / "demo" / "passage.flac").slice_interval(0, 12)


@pytest.fixture
def open_take(loop, session, clinic, editor):
    """Open a stored take whose analysis predates segmentation."""

    def open_take(recording, task=Task.VOWEL):
        visit = add_visit(clinic, Patient("Ann"))
        take = clinic.add_take(Take(visit.id, task, Voice.LARYNGEAL), recording)
        results = {"cpps": Result(1.0, version=catalogue()["cpps"].version)}
        clinic.save_records(StoredAnalysis(take.id, task, take.voice, Assessment((0, 1), results)))
        session.open_clinic(clinic)
        session.open_visit(VisitRef(clinic, visit))
        loop.wait_until_idle()
        return take

    return open_take


def test_choice_is_stored_survives_reanalysis_and_can_be_undone(
    corpora, loop, clinic, analysis_service, editor, open_take
):
    take = open_take(read_audio(corpora / "field" / "tone_then_vowel.flac"))
    automatic = clinic.get_analysis(take.id).assessment
    (tone,) = editor.labels
    assert tone.text == "Tone" and automatic.span[0] >= tone.interval[1]

    editor.toggle_label(tone)
    assert [label.text for label in editor.labels] == ["Included by you"]
    analysis_service.reanalyze_take()
    loop.wait_until_idle()
    assert clinic.get_annotations(take.id).segment_choices.included_intervals == (tone.interval,)
    assert clinic.get_analysis(take.id).assessment.span[0] <= tone.interval[0]

    editor.undo_edit()
    loop.wait_until_idle()
    assert clinic.get_analysis(take.id).assessment == automatic
    assert not (clinic.get_annotations(take.id) or editor.can_undo)


def test_excluding_everything_leaves_no_value(loop, session, analysis_service, editor, open_take):
    take = open_take(read_audio(RESOURCES / "demo" / "vowel.flac"))
    editor.set_included((0, take.duration), False)
    loop.wait_until_idle()
    assert "Everything is excluded" in analysis_service.job.error_message
    assert analysis_service.assessment is None and not build_trends(session.state.history)
    editor.toggle_label(*editor.labels)
    loop.wait_until_idle()
    assert analysis_service.assessment and build_trends(session.state.history)


def test_confirmed_task_is_charted(loop, session, analysis_service, editor, open_take):
    open_take(read_audio(RESOURCES / "demo" / "vowel.flac"), Task.SPEECH)
    assert analysis_service.assessment.is_wrong_task and not build_trends(session.state.history)
    editor.confirm_task()
    loop.wait_until_idle()
    assert not analysis_service.assessment.is_wrong_task and build_trends(session.state.history)


def test_exclusion_in_the_vowel_reaches_the_indices(
    monkeypatch, loop, session, clinic, editor, open_take, speech
):
    vowel = read_audio(RESOURCES / "demo" / "vowel.flac")
    vowel_take = open_take(vowel)
    speech_take = Take(vowel_take.visit_id, Task.SPEECH, Voice.LARYNGEAL)
    old_request = build_request(speech_take, session.state.visit_aggregate)
    editor.set_included((0, 1), False)
    loop.wait_until_idle()
    request = build_request(speech_take, session.state.visit_aggregate)
    excerpt = analysis.prepare(speech.slice_interval(0, 3), replace(request, vowel=vowel))
    assert get_vowel_excerpt(excerpt).segments[0].kind is SegmentKind.MANUAL

    measures = [catalogue()["cpps"], catalogue()["avqi"]]
    monkeypatch.setattr("teqa_gui.domain.analysis_requests.select_measures", lambda _: measures)
    results = {measure.id: Result(1.0, version=measure.version) for measure in measures}
    assessment = Assessment((0, 3), results, vowel_id=vowel_take.id, segments=excerpt.segments)
    stored = StoredAnalysis.from_request(speech_take.id, old_request, assessment)
    assert list(select_current_results(stored, old_request)) == ["cpps", "avqi"]
    assert list(select_current_results(stored, request)) == ["cpps"]


def test_enrolled_voice_reaches_the_analysis_of_its_clinician_only(
    clinic, analysis_service, open_take, speech
):
    with pytest.raises(TeqaError):
        clinician_voice.enroll_voice(clinic, make_sawtooth())
    clinician_voice.enroll_voice(clinic, speech)
    profile = clinician_voice.load_voice_profile(clinic)
    open_take(read_audio(RESOURCES / "demo" / "vowel.flac"))
    assert profile and analysis_service.job.get_excerpt().request.clinician_voice == profile

    own_name, clinic.clinician_name = clinic.clinician_name, "A colleague"
    assert clinician_voice.load_voice_profile(clinic) is None
    clinician_voice.remove_voice_profile(clinic, own_name)
    clinic.clinician_name = own_name
    assert clinician_voice.load_voice_profile(clinic) is None
