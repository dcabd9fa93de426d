import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

from models.channel_simulation import add_reverberation, apply_telephone_band, simulate_microphone
from teqa_gui.dsp.degrade import DEGRADATIONS, degrade

RATE = 48_000
NOISE = (0.1 * np.random.default_rng(7).standard_normal(4 * RATE)).astype(np.float32)


def measure_band_level(samples, low, high):
    freqs, density = signal.welch(samples, RATE, nperseg=8192, detrend=False)
    return 10 * np.log10(density[(freqs >= low) & (freqs < high)].sum())


def measure_gain(degraded, low, high):
    return measure_band_level(degraded, low, high) - measure_band_level(NOISE, low, high)


@pytest.mark.parametrize("kind", ["pink", "impulse", "mnru", "ssn"])
@pytest.mark.parametrize("level", [-5, 30])
def test_noise_is_added_at_requested_snr(kind, level):
    added = degrade(NOISE, RATE, kind=kind, level=level) - NOISE
    assert 20 * np.log10(NOISE.std() / added.std()) == pytest.approx(level, abs=0.1)


def test_pink_noise_has_equal_power_in_each_octave():
    added = degrade(NOISE, RATE, kind="pink") - NOISE
    assert np.ptp([measure_band_level(added, low, 2 * low) for low in 125 * 2 ** np.arange(7)]) < 1


def test_speech_shaped_noise_matches_published_band_levels():
    added = degrade(NOISE, RATE, kind="ssn") - NOISE
    levels = np.array(
        [measure_band_level(added, mid / 1.122, mid * 1.122) for mid in (500, 2000, 8000)]
    )
    assert levels - levels[0] + 62.1 == pytest.approx([62.1, 48.7, 43.7], abs=1)


def test_impulse_noise_has_gaussian_mixture_kurtosis():
    added = degrade(NOISE, RATE, kind="impulse") - NOISE
    expected = 3 * (0.95 + 0.05 * 100**2) / (0.95 + 0.05 * 100) ** 2
    assert stats.kurtosis(added, fisher=False) == pytest.approx(expected, rel=0.1)


def test_modulated_noise_preserves_silence():
    assert not degrade(np.pad(NOISE, (100, 0)), RATE, kind="mnru")[:100].any()


def test_packet_loss_zeroes_only_whole_packets():
    packets = degrade(NOISE, RATE, kind="packet-loss", level=10).reshape(200, -1)
    lost = ~packets.any(axis=1)
    assert lost.sum() == 20
    assert np.array_equal(packets[~lost], NOISE.reshape(200, -1)[~lost])


def test_low_pass_preserves_passband_and_attenuates_stopband():
    filtered = degrade(NOISE, RATE, kind="lowpass", level=4000)
    assert measure_gain(filtered - NOISE, 0, 3800) < -60
    assert measure_gain(filtered, 4200, RATE / 2) < -70


def test_telephone_filter_passes_only_300_to_3400_hz():
    filtered = apply_telephone_band(NOISE, RATE)
    assert measure_gain(filtered, 400, 3300) == pytest.approx(0, abs=0.1)
    assert max(measure_gain(filtered, 0, 180), measure_gain(filtered, 3600, RATE / 2)) < -50


def test_reverberation_has_requested_rt60_and_direct_ratio():
    response = add_reverberation(signal.unit_impulse(RATE, dtype="f"), RATE, rt60=0.6, direct_db=3)
    assert 10 * np.log10(response[0] ** 2 / np.sum(response[1:] ** 2)) == pytest.approx(3, abs=0.1)
    early, late = (measure_band_level(response[start:][:9600], 0, 2000) for start in (2400, 16800))
    assert early - late == pytest.approx(30, abs=2)


def test_microphone_changes_spectrum_but_not_level():
    degraded = simulate_microphone(NOISE, RATE, seed=3)
    assert degraded.std() == pytest.approx(NOISE.std(), rel=1e-3)
    assert (
        4 < np.ptp([measure_gain(degraded, low, 1.2 * low) for low in 125 * 2 ** np.arange(7)]) < 30
    )


@given(
    kind=st.sampled_from(list(DEGRADATIONS)),
    length=st.integers(1, 5000),
    rate=st.sampled_from([8000, 22_050, 96_000]),
    seed=st.integers(0, 2**32),
)
def test_degradation_preserves_length_and_is_deterministic(kind, length, rate, seed):
    first, second = (degrade(NOISE[:length], rate, kind=kind, seed=seed) for _ in range(2))
    assert first.shape == (length,) and first.dtype == np.float32
    assert np.isfinite(first).all() and np.array_equal(first, second)


@pytest.mark.parametrize(
    ("kwargs", "message"),
    [
        ({"kind": "hum"}, "Choose from pink"),
        ({"kind": "packet-loss", "level": 120}, "Try 10"),
        ({"kind": "pink", "level": float("nan")}, "Try 10"),
        ({"kind": "lowpass", "level": 30_000}, "Try 12000"),
        ({"kind": "pink", "seed": -4}, "Try 4"),
    ],
)
def test_error_messages_suggest_valid_value(kwargs, message):
    with pytest.raises(ValueError, match=message):
        degrade(NOISE, RATE, **kwargs)
