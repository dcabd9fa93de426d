"""Wall-clock timing, and the reference time against which results are normalized."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache, partial

from benchmarks.speed.inputs import load_reading

TEQA_COMMAND = (sys.executable, "-m", "teqa_gui")
_MAX_RUNS = 7


def time_call(function: Callable[[], object], *, budget: float = 0.4) -> float:
    """Return the median time in s of the runs that start within `budget` s, at most `_MAX_RUNS`."""
    times: list[float] = []
    while sum(times) <= budget and len(times) < _MAX_RUNS:
        start_time = time.perf_counter()
        function()
        times.append(time.perf_counter() - start_time)
    return statistics.median(times)


def time_command(*argv: object, budget: float = 0.4) -> float:
    """Return the median time in s of the subprocess `argv`, as `time_call` does."""
    run = partial(subprocess.run, list(map(str, argv)), check=True, stdout=subprocess.DEVNULL)
    return time_call(run, budget=budget)


@cache
def time_praat_cpps(seconds: int) -> float:
    """Return the reference time in s: Praat's CPPS on a reading that lasts `seconds`."""
    from benchmarks.cpps import compute_praat_cpps  # deferred, to keep Praat out of the GUI process

    take = load_reading(seconds)
    return time_call(partial(compute_praat_cpps, take.samples, take.rate), budget=5)
