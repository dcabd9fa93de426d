import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.channel_simulation import apply_telephone_band
from models.voice_detection.dataset import load_pauses
from models.voice_detection.metrics import is_rejected
from teqa_gui.audio.files import read_audio
from teqa_gui.measures.voice_detection import is_only_noise
from tests import signals

RATE = 16_000


def synthesize_room_tone(seconds, **kwargs):
    return signals.make_room_noise(seconds, RATE, **kwargs)


@pytest.mark.parametrize("slope", [0, 1, 2])
@pytest.mark.parametrize("level", [-70, -25])
def test_colored_noise_is_not_voice(slope, level):
    noise = synthesize_room_tone(3, slope=slope, level=level)
    hum = 2 * signals.compute_rms(noise) * np.sin(2 * np.pi * 60 * np.arange(len(noise)) / RATE)
    assert is_only_noise(noise, RATE)
    assert is_only_noise(noise + hum, RATE)
    assert is_only_noise(np.r_[noise, np.zeros(RATE)], RATE)


def test_narrow_band_ambient_noise_is_not_voice():
    assert is_only_noise(apply_telephone_band(synthesize_room_tone(3, level=-30), RATE), RATE)


@pytest.mark.parametrize("gain", [1, 0.001])
def test_steady_voice_or_whisper_is_detected_at_any_level(gain):
    assert not is_only_noise(gain * signals.make_vowel(55, 2, RATE), RATE)
    assert not is_only_noise(gain * signals.make_whisper(2, RATE), RATE)


@pytest.mark.parametrize("mains", [49.97, 60.02])
def test_loud_mains_buzz_is_not_voice(mains):
    times = np.arange(5 * RATE) / RATE
    buzz = sum(0.01 / n * np.sin(2 * np.pi * mains * n * times + n) for n in range(1, 12))
    assert is_only_noise(synthesize_room_tone(5, level=-45) + buzz, RATE)


@pytest.mark.parametrize("frequency", [150, 200, 240, 300])
def test_harmonic_tone_at_mains_multiple_is_voice(frequency):
    times = np.arange(2 * RATE) / RATE
    note = sum(0.03 / n * np.sin(2 * np.pi * frequency * n * times) for n in range(1, 12))
    assert not is_only_noise(note + synthesize_room_tone(2, level=-36, slope=0), RATE)


@pytest.mark.parametrize("frequency", [70, 180, 213, 220, 800, 2000])
@pytest.mark.parametrize("seconds", [1, 3])
def test_pure_tone_is_not_noise(frequency, seconds):
    assert not is_only_noise(np.sin(2 * np.pi * frequency * np.arange(seconds * RATE) / RATE), RATE)


@pytest.mark.parametrize("first_formant", [300, 500, 700])
def test_whisper_of_any_vowel_is_voice(first_formant):
    formants = (first_formant, 100), (3000 - 2.5 * first_formant, 150), (2700, 200)
    assert not is_only_noise(
        signals.apply_formants(synthesize_room_tone(3, slope=0), RATE, formants), RATE
    )


def test_noise_modulated_at_syllable_rate_is_voice():
    rhythm = 1 + 0.85 * np.sin(2 * np.pi * 4 * np.arange(3 * RATE) / RATE)
    assert not is_only_noise(synthesize_room_tone(3, slope=0) * rhythm, RATE)


def test_real_ambient_noise_is_rejected_even_if_tonal_or_gated(corpora):
    rooms = {name: take for kind, name, take in load_pauses(for_tuning=False) if kind == "room"}
    rooms["whine"] = read_audio(corpora / "librispeech/3242.flac").slice_interval(3.02, 3.76)
    rooms["gated"] = read_audio(corpora / "librispeech/3982.flac").slice_interval(1.83, 4.02)
    assert len(rooms) == 44
    assert [name for name, take in rooms.items() if not is_rejected(take)] == []


@pytest.mark.parametrize(("speaker", "start", "end"), [("PT008", 0, 0.79), ("PT097", 1.09, 1.59)])
def test_short_nearly_aphonic_vowel_is_voice(corpora, speaker, start, end):
    assert not is_rejected(
        read_audio(corpora / f"pvqd/vowel/{speaker}.flac").slice_interval(start, end)
    )


def test_knock_and_breath_are_not_voice():
    noise = synthesize_room_tone(6, level=-50)
    noise[RATE : RATE + 400] += synthesize_room_tone(0.025, level=-10, seed=1)
    noise[3 * RATE :][: round(0.4 * RATE)] += synthesize_room_tone(0.4, level=-38, slope=0, seed=2)
    assert is_only_noise(noise, RATE)


@pytest.mark.parametrize("voice", [signals.make_vowel(120, 1, RATE), signals.make_whisper(1, RATE)])
def test_one_quiet_second_is_detected_in_long_take_with_transient(voice):
    noise = synthesize_room_tone(60, level=-60)
    noise[5 * RATE :][: RATE // 10] += synthesize_room_tone(0.1, level=-10, seed=1)
    assert is_only_noise(noise, RATE)
    noise[47 * RATE : 48 * RATE] += voice / 10
    assert not is_only_noise(noise, RATE)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_all_zero_segment_is_skipped():
    assert is_only_noise(np.r_[synthesize_room_tone(1), np.zeros(10 * RATE, np.float32)], RATE)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(st.floats(0.25, 6), st.floats(0, 1), st.sampled_from([1e-6, 1, 32_768]))
def test_zero_padded_noise_is_not_voice_at_any_level(seconds, silent_fraction, scale):
    noise = scale * synthesize_room_tone(seconds, level=-20, slope=0)
    noise[: round(silent_fraction * len(noise))] = 0
    assert is_only_noise(noise, RATE)
