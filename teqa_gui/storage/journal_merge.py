"""Merging of the journal files of one visit, with a description of whatever they have lost."""

from collections.abc import Sequence

from teqa_gui.domain.entities import AudioRecord, Record, Take, Visit, VisitAggregate
from teqa_gui.storage.journal_reader import SalvagedAudio, SalvagedFile
from teqa_gui.storage.repository import ClinicRepository


def sort_snapshots(salvaged_files: Sequence[SalvagedFile]) -> list[VisitAggregate]:
    """Return the snapshots of `salvaged_files` (oldest first), most authoritative first.

    A capture's take has no duration yet, and yields to the same take in a visit's snapshot.
    """
    snapshots = [salvaged.contents for salvaged in salvaged_files if salvaged.contents]
    snapshots.sort(key=lambda snapshot: all(item.duration for item in snapshot.audio_records))
    return snapshots[::-1]


def merge_into_store(
    store: ClinicRepository, visit: Visit, salvaged_files: Sequence[SalvagedFile]
) -> list[str]:
    """Save `visit` and its contents in `store`. Return a sentence for the clinician per loss."""
    snapshots = sort_snapshots(salvaged_files)
    takes = {take.id: take for snapshot in reversed(snapshots) for take in snapshot.audio_records}
    placeholder_ids = frozenset().union(*(salvaged.placeholder_ids for salvaged in salvaged_files))
    loss_messages = []
    store.save_records(visit)
    for take in sorted(takes.values(), key=lambda take: take.time.timestamp()):
        copies = (salvaged.audio.get(take.id) for salvaged in salvaged_files)
        audio = max(filter(None, copies), key=lambda copy: copy.intact_seconds, default=None)
        if audio:
            store.add_take(take, audio.recording)
        loss_messages += _describe_take_loss(take, audio, take.id in placeholder_ids)
    for snapshot in reversed(snapshots):
        records: list[Record] = [*snapshot.ratings]
        for take in snapshot.takes:
            if take.duration and store.has_record(Take, take.id):  # a capture has no annotations
                records.append(snapshot.get_annotations(take.id))
        records += (item for item in snapshot.analyses.values() if store.has_record(Take, item.id))
        store.save_records(*records)
    if visit.id in placeholder_ids:
        loss_messages.append("The visit's patient, notes and ratings are missing.")
    elif any(salvaged.may_lack_edits for salvaged in salvaged_files):
        loss_messages.append("The latest changes to notes and ratings may be missing.")
    return loss_messages


def _describe_take_loss(
    take: AudioRecord, audio: SalvagedAudio | None, is_placeholder: bool
) -> list[str]:
    label = f"{take.task.label} recording" if isinstance(take, Take) else "rhyme test"
    name = "a recording" if is_placeholder else f"the {take.time:%H:%M} {label}"
    if audio is None:
        return [f"All of {name} is missing."]
    messages = [f"The task and voice type of {name} are missing."] if is_placeholder else []
    if audio.missing_seconds:
        seconds = max(audio.missing_seconds, 0.01)
        messages.append(f"{seconds:.2f} s of {name} is missing, and was replaced by silence.")
    if audio.has_unmeasured_gap:
        messages.append(f"Part of {name} is missing.")
    return messages
