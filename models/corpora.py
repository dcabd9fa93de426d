"""Access to the public corpora for recipes and benchmarks, in the directory TEQA_CORPORA."""

import csv
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

SCALES = ("severity", "roughness", "breathiness", "strain", "pitch", "loudness")


@dataclass(frozen=True)
class Speaker:
    """One PVQD speaker, with the clinicians' mean CAPE-V `ratings` (0-100) by scale."""

    id: str
    site: str
    sex: str
    speech: Path
    vowel: Path | None
    ratings: Mapping[str, float]


def get_corpora_directory() -> Path:
    """Return the directory named by TEQA_CORPORA, or exit if it does not exist."""
    directory = os.environ.get("TEQA_CORPORA")
    if not directory or not Path(directory).is_dir():
        raise SystemExit("Set TEQA_CORPORA to the directory that holds pvqd/ and librispeech/.")
    return Path(directory)


def load_pvqd_speakers() -> list[Speaker]:
    """Return the rated speakers of the Perceptual Voice Qualities Database, sorted by id."""
    directory = get_corpora_directory() / "pvqd"
    with (directory / "ratings.csv").open(newline="", encoding="utf-8") as table:
        speakers = [
            Speaker(
                id=row["speaker"],
                site=row["site"],
                sex=row["sex"],
                speech=directory / row["file"],
                vowel=directory / row["vowel"] if row["vowel"] else None,
                ratings={scale: float(row[scale]) for scale in SCALES},
            )
            for row in csv.DictReader(table)
        ]
    return sorted(speakers, key=lambda speaker: speaker.id)


def load_tuning_speakers() -> list[Speaker]:
    """Return the half of the PVQD speakers that may be used to tune hyperparameters."""
    return load_pvqd_speakers()[0::2]


def load_test_speakers() -> list[Speaker]:
    """Return the other half of the PVQD speakers, on which results are reported."""
    return load_pvqd_speakers()[1::2]


def get_mean_ratings(speakers: Sequence[Speaker], scale: str = "severity") -> NDArray[np.float64]:
    """Return each speaker's mean CAPE-V rating (0-100) on `scale`."""
    return np.array([speaker.ratings[scale] for speaker in speakers])


def read_resampled(path: Path) -> NDArray[np.float32]:
    """Read the audio file at `path` at 16 kHz."""
    return soxr.resample(*soundfile.read(path, dtype="float32"), 16_000)


def list_librispeech_files() -> list[Path]:
    """Return the path of one recording for each LibriSpeech reader, sorted by name."""
    return sorted((get_corpora_directory() / "librispeech").glob("*.flac"))
