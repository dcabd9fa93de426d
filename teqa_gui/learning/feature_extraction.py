"""Extraction of training features from a rated recording."""

import math
from collections.abc import Callable
from copy import replace
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from teqa_gui.audio.recording import Recording
from teqa_gui.errors import TeqaError
from teqa_gui.jobs import JobContext
from teqa_gui.measures.analysis import prepare
from teqa_gui.measures.custom_models.training_config import TrainingConfig
from teqa_gui.measures.excerpt import Excerpt
from teqa_gui.measures.listener.estimates import estimate_ratings
from teqa_gui.measures.measure import Withheld
from teqa_gui.measures.quality_checks import raise_if_invalidated
from teqa_gui.measures.training_fingerprints import compute_fingerprint, is_training_recording
from teqa_gui.measures.values import CONNECTED_SPEECH, Request


class UnsuitableTakeError(TeqaError):
    """The take was decoded, but the trained model would withhold its result."""


@dataclass(frozen=True)
class RatedTake:
    """A training example. `start` and `end` bound the analyzed span, in seconds."""

    load_recording: Callable[[], Recording]
    """Called once, on any thread. If it raises TeqaError, the take is excluded."""
    rating: float
    speaker: str | None = None
    """A label shared by all takes of one speaker. It is not stored in the model."""
    start: float | None = None
    end: float | None = None
    override_quality_check: bool = False
    """Use the take even if a failed quality check would withhold the measure."""
    apply_choices: Callable[[Request], Request] = replace
    """Adds the clinician's corrections of the segmentation to a request."""


@dataclass(frozen=True, eq=False)
class ExtractedFeatures:
    """One take's feature vector, with the metadata that validation needs."""

    features: NDArray[np.floating]
    bundled_estimate: float = math.nan
    """The bundled listener model's estimate, or NaN."""
    is_in_training_data: bool = False
    duplicate_key: object = None
    """Equal for two copies of the same span of one recording."""


def extract_features(
    config: TrainingConfig, take: RatedTake, context: JobContext | None = None
) -> ExtractedFeatures:
    """Load `take` and compute the features that `config.method` needs.

    Raises UnsuitableTakeError, or another TeqaError if the take cannot be analyzed.
    """
    request = Request(
        config.task, config.voice, take.start, take.end, overrule=take.override_quality_check
    )
    excerpt = prepare(
        take.load_recording(),
        take.apply_choices(request),
        context.cancel_event if context else None,
    )
    feature_set = config.method.feature_set
    try:
        if not take.override_quality_check:
            raise_if_invalidated(feature_set.template_measure, excerpt)
        values = feature_set.extract_features(excerpt)
    except Withheld as withheld:
        raise UnsuitableTakeError(str(withheld)) from None
    if not np.isfinite(values).all():
        raise UnsuitableTakeError("The voice could not be measured in this take.")
    key = compute_fingerprint(excerpt.source), take.start, take.end
    return ExtractedFeatures(
        values, _predict_bundled(config, excerpt), is_training_recording(excerpt.source), key
    )


def _predict_bundled(config: TrainingConfig, excerpt: Excerpt) -> float:
    try:
        value = (
            estimate_ratings(excerpt)[config.reference_scale].value
            if config.task in CONNECTED_SPEECH
            else None
        )
    except Withheld:
        value = None
    return math.nan if value is None else value
