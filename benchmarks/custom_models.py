"""Androutsos's table 7 on PVQD severity, and every method on shuffled ratings.

Run as `python -m benchmarks.custom_models`, with TEQA_CORPORA set. It takes several minutes.
"""

import csv
from collections import defaultdict
from collections.abc import Callable, Sequence
from copy import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from models.corpora import Speaker, get_corpora_directory, get_mean_ratings, load_pvqd_speakers
from models.feature_model_training import map_with_progress
from teqa_gui.audio.files import read_audio
from teqa_gui.errors import TeqaError
from teqa_gui.learning import metrics
from teqa_gui.learning.cross_validation import Dataset, make_speaker_folds
from teqa_gui.learning.estimators import fit_layers
from teqa_gui.learning.feature_extraction import ExtractedFeatures, RatedTake
from teqa_gui.learning.training import predict_held_out_ratings, train_from_features
from teqa_gui.measures.analysis import prepare
from teqa_gui.measures.custom_models.feature_sets import FeatureSet
from teqa_gui.measures.custom_models.layers import Layer
from teqa_gui.measures.custom_models.model_validation import is_gain_significant
from teqa_gui.measures.custom_models.training_config import (
    LEVEL_COUNTS,
    TrainingConfig,
    TrainingMethod,
)
from teqa_gui.measures.measure import Withheld
from teqa_gui.measures.values import Request, Voice

SHUFFLED_SPEAKERS = 30
SHUFFLES, SLOW_SHUFFLES = 100, 10

AudioSegment = tuple[Path, float | None, float | None]


def build_plan(method: TrainingMethod, **changes: object) -> TrainingConfig:
    """Return a training plan for laryngeal severity with `method`."""
    return TrainingConfig(name="Severity", method=method, voice=Voice.LARYNGEAL, **changes)


def extract_feature_rows(
    features: FeatureSet, segments: Sequence[AudioSegment]
) -> NDArray[np.float64]:
    """Return the features of each (path, start, end) segment, shape (segments, features)."""
    return np.array(map_with_progress(partial(_extract_row, features), segments), np.float64)


def build_examples(features: FeatureSet, speakers: Sequence[Speaker]) -> Dataset:
    """Return features and severity ratings for the speakers whose features are not withheld."""
    rows = extract_feature_rows(features, [(speaker.speech, None, None) for speaker in speakers])
    ids = np.array([speaker.id for speaker in speakers])
    return Dataset(features.feature_names, rows, get_mean_ratings(speakers), ids)[
        np.isfinite(rows[:, 0])
    ]


def cross_validate_plan(
    plan: TrainingConfig, examples: Dataset, fit: Callable[[Dataset], Sequence[Layer]]
) -> tuple[float, bool]:
    """Return the speaker-wise RMSE relative to the baseline, and whether it exceeds chance."""
    folds = make_speaker_folds(examples.speakers)
    estimates = predict_held_out_ratings(
        plan, examples, folds, [fit(examples[~test_mask]) for test_mask in folds]
    )
    model_rmse, baseline_rmse = (
        metrics.compute_metrics(plan, predictions, examples.targets).rmse
        for predictions in (estimates, np.full(len(estimates), examples.targets.mean()))
    )
    speaker_count = len(set(examples.speakers))
    return model_rmse / baseline_rmse, is_gain_significant(
        *metrics.compute_gain_over_baseline(plan, estimates, examples), speaker_count
    )


def report_table_7() -> None:
    """Print classification accuracy on two-sentence samples, as in Androutsos's table 7."""
    sentences = defaultdict(list)
    with (get_corpora_directory() / "pvqd" / "sentences.csv").open(
        newline="", encoding="utf-8"
    ) as table:
        for row in csv.DictReader(table):
            sentences[row["speaker"]].append((float(row["start"]), float(row["end"])))
    samples = [
        (speaker, (speaker.speech, first[0], second[1]))
        for speaker in load_pvqd_speakers()
        for first, second in zip(*[iter(sorted(sentences[speaker.id]))] * 2, strict=False)
    ]
    rows = extract_feature_rows(FeatureSet.PRAAT, [segment for _, segment in samples])
    extracted = [
        TeqaError("No voice.") if np.isnan(row[0]) else ExtractedFeatures(row) for row in rows
    ]
    rated_recordings = [
        RatedTake(partial(read_audio, speaker.speech), speaker.ratings["severity"], speaker.id)
        for speaker, _ in samples
    ]
    print(f"{len(rated_recordings)} samples, of which {np.isnan(rows[:, 0]).sum()} are withheld.")
    print("Right level (balanced), in random groups and by speaker:")
    for levels in LEVEL_COUNTS:
        for method in (option for option in TrainingMethod if option.is_classifier):
            validation = train_from_features(
                build_plan(method, level_count=levels), rated_recordings, extracted
            ).model.validation
            accuracies = (
                f"{metrics.accuracy:.1%} ({metrics.balanced_accuracy:.1%})"
                for metrics in (
                    validation.random_split_metrics,
                    validation.speaker_split_metrics,
                    validation.baseline_metrics,
                )
            )
            line = "{}, {}; always the commonest {}".format(*accuracies)
            print(f"{levels} levels, {method}: {line}; beats it: {validation.beats_baseline}")


def report_shuffled() -> None:
    """Print how often each method passes validation on randomly permuted ratings."""
    speakers = load_pvqd_speakers()[::4]
    tables = {features: build_examples(features, speakers) for features in FeatureSet}
    for method in TrainingMethod:
        plan, rng, results = build_plan(method), np.random.default_rng(0), []
        is_slow = method is TrainingMethod.FOREST or method.startswith("svr")
        for _ in range(SLOW_SHUFFLES if is_slow else SHUFFLES):
            all_examples = tables[method.feature_set]
            subset = all_examples[rng.permutation(len(all_examples.targets)) < SHUFFLED_SPEAKERS]
            subset = replace(subset, targets=rng.permutation(subset.targets))
            results.append(cross_validate_plan(plan, subset, partial(fit_layers, plan)))
        ratios, passed = np.transpose(results)
        print(
            f"Shuffled, {method}: {passed.sum():.0f} of {len(passed)} could be switched on; "
            f"RMSE {ratios.mean():.2f} times that of the mean rating"
        )


def _extract_row(features: FeatureSet, segment: AudioSegment) -> NDArray[np.floating]:
    """Return the segment's features, or NaNs if they are withheld."""
    path, start, end = segment
    request = Request(voice=Voice.LARYNGEAL, start=start, end=end)
    try:
        return features.extract_features(prepare(read_audio(path), request))
    except Withheld:
        return np.full(features.feature_count, np.nan)


if __name__ == "__main__":
    report_table_7()
    report_shuffled()
