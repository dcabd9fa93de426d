import os
from copy import replace

import numpy as np
import pytest

from teqa_gui.audio.recording import RecordingFlag
from teqa_gui.domain.entities import FieldAnswer, Patient, Rating, Take, Visit
from teqa_gui.errors import TeqaError
from teqa_gui.storage.recovery_journal import (
    RecoveryJournal,
    create_unsaved_visit_store,
    has_journal_files,
)
from tests.factories import (
    FORM_ID,
    add_take,
    add_visit,
    make_sawtooth,
    raise_disk_full,
    simulate_unreachable,
)


def record_capture(journal, clinic, visit, block_count=4):
    take = Take(visit.id, prompt_text="When the sunlight")
    capture = journal.start_capture_journal(clinic, visit, take)
    for index in range(block_count):
        capture.append_audio(make_sawtooth().slice_interval(index / 4, (index + 1) / 4))
    return take, capture


@pytest.fixture
def unsaved_visit():
    store, placeholder = create_unsaved_visit_store()
    visit = add_visit(store, placeholder, notes="Walk-in.")
    add_take(store, visit, {"m1": 3.0}, selection=(0.2, 0.8))
    store.soft_delete_record(add_take(store, visit, {}))
    store.save_records(Rating(visit.id, FORM_ID, "", {"strain": FieldAnswer(5)}))
    return store, visit


def test_torn_capture_is_recovered_and_newer_notes_are_retained(disk_clinic):
    visit = add_visit(disk_clinic, Patient("Bo"), notes="Before")
    take, capture = record_capture(RecoveryJournal(), disk_clinic, visit)
    disk_clinic.save_records(replace(visit, notes="Rewritten"))
    os.truncate(capture.file.path, capture.file.path.stat().st_size - 1)
    [recovered] = RecoveryJournal().recover_visits(disk_clinic)
    assert (recovered.store, recovered.visit.notes, recovered.take_id) == (
        disk_clinic,
        "Rewritten",
        take.id,
    )
    assert disk_clinic.list_takes(visit.id) == [replace(take, duration=0.75)]
    assert np.array_equal(
        disk_clinic.load_recording(take.id).samples, make_sawtooth().samples[:12_000]
    )
    assert not has_journal_files(disk_clinic.directory)


def test_metadata_changed_during_capture_is_recovered(disk_clinic):
    take, capture = record_capture(
        RecoveryJournal(), disk_clinic, add_visit(disk_clinic, Patient("Bo")), block_count=2
    )
    take = replace(take, microphone="USB headset", flags=frozenset({RecordingFlag.OVERFLOW}))
    capture.append_audio(make_sawtooth().slice_interval(0.5, 1), take)
    RecoveryJournal().recover_visits(disk_clinic)
    assert disk_clinic.get_record(Take, take.id) == replace(take, duration=1)


def test_unreachable_journal_file_is_retained(disk_clinic):
    take, capture = record_capture(
        RecoveryJournal(), disk_clinic, add_visit(disk_clinic, Patient("Bo"))
    )
    with simulate_unreachable(capture.file.path), pytest.raises(TeqaError):
        RecoveryJournal().recover_visits(disk_clinic)
    [recovered] = RecoveryJournal().recover_visits(disk_clinic)
    assert recovered.take_id == take.id


def test_unsaved_visit_and_capture_are_recovered_repeatedly(disk_clinic, unsaved_visit):
    (store, visit), journal = unsaved_visit, RecoveryJournal()
    journal.save_visit(disk_clinic, store, visit)
    take, _ = record_capture(journal, disk_clinic, replace(visit, notes="Stale"))
    assert journal.recover_visits(disk_clinic) == []
    before = store.load_visit_aggregate(visit.id)
    for _ in range(2):
        [recovered] = RecoveryJournal().recover_visits(disk_clinic)
        takes = (*before.takes, replace(take, duration=1))
        after = recovered.store.load_visit_aggregate(visit.id)
        assert after == replace(before, takes=takes, analyses={})
        assert after.get_annotations(takes[0].id).selection == (0.2, 0.8)
    assert disk_clinic.list_patients() == []
    assert len(list(disk_clinic.directory.glob("drafts/*"))) == 1


def test_work_saved_before_crash_is_not_recovered_again(disk_clinic, unsaved_visit):
    store, visit = unsaved_visit
    RecoveryJournal().save_visit(disk_clinic, store, visit)
    saved_visit = disk_clinic.copy_visit(store, visit.id, Patient("Bo"))
    take, _ = record_capture(RecoveryJournal(), disk_clinic, saved_visit)
    disk_clinic.add_take(take, make_sawtooth())
    assert RecoveryJournal().recover_visits(disk_clinic) == []
    assert not has_journal_files(disk_clinic.directory)


def test_capture_retries_failed_write(disk_clinic, monkeypatch):
    take, capture = record_capture(
        RecoveryJournal(), disk_clinic, add_visit(disk_clinic, Patient("Bo")), block_count=2
    )
    with monkeypatch.context() as patch, pytest.raises(TeqaError, match="disk is full"):
        patch.setattr(os, "fsync", raise_disk_full)
        capture.append_audio(make_sawtooth().slice_interval(0.5, 0.75))
    capture.append_audio(make_sawtooth().slice_interval(0.75, 1))
    RecoveryJournal().recover_visits(disk_clinic)
    assert np.array_equal(disk_clinic.load_recording(take.id).samples, make_sawtooth().samples)


def test_recovery_on_full_disk_returns_take_and_retains_its_file(disk_clinic, monkeypatch):
    disk_clinic.save_records(patient := Patient("Bo"))
    take, _ = record_capture(RecoveryJournal(), disk_clinic, Visit(patient.id))
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", raise_disk_full)
        [recovered] = RecoveryJournal().recover_visits(disk_clinic)
    assert (
        recovered.store.directory is None and recovered.store.load_recording(take.id).duration == 1
    )
    [recovered] = RecoveryJournal().recover_visits(disk_clinic)
    assert recovered.store is disk_clinic
