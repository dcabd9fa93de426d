import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teqa_gui.dsp.voice_activity import (
    compute_frame_levels,
    detect_speech_intervals,
    is_in_intervals,
)
from tests import signals

RATE = 16_000
THREE_PHRASES = np.array([[0, 1], [1.5, 2.5], [3, 4]])


def make_noise(seconds, **kwargs):
    return signals.make_room_noise(seconds, RATE, **kwargs)


@pytest.mark.parametrize("level", [-120, -65, -38])
@pytest.mark.parametrize(
    "voice",
    [
        signals.make_vowel(220, 1, RATE),
        signals.make_vowel(45, 1, RATE, jitter=0.1, shimmer=0.3, hnr=3),
        signals.make_whisper(1, RATE),
    ],
    ids=["clear", "slow and rough", "whisper"],
)
def test_phrases_are_detected(voice, level):
    intervals = detect_speech_intervals(signals.make_phrases(voice, RATE, level=level), RATE)
    assert intervals == pytest.approx(THREE_PHRASES, abs=0.04)


@given(st.floats(-70, 20), st.floats(-0.2, 0.2))
def test_intervals_are_invariant_to_gain_and_dc_offset(gain, offset):
    speech = signals.make_phrases(signals.make_vowel(120, 1, RATE), RATE)
    scaled = (speech + np.float32(offset)) * np.float32(10 ** (gain / 20))
    assert detect_speech_intervals(scaled, RATE) == pytest.approx(
        detect_speech_intervals(speech, RATE)
    )


@pytest.mark.parametrize("padding", [np.zeros(5 * RATE, np.float32), make_noise(5, level=-80)])
def test_quiet_padding_does_not_classify_noisy_pauses_as_speech(padding):
    noisy = signals.make_phrases(signals.make_vowel(120, 0.5, RATE), RATE, count=5, level=-38)
    intervals = detect_speech_intervals(np.r_[padding, noisy, padding], RATE)
    assert np.diff(intervals).sum() == pytest.approx(2.5, abs=0.15)


def test_stop_closures_are_merged_and_clicks_and_breaths_rejected():
    syllables = signals.make_phrases(signals.make_vowel(120, 0.3, RATE), RATE, pause=0.1)
    click, breath = make_noise(1), signals.make_whisper(0.4, RATE) / 18
    click[RATE // 2] = 1
    intervals = detect_speech_intervals(
        np.r_[click, syllables, make_noise(0.5), breath, make_noise(0.5)], RATE
    )
    assert intervals == pytest.approx(np.array([[1, 2.1]]), abs=0.03)


@pytest.mark.parametrize("padding_seconds", [0, 1])
def test_fading_vowel_interval_includes_its_tail(padding_seconds):
    fading = signals.make_vowel(120, 8, RATE)
    fading[-RATE:] *= np.logspace(0, -22 / 20, RATE)
    intervals = detect_speech_intervals(
        np.r_[fading, np.zeros(padding_seconds * RATE, np.float32)], RATE
    )
    assert intervals == pytest.approx(np.array([[0, 8]]), abs=0.03)


@pytest.mark.parametrize("rate", [8000, 22_050, 96_000])
def test_frame_levels_match_known_tone(rate):
    tone = 0.1 * np.sin(2 * np.pi * 1000 * np.arange(rate) / rate)
    levels = compute_frame_levels(tone, rate)
    assert len(levels) == 100
    assert levels[5:-5] == pytest.approx(20 * np.log10(0.1 / np.sqrt(2)), abs=0.05)


def test_intervals_are_half_open():
    mask = is_in_intervals(np.array([0, 0.5, 1, 1.2, 1.5, 5]), THREE_PHRASES)
    assert mask.tolist() == [True, True, False, False, True, False]
