"""Parallel processing of files and other jobs on all CPU cores."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from copy import replace
from itertools import islice
from pathlib import Path

import loky

from teqa_gui.audio.files import read_audio
from teqa_gui.errors import TeqaError
from teqa_gui.jobs import JobContext
from teqa_gui.malloc_tuning import LEAN_HEAP
from teqa_gui.measures.catalogue import get_custom_measures, set_custom_measures
from teqa_gui.measures.measure import Measure
from teqa_gui.measures.parent_watchdog import start_parent_watchdog
from teqa_gui.measures.text_files import find_text_file, read_text_file
from teqa_gui.measures.values import Assessment, Request

# Each worker has one core, so extra threads would only contend for it.
_SINGLE_THREAD_ENV = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "LOKY_MAX_CPU_COUNT"), "1"
)
_CRASH_MESSAGE = "The analysis of this file crashed, perhaps for lack of memory."
_CANCEL_POLL_INTERVAL_SECONDS = 0.1


def analyze_files(
    paths: Sequence[Path], request: Request, channel: int | None = None
) -> Iterator[Assessment | TeqaError]:
    """Yield each file's Assessment, or the TeqaError that it raised, in the order of `paths`."""
    return map_in_processes(_analyze_file, [(path, request, channel) for path in paths])


def _analyze_file(job: tuple[Path, Request, int | None]) -> Assessment:
    from teqa_gui.measures.analysis import analyze  # deferred: the import is slow

    path, request, channel = job
    if request.task.spec.requires_text and request.text is None:
        text_path = find_text_file(path)
        request = replace(request, text=read_text_file(text_path) if text_path else None)
    return analyze(read_audio(path, channel), request)


def map_in_processes[Item, Outcome](
    function: Callable[[Item], Outcome], items: Sequence[Item]
) -> Iterator[Outcome | TeqaError]:
    """Yield `function(item)` for each item, in order, or the TeqaError that it raised."""
    worker_count = min(loky.cpu_count(), len(items))
    if worker_count <= 1:
        yield from (_call_capturing_error(function, item) for item in items)
        return
    completed_count = 0
    while completed_count < len(items):
        try:
            for result in _map_in_pool(function, items[completed_count:], worker_count):
                completed_count += 1
                yield result
        except loky.BrokenProcessPool:
            # Any pending item may have caused the crash, so retry the next one in isolation.
            try:
                yield from _map_in_pool(function, items[completed_count : completed_count + 1], 1)
            except loky.BrokenProcessPool:
                yield TeqaError(_CRASH_MESSAGE)
            completed_count += 1


def map_in_processes_cancellable[Item, Outcome](
    function: Callable[[Item], Outcome], items: Sequence[Item], context: JobContext
) -> Iterator[Outcome]:
    """Yield `function(item)` for each item, in order, always computed in worker processes.

    This leaves the caller's GIL free. The first TeqaError is raised. Cancelling `context` kills the
    workers and raises CancelledError.
    """
    try:
        for result in _map_in_pool(function, items, min(loky.cpu_count(), len(items)), context):
            if isinstance(result, TeqaError):
                raise result
            yield result
    except loky.BrokenProcessPool as error:
        raise TeqaError("The work crashed, perhaps for lack of memory.") from error


def _call_capturing_error[Item, Outcome](
    function: Callable[[Item], Outcome], item: Item
) -> Outcome | TeqaError:
    try:
        return function(item)
    except TeqaError as error:
        return error.with_traceback(None)  # the traceback would keep the audio in memory
    except MemoryError:
        return TeqaError("There is not enough memory to analyse this recording.")


def _initialize_worker(parent_pid: int, custom_measures: Sequence[Measure]) -> None:
    # loky's resource tracker and each worker's Praat process exit after the workers do.
    start_parent_watchdog(parent_pid)
    set_custom_measures(custom_measures)


def _map_in_pool[Item, Outcome](
    function: Callable[[Item], Outcome],
    items: Sequence[Item],
    worker_count: int,
    context: JobContext | None = None,
) -> Iterator[Outcome | TeqaError]:
    pool = loky.ProcessPoolExecutor(
        worker_count,
        initializer=_initialize_worker,
        initargs=(os.getpid(), get_custom_measures()),
        env=_SINGLE_THREAD_ENV | LEAN_HEAP,
    )
    try:
        jobs = (pool.submit(_call_capturing_error, function, item) for item in items)
        pending_futures: deque[Future[Outcome | TeqaError]] = deque(islice(jobs, 8 * worker_count))
        while pending_futures:
            while context and wait([pending_futures[0]], _CANCEL_POLL_INTERVAL_SECONDS).not_done:
                context.raise_if_cancelled()
            yield pending_futures.popleft().result()
            pending_futures.extend(islice(jobs, 1))
    finally:
        pool.shutdown(kill_workers=True)
