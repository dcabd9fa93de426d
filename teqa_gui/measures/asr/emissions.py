"""The recognizer's output: CTC log-probabilities of the tokens in each frame."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

# The checkpoint's vocabulary. "_" is the CTC blank, "#" an unused token, " " the word delimiter.
TOKENS = "_### ETAONIHSRDLUMWCFGYPBVK'XJQZ"
BLANK, DELIMITER = TOKENS.index("_"), TOKENS.index(" ")


@dataclass(frozen=True, eq=False)
class Emissions:
    """Natural `log_probabilities` (frames, tokens), and each frame's center in `times` (s).

    Frames are 20 ms apart, except across the long pauses that the recognizer leaves out.
    `is_speech` marks the frames inside the speech intervals, as opposed to their margins.
    """

    log_probabilities: NDArray[np.float32]
    times: NDArray[np.float64]
    is_speech: NDArray[np.bool_]

    def select_frames(self, mask: NDArray[np.bool_]) -> Self:
        """Return the frames at which `mask` is true."""
        return type(self)(self.log_probabilities[mask], self.times[mask], self.is_speech[mask])

    def slice_time(self, start: float, end: float) -> Self:
        """Return the frames centered from `start` up to `end`, in s."""
        return self.select_frames((self.times >= start) & (self.times < end))

    def compute_confidence(self) -> float:
        """Return the mean probability of the best token over non-blank frames, 0 if none."""
        is_token = self.log_probabilities.argmax(axis=1) != BLANK
        probabilities = np.exp(self.log_probabilities[is_token].max(axis=1))
        return float(probabilities.mean()) if len(probabilities) else 0.0
