"""The text that describes a custom model to a clinician."""

import math

from teqa_gui.formatting import format_count, format_long_date
from teqa_gui.measures.custom_models.feature_sets import FeatureSet
from teqa_gui.measures.custom_models.model import CustomModel
from teqa_gui.measures.custom_models.model_validation import Metrics
from teqa_gui.measures.custom_models.training_config import TrainingConfig
from teqa_gui.measures.values import Voice


def get_decimal_count(config: TrainingConfig) -> int:
    """Return enough decimals to resolve about 30 steps of the scale."""
    return max(0, math.ceil(math.log10(30 / (config.scale[1] - config.scale[0]))))


def describe_voices(config: TrainingConfig) -> str:
    """Return a noun phrase for the model's voice type, such as "laryngeal voices"."""
    if config.voice is Voice.UNKNOWN:
        return "voices whose type is not stated"
    return f"{config.voice.label.lower()} voices"


def describe_meaning(config: TrainingConfig) -> str:
    """Return the text for `Measure.meaning`."""
    low, high = config.scale
    output_range = (
        f"as one of {config.level_count} equal steps of their scale from {low:g} to {high:g}"
        if config.method.is_classifier
        else f"from {low:g} to {high:g}"
    )
    return (
        f"How the listeners that it was fitted to would probably rate the voice, {output_range}; "
        f"{config.better.description}. For {describe_voices(config)} only."
    )


def describe_evidence(model: CustomModel) -> str:
    """Return the text for `Measure.evidence`."""
    config, validation = model.config, model.validation
    metrics, baseline = validation.speaker_split_metrics, validation.baseline_metrics
    performance = (
        f"it chose the right level for {metrics.accuracy or 0:.0%} of takes, against "
        f"{baseline.accuracy or 0:.0%} for always choosing the commonest"
        if config.method.is_classifier
        else f"its typical error was {_format_rmse(config, metrics)}, against "
        f"{_format_rmse(config, baseline)} for always giving the mean rating"
    )
    return (
        f"Fitted on {format_long_date(model.training_date)} to one clinic's ratings of "
        f"{format_count(validation.take_count, 'take')} from "
        f"{format_count(validation.speaker_count, 'speaker')} "
        f"({config.method.label}). On speakers it had not heard, {performance}."
    )


def describe_verdict(model: CustomModel) -> str:
    """Return a sentence on whether the model can be enabled, and why."""
    return model.disabled_reason or (
        "It beats always giving the same rating by more than chance, so it can be switched on."
    )


def build_metrics_table(model: CustomModel) -> list[list[str]]:
    """Return a header row, then the metrics of the model, the baseline and the bundled model."""
    config, validation = model.config, model.validation
    is_classifier = config.method.is_classifier
    rescaled = ", rescaled" if validation.is_bundled_rescaled else ""
    baseline_label = "Always the commonest level" if is_classifier else "Always the mean rating"
    metrics_by_label = {
        "This model, on new speakers": validation.speaker_split_metrics,
        "This model, in random groups": validation.random_split_metrics,
        baseline_label: validation.baseline_metrics,
        f"TEQA's {config.reference_scale} estimate{rescaled}": validation.bundled_model_metrics,
    }
    rows = [
        ["", "Error (RMSE)", "Correlation", *(["Right level", "Balanced"] if is_classifier else [])]
    ]
    for label, metrics in metrics_by_label.items():
        if metrics:
            pearson = "–" if metrics.pearson is None else f"{metrics.pearson:z.2f}"
            accuracies = (metrics.accuracy, metrics.balanced_accuracy) if is_classifier else ()
            percentages = [f"{value or 0:.0%}" for value in accuracies]
            rows.append([label, _format_rmse(config, metrics), pearson, *percentages])
    return rows


def list_caveats(model: CustomModel) -> list[str]:
    """Return the caveats on the metrics table, most important first."""
    config, validation = model.config, model.validation
    notes = []
    if not validation.has_speaker_ids:
        notes.append(
            "No speakers were named, so each take was taken to be from another person. If anyone "
            "gave more than one, these figures are too good."
        )
    if validation.training_overlap_count:
        suffix = " and this model's" if config.method.feature_set is FeatureSet.EMBEDDING else ""
        notes.append(
            f"TEQA's listener model was trained on {validation.training_overlap_count} of "
            "these recordings, "
            f"so its figures{suffix} look better here than they would on new voices."
        )
    if not validation.bundled_model_metrics:
        notes.append("TEQA's listener model cannot judge these takes, so it is not compared.")
    elif validation.bundled_take_count < validation.take_count:
        notes.append(
            f"TEQA's estimate is judged on the {validation.bundled_take_count} takes that have one."
        )
    elif (
        validation.bundled_model_metrics.rmse < validation.speaker_split_metrics.rmse
        and not validation.training_overlap_count
    ):
        notes.append(
            f"TEQA's {config.reference_scale} estimate came closer to these ratings than "
            "this model."
        )
    if validation.take_count > validation.speaker_count:
        notes.append(
            "Random groups let a model hear other takes by the speaker that it is tested on, "
            "which flatters it. Go by the figures on new speakers."
        )
    if config.method.is_classifier:
        notes.append("Balanced is the share of right levels when every level counts equally.")
    return notes


def _format_rmse(config: TrainingConfig, metrics: Metrics) -> str:
    return f"{metrics.rmse:.{get_decimal_count(config) + 1}f}"
