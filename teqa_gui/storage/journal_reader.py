"""Decoding of a journal file, which may be truncated or damaged."""

from collections import defaultdict
from collections.abc import Iterator
from copy import replace
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from teqa_gui.audio.recording import Recording, RecordingFlag
from teqa_gui.domain.entities import AudioRecord, Take, TakeAnnotations, Visit, VisitAggregate
from teqa_gui.domain.ids import generate_id
from teqa_gui.storage import audio_codec, encrypted_frames, json_files
from teqa_gui.storage.errors import translate_storage_errors
from teqa_gui.storage.journal_file import JournalEntry


@dataclass(frozen=True)
class SalvagedAudio:
    """A take's audio, with silence in place of lost blocks wherever their length is known."""

    recording: Recording
    intact_seconds: float
    missing_seconds: float
    has_unmeasured_gap: bool
    """Whether audio of unknown length may be missing, in addition to `missing_seconds`."""

    @property
    def is_complete(self) -> bool:
        """Whether no block was lost."""
        return not (self.missing_seconds or self.has_unmeasured_gap)


@dataclass(frozen=True)
class SalvagedFile:
    """What one journal file still holds. A take that lost every block has no entry in `audio`."""

    contents: VisitAggregate | None = None
    audio: dict[str, SalvagedAudio] = field(default_factory=dict)
    is_damaged: bool = False
    may_lack_edits: bool = False
    """Whether a snapshot newer than `contents` may have been lost."""
    placeholder_ids: frozenset[str] = frozenset()
    """The visit and takes whose records were lost, and were replaced by default values."""

    @property
    def record_ids(self) -> list[str]:
        """The ids of the patient, visit and takes that the file holds data of."""
        if self.contents is None:
            return []
        visit = self.contents.visit
        return [visit.patient_id, visit.id, *(take.id for take in self.contents.audio_records)]


def read_journal_file(path: Path, key: bytes) -> SalvagedFile:
    """Return everything that the intact frames of `path` hold. A missing file holds nothing."""
    with translate_storage_errors():
        if not json_files.path_exists_strict(path):
            return SalvagedFile()
        entries = list(_iter_entries(key, path.read_bytes()))
        modified_time = datetime.fromtimestamp(path.stat().st_mtime).astimezone()
    contents, snapshot_index = None, -1
    block_indices: dict[str, list[int]] = defaultdict(list)
    for index, entry in enumerate(entries):
        if entry and entry.contents:
            contents, snapshot_index = entry.contents, index
        elif entry:
            block_indices[entry.take_id].append(index)

    # Audio that precedes the last snapshot and is not listed in it belongs to a deleted take.
    listed_ids = {take.id for take in contents.audio_records} if contents else set()
    placeholder_ids = [
        take_id
        for take_id, indices in block_indices.items()
        if take_id not in listed_ids and indices[-1] > snapshot_index
    ]
    is_damaged = None in entries
    if contents is None and not placeholder_ids:
        return SalvagedFile(is_damaged=is_damaged)
    visit = contents.visit if contents else Visit(generate_id(), modified_time.date())
    placeholders = [Take(visit.id, time=modified_time, id=take_id) for take_id in placeholder_ids]
    if contents is None:
        contents = VisitAggregate(visit, (), {}, ())
        placeholder_ids.append(visit.id)
    format_1_annotations = {
        take_id: TakeAnnotations.from_analysis(analysis)
        for take_id, analysis in contents.analyses.items()
    }
    contents = replace(
        contents,
        takes=(*contents.takes, *placeholders),
        annotations={**format_1_annotations, **contents.annotations},
    )
    audio = {
        take.id: _assemble_audio(take, entries, block_indices[take.id])
        for take in contents.audio_records
        if take.id in block_indices
    }
    is_capture = bool(listed_ids) and not any(item.duration for item in contents.audio_records)
    may_lack_edits = not is_capture and None in entries[snapshot_index + 1 :]
    return SalvagedFile(contents, audio, is_damaged, may_lack_edits, frozenset(placeholder_ids))


def _iter_entries(key: bytes, data: bytes) -> Iterator[JournalEntry | None]:
    """Yield each entry, and None for each region that cannot be decrypted or decoded."""
    for frame in encrypted_frames.salvage_frames(key, data):
        try:
            yield None if frame is None else msgspec.msgpack.decode(frame, type=JournalEntry)
        except msgspec.DecodeError:
            yield None


def _assemble_audio(
    take: AudioRecord, entries: list[JournalEntry | None], indices: list[int]
) -> SalvagedAudio:
    """Join the blocks at `entries[indices]`, at their original times so that marks stay aligned."""
    decoded_blocks = [
        (index, entry, audio_codec.decode_blocks([entry.block]))
        for index in indices
        if (entry := entries[index])
    ]
    rate = decoded_blocks[0][1].rate
    intact_count = sum(len(samples) for _, _, samples in decoded_blocks)
    expected_count = round(take.duration * rate)  # 0 for a take that was still being recorded
    parts: list[NDArray[np.float32]] = []
    sample_count = 0
    has_unmeasured_gap = None in entries[indices[-1] + 1 : indices[-1] + 2]
    for index, entry, samples in decoded_blocks:
        gap_count = 0
        if entry.start_sample is not None:
            gap_count = entry.start_sample - sample_count
        elif index and entries[index - 1] is None:
            # Without `start_sample`, all lost samples are attributed to the first damaged region.
            has_unmeasured_gap = True
            gap_count = max(0, expected_count - intact_count)
            expected_count -= gap_count
        parts += [np.zeros(gap_count, np.float32), samples]
        sample_count += gap_count + len(samples)
    parts.append(np.zeros(max(0, round(take.duration * rate) - sample_count), np.float32))
    recording = Recording(np.concatenate(parts), rate, take.flags, take.channel)
    missing_count = len(recording.samples) - intact_count
    has_unmeasured_gap &= not take.duration
    if missing_count or has_unmeasured_gap:
        recording = replace(recording, flags=take.flags | {RecordingFlag.OVERFLOW})
    return SalvagedAudio(recording, intact_count / rate, missing_count / rate, has_unmeasured_gap)
