import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.voice_detection.dataset import iter_noise_cases, iter_voice_cases
from models.voice_detection.metrics import is_rejected
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import MAX_DURATION_SECONDS, Recording
from teqa_gui.dsp.simulator import simulate
from teqa_gui.errors import TeqaError
from teqa_gui.measures.span_selection import select_span
from teqa_gui.measures.values import Request
from tests.signals import RATE, make_recording, make_room_noise, make_vowel, make_whisper

PADDED = make_recording(make_room_noise(1), make_vowel(120, 2), make_room_noise(1))


@pytest.mark.parametrize("padding", [make_room_noise(5), np.zeros(5 * RATE)], ids=["room", "zeros"])
def test_silence_is_trimmed(padding):
    assert select_span(make_recording(padding, make_vowel(), padding), Request()) == pytest.approx(
        (5, 7), abs=0.03
    )


@given(st.integers(0, RATE), st.integers(0, 99))
def test_span_is_invariant_to_room_tone_length(count, seed):
    voice = make_recording(make_vowel(70, 1, jitter=0.08, hnr=5, seed=seed))
    padded = make_recording(make_room_noise(1)[:count], voice.samples, make_room_noise(0.5))
    actual = np.subtract(select_span(padded, Request()), count / RATE)
    assert actual == pytest.approx(select_span(voice, Request()), abs=1e-6)


def test_span_of_reading_is_invariant_to_quieter_padding(corpora):
    reading = read_audio(corpora / "pvqd/speech/PT104.flac")
    quiet = make_room_noise(5, reading.rate)
    actual = select_span(
        make_recording(quiet, reading.samples, quiet, rate=reading.rate), Request()
    )
    assert np.subtract(actual, 5) == pytest.approx(select_span(reading, Request()), abs=0.011)


@pytest.mark.parametrize(
    "sound",
    [
        make_vowel(),
        make_vowel(55, jitter=0.08),
        make_vowel(hnr=-5),
        make_whisper(),
        make_whisper() / 10,
    ],
    ids=["clear", "slow", "breathy", "whisper", "soft whisper"],
)
def test_signal_without_silence_is_not_trimmed(sound):
    assert select_span(make_recording(sound), Request()) == pytest.approx((0, 2), abs=0.03)


@pytest.mark.parametrize(
    ("start", "end", "span"),
    [(0, None, (0, 4)), (0.5, None, (0.5, 4)), (None, 2, (0, 2)), (1.5, 99, (1.5, 4))],
)
def test_selection_is_not_trimmed(start, end, span):
    assert select_span(PADDED, Request(start=start, end=end)) == span


@pytest.mark.parametrize(
    ("start", "end", "cause"),
    [
        (-1, None, "from 0"),
        (np.nan, None, "from 0"),
        (None, np.nan, "from 0"),
        (5, None, "past the end"),
        (2, 1, "after the start"),
        (None, 0, "after the start"),
        (2, 2.05, "selection is too short"),
        (0, 0.9, "only background noise"),
    ],
)
def test_invalid_selection_is_rejected(start, end, cause):
    with pytest.raises(TeqaError, match=cause):
        select_span(PADDED, Request(start=start, end=end))


@pytest.mark.parametrize(
    ("recording", "cause"),
    [
        (make_recording([]), "no audio"),
        (make_recording(make_vowel(120, 0.05)), "too short"),
        (
            make_recording(make_room_noise(1), make_vowel(120, 0.22), make_room_noise(1)),
            "too short",
        ),
        (make_recording(np.zeros(RATE)), "silent"),
        (make_recording(np.full(RATE, 0.1)), "silent"),
        (make_recording(make_vowel(), [np.nan]), "not finite"),
        (make_recording(make_vowel(), [-np.inf]), "not finite"),
        (make_recording(make_room_noise(3)), "only background noise"),
        (
            make_recording(make_room_noise(1), make_vowel(120, 0.05), make_room_noise(1)),
            "only background noise",
        ),
        (make_recording(np.zeros(RATE), [1], np.zeros(RATE)), "only background noise"),
        (Recording(np.zeros(100 * MAX_DURATION_SECONDS + 1), 100), "30 minutes"),
    ],
)
def test_take_without_analyzable_audio_is_rejected(recording, cause):
    with pytest.raises(TeqaError, match=cause):
        select_span(recording, Request())


@pytest.mark.usefixtures("corpora")
def test_real_ambient_noise_is_rejected():
    rejections = [
        is_rejected(room)
        for group, _, room in iter_noise_cases(for_tuning=False)
        if "room" in group
    ]
    assert len(rejections) == 168 and np.mean(rejections) > 0.95


@pytest.mark.usefixtures("corpora")
def test_quiet_or_noisy_real_voices_are_accepted():
    rejections = [
        (group, name)
        for group, name, voice in iter_voice_cases(for_tuning=False, stride=36)
        if is_rejected(voice)
    ]
    assert not rejections


@pytest.mark.parametrize("speaker", ["PT032", "PT097", "PT118"])
@pytest.mark.parametrize("gain", [1, 0.03])
def test_nearly_aphonic_real_vowel_is_accepted(corpora, speaker, gain):
    sustained = read_audio(corpora / f"pvqd/vowel/{speaker}.flac")
    assert not is_rejected(Recording(sustained.samples * gain, sustained.rate))


def test_rough_te_vowel_with_weak_formants_is_accepted(corpora):
    sustained = read_audio(corpora / "pvqd/vowel/PT098.flac")
    rough = simulate(sustained.samples, sustained.rate, severity=55, seed=68)
    assert not is_rejected(Recording(rough, sustained.rate))


def test_ambient_noise_is_trimmed_despite_gating_next_to_vowel():
    voice, gate, room = (
        make_vowel(),
        make_room_noise(0.12, level=-90),
        make_room_noise(1, level=-47),
    )
    span = select_span(make_recording(room, gate, voice, gate, room), Request())
    assert span == pytest.approx((1.12, 3.12), abs=0.03)


def test_span_of_long_quiet_onset_starts_inside_take():
    voice = make_vowel(120, 2)
    soft = 0.07 * voice[: round(1.1 * RATE)]
    start, _ = select_span(
        make_recording(soft, np.zeros(RATE // 20), voice, make_room_noise(1)), Request()
    )
    assert 0 <= start < 0.01
