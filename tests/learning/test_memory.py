"""Peak memory stays proportional to the input, and processing in blocks changes no result."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import ols
from statsmodels.stats.anova import AnovaRM

from models.cross_validation import predict_out_of_fold
from teqa_gui.learning.agreement import compute_agreement
from teqa_gui.learning.anova import compute_anova, compute_variance_fractions
from teqa_gui.learning.cross_validation import Dataset
from teqa_gui.learning.training import predict_held_out_ratings
from teqa_gui.measures.custom_models.layers import KnnClassifier, run_layers
from teqa_gui.measures.custom_models.training_config import TrainingMethod
from teqa_gui.measures.features.sequential_model import Dense, RbfKernel, SequentialModel
from tests.learning.model_factories import make_training_config


def measure_peak_memory(function):
    """Return the result of `function()` and its peak allocation in MB."""
    tracemalloc.start()
    try:
        return function(), tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def make_balanced_ratings(listener_count, degradation_count, speaker_count):
    shape = listener_count, degradation_count, speaker_count
    listener, degradation, speaker = np.indices(shape).reshape(3, -1)
    noise = np.random.default_rng(0).normal(size=len(listener))
    return {
        "listener": listener,
        "degradation": degradation,
        "speaker": speaker,
        "gender": np.where(speaker % 3, "female", "male"),
        "score": 50 + listener + 0.5 * degradation + speaker % 2 + noise,
    }


def test_bootstrap_memory_is_bounded():
    scores, noise = np.random.default_rng(0).normal(size=(2, 12_000))
    result, peak_mb = measure_peak_memory(lambda: compute_agreement(scores, scores + noise))
    assert result.pearson.interval == pytest.approx((0.7, 0.715), abs=0.01)
    assert peak_mb < 100  # all resamples at once would take 384 MB


@pytest.mark.parametrize("max_elements", [1, 1000])
def test_bootstrap_is_independent_of_block_size(monkeypatch, max_elements):
    scores, noise = np.random.default_rng(0).normal(size=(2, 60))
    arguments = scores.round(1), scores + noise, (np.arange(60) % 25).tolist()
    expected = compute_agreement(*arguments)
    monkeypatch.setattr("teqa_gui.learning.agreement._MAX_BLOCK_ELEMENTS", max_elements)
    assert compute_agreement(*arguments) == expected


def test_anova_memory_is_linear_in_rating_count():
    ratings = make_balanced_ratings(5, 2, 300)
    result, peak_mb = measure_peak_memory(lambda: compute_anova(ratings))
    assert len(result.effects) == 5
    assert peak_mb < 10  # a square design matrix alone would take 72 MB


def test_anova_matches_statsmodels():
    ratings = make_balanced_ratings(4, 3, 5)
    actual = {":".join(effect.factors): effect for effect in compute_anova(ratings).effects}
    for factors in (["degradation", "speaker"], ["degradation", "gender"]):
        model = AnovaRM(pd.DataFrame(ratings), "score", "listener", factors, aggregate_func="mean")
        for name, row in model.fit().anova_table.iterrows():
            if "speaker" in factors or "gender" in name:
                assert actual[name].f_statistic == pytest.approx(row["F Value"], rel=1e-9)
                assert actual[name].degrees_of_freedom == (row["Num DF"], row["Den DF"])


def test_variance_fractions_memory_is_linear_in_speaker_count():
    ratings = make_balanced_ratings(1, 3, 1000)
    columns = ratings["score"], ratings["degradation"], ratings["speaker"]
    result, peak_mb = measure_peak_memory(lambda: compute_variance_fractions(*columns))
    assert 0 < result[0] < result[1] < 1
    assert peak_mb < 5  # a column for each speaker would take 24 MB


def test_variance_fractions_match_statsmodels_for_unbalanced_design():
    table = pd.DataFrame(make_balanced_ratings(1, 4, 12)).sample(35, random_state=0)
    full, degradation_only, speaker_only = (
        ols(f"score ~ {terms}", table).fit().rsquared
        for terms in ("C(degradation) + C(speaker)", "C(degradation)", "C(speaker)")
    )
    actual = compute_variance_fractions(table.score, table.degradation, table.speaker)
    assert actual == pytest.approx((full - speaker_only, full - degradation_only), rel=1e-9)


@pytest.fixture
def dataset():
    rows = np.random.default_rng(0).normal(size=(3000, 2))
    return Dataset(("a", "b"), rows, rows[:, 0], np.arange(len(rows)).astype(str))


def test_nearest_neighbor_validation_avoids_full_distance_matrix(dataset):
    layers = [KnnClassifier(dataset.rows, 3.0 * (dataset.targets > 0), np.array(7))]
    config, folds = make_training_config(TrainingMethod.KNN_PCA), [np.ones(len(dataset.rows), bool)]
    actual, peak_mb = measure_peak_memory(
        lambda: predict_held_out_ratings(config, dataset, folds, [layers])
    )
    assert np.array_equal(actual, config.get_level_midpoints(run_layers(layers, dataset.rows)))
    assert peak_mb < 30  # the full matrix alone would take 72 MB


def test_kernel_validation_avoids_full_kernel_matrix(dataset):
    layers = RbfKernel(dataset.rows, 0.5), Dense(dataset.targets[:, None] / 1000, np.zeros(1))
    model, folds = (
        SequentialModel(dataset.feature_names, layers),
        [np.ones(len(dataset.rows), bool)],
    )
    (scores, error), peak_mb = measure_peak_memory(
        lambda: (
            predict_out_of_fold(lambda _: model, dataset, folds),
            dataset.compute_squared_error(model),
        )
    )
    expected = model.predict(dataset.rows, dataset.feature_names)
    assert scores == pytest.approx(expected, abs=1e-12)
    assert error == pytest.approx(np.sum((expected - dataset.targets) ** 2))
    assert peak_mb < 30  # the full matrix alone would take 72 MB
