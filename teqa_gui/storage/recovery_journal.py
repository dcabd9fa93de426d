"""Crash recovery of work that is not yet in the clinic's database.

There is one journal file for each take being recorded, and one for each visit without a patient.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from copy import replace
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path

from teqa_gui.audio.recording import Recording
from teqa_gui.domain.entities import (
    AudioRecord,
    Patient,
    Rating,
    Take,
    Visit,
    VisitAggregate,
)
from teqa_gui.domain.ids import generate_id
from teqa_gui.domain.rhyme.entities import RhymeTest
from teqa_gui.errors import TeqaError
from teqa_gui.storage import journal_keys, layout
from teqa_gui.storage.journal_file import (
    JournalEntry,
    JournalFile,
    JournalTarget,
    can_journal,
    iter_audio_entries,
)
from teqa_gui.storage.journal_merge import merge_into_store, sort_snapshots
from teqa_gui.storage.journal_reader import SalvagedFile, read_journal_file
from teqa_gui.storage.repository import ClinicRepository

CAPTURE_WRITE_INTERVAL_SECONDS = 0.25
"""The interval between writes of a capture, which bounds the audio that a crash can cost."""

_JOURNAL_ID_PATTERN = re.compile("[0-9a-f]{32}")
_UNREADABLE_MESSAGE = "Nothing could be read from one file of unsaved work."


class CaptureJournal:
    """The journal of a take or rhyme test in progress. It is written once it receives audio."""

    def __init__(self, target: JournalTarget, visit: Visit, take: AudioRecord) -> None:
        self.file = JournalFile(target)
        self._target, self._visit, self._take = target, visit, take
        self._written_take: AudioRecord | None = None
        self._sample_count = 0
        self._pending_entries: list[JournalEntry] = []

    def append_audio(self, recording: Recording, take: AudioRecord | None = None) -> None:
        """Append audio, and the take's current details if `take` is given and has changed.

        If the write fails, the next call retries it.
        """
        if not (self._sample_count or can_journal(self._target)):
            return
        take = self._take = take or self._take
        entries = list(iter_audio_entries(take.id, recording, self._sample_count))
        if take != self._written_take:
            snapshot = VisitAggregate.from_audio_record(self._visit, take)
            entries = 2 * [JournalEntry(snapshot)] + entries
        self._written_take = take
        self._sample_count += len(recording.samples)
        self._pending_entries += entries
        self.file.append(self._pending_entries)
        self._pending_entries = []


@dataclass(frozen=True)
class RecoveredVisit:
    """A recovered visit. `store` is the clinic if it had a patient, and otherwise in memory."""

    store: ClinicRepository
    visit: Visit
    take_id: str | None


@dataclass
class _VisitJournal:
    """An unsaved visit's journal file. `contents` is None unless the file is up to date."""

    file: JournalFile
    contents: VisitAggregate | None = None
    written_take_ids: set[str] = field(default_factory=set)


def has_journal_files(clinic_directory: Path) -> bool:
    """Return whether the clinic has a journal file that is not quarantined."""
    return bool(_list_journal_ids(clinic_directory))


def create_unsaved_visit_store(patient_id: str = "") -> tuple[ClinicRepository, Patient]:
    """Return an in-memory clinic for one visit, and the placeholder patient who owns it."""
    store = ClinicRepository.create_in_memory()
    patient = Patient("Unsaved visit", id=patient_id or generate_id())
    store.save_records(patient)
    return store, patient


class RecoveryJournal:
    """The journal files of this process.

    Only `start_capture_journal` and `is_visit_journaled` may be called from another thread.
    """

    def __init__(self) -> None:
        self._capture_journals: dict[str, CaptureJournal] = {}
        self._visit_journals: dict[str, _VisitJournal] = {}
        # By visit id and journal id: how to dispose of a recovered file once its work is safe.
        self._disposers: dict[str, dict[str, Callable[[], None]]] = {}

    def start_capture_journal(
        self, target: JournalTarget, visit: Visit, take: AudioRecord
    ) -> CaptureJournal:
        """Start the journal of a take that is being recorded."""
        capture = self._capture_journals[take.id] = CaptureJournal(target, visit, take)
        return capture

    def discard_capture_journal(self, take_id: str) -> None:
        """Delete the capture journal of a take that is now stored elsewhere."""
        if capture := self._capture_journals.pop(take_id, None):
            capture.file.discard()

    def is_visit_journaled(self, visit_id: str) -> bool:
        """Return whether the last `save_visit` of this unsaved visit reached the disk."""
        journal = self._visit_journals.get(visit_id)
        return journal is not None and journal.contents is not None

    def save_visit(self, target: JournalTarget, store: ClinicRepository, visit: Visit) -> None:
        """Bring the journal of the unsaved `visit` in `store` up to date."""
        if not (store.has_record(Visit, visit.id) and can_journal(target)):
            return
        contents = replace(store.load_visit_aggregate(visit.id), analyses={})
        if not contents.has_content:
            self.discard_visit(store, visit)
            return
        journal = self._visit_journals.get(visit.id)
        if journal is None or journal.file.is_missing:
            journal = self._visit_journals[visit.id] = _VisitJournal(JournalFile(target))
        if contents != journal.contents:
            journal.contents = None
            new_ids = [
                item.id
                for item in contents.audio_records
                if item.id not in journal.written_take_ids
            ]
            audio_entries = chain.from_iterable(
                iter_audio_entries(take_id, store.load_recording(take_id)) for take_id in new_ids
            )
            # Two copies of the snapshot, so that one damaged frame cannot cost notes or ratings.
            snapshot = [JournalEntry(contents)]
            journal.file.append(chain(snapshot, audio_entries, snapshot))
            journal.written_take_ids.update(new_ids)
            journal.contents = contents
        self._discard_superseded_files(store, visit)

    def discard_visit(self, store: ClinicRepository, visit: Visit) -> None:
        """Delete the journal of an unsaved visit that was saved under a patient or discarded."""
        self._discard_superseded_files(store, visit)
        if journal := self._visit_journals.pop(visit.id, None):
            journal.file.discard()

    def recover_visits(
        self, clinic: ClinicRepository, report_loss: Callable[[str], object] = lambda _: None
    ) -> list[RecoveredVisit]:
        """Recover what other processes left. Call it after each unlock.

        `report_loss` receives a sentence for the clinician about each part that is missing. A file
        is deleted only once its work is safe elsewhere, and a damaged one is quarantined instead.
        """
        assert clinic.directory
        active_files = [journal.file for journal in self._visit_journals.values()]
        active_files += [capture.file for capture in list(self._capture_journals.values())]
        for file in active_files:
            file.attach_clinic(clinic)
        skipped_ids = {file.id for file in active_files}.union(*self._disposers.values())
        keys = journal_keys.load_keys(clinic._database)
        files_by_visit: dict[str, list[SalvagedFile]] = defaultdict(list)
        disposers: dict[str, dict[str, Callable[[], None]]] = defaultdict(dict)
        for journal_id in dict.fromkeys([*keys, *_list_journal_ids(clinic.directory)]):
            if journal_id in skipped_ids:
                continue
            file, key = JournalFile(clinic, journal_id), keys.get(journal_id)
            salvaged = read_journal_file(file.path, key) if key else SalvagedFile(is_damaged=True)
            dispose = _make_disposer(file, key, salvaged)
            if salvaged.contents and _needs_recovery(clinic, salvaged):
                files_by_visit[salvaged.contents.visit.id].append(salvaged)
                disposers[salvaged.contents.visit.id][journal_id] = dispose
            else:
                if salvaged.is_damaged and salvaged.contents is None:
                    report_loss(_UNREADABLE_MESSAGE)
                dispose()
        recovered_visits = []
        for visit_id, salvaged_files in files_by_visit.items():
            self._disposers.setdefault(visit_id, {}).update(disposers[visit_id])
            if recovered := self._restore_visit(clinic, salvaged_files, report_loss):
                recovered_visits.append(recovered)
        return recovered_visits

    def _restore_visit(
        self,
        clinic: ClinicRepository,
        salvaged_files: list[SalvagedFile],
        report_loss: Callable[[str], object],
    ) -> RecoveredVisit | None:
        visit = sort_snapshots(salvaged_files)[0].visit
        store, _ = create_unsaved_visit_store(visit.patient_id)
        for message in merge_into_store(store, visit, salvaged_files):
            report_loss(message)
        contents = store.load_visit_aggregate(visit.id)
        has_patient = clinic.has_record(Patient, visit.patient_id)
        if not (contents.audio_records if has_patient else contents.has_content):
            self.discard_visit(store, visit)
            store.close()
            return None
        last_take_id = contents.takes[-1].id if contents.takes else None
        with suppress(TeqaError):  # on a full disk it is shown from memory, and its files remain
            if has_patient:
                saved_visit = _save_under_patient(clinic, store, visit)
                self.discard_visit(store, visit)
                store.close()
                return RecoveredVisit(clinic, saved_visit, last_take_id)
            self.save_visit(clinic, store, visit)
        return RecoveredVisit(store, visit, last_take_id)

    def _discard_superseded_files(self, store: ClinicRepository, visit: Visit) -> None:
        """Dispose of the capture journals of the takes in `store`, and of recovered files."""
        for take_id in list(self._capture_journals):
            if store.has_record(Take, take_id) or store.has_record(RhymeTest, take_id):
                self.discard_capture_journal(take_id)
        for dispose in self._disposers.pop(visit.id, {}).values():
            dispose()


def _list_journal_ids(clinic_directory: Path) -> list[str]:
    names = (path.name for path in (clinic_directory / layout.JOURNAL_DIRECTORY_NAME).glob("*"))
    return sorted(filter(_JOURNAL_ID_PATTERN.fullmatch, names))


def _make_disposer(
    file: JournalFile, key: bytes | None, salvaged: SalvagedFile
) -> Callable[[], None]:
    """Return the call that deletes a recovered file, or quarantines it if it lost anything."""
    is_truncated = not all(audio.is_complete for audio in salvaged.audio.values())
    if salvaged.is_damaged or is_truncated or _has_lost_take(salvaged):
        return partial(file.quarantine, key, salvaged.record_ids)
    return file.discard


def _has_lost_take(salvaged: SalvagedFile) -> bool:
    takes = salvaged.contents.audio_records if salvaged.contents else ()
    return any(take.duration and take.id not in salvaged.audio for take in takes)


def _save_under_patient(clinic: ClinicRepository, store: ClinicRepository, visit: Visit) -> Visit:
    patient = clinic.get_record(Patient, visit.patient_id)
    target_visit = clinic.find_visit_by_date(patient.id, visit.date) or Visit(
        patient.id, visit.date
    )
    store.save_records(replace(visit, notes=""))  # the notes in the clinic are newer
    return clinic.copy_visit(store, visit.id, patient, target_visit=target_visit)


def _needs_recovery(clinic: ClinicRepository, salvaged: SalvagedFile) -> bool:
    """Return False if the file's work is in `clinic`, or its capture ended before any audio."""
    contents = salvaged.contents
    if contents is None:
        return False
    if contents.audio_records:
        has_audio = salvaged.audio or salvaged.is_damaged or _has_lost_take(salvaged)
        return bool(has_audio) and not all(
            clinic.has_record(type(record), record.id) for record in contents.audio_records
        )
    # Saving a visit is atomic, so one stored record implies the rest.
    is_saved = any(clinic.has_record(Rating, rating.id) for rating in contents.ratings)
    return contents.has_content and not (is_saved or clinic.has_record(Visit, contents.visit.id))
