"""Synthetic sounds that are not connected speech: tones, noises and music."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from models.channel_simulation import simulate_microphone
from teqa_gui.audio.recording import Recording
from teqa_gui.dsp import degrade

SAMPLE_RATE = 16_000

Signal = NDArray[np.float64]


def synthesize_non_speech(kind: str, *, seed: int) -> Recording:
    """Return 2 to 6 s of the sound `kind`, which is a key of `SYNTHESIZERS`."""
    rng = np.random.default_rng(seed)
    signal = SYNTHESIZERS[kind](
        np.arange(round(rng.uniform(2, 6) * SAMPLE_RATE)) / SAMPLE_RATE, rng
    )
    samples = (0.5 * signal / np.abs(signal).max()).astype(np.float32)
    if kind == "test tone":  # digitally generated, so without a noise floor
        return Recording(samples, SAMPLE_RATE)
    return Recording(
        degrade.add_pink_noise(samples, SAMPLE_RATE, level=rng.uniform(25, 80), seed=seed),
        SAMPLE_RATE,
    )


def _make_harmonic_oscillator(frequency_hz: Signal, rng: Generator) -> Callable[[Signal], Signal]:
    """Return an oscillator with a random timbre that does not alias up to `frequency_hz`."""
    orders = np.arange(
        1, 1 + min(rng.choice([1, 4, 12, 30]), int(SAMPLE_RATE / 2 / frequency_hz.max()))
    )
    amplitudes = orders ** -rng.uniform(0.3, 2) * np.exp(rng.normal(0, 0.6, len(orders)))

    def render_tone(f0_hz: Signal) -> Signal:
        phase = (2 * np.pi * (np.cumsum(f0_hz) / SAMPLE_RATE % 1)).astype(np.float32)
        return amplitudes @ np.sin(orders[:, None].astype(np.float32) * phase)

    return render_tone


def _make_envelope(times: Signal, rng: Generator) -> Signal:
    """Return a constant, sinusoidal, gated or random envelope, at about the syllable rate."""
    wave = np.sin(2 * np.pi * rng.uniform(0.5, 6) * times)
    knots = np.arange(0, times[-1] + 1, rng.uniform(0.08, 0.3))
    random_envelope = np.interp(times, knots, rng.random(len(knots)) ** 2)
    return (np.ones_like(times), 1.1 + wave, 1.0 * (wave > -0.5), random_envelope)[rng.integers(4)]


def _synthesize_tone(times: Signal, rng: Generator) -> Signal:
    siren = np.sin(2 * np.pi * rng.uniform(0.2, 6) * times) * rng.uniform(0, 0.5)
    sweep = times / times[-1] * rng.uniform(-2, 2)
    octaves = rng.uniform(0, 4.5) + (0 * times, 0 * times, siren, sweep)[rng.integers(4)]
    frequency_hz = 70 * 2**octaves
    return _make_harmonic_oscillator(frequency_hz, rng)(frequency_hz) * _make_envelope(times, rng)


def _synthesize_test_tone(times: Signal, rng: Generator) -> Signal:
    """Return a tone at a multiple of 20 Hz, which may fit the encoder's frame without leakage."""
    frequency_hz = np.full(len(times), 20.0 * round(4 * 2 ** rng.uniform(0, 5.5)))
    is_pure = rng.random() < 0.7
    return (
        np.sin(2 * np.pi * frequency_hz * times)
        if is_pure
        else _make_harmonic_oscillator(frequency_hz, rng)(frequency_hz)
    )


def _synthesize_noise(times: Signal, rng: Generator) -> Signal:
    seed = int(rng.integers(2**31))
    white = rng.standard_normal(len(times), dtype=np.float32)
    noise = (
        degrade.generate_pink_noise(len(times), SAMPLE_RATE, seed=seed)
        if rng.random() < 0.5
        else white
    )
    noise = simulate_microphone(noise, SAMPLE_RATE, std_db=rng.uniform(0, 12), seed=seed)
    return noise * _make_envelope(times, rng)


def _synthesize_music(times: Signal, rng: Generator) -> Signal:
    beat = rng.uniform(0.12, 0.5)
    parts = [_synthesize_melody(times, beat * rng.choice([1, 2, 4]), rng) for _ in range(4)]
    drum = _synthesize_noise(times, rng) * np.exp(-(times % (2 * beat)) / rng.uniform(0.02, 0.1))
    active_parts = [*parts[: rng.integers(1, 5)], *[drum][: rng.integers(2)]]
    return np.sum([part / part.std() * rng.uniform(0.3, 1) for part in active_parts], axis=0)


def _synthesize_melody(times: Signal, note_seconds: float, rng: Generator) -> Signal:
    notes, time_in_note = np.divmod(times, note_seconds)
    semitones = rng.uniform(0, 32) + rng.integers(15, size=int(notes[-1]) + 1)
    vibrato = rng.choice([0, 0.3]) * np.sin(2 * np.pi * 5.5 * times)
    frequency_hz = 65 * 2 ** ((semitones[notes.astype(int)] + vibrato) / 12)
    ramps = np.clip(
        np.minimum(time_in_note, note_seconds - time_in_note) / rng.uniform(0.002, 0.05), 0, 1
    )
    return (
        _make_harmonic_oscillator(frequency_hz, rng)(frequency_hz)
        * ramps
        * np.exp(-time_in_note * rng.uniform(0, 8))
    )


SYNTHESIZERS = {
    "tone": _synthesize_tone,
    "test tone": _synthesize_test_tone,
    "noise": _synthesize_noise,
    "music": _synthesize_music,
}
