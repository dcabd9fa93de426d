"""The bundled listener model's CAPE-V estimates for an excerpt."""

from collections.abc import Mapping
from copy import replace
from functools import cache
from pathlib import Path

import numpy as np

from teqa_gui.measures.excerpt import Excerpt, shared
from teqa_gui.measures.listener.embedder import Embedder
from teqa_gui.measures.listener.encoder import MODEL_DIRECTORY, get_encoder_output
from teqa_gui.measures.listener.feature_vector import compute_feature_vector
from teqa_gui.measures.listener.head import (
    SCALES,
    FloatArray,
    PredictionIntervalModel,
    RegressionHead,
    convert_logits_to_ratings,
)
from teqa_gui.measures.listener.ood_detection import OodDetector, detect_electrolarynx
from teqa_gui.measures.measure import Withheld
from teqa_gui.measures.values import ALARYNGEAL, Curve, Finding, Result, Voice

EMBEDDING_VERSION = "7"
"""Must change whenever `embedding` would. Custom models of another version are disabled."""

_COMPONENT_FILE_NAMES = {
    Embedder: "embedder.npz",
    RegressionHead: "head.npz",
    PredictionIntervalModel: "spread.npz",
    OodDetector: "limits.npz",
}
_CURVE_HALF_WIDTH = 4  # segments on each side of a point: about 2.25 s of speech in total

_NOT_SPEECH_REASON = (
    "This does not sound like connected speech. Record a passage or a few sentences."
)
_ELECTROLARYNX_REASON = "Not given for an electrolarynx, whose sound it has not learned to judge."
_CONSTANT_PITCH_REASON = (
    "The pitch never moves, as with an electrolarynx, whose sound it has not learned to judge."
)
_ALARYNGEAL_CAVEAT = "Learned from voices with a larynx, so read it as a guide for this voice."
_OUT_OF_DISTRIBUTION_FINDING = Finding(
    "unfamiliar_voice",
    "This voice is unlike those that the listener estimates learned from, so they are less "
    "certain than their ranges suggest. Trust your own ear first.",
)


def get_component_path(component_type: type, prefix: str = "") -> Path:
    """Return the path of the .npz file that stores `component_type`, with `prefix` on its name."""
    return MODEL_DIRECTORY / (prefix + _COMPONENT_FILE_NAMES[component_type])


@cache
def load_bundled_component[Component](
    component_type: type[Component], prefix: str = ""
) -> Component:
    """Load a component of the bundled listener model, once."""
    with np.load(get_component_path(component_type, prefix)) as arrays:
        return component_type(**arrays)


@shared
def embedding(excerpt: Excerpt) -> FloatArray:
    """Return the input vector of the regression head. Raises Withheld for too little speech."""
    return load_bundled_component(Embedder)(compute_feature_vector(excerpt))


@shared
def estimate_ratings(excerpt: Excerpt) -> Mapping[str, Result]:
    """Return a Result for each of SCALES, from the speech alone.

    Raises Withheld for audio that the model cannot rate.
    """
    voice = excerpt.request.voice
    if voice is Voice.ELECTROLARYNX:
        raise Withheld(_ELECTROLARYNX_REASON, "unsupported_voice")
    feature_vector, seconds = (
        compute_feature_vector(excerpt),
        get_encoder_output(excerpt).speech_seconds,
    )
    head, detector = load_bundled_component(RegressionHead), load_bundled_component(OodDetector)
    if not detector.is_speech(feature_vector):
        raise Withheld(_NOT_SPEECH_REASON, "not_speech")
    has_constant_pitch = detect_electrolarynx(excerpt)
    # A voice type stated by the clinician overrides the detector.
    if has_constant_pitch and voice is Voice.UNKNOWN:
        raise Withheld(_CONSTANT_PITCH_REASON, "constant_pitch")

    is_in_distribution = (
        detector.is_in_distribution(feature_vector, seconds) and not has_constant_pitch
    )
    ratings = head.predict_ratings(embedding(excerpt))
    intervals = load_bundled_component(PredictionIntervalModel).predict_intervals(ratings, seconds)
    results = {
        scale: Result(
            rating,
            interval=(low, high),
            caveat=_ALARYNGEAL_CAVEAT if voice in ALARYNGEAL else None,
            findings=() if is_in_distribution else (_OUT_OF_DISTRIBUTION_FINDING,),
        )
        for scale, rating, (low, high) in zip(
            SCALES, ratings.tolist(), intervals.tolist(), strict=True
        )
    }
    return results | {
        "severity": replace(results["severity"], curve=_compute_severity_curve(excerpt))
    }


def _compute_severity_curve(excerpt: Excerpt) -> Curve:
    head, encoder_output, severity_index = (
        load_bundled_component(RegressionHead),
        get_encoder_output(excerpt),
        SCALES.index("severity"),
    )
    windows = [
        slice(max(0, index - _CURVE_HALF_WIDTH), index + _CURVE_HALF_WIDTH + 1)
        for index in range(len(encoder_output.times))
    ]
    feature_vectors = np.array([compute_feature_vector(excerpt, window) for window in windows])
    logits = head.predict_logits(load_bundled_component(Embedder)(feature_vectors))[
        :, severity_index
    ]
    # Short windows have lower state variance, which biases the curve, so recenter it.
    logits += head.predict_logits(embedding(excerpt))[severity_index] - logits.mean()
    times = encoder_output.times + excerpt.span[0]
    return Curve(
        tuple(times.tolist()), tuple(convert_logits_to_ratings(logits).clip(0, 100).tolist())
    )
