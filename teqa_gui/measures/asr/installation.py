"""Download, verification and conversion of the recognizer. TEQA's only use of the network."""

import hashlib
from pathlib import Path
from tempfile import TemporaryDirectory

from teqa_gui.atomic_write import open_atomic
from teqa_gui.errors import TeqaError
from teqa_gui.measures.asr.model_location import MODEL_FILE_NAME, get_model_path

REPOSITORY = "facebook/wav2vec2-base-960h"
REVISION = "22aad52d435eb6dbaf354bdad9b0da84ce7d6156"
WEIGHTS_FILE_NAME = "model.safetensors"
WEIGHTS_SHA256 = "8aa76ab2243c81747a1f832954586bc566090c83a0ac167df6f31f0fa917d74a"


class InstallationError(TeqaError):
    """The recognizer could not be downloaded, verified or written."""


def install_recognizer(source_directory: Path | None = None) -> Path:
    """Install the recognizer atomically unless it is present, and return its path.

    The weights come from `model.safetensors` in `source_directory`, or else from the model hub.
    """
    model_path = get_model_path()
    if model_path.is_file():
        return model_path
    try:
        model_path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(
            prefix=".install-", dir=model_path.parent, ignore_cleanup_errors=True
        ) as temporary_name:
            work_directory = Path(temporary_name)
            if source_directory is None:
                _download_weights(work_directory)
            weights_path = (source_directory or work_directory) / WEIGHTS_FILE_NAME
            _verify_weights(weights_path)
            with open_atomic(model_path, work_directory / MODEL_FILE_NAME) as file:
                file.write(_convert_weights(weights_path))
    except OSError as error:
        raise InstallationError(
            f"The speech recognizer could not be installed in {model_path.parent}: {error}."
        ) from error
    return model_path


def _download_weights(output_directory: Path) -> None:
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(
            REPOSITORY,
            WEIGHTS_FILE_NAME,
            revision=REVISION,
            local_dir=output_directory,
            token=False,
        )
    except Exception as error:  # the client's HTTP and Xet transports share no base class
        raise InstallationError(
            f"The speech recognizer could not be downloaded ({error}). Check the internet "
            f"connection, or copy {WEIGHTS_FILE_NAME} from "
            f"https://huggingface.co/{REPOSITORY}/tree/{REVISION} into a directory and run "
            "`teqa models install --from DIRECTORY`."
        ) from error


def _verify_weights(path: Path) -> None:
    if not path.is_file():
        raise InstallationError(f"There is no {path.name} in {path.parent}.")
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if digest != WEIGHTS_SHA256:
        raise InstallationError(
            f"{path.name} is damaged, or is not {REPOSITORY} at revision {REVISION}: "
            f"its SHA-256 is {digest}, expected {WEIGHTS_SHA256}."
        )


def _convert_weights(path: Path) -> bytes:
    from safetensors import safe_open

    from teqa_gui.measures.asr.onnx_graph import build_model

    with safe_open(path, "numpy") as checkpoint:
        return build_model(checkpoint.get_tensor).SerializeToString()
