"""Tests of the separation of the patient's speech from another speaker's."""

from copy import replace

import numpy as np
import pytest

from benchmarks.readings import RATE
from benchmarks.speakers import insert_turn
from models.corpora import read_resampled
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.simulator import simulate
from teqa_gui.errors import TeqaError
from teqa_gui.measures.analysis import analyze, prepare
from teqa_gui.measures.asr import recognizer as recognizer_module
from teqa_gui.measures.segmentation.voice_profile import compute_voice_profile
from teqa_gui.measures.values import Request, SegmentKind, Task, Voice


@pytest.fixture(scope="module")
def patient(corpora):
    return read_resampled(corpora / "field" / "reference_dysphonic_speech.flac")


@pytest.fixture(scope="module")
def clinician(corpora):
    return read_resampled(corpora / "rainbow_16k" / "p231.flac")


def list_other_speech(segments, *, included):
    return [
        (segment.start, segment.end)
        for segment in segments
        if segment.kind is SegmentKind.OTHER_SPEAKER and segment.included == included
    ]


def analyze_field_pair(corpora, names, request):
    take, reference = (analyze(read_audio(corpora / "field" / name), request) for name in names)
    assert "other_speaker" in {finding.id for finding in take.findings}
    assert "other_speaker" not in {finding.id for finding in reference.findings}
    assert not take.has_unclear_segments
    return take, reference


def test_prompt_before_free_speech_is_left_out(corpora):
    names = "prompt_then_speech.flac", "reference_dysphonic_speech.flac"
    take, reference = analyze_field_pair(corpora, names, Request(only=("severity",)))
    expected = reference.results["severity"].value
    assert take.results["severity"].value == pytest.approx(expected, abs=2)


def test_interruption_of_a_te_passage_is_left_out(corpora, recognizer):
    names = "interrupted_te_passage.flac", "reference_te_passage.flac"
    request = Request(Task.PASSAGE, Voice.TE, only=("severity", "f0_mean", "words_per_minute"))
    take, reference = analyze_field_pair(corpora, names, request)
    for measure_id, result in reference.results.items():
        assert take.results[measure_id].value == pytest.approx(result.value, rel=0.04)
    ((start, end),) = list_other_speech(take.segments, included=False)
    times = [word.start for word in take.words if word.start is not None]
    assert times[0] < start < end < times[-1]
    assert not any(start < time < end for time in times)


def test_exclusion_is_independent_of_the_measures_and_recognizes_once(
    patient, clinician, recognizer, monkeypatch
):
    lengths, recognize_chunk = [], recognizer_module.recognize_chunk
    monkeypatch.setattr(
        recognizer_module,
        "recognize_chunk",
        lambda samples: lengths.append(len(samples)) or recognize_chunk(samples),
    )
    take = Recording(insert_turn(patient, clinician[: 3 * RATE], 0.5, -10), RATE)
    first, second = (
        analyze(take, Request(Task.SENTENCES, only=only))
        for only in (("pause_fraction",), ("pause_fraction", "words_per_minute"))
    )
    assert list_other_speech(first.segments, included=False)
    assert first.segments == second.segments
    assert first.results["pause_fraction"] == second.results["pause_fraction"]
    assert 0 < sum(lengths) <= len(take.samples)


def test_voice_that_deteriorates_is_never_cut(clinician):
    worst_part = simulate(clinician[9 * RATE : 13 * RATE], RATE, severity=90, seed=0)
    take = Recording(np.r_[clinician[: 9 * RATE], worst_part], RATE)
    assert not list_other_speech(prepare(take, Request()).segments, included=False)


def test_enrolled_clinician_is_left_out_even_if_she_speaks_most(patient, clinician):
    profile = compute_voice_profile(Recording(clinician[-12 * RATE :], RATE))
    take = Recording(insert_turn(patient[: 5 * RATE], clinician[: 9 * RATE], 1, 0), RATE)
    segments = prepare(take, Request(clinician_voice=profile)).segments
    excluded = np.array(list_other_speech(segments, included=False))
    assert excluded.min() > 4.9
    assert np.diff(excluded).sum() > 6
    outdated = Request(clinician_voice=replace(profile, version="0"))
    assert prepare(take, outdated).segments == prepare(take, Request()).segments


def test_enrollment_needs_five_seconds_of_speech(clinician):
    with pytest.raises(TeqaError, match="At least 5 s"):
        compute_voice_profile(Recording(clinician[: 3 * RATE], RATE))
