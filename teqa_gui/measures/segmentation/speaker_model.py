"""The bundled model that scores whether phrases are in another voice than the rest of a take."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from teqa_gui.assets import MODELS
from teqa_gui.measures.segmentation.phrases import Phrases
from teqa_gui.measures.segmentation.voice_encoder import normalize_rows

type Array = NDArray[np.floating]

WEIGHTS_PATH = MODELS / "speakers" / "weights.npz"

POSSIBLE, LIKELY, CERTAIN = 0.4, 0.8, 0.95
"""The thresholds on a phrase's score."""

_MAX_RUN_LENGTH = 6  # phrases
_MIN_RUN_SECONDS, _MIN_REFERENCE_SECONDS = 0.4, 1.5


@dataclass(frozen=True, eq=False)
class SpeakerModel:
    """Two transforms that whiten the variation within a speaker, and a one-layer perceptron."""

    embedding_transform: Array
    spectrum_transform: Array
    hidden_weights: Array
    hidden_biases: Array
    output_weights: Array
    output_bias: Array

    def score_phrases(self, phrases: Phrases, is_reference: NDArray[np.bool_]) -> Array:
        """Return the probability that each phrase's speaker is not that of the reference phrases.

        Every run of consecutive phrases is scored, and a phrase gets the score of its best run.
        """
        runs, inputs = describe_runs(
            phrases, is_reference, self.embedding_transform, self.spectrum_transform
        )
        hidden = (np.einsum("ri,ih->rh", inputs, self.hidden_weights) + self.hidden_biases).clip(0)
        probabilities = expit((hidden * self.output_weights).sum(axis=1) + self.output_bias)
        scores = np.zeros(len(is_reference))
        for (start, stop), probability in zip(runs, probabilities, strict=True):
            scores[start:stop] = scores[start:stop].clip(min=probability)
        return scores


@cache
def load_speaker_model() -> SpeakerModel:
    """Load the bundled model, once."""
    with np.load(WEIGHTS_PATH) as arrays:
        return SpeakerModel(**arrays)


def describe_runs(
    phrases: Phrases,
    is_reference: NDArray[np.bool_],
    embedding_transform: Array,
    spectrum_transform: Array,
) -> tuple[NDArray[np.intp], Array]:
    """Return the phrase ranges, shape (runs, 2), and how each differs from the other references.

    A run holds at most half of the reference speech, so the reference speaker is the majority.
    """
    durations, count = phrases.durations, len(is_reference)
    weights = durations * is_reference
    starts, offsets = np.indices((count, _MAX_RUN_LENGTH)).reshape(2, -1)
    runs = np.column_stack([starts, starts + offsets + 1])[starts + offsets < count]

    def sum_runs(values: Array) -> Array:
        sums = np.cumulative_sum(values, axis=0, include_initial=True)
        return sums[runs[:, 1]] - sums[runs[:, 0]]

    runs = runs[
        (sum_runs(durations) >= _MIN_RUN_SECONDS)
        & (sum_runs(weights) <= min(weights.sum() / 2, weights.sum() - _MIN_REFERENCE_SECONDS))
    ]
    seconds, reference_seconds = sum_runs(durations), weights.sum() - sum_runs(weights)

    def average_runs(values: Array) -> tuple[Array, Array]:
        """Return the means of `values` (phrases, n) over each run and over its reference."""
        weighted = values * weights[:, None]
        return (
            sum_runs(values * durations[:, None]) / seconds[:, None],
            (weighted.sum(axis=0) - sum_runs(weighted)) / reference_seconds[:, None],
        )

    columns = [np.log(seconds), np.log(reference_seconds.clip(max=20)), np.diff(runs)[:, 0]]
    edges = [runs[:, 0], runs[:, 1] - 1]
    members = np.minimum(runs[:, :1] + np.arange(_MAX_RUN_LENGTH), runs[:, 1:] - 1)
    for vectors in (
        phrases.embeddings,
        np.einsum("pi,io->po", phrases.embeddings, embedding_transform),
        np.einsum("pi,io->po", phrases.spectra, spectrum_transform),
    ):
        mean, reference = average_runs(vectors)
        squares, reference_squares = average_runs((vectors**2).sum(axis=1, keepdims=True))
        distance = np.linalg.norm(mean - reference, axis=1)
        spread = (squares[:, 0] - (mean**2).sum(axis=1)).clip(0) ** 0.5
        reference_spread = (reference_squares[:, 0] - (reference**2).sum(axis=1)).clip(0) ** 0.5
        # From 0 at the reference's mean to 1 at the run's: a low value reveals a mixed run.
        axis = (mean - reference) / (distance**2 + 1e-9)[:, None]
        positions = np.einsum("rmi,ri->rm", vectors[members] - reference[:, None], axis)
        columns += [distance, spread, reference_spread, positions.min(axis=1)]
        columns += [positions[:, 0], positions[:, -1]]
    mean, reference = map(normalize_rows, average_runs(phrases.embeddings))
    columns += [(mean * reference).sum(axis=1), *(np.log(durations[edge]) for edge in edges)]
    mean, reference = average_runs(phrases.cues)
    deviations = (average_runs(phrases.cues**2)[1] - reference**2).clip(0) ** 0.5
    nearest = np.abs(phrases.cues[members] - reference[:, None]).min(axis=1)
    cues = [mean - reference, np.abs(mean - reference), nearest, deviations, reference[:, 1:]]
    return runs, np.column_stack([*columns, *cues])
