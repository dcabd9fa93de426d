import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from teqa_gui.dsp import harmonic_modulation_features
from teqa_gui.dsp.frames import frame_signal

TIMES = np.arange(harmonic_modulation_features.RATE) / harmonic_modulation_features.RATE
NOISE = np.random.default_rng(0).standard_normal(len(TIMES))


def make_harmonics(f0):
    partials = np.arange(f0, 7500, f0)
    return np.cos(2 * np.pi * partials[:, None] * TIMES).sum(axis=0) / (len(partials) / 2) ** 0.5


def measure_prominences(samples):
    spectra = harmonic_modulation_features.compute_magnitudes(
        frame_signal(
            samples.astype(np.float32), length=harmonic_modulation_features.FRAME_LENGTH, hop=320
        )
    )
    return np.median(
        harmonic_modulation_features.compute_band_prominences(spectra, spectra.mean(axis=0)), axis=0
    )


def apply_filter(samples, kind, freq, order=10):
    return signal.sosfilt(
        signal.butter(order, freq, kind, fs=harmonic_modulation_features.RATE, output="sos"),
        samples,
    )


@pytest.mark.parametrize("f0", [70, 120, 250, 400])
def test_noise_lowers_the_prominence_of_every_band(f0):
    actual = [measure_prominences(make_harmonics(f0) + NOISE * gain) for gain in (0.1, 0.7, 10)]
    assert (np.diff(actual, axis=0) < 0).all()


def test_noise_affects_only_its_own_band():
    clean = measure_prominences(make_harmonics(150) + NOISE / 30)
    noisy = measure_prominences(
        make_harmonics(150) + NOISE / 30 + 3 * apply_filter(NOISE, "highpass", 3800, 20)
    )
    assert noisy[1] == pytest.approx(clean[1], rel=0.1)
    assert noisy[3] < clean[3] / 2


@given(gain_db=st.floats(-60, 20), corner=st.floats(500, 4000))
def test_prominence_is_robust_to_gain_and_spectral_tilt(gain_db, corner):
    voice = make_harmonics(130) + NOISE / 3
    filtered_voice = 10 ** (gain_db / 20) * apply_filter(voice, "lowpass", corner, order=1)
    assert measure_prominences(filtered_voice) == pytest.approx(
        measure_prominences(voice), rel=0.03
    )


def test_digital_silence_has_no_prominence():
    assert measure_prominences(np.zeros(harmonic_modulation_features.RATE)) == pytest.approx(
        0, abs=1e-4
    )


@pytest.mark.parametrize(("band", "freq"), list(enumerate([1, 3, 5, 8, 12, 20])))
def test_modulation_variance_falls_in_matching_band(band, freq):
    levels_db = 4 * np.sin(2 * np.pi * freq * np.arange(500) / 50) - 30
    assert np.exp(
        harmonic_modulation_features.compute_modulation_spectrum(levels_db, 50)
    ) == pytest.approx(8 * np.eye(6)[band], abs=0.01)
