"""A custom model and its file format: JSON that contains data only, never code."""

import datetime
import hashlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from teqa_gui.errors import TeqaError
from teqa_gui.measures.custom_models.layers import CUSTOM_LAYER_TYPES, Layer, run_layers
from teqa_gui.measures.custom_models.model_validation import ValidationResult
from teqa_gui.measures.custom_models.training_config import TrainingConfig

MODEL_FILE_SUFFIX = ".teqa-model"

_KIND, _FORMAT_VERSION = "TEQA model", 1
_MAX_FILE_BYTES = 64_000_000
_LAYER_KINDS = {layer_type: kind for kind, layer_type in CUSTOM_LAYER_TYPES.items()}

_NOT_A_MODEL_TEXT = "This is not a TEQA model, or not the whole of one."
_CORRUPT_TEXT = "The model has been changed or damaged since it was fitted. Ask for a fresh copy."


class _SerializedArray(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    shape: tuple[int, ...]
    float64: bytes
    """Little-endian."""


class _SerializedLayer(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    kind: str
    numbers: dict[str, _SerializedArray]

    @classmethod
    def from_layer(cls, layer: Layer) -> _SerializedLayer:
        arrays = {name: np.asarray(value, "<f8") for name, value in vars(layer).items()}
        numbers = {
            name: _SerializedArray(array.shape, array.tobytes()) for name, array in arrays.items()
        }
        return cls(_LAYER_KINDS[type(layer)], numbers)

    def to_layer(self) -> Layer:
        arrays = {
            name: np.asarray_chkfinite(np.frombuffer(array.float64, "<f8").reshape(array.shape))
            for name, array in self.numbers.items()
        }
        return CUSTOM_LAYER_TYPES[self.kind](**arrays)


class CustomModel(
    msgspec.Struct,
    frozen=True,
    dict=True,
    rename={"config": "plan", "serialized_layers": "steps", "training_date": "fitted_on"},
):
    """A model trained on a clinic's ratings. Its id hashes the stored keys and their order."""

    config: TrainingConfig
    validation: ValidationResult
    training_date: datetime.date
    feature_version: str
    serialized_layers: tuple[_SerializedLayer, ...]

    @classmethod
    def from_layers(
        cls, config: TrainingConfig, validation: ValidationResult, layers: Sequence[Layer]
    ) -> CustomModel:
        """Build a model dated today, at the current version of its features."""
        version = config.method.feature_set.template_measure.version
        model = cls(
            config,
            validation,
            datetime.date.today(),
            version,
            tuple(map(_SerializedLayer.from_layer, layers)),
        )
        # The round trip normalizes types (100 to 100.0), so the checksum survives reloading.
        return msgspec.msgpack.decode(msgspec.msgpack.encode(model), type=cls)

    @cached_property
    def checksum(self) -> str:
        """The SHA-256 hex digest of the model's MessagePack encoding."""
        return hashlib.sha256(msgspec.msgpack.encode(self)).hexdigest()

    @property
    def id(self) -> str:
        """The id of the model's measure, identical in every clinic."""
        return f"own_{self.checksum[:10]}"

    @property
    def name(self) -> str:
        """The display name."""
        return self.config.name

    @cached_property
    def layers(self) -> tuple[Layer, ...]:
        """The deserialized layers, in evaluation order."""
        return tuple(step.to_layer() for step in self.serialized_layers)

    @property
    def incompatibility_reason(self) -> str | None:
        """Why this version of TEQA cannot run the model, or None."""
        if self.feature_version == self.config.method.feature_set.template_measure.version:
            return None
        return (
            "This model was fitted with a TEQA that measured the voice differently. Fit it again."
        )

    @property
    def disabled_reason(self) -> str | None:
        """Why the model cannot be enabled, or None."""
        if self.validation.beats_baseline:
            return self.incompatibility_reason
        return (
            "This model did not beat always giving the same rating by more than chance, so it "
            "cannot be switched on. More speakers, or a wider range of voices, may help."
        )

    def to_bytes(self) -> bytes:
        """Return the contents of a `.teqa-model` file."""
        file = {"kind": _KIND, "format": _FORMAT_VERSION, "checksum": self.checksum, "model": self}
        return msgspec.json.format(msgspec.json.encode(file)) + b"\n"

    @classmethod
    def from_bytes(cls, data: bytes) -> CustomModel:
        """Parse a `.teqa-model` file. Raises TeqaError if it is corrupt or in a newer format.

        A model with an `incompatibility_reason` is returned without being evaluated.
        """
        try:
            envelope = msgspec.json.decode(data, type=_ModelFileEnvelope)
        except (ValueError, RecursionError) as error:
            raise TeqaError(_NOT_A_MODEL_TEXT) from error
        if envelope.kind != _KIND:
            raise TeqaError(_NOT_A_MODEL_TEXT)
        if envelope.format > _FORMAT_VERSION:
            raise TeqaError("This model comes from a newer TEQA. Update TEQA to use it.")
        try:
            model = msgspec.json.decode(envelope.model, type=cls)
            if model.checksum != envelope.checksum or not (
                model.incompatibility_reason or model._has_finite_output()
            ):
                raise ValueError
        except (ValueError, TypeError, LookupError, ArithmeticError, TeqaError) as error:
            raise TeqaError(_CORRUPT_TEXT) from error
        return model

    def _has_finite_output(self) -> bool:
        (prediction,) = run_layers(
            self.layers, np.zeros((1, self.config.method.feature_set.feature_count))
        )
        return bool(np.isfinite(prediction))


class _ModelFileEnvelope(msgspec.Struct):
    kind: str
    format: int
    checksum: str = ""
    model: msgspec.Raw = msgspec.Raw()


def read_model(path: Path) -> CustomModel:
    """Read a `.teqa-model` file, or raise TeqaError. The model may have a `disabled_reason`."""
    try:
        with path.open("rb") as file:
            return CustomModel.from_bytes(file.read(_MAX_FILE_BYTES))
    except OSError as error:
        raise TeqaError(f"The model could not be read: {error.strerror}.") from error
