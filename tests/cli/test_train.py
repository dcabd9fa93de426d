import subprocess
import sys

import pytest
import soundfile

from teqa_gui.measures.catalogue import get_custom_measures
from teqa_gui.measures.custom_models.model import read_model
from tests import signals
from tests.learning.model_factories import (
    make_hoarse_takes,
    make_hoarse_vowel,
    patch_fitting_in_process,
    train_vowel_model,
)

TE_VOWEL_OPTIONS = ("--task", "vowel", "--voice", "te")


@pytest.fixture
def table_path(tmp_path):
    lines = ["file,speaker,Pleasantness"]
    for index, take in enumerate(make_hoarse_takes()):
        soundfile.write(
            tmp_path / f"wilhelmina{index}.wav", take.load_recording().samples, signals.RATE
        )
        lines.append(f"wilhelmina{index}.wav,Bartholomew {index},{9 - 0.08 * take.rating}")
    (tmp_path / "ratings.csv").write_text("\n".join(lines) + "\n")
    return tmp_path / "ratings.csv"


@pytest.fixture
def run_train(teqa, table_path, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    patch_fitting_in_process(monkeypatch)
    default_arguments = (
        "--rating",
        "pleasantness",
        "--method",
        "knn-pca",
        "--out",
        table_path.parent / "model",
    )
    return lambda *arguments: teqa(
        "train", table_path, *default_arguments, *TE_VOWEL_OPTIONS, *arguments
    )


@pytest.fixture
def vowel_paths(tmp_path):
    for rating in (10, 90):
        soundfile.write(
            tmp_path / f"{rating}.wav", make_hoarse_vowel(rating, 99).samples, signals.RATE
        )
    return tmp_path / "10.wav", tmp_path / "90.wav"


def test_train_prints_card_and_writes_model_without_identifiers(run_train, tmp_path):
    result = run_train()
    assert result.status == 0
    assert "Always the commonest level" in result.out
    assert "in random groups" in result.out
    config = read_model(tmp_path / "model").config
    assert (config.name, config.scale, config.voice) == ("Pleasantness", (1, 9), "te")
    text = (tmp_path / "model").read_text().lower()
    assert not any(name in text for name in ("wilhelmina", "bartholomew", "ratings.csv"))


def test_unreadable_file_is_reported_and_excluded(run_train, table_path):
    table_path.write_text(table_path.read_text() + "gone.wav,Someone,5\n")
    result = run_train("--json")
    (output,) = result.lines
    assert (result.status, output["usable"], output["validation"]["takes"]) == (1, True, 24)
    assert output["left_out"][0].startswith("Line 26, gone.wav")


def test_clipped_recording_is_excluded_unless_overruled(run_train, table_path):
    clipped = (make_hoarse_vowel(50).samples * 30).clip(-1, 1)
    soundfile.write(table_path.parent / "loud.wav", clipped, signals.RATE)
    table_path.write_text(table_path.read_text() + "loud.wav,Someone,5\n")
    result = run_train()
    assert result.status == 0
    assert "loud.wav: left out" in result.err
    assert run_train("--overrule", "--json").lines[0]["validation"]["takes"] == 25


def test_usage_errors_write_no_model(run_train, table_path):
    assert run_train("--scale", 9, 1).status == 2
    assert run_train("--method", "refit").status == 2
    assert run_train("--out", table_path).status == 2
    assert "off the scale from 1 to 5" in run_train("--scale", 1, 5).err
    assert "No column" in run_train("--rating", "grade", "--json").lines[0]["error"]
    assert not (table_path.parent / "model").exists()


def test_custom_model_is_available_in_worker_processes(teqa, vowel_paths, tmp_path, monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 2)
    (path := tmp_path / "model").write_bytes(train_vowel_model().to_bytes())
    result = teqa(
        "analyze", *vowel_paths, *TE_VOWEL_OPTIONS, "--only", "hnr", "--model", path, "--json"
    )
    assert [line["measures"][train_vowel_model().id]["value"] for line in result.lines] == [1, 4]
    assert not get_custom_measures()


def test_inference_does_not_import_scikit_learn(vowel_paths, tmp_path):
    (path := tmp_path / "model").write_bytes(train_vowel_model().to_bytes())
    script = (
        "import sys; from teqa_gui.cli.main import main;"
        "main(sys.argv[1:]); sys.exit('sklearn' in sys.modules)"
    )
    arguments = ["analyze", vowel_paths[1], *TE_VOWEL_OPTIONS, "--only", "hnr", "--model", path]
    stdout = subprocess.check_output([sys.executable, "-c", script, *arguments], text=True)
    assert "Hoarseness (own model) 4 /4" in " ".join(stdout.split())


def test_model_that_does_not_beat_baseline_is_rejected(teqa, vowel_paths, tmp_path):
    (path := tmp_path / "model").write_bytes(train_vowel_model(shuffled=True).to_bytes())
    result = teqa("analyze", vowel_paths[0], "--model", path)
    assert (result.status, result.out) == (1, "")
    assert "cannot be switched on" in result.err
