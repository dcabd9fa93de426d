"""Adaptation of a custom model to the Measure interface."""

from functools import partial

import numpy as np

from teqa_gui.measures.custom_models import model_card
from teqa_gui.measures.custom_models.layers import run_layers
from teqa_gui.measures.custom_models.model import CustomModel
from teqa_gui.measures.excerpt import Excerpt
from teqa_gui.measures.measure import Group, Measure, Withheld
from teqa_gui.measures.values import CONNECTED_SPEECH, Result


def build_custom_measure(model: CustomModel) -> Measure:
    """Return the Measure, withheld for other voice types or if `model` has a `disabled_reason`."""
    config, template = model.config, model.config.method.feature_set.template_measure
    is_classifier = config.method.is_classifier
    scale = (1, config.level_count) if is_classifier else config.scale
    return Measure(
        id=model.id,
        # The suffix distinguishes a custom "Roughness" from the bundled estimate.
        name=f"{config.name} (own model)",
        group=Group.CUSTOM,
        unit=f"/{scale[1]:g}",
        better=config.better,
        scale=scale,
        decimals=0 if is_classifier else model_card.get_decimal_count(config),
        meaning=model_card.describe_meaning(config),
        evidence=model_card.describe_evidence(model),
        version=model.feature_version,
        function=partial(_predict_rating, model),
        tasks=CONNECTED_SPEECH if config.task in CONNECTED_SPEECH else frozenset({config.task}),
        primary_for=frozenset() if model.disabled_reason else frozenset({config.voice}),
        spoiled_by=template.spoiled_by,
        min_bandwidth=template.min_bandwidth,
        is_slow=is_classifier,
    )


def _predict_rating(model: CustomModel, excerpt: Excerpt) -> Result:
    config, request = model.config, excerpt.request
    if model.disabled_reason:
        raise Withheld(model.disabled_reason, "model_disabled")
    if request.voice is not config.voice:
        raise Withheld(f"Only for {model_card.describe_voices(config)}.", "unsupported_voice")
    (value,) = run_layers(
        model.layers, config.method.feature_set.extract_features(excerpt)[None]
    ).tolist()
    caveat = None
    if config.task is not request.task and not config.task.spec.is_free_speech:
        caveat = f"Fitted on other words ({config.task.label}), so read it as a guide."
    if config.method.is_classifier:
        return Result(value + 1, caveat=caveat)
    value = float(np.clip(value, *config.scale))
    lower_error, upper_error = model.validation.residual_quantiles
    low, high = np.clip(
        [value + min(lower_error, 0), value + max(upper_error, 0)], *config.scale
    ).tolist()
    return Result(value, interval=(low, high), caveat=caveat)
