import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teqa_gui.dsp.simulator import simulate
from teqa_gui.measures.analysis import analyze
from teqa_gui.measures.catalogue import list_primary_measures
from teqa_gui.measures.values import Request, Task, Voice
from tests.signals import make_phrases, make_recording, make_room_noise, make_vowel, make_whisper

RATE = 16_000


def make_silence(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def compute_mpt(*parts, task=Task.PHONATION, hum=0.0, **request):
    sound = np.concatenate(parts)
    times = np.arange(len(sound)) / RATE
    room = make_room_noise(len(sound) / RATE, RATE) + hum * np.sin(2 * np.pi * 120 * times)
    recording = make_recording(sound + room, rate=RATE)
    return analyze(recording, Request(task, only=("mpt",), **request)).results["mpt"]


@given(
    f0=st.floats(45, 500),
    seconds=st.floats(1, 9),
    jitter=st.floats(0, 0.08),
    hnr=st.floats(0, 40),
    silence=st.sampled_from([0, 0.3, 2]),
)
def test_mpt_error_is_under_200_ms(f0, seconds, jitter, hnr, silence):
    voice = make_vowel(f0, seconds, RATE, jitter=jitter, shimmer=2 * jitter, hnr=hnr)
    assert compute_mpt(make_silence(silence), voice, make_silence(silence)).value == pytest.approx(
        seconds, abs=0.2
    )


@pytest.mark.parametrize("severity", [20, 60, 100])
def test_mpt_of_simulated_te_voice_is_accurate(severity):
    voice = simulate(make_vowel(110, 8, RATE), RATE, severity=severity, breaks=0)
    assert compute_mpt(make_silence(1), voice, make_silence(1)).value == pytest.approx(8, abs=0.2)


@pytest.mark.parametrize("jitter", [0.005, 0.08])
@pytest.mark.parametrize(
    "gap",
    [make_silence(0.35), make_silence(2), 0.1 * make_whisper(0.6, RATE)],
    ids=["snatched breath", "rest", "audible breath"],
)
def test_separate_attempts_are_not_summed(gap, jitter):
    first, second = (make_vowel(70, seconds, RATE, jitter=jitter) for seconds in (4, 6))
    assert compute_mpt(make_silence(1), first, gap, second, make_silence(1)).value == pytest.approx(
        6, abs=0.2
    )
    assert compute_mpt(make_silence(1), second, gap, first, make_silence(1)).value == pytest.approx(
        6, abs=0.2
    )


def test_brief_voice_break_does_not_end_phonation():
    half = make_vowel(120, 3, RATE)
    assert compute_mpt(
        make_silence(1), half, make_silence(0.12), half, make_silence(1)
    ).value == pytest.approx(6.12, abs=0.2)


def test_mpt_includes_fade_but_excludes_trailing_breath_and_hum():
    fading = make_vowel(150, 20, RATE) * np.geomspace(1, 0.04, 20 * RATE)
    breath_noise = 0.15 * make_whisper(1.5, RATE)
    assert compute_mpt(
        make_silence(2), fading, breath_noise, make_silence(2), hum=0.003
    ).value == pytest.approx(20, abs=0.2)


@pytest.mark.parametrize("frequency", [65, 100, 240])
def test_noise_with_hum_is_not_phonation(frequency):
    sound = np.concatenate([make_silence(2), make_vowel(150, 4, RATE), make_silence(2)])
    hum = 0.02 * np.sin(2 * np.pi * frequency * np.arange(len(sound)) / RATE)
    assert compute_mpt(sound + hum + make_room_noise(8, RATE, level=-44)).value == pytest.approx(
        4, abs=0.2
    )


def test_whisper_and_truncated_vowel_add_caveats():
    whispered = compute_mpt(make_silence(1), make_whisper(3, RATE), make_silence(1))
    assert whispered.value == pytest.approx(3, abs=0.2)
    assert "vibration" in whispered.caveat
    assert "still sounding" in compute_mpt(make_silence(1), make_vowel(120, 3, RATE)).caveat
    assert compute_mpt(make_silence(1), make_vowel(120, 3, RATE), make_silence(1)).caveat is None


def test_mpt_is_primary_for_phonation_and_optional_for_vowel():
    assert [measure.id for measure in list_primary_measures(Task.PHONATION, Voice.TE)] == ["mpt"]
    assert compute_mpt(make_vowel(120, 3, RATE), task=Task.VOWEL).value == pytest.approx(3, abs=0.2)
    assert compute_mpt(make_vowel(120, 3, RATE), start=1, end=2).value == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    "voice", [make_vowel(110, 1.2, RATE), make_whisper(1.2, RATE)], ids=["", "whisper"]
)
@pytest.mark.parametrize(("pause", "phrase"), [(0.6, 1.2), (0.2, 5.4)])
def test_pause_fraction_and_phrase_length_match_known_values(voice, pause, phrase):
    speech = make_recording(
        make_room_noise(2, RATE), make_phrases(voice, RATE, count=4, pause=pause), rate=RATE
    )
    results = analyze(speech, Request(only=("pause_fraction", "phrase_length"))).results
    expected_fraction = 3 * pause / (4 * 1.2 + 3 * pause)
    assert results["pause_fraction"].value == pytest.approx(expected_fraction, abs=0.02)
    assert results["phrase_length"].value == pytest.approx(phrase, abs=0.05)
