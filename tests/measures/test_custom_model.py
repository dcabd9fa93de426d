import json
import pickle
from contextlib import suppress
from copy import replace
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teqa_gui.errors import TeqaError
from teqa_gui.measures.analysis import prepare
from teqa_gui.measures.custom_models.layers import (
    CUSTOM_LAYER_TYPES,
    ColumnSelector,
    Layer,
    RandomForest,
)
from teqa_gui.measures.custom_models.measure_adapter import build_custom_measure
from teqa_gui.measures.custom_models.model import CustomModel, read_model
from teqa_gui.measures.custom_models.training_config import TrainingMethod, infer_rating_scale
from teqa_gui.measures.features.sequential_model import Dense
from teqa_gui.measures.measure import Withheld
from teqa_gui.measures.values import Request, Task, Voice
from tests.learning.model_factories import (
    make_hoarse_vowel,
    make_training_config,
    train_vowel_model,
)


def predict_rating(model, rating, voice=Voice.TE):
    excerpt = prepare(make_hoarse_vowel(rating, seed=99), Request(Task.VOWEL, voice))
    return build_custom_measure(model).function(excerpt).value


def test_classifier_predicts_one_based_levels_for_its_voice_type_only():
    assert [predict_rating(train_vowel_model(), rating) for rating in (10, 90)] == [1, 4]
    with pytest.raises(Withheld, match="Only for tracheoesophageal voices"):
        predict_rating(train_vowel_model(), 10, Voice.LARYNGEAL)


def test_model_below_baseline_is_withheld_after_reload():
    with pytest.raises(Withheld, match="cannot be switched on"):
        predict_rating(CustomModel.from_bytes(train_vowel_model(shuffled=True).to_bytes()), 10)


def test_model_with_old_feature_version_loads_but_is_withheld(monkeypatch):
    data = train_vowel_model().to_bytes()
    monkeypatch.setattr("teqa_gui.measures.features.paralinguistic.VERSION", "another")
    with pytest.raises(Withheld, match="Fit it again"):
        predict_rating(CustomModel.from_bytes(data), 10)


def test_edited_metrics_fail_checksum():
    envelope = json.loads(train_vowel_model(shuffled=True).to_bytes())
    assert CustomModel.from_bytes(json.dumps(envelope).encode()) == train_vowel_model(shuffled=True)
    envelope["model"]["validation"]["gain"] = 1.0
    with pytest.raises(TeqaError, match="changed or damaged"):
        CustomModel.from_bytes(json.dumps(envelope).encode())


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not a TEQA model"),
        (b"\xff\xfe\x00", "not a TEQA model"),
        (pickle.dumps({"kind": "TEQA model"}), "not a TEQA model"),
        (b'{"kind": "other", "format": 1}', "not a TEQA model"),
        (b'{"kind": "TEQA model", "format": 2, "model": 7}', "newer TEQA"),
        (b'{"kind": "TEQA model", "format": 1}', "damaged"),
    ],
)
def test_invalid_file_is_rejected_with_reason(tmp_path, data, message):
    (tmp_path / "model").write_bytes(data)
    with pytest.raises(TeqaError, match=message):
        read_model(tmp_path / "model")


def test_missing_file_is_rejected_with_reason(tmp_path):
    with pytest.raises(TeqaError, match="could not be read"):
        read_model(tmp_path / "gone")


@given(st.floats(0, 1, exclude_max=True), st.binary(max_size=3))
def test_corrupt_file_is_rejected_or_loads_unchanged(position, replacement):
    data = train_vowel_model().to_bytes()
    index = int(position * len(data))
    with suppress(TeqaError):
        assert (
            CustomModel.from_bytes(data[:index] + replacement + data[index + 1 :])
            == train_vowel_model()
        )


@pytest.mark.parametrize(
    "layers",
    [
        [],
        [ColumnSelector(np.array([43]))],
        [Dense(np.ones((42, 1)), np.zeros(1))],
        [Dense(np.ones((43, 1)), np.array([np.inf]))],
    ],
)
def test_invalid_layers_are_rejected_despite_valid_checksum(layers):
    valid_model = train_vowel_model()
    with pytest.raises(TeqaError, match="damaged"):
        CustomModel.from_bytes(
            CustomModel.from_layers(valid_model.config, valid_model.validation, layers).to_bytes()
        )


def test_unknown_layer_type_is_rejected():
    valid_model = train_vowel_model()
    unknown = type(valid_model.serialized_layers[0])("print", {})
    with pytest.raises(TeqaError, match="damaged"):
        CustomModel.from_bytes(replace(valid_model, serialized_layers=(unknown,)).to_bytes())


def test_every_layer_type_has_its_released_kind():
    released_kinds = ["Scaling", "Dense", "Tanh", "Gaussian"]
    released_kinds += ["Columns", "Line", "Neighbours", "Duels", "Forest"]
    assert dict(zip(released_kinds, get_args(Layer), strict=True)) == CUSTOM_LAYER_TYPES


def test_cyclic_tree_is_rejected():
    with pytest.raises(ValueError, match="may have a cycle"):
        RandomForest(np.zeros(1), np.zeros(2), np.zeros(2), np.array([1, 0]), np.zeros(2))


@pytest.mark.parametrize(
    "changes",
    [
        {"name": " "},
        {"name": "two\nlines"},
        {"scale": (9, 1)},
        {"scale": (0, np.nan)},
        {"level_count": 5},
        {"reference_scale": "beauty"},
        {"task": Task.VOWEL},
    ],
)
def test_invalid_config_is_rejected(changes):
    with pytest.raises(TeqaError):
        make_training_config(**changes)


def test_levels_are_equal_bins_of_scale():
    config = make_training_config(TrainingMethod.FOREST, scale=(1, 9))
    assert config.quantize_ratings([1, 2.9, 3, 7, 9]).tolist() == [0, 0, 1, 3, 3]
    assert config.get_level_midpoints(np.array([0, 3])).tolist() == [2, 8]


@given(st.lists(st.floats(-1000, 1000), min_size=1))
def test_inferred_scale_contains_every_rating(ratings):
    low, high = make_training_config(scale=infer_rating_scale(ratings)).scale
    assert low <= min(ratings) <= max(ratings) <= high
