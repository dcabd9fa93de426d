"""Training of Ali's network on degraded copies of clean speech, with synthetic labels."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from models.corpora import list_librispeech_files, load_pvqd_speakers, load_test_speakers
from models.feature_model_training import (
    build_pvqd_dataset,
    map_with_progress,
    save_bundled_model,
    summarize_agreement,
)
from models.mlp_training import fit_mlp
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.degrade import Samples
from teqa_gui.dsp.hasqi import HasqiReference
from teqa_gui.learning.cross_validation import Dataset, make_speaker_folds
from teqa_gui.measures.excerpt import Excerpt
from teqa_gui.measures.features.feature_vector import FEATURE_NAMES, compute_named_features
from teqa_gui.measures.values import Request

LabeledFeatures = tuple[NDArray[np.float64], float]
"""The feature vector and the label of one degraded copy."""

SNR_LEVELS_DB = range(-5, 36)
WEIGHT_DECAYS = (3, 10, 30, 100, 300)


def extract_untrimmed_features(copy: Recording) -> NDArray[np.float64]:
    """Return the features of all of `copy`. Span selection would reject the noisiest copies."""
    return compute_named_features(Excerpt(copy, (0, copy.duration), Request()))


def build_synthetic_dataset(
    make_copies: Callable[[Path], list[LabeledFeatures]], *, max_readers: int | None = None
) -> Dataset:
    """Build a dataset by applying `make_copies` to each LibriSpeech recording."""
    readers = list_librispeech_files()[:max_readers]
    copies = map_with_progress(make_copies, readers)
    rows, labels = zip(*(copy for reader_copies in copies for copy in reader_copies), strict=True)
    speakers = np.repeat(
        [reader.stem for reader in readers], [len(reader_copies) for reader_copies in copies]
    )
    return Dataset(FEATURE_NAMES, np.array(rows), np.array(labels), speakers)


def make_noisy_copies(add_noise: Callable[..., Samples], reader: Path) -> list[LabeledFeatures]:
    """Return the recording `reader` at 41 SNRs, each labeled by HASQI against the original."""
    clean = read_audio(reader)
    reference = HasqiReference(clean.samples, clean.rate)
    copies = (
        add_noise(clean.samples, clean.rate, level=level, seed=100 * int(reader.stem) + step)
        for step, level in enumerate(SNR_LEVELS_DB)
    )
    return [
        (extract_untrimmed_features(Recording(copy, clean.rate)), reference.compute_score(copy))
        for copy in copies
    ]


def build_network_model(
    name: str, dataset: Dataset, *, tuning_dataset: Dataset | None = None
) -> None:
    """Train on 70% of the readers, report on another 15%, and save the model as `name`.

    The weight decay is selected on the remaining 15%, or on `tuning_dataset` if given.
    """
    folds = make_speaker_folds(dataset.speakers, fold_count=20)
    training, validation, test = (
        dataset[np.any(subset, axis=0)] for subset in np.split(folds, [14, 17])
    )
    fits = {decay: fit_mlp(training, weight_decay=decay) for decay in WEIGHT_DECAYS}
    decay = min(
        fits, key=lambda decay: (tuning_dataset or validation).compute_squared_error(fits[decay])
    )
    model = fits[decay]

    print(f"Weight decay {decay}")
    pvqd_dataset = build_pvqd_dataset(load_pvqd_speakers())
    pvqd_test = pvqd_dataset[
        np.isin(pvqd_dataset.speakers, [speaker.id for speaker in load_test_speakers()])
    ]

    def evaluate_model(subset: Dataset) -> dict[str, float]:
        return summarize_agreement(model.predict(subset.rows, FEATURE_NAMES), subset)

    pvqd_table = {
        "test": {"label": "Test half", **evaluate_model(pvqd_test)},
        "all": {"label": "All", **evaluate_model(pvqd_dataset)},
    }
    metrics = {"synthetic": {"test": evaluate_model(test)}, "pvqd": pvqd_table}
    save_bundled_model(name, model, metrics)
