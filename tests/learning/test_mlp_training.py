import numpy as np

from models.mlp_training import fit_mlp
from teqa_gui.measures.features.sequential_model import SequentialModel
from tests.learning.feature_tables import compute_normalized_rmse, make_dataset


def compute_target(a, b, c, *_):
    return 50 + 20 * np.tanh(3 * a) + 10 * (b + 1) * (c + 1)


def test_mlp_has_published_architecture_and_learns_nonlinear_target():
    fitted = fit_mlp(make_dataset(compute_target, row_count=1000, feature_count=70), weight_decay=1)
    model = SequentialModel.from_json(fitted.to_json())
    assert [layer.weights.shape for layer in model.layers[1:]] == [(60, 15), (15, 15), (15, 1)]
    assert (
        compute_normalized_rmse(
            model, make_dataset(compute_target, row_count=300, feature_count=70, seed=1)
        )
        < 0.1
    )
