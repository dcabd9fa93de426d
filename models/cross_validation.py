"""Cross-validation helpers that only the recipes use."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from teqa_gui.learning.cross_validation import Dataset, Mask, predict_dataset
from teqa_gui.measures.features.sequential_model import SequentialModel


def make_site_folds(sites: NDArray[np.str_]) -> list[Mask]:
    """Return the test masks for leave-one-site-out cross-validation."""
    return [sites == site for site in np.unique(sites)]


def predict_out_of_fold(
    fit: Callable[[Dataset], SequentialModel], dataset: Dataset, folds: Iterable[Mask]
) -> NDArray[np.float64]:
    """Return each take's score from a model that `fit` selected and tuned without its fold."""
    scores = np.full(len(dataset.targets), np.nan)
    for test_mask in folds:
        scores[test_mask] = predict_dataset(fit(dataset[~test_mask]), dataset[test_mask])
    return scores
