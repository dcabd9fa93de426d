"""The cross-validation results of a custom model."""

from typing import Annotated

import msgspec
from scipy.special import stdtrit

_CONFIDENCE = 0.95

_Count = Annotated[int, msgspec.Meta(ge=0, le=10**7)]
_NonNegative = Annotated[float, msgspec.Meta(ge=0)]
_Fraction = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Metrics(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The accuracy of one set of predictions."""

    rmse: _NonNegative
    """In rating units. A level is scored as the rating at its center."""
    pearson: float | None
    """None if the predictions are constant."""
    accuracy: _Fraction | None = None
    """Like `balanced_accuracy`, given only for classifiers."""
    balanced_accuracy: _Fraction | None = None


class ValidationResult(
    msgspec.Struct,
    frozen=True,
    kw_only=True,
    forbid_unknown_fields=True,
    rename={
        "baseline_metrics": "baseline",
        "bundled_model_metrics": "shipped",
        "bundled_take_count": "shipped_takes",
        "gain_standard_error": "gain_error",
        "has_speaker_ids": "speakers_named",
        "is_bundled_rescaled": "shipped_rescaled",
        "random_split_metrics": "random_groups",
        "residual_quantiles": "errors",
        "speaker_count": "speakers",
        "speaker_split_metrics": "by_speaker",
        "take_count": "takes",
        "training_overlap_count": "trained_on",
    },
):
    """Cross-validated metrics of a custom model, a constant baseline and the bundled model."""

    take_count: _Count
    speaker_count: _Count
    has_speaker_ids: bool
    """If False, each take was assumed to come from a different speaker."""
    speaker_split_metrics: Metrics
    random_split_metrics: Metrics
    """Androutsos's scheme, in which a speaker can be in both the training and the test set."""
    baseline_metrics: Metrics
    """For always predicting the mean rating or the most frequent level."""
    bundled_model_metrics: Metrics | None
    bundled_take_count: _Count
    is_bundled_rescaled: bool
    """Whether the bundled estimate was mapped to this scale by a linear fit in each fold."""
    training_overlap_count: _Count
    """How many of the takes are in the bundled model's training set."""
    gain: float
    """The baseline's loss minus the model's (squared or 0-1 loss), averaged over speakers."""
    gain_standard_error: _NonNegative
    """The standard error of `gain`."""
    residual_quantiles: tuple[float, float]
    """The 10th and 90th percentiles of rating minus prediction."""

    @property
    def beats_baseline(self) -> bool:
        """Whether the gain over the baseline is statistically significant."""
        return is_gain_significant(self.gain, self.gain_standard_error, self.speaker_count)


def is_gain_significant(gain: float, standard_error: float, speaker_count: int) -> bool:
    """Return whether `gain` is positive by a one-sided paired t test over speakers, at 5%."""
    return bool(gain > stdtrit(speaker_count - 1, _CONFIDENCE) * standard_error)
