import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from teqa_gui.dsp.biquad import Biquad


@given(st.floats(0.01, 0.9), st.integers(0, 200), st.integers(1, 5))
def test_blockwise_filtering_matches_scipy(cutoff, split, channels):
    numerator, denominator = signal.butter(2, cutoff, "high")
    noise = np.random.default_rng(0).standard_normal((200, channels), dtype=np.float32)
    biquad = Biquad(3 * numerator, 3 * denominator, channels=channels)
    filtered = np.concatenate([biquad(noise[:split]), biquad(noise[split:])])
    assert filtered == pytest.approx(signal.lfilter(numerator, denominator, noise, 0), abs=1e-5)
