"""Times the window's startup, and reports what the GUI driver measures in a subprocess."""

import datetime
import json
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.gui_driver import format_patient_name, get_readers
from benchmarks.speed.inputs import (
    ALL_MEASURES,
    PRIMARY_MEASURES,
    InputSizes,
    group_measure_ids,
    load_reading,
    load_vowel,
    write_recording,
)
from benchmarks.speed.markdown_tables import (
    format_duration,
    format_max_row,
    format_min_row,
    format_ratio_table,
    format_target_table,
)
from benchmarks.speed.memory import MemorySampler
from benchmarks.speed.practice import make_bursts
from benchmarks.speed.timing import time_command, time_praat_cpps
from teqa_gui.domain.entities import Patient, StoredAnalysis, Take, Visit
from teqa_gui.measures.analysis import analyze
from teqa_gui.measures.values import Request, Task, Voice
from teqa_gui.storage.clinic_directory import create_clinic
from tests.ui.window_driver import CLINICIAN_NAME, PASSPHRASE

_IMPORT_SCRIPT = "import PySide6.QtWidgets, pyqtgraph, os; os._exit(0)"
_STARTUP_SCRIPT = """
import builtins, os, sys
from teqa_gui.cli.main import main

def importing(name, *rest, plain=builtins.__import__, **named):
    module = plain(name, *rest, **named)
    if name == "teqa_gui.ui.application":  # leave at the first idle turn after the first paint
        builtins.__import__ = plain
        module.MainWindow.paintEvent = lambda *_: module.QTimer.singleShot(0, lambda: os._exit(0))
    return module

builtins.__import__ = importing
main(["--clinic", sys.argv[1]])
"""
_SCENARIO_SCRIPT = (
    "from benchmarks.speed.gui_driver import *; run_scenario({sizes!r}, Path({folder!r}))"
)
_RELATIVE, _TIMES, _MS, _MB = "{:.2f} × reference time", "{:.2f} times", "{:.0f} ms", "{:.0f} MB"
_MAX_MEMORY_GROWTH = 1.05


def run_section(sizes: InputSizes, temp_directory: Path) -> Iterator[str]:
    """Yield the Markdown blocks of the window section."""
    _prepare_inputs(sizes, temp_directory)
    # Interleave the commands, so that drift in the machine's speed affects both equally.
    commands = (_IMPORT_SCRIPT,), (_STARTUP_SCRIPT, temp_directory / "clinic")
    rounds = [[time_command(sys.executable, "-c", *argv) for argv in commands] for _ in range(7)]
    import_time, startup_time = map(statistics.median, zip(*rounds, strict=True))
    samples, memory = _run_driver(sizes, temp_directory)
    reference_time, durations = time_praat_cpps(sizes.passage_duration), sizes.durations

    yield "### The window"
    open_times = {
        name: [samples[f"{s} s: {name}"][0] for s in durations] for name in group_measure_ids()
    }
    open_times["Report preview, after the results"] = [
        samples[f"{s} s: report"][0] for s in durations
    ]
    yield format_ratio_table(
        "From opening a file, relative to the reference time", durations, open_times
    )

    after_stop = [
        format_max_row(
            f"{name} after Stop, {format_duration(sizes.passage_duration)} of a "
            f"{voice.lower()} voice",
            samples[f"{voice}: {name}"][0] / reference_time,
            limit,
            _RELATIVE,
        )
        for voice in ("Tracheoesophageal", "Laryngeal")
        for name, limit in ((PRIMARY_MEASURES, 0.25), (ALL_MEASURES, 1))
    ]
    first, later = (samples[f"{take}: {ALL_MEASURES}"][0] for take in ("First", "Later"))
    stalls = [
        format_max_row(f"Longest {name}, worst of {len(times)}", 1000 * max(times), 50, _MS)
        for name, times in samples.items()
        if name.startswith("stall")
    ]
    visit_indices, quintile = samples["look"], max(sizes.visit_count // 5, 1)
    early = memory.get_median(slice(visit_indices[0], visit_indices[quintile]))
    late = memory.get_median(slice(visit_indices[-1 - quintile], visit_indices[-1]))
    yield format_target_table(
        *after_stop,
        ("Start-up", f"{startup_time:.2f} s"),
        format_max_row(
            "Start-up, relative to importing PySide6 and pyqtgraph",
            startup_time / import_time,
            2,
            _TIMES,
        ),
        format_max_row("First analysis, relative to a later one", first / later, 2, _TIMES),
        *stalls,
        format_max_row(
            "Peak memory in any visit", memory.get_peak(slice(visit_indices[-1])), 800, _MB
        ),
        (
            f"Memory in the first {quintile} of {sizes.visit_count} visits, and in the last",
            f"{early:.0f} MB, {late:.0f} MB",
        ),
        format_max_row(
            "Memory in the last visits relative to the first",
            late / early,
            _MAX_MEMORY_GROWTH,
            _TIMES,
        ),
        (
            f"Peak memory with a take of {format_duration(durations[-1])}",
            _MB.format(memory.get_peak()),
        ),
        format_min_row("Practice view: frames per second", samples["frames"][0], 30, "{:.0f}"),
        format_max_row(
            "Practice view: longest lag behind the sound", 1000 * max(samples["lag"]), 150, _MS
        ),
    )


def _prepare_inputs(sizes: InputSizes, temp_directory: Path) -> None:
    """Write the audio files, and a clinic in which each patient has a sustained vowel today."""
    for seconds in (*sizes.durations, sizes.long_duration):
        write_recording(load_reading(seconds), temp_directory / f"{seconds}.wav")
    write_recording(make_bursts(), temp_directory / "bursts.wav")
    vowel = load_vowel()
    requests = {voice: Request(Task.VOWEL, voice) for voice in (Voice.TE, Voice.LARYNGEAL)}
    assessments = {voice: analyze(vowel, request) for voice, request in requests.items()}
    voices = {name: voice for name, (voice, _) in get_readers(sizes).items()}
    voices |= dict.fromkeys(
        map(format_patient_name, range(sizes.visit_count + len(sizes.durations))), Voice.TE
    )
    clinic, _ = create_clinic(temp_directory / "clinic", CLINICIAN_NAME, PASSPHRASE)
    with clinic:
        for name, voice in voices.items():
            patient = Patient(name)
            visit = Visit(patient.id, datetime.date.today())
            clinic.save_records(patient, visit)
            take = clinic.add_take(Take(visit.id, Task.VOWEL, voice), vowel)
            clinic.save_records(
                StoredAnalysis.from_request(take.id, requests[voice], assessments[voice])
            )


def _run_driver(sizes: InputSizes, temp_directory: Path) -> tuple[dict[str, list], MemorySampler]:
    """Return the driver's values by name. Under "look" are indices into the memory samples."""
    # Use -c, because the audio worker process would import a main module again.
    command = sys.executable, "-c", _SCENARIO_SCRIPT.format(sizes=sizes, folder=str(temp_directory))
    samples = defaultdict(list)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        memory = MemorySampler(process.pid)
        for name, value in map(json.loads, process.stdout):
            samples[name].append(len(memory.samples) if name == "look" else value)
    if process.returncode:
        raise SystemExit(f"The window ended with status {process.returncode}.")
    return dict(samples), memory
