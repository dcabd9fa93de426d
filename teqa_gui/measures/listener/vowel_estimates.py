"""The listener estimates from speech together with a sustained vowel."""

from collections.abc import Mapping
from copy import replace

import numpy as np

from teqa_gui.measures.excerpt import Excerpt, shared
from teqa_gui.measures.listener.embedder import Embedder
from teqa_gui.measures.listener.encoder import get_encoder_output
from teqa_gui.measures.listener.estimates import embedding, estimate_ratings, load_bundled_component
from teqa_gui.measures.listener.head import (
    SCALES,
    PredictionIntervalModel,
    RegressionHead,
    average_logits,
    convert_logits_to_ratings,
)
from teqa_gui.measures.listener.vowel_features import compute_vowel_features
from teqa_gui.measures.values import Result

VOWEL_PREFIX = "vowel_"
"""The prefix of the file names of the components that only these estimates use."""


@shared
def estimate_ratings_with_vowel(excerpt: Excerpt, vowel: Excerpt) -> Mapping[str, Result]:
    """Return a Result for each of SCALES, which also holds the estimate from speech alone.

    Raises Withheld if the speech cannot be rated, or if `vowel` is too short.
    """
    speech_results = estimate_ratings(excerpt)
    vowel_embedding = load_bundled_component(Embedder, VOWEL_PREFIX)(compute_vowel_features(vowel))
    logits = average_logits(
        load_bundled_component(RegressionHead).predict_logits(embedding(excerpt)),
        load_bundled_component(RegressionHead, VOWEL_PREFIX).predict_logits(vowel_embedding),
    )
    ratings = convert_logits_to_ratings(logits).clip(0, 100)
    intervals = load_bundled_component(PredictionIntervalModel, VOWEL_PREFIX).predict_intervals(
        ratings, get_encoder_output(excerpt).speech_seconds
    )
    return {
        scale: _replace_estimate(speech_results[scale], rating, (low, high))
        for scale, rating, (low, high) in zip(
            SCALES, ratings.tolist(), intervals.tolist(), strict=True
        )
    }


def _replace_estimate(speech: Result, value: float, interval: tuple[float, float]) -> Result:
    """Return `speech` with the new estimate, and its curve shifted by the same amount."""
    assert speech.value is not None
    if curve := speech.curve:
        values = np.add(curve.values, value - speech.value).clip(0, 100)
        curve = replace(curve, values=tuple(values.tolist()))
    return replace(
        speech,
        value=value,
        interval=interval,
        curve=curve,
        speech_only_value=speech.value,
        speech_only_interval=speech.interval,
    )
