import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, signal

from teqa_gui.dsp import linear_prediction


def fit_frames(frames, band=8000):
    return linear_prediction.fit_spectra(
        linear_prediction.compute_power_spectra(
            linear_prediction.compute_frame_spectra(frames, linear_prediction.RATE), bandwidth=band
        )
    )


def test_matches_a_toeplitz_solve_of_the_time_domain_autocorrelation():
    noise = np.random.default_rng(0).standard_normal((5, 320))
    frames = signal.lfilter([1], [1, -1.2, 0.8], noise)
    for frame, actual in zip(frames, fit_frames(frames).coefficients, strict=True):
        windowed = frame * signal.windows.hann(322)[1:-1]
        lags = np.correlate(windowed, windowed, "full")[319:]
        np.testing.assert_allclose(actual, -linalg.solve_toeplitz(lags[:18], lags[1:19]), atol=1e-5)


def test_recovers_a_known_filter_from_its_spectrum():
    denominator = np.poly([0.9j, -0.9j, 0.5, -0.3]).real
    power = np.abs(np.fft.rfft(denominator, 2048)) ** -2
    np.testing.assert_allclose(
        linear_prediction.fit_spectra(power[None], order=4).coefficients[0],
        denominator[1:],
        atol=1e-6,
    )


def test_lpc_cepstrum_matches_log_spectrum():
    denominator = np.poly([0.8j, -0.8j, 0.5, -0.3, 0.7, 0.1]).real
    expected = 2 * np.fft.irfft(-np.log(np.abs(np.fft.rfft(denominator, 2048))))[1:6]
    np.testing.assert_allclose(
        linear_prediction.compute_lpc_cepstrum(denominator[None, 1:], count=5)[0],
        expected,
        atol=1e-9,
    )


def test_model_ignores_energy_above_bandwidth():
    noise = np.random.default_rng(1).standard_normal(3200)
    spectrum = np.fft.rfft(noise)
    spectrum[np.fft.rfftfreq(3200, 1 / linear_prediction.RATE) > 7300] = 0
    full_band, band_limited = (
        samples.reshape(10, 320) for samples in (noise, np.fft.irfft(spectrum))
    )
    assert (
        np.abs(fit_frames(full_band).coefficients - fit_frames(band_limited).coefficients).max()
        > 0.5
    )
    np.testing.assert_allclose(
        fit_frames(full_band, 7000).coefficients,
        fit_frames(band_limited, 7000).coefficients,
        atol=0.01,
    )


@given(st.floats(0, 8000), st.sampled_from([0, 1e-30, 1e-6, 1]))
def test_model_of_tone_is_stable_at_any_level(frequency, level):
    tone = level * np.cos(2 * np.pi * frequency * np.arange(320) / linear_prediction.RATE)
    assert np.abs(fit_frames(tone[None].astype(np.float32)).reflections).max() < 1
