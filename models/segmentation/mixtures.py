"""Labeled mixtures of a patient's voice with other sounds, for training and for testing.

Speakers, sounds and rooms are each split by a fixed rule: even positions in sorted order are for
tuning, and odd positions are for testing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.signal import fftconvolve, square

from models import corpora
from teqa_gui.dsp.simulator import simulate
from teqa_gui.dsp.sound_features import RATE

type Signal = NDArray[np.float32]

_SPEECH_SECONDS = 8
_EVENT_HOP = RATE // 100


@dataclass(frozen=True)
class Sources:
    """One half of the material, at `RATE` Hz."""

    speakers: Sequence[corpora.Speaker]
    talkers: Sequence[Signal]
    sounds: dict[str, Signal]
    """ESC-50 clips by file name."""
    rooms: Sequence[Signal]


def load_signal(path: Path) -> Signal:
    """Read `path` at `RATE` Hz, without its DC offset."""
    samples, rate = soundfile.read(path, dtype="float32")
    return soxr.resample(samples - samples.mean(), rate, RATE)


@cache
def load_sources(*, for_tuning: bool) -> Sources:
    """Load the tuning half or the test half."""
    half, directory = slice(0 if for_tuning else 1, None, 2), corpora.get_corpora_directory()
    sounds = sorted(directory.glob("sounds/*.flac"))[half]
    return Sources(
        corpora.load_pvqd_speakers()[half],
        [load_signal(path) for path in corpora.list_librispeech_files()[half]],
        {path.name: load_signal(path) for path in sounds},
        [load_signal(path) for path in sorted(directory.glob("rooms/*.flac"))[half]],
    )


def simulate_voice(signal: Signal, kind: str, seed: int) -> Signal:
    """Return up to 8 s of `signal` as a "te", "severe", "whisper" or "electrolarynx" voice."""
    rng, signal = np.random.default_rng(seed), signal[: _SPEECH_SECONDS * RATE]
    match kind:
        case "te":
            return simulate(signal, RATE, severity=rng.uniform(30, 100), seed=seed)
        case "severe":
            return simulate(
                signal, RATE, severity=rng.uniform(75, 100), voice="laryngeal", seed=seed
            )
        case "whisper":
            return simulate(signal, RATE, severity=0, voice="laryngeal", seed=seed, breath=1)
        case "electrolarynx":
            f0 = rng.uniform(60, 170)
            return simulate(signal, RATE, severity=0, seed=seed, f0=f0, intonation=0, jitter=0)
    raise ValueError(f"kind must name a simulated voice, got {kind!r}.")


def normalize_level(signal: Signal, level_db: float = 0) -> Signal:
    """Scale `signal` so that the RMS of its frames within 15 dB of the loudest is `level_db`."""
    power = _compute_frame_power(signal)
    rms = np.sqrt(power[power >= power.max() / 32].mean())
    return signal * np.float32(0.03 * 10 ** (level_db / 20) / (rms + 1e-12))


def draw_sound_event(clip: Signal, rng: Generator, max_seconds: float = 2) -> Signal:
    """Return 0.3 to `max_seconds` s of `clip`, from a random onset to its last loud frame."""
    power = _compute_frame_power(clip)
    onsets = np.flatnonzero(
        np.diff(power > power.max() / 30, prepend=False) & (power > power.max() / 30)
    )
    first = max(0, rng.choice(onsets) - 2)
    window = power[first : first + round(rng.uniform(0.3, max_seconds) * 100)]
    last = first + np.flatnonzero(window > window.max() / 1000)[-1] + 1
    return apply_fades(clip[first * _EVENT_HOP : last * _EVENT_HOP])


def draw_speech(signal: Signal, rng: Generator, seconds: tuple[float, float] = (1, 4)) -> Signal:
    """Return a random interval of `signal` whose duration lies in the range `seconds`."""
    length = min(len(signal), round(rng.uniform(*seconds) * RATE))
    return apply_fades(signal[rng.integers(len(signal) - length + 1) :][:length])


def draw_tone(rng: Generator) -> Signal:
    """Return a sine, square or dual tone of 0.1 to 3 s, steady or decaying like a chime."""
    times = np.arange(round(0.1 * 30 ** rng.random() * RATE) * 4) / (4 * RATE)
    phase = 2 * np.pi * rng.uniform(420, 2500) * times
    wave = (np.sin(phase), np.sin(phase), square(phase), np.sin(phase) + np.sin(1.6 * phase))
    tone = wave[rng.integers(4)] * np.exp(-times * rng.choice([0, 0, 0, 3]))
    return apply_fades(soxr.resample(tone.astype(np.float32), 4, 1))


def apply_fades(signal: Signal) -> Signal:
    """Fade `signal` in and out over 5 ms."""
    ramp = np.minimum(np.arange(len(signal)) / (0.005 * RATE), 1).astype(np.float32)
    return signal * ramp * ramp[::-1]


def apply_room(signal: Signal, response: Signal) -> Signal:
    """Convolve `signal` with a room's impulse `response`, preserving its timing and energy."""
    response = response[np.abs(response).argmax() :]
    reverberant = fftconvolve(signal, response)[: len(signal)]
    return (reverberant * signal.std() / (reverberant.std() + 1e-12)).astype(np.float32)


def _compute_frame_power(signal: Signal) -> NDArray[np.float32]:
    return np.square(np.pad(signal, (0, -len(signal) % _EVENT_HOP))).reshape(-1, _EVENT_HOP).mean(1)
