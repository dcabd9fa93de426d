"""Times each feature through the Python API and the command line."""

from collections import defaultdict
from collections.abc import Iterator
from copy import replace
from functools import partial
from pathlib import Path

from benchmarks.speed.inputs import (
    ALL_MEASURES,
    InputSizes,
    check_measured,
    group_measure_ids,
    load_reading,
    load_vowel,
    make_noisy_pair,
    write_recording,
)
from benchmarks.speed.markdown_tables import format_duration, format_ratio_table, format_table
from benchmarks.speed.timing import TEQA_COMMAND, time_call, time_command, time_praat_cpps
from teqa_gui.audio.recording import Recording
from teqa_gui.measures.analysis import analyze
from teqa_gui.measures.comparison import compare
from teqa_gui.measures.values import Request, Task, Voice
from teqa_gui.reports.visit_report import render_files_report

_REPORT_ROW, _COMPARISON_ROW = "CPPS, and its report as a PDF", "HASQI and PESQ of a noisy copy"
_COMPARISON_RATE = 16_000


def run_section(sizes: InputSizes, temp_directory: Path) -> Iterator[str]:
    """Yield the Markdown blocks of the analysis section."""
    lengths = sizes.durations
    yield "### Analysis"
    yield format_table(
        ("Reference time", *map(format_duration, lengths)),
        ("Praat's CPPS", *(f"{time_praat_cpps(seconds):.2f} s" for seconds in lengths)),
    )
    request = Request(Task.PASSAGE, Voice.TE, vowel=load_vowel())
    _run_analysis(load_reading(lengths[0]), request)
    _render_report(load_reading(lengths[0]), request)
    vowel_path = write_recording(load_vowel(), temp_directory / "vowel.wav")
    python_times, cli_times = defaultdict(list), defaultdict(list)
    for seconds in lengths:
        take = load_reading(seconds)
        argv = (
            *TEQA_COMMAND,
            "analyze",
            write_recording(take, temp_directory / "take.wav"),
            "--vowel",
            vowel_path,
        )
        time_cli = partial(time_command, *argv, "--task", "passage", "--voice", "te")
        for name, ids in group_measure_ids().items():
            only = None if name == ALL_MEASURES else ids
            python_times[name].append(
                time_call(partial(_run_analysis, take, replace(request, only=only)))
            )
            cli_times[name].append(time_cli("--only", ",".join(only)) if only else time_cli())
        python_times[_REPORT_ROW].append(time_call(partial(_render_report, take, request)))
        cli_times[_REPORT_ROW].append(
            time_cli("--only", "cpps", "--pdf", temp_directory / "report.pdf")
        )
        pair = [
            Recording(samples, _COMPARISON_RATE)
            for samples in make_noisy_pair(seconds, _COMPARISON_RATE)
        ]
        paths = [
            write_recording(recording, temp_directory / f"{index}.wav")
            for index, recording in enumerate(pair)
        ]
        python_times[_COMPARISON_ROW].append(time_call(partial(compare, *pair)))
        cli_times[_COMPARISON_ROW].append(time_command(*TEQA_COMMAND, "compare", *paths))
    yield format_ratio_table("From Python, relative to the reference time", lengths, python_times)
    yield format_ratio_table(
        "On the command line with start-up, relative to the reference time", lengths, cli_times
    )


def _run_analysis(take: Recording, request: Request) -> None:
    # A copy, because the recognizer's output is cached for each `Recording` object.
    check_measured(analyze(replace(take), request))


def _render_report(take: Recording, request: Request) -> None:
    request = replace(request, only=("cpps",))
    render_files_report([("take.wav", take, request, analyze(replace(take), request))])
