"""A sequential model of named features, stored as JSON and evaluated with NumPy.

The layers' field names are keys in stored models and must not change.
"""

import json
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from teqa_gui.errors import TeqaError
from teqa_gui.measures.excerpt import Excerpt
from teqa_gui.measures.features.feature_vector import FEATURE_NAMES, compute_named_features

Array = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class ClippingScaler:
    """Clips each feature to its training range, then standardizes it.

    Far outside that range, an RBF kernel would give the mean score to the most severe voice.
    """

    low: Array
    high: Array
    mean: Array
    sd: Array

    @classmethod
    def from_samples(cls, rows: Array) -> ClippingScaler:
        """Fit the scaler to `rows`, shape (samples, features)."""
        low, high = rows.min(axis=0), rows.max(axis=0)
        return cls(low, high, rows.mean(axis=0), np.where(high > low, rows.std(axis=0), 1))

    def __call__(self, rows: Array) -> Array:
        return (np.clip(rows, self.low, self.high) - self.mean) / self.sd


@dataclass(frozen=True, eq=False)
class Dense:
    """An affine layer: `weights`, shape (inputs, outputs), and one bias per output."""

    weights: Array
    biases: Array

    def __call__(self, rows: Array) -> Array:
        return rows @ self.weights + self.biases


@dataclass(frozen=True, eq=False)
class Tanh(Dense):
    """An affine layer followed by tanh."""

    def __call__(self, rows: Array) -> Array:
        return np.tanh(super().__call__(rows))


@dataclass(frozen=True, eq=False)
class RbfKernel:
    """The Gaussian (RBF) kernel between each row and each of the support `vectors`."""

    vectors: Array
    gamma: float

    def __call__(self, rows: Array) -> Array:
        squared_norms = np.sum(rows**2, axis=1)[:, None] + np.sum(self.vectors**2, axis=1)
        return np.exp(-self.gamma * (squared_norms - 2 * rows @ self.vectors.T))


Layer = ClippingScaler | Dense | RbfKernel
LAYER_TYPES = {"Scaling": ClippingScaler, "Dense": Dense, "Tanh": Tanh, "Gaussian": RbfKernel}
"""Layer classes by the `kind` stored in model files. The keys must not change."""
LAYER_KINDS = {layer_type: kind for kind, layer_type in LAYER_TYPES.items()}


@dataclass(frozen=True, eq=False)
class SequentialModel:
    """A sequence of `layers` that maps the features in `feature_names` to one score."""

    feature_names: tuple[str, ...]
    layers: tuple[Layer, ...]

    def score_excerpt(self, excerpt: Excerpt) -> float:
        """Return the score of `excerpt`. Raises Withheld for too little speech."""
        return float(
            self.predict(
                compute_named_features(excerpt, self.feature_names)[None], self.feature_names
            )[0]
        )

    def predict(self, rows: Array, names: tuple[str, ...]) -> Array:
        """Return one score per row of `rows`, whose columns are the features in `names`."""
        rows = rows[:, [names.index(name) for name in self.feature_names]]
        for layer in self.layers:
            rows = layer(rows)
        return rows.squeeze(axis=1)

    def to_json(self) -> str:
        """Return the contents of a `weights.json` file."""
        layers = [{"kind": LAYER_KINDS[type(layer)], **asdict(layer)} for layer in self.layers]
        return json.dumps(
            {"features": self.feature_names, "layers": layers}, default=np.ndarray.tolist
        )

    @classmethod
    def from_json(cls, text: str) -> SequentialModel:
        """Parse `text`, which is data only.

        Raises TeqaError unless the model has a finite output.
        """
        try:
            data = json.loads(text)
            model = cls(tuple(data["features"]), tuple(map(_deserialize_layer, data["layers"])))
            (prediction,) = model.predict(np.zeros((1, len(FEATURE_NAMES))), FEATURE_NAMES)
            if not np.isfinite(prediction):
                raise ValueError
        except (ValueError, TypeError, LookupError) as error:
            raise TeqaError("The model is damaged, or is not one that TEQA can use.") from error
        return model


def _deserialize_layer(entry: dict[str, object]) -> Layer:
    layer_type = LAYER_TYPES[str(entry["kind"])]
    fields: dict[str, Any] = {
        key: np.array(entry[key], dtype=float) for key in entry if key != "kind"
    }
    return layer_type(**fields)
