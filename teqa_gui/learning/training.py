"""Training and cross-validation of a custom model on a clinic's ratings."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import replace
from dataclasses import dataclass
from functools import partial

import loky
import numpy as np

from teqa_gui.errors import TeqaError
from teqa_gui.formatting import format_count
from teqa_gui.jobs import JobContext
from teqa_gui.learning import metrics
from teqa_gui.learning.cross_validation import (
    FOLD_COUNT,
    Dataset,
    Mask,
    make_speaker_folds,
    predict_in_blocks,
)
from teqa_gui.learning.estimators import fit_layers
from teqa_gui.learning.feature_extraction import ExtractedFeatures, RatedTake, extract_features
from teqa_gui.measures.batch import map_in_processes_cancellable
from teqa_gui.measures.custom_models.feature_sets import FeatureSet
from teqa_gui.measures.custom_models.layers import Layer, run_layers
from teqa_gui.measures.custom_models.model import CustomModel
from teqa_gui.measures.custom_models.model_validation import ValidationResult
from teqa_gui.measures.custom_models.training_config import TrainingConfig
from teqa_gui.measures.features.sequential_model import Array

MIN_SPEAKER_COUNT = 10
"""With fewer, an outer fold would leave too few speakers for the inner cross-validation."""
FIT_COUNT = 2 * FOLD_COUNT + 1


@dataclass(frozen=True)
class TrainingResult:
    """A trained model and the takes that were excluded from training."""

    model: CustomModel
    excluded_takes: Mapping[int, str]
    """The reason for each exclusion, by index into the input takes."""


def train_model(
    config: TrainingConfig, takes: Sequence[RatedTake], context: JobContext | None = None
) -> TrainingResult:
    """Extract features from `takes`, then fit and cross-validate a model.

    Safe to call from a worker thread of the window. Raises TeqaError if the takes are unusable, and
    CancelledError once `context` is cancelled.
    """
    validate_ratings(config, takes)
    context, step_count = context or JobContext(), len(takes) + FIT_COUNT

    def try_extract_features(take: RatedTake) -> ExtractedFeatures | TeqaError:
        context.raise_if_cancelled()
        try:
            return extract_features(config, take, context)
        except TeqaError as error:
            return TeqaError(str(error))  # drop the traceback, which references the audio

    extracted: list[ExtractedFeatures | TeqaError] = []
    with ThreadPoolExecutor(loky.cpu_count(), thread_name_prefix="train") as pool:
        for result in pool.map(try_extract_features, takes):
            extracted.append(result)
            context.report_progress(len(extracted), step_count)

    def on_fit_progress(fraction: float) -> None:
        context.report_progress(len(takes) + fraction * FIT_COUNT, step_count)

    fit_context = replace(context, on_progress=on_fit_progress)
    return train_from_features(config, takes, extracted, fit_context)


def validate_ratings(config: TrainingConfig, takes: Sequence[RatedTake]) -> None:
    """Raise TeqaError if the ratings or speakers of `takes` preclude training. Loads no audio."""
    ratings, (low, high) = np.array([take.rating for take in takes]), config.scale
    if invalid := [rating for rating in ratings if not low <= rating <= high]:
        raise TeqaError(f"A rating of {invalid[0]:g} is off the scale from {low:g} to {high:g}.")
    if len({take.speaker is None for take in takes}) > 1:
        raise TeqaError("Name the speaker of every take, or of none.")
    if (count := len(set(_list_speakers(takes)))) < MIN_SPEAKER_COUNT:
        raise TeqaError(
            f"A model needs rated takes from at least {MIN_SPEAKER_COUNT} speakers, not {count}."
        )
    if not np.ptp(ratings):
        raise TeqaError("Every take has the same rating, so there is nothing to learn.")
    if config.method.is_classifier and not np.ptp(config.quantize_ratings(ratings)):
        raise TeqaError(
            f"Every rating falls in the same one of the {config.level_count} levels from "
            f"{low:g} to {high:g}, so there is nothing to learn."
        )


def train_from_features(
    config: TrainingConfig,
    takes: Sequence[RatedTake],
    extracted: Sequence[ExtractedFeatures | TeqaError],
    context: JobContext | None = None,
) -> TrainingResult:
    """Fit and cross-validate a model, given each take's `extract_features` result or error."""
    usable, excluded = _partition_usable_takes(takes, extracted)
    included = [takes[index] for index in usable]
    try:
        validate_ratings(config, included)
    except TeqaError as error:
        reasons = [reason for reason, _ in Counter(excluded.values()).most_common(1)]
        notes = [
            f"{format_count(len(excluded), 'take')} could not be used. {reason}"
            for reason in reasons
        ]
        raise TeqaError(" ".join([str(error), *notes])) from None
    rows = np.array([item.features for item in usable.values()], np.float64)
    ratings = np.array([take.rating for take in included], np.float64)
    dataset = Dataset(
        config.method.feature_set.feature_names, rows, ratings, np.array(_list_speakers(included))
    )

    folds = make_speaker_folds(dataset.speakers)
    random_folds = make_speaker_folds(np.arange(len(included)).astype(str), seed=1)
    test_masks = [*folds, *random_folds, np.zeros(len(included), bool)]
    fits = list(_iter_fits(config, dataset, test_masks, context or JobContext()))
    by_speaker = predict_held_out_ratings(config, dataset, folds, fits[:FOLD_COUNT])
    by_random_fold = predict_held_out_ratings(config, dataset, random_folds, fits[FOLD_COUNT:-1])

    bundled = np.array([item.bundled_estimate for item in usable.values()])
    mask, needs_rescaling = np.isfinite(bundled), not metrics.uses_bundled_scale(config)
    can_compare = len(set(dataset.speakers[mask])) >= MIN_SPEAKER_COUNT
    if needs_rescaling and can_compare:
        bundled = metrics.rescale_out_of_fold(config, bundled, ratings, folds)
    gain, gain_error = metrics.compute_gain_over_baseline(config, by_speaker, dataset)
    low_error, high_error = np.quantile(ratings - by_speaker, (0.1, 0.9), method="weibull").tolist()
    validation = ValidationResult(
        take_count=len(included),
        speaker_count=len(set(dataset.speakers)),
        has_speaker_ids=included[0].speaker is not None,
        speaker_split_metrics=metrics.compute_metrics(config, by_speaker, ratings),
        random_split_metrics=metrics.compute_metrics(config, by_random_fold, ratings),
        baseline_metrics=metrics.compute_metrics(
            config, metrics.predict_baseline(config, ratings), ratings
        ),
        bundled_model_metrics=metrics.compute_metrics(config, bundled[mask], ratings[mask])
        if can_compare
        else None,
        bundled_take_count=int(mask.sum()),
        is_bundled_rescaled=needs_rescaling,
        training_overlap_count=sum(item.is_in_training_data for item in usable.values()),
        gain=gain,
        gain_standard_error=gain_error,
        residual_quantiles=(low_error, high_error),
    )
    return TrainingResult(CustomModel.from_layers(config, validation, fits[-1]), excluded)


def _list_speakers(takes: Sequence[RatedTake]) -> list[str]:
    return [
        str(index) if take.speaker is None else take.speaker for index, take in enumerate(takes)
    ]


def _partition_usable_takes(
    takes: Sequence[RatedTake], extracted: Sequence[ExtractedFeatures | TeqaError]
) -> tuple[dict[int, ExtractedFeatures], dict[int, str]]:
    """Return the usable features and the exclusion reasons, both by take index.

    A recording repeated under another speaker is excluded, since it would leak across folds.
    """
    usable, excluded = {}, {}
    speaker_by_key: dict[object, str] = {}
    for index, (speaker, item) in enumerate(zip(_list_speakers(takes), extracted, strict=True)):
        if isinstance(item, TeqaError):
            excluded[index] = str(item)
        elif (
            item.duplicate_key and speaker_by_key.setdefault(item.duplicate_key, speaker) != speaker
        ):
            excluded[index] = (
                "It is the same recording as an earlier one, given as another speaker."
            )
        else:
            usable[index] = item
    return usable, excluded


def _iter_fits(
    config: TrainingConfig, dataset: Dataset, test_masks: Sequence[Mask], context: JobContext
) -> Iterator[tuple[Layer, ...]]:
    fit = partial(_fit_training_fold, config, dataset)
    # Head adaptation runs in numpy, which releases the GIL. Pickling its large feature matrix for a
    # worker process would hold the GIL.
    if config.method.feature_set is FeatureSet.EMBEDDING:
        fits: Iterator[tuple[Layer, ...]] = map(fit, test_masks)
    else:
        fits = map_in_processes_cancellable(fit, test_masks, context)
    for completed_count, layers in enumerate(fits, 1):
        context.raise_if_cancelled()
        context.report_progress(completed_count, len(test_masks))
        yield layers


def _fit_training_fold(
    config: TrainingConfig, dataset: Dataset, test_mask: Mask
) -> tuple[Layer, ...]:
    return fit_layers(config, dataset[~test_mask])


def predict_held_out_ratings(
    config: TrainingConfig, dataset: Dataset, folds: Sequence[Mask], fits: Sequence[Sequence[Layer]]
) -> Array:
    """Return each take's rating as predicted by the layers in `fits` that excluded its fold."""
    outputs = np.empty(len(dataset.targets))
    for test_mask, layers in zip(folds, fits, strict=True):
        outputs[test_mask] = predict_in_blocks(partial(run_layers, layers), dataset.rows[test_mask])
    return metrics.convert_to_ratings(config, outputs)
