"""Checks that the model cards and evidence texts follow the metrics files that recipes write."""

import json
import runpy
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from models import feature_model_training, lp_recipe, network_recipe
from models.model_card import encode_metrics, render_card, save_metrics
from teqa_gui.assets import MODELS
from teqa_gui.learning.cross_validation import Dataset
from teqa_gui.measures import model_metrics
from teqa_gui.measures.features.feature_vector import FEATURE_NAMES

# These models have no metrics of their own: docs/validation.md reports their benchmarks.
BENCHMARKED_NAMES = {"rhyme", "segmentation"}
MODEL_NAMES = sorted({path.parent.name for path in MODELS.glob("*/recipe.py")} - BENCHMARKED_NAMES)

CARD = """Introduction with 0.5.

<!-- metrics.accuracy: | {id} | {pearson:.2f} | {coverage:.1%} | -->
| Set | r | Coverage |
|---|---|---|
| outdated | 0.00 | 0.0% |

<!-- metrics.summary: There are {count} speakers. -->

Conclusion.
"""


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_card_matches_metrics_file(name):
    card = (MODELS / name / "card.md").read_text("utf-8")
    metrics_text = (MODELS / name / "metrics.json").read_text("utf-8")
    assert render_card(card, json.loads(metrics_text)) == card
    assert encode_metrics(card, json.loads(metrics_text)) == metrics_text


def test_save_metrics_rounds_values_and_rewrites_only_generated_blocks(tmp_path):
    (tmp_path / "card.md").write_text(CARD, "utf-8")
    accuracy = {
        "test": {"pearson": np.float32(0.7961), "coverage": 0.12345, "unused": 1.0},
        "all": {"pearson": -0.5, "coverage": None},
    }
    save_metrics(tmp_path, {"accuracy": accuracy, "summary": {"all": {"count": 3}}})
    assert json.loads((tmp_path / "metrics.json").read_bytes())["accuracy"] == {
        "test": {"pearson": 0.8, "coverage": 0.123},
        "all": {"pearson": -0.5, "coverage": None},
    }
    expected = CARD.replace(
        "| outdated | 0.00 | 0.0% |", "| test | 0.80 | 12.3% |\n| all | -0.50 |  |"
    ).replace("speakers. -->\n", "speakers. -->\nThere are 3 speakers.\n")
    assert (tmp_path / "card.md").read_text("utf-8") == expected


def test_save_metrics_rejects_missing_table_without_writing(tmp_path):
    (tmp_path / "card.md").write_text(CARD, "utf-8")
    with pytest.raises(ValueError, match=r"\['accuracy', 'summary'\], got \['summary'\]"):
        save_metrics(tmp_path, {"summary": {"all": {"count": 3}}})
    assert [path.name for path in tmp_path.iterdir()] == ["card.md"]
    assert (tmp_path / "card.md").read_text("utf-8") == CARD


@pytest.fixture
def models_directory(tmp_path, monkeypatch):
    """Redirect the recipes and the evidence texts to a copy of the cards and metrics files."""
    ignore = shutil.ignore_patterns("*.onnx", "*.npz", "*.py", "__pycache__")
    shutil.copytree(MODELS, tmp_path, ignore=ignore, dirs_exist_ok=True)
    monkeypatch.setattr(
        feature_model_training, "get_weights_path", lambda name: tmp_path / name / "weights.json"
    )
    monkeypatch.setattr(model_metrics, "MODELS", tmp_path)
    monkeypatch.setattr(model_metrics, "load_metrics", model_metrics.load_metrics.__wrapped__)
    return tmp_path


def make_speakers(count):
    return [SimpleNamespace(id=f"S{index}", site="AB"[index % 2]) for index in range(count)]


def make_dataset(speakers, copy_count=0):
    """Return random features, the first of which nearly determines the target."""
    speaker_ids = np.tile([speaker.id for speaker in speakers], 1 + copy_count)
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((len(speaker_ids), len(FEATURE_NAMES)))
    targets = 50 + 15 * rows[:, 0] + rng.standard_normal(len(rows))
    return Dataset(FEATURE_NAMES, rows, targets, speaker_ids)


def build_evidence(family, measure_id):
    measures = runpy.run_module(f"teqa_gui.measures.families.{family}")["MEASURES"]
    return next(measure.evidence for measure in measures if measure.id == measure_id)


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
def test_lp_recipe_updates_card_and_evidence(models_directory, monkeypatch):
    monkeypatch.setattr(lp_recipe, "load_pvqd_speakers", lambda: make_speakers(16))
    monkeypatch.setattr(lp_recipe, "build_pvqd_dataset", make_dataset)
    lp_recipe.build_lp_model("lp_hos", FEATURE_NAMES[:1])
    pearson = model_metrics.load_metrics("lp_hos")["cross_validation"]["by_speaker"]["pearson"]
    assert pearson > 0.9
    card = (models_directory / "lp_hos" / "card.md").read_text("utf-8")
    assert f"| 7 folds by speaker | 16 | {pearson:.2f} (" in card
    evidence = build_evidence("linear_prediction", "lp_hos")
    assert f"16 laryngeal speakers (PVQD). Its correlation with them was {pearson:.2f}" in evidence


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
def test_network_recipe_updates_card_and_evidence(models_directory, monkeypatch):
    speakers = make_speakers(40)
    monkeypatch.setattr(network_recipe, "WEIGHT_DECAYS", (3,))
    monkeypatch.setattr(network_recipe, "load_pvqd_speakers", lambda: speakers)
    monkeypatch.setattr(network_recipe, "load_test_speakers", lambda: speakers[1::2])
    monkeypatch.setattr(network_recipe, "build_pvqd_dataset", make_dataset)
    network_recipe.build_network_model("dnn_ssn", make_dataset(speakers, copy_count=3))
    pearson = model_metrics.load_metrics("dnn_ssn")["pvqd"]["test"]["pearson"]
    assert pearson > 0.9
    card = (models_directory / "dnn_ssn" / "card.md").read_text("utf-8")
    assert f"| Test half | 20 | {pearson:.2f} (" in card
    evidence = build_evidence("neural_networks", "dnn_ssn")
    assert f"20 laryngeal speakers (PVQD) was {pearson:.2f}." in evidence
