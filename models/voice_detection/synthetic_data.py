"""Synthetic room noise and vowels, for the cases that the corpora lack."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.signal import butter, lfilter, sosfilt, welch

from models.channel_simulation import apply_telephone_band, simulate_microphone
from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.degrade import match_level

SAMPLE_RATE = 16_000
# The first three formants of "ah", "ee", "oo", "eh" and "aw" in men (Peterson and Barney 1952).
_VOWEL_FORMANTS_HZ = (
    (730, 1090, 2440),
    (270, 2290, 3010),
    (300, 870, 2240),
    (530, 1840, 2480),
    (570, 840, 2410),
    (500, 1500, 2500),  # a uniform tube
)

Signal = NDArray[np.floating]


def synthesize_room_noise(seed: int) -> Recording:
    """Return colored noise, randomly mixed with mains hum, machine tones, knocks or a breath."""
    rng = np.random.default_rng(seed)
    times = np.arange(round(rng.uniform(0.3, 4) * SAMPLE_RATE)) / SAMPLE_RATE
    noise = _synthesize_noise(len(times), rng)
    mains = rng.choice([50, 60]) * rng.uniform(0.998, 1.002)
    buzz = _synthesize_tones(times, mains * np.arange(1, rng.integers(2, 20)), rng)
    whine = _synthesize_tones(times, 80 * 2 ** rng.uniform(0, 6, rng.integers(1, 4)), rng)
    time_since_knock = (times + rng.random()) % rng.uniform(0.6, 3)
    knocks = _synthesize_noise(len(times), rng) * np.exp(
        -time_since_knock / rng.uniform(0.005, 0.06)
    )
    breath = _synthesize_noise(len(times), rng) * (np.abs(times - rng.uniform(0, times[-1])) < 0.2)
    for signal in buzz, whine, knocks, breath:
        if rng.random() < 0.3:
            noise = noise + match_level(signal, noise) * 10 ** rng.uniform(-1, 0.6)
    if rng.random() < 0.3:  # band-limited, as by a wall, a duct or a small microphone
        low = rng.choice([20, rng.uniform(50, 500)])
        band = low, rng.uniform(300 + 5 * low, 4000)
        muffled = sosfilt(
            butter(rng.integers(2, 7), band, "band", fs=SAMPLE_RATE, output="sos"), noise
        )
        noise = muffled + match_level(noise, muffled) * 10 ** rng.uniform(-4, -1)
    return _simulate_microphone(noise, rng)


def synthesize_matched_noise(pause: Recording, sample_count: int, rng: Generator) -> Signal:
    """Return `sample_count` samples of stationary noise with the spectrum and level of `pause`."""
    frame_length = round(rng.choice([0.06, 0.12, 0.25]) * pause.rate)
    frequency_hz, power = welch(pause.samples, pause.rate, nperseg=frame_length)
    gains = np.interp(np.fft.rfftfreq(sample_count, 1 / pause.rate), frequency_hz, power) ** 0.5
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(sample_count)) * gains, sample_count)
    return match_level(noise, pause.samples).astype(np.float32)


def synthesize_vowel(seed: int) -> Recording:
    """Return a steady vowel with a random tract length, whispered or at any F0, even 50 Hz."""
    rng = np.random.default_rng(seed)
    signal = rng.standard_normal(round(rng.uniform(0.3, 4) * SAMPLE_RATE))
    if is_voiced := rng.random() < 0.6:
        signal = _synthesize_pulses(len(signal), rng)
    formants = np.r_[rng.choice(_VOWEL_FORMANTS_HZ), 3500, 4500] * rng.uniform(0.9, 1.1, 5)
    formants = formants[: rng.choice([3, 5])]
    bandwidths = (70 + formants / 25) * rng.uniform(0.8, 2.5)
    for pole in np.exp(
        (2j * formants * rng.uniform(0.95, 1.25) - bandwidths) * np.pi / SAMPLE_RATE
    ):
        signal = lfilter([1], [1, -2 * pole.real, abs(pole) ** 2], signal)
    noise_floor = match_level(_synthesize_noise(len(signal), rng), signal)
    snr_db = rng.uniform(0, 25) if is_voiced else rng.uniform(24, 60)
    return _simulate_microphone(signal + noise_floor * 10 ** (-snr_db / 20), rng)


def synthesize_hummed_note(seed: int) -> Recording:
    """Return a harmonic series without formants, which may be a single tone as in falsetto."""
    rng = np.random.default_rng(seed)
    times = np.arange(round(rng.uniform(0.3, 4) * SAMPLE_RATE)) / SAMPLE_RATE
    jitter = rng.choice([0, rng.uniform(0.01, 0.08)])
    min_frequency_hz = 45 if jitter else 75  # a lower steady tone would resemble mains hum
    frequency_hz = rng.choice([min_frequency_hz * 2 ** rng.uniform(0, 3), 10 * rng.integers(8, 31)])
    starts = np.cumsum(np.r_[0, rng.lognormal(0, jitter, 3000)]) / frequency_hz
    cycles = np.interp(times, starts, np.arange(len(starts)))
    harmonics = np.arange(1, min(2 ** rng.uniform(0.1, 6), SAMPLE_RATE / 2 / frequency_hz))
    amplitudes = harmonics ** -rng.uniform(0.5, 2.5)
    note = amplitudes @ np.sin(2 * np.pi * harmonics[:, None] * cycles)
    snr_db = rng.uniform(3 if len(harmonics) > 3 else 15, 45)
    return _simulate_microphone(
        note + match_level(_synthesize_noise(len(note), rng), note) * 10 ** (-snr_db / 20), rng
    )


def _synthesize_pulses(sample_count: int, rng: Generator) -> Signal:
    frequency_hz = rng.choice([45 * 2 ** rng.uniform(0, 3.7), 50 * rng.integers(1, 11)])
    jitter = rng.choice([0, rng.uniform(0, 0.08)])
    times = np.cumsum(rng.lognormal(0, jitter, sample_count // 20)) * SAMPLE_RATE / frequency_hz
    pulses = np.diff(np.interp(np.arange(sample_count + 1), times, np.arange(len(times))) // 1)
    return lfilter([1], [1, -rng.uniform(0, 0.98)], pulses - pulses.mean())


def _synthesize_noise(sample_count: int, rng: Generator) -> Signal:
    frequency_hz = np.maximum(np.fft.rfftfreq(sample_count, 1 / SAMPLE_RATE), 20)
    spectrum = np.fft.rfft(rng.standard_normal(sample_count)) / frequency_hz ** rng.uniform(
        -0.1, 1.1
    )
    return np.fft.irfft(spectrum, sample_count)


def _synthesize_tones(times: Signal, frequency_hz: Signal, rng: Generator) -> Signal:
    amplitudes = rng.lognormal(0, 0.7, len(frequency_hz)) / frequency_hz ** rng.uniform(0, 1.5)
    return amplitudes @ np.sin(
        2 * np.pi * (frequency_hz[:, None] * times + rng.random((len(frequency_hz), 1)))
    )


def _simulate_microphone(signal: Signal, rng: Generator) -> Recording:
    samples = (0.05 * signal / signal.std()).astype(np.float32)
    seed = int(rng.integers(2**31))
    samples = simulate_microphone(samples, SAMPLE_RATE, std_db=rng.uniform(0, 4), seed=seed)
    return Recording(
        apply_telephone_band(samples, SAMPLE_RATE) if rng.random() < 0.15 else samples, SAMPLE_RATE
    )
