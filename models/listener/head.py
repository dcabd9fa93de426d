"""Fitting of the head: ridge regression with a sigmoid link and an invariance penalty.

In addition to the L2 penalty, differences between the outputs for two takes of one speaker are
penalized. Features far outnumber takes, so the problem is solved in its dual form.
"""

from collections.abc import Iterator, Mapping
from copy import replace
from dataclasses import dataclass

import numpy as np
import scipy.linalg
import scipy.sparse
from numpy.typing import NDArray

from models.listener.augmentation import (
    AAC_CONDITION,
    MICROPHONE_CONDITION,
    ROOM_CONDITION,
    TELEPHONE_CONDITION,
)
from models.listener.dataset import ListenerDataset
from models.listener.embedder import build_feature_weightings
from models.listener.regression import (
    FloatArray,
    RidgeFitResult,
    RidgeHyperparameters,
    fit_kernel_ridge,
)
from teqa_gui.measures.listener.embedder import Embedder
from teqa_gui.measures.listener.head import SCALES, RegressionHead

TRAINING_CONDITIONS = (
    "as recorded",
    "copy",
    "speed",
    ROOM_CONDITION,
    MICROPHONE_CONDITION,
    TELEPHONE_CONDITION,
    AAC_CONDITION,
)


@dataclass(frozen=True)
class Hyperparameters:
    """The penalties for one rating scale."""

    invariance_penalties: tuple[float, ...]
    """For each of `TRAINING_CONDITIONS`, the penalty on a take's deviation from its speaker mean.
    """
    ridges: tuple[float, ...]
    site_bias_variances: tuple[float, ...] = (0, 0.05, 0.2)

    @property
    def grid(self) -> list[RidgeHyperparameters]:
        """The ridge candidates, among which the selection uses only training speakers."""
        return [
            RidgeHyperparameters(ridge, bias)
            for ridge in self.ridges
            for bias in self.site_bias_variances
        ]


_DEFAULT_HYPERPARAMETERS = Hyperparameters(
    (0.1, 0.1, 0.5, 0.1, 0.1, 0.1, 0.1), ridges=(0.05, 0.1, 0.2)
)
# Severity is tracked across visits, so it trades a little accuracy for repeatability.
_SEVERITY_HYPERPARAMETERS = Hyperparameters((0.3, 0.45, 3, 2, 20, 20, 1), ridges=(0.1, 0.15, 0.2))
HYPERPARAMETERS_BY_SCALE = dict.fromkeys(SCALES, _DEFAULT_HYPERPARAMETERS) | {
    "severity": _SEVERITY_HYPERPARAMETERS
}
VOWEL_HYPERPARAMETERS = dict.fromkeys(
    SCALES, replace(_SEVERITY_HYPERPARAMETERS, site_bias_variances=(0,))
)

# Weights in a speaker's mean: the rated original outweighs each augmented copy.
_CONDITION_WEIGHTS = {"as recorded": 6.0, "copy": 1.0}

Label = Mapping[str, tuple[float, float]]
"""(rating, sample weight) for a subset of the scales. A panel's rating has weight 1."""


class Trainer:
    """Fits heads to subsets of a dataset's speakers, reusing the Gram matrices.

    Each fit selects one of `weightings`, which defaults to the speech head's. A head has one output
    for each key of `hyperparameters`.
    """

    def __init__(
        self,
        dataset: ListenerDataset,
        embedder: Embedder,
        weightings: Mapping[str, NDArray[np.float32]] | None = None,
        hyperparameters: Mapping[str, Hyperparameters] = HYPERPARAMETERS_BY_SCALE,
    ) -> None:
        dataset = dataset.select_conditions(*TRAINING_CONDITIONS)
        self._speaker_ids, self._conditions = dataset.speaker_ids, dataset.conditions
        self.embedder, self._hyperparameters = embedder, hyperparameters
        self._rows = embedder(dataset.features)
        self._weightings = weightings or build_feature_weightings(self._rows.shape[1])
        weighted = (
            self._rows.compress(weighting != 0, axis=1) * weighting[weighting != 0]
            for weighting in self._weightings.values()
        )
        self._gram_matrices = dict(
            zip(self._weightings, (rows @ rows.T for rows in weighted), strict=True)
        )

    def fit(self, labels: Mapping[str, Label], sites: Mapping[str, str]) -> RegressionHead:
        """Fit a head to the speakers in `labels`. `sites` maps each rated speaker to a site."""
        fits = {name: list(self._iter_scale_fits(name, labels, sites)) for name in self._weightings}
        weights, biases = [], []
        for scale in range(len(self._hyperparameters)):
            best = min(fits, key=lambda name: fits[name][scale].validation_mse)
            fit = fits[best][scale]
            weights.append(fit.duals.astype(np.float32) @ self._rows * self._weightings[best] ** 2)
            biases.append(fit.bias)
        return RegressionHead(np.array(weights), np.array(biases))

    def _iter_scale_fits(
        self, weighting: str, labels: Mapping[str, Label], sites: Mapping[str, str]
    ) -> Iterator[RidgeFitResult]:
        """Yield each scale's best fit, with a dual coefficient for each take."""
        included = np.flatnonzero(np.isin(self._speaker_ids, list(labels)))
        conditions, gram = (
            self._conditions[included],
            self._gram_matrices[weighting][included][:, included],
        )
        speaker_ids, speaker_indices = np.unique(self._speaker_ids[included], return_inverse=True)
        take_weights = np.array(
            [_CONDITION_WEIGHTS.get(condition, 0.0) for condition in conditions]
        )
        take_weights /= np.bincount(speaker_indices, take_weights)[speaker_indices]
        takes = np.arange(len(included))
        means = scipy.sparse.csr_array((take_weights, (speaker_indices, takes)), dtype=np.float32)
        shifts = scipy.sparse.eye_array(len(included), dtype=np.float32) - means[speaker_indices]
        speaker_sites = np.array([sites.get(speaker_id, "") for speaker_id in speaker_ids])
        adjusted = {}
        for parameters in set(self._hyperparameters.values()):
            penalties = np.array(
                [
                    parameters.invariance_penalties[TRAINING_CONDITIONS.index(condition)]
                    for condition in conditions
                ]
            )
            adjusted[parameters] = _apply_invariance_penalty(gram, means, shifts, penalties)

        for scale, parameters in self._hyperparameters.items():
            labeled = np.flatnonzero([scale in labels[speaker_id] for speaker_id in speaker_ids])
            ratings, sample_weights = np.array(
                [labels[speaker_id][scale] for speaker_id in speaker_ids[labeled]]
            ).T
            speakers, kernel = adjusted[parameters]
            problem = kernel[labeled][:, labeled], ratings, sample_weights, speaker_sites[labeled]
            fits = (fit_kernel_ridge(*problem, candidate) for candidate in parameters.grid)
            best, take_duals = (
                min(fits, key=lambda fit: fit.validation_mse),
                np.zeros(len(self._rows)),
            )
            take_duals[included] = best.duals @ speakers[labeled]
            yield replace(best, duals=take_duals)


def _apply_invariance_penalty(
    gram: NDArray[np.float32],
    means: scipy.sparse.csr_array,
    shifts: scipy.sparse.csr_array,
    penalties: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    """Return the speaker means with `shifts` regressed out, as weights on takes, and their kernel.

    By the Woodbury identity, this change of kernel is equivalent to the penalty on `shifts`.
    """
    shifted = (shifts @ gram).T.copy()
    shift_gram = shifts @ shifted
    shift_gram[np.diag_indices_from(shift_gram)] += 1 / penalties
    explained = scipy.linalg.cho_solve(scipy.linalg.cho_factor(shift_gram), (means @ shifted).T)
    mixtures = means.toarray() - (shifts.T @ explained).T
    return mixtures, (mixtures @ (means @ gram).T).astype(np.float64)
