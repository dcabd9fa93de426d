"""Failure modes of mean F0: `python -m benchmarks.pitch`. Needs TEQA_CORPORA."""

from functools import partial

import numpy as np

from benchmarks.recording_check import TASKS, iter_recordings
from models.channel_simulation import apply_telephone_band
from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.degrade import apply_low_pass
from teqa_gui.measures.analysis import analyze
from teqa_gui.measures.values import Request, Result, Task

FILTERS = {
    "telephone": apply_telephone_band,
    "low-pass, 3.4 kHz": partial(apply_low_pass, level=3400),
}


def measure_mean_f0(recording: Recording, task: Task, *, overrule: bool = False) -> Result:
    """Return the `f0_mean` result for `recording`."""
    return analyze(recording, Request(task, only=("f0_mean",), overrule=overrule)).results[
        "f0_mean"
    ]


def get_values(results: list[Result]) -> np.ndarray:
    """Return the results' values, with NaN for a withheld result."""
    return np.array([result.value for result in results], float)


def report_band_limiting(task: Task) -> None:
    """Print the percentage error of mean F0 after each of `FILTERS`."""
    recordings = [recording.slice_interval(0, 6) for _, recording in iter_recordings(task)]
    expected = get_values([measure_mean_f0(recording, task) for recording in recordings])
    for name, apply_filter in FILTERS.items():
        copies = [
            Recording(apply_filter(recording.samples, recording.rate), recording.rate)
            for recording in recordings
        ]
        for overrule in (True, False):
            measured = get_values(
                [measure_mean_f0(copy, task, overrule=overrule) for copy in copies]
            )
            errors = 100 * np.abs(measured / expected - 1)[np.isfinite(measured / expected)]
            percentiles = np.percentile(errors, [50, 85, 100]).round(1) if len(errors) else ""
            print(
                f"{task:8}{name:19}{overrule=!s:6}{len(errors):4} of {len(recordings)} shown",
                percentiles,
            )


def report_f0_jumps() -> None:
    """Count the vowels whose halves differ in F0 by over 25%, and those with a caveat."""
    rows = []
    for _, recording in iter_recordings(Task.VOWEL):
        halves = (
            recording.slice_interval(0, recording.duration / 2),
            recording.slice_interval(recording.duration / 2, recording.duration),
        )
        first, second = get_values([measure_mean_f0(half, Task.VOWEL) for half in halves])
        rows.append(
            (
                max(first / second, second / first) > 1.25,
                measure_mean_f0(recording, Task.VOWEL).caveat,
            )
        )
    differ, warned = np.array(rows, bool).T
    print(f"Of {len(rows)} vowels {differ.sum()} differ, {warned.sum()} carry the caveat,", end=" ")
    print(f"and {np.sum(differ & warned)} both.")


if __name__ == "__main__":
    print("The error in per cent: median, 85th percentile and worst")
    for benchmark_task in TASKS:
        report_band_limiting(benchmark_task)
    report_f0_jumps()
