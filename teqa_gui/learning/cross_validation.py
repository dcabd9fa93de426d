"""Cross-validation with disjoint training and test speakers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from teqa_gui.errors import TeqaError
from teqa_gui.measures.features.sequential_model import Array, SequentialModel

FOLD_COUNT = 7
_BLOCK_ROWS = 256

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Feature `rows` (n_takes, n_features), with a target and a speaker label for each take."""

    feature_names: tuple[str, ...]
    rows: NDArray[np.float64]
    targets: NDArray[np.float64]
    speakers: NDArray[np.str_]

    def __getitem__(self, mask: Mask) -> Dataset:
        return Dataset(self.feature_names, self.rows[mask], self.targets[mask], self.speakers[mask])

    def select_features(self, names: tuple[str, ...]) -> Dataset:
        """Return the same takes with only the feature columns in `names`."""
        columns = [self.feature_names.index(name) for name in names]
        return Dataset(names, self.rows[:, columns], self.targets, self.speakers)

    def compute_squared_error(self, model: SequentialModel) -> float:
        """Return the sum of the squared errors of `model` over all takes."""
        return float(np.sum((predict_dataset(model, self) - self.targets) ** 2))


def predict_in_blocks(predict: Callable[[Array], Array], rows: Array) -> Array:
    """Return `predict(rows)`, computed on a bounded number of rows at a time.

    Kernel and nearest-neighbor layers allocate arrays of shape (n_rows, n_training_rows).
    """
    blocks = np.split(rows, range(_BLOCK_ROWS, len(rows), _BLOCK_ROWS))
    return np.concatenate([predict(block) for block in blocks])


def predict_dataset(model: SequentialModel, dataset: Dataset) -> Array:
    """Return the score of `model` for each take of `dataset`."""
    return predict_in_blocks(lambda rows: model.predict(rows, dataset.feature_names), dataset.rows)


def make_speaker_folds(
    speakers: NDArray[np.str_], *, fold_count: int = FOLD_COUNT, seed: int = 0
) -> list[Mask]:
    """Return `fold_count` test masks, assigning whole speakers to folds at random."""
    labels, speaker_indices = np.unique(speakers, return_inverse=True)
    if len(labels) < fold_count:
        raise TeqaError(f"Validation needs at least {fold_count} speakers, not {len(labels)}.")
    fold_indices = (
        np.random.default_rng(seed).permutation(len(labels))[speaker_indices] % fold_count
    )
    return [fold_indices == fold for fold in range(fold_count)]
