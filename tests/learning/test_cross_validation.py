import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.cross_validation import make_site_folds, predict_out_of_fold
from teqa_gui.errors import TeqaError
from teqa_gui.learning.cross_validation import Dataset, make_speaker_folds
from teqa_gui.measures.features.sequential_model import Dense, SequentialModel


@given(st.lists(st.integers(0, 30), max_size=60), st.integers(0, 9))
def test_each_speaker_is_in_exactly_one_test_fold(extra, seed):
    speakers = np.array([*range(7), *extra]).astype(str)
    folds = make_speaker_folds(speakers, seed=seed)
    assert len(folds) == 7 and (np.sum(folds, axis=0) == 1).all()
    for test_mask in folds:
        assert test_mask.any() and set(speakers[test_mask]).isdisjoint(speakers[~test_mask])


def test_too_few_speakers_raise_error():
    with pytest.raises(TeqaError, match="at least 7 speakers, not 2"):
        make_speaker_folds(np.array(["a", "b"] * 10))


def test_site_is_predicted_by_model_of_other_sites():
    def fit_mean_model(dataset):
        return SequentialModel(
            ("x",), (Dense(np.zeros((1, 1)), np.array([dataset.targets.mean()])),)
        )

    sites = np.array(["a", "b", "a", "c"])
    dataset = Dataset(("x",), np.zeros((4, 1)), np.array([0.0, 3, 6, 9]), sites)
    assert predict_out_of_fold(fit_mean_model, dataset, make_site_folds(sites)).tolist() == [
        6,
        5,
        6,
        3,
    ]
