"""The unsupervised mapping from a feature vector to the embedding that a head reads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from teqa_gui.measures.listener.head import FloatArray


@dataclass(frozen=True, eq=False)
class Embedder:
    """Normalizes feature vectors and appends quadratic terms. The fields are .npz keys."""

    centre: FloatArray
    gains: FloatArray
    offsets: FloatArray
    weights: FloatArray
    axes: FloatArray
    """One row per principal axis of variation among voices and rooms, stored as float16."""

    def __call__(self, feature_vectors: FloatArray) -> FloatArray:
        """Return the normalized features, then the pairwise products of their `axes` projections.

        The products let a linear head compensate for a room differently for mild and severe voices.
        """
        units = self.normalize_features(feature_vectors)
        projections = units @ self._axes.T
        first, second = np.triu_indices(len(self.axes))
        return np.concatenate([units, projections[..., first] * projections[..., second]], axis=-1)

    def normalize_features(self, feature_vectors: FloatArray) -> FloatArray:
        """Center, compress and weight `feature_vectors`, shape (..., features)."""
        # arcsinh keeps the few voices with extreme activations from dominating.
        return (
            np.arcsinh((feature_vectors - self.centre) * self.gains) - self.offsets
        ) * self.weights

    @cached_property
    def _axes(self) -> FloatArray:
        return self.axes.astype(np.float32)
