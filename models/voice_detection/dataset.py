"""Recorded room noise and real or simulated voices, split into tuning and test sets."""

import csv
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from models.channel_simulation import apply_telephone_band
from models.corpora import get_corpora_directory, load_test_speakers, load_tuning_speakers
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.degrade import degrade, match_level
from teqa_gui.dsp.simulator import simulate

LabeledRecording = tuple[str, str, Recording]
"""(group, name, recording)."""

# Model-labelled from spectrograms. A "studio" pause is any of 0.55 s or more in the Rainbow files.
PAUSES_FILE = Path(__file__).with_name("pauses.csv")

SIMULATED_VOICES: dict[str, dict] = {
    "whisper": {"severity": 0, "voice": "laryngeal", "breath": 1},
    "TE 55": {"severity": 55},
    "TE 95": {"severity": 95},
}


@cache
def load_pauses(for_tuning: bool) -> list[LabeledRecording]:
    """Return the labeled pauses of the tuning set if `for_tuning`, otherwise of the test set."""
    with PAUSES_FILE.open(newline="", encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table) if (row["use"] == "choosing") == for_tuning]
    return [
        (
            row["model_label"],
            Path(row["file"]).stem,
            read_audio(get_corpora_directory() / row["file"]).slice_interval(
                float(row["start"]), float(row["end"])
            ),
        )
        for row in rows
    ]


def loop_samples(take: Recording, sample_count: int) -> np.ndarray:
    """Loop `take` to `sample_count` samples, alternating direction to avoid discontinuities."""
    return np.resize(np.r_[take.samples, take.samples[::-1]], sample_count)


def iter_noise_cases(for_tuning: bool) -> Iterator[LabeledRecording]:
    """Yield each pause at its recorded level and amplified, and room noise also looped to 5 s."""
    for kind, name, pause in load_pauses(for_tuning):
        variants = {kind: pause.samples}
        if kind == "room":
            variants["room, 5 s"] = loop_samples(pause, 5 * pause.rate)
        for group, samples in variants.items():
            yield group, name, Recording(samples, pause.rate)
            yield f"{group}, amplified", name, Recording(samples / samples.std() / 50, pause.rate)


def iter_voice_cases(for_tuning: bool, *, stride: int = 1) -> Iterator[LabeledRecording]:
    """Yield real takes and simulations of their first 5 s, for every `stride`-th speaker."""
    rooms = [pause for kind, _, pause in load_pauses(for_tuning) if kind == "room"]
    for seed, speaker in list(
        enumerate(load_tuning_speakers() if for_tuning else load_test_speakers())
    )[::stride]:
        for task, file in ("speech", speaker.speech), ("vowel", speaker.vowel):
            if not file:
                continue
            take = read_audio(file)
            excerpt, rate = take.slice_interval(0, 5).samples, take.rate
            signals = {"real": take.samples} | {
                name: simulate(excerpt, rate, seed=seed, **voice)
                for name, voice in SIMULATED_VOICES.items()
            }
            for voice, signal in signals.items():
                room = loop_samples(rooms[seed % len(rooms)], len(signal))
                variants = {
                    "as it is": signal,
                    "30 dB softer": np.round(signal * 2**10) / 2**15,
                    "a room at 10 dB": signal + match_level(room, signal) / 10**0.5,
                    "pink noise at 10 dB": degrade(signal, rate, kind="pink", seed=seed),
                    "over a telephone": apply_telephone_band(signal, rate),
                }
                for variant, samples in variants.items():
                    yield f"{voice} {task}, {variant}", speaker.id, Recording(samples, rate)
