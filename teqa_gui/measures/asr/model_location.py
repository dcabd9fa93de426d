"""Location of the installed recognizer."""

import os
from pathlib import Path

import platformdirs

from teqa_gui.assets import MODELS
from teqa_gui.errors import TeqaError

DIRECTORY_VARIABLE = "TEQA_MODEL_DIRECTORY"
# The suffix is the graph's version. Raise it with any change to the graph or its inputs.
MODEL_FILE_NAME = "wav2vec2-base-960h-1.onnx"
BUNDLED_MODEL_PATH = MODELS / "asr" / MODEL_FILE_NAME


class RecognizerUnavailableError(TeqaError):
    """The recognizer is not installed, or its file cannot be loaded."""


def get_model_path() -> Path:
    """Return the path that the recognizer is loaded from and installed to. It may not exist.

    A bundle's own copy takes precedence, then `TEQA_MODEL_DIRECTORY`, then the user's data.
    """
    if BUNDLED_MODEL_PATH.is_file():
        return BUNDLED_MODEL_PATH
    if directory := os.environ.get(DIRECTORY_VARIABLE):
        return Path(directory, MODEL_FILE_NAME)
    return platformdirs.user_data_path("TEQA", appauthor=False) / "models" / MODEL_FILE_NAME


def is_recognizer_installed() -> bool:
    """Return whether the recognizer's file exists."""
    return get_model_path().is_file()
