"""Metrics of out-of-fold estimates, of the constant baseline and of the bundled model."""

from collections.abc import Sequence

import numpy as np

from teqa_gui.learning.agreement import compute_correlation
from teqa_gui.learning.cross_validation import Dataset, Mask
from teqa_gui.measures.custom_models.model_validation import Metrics
from teqa_gui.measures.custom_models.training_config import TrainingConfig
from teqa_gui.measures.features.sequential_model import Array
from teqa_gui.measures.measure import Better


def convert_to_ratings(config: TrainingConfig, outputs: Array) -> Array:
    """Convert a model's `outputs` to the rating scale: level midpoints, or clipped ratings."""
    return (
        config.get_level_midpoints(outputs)
        if config.method.is_classifier
        else outputs.clip(*config.scale)
    )


def predict_baseline(config: TrainingConfig, ratings: Array) -> Array:
    """Return the best constant prediction for all `ratings`: the mean, or the modal level.

    It is fitted in sample, because a per-fold constant would be a weaker baseline.
    """
    if not config.method.is_classifier:
        return np.full(len(ratings), ratings.mean())
    modal_level = np.bincount(config.quantize_ratings(ratings).astype(np.intp)).argmax()
    return config.get_level_midpoints(np.full(len(ratings), modal_level, np.float64))


def compute_metrics(config: TrainingConfig, estimates: Array, ratings: Array) -> Metrics:
    """Return RMSE and Pearson's r, plus accuracy and balanced accuracy for a classifier."""
    rmse = float(np.sqrt(np.mean((estimates - ratings) ** 2)))
    pearson = compute_correlation(estimates, ratings)
    if not config.method.is_classifier:
        return Metrics(rmse, pearson)
    levels = config.quantize_ratings(ratings)
    is_correct = config.quantize_ratings(estimates) == levels
    balanced = np.mean([is_correct[levels == level].mean() for level in np.unique(levels)])
    return Metrics(rmse, pearson, float(is_correct.mean()), float(balanced))


def compute_gain_over_baseline(
    config: TrainingConfig, estimates: Array, dataset: Dataset
) -> tuple[float, float]:
    """Return the mean loss reduction from the baseline and its standard error, over speakers."""

    def compute_losses(predicted: Array) -> Array:
        if config.method.is_classifier:
            return (
                config.quantize_ratings(predicted) != config.quantize_ratings(dataset.targets)
            ).astype(np.float64)
        return (predicted - dataset.targets) ** 2

    loss_reductions = compute_losses(predict_baseline(config, dataset.targets)) - compute_losses(
        estimates
    )
    _, speaker_indices = np.unique(dataset.speakers, return_inverse=True)
    gains = np.bincount(speaker_indices, loss_reductions) / np.bincount(speaker_indices)
    return float(gains.mean()), float(gains.std(ddof=1) / np.sqrt(len(gains)))


def uses_bundled_scale(config: TrainingConfig) -> bool:
    """Return whether the ratings use the bundled model's scale: 0 to 100, lower is better."""
    return config.scale == (0, 100) and config.better is Better.LOWER


def rescale_out_of_fold(
    config: TrainingConfig, scores: Array, ratings: Array, folds: Sequence[Mask]
) -> Array:
    """Map `scores` to the rating scale by out-of-fold linear regression. NaN is preserved."""
    design, estimates = np.column_stack([scores, np.ones(len(scores))]), scores.copy()
    for test_mask in folds:
        train_mask = ~test_mask & np.isfinite(scores)
        estimates[test_mask] = (
            design[test_mask] @ np.linalg.lstsq(design[train_mask], ratings[train_mask])[0]
        )
    return estimates.clip(*config.scale)
