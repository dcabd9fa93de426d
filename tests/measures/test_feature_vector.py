import numpy as np
import pytest
from scipy import linalg, signal, stats

from teqa_gui.audio.recording import Recording
from teqa_gui.measures.excerpt import Excerpt
from teqa_gui.measures.features.feature_vector import FEATURE_NAMES, compute_named_features
from teqa_gui.measures.measure import Withheld
from teqa_gui.measures.values import Request
from tests.signals import make_vowel, make_whisper

RATE = 16_000


def build_excerpt(samples):
    take = Recording(samples, RATE)
    return Excerpt(take, (0, take.duration), Request())


def compute_features_by_name(samples):
    return dict(zip(FEATURE_NAMES, compute_named_features(build_excerpt(samples)), strict=True))


def test_any_of_154_features_can_be_requested_by_name():
    excerpt = build_excerpt(make_vowel(rate=RATE))
    values_by_name = dict(zip(FEATURE_NAMES, compute_named_features(excerpt), strict=True))
    assert len(values_by_name) == 154
    requested_names = ["gfcc_29_delta", "period", "tube_18_mean"]
    assert compute_named_features(excerpt, requested_names).tolist() == [
        values_by_name[name] for name in requested_names
    ]


def test_moments_match_time_domain_reference():
    # Pulses 5 ms apart make all frames identical, with a flat spectrum far above the noise floor.
    pulses = np.tile(np.r_[1.0, np.zeros(79)], 200)
    samples = signal.lfilter([1], [1, -0.9, 0.2, 0.15], pulses - pulses.mean())
    frame = samples[600:920] * signal.windows.hann(322)[1:-1]
    lags = np.correlate(frame, frame, "full")[319:338]
    coefficients = -linalg.solve_toeplitz(lags[:-1], lags[1:])
    residual = signal.lfilter(np.r_[1, coefficients], [1], frame) / np.sqrt(np.mean(frame**2))

    actual = compute_features_by_name(samples)
    assert actual["lp_mean"] == pytest.approx(coefficients.mean(), abs=0.003)
    assert actual["lp_sd"] == pytest.approx(coefficients.std(), rel=0.03)
    assert actual["lp_skewness"] == pytest.approx(stats.skew(coefficients), rel=0.05)
    assert actual["lp_kurtosis"] == pytest.approx(
        stats.kurtosis(coefficients, fisher=False), rel=0.05
    )
    # The implementation excludes the top eighth of the band.
    assert actual["residual_sd"] == pytest.approx(residual.std() * np.sqrt(7 / 8), rel=0.03)


def test_very_low_voice_is_voiced_with_correct_period():
    low = compute_features_by_name(make_vowel(50, rate=RATE))
    assert low["period"] == pytest.approx(20, abs=0.3)
    assert low["voiced_share"] > 0.95


def test_whisper_has_finite_features_and_noise_like_residual():
    whispered, voiced = (
        compute_features_by_name(make_whisper(rate=RATE)),
        compute_features_by_name(make_vowel(rate=RATE)),
    )
    assert np.isfinite(list(whispered.values())).all()
    assert whispered["voiced_share"] < 0.1
    assert whispered["residual_kurtosis"] < voiced["residual_kurtosis"] / 2
    assert whispered["gfcc_20_delta"] > 2 * voiced["gfcc_20_delta"]


@pytest.mark.parametrize("gain", [1e-4, -1, 8])
def test_features_are_invariant_to_level_and_polarity(gain):
    samples = make_vowel(rate=RATE, jitter=0.01, hnr=15)
    np.testing.assert_allclose(
        compute_named_features(build_excerpt(gain * samples)),
        compute_named_features(build_excerpt(samples)),
        rtol=1e-3,
        atol=1e-3,
    )


def test_too_little_speech_is_withheld():
    with pytest.raises(Withheld, match="too little speech"):
        compute_named_features(build_excerpt(make_vowel(seconds=0.2, rate=RATE)))
