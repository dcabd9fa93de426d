import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teqa_gui.dsp import gabor
from tests.dsp.reference_pursuit import make_atom

LENGTH = 5000
NOISE = np.random.default_rng(0).standard_normal(LENGTH, dtype=np.float32)


@given(st.integers(0, len(gabor.SIZES) - 1), st.floats(0, 1), st.floats(0, 1))
def test_analysis_and_synthesis_match_reference_atoms(scale, relative_time, relative_freq):
    size = gabor.SIZES[scale]
    frame, bin = int(relative_time * LENGTH * 4 / size), round(relative_freq * size / 2)
    index = gabor.get_scale_offsets(LENGTH)[scale] + frame * (size // 2 + 1) + bin
    wave = make_atom(LENGTH, size, frame, bin)
    assert gabor.compute_coefficients(NOISE)[index] == pytest.approx(np.vdot(wave, NOISE), abs=1e-4)
    synthesized = gabor.synthesize_atoms(
        np.array([index]), np.array([1 + 2j], np.complex64), length=LENGTH
    )
    assert np.abs(synthesized - ((1 + 2j) * wave).real).max() < 1e-5


@pytest.mark.parametrize("size", [64, 512])
def test_stft_round_trip(size):
    error = gabor.invert_stft(gabor.compute_stft(NOISE, size=size), length=LENGTH) - NOISE
    assert error[size:-size].std() < 0.01
