import numpy as np
import parselmouth
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teqa_gui.dsp.spectrogram import (
    NARROW_BAND_SECONDS,
    WIDE_BAND_SECONDS,
    compute_peak_envelope,
    compute_spectrogram,
)

RATE = 16000


@pytest.mark.parametrize("window", [WIDE_BAND_SECONDS, NARROW_BAND_SECONDS])
def test_chirp_peaks_at_instantaneous_frequency(window):
    time = np.arange(2 * RATE) / RATE
    chirp = np.float32(np.sin(2 * np.pi * (1000 * time + 500 * time**2)))
    power_db = compute_spectrogram(chirp, RATE, window=window, column_count=100, max_hz=5000)
    peak_hz = power_db.argmax(axis=1) * 5000 / (power_db.shape[1] - 1)
    np.testing.assert_allclose(peak_hz[2:-2], (1000 + 20 * (np.arange(100) + 0.5))[2:-2], atol=30)


def test_tone_bandwidth_matches_praat():
    tone = np.sin(2 * np.pi * 2000 * np.arange(RATE) / RATE)
    praat = parselmouth.Sound(tone, RATE).to_spectrogram(WIDE_BAND_SECONDS, 5000, frequency_step=25)
    expected = 10 * np.log10(praat.values[:, praat.nx // 2])
    actual = compute_spectrogram(
        np.float32(tone), RATE, window=WIDE_BAND_SECONDS, column_count=9, max_hz=5000
    )[4]
    width = (actual > actual.max() - 20).sum() * 25
    assert width == pytest.approx((expected > expected.max() - 20).sum() * praat.dy, rel=0.1)


@given(st.integers(1, 5000), st.integers(1, 300), st.sampled_from([8000, 44100]))
def test_silence_is_finite_for_any_length_and_rate(length, column_count, rate):
    silence = np.zeros(length, np.float32)
    power_db = compute_spectrogram(
        silence, rate, window=NARROW_BAND_SECONDS, column_count=column_count, max_hz=5000
    )
    assert len(power_db) == column_count
    assert np.isfinite(power_db).all()


@given(st.integers(1, 5000), st.integers(1, 300))
def test_envelope_matches_per_column_min_and_max(length, column_count):
    samples = np.random.default_rng(length).normal(size=length).astype(np.float32)
    starts, low, high = compute_peak_envelope(samples, column_count=column_count)
    chunks = np.split(samples, starts[1:].astype(int))
    assert low.tolist() == [chunk.min() for chunk in chunks]
    assert high.tolist() == [chunk.max() for chunk in chunks]
