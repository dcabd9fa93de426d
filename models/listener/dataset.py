"""The listener model's training and evaluation data, preprocessed as in the application."""

import csv
import zlib
from collections.abc import Iterable, Iterator
from copy import replace
from dataclasses import dataclass, fields
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from models.corpora import (
    Speaker,
    get_corpora_directory,
    list_librispeech_files,
    load_pvqd_speakers,
)
from models.feature_model_training import map_with_progress
from models.listener import non_speech_synthesis
from models.listener.augmentation import (
    ROBUSTNESS_CONDITIONS,
    augment_recording,
    change_speed,
    transcode_aac,
)
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.simulator import simulate
from teqa_gui.errors import TeqaError
from teqa_gui.measures.analysis import prepare
from teqa_gui.measures.listener.encoder import get_encoder_output
from teqa_gui.measures.listener.feature_vector import compute_feature_vector
from teqa_gui.measures.measure import Withheld
from teqa_gui.measures.values import Request

AUGMENTED_COPY_COUNT = 8
SENTENCE_HALVES = {"first half": ("blue", "hard", "away"), "second half": ("egg", "lemon", "peter")}
SIMULATED_SEVERITIES = (25, 50, 75, 100)
MAX_HEALTHY_SEVERITY = 15

Variants = Iterator[tuple[str, Recording]]
Rows = list[tuple[str, str, float, NDArray[np.float32]]]


@dataclass(frozen=True, eq=False)
class ListenerDataset:
    """The speaker id, condition, speech duration (s) and feature vector of each take."""

    speaker_ids: NDArray[np.str_]
    conditions: NDArray[np.str_]
    durations: NDArray[np.float64]
    features: NDArray[np.float32]

    def __getitem__(self, mask: NDArray[np.bool_]) -> ListenerDataset:
        return ListenerDataset(*(getattr(self, field.name)[mask] for field in fields(self)))

    def select_conditions(self, *conditions: str) -> ListenerDataset:
        """Return the takes whose condition is one of `conditions`."""
        return self[np.isin(self.conditions, conditions)]

    def relabel_as_original(self, condition: str) -> ListenerDataset:
        """Return the takes of `condition`, relabeled as the originals that the clinicians rated."""
        selected = self.select_conditions(condition)
        return replace(selected, conditions=np.full(len(selected.conditions), "as recorded"))

    def __add__(self, other: ListenerDataset) -> ListenerDataset:
        names = [field.name for field in fields(self)]
        return ListenerDataset(
            *(np.concatenate([getattr(self, n), getattr(other, n)]) for n in names)
        )


def build_rated_dataset(speakers: list[Speaker] | None = None) -> ListenerDataset:
    """Return all variants of the takes of `speakers`, by default every PVQD speaker."""
    return build_dataset(map_with_progress(_extract_speaker_rows, speakers or load_pvqd_speakers()))


def build_reader_dataset() -> ListenerDataset:
    """Return the LibriSpeech takes.

    Each simulated voice has its own id, such as "reader 19/te 50".
    """
    return build_dataset(map_with_progress(_extract_reader_rows, list_librispeech_files()))


def build_non_speech_dataset() -> ListenerDataset:
    """Return synthetic tones, noises and music."""
    return build_dataset(map_with_progress(_extract_non_speech_rows, range(150)))


def build_rainbow_dataset() -> ListenerDataset:
    """Return Rainbow Passage readings and their simulated disorders, for evaluation only."""
    return build_dataset(
        map_with_progress(
            _extract_rainbow_rows, sorted((get_corpora_directory() / "rainbow").glob("*.flac"))
        )
    )


def _extract_speaker_rows(speaker: Speaker) -> Rows:
    return _extract_rows(speaker.id, _iter_speaker_variants(speaker))


def slice_sentences(speaker_id: str, take: Recording) -> dict[str, Recording]:
    """Return the sentences of a PVQD speaker's `take`, by name."""
    with (get_corpora_directory() / "pvqd" / "sentences.csv").open(
        newline="", encoding="utf-8"
    ) as table:
        return {
            row["sentence"]: take.slice_interval(float(row["start"]), float(row["end"]))
            for row in csv.DictReader(table)
            if row["speaker"] == speaker_id
        }


def _iter_speaker_variants(speaker: Speaker) -> Variants:
    take, seed = read_audio(speaker.speech), derive_seed(speaker.id)
    yield from iter_training_variants(take, seed, copy_count=AUGMENTED_COPY_COUNT)
    for name, transform in ROBUSTNESS_CONDITIONS.items():
        yield name, transform(take, seed=seed)
    sentences = slice_sentences(speaker.id, take)
    yield from (("sentence", sentence) for sentence in sentences.values())
    for half, names in SENTENCE_HALVES.items():
        parts = [sentences[name].samples for name in names if name in sentences]
        yield half, Recording(np.concatenate(parts), take.rate)
    if speaker.ratings["severity"] < MAX_HEALTHY_SEVERITY:
        yield from _iter_simulated_variants(take, seed, [SIMULATED_SEVERITIES[seed % 4]])
    if speaker.vowel:
        vowel = read_audio(speaker.vowel)
        yield "vowel", vowel
        yield "vowel", augment_recording(vowel, seed=seed)


def iter_reader_voices(path: Path) -> Iterator[tuple[str, Variants]]:
    """Yield the id and variants of the reader in `path`, then of each voice simulated from it."""
    take, seed = read_audio(path), derive_seed(path.stem)
    # AAC replaces weak harmonics with noise, much as the simulator does.
    transcoded = transcode_aac(take.samples, take.rate, bit_rate=(16 + seed % 24) * 1000)
    yield (
        f"reader {path.stem}",
        chain(
            iter_training_variants(take, seed, copy_count=2),
            [("copy", Recording(transcoded, take.rate))],
        ),
    )
    whisper = Recording(simulate(take.samples, take.rate, severity=0, breath=1), take.rate)
    severities = [SIMULATED_SEVERITIES[seed % 4]]
    for condition, voice in (
        *_iter_simulated_variants(take, seed, severities),
        ("whisper", whisper),
    ):
        yield f"reader {path.stem}/{condition}", iter_training_variants(voice, seed, copy_count=1)


def _extract_reader_rows(path: Path) -> Rows:
    return [row for voice in iter_reader_voices(path) for row in _extract_rows(*voice)]


def _extract_rainbow_rows(path: Path) -> Rows:
    take = read_audio(path)
    variants = _iter_simulated_variants(take, derive_seed(path.stem), SIMULATED_SEVERITIES)
    return _extract_rows(path.stem, [("as recorded", take), *variants])


def _extract_non_speech_rows(index: int) -> Rows:
    def iter_variants() -> Variants:
        for condition in non_speech_synthesis.SYNTHESIZERS:
            seed = derive_seed(f"{condition} {index}")
            recording = non_speech_synthesis.synthesize_non_speech(condition, seed=seed)
            yield condition, augment_recording(recording, seed=seed) if index % 2 else recording

    return _extract_rows(f"sounds {index}", iter_variants())


def iter_training_variants(take: Recording, seed: int, *, copy_count: int) -> Variants:
    """Yield `take`, `copy_count` augmented copies, and one speed change per four copies."""
    yield "as recorded", take
    for copy in range(1, copy_count + 1):
        yield "copy", augment_recording(take, seed=seed + copy)
    for speed in (0.92, 1.08)[: copy_count // 4]:
        yield "speed", change_speed(take, speed=speed)


def _iter_simulated_variants(take: Recording, seed: int, severities: Iterable[int]) -> Variants:
    for severity in severities:
        for voice in ("laryngeal", "te"):
            samples = simulate(take.samples, take.rate, severity=severity, seed=seed, voice=voice)
            yield f"{voice} {severity}", Recording(samples, take.rate)


def _extract_rows(speaker_id: str, variants: Iterable[tuple[str, Recording]]) -> Rows:
    """Extract each variant's features, skipping those that the application would withhold."""
    rows = []
    for condition, take in variants:
        try:
            excerpt = prepare(take, Request())
            rows.append(
                (
                    speaker_id,
                    condition,
                    get_encoder_output(excerpt).speech_seconds,
                    compute_feature_vector(excerpt),
                )
            )
        except Withheld, TeqaError:
            continue
    return rows


def build_dataset(parts: Iterable[Rows]) -> ListenerDataset:
    """Return the dataset that holds the rows of all `parts`."""
    return ListenerDataset(*(np.array(column) for column in zip(*chain(*parts), strict=True)))


def derive_seed(name: str) -> int:
    """Return a random seed that depends only on `name`."""
    return zlib.crc32(name.encode())
