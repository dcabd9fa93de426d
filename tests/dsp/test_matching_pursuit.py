import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teqa_gui.dsp import gabor
from teqa_gui.dsp.matching_pursuit import run_matching_pursuit
from tests import signals
from tests.dsp.full_reference import RATE, load_speech
from tests.dsp.reference_pursuit import compute_reference_residual, compute_residual_db, make_atom


def assert_matches_reference(signal, atom_count):
    actual = compute_residual_db(
        signal - run_matching_pursuit(signal, atom_count=atom_count).reconstruction, signal
    )
    assert actual == pytest.approx(
        compute_residual_db(compute_reference_residual(signal, atom_count), signal), abs=0.3
    )


def test_matches_reference_on_speech(corpora):
    assert_matches_reference(load_speech(corpora / "rainbow" / "p226_sentence2.flac", 1), 4500)


def test_matches_reference_on_noise_near_dc_and_nyquist():
    rumble = signals.make_room_noise(0.5, RATE, level=-20, slope=2)
    assert_matches_reference(rumble + rumble[::-1] * (-1) ** np.arange(len(rumble)), 1000)


@given(st.integers(0, 5), st.floats(0, 1), st.floats(0, 2 * np.pi))
def test_single_atom_is_recovered(scale, relative_freq, phase):
    size = gabor.SIZES[scale]
    frame, bin = 4096 * 4 // size, 3 + round(relative_freq * (size / 2 - 6))
    weight = 3 * np.exp(1j * phase)
    signal = (weight * make_atom(8192, size, frame, bin)).real
    result = run_matching_pursuit(signal, atom_count=1)
    assert result.indices[0] == gabor.get_scale_offsets(8192)[scale] + frame * (size // 2 + 1) + bin
    assert result.weights[0] == pytest.approx(weight, abs=1e-3)
    assert compute_residual_db(signal - result.reconstruction, signal) < -80


def test_residual_energy_curve_matches_shorter_runs():
    voice = signals.make_vowel(90, 1, RATE, jitter=0.03, hnr=20) * np.hanning(RATE)
    curve = run_matching_pursuit(voice, atom_count=3000).residual_energy
    for atom_count in (0, 10, 300, 3000):
        residual = voice - run_matching_pursuit(voice, atom_count=atom_count).reconstruction
        assert curve[atom_count] == pytest.approx(np.sum(residual**2), rel=0.01)


def test_pure_tone_does_not_diverge():
    tone = np.sin(0.1 * np.arange(RATE))
    assert (
        compute_residual_db(tone - run_matching_pursuit(tone, atom_count=8000).reconstruction, tone)
        < -100
    )


@given(st.integers(0, 300), st.integers(0, 200), st.sampled_from([0, 1e-12, 1, 1e6]))
def test_residual_energy_never_increases(length, atom_count, gain):
    signal = gain * np.random.default_rng(length).standard_normal(length)
    result = run_matching_pursuit(signal, atom_count=atom_count)
    assert len(result.residual_energy) == atom_count + 1
    assert np.all(np.diff(result.residual_energy) <= 0)
    assert np.linalg.norm(signal - result.reconstruction) <= 1.001 * np.linalg.norm(signal)
