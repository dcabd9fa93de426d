"""Recovery from damaged journal files, and of the clinician's annotations."""

import os
import shutil

import numpy as np
import pytest

from teqa_gui.audio.recording import RecordingFlag
from teqa_gui.domain.entities import Patient, Take, TakeAnnotations, VisitAggregate
from teqa_gui.domain.segment_choices import SegmentChoices
from teqa_gui.measures.values import Task
from teqa_gui.storage import audio_codec
from teqa_gui.storage.clinic_directory import open_clinic
from teqa_gui.storage.journal_file import JournalEntry, JournalFile
from teqa_gui.storage.recovery_journal import (
    RecoveryJournal,
    create_unsaved_visit_store,
    has_journal_files,
)
from tests.factories import add_take, add_visit, make_sawtooth
from tests.storage.test_format_compatibility import FIXTURE_DIRECTORY, PASSPHRASES

ANNOTATIONS = [
    {"sentence_marks": (0.1, 0.5, 0.9)},
    {"signal_type": 3},
    {"selection": (0.2, 0.8)},
    {"segment_choices": SegmentChoices(((0.2, 0.3),), ((0.6, 0.7),), is_task_confirmed=True)},
]


def list_frame_offsets(path):
    data, offsets = path.read_bytes(), [0]
    while offsets[-1] < len(data):
        offsets.append(offsets[-1] + 4 + int.from_bytes(data[offsets[-1] : offsets[-1] + 4]))
    return offsets[:-1]


def damage_frames(path, *frame_indices):
    """Flip one bit in the ciphertext of each frame, and return the damaged file's bytes."""
    offsets, data = list_frame_offsets(path), bytearray(path.read_bytes())
    for index in frame_indices:
        data[offsets[index] + 20] ^= 1
    path.write_bytes(data)
    return bytes(data)


def recover_with_losses(clinic):
    loss_messages = []
    return RecoveryJournal().recover_visits(clinic, loss_messages.append), " ".join(loss_messages)


def read_quarantined_files(clinic):
    return [path.read_bytes() for path in clinic.directory.glob("drafts/damaged/*")]


@pytest.fixture
def five_takes(disk_clinic):
    """Frames: a snapshot, three blocks for each of five takes, and the snapshot again."""
    store, patient = create_unsaved_visit_store()
    visit = add_visit(store, patient, notes="Walk-in.")
    takes = [store.add_take(Take(visit.id, Task.PASSAGE), make_sawtooth(3)) for _ in range(5)]
    RecoveryJournal().save_visit(disk_clinic, store, visit)
    [path] = disk_clinic.directory.glob("drafts/*")
    return visit, takes, path


@pytest.fixture
def capture(disk_clinic):
    """Frames: the snapshot twice, and four blocks of 0.25 s."""
    visit = add_visit(disk_clinic, Patient("Bo"))
    capture_journal = RecoveryJournal().start_capture_journal(
        disk_clinic, visit, take := Take(visit.id)
    )
    for index in range(4):
        capture_journal.append_audio(make_sawtooth().slice_interval(index / 4, (index + 1) / 4))
    return take, capture_journal.file.path


@pytest.mark.parametrize("frame_index", [0, 1, 8, 15, 16])
def test_flipped_bit_costs_only_its_block(disk_clinic, five_takes, frame_index):
    visit, takes, path = five_takes
    damaged_data = damage_frames(path, frame_index)
    [recovered], report = recover_with_losses(disk_clinic)
    assert recovered.visit == visit
    damaged_index, block_index = divmod(frame_index - 1, 3)
    for index, take in enumerate(takes):
        expected, actual = make_sawtooth(3).samples.copy(), recovered.store.load_recording(take.id)
        if index == damaged_index:
            lost_samples = expected[block_index * 2**14 : (block_index + 1) * 2**14]
            lost_samples[:] = 0
            seconds = len(lost_samples) / actual.rate
            assert f"{seconds:.2f} s of the {take.time:%H:%M} Rainbow Passage" in report
        assert np.array_equal(actual.samples, expected)
        assert (RecordingFlag.OVERFLOW in actual.flags) == (index == damaged_index)
    assert read_quarantined_files(disk_clinic) == [damaged_data]
    [recovered], report = recover_with_losses(disk_clinic)
    assert (len(recovered.store.list_takes(visit.id)), report) == (5, "")
    assert read_quarantined_files(disk_clinic) == [damaged_data]


def test_take_that_lost_every_block_is_named(disk_clinic, five_takes):
    visit, takes, path = five_takes
    damage_frames(path, 1, 2, 3)
    [recovered], report = recover_with_losses(disk_clinic)
    assert recovered.store.list_takes(visit.id) == takes[1:]
    assert report == f"All of the {takes[0].time:%H:%M} Rainbow Passage recording is missing."


def test_audio_is_recovered_without_any_snapshot(disk_clinic, five_takes):
    _, takes, path = five_takes
    damage_frames(path, 0, 16)
    [recovered], report = recover_with_losses(disk_clinic)
    for take in takes:
        assert np.array_equal(
            recovered.store.load_recording(take.id).samples, make_sawtooth(3).samples
        )
    assert "task and voice type" in report and "notes and ratings are missing" in report


def test_truncated_visit_is_reported_and_retained(disk_clinic, five_takes):
    visit, _, path = five_takes
    os.truncate(path, list_frame_offsets(path)[11] + 9)
    [recovered], report = recover_with_losses(disk_clinic)
    assert len(recovered.store.list_takes(visit.id)) == 4
    assert "1.98 s of" in report and "All of" in report
    assert len(read_quarantined_files(disk_clinic)) == 1


def test_unreadable_file_is_reported_once_and_retained(disk_clinic, five_takes):
    *_, path = five_takes
    path.write_bytes(noise := np.random.default_rng(0).bytes(100_000))
    assert recover_with_losses(disk_clinic) == (
        [],
        "Nothing could be read from one file of unsaved work.",
    )
    assert recover_with_losses(disk_clinic) == ([], "") and not has_journal_files(
        disk_clinic.directory
    )
    assert read_quarantined_files(disk_clinic) == [noise]


@pytest.mark.parametrize(
    ("frame_index", "duration", "expected"), [(0, 1, ""), (3, 1, "0.25 s of"), (5, 0.75, "Part of")]
)
def test_damaged_capture_still_reaches_its_patient(
    disk_clinic, capture, frame_index, duration, expected
):
    take, path = capture
    damage_frames(path, frame_index)
    [recovered], report = recover_with_losses(disk_clinic)
    assert recovered.store is disk_clinic
    assert disk_clinic.get_record(Take, take.id).duration == duration
    assert report.startswith(expected) and bool(report) == bool(expected)


def test_erasing_a_patient_destroys_the_key_of_a_quarantined_file(disk_clinic, capture):
    damage_frames(capture[1], 3)
    [recovered], _ = recover_with_losses(disk_clinic)
    disk_clinic.save_records(other_patient := Patient("Other"))
    disk_clinic.erase_record(other_patient)
    assert len(disk_clinic._database.fetch_rows("SELECT key FROM drafts")) == 1
    disk_clinic.erase_record(disk_clinic.get_record(Patient, recovered.visit.patient_id))
    assert disk_clinic._database.fetch_rows("SELECT key FROM drafts") == []


def test_blocks_without_a_start_sample_keep_their_times(disk_clinic):
    store, patient = create_unsaved_visit_store()
    visit, recording = add_visit(store, patient), make_sawtooth(40)
    take = store.add_take(Take(visit.id), recording)
    file = JournalFile(disk_clinic)
    file.append(
        JournalEntry(None, take.id, recording.rate, block)
        for block in audio_codec.encode_blocks(recording.samples)
    )
    file.append([JournalEntry(VisitAggregate(visit, (take,), {}, ()))])
    damage_frames(file.path, 1)
    [recovered], report = recover_with_losses(disk_clinic)
    expected = recording.samples.copy()
    expected[2**18 : 2**19] = 0
    assert np.array_equal(recovered.store.load_recording(take.id).samples, expected)
    assert report.startswith("16.38 s of")


def test_released_journals_are_recovered_despite_damaged_length_fields(tmp_path):
    directory = shutil.copytree(FIXTURE_DIRECTORY / "clinic", tmp_path / "clinic")
    for path in directory.glob("drafts/*"):
        path.write_bytes(b"\xff" * 4 + path.read_bytes()[4:])
    with open_clinic(directory, next(iter(PASSPHRASES.values()))) as clinic:
        recovered_visits, report = recover_with_losses(clinic)
        durations = [item.store.load_recording(item.take_id).duration for item in recovered_visits]
    assert (durations, report) == ([0.5, 1], "")


@pytest.mark.parametrize("fields", ANNOTATIONS)
def test_annotations_of_an_unsaved_visit_are_recovered(disk_clinic, fields):
    store, patient = create_unsaved_visit_store()
    take = add_take(store, visit := add_visit(store, patient), {"m1": 3.0})
    store.save_records(annotations := TakeAnnotations(take.id, **fields))
    RecoveryJournal().save_visit(disk_clinic, store, visit)
    for _ in range(2):
        [recovered], report = recover_with_losses(disk_clinic)
        assert (recovered.store.get_annotations(take.id), report) == (annotations, "")
