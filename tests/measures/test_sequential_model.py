import json

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

from teqa_gui.errors import TeqaError
from teqa_gui.measures.features.bundled_models import get_weights_path, load_bundled_model
from teqa_gui.measures.features.sequential_model import (
    ClippingScaler,
    Dense,
    RbfKernel,
    SequentialModel,
)

ROWS = np.random.default_rng(0).standard_normal((9, 2))
MODEL = SequentialModel(
    ("period", "lp_sd"),
    (
        ClippingScaler.from_samples(ROWS),
        RbfKernel(ROWS[:3], 0.4),
        Dense(np.array([[1.0], [2], [3]]), np.ones(1)),
    ),
)


def test_saved_model_matches_sklearn_for_any_column_order():
    standardized = (ROWS - ROWS.mean(axis=0)) / ROWS.std(axis=0)
    expected = rbf_kernel(standardized, ROWS[:3], gamma=0.4) @ [1, 2, 3] + 1
    scores = SequentialModel.from_json(MODEL.to_json()).predict(ROWS[:, ::-1], ("lp_sd", "period"))
    np.testing.assert_allclose(scores, expected)


@pytest.mark.parametrize("name", ["lp_hos", "lp_vtp", "dnn_simulated"])
def test_bundled_model_serializes_to_its_stored_json(name):
    assert json.loads(load_bundled_model(name).to_json()) == json.loads(
        get_weights_path(name).read_bytes()
    )


CORRUPTIONS = {
    "unknown feature": lambda data: data.update(features=["period", "shoe_size"]),
    "unknown layer": lambda data: data["layers"][1].update(kind="eval"),
    "no layers": lambda data: data.update(layers=[]),
    "no score": lambda data: data["layers"].pop(),
    "wrong shape": lambda data: data["layers"][2].update(weights=[[1.0]]),
    "text for numbers": lambda data: data["layers"][2].update(biases="many"),
    "not a number": lambda data: data["layers"][2].update(biases=[float("nan")]),
    "missing part": lambda data: data["layers"][0].pop("sd"),
}


@pytest.mark.parametrize("corrupt", CORRUPTIONS.values(), ids=CORRUPTIONS)
def test_corrupt_model_is_rejected(corrupt):
    data = json.loads(MODEL.to_json())
    corrupt(data)
    with pytest.raises(TeqaError, match="damaged"):
        SequentialModel.from_json(json.dumps(data))


@pytest.mark.parametrize("text", ["", "[]", "7", '{"features": 3}'])
def test_text_that_is_not_a_model_is_rejected(text):
    with pytest.raises(TeqaError, match="damaged"):
        SequentialModel.from_json(text)
