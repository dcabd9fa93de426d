"""Shared training code for the models built on Ali's features."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from models.channel_simulation import add_reverberation, simulate_microphone
from models.corpora import Speaker, get_mean_ratings
from models.model_card import Metrics, save_metrics
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.degrade import add_pink_noise
from teqa_gui.errors import TeqaError
from teqa_gui.learning.agreement import compute_agreement
from teqa_gui.learning.cross_validation import Dataset
from teqa_gui.measures.analysis import prepare
from teqa_gui.measures.batch import map_in_processes
from teqa_gui.measures.features.bundled_models import get_weights_path
from teqa_gui.measures.features.feature_vector import FEATURE_NAMES, compute_named_features
from teqa_gui.measures.features.sequential_model import SequentialModel
from teqa_gui.measures.values import Request


def map_with_progress[Item, Output](
    function: Callable[[Item], Output], items: Sequence[Item]
) -> list[Output]:
    """Map `function` over `items` in worker processes, raising the first TeqaError."""
    results = []
    for result in tqdm(map_in_processes(function, items), total=len(items), disable=None):
        if isinstance(result, TeqaError):
            raise result
        results.append(result)
    return results


def simulate_recording_conditions(take: Recording, *, seed: int) -> Recording:
    """Return `take` with random reverberation, pink noise and microphone response."""
    rng = np.random.default_rng(seed)
    rt60, direct_db, snr_db = rng.uniform((0.2, 5, 25), (0.6, 30, 50)).tolist()
    room_seed, noise_seed, microphone_seed = rng.integers(2**31, size=3).tolist()
    samples = add_reverberation(
        take.samples, take.rate, rt60=rt60, direct_db=direct_db, seed=room_seed
    )
    samples = add_pink_noise(samples, take.rate, level=snr_db, seed=noise_seed)
    return Recording(simulate_microphone(samples, take.rate, seed=microphone_seed), take.rate)


def build_pvqd_dataset(speakers: Sequence[Speaker], *, copy_count: int = 0) -> Dataset:
    """Extract features from the `speakers`' sentences, with mean severity as the target.

    The original takes come first, then `copy_count` rounds in simulated recording conditions.
    """
    repeated = list(speakers) * (1 + copy_count)
    jobs = [
        (speaker.speech, None if index < len(speakers) else index)
        for index, speaker in enumerate(repeated)
    ]
    ids = np.array([speaker.id for speaker in repeated])
    return Dataset(
        FEATURE_NAMES,
        np.array(map_with_progress(_extract_file_features, jobs)),
        get_mean_ratings(repeated),
        ids,
    )


def summarize_agreement(scores: NDArray[np.float64], dataset: Dataset) -> dict[str, float]:
    """Return the correlations and RMSE of `scores` against the targets of `dataset`, by field."""
    result = compute_agreement(scores, dataset.targets, dataset.speakers.tolist())
    low, high = result.pearson.interval
    return {
        "speaker_count": len(set(dataset.speakers)),
        "pearson": result.pearson.value,
        "pearson_low": low,
        "pearson_high": high,
        "spearman": result.spearman.value,
        "rmse": result.unmapped_rmse.value,
        "sigmoid_rmse": result.rmse.value,
    }


def save_bundled_model(name: str, model: SequentialModel, metrics: Metrics) -> None:
    """Write the weights and metrics of the bundled model `name`, and update its card."""
    get_weights_path(name).write_text(model.to_json() + "\n", encoding="utf-8")
    save_metrics(get_weights_path(name).parent, metrics)
    layers = " > ".join(type(layer).__name__ for layer in model.layers)
    print(
        f"Wrote {name}: {layers}, on {len(model.feature_names)} features: "
        f"{', '.join(model.feature_names)}"
    )


def _extract_file_features(job: tuple[Path, int | None]) -> NDArray[np.float64]:
    path, seed = job
    take = read_audio(path)
    return compute_named_features(
        prepare(take if seed is None else simulate_recording_conditions(take, seed=seed), Request())
    )
