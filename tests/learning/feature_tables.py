"""Synthetic datasets with a known target function."""

import numpy as np

from teqa_gui.learning.cross_validation import Dataset
from teqa_gui.measures.features.feature_vector import FEATURE_NAMES


def make_dataset(target_function, *, row_count, feature_count=8, seed=0):
    """Return uniform features on unequal scales, with `target_function(*columns)` as the target."""
    columns = np.random.default_rng(seed).uniform(-1, 1, (feature_count, row_count))
    rows = 5 + columns.T * np.geomspace(0.01, 100, feature_count)
    return Dataset(
        FEATURE_NAMES[:feature_count],
        rows,
        target_function(*columns),
        np.arange(row_count).astype(str),
    )


def compute_normalized_rmse(model, dataset):
    """Return the RMSE of `model` in standard deviations of the targets."""
    errors = model.predict(dataset.rows, dataset.feature_names) - dataset.targets
    return np.sqrt(np.mean(errors**2)) / dataset.targets.std()
