"""The bundled network that assigns each 10 ms frame to a class of sound."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from teqa_gui.assets import MODELS
from teqa_gui.dsp.sound_features import SoundFrames, compute_classifier_inputs

WEIGHTS_PATH = MODELS / "segmentation" / "weights.npz"


class Sound(IntEnum):
    """A class of sound. The value is its column in the classifier's output."""

    SILENCE = 0
    VOWEL = 1
    SPEECH = 2
    NOISE = 3


@dataclass(frozen=True, eq=False)
class FrameClassifier:
    """A multilayer perceptron with one hidden layer of rectified linear units."""

    hidden_weights: NDArray[np.float32]
    hidden_biases: NDArray[np.float32]
    output_weights: NDArray[np.float32]
    output_biases: NDArray[np.float32]

    def predict_probabilities(self, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        """Return the probability of each `Sound`, shape (frames, 4)."""
        hidden = (inputs @ self.hidden_weights + self.hidden_biases).clip(min=0)
        return softmax(hidden @ self.output_weights + self.output_biases, axis=1)


@cache
def load_classifier() -> FrameClassifier:
    """Load the bundled network, once."""
    with np.load(WEIGHTS_PATH) as arrays:
        return FrameClassifier(**arrays)


def build_inputs(
    frames: SoundFrames,
    is_valid: NDArray[np.bool_],
    is_reference: NDArray[np.bool_],
    reference: Sound | None,
) -> NDArray[np.float32]:
    """Return the network's inputs. `reference` is the class of the reference frames, if known."""
    flags = np.tile([reference is Sound.VOWEL, reference is Sound.SPEECH], (len(is_valid), 1))
    return np.hstack([compute_classifier_inputs(frames, is_valid, is_reference), flags])
