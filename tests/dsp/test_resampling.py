import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teqa_gui.dsp.resampling import resample_from

RATES = st.sampled_from([16_000, 22_050, 44_100, 48_000])


def sum_sinusoids(times):
    return sum(np.sin(2 * np.pi * freq * times) for freq in (55, 1234, 6100))


@given(RATES, RATES, st.floats(0.01, 0.1))
def test_start_time_is_exact_for_any_rates(rate, new_rate, start):
    samples = sum_sinusoids(np.arange(rate // 2) / rate).astype(np.float32)
    actual = resample_from(samples, rate, new_rate, start=start, duration=0.3)
    expected = sum_sinusoids(start + np.arange(round(0.3 * new_rate)) / new_rate)
    assert actual == pytest.approx(expected, abs=0.002)


@given(RATES, RATES, st.integers(4000, 5000))
def test_duration_is_preserved(rate, new_rate, count):
    actual = resample_from(
        np.ones(count, np.float32), rate, new_rate, start=0, duration=count / rate
    )
    assert len(actual) == round(count / rate * new_rate)
