"""One append-only, encrypted file of the recovery journal, and the entries that it holds."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from teqa_gui.atomic_write import fsync_file, fsync_parent_directory, remove_file, rename_path
from teqa_gui.audio.recording import Recording
from teqa_gui.domain.entities import VisitAggregate
from teqa_gui.domain.ids import generate_id
from teqa_gui.errors import TeqaError
from teqa_gui.storage import (
    audio_codec,
    encrypted_frames,
    journal_keys,
    json_files,
    layout,
    row_mapping,
)
from teqa_gui.storage.clinic_directory import clinic_exists, read_clinic_keys
from teqa_gui.storage.errors import translate_storage_errors
from teqa_gui.storage.repository import ClinicRepository

type JournalTarget = ClinicRepository | Path
"""An unlocked clinic, or the directory of a locked one."""

# Bounds the audio that one damaged byte can cost: 0.37 s at 44.1 kHz.
_MAX_BLOCK_SAMPLES = 2**14


@dataclass(frozen=True)
class JournalEntry:
    """A snapshot of the visit, or a block of a take's samples at `rate` Hz.

    The field names are stored keys. `start_sample` is None in files that predate it.
    """

    contents: VisitAggregate | None = None
    take_id: str = ""
    rate: int = 0
    block: bytes = b""
    start_sample: int | None = None


def iter_audio_entries(
    take_id: str, recording: Recording, start_sample: int = 0
) -> Iterator[JournalEntry]:
    """Yield the entries for `recording`, which begins at index `start_sample` of its take."""
    for offset in range(0, len(recording.samples), _MAX_BLOCK_SAMPLES):
        [block] = audio_codec.encode_blocks(recording.samples[offset : offset + _MAX_BLOCK_SAMPLES])
        yield JournalEntry(None, take_id, int(recording.rate), block, start_sample + offset)


def can_journal(target: JournalTarget) -> bool:
    """Return False if no clinic has been created yet, so that there is no key to encrypt to."""
    return isinstance(target, ClinicRepository) or clinic_exists(target)


class JournalFile:
    """A thread-safe writer. The file and its key are created by the first `append`."""

    def __init__(self, target: JournalTarget, journal_id: str = "") -> None:
        clinic_directory = target.directory if isinstance(target, ClinicRepository) else target
        assert clinic_directory
        self._target, self.id = target, journal_id or generate_id()
        self.path = clinic_directory / layout.JOURNAL_DIRECTORY_NAME / self.id
        self._key, self._size = encrypted_frames.generate_key(), 0
        self._is_created = self._is_closed = False
        self._lock = threading.Lock()

    @property
    def is_missing(self) -> bool:
        """Whether the file was created and then removed, by a restore or another TEQA window."""
        return self._is_created and not json_files.path_exists_strict(self.path)

    def append(self, entries: Iterable[JournalEntry]) -> None:
        """Write and fsync `entries`. After a failure, the next call overwrites the partial data."""
        with self._lock, translate_storage_errors():
            if self._is_closed:
                return
            if not self._is_created:
                self._create_file()
            with self.path.open("r+b") as file:
                file.truncate(file.seek(self._size))
                for entry in entries:
                    plaintext = row_mapping.encode_record(entry)
                    file.write(encrypted_frames.encrypt_frame(self._key, file.tell(), plaintext))
                fsync_file(file)
                self._size = file.tell()

    def attach_clinic(self, clinic: ClinicRepository) -> None:
        """Store the key in `clinic`, which has just been unlocked, in place of any envelope."""
        with self._lock, suppress(TeqaError, OSError):  # on failure, the envelope remains valid
            self._target = clinic
            if self._is_created:
                journal_keys.store_key(clinic._database, self.id, self._key)
                remove_file(journal_keys.get_envelope_path(self.path))

    def discard(self) -> None:
        """Delete the file and its key. The next recovery handles whatever cannot be deleted."""
        with self._lock, suppress(TeqaError, OSError):
            self._is_closed = True
            remove_file(self.path)
            remove_file(journal_keys.get_envelope_path(self.path))
            if clinic := self._unlocked_clinic:
                journal_keys.delete_key(clinic._database, self.id)

    def quarantine(self, key: bytes | None, record_ids: Iterable[str]) -> None:
        """Move a damaged file, unchanged, to where it is neither recovered again nor deleted.

        Its `key`, if known, is retained until a record in `record_ids` is erased.
        """
        with self._lock, suppress(TeqaError, OSError):
            clinic, self._is_closed = self._unlocked_clinic, True
            if clinic is None:
                return
            if key:
                journal_keys.store_quarantined_key(clinic._database, self.id, key, record_ids)
            directory = self.path.with_name(journal_keys.QUARANTINE_DIRECTORY)
            json_files.create_directory(directory)
            for path in (journal_keys.get_envelope_path(self.path), self.path):
                if json_files.path_exists_strict(path):
                    rename_path(path, directory / path.name)
            journal_keys.delete_key(clinic._database, self.id)

    @property
    def _unlocked_clinic(self) -> ClinicRepository | None:
        target = self._target
        return target if isinstance(target, ClinicRepository) and not target.is_closed else None

    def _create_file(self) -> None:
        """Persist the key before the file, so that a crash cannot leave a file without one."""
        json_files.create_directory(self.path.parent)
        if clinic := self._unlocked_clinic:
            journal_keys.store_key(clinic._database, self.id, self._key)
        else:
            journal_keys.write_envelope(
                self.path, self._key, read_clinic_keys(self.path.parents[1])
            )
        self.path.touch()
        fsync_parent_directory(self.path)
        self._is_created = True
