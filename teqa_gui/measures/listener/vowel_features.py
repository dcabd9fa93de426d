"""The listener model's input from a sustained vowel: the encoder's pooled states."""

import numpy as np
from numpy.typing import NDArray

from teqa_gui.measures.excerpt import Excerpt
from teqa_gui.measures.listener.encoder import STEP_SECONDS, get_steps_within, run_encoder
from teqa_gui.measures.measure import Withheld
from teqa_gui.measures.speech_intervals import get_speech_intervals

MIN_VOWEL_SECONDS = 1.0
MAX_VOWEL_SECONDS = 5.0  # the longest vowel in the training data


def compute_vowel_features(vowel: Excerpt) -> NDArray[np.float32]:
    """Return the pooled states over the first MAX_VOWEL_SECONDS of phonation in `vowel`.

    Raises Withheld for less than MIN_VOWEL_SECONDS of phonation.
    """
    steps = get_steps_within(vowel, get_speech_intervals(vowel))
    if len(steps) * STEP_SECONDS < MIN_VOWEL_SECONDS:
        raise Withheld(f"It is shorter than {MIN_VOWEL_SECONDS:g} s.", "unusable_vowel")
    return run_encoder(vowel, steps[: round(MAX_VOWEL_SECONDS / STEP_SECONDS)]).pool_states()
