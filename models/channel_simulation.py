"""Simulated rooms, microphones and telephone lines, for data augmentation and benchmarks."""

import numpy as np
from scipy import signal

from teqa_gui.dsp.degrade import Samples, apply_fir_filter, interpolate_gains, match_level

TELEPHONE_BAND_HZ = (300.0, 3400.0)


def add_reverberation(
    samples: Samples, rate: int, *, rt60: float = 0.5, direct_db: float = 5.0, seed: int = 0
) -> Samples:
    """Convolve with a synthetic room impulse response, preserving the overall level.

    The response decays by 60 dB in `rt60` s, and twice as fast above 4 kHz. `direct_db` is the
    direct-to-reverberant ratio in dB.
    """
    times = np.arange(round(rt60 * rate)) / rate
    noise = np.random.default_rng(seed).standard_normal(len(times))
    low = signal.sosfilt(signal.butter(1, min(4000, rate / 4), fs=rate, output="sos"), noise)
    decay = 10 ** (-3 * times / rt60)
    response = (low * decay + (noise - low) * decay**2) * (times > 0.003)
    response *= 10 ** (-direct_db / 20) / np.linalg.norm(response)
    response[0] = 1
    return match_level(signal.oaconvolve(samples, response)[: len(samples)], samples)


def simulate_microphone(
    samples: Samples, rate: int, *, std_db: float = 4.0, seed: int = 0
) -> Samples:
    """Apply a smooth random frequency response, preserving the overall level.

    The gain at each octave from 62 Hz to 16 kHz is drawn with an SD of `std_db` dB.
    """
    octaves = 62.5 * 2.0 ** np.arange(9)
    gains_db = np.random.default_rng(seed).normal(0, std_db, len(octaves))
    freqs = np.linspace(0, rate / 2, 1025)
    gains = interpolate_gains(freqs, octaves, gains_db)
    taps = signal.firwin2(rate // 64 * 2 + 1, freqs, gains, fs=rate)
    return match_level(signal.oaconvolve(samples, taps, mode="same"), samples)


def apply_telephone_band(samples: Samples, rate: int) -> Samples:
    """Band-pass to 300-3400 Hz."""
    return apply_fir_filter(samples, rate, TELEPHONE_BAND_HZ, "bandpass")
