import numpy as np
import pytest

from models.cross_validation import predict_out_of_fold
from teqa_gui.errors import TeqaError
from teqa_gui.learning.cross_validation import make_speaker_folds
from teqa_gui.learning.svr import Kernel, fit_svr
from teqa_gui.measures.features.sequential_model import RbfKernel, SequentialModel
from tests.learning.feature_tables import compute_normalized_rmse, make_dataset


def compute_linear_target(a, b, c, *_):
    return 50 + 30 * c - 10 * a


def compute_quadratic_target(a, b, *_):
    return 40 * (b + 0.5) ** 2


def test_linear_kernel_selects_informative_features():
    dataset = make_dataset(compute_linear_target, row_count=80)
    model = fit_svr(dataset, kernels=[Kernel.LINEAR])
    assert model.feature_names == (dataset.feature_names[2], dataset.feature_names[0])
    assert (
        compute_normalized_rmse(model, make_dataset(compute_linear_target, row_count=200, seed=1))
        < 0.15
    )


def test_nonlinear_target_selects_gaussian_kernel_and_round_trips():
    model = SequentialModel.from_json(
        fit_svr(make_dataset(compute_quadratic_target, row_count=120)).to_json()
    )
    assert isinstance(model.layers[1], RbfKernel)
    assert (
        compute_normalized_rmse(
            model, make_dataset(compute_quadratic_target, row_count=200, seed=1)
        )
        < 0.2
    )


def test_out_of_range_input_does_not_regress_to_mean():
    dataset = make_dataset(compute_quadratic_target, row_count=120)
    outlier = dataset.rows.mean(axis=0, keepdims=True)
    outlier[0, 1] += 20 * dataset.rows[:, 1].std()
    assert fit_svr(dataset).predict(outlier, dataset.feature_names)[0] > 70


def test_nested_cross_validation_does_not_beat_baseline_on_noise():
    dataset = make_dataset(
        lambda *_: np.random.default_rng(5).standard_normal(42), row_count=42, feature_count=54
    )
    scores = predict_out_of_fold(
        fit_svr, dataset, make_speaker_folds(dataset.speakers, fold_count=3)
    )
    assert np.mean((scores - dataset.targets) ** 2) > 0.95 * dataset.targets.var()


def test_constant_targets_raise_error():
    with pytest.raises(TeqaError, match="too alike"):
        fit_svr(make_dataset(lambda a, *_: np.full_like(a, 0.1), row_count=21))
