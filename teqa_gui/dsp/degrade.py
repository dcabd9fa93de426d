"""Simulated recording degradations.

Pink noise, impulse noise, packet loss and the low-pass follow Androutsos et al. (2016); the MNRU
and speech-shaped noise follow Ali (2019, chapter 5). Every function returns new float32 samples,
time-aligned with the input and of equal length. SNRs are computed over the whole signal.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft, signal

Samples = NDArray[np.float32]

PACKET_SECONDS = 0.02

# Byrne et al. (1994), table 2, both sexes: dB SPL in third-octave bands from 63 Hz to 16 kHz.
_SPEECH_BANDS = 1000 * 10 ** (np.arange(-12, 13) / 10)
_SPEECH_LEVELS = np.array([
    38.6, 43.5, 54.4, 57.7, 56.8, 60.2, 60.3, 59.0, 62.1, 62.1, 60.5, 56.8, 53.7,
    53.0, 52.0, 48.7, 48.1, 46.8, 45.6, 44.5, 44.3, 43.7, 43.4, 41.3, 40.7,
])  # fmt: skip


def add_pink_noise(samples: Samples, rate: int, *, level: float, seed: int = 0) -> Samples:
    """Add noise with equal power in each octave above 20 Hz, at an SNR of `level` dB."""
    return _mix_at_snr(samples, generate_pink_noise(len(samples), rate, seed=seed), level)


def add_speech_shaped_noise(samples: Samples, rate: int, *, level: float, seed: int = 0) -> Samples:
    """Add noise with the long-term spectrum of speech, at an SNR of `level` dB."""

    def compute_gain(freqs: NDArray[np.float64]) -> NDArray[np.float64]:
        density = _SPEECH_LEVELS - 10 * np.log10(_SPEECH_BANDS)
        return interpolate_gains(freqs, _SPEECH_BANDS, density)

    return _mix_at_snr(samples, _make_shaped_noise(len(samples), rate, compute_gain, seed), level)


def add_impulse_noise(
    samples: Samples, rate: int, *, level: float, seed: int = 0, fraction: float = 0.05
) -> Samples:
    """Add impulse noise at an SNR of `level` dB.

    The noise is a Gaussian mixture in which `fraction` of the samples have 100x the variance.
    """
    rng = np.random.default_rng(seed)
    noise = rng.standard_normal(len(samples), dtype=np.float32)
    noise[rng.random(len(samples), dtype=np.float32) < fraction] *= 10
    return _mix_at_snr(samples, noise, level)


def add_modulated_noise(samples: Samples, rate: int, *, level: float, seed: int = 0) -> Samples:
    """Apply ITU-T P.810's modulated noise reference unit (MNRU) at Q = `level` dB.

    The output is x (1 + 10^(-Q/20) n), where n is standard normal noise.
    """
    noise = np.random.default_rng(seed).standard_normal(len(samples), dtype=np.float32)
    return (samples * (1 + 10 ** (-level / 20) * noise)).astype(np.float32)


def drop_packets(samples: Samples, rate: int, *, level: float, seed: int = 0) -> Samples:
    """Set `level` percent of the 20 ms packets to zero."""
    length = round(PACKET_SECONDS * rate)
    count = -(-len(samples) // length)
    is_lost = np.random.default_rng(seed).permutation(count) < round(count * level / 100)
    return np.where(np.repeat(is_lost, length)[: len(samples)], 0, samples).astype(np.float32)


def apply_low_pass(samples: Samples, rate: int, *, level: float, seed: int = 0) -> Samples:
    """Low-pass at `level` Hz, with a 200 Hz transition band and 80 dB of attenuation."""
    if level >= rate / 2:
        raise ValueError(
            f"level must be below half the rate, {rate / 2:g} Hz, got {level:g}. Try {rate // 4}."
        )
    return apply_fir_filter(samples, rate, level, "lowpass")


@dataclass(frozen=True)
class Degradation:
    """A degradation, applied as `function(samples, rate, level=..., seed=...)`."""

    function: Callable[..., Samples]
    default_level: float
    level_range: tuple[float, float]
    level_description: str


_SNR_DESCRIPTION = "the signal-to-noise ratio in dB"

DEGRADATIONS = {
    "pink": Degradation(add_pink_noise, 10, (-20, 80), _SNR_DESCRIPTION),
    "impulse": Degradation(add_impulse_noise, 15, (-20, 80), _SNR_DESCRIPTION),
    "packet-loss": Degradation(drop_packets, 10, (0, 100), "the percentage of 20 ms packets lost"),
    "lowpass": Degradation(apply_low_pass, 3400, (200, 48000), "the highest frequency kept, in Hz"),
    "mnru": Degradation(add_modulated_noise, 10, (-20, 80), _SNR_DESCRIPTION),
    "ssn": Degradation(add_speech_shaped_noise, 10, (-20, 80), _SNR_DESCRIPTION),
}


def degrade(
    samples: Samples, rate: int, *, kind: str, level: float | None = None, seed: int = 0
) -> Samples:
    """Apply `DEGRADATIONS[kind]`, at its default level if `level` is None.

    `level` is an SNR in dB, a cutoff in Hz ("lowpass") or a percentage ("packet-loss").
    """
    if kind not in DEGRADATIONS:
        raise ValueError(f"Unknown kind {kind!r}. Choose from {', '.join(DEGRADATIONS)}.")
    degradation = DEGRADATIONS[kind]
    level = degradation.default_level if level is None else level
    minimum, maximum = degradation.level_range
    if not minimum <= level <= maximum:
        raise ValueError(
            f"For {kind} the level is {degradation.level_description}, from {minimum:g} to "
            f"{maximum:g}, "
            f"not {level:g}. Try {degradation.default_level:g}."
        )
    if seed < 0:
        raise ValueError(f"seed must not be negative, got {seed}. Try {-seed}.")
    if not len(samples):
        raise ValueError("samples must not be empty.")
    return degradation.function(samples, rate, level=level, seed=seed)


def generate_pink_noise(length: int, rate: int, *, seed: int = 0) -> Samples:
    """Return `length` samples of unit-variance noise with equal power per octave above 20 Hz."""
    return _make_shaped_noise(length, rate, lambda hz: (hz >= 20) / np.sqrt(hz + 1e-9), seed)


def match_level(samples: NDArray[np.floating], reference: NDArray[np.floating]) -> Samples:
    """Scale `samples` to the power of `reference`, ignoring any DC offset."""
    std = np.std(samples, dtype=np.float64)
    gain = np.std(reference, dtype=np.float64) / std if std else 0.0
    return (samples * float(gain)).astype(np.float32)


def _mix_at_snr(samples: Samples, noise: Samples, snr_db: float) -> Samples:
    return (samples + match_level(noise, samples) * 10 ** (-snr_db / 20)).astype(np.float32)


def _make_shaped_noise(
    length: int, rate: int, gain: Callable[[NDArray[np.float64]], NDArray[np.float64]], seed: int
) -> Samples:
    n_fft = fft.next_fast_len(max(length, rate), real=True)
    spectrum = fft.rfft(np.random.default_rng(seed).standard_normal(n_fft, dtype=np.float32))
    spectrum *= gain(fft.rfftfreq(n_fft, 1 / rate))
    noise = fft.irfft(spectrum, n_fft)
    return noise[:length] / noise.std()


def interpolate_gains(
    freqs: NDArray[np.floating], points: NDArray[np.floating], gains_db: NDArray[np.floating]
) -> NDArray[np.float64]:
    """Return linear gains at `freqs` Hz, interpolating `gains_db` over log frequency."""
    return 10 ** (np.interp(np.log(np.maximum(freqs, 1)), np.log(points), gains_db) / 20)


def apply_fir_filter(
    samples: Samples, rate: int, edges: float | tuple[float, float], kind: str
) -> Samples:
    """Apply a zero-phase filter of `kind` (as in `firwin`) with cutoffs `edges` in Hz."""
    length, beta = signal.kaiserord(80, 200 / (rate / 2))
    taps = signal.firwin(length | 1, edges, window=("kaiser", beta), pass_zero=kind, fs=rate)
    return signal.oaconvolve(samples, taps.astype(np.float32), mode="same").astype(np.float32)
