"""Storage of a clinic's custom models, and registration of the enabled ones as measures."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from teqa_gui.domain.entities import AuditAction
from teqa_gui.errors import TeqaError, name_rejected_file
from teqa_gui.measures.catalogue import set_custom_measures
from teqa_gui.measures.custom_models.measure_adapter import build_custom_measure
from teqa_gui.measures.custom_models.model import CustomModel, read_model
from teqa_gui.storage.repository import ClinicRepository

_PREFERENCE_KEY = "own models"


class InstalledModel(msgspec.Struct, frozen=True, rename={"is_enabled": "on"}):
    """A custom model stored in the clinic, and whether it is enabled."""

    model: CustomModel
    is_enabled: bool = False


def list_installed_models(clinic: ClinicRepository) -> list[InstalledModel]:
    """Return the clinic's custom models, oldest first."""
    return list(clinic.get_preference(_PREFERENCE_KEY, _InstalledModels()).models)


def install_model(clinic: ClinicRepository, model: CustomModel) -> None:
    """Store `model`, disabled, unless it is already installed. Raises TeqaError if outdated."""
    if model.incompatibility_reason:
        raise TeqaError(model.incompatibility_reason)
    with _edit_models(clinic) as installed:
        installed.setdefault(model.id, InstalledModel(model))


def import_models(clinic: ClinicRepository, paths: Sequence[Path]) -> str:
    """Install the model files at `paths`, stopping at the first invalid one. Return the last id."""
    for path in paths:
        with name_rejected_file(path):
            model = read_model(path)
        install_model(clinic, model)
        clinic.append_audit_entry(AuditAction.IMPORTED, "model")
    return model.id


def set_model_enabled(clinic: ClinicRepository, model_id: str, *, enabled: bool) -> None:
    """Enable or disable a model. Its stored results reappear when it is enabled again.

    Raises TeqaError if the model is not installed or may not be enabled.
    """
    with _edit_models(clinic) as installed:
        if model_id not in installed:
            raise TeqaError("That model is no longer in this clinic.")
        model = installed[model_id].model
        if enabled and model.disabled_reason:
            raise TeqaError(model.disabled_reason)
        installed[model_id] = InstalledModel(model, enabled)
        active = (entry.model for entry in installed.values() if entry.is_enabled)
        if enabled and sum(_have_same_label(model, other) for other in active) > 1:
            raise TeqaError(f"Another model called “{model.name}” is on. Switch it off first.")


def remove_model(clinic: ClinicRepository, model_id: str) -> None:
    """Delete the model `model_id` from the clinic, if it is installed."""
    with _edit_models(clinic) as installed:
        installed.pop(model_id, None)


def register_models(clinic: ClinicRepository) -> None:
    """Register the enabled models as measures. Call on opening a clinic; edits re-register."""
    set_custom_measures(
        build_custom_measure(entry.model)
        for entry in list_installed_models(clinic)
        if entry.is_enabled
    )


def unregister_models() -> None:
    """Remove all custom measures from the catalogue. Call on closing a clinic."""
    set_custom_measures()


@dataclass(frozen=True)
class _InstalledModels:
    models: tuple[InstalledModel, ...] = ()


def _have_same_label(first: CustomModel, second: CustomModel) -> bool:
    """Return whether the two models would be indistinguishable in a report."""
    return (first.name, first.config.voice) == (second.name, second.config.voice)


@contextmanager
def _edit_models(clinic: ClinicRepository) -> Iterator[dict[str, InstalledModel]]:
    """Yield the installed models by id, then store and register any changes to them."""
    with clinic.transaction():
        installed = {entry.model.id: entry for entry in list_installed_models(clinic)}
        yield (edited := dict(installed))
        if edited != installed:
            clinic.set_preference(_PREFERENCE_KEY, _InstalledModels(tuple(edited.values())))
    register_models(clinic)
