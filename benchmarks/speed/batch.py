"""Times `teqa analyze` on a directory, on one core and on two."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import soundfile

from benchmarks.speed.inputs import InputSizes, write_recording
from benchmarks.speed.markdown_tables import format_max_row, format_min_row, format_target_table
from benchmarks.speed.memory import MemorySampler
from benchmarks.speed.timing import TEQA_COMMAND
from models.corpora import load_pvqd_speakers
from teqa_gui.audio.files import read_audio

_MAX_MEMORY_GROWTH = 1.1


def run_section(sizes: InputSizes, temp_directory: Path) -> Iterator[str]:
    """Yield the Markdown blocks of the batch section."""
    small_count, large_count = sizes.file_counts
    files = []
    for speaker in load_pvqd_speakers()[:large_count]:
        recording = read_audio(speaker.speech)
        files.append(
            write_recording(
                recording.slice_interval(0, recording.duration / 2),
                temp_directory / speaker.speech.name,
            )
        )
    longest = sorted(files, key=lambda file: soundfile.info(file).duration)[-small_count // 2 :]
    # Peak memory depends on the longest files, so the small batch includes them too.
    subset = longest + [file for file in files if file not in longest][: small_count // 2]
    cores = sorted(os.sched_getaffinity(0))
    one_core_time, _ = _time_batch(files, cores[:1], temp_directory / "one core")
    two_core_time, large_memory = _time_batch(files, cores[:2], temp_directory / "two cores")
    _, small_memory = _time_batch(subset, cores[:2], temp_directory / "few")
    growth = large_memory.get_peak() / small_memory.get_peak()
    yield "### Batch analysis"
    yield format_target_table(
        (
            f"{large_count} files on one core, and on two",
            f"{one_core_time:.0f} s, {two_core_time:.0f} s",
        ),
        format_min_row(
            "Two cores compared with one",
            one_core_time / two_core_time,
            1.7,
            "{:.2f} times as fast",
        ),
        (
            f"Peak memory on two cores for {small_count} files, and for {large_count}",
            f"{small_memory.get_peak():.0f} MB, {large_memory.get_peak():.0f} MB",
        ),
        format_max_row(
            f"Peak memory for {large_count} files relative to {small_count}",
            growth,
            _MAX_MEMORY_GROWTH,
            "{:.2f} times",
        ),
    )


def _time_batch(
    files: Sequence[Path], cores: Sequence[int], directory: Path
) -> tuple[float, MemorySampler]:
    directory.mkdir()
    for file in files:
        shutil.copyfile(file, directory / file.name)
    taskset = "taskset", "--cpu-list", ",".join(map(str, cores))
    command = *taskset, *TEQA_COMMAND, "analyze", directory, "--csv", directory / "table.csv"
    start_time = time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        memory = MemorySampler(process.pid)
    if process.returncode:
        raise SystemExit(f"`teqa analyze` ended with status {process.returncode}.")
    return time.perf_counter() - start_time, memory
