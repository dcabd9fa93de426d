"""Voices, rooms and two-speaker mixtures.

Speakers and rooms at even positions in sorted order are for tuning, and the others for testing.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.signal import oaconvolve

from models.channel_simulation import simulate_microphone
from models.corpora import get_corpora_directory, list_librispeech_files, read_resampled
from teqa_gui.dsp.degrade import Samples, add_pink_noise, match_level
from teqa_gui.dsp.voice_activity import detect_speech_intervals, is_in_intervals
from teqa_gui.measures.segmentation.voice_encoder import RATE

_DIRECT_SECONDS = 0.003


def list_readers(*, for_tuning: bool) -> list[Path]:
    """Return the recordings of one half of the LibriSpeech readers."""
    return list_librispeech_files()[not for_tuning :: 2]


def load_rooms(*, for_tuning: bool) -> list[Samples]:
    """Return one half of the measured impulse responses."""
    paths = sorted((get_corpora_directory() / "rooms").glob("*.flac"))
    return [read_resampled(path) for path in paths[not for_tuning :: 2]]


def apply_room(samples: Samples, response: Samples, reverberation_db: float) -> Samples:
    """Convolve with `response`, whose part after the direct sound gains `reverberation_db`."""
    onset = int(np.abs(response).argmax())
    is_late = np.arange(len(response)) > onset + _DIRECT_SECONDS * RATE
    scaled = response * 10 ** (is_late * reverberation_db / 20)
    return match_level(oaconvolve(samples, scaled)[onset : onset + len(samples)], samples)


def apply_random_channel(samples: Samples, rooms: Sequence[Samples], seed: int) -> Samples:
    """Apply one of `rooms`, a microphone and noise, all determined by `seed`."""
    rng = np.random.default_rng(seed)
    samples = apply_room(samples, rooms[seed % len(rooms)], rng.uniform(-15, 0))
    samples = simulate_microphone(samples, RATE, std_db=2, seed=seed)
    return add_pink_noise(samples, RATE, level=rng.uniform(25, 50), seed=seed)


def normalize_speech_level(samples: Samples, level_db: float = 0.0) -> Samples:
    """Scale `samples` so that their speech is `level_db` dB above -30 dBFS."""
    times = np.arange(len(samples)) / RATE
    speech = samples[is_in_intervals(times, detect_speech_intervals(samples, RATE))]
    return samples * np.float32(10 ** ((level_db - 30) / 20) / speech.std())
