"""Describes the copies of a record that remain after its erasure."""

from pathlib import Path

from teqa_gui.formatting import format_count, format_short_date
from teqa_gui.storage import backup_config
from teqa_gui.storage.directory_swap import list_replaced_clinics
from teqa_gui.storage.snapshots import list_snapshots


def describe_remaining_copies(clinic_directory: Path) -> list[str]:
    """Return one sentence for each kind of copy that may still contain an erased record."""
    config, sentences = backup_config.read_config(clinic_directory), []
    target = config.target_directory
    if snapshots := target and list_snapshots(Path(target)):
        dates = [snapshot.time.date() for snapshot in snapshots]
        first, last = format_short_date(min(dates)), format_short_date(max(dates))
        period = f"on {last}" if first == last else f"from {first} to {last}"
        sentences.append(
            f"{format_count(len(snapshots), 'backup')} made {period} may still hold it. "
            "Old backups go in turn, the last after twelve months of use."
        )
    if target and not Path(target).is_dir():
        sentences.append(f"The backups in {target} cannot be reached, and may still hold it.")
    replaced_clinics = map(str, list_replaced_clinics(clinic_directory))
    if paths := "; ".join([*config.previous_directories, *replaced_clinics]):
        sentences.append(f"These copies may hold it until you delete them: {paths}.")
    return sentences
