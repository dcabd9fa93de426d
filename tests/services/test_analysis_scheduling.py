"""Which takes and measures `AnalysisService` computes, and what it stores."""

import threading
from copy import replace
from types import SimpleNamespace

import pytest

from teqa_gui.assets import RESOURCES
from teqa_gui.audio.files import read_audio
from teqa_gui.domain.entities import Patient, StoredAnalysis, Take, TakeAnnotations
from teqa_gui.measures import analysis
from teqa_gui.measures.listener.head import SCALES
from teqa_gui.measures.values import Request, Result, Task, Voice
from teqa_gui.services.analysis_queue import AnalysisJob, AnalysisState
from teqa_gui.services.session_state import VisitRef
from teqa_gui.storage.clinic_directory import open_clinic
from tests import audio_artifacts, signals
from tests.factories import PASSPHRASE, add_visit


@pytest.fixture(scope="module")
def vowel():
    return read_audio(RESOURCES / "demo" / "vowel.flac")


@pytest.fixture(scope="module")
def speech():
    return read_audio(RESOURCES / "demo" / "passage.flac").slice_interval(0, 7)


@pytest.fixture
def spy(monkeypatch, analysis_service):
    """Record the analyzed takes and measures. Analyses of speech wait for `speech_gate`."""
    spy = SimpleNamespace(take_ids=[], measure_ids=[], speech_gate=threading.Event())
    spy.speech_gate.set()
    iter_assessments, compute = AnalysisJob.iter_assessments, analysis._compute_or_withhold

    def record_take(job):
        spy.take_ids.append(job.take.id)
        if job.take.task is Task.SPEECH:
            spy.speech_gate.wait()
        return iter_assessments(job)

    def record_measure(measure, excerpt):
        spy.measure_ids.append(measure.id)
        return compute(measure, excerpt)

    monkeypatch.setattr(AnalysisJob, "iter_assessments", record_take)
    monkeypatch.setattr(analysis, "_compute_or_withhold", record_measure)
    yield spy
    spy.speech_gate.set()


@pytest.fixture
def add_take(loop, session, analysis_service):
    def add_take(task, recording, *, wait=True):
        take = Take(session.state.visit.id, task, Voice.TE)
        analysis_service.add_take(session.state.visit_ref, take, recording)
        if wait:
            loop.wait_until_idle()
        return take

    return add_take


def get_assessment(session, take):
    return session.state.visit_aggregate.analyses[take.id].assessment


def test_a_changed_vowel_recomputes_only_the_estimates_and_indices(
    loop, session, analysis_service, spy, add_take, speech, vowel
):
    passage_take = add_take(Task.PASSAGE, speech)
    without_vowel = get_assessment(session, passage_take)
    assert without_vowel.results["avqi"].value is None
    vowel_take = add_take(Task.VOWEL, vowel)
    merged = get_assessment(session, passage_take)
    assert (spy.measure_ids.count("mpa_hasqi"), spy.measure_ids.count("severity")) == (1, 2)
    assert merged.results["severity"].speech_only_value == without_vowel.results["severity"].value
    assert merged.results["avqi"].value is not None and merged.findings and merged.sentence_marks
    request = Request(Task.PASSAGE, Voice.TE, vowel=vowel, vowel_id=vowel_take.id)
    assert merged == analysis.analyze(speech, request)

    session.select_take(passage_take)
    spy.measure_ids.clear()
    result_counts = set()
    analysis_service.changed.connect(
        lambda: analysis_service.job and result_counts.add(len(analysis_service.assessment.results))
    )
    session.submit_storage_job(lambda: session.state.repository.soft_delete_record(vowel_take))
    loop.wait_until_idle()
    assert get_assessment(session, passage_take) == without_vowel
    assert sorted(spy.measure_ids) == sorted([*SCALES, "abi", "avqi"])
    assert result_counts == {len(without_vowel.results)}
    assert spy.take_ids == [passage_take.id, vowel_take.id, passage_take.id, passage_take.id]


def test_only_stale_measures_are_computed_and_merged(loop, session, clinic, spy, speech):
    visit = add_visit(clinic, Patient("First"))
    take = clinic.add_take(Take(visit.id, Task.PASSAGE, Voice.TE), speech)
    expected = analysis.analyze(speech, Request(Task.PASSAGE, Voice.TE))
    results = {key: result for key, result in expected.results.items() if not result.findings}
    missing_ids = expected.results.keys() - results.keys()
    assert missing_ids and expected.sentence_marks
    results |= {"cpps": Result(0.0, version="0"), "retired_measure": Result(1.0, version="1")}
    outdated = replace(expected, results=results, findings=(), sentence_marks=())
    clinic.save_records(StoredAnalysis(take.id, take.task, take.voice, outdated))
    spy.measure_ids.clear()
    session.open_clinic(clinic)
    session.open_visit(VisitRef(clinic, visit))
    loop.wait_until_idle()
    assert sorted(spy.measure_ids) == sorted(["cpps", *missing_ids])
    assert get_assessment(session, take) == expected
    assert list(get_assessment(session, take).results) == list(expected.results)


def test_reanalysis_computes_every_measure(loop, analysis_service, spy, add_take, vowel):
    add_take(Task.VOWEL, vowel)
    expected_ids = sorted(2 * spy.measure_ids)
    analysis_service.reanalyze_take()
    loop.wait_until_idle()
    assert sorted(spy.measure_ids) == expected_ids


def test_new_take_preempts_reanalysis_and_no_stale_result_is_stored(
    loop, session, spy, add_take, speech, vowel
):
    speech_take = add_take(Task.SPEECH, speech.slice_interval(0, 4))
    spy.speech_gate.clear()
    add_take(Task.VOWEL, vowel, wait=False)
    loop.wait_until(lambda: spy.take_ids.count(speech_take.id) == 2)
    good_take = add_take(Task.VOWEL, vowel, wait=False)
    loop.wait_until(lambda: good_take.id in session.state.visit_aggregate.analyses)
    clipped = signals.make_recording(audio_artifacts.apply_clipping(vowel.samples), rate=vowel.rate)
    poor_take = add_take(Task.VOWEL, clipped, wait=False)
    loop.wait_until(lambda: poor_take.id in session.state.visit_aggregate.analyses)
    vowel_ids = set()
    session.changed.connect(
        lambda: session.state.take and vowel_ids.add(get_assessment(session, speech_take).vowel_id)
    )
    spy.speech_gate.set()
    loop.wait_until_idle()
    assert vowel_ids - {None} == {good_take.id}


def test_failed_analysis_is_attempted_once(loop, session, analysis_service, spy, add_take):
    take = add_take(Task.VOWEL, signals.make_recording(signals.make_room_noise()))
    session.save_record(replace(session.state.visit, notes="Tired today."))
    loop.wait_until_idle()
    assert spy.take_ids == [take.id]
    assert analysis_service.job.state is AnalysisState.FAILED
    assert "only background noise" in analysis_service.get_take_result(take.id)


def test_annotations_are_stored_before_their_analysis_and_cancel_reverts_them(
    loop, session, analysis_service, spy, add_take, speech
):
    take = add_take(Task.SPEECH, speech.slice_interval(0, 4))
    analysis_service.analyze_selection((1, 99))
    loop.wait_until_idle()
    repository = session.state.repository
    assert not repository.get_annotations(take.id)
    analysis_service.store_selection()
    loop.wait_until_idle()
    assert repository.get_analysis(take.id).selection == (1, 4)
    spy.speech_gate.clear()
    analysis_service.set_sentence_marks((1.5, 3.0))
    loop.wait_until(lambda: len(spy.take_ids) == 3 and not session.is_busy)
    assert repository.get_annotations(take.id) == TakeAnnotations(take.id, (1, 4), (1.5, 3.0))
    analysis_service.revert_to_stored()
    spy.speech_gate.set()
    loop.wait_until_idle()
    assert repository.get_annotations(take.id) == TakeAnnotations(take.id, (1, 4))
    assert (len(spy.take_ids), analysis_service.job.request.sentence_marks) == (3, None)


def test_analysis_interrupted_by_a_lock_resumes_after_unlocking(
    loop, session, analysis_service, add_take, disk_clinic, vowel
):
    visit_ref = VisitRef(disk_clinic, add_visit(disk_clinic, Patient("First")))
    session.open_clinic(disk_clinic)
    session.open_visit(visit_ref)
    loop.wait_until_idle()
    take = add_take(Task.VOWEL, vowel)
    analysis_service.confirm_signal_type(4)
    session.close_clinic()
    loop.wait_until_idle()
    session.open_clinic(clinic := open_clinic(disk_clinic.directory, PASSPHRASE))
    session.open_visit(VisitRef(clinic, visit_ref.visit))
    loop.wait_until_idle()
    assert get_assessment(session, take).results["te_signal_type"].value == 4
