"""Readings with known sentence boundaries, and the changes under which the aligner is tested."""

import csv
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from copy import replace
from dataclasses import dataclass
from typing import Self

import numpy as np
import parselmouth
import soxr
from numpy.typing import NDArray

from models.channel_simulation import add_reverberation, apply_telephone_band
from models.corpora import Speaker, get_corpora_directory, list_librispeech_files, read_resampled
from teqa_gui.dsp import degrade
from teqa_gui.dsp.degrade import Samples, generate_pink_noise
from teqa_gui.dsp.simulator import simulate
from teqa_gui.dsp.voice_activity import detect_speech_intervals

RATE = 16_000
TOLERANCE_SECONDS = 0.1  # of speech between a mark and the true boundary
_CAPE_V_KEYS = ["blue", "hard", "away", "egg", "lemon", "peter"]


@dataclass(frozen=True, eq=False)
class AnnotatedRecording:
    """Audio at 16 kHz, with the `boundaries` between sentences in seconds."""

    samples: Samples
    boundaries: NDArray[np.float64]

    @classmethod
    def from_sentences(cls, sentences: Sequence[Samples], rate: int, *, pause: float = 0.0) -> Self:
        """Concatenate `sentences`, sampled at `rate` Hz, with `pause` seconds between them."""
        parts = [
            np.pad(soxr.resample(sentence, rate, RATE), round(pause * RATE / 2))
            for sentence in sentences
        ]
        return cls(np.concatenate(parts), np.cumsum([len(part) for part in parts[:-1]]) / RATE)


def iter_cape_v_readings(speakers: Sequence[Speaker]) -> Iterator[AnnotatedRecording]:
    """Yield the readings of those `speakers` who read all six sentences in the standard order."""
    starts: dict[str, dict[str, float]] = defaultdict(dict)
    with (get_corpora_directory() / "pvqd" / "sentences.csv").open(
        newline="", encoding="utf-8"
    ) as table:
        for row in csv.DictReader(table):
            starts[row["speaker"]][row["sentence"]] = float(row["start"])
    for speaker in speakers:
        if list(starts[speaker.id]) == _CAPE_V_KEYS:
            yield AnnotatedRecording(
                read_resampled(speaker.speech), np.array([*starts[speaker.id].values()][1:])
            )


def degrade_reading(reading: AnnotatedRecording, *, seed: int) -> AnnotatedRecording:
    """Apply a simulated TE voice, a random vocal tract length and random channel degradations."""
    rng = np.random.default_rng(seed)
    scale = rng.uniform(0.88, 1.14)
    samples = soxr.resample(reading.samples, RATE, RATE * scale)
    samples = simulate(samples, RATE, severity=rng.uniform(10, 100), seed=seed)
    if rng.random() < 0.3:
        samples = add_reverberation(samples, RATE, seed=seed)
    samples = degrade.add_pink_noise(samples, RATE, level=rng.uniform(18, 50), seed=seed)
    if rng.random() < 0.15:
        samples = apply_telephone_band(samples, RATE)
    return replace(reading, samples=samples, boundaries=reading.boundaries * scale)


def load_rainbow_readings() -> list[AnnotatedRecording]:
    """Return the Rainbow Passage readings with their reference sentence boundaries."""
    directory = get_corpora_directory() / "rainbow"
    with (directory / "sentences.csv").open(newline="", encoding="utf-8") as table:
        rows = list(csv.DictReader(table))
    return [
        AnnotatedRecording(
            read_resampled(directory / name),
            np.array([float(row["start"]) for row in rows if row["file"] == name][1:]),
        )
        for name in sorted({row["file"] for row in rows})
    ]


def stretch_time(reading: AnnotatedRecording, factor: float) -> AnnotatedRecording:
    """Lengthen `reading` by `factor` with Praat's overlap-add method."""
    parselmouth.praat.run("random_initializeWithSeedUnsafelyButPredictably(0)")
    sound = parselmouth.Sound(reading.samples.astype(np.float64), RATE).lengthen(75, 600, factor)
    return AnnotatedRecording(sound.values[0].astype(np.float32), reading.boundaries * factor)


def insert_pauses(reading: AnnotatedRecording, seed: int) -> AnnotatedRecording:
    """Insert 0.3 to 1.5 s of noise at each boundary, and at 15 times within sentences."""
    rng = np.random.default_rng(seed)
    times = np.arange(0, len(reading.samples) / RATE, 0.01)
    spoken, joins = (
        compute_speech_time(reading, times),
        compute_speech_time(reading, reading.boundaries),
    )
    allowed = np.abs(spoken[:, None] - np.r_[0, joins, spoken[-1]]).min(axis=1) > 0.3
    pause_times = np.sort(np.r_[reading.boundaries, rng.choice(times[allowed], 15, replace=False)])
    lengths = rng.integers(0.3 * RATE, 1.5 * RATE, len(pause_times))
    noise = generate_pink_noise(lengths.sum(), RATE, seed=seed) * reading.samples.std() * 0.005
    samples = np.insert(reading.samples, (pause_times * RATE).astype(int).repeat(lengths), noise)
    return AnnotatedRecording(
        samples,
        reading.boundaries
        + np.heaviside(reading.boundaries[:, None] - pause_times, 0.5) @ lengths / RATE,
    )


def simulate_te(reading: AnnotatedRecording, severity: float, seed: int) -> AnnotatedRecording:
    """Resynthesize `reading` as a tracheoesophageal voice of `severity` (0 to 100)."""
    return AnnotatedRecording(
        simulate(reading.samples, RATE, severity=severity, seed=seed), reading.boundaries
    )


def truncate_reading(reading: AnnotatedRecording, seed: int) -> AnnotatedRecording:
    """Truncate `reading` after one to five sentences."""
    last = seed % len(reading.boundaries)
    return AnnotatedRecording(
        reading.samples[: round(reading.boundaries[last] * RATE)], reading.boundaries[:last]
    )


def compute_speech_time(
    reading: AnnotatedRecording, times: Sequence[float] | np.ndarray
) -> np.ndarray:
    """Return the cumulative duration of speech in s at each of `times`."""
    starts, ends = detect_speech_intervals(reading.samples, RATE).T
    return (np.clip(np.array(times)[:, None], starts, ends) - starts).sum(axis=1)


def compute_max_error(reading: AnnotatedRecording, marks: Sequence[float]) -> float:
    """Return the largest mark error in s of speech, or inf if the mark count is wrong."""
    if len(marks) != len(reading.boundaries) + 2:
        return np.inf
    actual, expected = compute_speech_time(reading, [*marks[1:-1], *reading.boundaries]).reshape(
        2, -1
    )
    return float(np.abs(actual - expected).max(initial=0))


CHANGES: dict[str, Callable[[AnnotatedRecording, int], AnnotatedRecording]] = {
    "as read": lambda reading, _: reading,
    "slowed 1.3 to 2.2 times": lambda reading, seed: stretch_time(reading, 1.3 + 0.3 * (seed % 4)),
    "pauses added": insert_pauses,
    "TE, severity 25 to 100": lambda reading, seed: simulate_te(reading, 25 * (1 + seed % 4), seed),
    "slowed, paused and TE": lambda reading, seed: simulate_te(
        insert_pauses(stretch_time(reading, 1.5), seed), 25 * (1 + seed % 4), seed
    ),
    "TE in a poor room": lambda reading, seed: degrade_reading(reading, seed=5000 + seed),
    "stopped early": truncate_reading,
}


def iter_unrelated_speech() -> Iterator[AnnotatedRecording]:
    """Yield groups of four LibriSpeech readers, and later parts of the passage."""
    paths = list_librispeech_files()
    for first in range(0, len(paths), 4):
        yield AnnotatedRecording.from_sentences(
            [read_resampled(path) for path in paths[first : first + 4]], RATE, pause=0.4
        )
    for path in sorted((get_corpora_directory() / "rainbow").glob("*_023.flac")):
        yield AnnotatedRecording(read_resampled(path), np.empty(0))


def format_tally(results: Sequence[bool] | np.ndarray) -> str:
    """Format the number of true `results` as "3 of 4"."""
    return f"{sum(results)} of {len(results)}"
