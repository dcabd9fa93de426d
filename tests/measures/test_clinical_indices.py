from copy import replace

import numpy as np
import pytest
import soxr

from models.corpora import load_pvqd_speakers
from teqa_gui.assets import RESOURCES
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.avqi_abi_terms import extract_voiced_frames, measure_spectral_noise
from teqa_gui.dsp.degrade import apply_low_pass
from teqa_gui.measures.analysis import analyze
from teqa_gui.measures.catalogue import catalogue
from teqa_gui.measures.praat import acoustic_jobs
from teqa_gui.measures.values import Request, Task, Voice
from tests.measures.reference_praat import compute_reference_avqi
from tests.signals import make_phrases, make_recording, make_room_noise, make_vowel, make_whisper

RATE = 24_000
INDEX_IDS = ("avqi", "abi")
SPEECH = make_recording(make_phrases(make_vowel(130, 0.8, RATE, hnr=25), RATE), rate=RATE)


def synthesize_vowel_take(seconds=3.5, rate=RATE):
    return make_recording(
        make_vowel(130, seconds, rate, jitter=0.004, shimmer=0.02, hnr=25), rate=rate
    )


def compute_indices(speech=SPEECH, **request):
    return analyze(speech, Request(only=INDEX_IDS, **request)).results


@pytest.fixture(scope="module")
def demo():
    return [read_audio(RESOURCES / "demo" / name) for name in ("passage.flac", "vowel.flac")]


@pytest.mark.parametrize("index", [3, 80])
def test_avqi_matches_reference_praat(corpora, index):
    speaker = load_pvqd_speakers()[index]
    speech, sustained = read_audio(speaker.speech), read_audio(speaker.vowel)
    actual = compute_indices(speech, vowel=sustained)["avqi"].value
    assert actual == pytest.approx(compute_reference_avqi(speech, sustained), abs=0.1)


def test_abi_correlates_with_rated_breathiness(corpora):
    speakers = [speaker for speaker in load_pvqd_speakers() if speaker.vowel]
    pairs = []
    for speaker in sorted(speakers, key=lambda speaker: speaker.ratings["breathiness"])[5::27]:
        request = Request(vowel=read_audio(speaker.vowel), only=("abi",), overrule=True)
        value = analyze(read_audio(speaker.speech), request).results["abi"].value
        pairs.append((value, speaker.ratings["breathiness"]))
    assert np.corrcoef(np.transpose(pairs))[0, 1] > 0.6


@pytest.mark.parametrize("hnr", [0, 10, 30])
def test_fast_gne_matches_praat(hnr):
    voice = make_vowel(110, 0.8, RATE, hnr=hnr, jitter=0.01)
    expected = (
        acoustic_jobs.create_praat_sound(voice, RATE)
        .to_harmonicity_gne(500, 4500, 1000, 80)
        .values.max()
    )
    assert acoustic_jobs.compute_praat_gne(voice, RATE) == pytest.approx(expected, abs=1e-3)


def test_voiced_frames_require_high_power_and_low_zero_crossing_rate():
    times = np.arange(round(0.3 * RATE)) / RATE
    voiced, hiss = np.sin(2 * np.pi * 1400 * times), np.sin(2 * np.pi * 1600 * times)
    assert np.array_equal(extract_voiced_frames(np.r_[hiss, voiced, 0.2 * voiced], RATE), voiced)


def test_spectral_terms_match_known_spectrum():
    times = np.arange(RATE) / RATE
    amplitudes = np.r_[2, np.ones(24)]
    voice = amplitudes @ np.sin(2 * np.pi * 200 * np.arange(1, 26)[:, None] * times)
    noise = np.random.default_rng(0).standard_normal(RATE)
    clean, noisy = (measure_spectral_noise(voice + level * noise, RATE) for level in (0.1, 3))
    assert clean.h1_h2 == pytest.approx(6.0, abs=1.1)  # a peak between bins loses up to 1.1 dB
    assert clean.hnr_d > noisy.hnr_d + 5
    assert clean.hfno > noisy.hfno > 1
    assert measure_spectral_noise(noise, RATE).hfno == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("sustained", "reason"),
    [
        (None, "Needs a sustained vowel."),
        (synthesize_vowel_take(0.7), "at least 1 s"),
        (
            make_recording(np.zeros(RATE), rate=RATE),
            "The vowel cannot be used. The recording is silent.",
        ),
        (synthesize_vowel_take(rate=16_000), "The vowel cannot be used. Needs sound up to 10 kHz"),
    ],
)
def test_unusable_vowel_withholds_indices(sustained, reason):
    for result in compute_indices(vowel=sustained).values():
        assert result.value is None
        assert reason in result.reason


def test_narrow_band_speech_withholds_indices():
    narrow = Recording(apply_low_pass(SPEECH.samples, RATE, level=4000), RATE)
    assert all(
        result.value is None
        for result in compute_indices(narrow, vowel=synthesize_vowel_take()).values()
    )


def test_passage_is_measured_on_first_sentence(demo):
    passage, sustained = demo
    request = Request(Task.PASSAGE, Voice.LARYNGEAL, vowel=sustained, only=INDEX_IDS)
    marked = replace(request, sentence_marks=(0.3, 4.0, 9.0))
    selection_results = compute_indices(passage, vowel=sustained, start=0.3, end=4.0)
    for name, result in analyze(passage, marked).results.items():
        assert result.value == selection_results[name].value


def test_cutoffs_are_given_only_for_published_conditions(demo):
    passage, sustained = demo

    def get_cutoffs(task=Task.PASSAGE, voice=Voice.LARYNGEAL, vowel=sustained, **overrides):
        results = compute_indices(
            passage, task=task, voice=voice, vowel=vowel, **overrides
        ).values()
        assert all(result.value is not None for result in results)
        return [result.cutoff for result in results]

    assert get_cutoffs() == [1.17, 2.35]
    for overrides in (
        {"voice": Voice.TE},
        {"voice": Voice.UNKNOWN},
        {"task": Task.SPEECH, "end": 6},
        {"start": 6, "end": 12},
        {"vowel": sustained.slice_interval(1, 3)},
    ):
        assert get_cutoffs(**overrides) == [None, None]


def test_indices_are_invariant_to_rate_level_and_padding(demo):
    passage, sustained = demo
    opening = passage.slice_interval(0, 12)

    def transform_recording(recording):
        silence = np.zeros(5 * 48_000)
        upsampled = soxr.resample(recording.samples, recording.rate, 48_000)
        return make_recording(silence, 0.1 * upsampled, silence, rate=48_000)

    baseline = compute_indices(opening, vowel=sustained, task=Task.PASSAGE)
    transformed = compute_indices(
        transform_recording(opening),
        vowel=transform_recording(sustained),
        task=Task.PASSAGE,
        overrule=True,
    )
    for name in INDEX_IDS:
        assert transformed[name].value == pytest.approx(baseline[name].value, abs=0.3)


def compute_signal_type(*parts, voice=Voice.TE, **request):
    silence = make_room_noise(0.5, RATE)
    recording = make_recording(silence, *parts, silence, rate=RATE)
    request = Request(Task.VOWEL, voice, only=("te_signal_type",), **request)
    return analyze(recording, request).results["te_signal_type"]


def synthesize_low_harmonics(f0, seconds):
    times = np.arange(round(seconds * RATE)) / RATE
    tone = 0.12 * np.sin(2 * np.pi * f0 * times) + 0.05 * np.sin(4 * np.pi * f0 * times)
    return tone + 0.3 * make_whisper(seconds, RATE)


@pytest.mark.parametrize("f0", [55, 90, 140])
def test_each_signal_type_is_suggested_for_matching_voice(f0):
    voice = make_vowel(f0, 4, RATE, jitter=0.005, hnr=20)
    examples = {
        1: [voice],
        2: [synthesize_low_harmonics(f0, 4)],
        3: [voice[: round(1.6 * RATE)], make_whisper(1.4, RATE)],
        4: [voice[: RATE // 2], make_whisper(3, RATE)],
    }
    for expected, parts in examples.items():
        result = compute_signal_type(*parts)
        assert result.value == expected
        assert "suggestion" in result.caveat


def test_windowed_gne_matches_maximum_of_praat_windows():
    vowel = make_vowel(70, 0.33, RATE, jitter=0.04, hnr=5)
    sound, hop = acoustic_jobs.create_praat_sound(vowel, RATE), 0.015
    expected = max(
        sound.extract_part(start, start + 0.25 + hop).to_harmonicity_gne().values.max()
        for start in hop * np.arange(5)
    )
    assert acoustic_jobs.compute_max_windowed_gne(vowel, RATE) == pytest.approx(expected, abs=0.015)


def test_confirmed_signal_type_is_used_and_formatted_as_numeral():
    voice = make_vowel(90, 3, RATE)
    result = compute_signal_type(voice, signal_type=3)
    assert catalogue()["te_signal_type"].format_value(result.value) == "III"
    assert "confirmed" in result.caveat
    assert compute_signal_type(voice, signal_type=7).value is None
    assert compute_signal_type(voice, voice=Voice.LARYNGEAL).value is None
