"""Speech with and without noise suppression, under varied voices, rooms and file formats."""

import io
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import soundfile
import soxr

from models.channel_simulation import add_reverberation, simulate_microphone
from models.noise_suppression.suppressors import Samples, Suppressor
from teqa_gui.audio.files import read_audio
from teqa_gui.dsp.degrade import degrade
from teqa_gui.dsp.simulator import simulate
from teqa_gui.dsp.suppression_features import RATE

UNPROCESSED_CONDITIONS = ("original", "noise or reverberation", "lossy", "simulated TE")
_SECONDS = (3, 9)


def iter_cases(
    paths: Sequence[Path], suppressors: Mapping[str, Suppressor], *, seed: int
) -> Iterator[tuple[str, Samples]]:
    """Yield (condition, 16-bit samples at `RATE` Hz) for random excerpts of each file.

    A condition is one of `UNPROCESSED_CONDITIONS`, or a key of `suppressors`.
    """
    for index, path in enumerate(paths):
        rng, take = np.random.default_rng([seed, index]), read_audio(path)
        whole = soxr.resample(take.samples, take.rate, RATE)
        simulated = simulate(_crop(whole, rng), RATE, severity=rng.uniform(0, 100), seed=index)
        cases = [
            _crop(whole, rng),
            _add_room(_crop(whole, rng), rng),
            _compress(_add_room(_crop(whole, rng), rng), rng),
            _add_room(simulated, rng) if rng.random() < 0.5 else simulated,
        ]
        for condition, samples in zip(UNPROCESSED_CONDITIONS, cases, strict=True):
            yield condition, _quantize(samples, rng)
        for name, suppress in suppressors.items():
            source = simulated if rng.random() < 0.15 else _crop(whole, rng)
            samples = suppress(_add_room(source, rng), RATE, rng)
            yield name, _quantize(_compress(samples, rng) if rng.random() < 0.15 else samples, rng)


def _crop(samples: Samples, rng: np.random.Generator) -> Samples:
    length = min(len(samples), round(rng.uniform(*_SECONDS) * RATE))
    return samples[rng.integers(len(samples) - length + 1) :][:length]


def _add_room(samples: Samples, rng: np.random.Generator) -> Samples:
    seed = int(rng.integers(2**31))
    if rng.random() < 0.25:
        samples = add_reverberation(
            samples, RATE, rt60=rng.uniform(0.2, 0.7), direct_db=rng.uniform(3, 15), seed=seed
        )
    if rng.random() < 0.6:
        kind = str(rng.choice(["pink", "ssn"]))
        samples = degrade(samples, RATE, kind=kind, level=rng.uniform(15, 45), seed=seed)
    return simulate_microphone(samples, RATE, seed=seed) if rng.random() < 0.5 else samples


def _compress(samples: Samples, rng: np.random.Generator) -> Samples:
    container, codec = [("MP3", "MPEG_LAYER_III"), ("OGG", "VORBIS")][rng.integers(2)]
    file = io.BytesIO()
    normalized = 0.5 * samples / np.abs(samples).max()
    soundfile.write(
        file, normalized, RATE, codec, format=container, compression_level=rng.uniform(0.2, 0.8)
    )
    file.seek(0)
    return soundfile.read(file, dtype="float32")[0]


def _quantize(samples: Samples, rng: np.random.Generator) -> Samples:
    peak = 2**15 * 10 ** (-rng.uniform(1, 20) / 20)
    return (np.round(samples * peak / np.abs(samples).max()) / 2**15).astype(np.float32)
