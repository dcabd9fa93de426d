import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teqa_gui.dsp.delay_estimation import cross_correlate, estimate_delay

NOISE = np.random.default_rng(0).standard_normal(3000, dtype=np.float32)


@given(st.integers(-700, 700), st.integers(900, 1300), st.sampled_from([-1, 0.01]))
def test_delay_is_estimated_for_any_length_and_polarity(lag, length, gain):
    assert estimate_delay(NOISE[1000:2000], gain * NOISE[1000 - lag :][:length]) == lag


def test_correlation_matches_numpy():
    expected = np.correlate(NOISE[100:200], NOISE[:100], "full")[99 - 30 : 99 + 31]
    actual = cross_correlate(NOISE[:100], NOISE[100:200], max_lag=30)
    assert actual == pytest.approx(expected, abs=1e-4)
