"""Support vector regression on features chosen stepwise (Ali 2019, section 4.4)."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from sklearn.svm import SVR

from teqa_gui.errors import TeqaError
from teqa_gui.learning.cross_validation import Dataset, make_speaker_folds
from teqa_gui.learning.feature_selection import select_features_forward
from teqa_gui.measures.features.sequential_model import (
    ClippingScaler,
    Dense,
    Layer,
    RbfKernel,
    SequentialModel,
)


class Kernel(StrEnum):
    """The kernels that the grid search can select."""

    LINEAR = "linear"
    GAUSSIAN = "gaussian"


@dataclass(frozen=True)
class _Hyperparameters:
    kernel: Kernel
    cost: float
    relative_gamma: float = 0.0
    """The Gaussian kernel's gamma times the number of features."""


_PARAM_GRID = (
    _Hyperparameters(Kernel.LINEAR, 0.1),
    _Hyperparameters(Kernel.LINEAR, 1),
    _Hyperparameters(Kernel.GAUSSIAN, 3, 0.1),
    _Hyperparameters(Kernel.GAUSSIAN, 1, 0.3),
    _Hyperparameters(Kernel.GAUSSIAN, 1, 1),
)
_FEATURE_COUNTS = (1, 2, 3, 4, 6, 8, 11, 14, 20, 30, 54)
# Half-width of the epsilon-insensitive loss, in standard deviations of the targets.
_EPSILON = 0.2


def fit_svr(dataset: Dataset, *, kernels: Collection[Kernel] = tuple(Kernel)) -> SequentialModel:
    """Fit an SVR, selecting feature count and hyperparameters by 7-fold speaker cross-validation.

    Features are ranked within each fold. For an unbiased error estimate, nest this call in
    cross-validation. Raises TeqaError if there are too few speakers or the data is constant.
    """
    counts = sorted({min(count, len(dataset.feature_names)) for count in _FEATURE_COUNTS})
    grid = [(count, point) for count in counts for point in _PARAM_GRID if point.kernel in kernels]
    errors = np.zeros(len(grid))
    for test_mask in make_speaker_folds(dataset.speakers):
        training = dataset[~test_mask]
        order = _rank_features(training, counts[-1])
        for index, (count, params) in enumerate(grid):
            errors[index] += dataset[test_mask].compute_squared_error(
                _fit_once(training, order[:count], params)
            )
    count, params = grid[np.argmin(errors)]
    return _fit_once(dataset, _rank_features(dataset, count), params)


def _rank_features(dataset: Dataset, max_features: int) -> list[int]:
    order = select_features_forward(dataset.rows, dataset.targets, max_features=max_features)
    if not order:
        raise TeqaError("The ratings or the recordings are too alike to learn from.")
    return order


def _fit_once(dataset: Dataset, columns: list[int], params: _Hyperparameters) -> SequentialModel:
    rows = dataset.rows[:, columns]
    scaling = ClippingScaler.from_samples(rows)
    mean, sd = dataset.targets.mean(), dataset.targets.std()
    gamma, is_linear = params.relative_gamma / len(columns), params.kernel is Kernel.LINEAR
    svr = SVR(kernel="linear" if is_linear else "rbf", C=params.cost, gamma=gamma, epsilon=_EPSILON)
    svr.fit(scaling(rows), (dataset.targets - mean) / sd)
    biases = sd * svr.intercept_ + mean
    layers: tuple[Layer, ...] = (
        (Dense(sd * svr.coef_.T, biases),)
        if is_linear
        else (RbfKernel(svr.support_vectors_, gamma), Dense(sd * svr.dual_coef_.T, biases))
    )
    return SequentialModel(
        tuple(dataset.feature_names[column] for column in columns), (scaling, *layers)
    )
