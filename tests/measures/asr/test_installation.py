"""Checks `teqa models install` with a small stand-in for the weights, and no network."""

import hashlib

import huggingface_hub
import numpy as np
import pytest

from teqa_gui.cli.main import main
from teqa_gui.measures.asr import installation, model_location
from teqa_gui.measures.asr.model_location import RecognizerUnavailableError, get_model_path
from teqa_gui.measures.asr.recognizer import recognize_chunk

WEIGHTS = b"weights"


@pytest.fixture(autouse=True)
def model_directory(tmp_path, monkeypatch):
    def refuse_download(*_, **__):
        raise ConnectionError("no route")

    monkeypatch.setenv("TEQA_MODEL_DIRECTORY", str(tmp_path / "models"))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse_download)
    monkeypatch.setattr(installation, "WEIGHTS_SHA256", hashlib.sha256(WEIGHTS).hexdigest())
    monkeypatch.setattr(installation, "_convert_weights", lambda path: path.read_bytes().upper())
    return tmp_path / "models"


def test_download_uses_the_pinned_revision_and_keeps_only_the_model(model_directory, monkeypatch):
    def write_weights(repository, name, *, revision, local_dir, token):
        assert (revision, token) == ("22aad52d435eb6dbaf354bdad9b0da84ce7d6156", False)
        (local_dir / name).write_bytes(WEIGHTS)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", write_weights)
    assert main(["models", "install"]) == 0
    assert [path.read_bytes() for path in model_directory.iterdir()] == [b"WEIGHTS"]


def test_install_from_directory_is_offline_and_a_second_install_is_a_no_op(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(WEIGHTS)
    assert main(["models", "install", "--from", str(tmp_path)]) == 0
    assert main(["models", "install"]) == 0
    assert get_model_path().read_bytes() == b"WEIGHTS"
    assert (tmp_path / "model.safetensors").read_bytes() == WEIGHTS


def test_failed_download_names_the_offline_route(model_directory, capsys):
    assert main(["models", "install"]) == 1
    assert "teqa models install --from DIRECTORY" in capsys.readouterr().err
    assert not list(model_directory.iterdir())


@pytest.mark.parametrize(("content", "message"), [(None, "There is no"), (b"other", "SHA-256")])
def test_missing_or_damaged_weights_install_nothing(
    tmp_path, model_directory, capsys, content, message
):
    if content:
        (tmp_path / "model.safetensors").write_bytes(content)
    assert main(["models", "install", "--from", str(tmp_path)]) == 1
    assert message in capsys.readouterr().err
    assert not list(model_directory.iterdir())


def test_unwritable_directory_is_reported(model_directory, capsys):
    model_directory.touch()
    assert main(["models", "install"]) == 1
    assert f"could not be installed in {model_directory}" in capsys.readouterr().err


def test_missing_or_damaged_model_names_the_command(model_directory):
    with pytest.raises(
        RecognizerUnavailableError, match=r"not installed\. Run `teqa models install`"
    ):
        recognize_chunk(np.ones(800))
    model_directory.mkdir()
    get_model_path().write_bytes(b"damaged")
    with pytest.raises(RecognizerUnavailableError, match=r"Delete .* `teqa models install`"):
        recognize_chunk(np.ones(800))


def test_bundled_model_needs_no_installation(tmp_path, monkeypatch):
    (bundled_path := tmp_path / "bundled.onnx").touch()
    monkeypatch.setattr(model_location, "BUNDLED_MODEL_PATH", bundled_path)
    assert installation.install_recognizer() == bundled_path
