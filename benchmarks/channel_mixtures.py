"""Synthesis of the signals that share a file with the patient's microphone."""

import numpy as np
import parselmouth
from scipy.signal import butter, sosfilt

EGG_SHAPES = ("sawtooth", "rosenberg", "half_sine", "trapezoid", "exponential")


def normalize_rms(samples, level_db):
    """Return `samples` scaled to an RMS of `level_db` dB re full scale."""
    return samples * 10 ** (level_db / 20) / (np.std(samples) or 1)


def synthesize_egg(samples, rate, generator):
    """Return an electroglottogram that follows the F0 of `samples`, with a random pulse shape."""
    pitch = parselmouth.Sound(np.float64(samples), rate).to_pitch(0.02)
    f0, times = pitch.selected_array["frequency"], np.arange(len(samples)) / rate
    voicing = np.interp(times, pitch.xs(), f0 > 0, left=0, right=0)
    f0 = np.interp(times, pitch.xs()[f0 > 0], f0[f0 > 0]) if f0.any() else np.zeros(len(times))
    phase = np.cumsum(f0) / rate % 1
    contact, closing = generator.uniform(0.35, 0.65), generator.uniform(0.03, 0.15)
    rise, fall = (phase / closing).clip(0, 1), ((phase - closing) / contact).clip(0, 1)
    pulses = {
        "sawtooth": rise * (1 - phase),
        "rosenberg": np.sin(np.pi / 2 * rise) * (1 + np.cos(np.pi * fall)),
        "half_sine": np.sin(np.pi * (phase / contact).clip(0, 1)),
        "trapezoid": rise * np.interp(fall, [0, 0.6, 1], [1, 0.7, 0]),
        "exponential": rise * np.exp(-3 * phase / contact),
    }[generator.choice(EGG_SHAPES)]
    passband = generator.uniform(5, 60), generator.uniform(2000, 0.45 * rate)
    egg = sosfilt(butter(2, passband, "bandpass", fs=rate, output="sos"), pulses - pulses.mean())
    noise = normalize_rms(generator.normal(size=len(times)), generator.uniform(-60, -20))
    return normalize_rms(egg * voicing, 0) + noise
