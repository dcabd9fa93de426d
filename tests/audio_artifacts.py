"""Recording artifacts that `teqa degrade` does not provide, for testing the recording check."""

import numpy as np
from scipy.ndimage import uniform_filter1d


def apply_clipping(samples, fraction=0.05):
    """Clip `fraction` of the samples, then halve the amplitude."""
    limit = np.quantile(np.abs(samples), 1 - fraction)
    return np.clip(samples, -limit, limit) / 2


def add_clicks(samples, rate, clicks_per_second=2, seed=0):
    """Add single-sample impulses of the signal's peak amplitude, at random times and signs."""
    rng = np.random.default_rng(seed)
    indices = rng.integers(
        len(samples), size=max(2, round(clicks_per_second * len(samples) / rate))
    )
    result = samples.copy()
    result[indices] += np.abs(samples).max() * rng.choice([-1, 1], len(indices))
    return result


def add_hum(samples, rate, mains_hz=50, snr_db=10, amplitudes=(1, 0.5, 0.3)):
    """Add harmonics of `mains_hz` with the relative `amplitudes`, `snr_db` below the signal."""
    phase = 2 * np.pi * mains_hz * np.arange(len(samples)) / rate
    hum = sum(gain * np.sin(k * phase + k) for k, gain in enumerate(amplitudes, 1))
    return samples + hum / hum.std() * samples.std() * 10 ** (-snr_db / 20)


def apply_fade(samples, depth_db=30):
    """Attenuate by `depth_db` from 30% to 55% of the length, as noise suppression does."""
    position = np.linspace(0, 1, len(samples))
    return samples * 10 ** (np.interp(position, [0.3, 0.55], [0, -depth_db]) / 20)


def apply_noise_gate(samples, rate):
    """Mute wherever the level is 20 dB below its mean."""
    is_open = uniform_filter1d(samples.astype(float) ** 2, rate // 50) > samples.var() / 100
    return samples * uniform_filter1d(is_open.astype(float), rate // 200)
