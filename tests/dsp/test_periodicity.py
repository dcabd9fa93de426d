import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teqa_gui.dsp.frames import frame_signal
from teqa_gui.dsp.periodicity import FRAME_SECONDS, compute_periodicity
from tests.signals import make_vowel, make_whisper

RATE = 8000


def analyze_frames(samples):
    return compute_periodicity(
        frame_signal(samples, length=round(FRAME_SECONDS * RATE), hop=80), RATE
    )


@given(st.floats(42, 380))
def test_period_is_estimated_across_f0_range(f0):
    heights, periods = analyze_frames(make_vowel(f0, 0.5, RATE))
    assert np.median(periods) == pytest.approx(1 / f0, abs=1 / RATE)
    assert np.median(heights) > 0.85


@pytest.mark.parametrize("hnr", [0, 5, 10])
def test_peak_height_equals_periodic_power_fraction(hnr):
    heights, _ = analyze_frames(make_vowel(125, 1, RATE, hnr=hnr))
    assert heights.mean() == pytest.approx(1 / (1 + 10 ** (-hnr / 10)), abs=0.07)


def test_whisper_is_not_periodic():
    heights, _ = analyze_frames(make_whisper(2, RATE))
    assert np.mean(heights > 0.5) < 0.1


def test_digital_silence_has_no_peak():
    heights, periods = analyze_frames(np.zeros(RATE, np.float32))
    assert not heights.any() and np.isfinite(periods).all()
