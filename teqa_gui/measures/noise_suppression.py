"""Detection of noise suppression in connected speech. See models/noise_suppression/card.md."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from teqa_gui.assets import MODELS
from teqa_gui.dsp.suppression_features import RATE, compute_suppression_features

WEIGHTS_PATH = MODELS / "noise_suppression" / "weights.npz"
MIN_SECONDS = 3
_MAX_SECONDS = 20


@dataclass(frozen=True, eq=False)
class SuppressionDetector:
    """A perceptron with one ReLU layer. `output_bias` includes the decision threshold."""

    hidden_weights: NDArray[np.floating]
    hidden_biases: NDArray[np.floating]
    output_weights: NDArray[np.floating]
    output_bias: NDArray[np.floating]

    def is_suppressed(self, signal: NDArray[np.float32]) -> bool:
        """Classify the middle of `signal`, which is speech at `RATE` Hz."""
        start = max(0, (len(signal) - _MAX_SECONDS * RATE) // 2)
        features = compute_suppression_features(signal[start : start + _MAX_SECONDS * RATE])
        hidden = np.maximum(features @ self.hidden_weights + self.hidden_biases, 0)
        return bool(hidden @ self.output_weights + self.output_bias > 0)


@cache
def load_suppression_detector() -> SuppressionDetector:
    """Return the bundled detector."""
    with np.load(WEIGHTS_PATH) as arrays:
        return SuppressionDetector(**arrays)
