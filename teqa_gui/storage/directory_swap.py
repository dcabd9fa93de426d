"""Moving a complete clinic directory into position, so that no failure or kill loses the old one.

Windows cannot exchange two directories atomically. So the old one is first renamed to a fixed name,
from which `finish_interrupted_swap` moves it back if need be.
"""

import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from teqa_gui.atomic_write import fsync_parent_directory, rename_path
from teqa_gui.domain.administration import SNAPSHOT_DIRECTORY_NAME
from teqa_gui.domain.entities import get_local_time
from teqa_gui.errors import TeqaError
from teqa_gui.storage import json_files, layout
from teqa_gui.storage.errors import translate_storage_errors

_SWAP_LOCK = threading.RLock()


@contextmanager
def stage_directory(clinic_directory: Path) -> Iterator[Path]:
    """Yield an owner-only directory that replaces `clinic_directory` if the block succeeds.

    A clinic that is already there is renamed, never deleted.
    """
    with translate_storage_errors():
        parent, prefix = clinic_directory.parent, f".new {clinic_directory.name} "
        parent.mkdir(parents=True, exist_ok=True)
        finish_interrupted_swap(clinic_directory)
        if not _is_vacant(clinic_directory) and not contains_clinic(clinic_directory):
            raise TeqaError("A new clinic needs an empty folder.")
        for path in parent.iterdir():
            if path.name.startswith(prefix):
                shutil.rmtree(path, ignore_errors=True)
        with tempfile.TemporaryDirectory("", prefix, parent, ignore_cleanup_errors=True) as root:
            staging_directory = Path(root) / "clinic"
            staging_directory.mkdir(mode=0o700)
            yield staging_directory
            _swap_directories(staging_directory, clinic_directory)


def contains_clinic(directory: Path) -> bool:
    """Return whether any of a clinic's files is in `directory`."""
    names = (
        layout.KEY_FILE_NAME,
        layout.KEY_FILE_COPY_NAME,
        layout.DATABASE_FILE_NAME,
        layout.AUDIO_DIRECTORY_NAME,
        SNAPSHOT_DIRECTORY_NAME,
    )
    return any(json_files.path_exists_strict(directory / name) for name in names)


def is_swap_pending(clinic_directory: Path) -> bool:
    """Return whether a swap has begun and has been neither completed nor rolled back."""
    return json_files.path_exists_strict(_get_pending_path(clinic_directory))


def finish_interrupted_swap(clinic_directory: Path) -> None:
    """Move the old clinic back if the new one never arrived, or else give it its final name."""
    with _SWAP_LOCK, translate_storage_errors():
        if not is_swap_pending(clinic_directory):
            return
        pending_path = _get_pending_path(clinic_directory)
        if contains_clinic(clinic_directory):
            name = f"{clinic_directory.name} replaced {get_local_time():%Y-%m-%d %H.%M.%S.%f}"
            with suppress(OSError):  # retried at the next unlock
                rename_path(pending_path, clinic_directory.with_name(name))
        else:
            _rename_to_vacant(pending_path, clinic_directory)


def list_replaced_clinics(clinic_directory: Path) -> list[Path]:
    """Return the directories of the clinics that restores have replaced."""
    parent, prefix = clinic_directory.parent, f"{clinic_directory.name} replaced "
    with translate_storage_errors():
        siblings = parent.iterdir() if json_files.path_exists_strict(parent) else ()
        return sorted(path for path in siblings if path.name.startswith(prefix))


def _swap_directories(staging_directory: Path, clinic_directory: Path) -> None:
    with _SWAP_LOCK:
        if not _is_vacant(clinic_directory):
            rename_path(clinic_directory, _get_pending_path(clinic_directory))
        try:
            _rename_to_vacant(staging_directory, clinic_directory)
        finally:
            finish_interrupted_swap(clinic_directory)


def _rename_to_vacant(source: Path, target: Path) -> None:
    with suppress(FileNotFoundError):
        target.rmdir()  # Windows does not rename onto a directory, even an empty one
    rename_path(source, target)
    fsync_parent_directory(target)


def _is_vacant(directory: Path) -> bool:
    return not (json_files.path_exists_strict(directory) and any(directory.iterdir()))


def _get_pending_path(clinic_directory: Path) -> Path:
    return clinic_directory.with_name(f"{clinic_directory.name} replaced (pending)")
