"""Synthetic voices with known parameters."""

import numpy as np
from scipy.signal import lfilter

from teqa_gui.audio.recording import Recording

RATE = 44_100
FORMANTS_OF_A = ((730, 90), (1090, 110), (2440, 150), (3400, 250), (4500, 300))


def compute_rms(signal):
    """Return the root mean square of `signal`."""
    return np.sqrt(np.mean(np.square(signal, dtype=np.float64)))


def apply_formants(source, rate, formants=FORMANTS_OF_A):
    """Filter `source` through a cascade of (frequency, bandwidth) resonators, both in Hz."""
    for frequency, bandwidth in formants:
        if frequency < rate / 2:
            pole = np.exp((-np.pi * bandwidth + 2j * np.pi * frequency) / rate)
            source = lfilter([1], [1, -2 * pole.real, abs(pole) ** 2], source)
    return source


def make_vowel(f0=120, seconds=2.0, rate=RATE, *, jitter=0.0, shimmer=0.0, hnr=40.0, seed=0):
    """Return a sustained /a/ with an RMS of 0.1.

    `jitter` and `shimmer` are the expected local values as fractions: the mean absolute difference
    of consecutive cycles divided by the mean. Breath noise is `hnr` dB below the voice.
    """
    rng = np.random.default_rng(seed)
    count, cycles = round(seconds * rate), int(seconds * f0 * 1.5) + 2
    spread = np.sqrt(np.pi) / 2  # of a normal variable whose neighbours differ by 1 on average
    instants = np.cumsum(1 + jitter * spread * rng.standard_normal(cycles)) * rate / f0
    amplitudes = 1 + shimmer * spread * rng.standard_normal(cycles)
    # Band-limited pulses, so that a period need not be a whole number of samples.
    indices = np.round(instants)[:, None] + np.arange(-16, 17)
    offsets = indices - instants[:, None]
    pulses = amplitudes[:, None] * np.sinc(offsets) * np.cos(np.pi * offsets / 34) ** 2
    source = np.bincount(np.maximum(indices, 0).astype(int).ravel(), pulses.ravel(), count)[:count]
    glottal = lfilter([1], [1, -np.exp(-2 * np.pi * 300 / rate)], source - source.mean())
    voice = apply_formants(glottal, rate)
    breath = make_whisper(seconds, rate, seed=seed + 1) * 10 ** (-hnr / 20)
    mixed = 0.1 * voice / compute_rms(voice) + breath
    return (0.1 * mixed / compute_rms(mixed)).astype(np.float32)


def make_electrolarynx(f0=100, seconds=3.0, rate=RATE, *, alternation=1.0, dip_db=10, seed=0):
    """Return electrolarynx speech that buzzes without a pause, with an RMS of 0.1.

    Vowels alternate with closures, in which only the device's own buzz is heard, `dip_db` lower.
    Every second pulse has the relative amplitude `alternation`.
    """
    rng = np.random.default_rng(seed)
    times = np.arange(round(seconds * rate)) / rate
    pulses = np.zeros(len(times))
    indices = np.arange(0, len(times) - 1, rate / f0).round().astype(int)
    pulses[indices] = np.resize([1, alternation], len(indices))
    buzz = apply_formants(np.diff(pulses, prepend=0), rate, ((900, 500), (2800, 900), (5000, 2000)))
    speech = buzz / compute_rms(buzz) * 10 ** (-dip_db / 20)
    for start in np.arange(0.3, seconds - 0.5, 0.4):
        formants = ((rng.uniform(300, 800), 90), (rng.uniform(1000, 2200), 110), (2700, 200))
        vowel = apply_formants(pulses - pulses.mean(), rate, formants)
        gain = np.interp(times - start, [0, 0.04, 0.2, 0.24], [0, 1, 1, 0])
        speech += 1.4 * gain * vowel / compute_rms(vowel)
    return (0.1 * speech / compute_rms(speech)).astype(np.float32)


def make_whisper(seconds=2.0, rate=RATE, *, seed=0):
    """Return a whispered /a/ with an RMS of 0.1, over a low white noise floor."""
    source, floor = np.random.default_rng(seed).standard_normal((2, round(seconds * rate)))
    wide = [(frequency, 2 * bandwidth) for frequency, bandwidth in FORMANTS_OF_A]
    breath = apply_formants(source, rate, wide)
    breath = breath / compute_rms(breath) + 0.03 * floor
    return (0.1 * breath / compute_rms(breath)).astype(np.float32)


def make_room_noise(seconds=2.0, rate=RATE, *, level=-65.0, slope=1.0, seed=0):
    """Return noise at `level` dBFS whose power falls as 1/f**slope: 0 is white, 1 is pink."""
    count = round(seconds * rate)
    spectrum = np.fft.rfft(np.random.default_rng(seed).standard_normal(count))
    spectrum /= np.maximum(np.fft.rfftfreq(count, 1 / rate), 20) ** (slope / 2)
    noise = np.fft.irfft(spectrum, count)
    return (noise / compute_rms(noise) * 10 ** (level / 20)).astype(np.float32)


def make_phrases(voice, rate=RATE, *, count=3, pause=0.5, level=-65.0):
    """Repeat `voice` `count` times, `pause` s apart, over room noise at `level` dBFS."""
    gap = np.zeros(round(pause * rate), np.float32)
    concatenated = np.concatenate([voice, gap] * count)[: -len(gap) or None]
    return concatenated + make_room_noise(len(concatenated) / rate, rate, level=level)


def make_recording(*parts, rate=RATE):
    """Concatenate `parts` into a `Recording`."""
    return Recording(np.concatenate(parts), rate)
