"""The speech and the vowels for leave-one-site-out validation and for the vowel head."""

from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from models.corpora import Speaker, list_librispeech_files
from models.feature_model_training import map_with_progress
from models.listener import augmentation, dataset
from models.listener.dataset import ListenerDataset, Rows, Variants
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.measures.excerpt import Excerpt
from teqa_gui.measures.listener.encoder import get_encoder_output
from teqa_gui.measures.listener.feature_vector import compute_feature_vector
from teqa_gui.measures.listener.vowel_features import compute_vowel_features
from teqa_gui.measures.measure import Withheld
from teqa_gui.measures.values import Request

_TRAINED_CONDITIONS = (
    augmentation.ROOM_CONDITION,
    augmentation.MICROPHONE_CONDITION,
    augmentation.TELEPHONE_CONDITION,
    augmentation.AAC_CONDITION,
)
STEADINESS_CONDITIONS = (
    augmentation.NOISE_CONDITION,
    augmentation.MEASURED_ROOM_CONDITION,
    *_TRAINED_CONDITIONS,
)
# Takes that only serve evaluation are made for every third speaker.
_EVALUATION_STRIDE = 3
# The speech heads only serve validation, so they get fewer copies and readers than the bundled one.
_SPEECH_COPY_COUNT = 2


def build_site_datasets(speakers: Sequence[Speaker]) -> tuple[ListenerDataset, ListenerDataset]:
    """Return the speech of `speakers` and of the LibriSpeech voices, and the speakers' vowels.

    A speaker's speech and vowel share the room, noise and microphone of each condition.
    """
    jobs = [(speaker, not index % _EVALUATION_STRIDE) for index, speaker in enumerate(speakers)]
    speech_rows = map_with_progress(_extract_speech_rows, jobs)
    reader_paths = [path for index, path in enumerate(list_librispeech_files()) if index % 5 < 2]
    reader_rows = map_with_progress(_extract_reader_rows, reader_paths)
    vowel_rows = map_with_progress(_extract_vowel_rows, jobs)
    return dataset.build_dataset(speech_rows + reader_rows), dataset.build_dataset(vowel_rows)


def _extract_speech_rows(job: tuple[Speaker, bool]) -> Rows:
    speaker, is_evaluated = job
    take = read_audio(speaker.speech)
    sentences = dataset.slice_sentences(speaker.id, take).values() if is_evaluated else ()
    variants = chain(
        _iter_variants(take, job, copy_count=_SPEECH_COPY_COUNT),
        (("sentence", sentence) for sentence in sentences),
    )
    return _extract_rows(speaker.id, variants, _encode_speech)


def _extract_reader_rows(path: Path) -> Rows:
    voices = dataset.iter_reader_voices(path)
    return [row for voice in voices for row in _extract_rows(*voice, _encode_speech)]


def _extract_vowel_rows(job: tuple[Speaker, bool]) -> Rows:
    """Return the rows of the speaker's vowel, or none if the original is absent or too short."""
    speaker, _ = job
    if speaker.vowel is None:
        return []
    vowel = read_audio(speaker.vowel)
    variants = _iter_variants(vowel, job, copy_count=dataset.AUGMENTED_COPY_COUNT)
    rows = _extract_rows(speaker.id, variants, _encode_vowel)
    return rows if rows and rows[0][1] == "as recorded" else []


def _iter_variants(take: Recording, job: tuple[Speaker, bool], *, copy_count: int) -> Variants:
    speaker, is_evaluated = job
    seed = dataset.derive_seed(speaker.id)
    yield from dataset.iter_training_variants(take, seed, copy_count=copy_count)
    transforms = augmentation.ROBUSTNESS_CONDITIONS | {
        augmentation.MEASURED_ROOM_CONDITION: augmentation.apply_measured_room
    }
    for condition in STEADINESS_CONDITIONS if is_evaluated else _TRAINED_CONDITIONS:
        yield condition, transforms[condition](take, seed=seed)


def _extract_rows(
    speaker_id: str,
    variants: Variants,
    encode: Callable[[Excerpt], tuple[float, NDArray[np.float32]]],
) -> Rows:
    """Encode each variant that is long enough. The corpora's files are already trimmed."""
    rows = []
    for condition, take in variants:
        try:
            seconds, features = encode(Excerpt(take, (0, take.duration), Request()))
        except Withheld:
            continue
        rows.append((speaker_id, condition, seconds, features))
    return rows


def _encode_speech(excerpt: Excerpt) -> tuple[float, NDArray[np.float32]]:
    return get_encoder_output(excerpt).speech_seconds, compute_feature_vector(excerpt)


def _encode_vowel(excerpt: Excerpt) -> tuple[float, NDArray[np.float32]]:
    return excerpt.duration, compute_vowel_features(excerpt)
