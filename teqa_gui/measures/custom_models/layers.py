"""The layers of a custom model, evaluated with NumPy. Levels are numbered from 0.

Field names are keys in `.teqa-model` files and must not change.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from teqa_gui.measures.features.sequential_model import (
    LAYER_TYPES,
    Array,
    ClippingScaler,
    Dense,
    RbfKernel,
    Tanh,
)
from teqa_gui.measures.listener.head import convert_logits_to_ratings


@dataclass(frozen=True, eq=False)
class ColumnSelector:
    """Selects the columns whose indices are in `kept`."""

    kept: Array

    def __call__(self, rows: Array) -> Array:
        return rows[:, self.kept.astype(np.intp)]


@dataclass(frozen=True, eq=False)
class RatingScaleMapper:
    """Maps the listener head's logit to a rating between the two `ends` of a scale."""

    ends: Array

    def __call__(self, rows: Array) -> Array:
        return np.interp(convert_logits_to_ratings(rows), (0, 100), self.ends)


@dataclass(frozen=True, eq=False)
class KnnClassifier:
    """Predicts the modal level of the `count` nearest `vectors`. Ties go to the nearest."""

    vectors: Array
    levels: Array
    count: Array

    def __call__(self, rows: Array) -> Array:
        distances = np.sum(self.vectors**2, axis=1) - 2 * rows @ self.vectors.T
        return _take_majority_vote(self.levels[np.argsort(distances, axis=1)[:, : int(self.count)]])


@dataclass(frozen=True, eq=False)
class OneVsOneVoter:
    """Predicts the level with most wins.

    The input has a column per pair, positive for the first.
    """

    levels: Array

    def __call__(self, rows: Array) -> Array:
        if len(self.levels) * (len(self.levels) - 1) != 2 * rows.shape[1]:
            raise ValueError(
                f"rows must have one column per pair of {len(self.levels)} levels, "
                f"got {rows.shape[1]} columns."
            )
        first, second = np.transpose(list(combinations(self.levels, 2)))
        return _take_majority_vote(np.sort(np.where(rows > 0, first, second), axis=1))


@dataclass(frozen=True, eq=False)
class RandomForest:
    """Predicts the level that most trees vote for. All fields but `roots` have one value per node.

    A row moves to `right` if its value in the node's column exceeds the threshold, and otherwise to
    the next node. A leaf's `right` is its own index.
    """

    roots: Array
    columns: Array
    thresholds: Array
    right: Array
    levels: Array

    def __post_init__(self) -> None:
        if np.any(self.right < np.arange(len(self.right))) or np.any(self.roots < 0):
            raise ValueError("right[i] must be >= i and roots >= 0, or a tree may have a cycle.")

    def __call__(self, rows: Array) -> Array:
        columns, right = self.columns.astype(np.intp), self.right.astype(np.intp)
        values = rows.astype(np.float32)  # the precision in which the trees were trained
        nodes = np.tile(self.roots.astype(np.intp), (len(rows), 1))
        while (is_internal := right[nodes] != nodes).any():
            is_above = np.take_along_axis(values, columns[nodes], axis=1) > self.thresholds[nodes]
            nodes = np.where(is_above | ~is_internal, right[nodes], nodes + 1)
        return _take_majority_vote(np.sort(self.levels[nodes], axis=1))


Layer = (
    ClippingScaler
    | Dense
    | Tanh
    | RbfKernel
    | ColumnSelector
    | RatingScaleMapper
    | KnnClassifier
    | OneVsOneVoter
    | RandomForest
)
CUSTOM_LAYER_TYPES = LAYER_TYPES | {
    "Columns": ColumnSelector,
    "Line": RatingScaleMapper,
    "Neighbours": KnnClassifier,
    "Duels": OneVsOneVoter,
    "Forest": RandomForest,
}
"""Layer classes by the `kind` stored in `.teqa-model` files. The keys must not change."""


def run_layers(layers: Sequence[Layer], rows: NDArray[np.floating]) -> Array:
    """Return one prediction per row of `rows`, shape (samples, features)."""
    values = rows.astype(np.float64, copy=False)
    for layer in layers:
        values = layer(values)
    return values.squeeze(axis=1)


def _take_majority_vote(votes: Array) -> Array:
    """Return each row's most frequent vote, as a column. Ties go to the first."""
    vote_counts = sum(
        (votes == level) * np.sum(votes == level, axis=1)[:, None] for level in np.unique(votes)
    )
    return np.take_along_axis(votes, np.argmax(vote_counts, axis=1)[:, None], axis=1)
