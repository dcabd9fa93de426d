import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teqa_gui.dsp.glottal_pulses import realign_pulses

RATE = 10_000
F0_TIMES = np.arange(100) / 100 + 0.005


def to_seconds(indices):
    return (indices + 0.5) / RATE


def test_each_row_aligns_to_largest_peak_of_its_anchor_cycle():
    starts, samples = np.arange(50, RATE, 100), np.zeros(RATE)
    samples[starts] = 1
    samples[starts + 20] = np.where(starts < RATE / 2, -0.9, -1.1)
    rows = realign_pulses(samples, RATE, to_seconds(starts), F0_TIMES, np.full(100, 100.0), 4)
    assert rows == pytest.approx(to_seconds(starts + np.array([[0], [0], [20], [20]])))


@given(st.integers(-40, 40), st.integers(-40, 40))
def test_voiced_intervals_are_aligned_independently(first_offset, second_offset):
    f0 = np.where(abs(F0_TIMES - 0.5) < 0.05, 0, 100.0)
    peaks, samples = np.arange(50, RATE, 100)[f0 > 0], np.zeros(RATE)
    samples[peaks] = 1
    pulses = to_seconds(peaks + np.where(peaks < RATE / 2, first_offset, second_offset))
    rows = realign_pulses(samples, RATE, pulses, F0_TIMES, f0, 3)
    assert rows == pytest.approx(np.tile(to_seconds(peaks), (3, 1)))


def test_pulse_beyond_signal_end_is_clamped():
    rows = realign_pulses(np.ones(RATE), RATE, np.array([1.006]), F0_TIMES, np.full(100, 100.0), 1)
    assert rows[0, 0] == pytest.approx(1, abs=1 / RATE)
