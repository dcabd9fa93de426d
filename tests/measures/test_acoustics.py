import io

import numpy as np
import parselmouth
import pytest
import soundfile
import soxr
from parselmouth.praat import call

from benchmarks.cpps import compute_praat_cpps
from benchmarks.cpps_corpora import measure_pause_sensitivity
from models.channel_simulation import apply_telephone_band
from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.degrade import apply_low_pass
from teqa_gui.measures.analysis import analyze
from teqa_gui.measures.families.acoustics import MEASURES
from teqa_gui.measures.values import Request, Task, Voice
from tests.signals import (
    RATE,
    make_phrases,
    make_recording,
    make_room_noise,
    make_vowel,
    make_whisper,
)

MEASURE_IDS = tuple(measure.id for measure in MEASURES)

# As stated in docs/validation.md.
TOLERANCES = {
    "cpps_speech": 0.3,
    "cpps": 0.3,
    "cpp": 0.3,
    "f0_mean": 2,
    "f0_sd": 2,
    "voiced_fraction": 0.02,
    "voice_breaks": 0,
    "hnr": 0.7,
    "jitter_local": 0.2,
    "shimmer_local": 0.8,
    "gne": 0.01,
    "lh_ratio": 0.6,
}


def compute_results(recording, only=MEASURE_IDS, task=Task.VOWEL, **request):
    return analyze(recording, Request(task, only=only, overrule=True, **request)).results


def compute_value(name, *parts, **request):
    return compute_results(make_recording(*parts), (name,), **request)[name].value


@pytest.fixture(scope="module")
def original(corpora):
    samples, rate = soundfile.read(corpora / "formats/a1.wav", dtype="float32")
    recording = Recording(samples, rate).slice_interval(1.5, 3)
    return recording, compute_results(recording)


def round_trip(samples, rate, container, subtype):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=container)
    file.seek(0)
    return soundfile.read(file)


CHANGES = {
    "22 kHz": lambda x, rate: round_trip(soxr.resample(x, rate, 22_050), 22_050, "AIFF", "PCM_16"),
    "96 kHz": lambda x, rate: round_trip(soxr.resample(x, rate, 96_000), 96_000, "FLAC", "PCM_24"),
    "softer, offset": lambda x, rate: round_trip(x / 10 + 0.1, rate, "WAV", "FLOAT"),
    "zeros": lambda x, rate: (np.pad(x, 5 * rate), rate),
    "room tone": lambda x, rate: (
        np.r_[make_room_noise(5.0037, rate), x, make_room_noise(5, rate)],
        rate,
    ),
}


@pytest.mark.parametrize("transform", CHANGES)
def test_measures_are_invariant_to_format_gain_and_padding(original, transform):
    recording, expected = original
    actual = compute_results(Recording(*CHANGES[transform](recording.samples, recording.rate)))
    for name in MEASURE_IDS:
        assert actual[name].value == pytest.approx(expected[name].value, abs=TOLERANCES[name]), name


def test_real_vowel_matches_praat(original):
    recording, actual = original
    sound = parselmouth.Sound(recording.samples.astype(float), recording.rate)
    pulses, limits = call(sound, "To PointProcess (periodic, cc)", 75, 600), (0, 0, 1e-4, 0.02, 1.3)
    reference_values = {
        "cpps": compute_praat_cpps(recording.samples, recording.rate),
        "f0_mean": call(sound.to_pitch(), "Get mean", 0, 0, "Hertz"),
        "hnr": call(sound.to_harmonicity_cc(), "Get mean", 0, 0),
        "jitter_local": 100 * call(pulses, "Get jitter (local)", *limits),
        "shimmer_local": 100 * call([sound, pulses], "Get shimmer (local)", *limits, 1.6),
        "gne": sound.to_harmonicity_gne().values.max(),
    }
    for name, expected in reference_values.items():
        assert actual[name].value == pytest.approx(expected, rel=0.03), name
        assert "Praat 6.1.38" in actual[name].version


def test_cpps_speech_is_continuous_below_standard_pitch_floor():
    voices = [make_vowel(f0, 1, jitter=0.003, hnr=25) for f0 in range(45, 101)]
    values = np.array([compute_value("cpps_speech", voice) for voice in voices])
    assert np.abs(np.diff(values)).max() < 1
    assert np.ptp(values) < 3
    assert compute_value("cpps", voices[20]) - compute_value("cpps", voices[10]) > 8


@pytest.mark.parametrize("level", [-200, -65, -42])
def test_longer_pauses_lower_cpps_but_not_cpps_speech(level):
    word = make_vowel(110, 0.6, jitter=0.005, hnr=20)
    short, long = (make_phrases(word, count=5, pause=pause, level=level) for pause in (0.1, 2))
    request = {"task": Task.SPEECH, "is_task_confirmed": True}
    assert compute_value("cpps_speech", long, **request) == pytest.approx(
        compute_value("cpps_speech", short, **request), abs=0.3
    )
    assert compute_value("cpps", long, **request) < compute_value("cpps", short, **request) - 3


@pytest.mark.parametrize("file", ["rainbow/p226_passage", "pvqd/vowel/BL06"])
def test_cpps_speech_is_invariant_to_longer_pauses_in_real_take(corpora, file):
    samples, rate = soundfile.read(corpora / f"{file}.flac", dtype="float32")
    assert measure_pause_sensitivity(Recording(samples, rate)) < 0.3


@pytest.mark.parametrize(
    ("task", "voice", "pause", "cutoff"),
    [
        (Task.VOWEL, Voice.LARYNGEAL, 0, 14.45),
        (Task.PASSAGE, Voice.LARYNGEAL, 0.2, 9.33),
        (Task.PASSAGE, Voice.LARYNGEAL, 0.8, None),
        (Task.SPEECH, Voice.LARYNGEAL, 0.2, None),
        (Task.VOWEL, Voice.TE, 0, None),
        (Task.PASSAGE, Voice.UNKNOWN, 0.2, None),
    ],
)
def test_cutoff_is_given_only_for_published_conditions(task, voice, pause, cutoff):
    recording = make_recording(make_phrases(make_vowel(120, 1), pause=pause))
    measure_ids = ("cpps", "cpps_speech", "cpp")
    actual = compute_results(recording, measure_ids, task, voice=voice, is_task_confirmed=True)
    assert [result.cutoff for result in actual.values()] == [None, cutoff, None]


@pytest.mark.parametrize(("f0", "jitter"), [(200, 0.01), (120, 0.02), (55, 0.08), (45, 0.02)])
def test_known_jitter_is_recovered(f0, jitter):
    actual = compute_value("jitter_local", make_vowel(f0, 4, jitter=jitter))
    assert actual == pytest.approx(100 * jitter, rel=0.2)


def test_shimmer_is_invariant_to_starting_peak(corpora):
    samples, rate = soundfile.read(corpora / "pvqd/vowel/BL10.flac", dtype="float32")
    takes = [(samples, rate), *(transform(samples, rate) for transform in CHANGES.values())]
    actual = [
        compute_results(Recording(*variant), ("shimmer_local",))["shimmer_local"]
        for variant in takes
    ]
    assert np.ptp([result.value for result in actual]) < 0.2


def test_known_shimmer_is_recovered_across_chunks():
    parts = make_vowel(100, 7, shimmer=0.02), make_vowel(100, 7, shimmer=0.06)
    assert compute_value("shimmer_local", *parts) == pytest.approx(4, rel=0.15)


@pytest.mark.parametrize(("f0", "hnr"), [(200, 20), (120, 8), (50, 15)])
def test_known_noise_is_recovered(f0, hnr):
    assert compute_value("hnr", make_vowel(f0, 1, hnr=hnr)) == pytest.approx(hnr, abs=2)


def test_gne_decreases_with_breath_noise():
    clear, breathy = (compute_value("gne", make_vowel(120, 0.5, hnr=hnr)) for hnr in (30, 0))
    assert clear > 0.95 > 0.75 > breathy > compute_value("gne", make_whisper(0.5))


def test_fade_does_not_inflate_whisper_gne():
    steady = make_whisper(2)
    fade = np.logspace(0, -1, RATE // 2, dtype=np.float32)
    faded = np.r_[steady, make_whisper(2.5)[-len(fade) :] * fade]
    assert compute_value("gne", faded) == pytest.approx(compute_value("gne", steady), abs=0.05)


def test_gne_of_faint_fading_vowel_is_invariant_to_room_tone(corpora):
    samples, rate = soundfile.read(corpora / "pvqd/vowel/PT015.flac", dtype="float32")
    unpadded, padded = (
        compute_results(Recording(*variant), ("gne",))["gne"].value
        for variant in ((samples, rate), CHANGES["room tone"](samples, rate))
    )
    assert padded == pytest.approx(unpadded, abs=TOLERANCES["gne"])


def test_f0_statistics_and_voice_breaks_match_known_values():
    voice = np.r_[
        make_vowel(100, 1),
        make_room_noise(0.3),
        make_vowel(140, 1),
        make_whisper(0.3),
        make_vowel(120, 1),
    ]
    actual = compute_results(
        make_recording(voice), ("f0_mean", "f0_sd", "voiced_fraction", "voice_breaks")
    )
    expected_values = [120, np.std([100, 140, 120]), 3 / 3.6, 2]
    assert [result.value for result in actual.values()] == pytest.approx(expected_values, rel=0.04)
    assert compute_value("voiced_fraction", voice, task=Task.SPEECH) == pytest.approx(
        3 / 3.3, abs=0.03
    )


def test_f0_is_withheld_for_telephone_band_but_not_low_pass(corpora):
    samples, rate = soundfile.read(corpora / "rainbow/p226_sentence2.flac", dtype="float32")
    full_band, low_passed, telephone_band = (
        analyze(Recording(variant, rate), Request(only=("f0_mean",))).results["f0_mean"]
        for variant in (
            samples,
            apply_low_pass(samples, rate, level=3400),
            apply_telephone_band(samples, rate),
        )
    )
    assert low_passed.value == pytest.approx(full_band.value, abs=1)
    assert telephone_band.value is None and "telephone" in telephone_band.reason
    assert compute_value("f0_mean", apply_telephone_band(make_vowel(120), RATE)) == pytest.approx(
        120, abs=1
    )  # overruled


@pytest.mark.parametrize(
    ("task", "second", "warned"),
    [(Task.VOWEL, 100, True), (Task.VOWEL, 170, False), (Task.SPEECH, 100, False)],
)
def test_octave_jump_in_vowel_adds_caveat(task, second, warned):
    actual = compute_results(
        make_recording(make_vowel(200, 1), make_vowel(second, 1)), ("f0_mean", "f0_sd"), task
    )
    assert ["octave" in (result.caveat or "") for result in actual.values()] == [warned] * 2


def test_lh_ratio_matches_known_tones():
    times = np.arange(RATE) / RATE
    tones = 0.1 * np.sin(2 * np.pi * 500 * times) + 0.001 * np.sin(2 * np.pi * 6000 * times)
    assert compute_value("lh_ratio", tones) == pytest.approx(40, abs=0.5)


def test_whisper_withholds_only_pitch_dependent_measures():
    actual = compute_results(make_recording(make_whisper(1)))
    withheld = {name for name, result in actual.items() if result.value is None}
    assert withheld == {"f0_mean", "f0_sd", "voice_breaks", "jitter_local", "shimmer_local"}
    assert all("whisper" in actual[name].reason for name in withheld)
    assert actual["voiced_fraction"].value == 0


@pytest.mark.parametrize("rate", [8000, 11_025, 48_000])
def test_minimum_length_take_has_every_measure(rate):
    actual = compute_results(make_recording(make_vowel(120, 0.26, rate), rate=rate))
    assert [name for name, result in actual.items() if result.value is None] == []


@pytest.mark.parametrize(
    ("file", "task"), [("vowel/PT019", Task.VOWEL), ("speech/PT106", Task.SPEECH)]
)
def test_f0_of_irregular_voice_is_invariant_to_transforms(corpora, file, task):
    samples, rate = soundfile.read(corpora / f"pvqd/{file}.flac", dtype="float32")
    expected = compute_results(Recording(samples, rate), ("f0_mean",), task)["f0_mean"].value
    for name, transform in CHANGES.items():
        actual = compute_results(Recording(*transform(samples, rate)), ("f0_mean",), task)[
            "f0_mean"
        ].value
        assert actual == pytest.approx(expected, abs=0.1), name
