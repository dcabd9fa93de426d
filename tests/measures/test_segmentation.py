from copy import replace
from itertools import pairwise

import numpy as np
import pytest
import soxr

from teqa_gui.assets import RESOURCES
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.simulator import simulate
from teqa_gui.errors import TeqaError
from teqa_gui.measures import analysis, catalogue
from teqa_gui.measures.analysis import analyze, prepare
from teqa_gui.measures.avqi_abi_input import get_vowel_excerpt
from teqa_gui.measures.segmentation import pipeline
from teqa_gui.measures.segmentation.trials import aggregate_trials
from teqa_gui.measures.span_selection import select_span
from teqa_gui.measures.task_registry import Aggregation
from teqa_gui.measures.values import Curve, Request, Result, Segment, SegmentKind, Task, Voice
from tests import signals

RATE = 22_050
VOWEL_REQUEST = Request(Task.VOWEL, Voice.LARYNGEAL, only=("cpps",))


def load_samples(path):
    recording = read_audio(path)
    return soxr.resample(recording.samples, recording.rate, RATE)


def make_vowel(seconds=2, f0=130, hnr=25):
    return signals.make_vowel(f0, seconds, RATE, jitter=0.005, shimmer=0.03, hnr=hnr)


def make_tone(seconds, frequency=1000):
    return 0.2 * np.sin(2 * np.pi * frequency * np.arange(round(seconds * RATE)) / RATE)


def make_take(*parts):
    """Concatenate `parts` over room noise, between silences. A number is a silence in s."""
    arrays = [np.zeros(round(x * RATE)) if np.isscalar(x) else x for x in (0.5, *parts, 0.5)]
    samples = np.concatenate(arrays)
    return Recording(samples + signals.make_room_noise(len(samples) / RATE, RATE, level=-75), RATE)


def get_value(assessment, measure_id="cpps"):
    return assessment.results[measure_id].value


def list_finding_ids(assessment):
    return [finding.id for finding in assessment.findings]


def list_sound_kinds(assessment):
    return [segment.kind for segment in assessment.segments if segment.kind != "silence"]


VOWEL = make_vowel()
SPEECH = load_samples(RESOURCES / "demo" / "passage.flac")[: 8 * RATE]


@pytest.mark.parametrize(("samples", "task"), [(VOWEL, Task.VOWEL), (SPEECH, Task.SPEECH)])
def test_clean_take_is_not_spliced(samples, task):
    take = make_take(samples)
    excerpt = prepare(take, Request(task))
    assert excerpt.take is take
    assert excerpt.span == select_span(take, Request(task))
    assert not excerpt.findings
    assert excerpt.segments == (
        Segment(0, excerpt.span[0], SegmentKind.SILENCE, False),
        Segment(*excerpt.span, SegmentKind.PATIENT, True),
        Segment(excerpt.span[1], take.duration, SegmentKind.SILENCE, False),
    )


@pytest.mark.parametrize("gap", [0, 0.6])
@pytest.mark.parametrize(("seconds", "frequency"), [(0.15, 2200), (3, 440)])
def test_tone_is_excluded_from_a_vowel(seconds, frequency, gap):
    assessment = analyze(make_take(make_tone(seconds, frequency), gap, VOWEL), VOWEL_REQUEST)
    expected = get_value(analyze(make_take(VOWEL), VOWEL_REQUEST))
    assert get_value(assessment) == pytest.approx(expected, abs=0.2)
    assert list_sound_kinds(assessment) == ["tone", "patient"]
    assert list_finding_ids(assessment) == ["other_sound"]
    assert assessment.span[0] == pytest.approx(0.5 + seconds + gap, abs=0.08)


def test_take_with_only_a_tone_is_measured_as_unclear():
    assessment = analyze(make_take(make_tone(2)), replace(VOWEL_REQUEST, only=()))
    assert list_sound_kinds(assessment) == ["tone"]
    assert assessment.has_unclear_segments


def test_high_pure_voice_is_not_a_tone():
    times = np.arange(2 * RATE) / RATE
    phase = 2 * np.pi * np.cumsum(700 * (1 + 0.004 * np.sin(2 * np.pi * 5 * times))) / RATE
    voice = 0.1 * np.sin(phase) + 0.005 * np.sin(2 * phase)
    assessment = analyze(make_take(make_tone(0.3), 0.5, voice), VOWEL_REQUEST)
    assert list_sound_kinds(assessment) == ["tone", "patient"]


def test_steady_pitch_break_stays_included():
    take = make_take(make_vowel(f0=380), signals.make_vowel(760, 0.5, RATE))
    assert prepare(take, VOWEL_REQUEST).take is take


def test_manual_cut_does_not_turn_the_rest_of_a_word_into_noise():
    take = read_audio(RESOURCES / "demo" / "passage.flac").slice_interval(0, 7)
    excerpt = prepare(take, Request(excluded_intervals=((2, 4),)))
    assert list_sound_kinds(excerpt) == ["patient", "manual", "patient"]


def test_electrolarynx_is_not_a_tone():
    buzz = simulate(SPEECH, RATE, severity=0, f0=125, intonation=0, jitter=0, shimmer=0)
    assert list_sound_kinds(prepare(make_take(buzz), Request())) == ["patient"]


def test_trials_are_measured_separately_and_averaged():
    vowels = [make_vowel(hnr=hnr) for hnr in (10, 30)]
    expected = [get_value(analyze(make_take(vowel), VOWEL_REQUEST)) for vowel in vowels]
    assessment = analyze(
        make_take(vowels[0], 0.6, SPEECH[: 2 * RATE], 0.4, vowels[1]), VOWEL_REQUEST
    )
    assert assessment.results["cpps"].trial_values == pytest.approx(expected, abs=0.1)
    assert get_value(assessment) == pytest.approx(np.mean(expected), abs=0.1)
    assert list_sound_kinds(assessment) == ["patient", "other_speaker", "patient"]
    assert list_finding_ids(assessment) == ["other_speaker", "several_trials"]


@pytest.mark.parametrize("excluded_intervals", [(), ((3.4, 4.6),)])
def test_longest_phonation_trial_counts(excluded_intervals):
    request = Request(Task.PHONATION, excluded_intervals=excluded_intervals)
    assessment = analyze(make_take(make_vowel(3), 1, VOWEL), request)
    assert get_value(assessment, "mpt") == pytest.approx(3, abs=0.15)


def test_trial_without_a_value_is_reported():
    results = [Result(2.0), Result(None, "No pitch."), Result(4.0)]
    result = aggregate_trials(results, catalogue.catalogue()["f0_mean"], Aggregation.MEAN)
    assert (result.value, result.trial_values) == (3, (2, None, 4))
    assert result.caveat == "Only 2 of the 3 trials gave a value."


@pytest.mark.parametrize("seed", range(3))
def test_te_vowel_with_breaks_is_one_whole_trial(seed):
    voice = simulate(make_vowel(4), RATE, severity=90, seed=seed)
    take = make_take(voice[:RATE], 0.3, voice[RATE : 3 * RATE], 0.2, voice[3 * RATE :])
    excerpt = prepare(take, Request(Task.VOWEL, Voice.TE))
    assert excerpt.take is take
    assert not excerpt.trials


def test_aphonic_end_of_a_vowel_stays_included():
    take = make_take(VOWEL, signals.make_whisper(1.2, RATE) / 2)
    excerpt = prepare(take, VOWEL_REQUEST)
    assert excerpt.take is take
    assert excerpt.duration == pytest.approx(3.2, abs=0.1)


def test_trial_in_another_voice_is_unclear_until_the_clinician_decides():
    take = make_take(make_vowel(f0=220), 1, VOWEL)
    assessment = analyze(take, VOWEL_REQUEST)
    (segment,) = (segment for segment in assessment.segments if segment.is_unclear)
    assert (segment.start, segment.end) == pytest.approx((0.5, 2.5), abs=0.1)
    assert "other_speaker" in list_finding_ids(assessment)
    assert len(assessment.results["cpps"].trial_values) == 2
    interval = ((segment.start, segment.end),)
    confirmed = analyze(take, replace(VOWEL_REQUEST, included_intervals=interval))
    rejected = analyze(take, replace(VOWEL_REQUEST, excluded_intervals=interval))
    assert list_finding_ids(confirmed) == ["several_trials"]
    assert list_sound_kinds(rejected) == ["manual", "patient"]
    assert not (confirmed.has_unclear_segments or rejected.has_unclear_segments)


def test_included_interval_overrides_detection():
    request = replace(VOWEL_REQUEST, included_intervals=((0.4, 1.0),))
    assessment = analyze(make_take(make_tone(0.3), 0.3, VOWEL), request)
    assert list_sound_kinds(assessment) == ["patient"]
    assert assessment.span[0] == pytest.approx(0.4)


@pytest.mark.parametrize(
    ("samples", "task", "suggested_task"),
    [(VOWEL, Task.PASSAGE, Task.VOWEL), (SPEECH, Task.VOWEL, Task.SPEECH)],
)
def test_wrong_task_retains_values_without_a_cutoff(samples, task, suggested_task):
    take, request = make_take(samples), replace(VOWEL_REQUEST, task=task)
    assessment = analyze(take, request)
    assert assessment.is_wrong_task
    assert assessment.findings[0].suggested_task is suggested_task
    assert assessment.results["cpps"].cutoff is None
    assert get_value(assessment) == get_value(analyze(take, replace(request, task=suggested_task)))
    assert not analyze(take, replace(request, is_task_confirmed=True)).is_wrong_task


def test_plugin_measure_sees_only_included_samples_and_its_curve_is_in_take_time():
    def measure_peak(excerpt):
        curve = Curve((excerpt.span[0], excerpt.span[1] - 0.1), (0, 0))
        return Result(float(abs(excerpt.samples).max()), curve=curve)

    take = make_take(SPEECH[: 3 * RATE] / 10, 0.2, 4 * make_tone(2), 0.2, SPEECH[3 * RATE :] / 10)
    template = catalogue.catalogue()["cpps"]
    catalogue.set_custom_measures([replace(template, id="peak", function=measure_peak)])
    try:
        assessment = analyze(take, Request(only=("peak",), overrule=True))
    finally:
        catalogue.set_custom_measures()
    assert get_value(assessment, "peak") < 0.11
    assert assessment.span == pytest.approx(
        np.add(select_span(make_take(SPEECH), Request()), (0, 2.4)), abs=0.05
    )
    assert assessment.results["peak"].curve.times == pytest.approx(
        np.add(assessment.span, (0, -0.1))
    )
    assert all(left.end == right.start for left, right in pairwise(assessment.segments))


def test_timing_omits_an_interruption_and_marks_stay_in_take_time(monkeypatch):
    passage = load_samples(RESOURCES / "demo" / "passage.flac")
    request = Request(Task.PASSAGE)
    measures = [catalogue.catalogue()[name] for name in ("words_per_minute", "pause_fraction")]
    monkeypatch.setattr(analysis, "select_measures", lambda request: measures)
    expected = analyze(make_take(passage), request)
    marks = expected.sentence_marks
    index = round((marks[2] - 0.5) * RATE)
    take = make_take(passage[:index], 1.5, SPEECH[RATE : 3 * RATE], 1.5, passage[index:])
    interruption = Segment(marks[2] + 1.5, marks[2] + 3.5, SegmentKind.OTHER_SPEAKER, False)
    monkeypatch.setattr(pipeline, "find_other_speech", lambda excerpt: [interruption])
    actual = analyze(take, request)
    assert "other_speaker" in list_finding_ids(actual)
    assert get_value(actual, "words_per_minute") == pytest.approx(
        get_value(expected, "words_per_minute"), abs=3
    )
    assert get_value(actual, "pause_fraction") == pytest.approx(
        get_value(expected, "pause_fraction"), abs=0.02
    )
    assert actual.sentence_marks[3:] == pytest.approx(np.add(marks[3:], 5), abs=0.2)


def test_manual_marks_and_selection_are_in_take_time():
    request = Request(
        Task.PASSAGE,
        start=3,
        end=8,
        only=(),
        sentence_marks=(0.5, 4.5),
        excluded_intervals=((1, 2), (4, 5)),
    )
    take = make_take(SPEECH)
    assessment = analyze(take, request)
    assert assessment.sentence_marks == (0.5, 4.5)
    assert assessment.span == pytest.approx((3, 8))
    assert prepare(take, request).duration == pytest.approx(4, abs=0.04)


def test_recording_check_ignores_excluded_audio():
    take = make_take((VOWEL * 30).clip(-1, 1)[: RATE // 2], VOWEL)
    request = replace(VOWEL_REQUEST, included_intervals=((0.5, 1),))
    assert "clipping" in list_finding_ids(analyze(take, request))
    assert not analyze(take, replace(request, excluded_intervals=((0.4, 1.05),))).findings


def test_vowel_of_the_indices_is_its_last_trial():
    vowel = make_take(make_tone(1), 0.5, make_vowel(3), 1, VOWEL, 0.3, make_tone(0.3))
    excerpt = get_vowel_excerpt(prepare(make_take(SPEECH), Request(vowel=vowel)))
    assert excerpt.timeline.interval_to_source(*excerpt.span) == pytest.approx((6, 8), abs=0.05)


@pytest.mark.parametrize(
    ("interval", "message"),
    [((0, 99), "Everything is excluded"), ((5, 6), "5-6 s must start within"), ((2, 1), "2-1 s")],
)
def test_invalid_exclusion_is_rejected(interval, message):
    with pytest.raises(TeqaError, match=message):
        prepare(make_take(VOWEL), Request(excluded_intervals=(interval,)))


def analyze_field_file(corpora, name, task=Task.VOWEL, only=("cpps", "voice_breaks")):
    request = Request(task, Voice.LARYNGEAL, only=only)
    return analyze(read_audio(corpora / "field" / f"{name}.flac"), request)


@pytest.mark.parametrize(
    ("name", "cpps", "finding_id"),
    [
        ("prompt_then_vowel", 13.1, "other_speaker"),
        ("beep_then_vowel", 14.8, "other_sound"),
        ("three_trials", 14.8, "several_trials"),
    ],
)
def test_field_vowel_matches_its_reference(corpora, name, cpps, finding_id):
    assessment = analyze_field_file(corpora, name)
    assert get_value(assessment) == pytest.approx(cpps, abs=0.1)
    assert get_value(assessment, "voice_breaks") == 0
    assert list_finding_ids(assessment) == [finding_id]


def test_field_phonation_time_omits_the_tone(corpora):
    assessment = analyze_field_file(corpora, "tone_then_vowel", Task.PHONATION, ("mpt",))
    assert get_value(assessment, "mpt") == pytest.approx(3.5, abs=0.05)


@pytest.mark.parametrize(
    ("name", "task"),
    [("reference_healthy_vowel", Task.SPEECH), ("reference_healthy_speech", Task.VOWEL)],
)
def test_field_wrong_task(corpora, name, task):
    assessment = analyze_field_file(corpora, name, task, ("cpps",))
    assert assessment.is_wrong_task
    assert assessment.results["cpps"].value
    assert assessment.results["cpps"].cutoff is None


@pytest.mark.parametrize("gap", [0, 0.5])
@pytest.mark.parametrize("name", ["coughing_2-87412-A-24", "door_wood_knock_1-52290-A-30"])
def test_field_vowel_after_a_cough_or_knock(corpora, name, gap):
    vowel = load_samples(corpora / "field" / "reference_above_cutoff_vowel.flac")[RATE // 2 :]
    sound = np.trim_zeros(load_samples(corpora / "sounds" / f"{name}.flac"))[: 3 * RATE // 2]
    take = make_take(sound * abs(vowel).max() / abs(sound).max() * 2, gap, vowel)
    assessment = analyze(take, VOWEL_REQUEST)
    assert get_value(assessment) == pytest.approx(14.8, abs=0.3)
    assert any(segment.is_interruption for segment in assessment.segments)
