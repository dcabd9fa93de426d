"""Background jobs, with one way to order them, cancel them and report their progress.

The main thread is the one that submits jobs and receives their callbacks: the GUI thread in the
window, and the test's own thread in a test of the services.
"""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial

from teqa_gui.errors import TeqaError

type Callback = Callable[[], object]
type ErrorCallback = Callable[[TeqaError], object]
type ProgressCallback = Callable[[float], object]
type Dispatch = Callable[[Callback, float], object]
"""Schedules a callback on the main thread after a delay in seconds. It must be thread-safe."""

UNEXPECTED_ERROR_MESSAGE = (
    "Something went wrong inside TEQA, and this could not be done. Please try again."
)
_MAX_THREAD_COUNT = 32


class JobQueueId(Enum):
    """Every queue except GENERAL runs its jobs one at a time, in the order of submission."""

    STORAGE = auto()
    """All writes to a repository, and the reads that must follow them."""
    CAPTURE = auto()
    """The journal and the live analysis of a capture in progress."""
    ANALYSIS = auto()
    """The analysis that the clinician is waiting for."""
    REANALYSIS = auto()
    """Analyses of stale takes, so that ANALYSIS never waits for one to stop."""
    GENERAL = auto()
    """Jobs run concurrently, except that those with the same owner and key run in order."""


@dataclass(frozen=True)
class JobContext:
    """A job's access to cancellation and progress. The default suits a direct call."""

    cancel_event: threading.Event = field(default_factory=threading.Event)
    on_progress: ProgressCallback = lambda _: None
    """Receives the completed fraction, from 0 to 1, on the job's thread."""
    dispatch: Callable[[Callback], object] = lambda callback: callback()
    """Runs a callback on the main thread, unless the job is cancelled first."""

    def raise_if_cancelled(self) -> None:
        """Raise CancelledError if the job has been cancelled."""
        if self.cancel_event.is_set():
            raise CancelledError

    def report_progress(self, completed_count: float, total_count: int) -> None:
        """Report that `completed_count` of `total_count` steps are done."""
        self.on_progress(completed_count / total_count if total_count else 0.0)

    def iter_with_progress[T](self, items: Sequence[T]) -> Iterator[tuple[int, T, JobContext]]:
        """Yield each item's number (from 1), the item, and a context for its share of progress."""
        for index, item in enumerate(items):

            def on_progress(fraction: float, index: int = index) -> None:
                self.report_progress(index + fraction, len(items))

            self.raise_if_cancelled()
            on_progress(0)
            yield index + 1, item, replace(self, on_progress=on_progress)


@dataclass(eq=False)
class JobHandle:
    """A submitted job or a delayed call."""

    queue: JobQueueId = JobQueueId.GENERAL
    owner_id: int | None = None
    replace_key: Hashable | None = None
    cancel_event: threading.Event = field(default_factory=threading.Event)
    is_detached: bool = False
    """Whether every callback is discarded, because the owner is gone or the runner shut down."""

    def cancel(self) -> None:
        """Skip the job if it has not started, or else ask it to stop."""
        self.cancel_event.set()


class JobRunner:
    """Runs functions on worker threads, and their callbacks on the main thread.

    Call its methods from the main thread only, except `call_later`. `on_error` receives the
    errors of jobs that have no handler of their own.
    """

    def __init__(self, dispatch: Dispatch, on_error: ErrorCallback) -> None:
        self._dispatch, self._on_error = dispatch, on_error
        self._executor = ThreadPoolExecutor(_MAX_THREAD_COUNT, "job", _lower_thread_priority)
        self._lock = threading.Lock()
        self._backlogs: dict[Hashable, deque[Callback]] = {}
        self._idle_callbacks: list[tuple[JobQueueId, Callback]] = []
        self._is_shut_down = False
        self.pending_jobs: list[JobHandle] = []
        """The jobs whose outcome has not reached the main thread yet."""

    def submit[T](
        self,
        function: Callable[[JobContext], T],
        *,
        queue: JobQueueId = JobQueueId.GENERAL,
        owner: object = None,
        replace_key: Hashable | None = None,
        on_success: Callable[[T], object] = lambda _: None,
        on_error: ErrorCallback | None = None,
        on_progress: ProgressCallback | None = None,
        on_cancel: Callback | None = None,
    ) -> JobHandle:
        """Run `function` on a worker thread, cancelling `owner`'s jobs of the same `replace_key`.

        A cancelled job calls nothing, unless it has `on_cancel`. Then it reports what really
        happened: `on_cancel` once it has stopped, or its result if it finished regardless.
        """
        job = JobHandle(queue, None if owner is None else id(owner), replace_key)
        if self._is_shut_down:
            return job
        if replace_key is not None:
            self.cancel_jobs(owner, replace_key)
        handle_error = on_error or self._on_error

        def dispatch(callback: Callback) -> None:
            self.call_later(0, partial(_call_unless_cancelled, job, callback))

        def report_progress(fraction: float) -> None:
            if on_progress:
                dispatch(partial(on_progress, fraction))

        def run() -> None:
            context = JobContext(job.cancel_event, report_progress, dispatch)
            outcome: Callback | None
            try:
                context.raise_if_cancelled()
                outcome = partial(on_success, function(context))
            except CancelledError:
                outcome = on_cancel
            except TeqaError as error:
                outcome = partial(handle_error, error)
            except Exception as error:
                outcome = partial(_report_and_raise, handle_error, error)
            self.call_later(0, partial(self._finish_job, job, outcome, on_cancel is not None))

        self.pending_jobs.append(job)
        self._enqueue(_get_backlog_key(job), run)
        return job

    def is_busy(self, owner: object) -> bool:
        """Return whether `owner` has a pending job."""
        return any(job.owner_id == id(owner) for job in self.pending_jobs)

    def cancel_jobs(self, owner: object, replace_key: Hashable | None = None) -> None:
        """Cancel the jobs of `owner` that have `replace_key`, or all of them if it is None."""
        owner_id = None if owner is None else id(owner)
        for job in self.pending_jobs:
            if job.owner_id == owner_id and replace_key in (None, job.replace_key):
                job.cancel()

    def detach_owner(self, owner_id: int | None) -> None:
        """Discard the callbacks of a destroyed owner, and cancel its jobs except on STORAGE."""
        for job in self.pending_jobs:
            if job.owner_id == owner_id:
                job.is_detached = True
                if job.queue is not JobQueueId.STORAGE:
                    job.cancel()

    def call_later(self, delay_seconds: float, callback: Callback) -> JobHandle:
        """Run `callback` on the main thread after `delay_seconds`. This method is thread-safe."""
        handle = JobHandle()

        def call() -> None:
            if not self._is_shut_down:
                _call_unless_cancelled(handle, callback)

        self._dispatch(call, delay_seconds)
        return handle

    def call_when_idle(self, queue: JobQueueId, callback: Callback) -> None:
        """Run `callback` once `queue` is empty, including any jobs that its jobs lead to."""
        self._idle_callbacks.append((queue, callback))
        self.call_later(0, self._run_idle_callback)

    def shutdown(self) -> None:
        """Finish the STORAGE queue, cancel all other jobs, and wait. No callback follows."""
        self._is_shut_down = True
        for owner_id in {job.owner_id for job in self.pending_jobs}:
            self.detach_owner(owner_id)
        self._executor.shutdown()
        self.pending_jobs.clear()
        self._idle_callbacks.clear()

    def _enqueue(self, backlog_key: Hashable, run: Callback) -> None:
        with self._lock:
            if backlog_key not in self._backlogs:
                self._backlogs[backlog_key] = deque()
                self._executor.submit(self._drain_backlog, backlog_key)
            self._backlogs[backlog_key].append(run)

    def _drain_backlog(self, backlog_key: Hashable) -> None:
        while True:
            with self._lock:
                if not self._backlogs[backlog_key]:
                    del self._backlogs[backlog_key]
                    return
                run = self._backlogs[backlog_key].popleft()
            run()

    def _finish_job(self, job: JobHandle, outcome: Callback | None, has_on_cancel: bool) -> None:
        self.pending_jobs.remove(job)
        if self._idle_callbacks:
            self.call_later(0, self._run_idle_callback)
        if outcome and not job.is_detached and (has_on_cancel or not job.cancel_event.is_set()):
            outcome()

    def _run_idle_callback(self) -> None:
        """Run one callback at a time, because it may submit jobs that the next must wait for."""
        for index, (queue, callback) in enumerate(self._idle_callbacks):
            if all(job.queue is not queue for job in self.pending_jobs):
                del self._idle_callbacks[index]
                self.call_later(0, self._run_idle_callback)
                callback()
                return


def _get_backlog_key(job: JobHandle) -> Hashable:
    """Return the key that is shared by jobs that must run one at a time."""
    if job.queue is not JobQueueId.GENERAL:
        return job.queue
    return job if job.owner_id is job.replace_key is None else (job.owner_id, job.replace_key)


def _call_unless_cancelled(job: JobHandle, callback: Callback) -> None:
    if not (job.is_detached or job.cancel_event.is_set()):
        callback()


def _lower_thread_priority() -> None:
    """Favor the GUI thread on Linux, as Windows and macOS do by default.

    The niceness is per thread, and the threads and processes that a job starts inherit it.
    """
    if sys.platform == "linux":
        os.nice(10)


def _report_and_raise(on_error: ErrorCallback, error: Exception) -> None:
    on_error(TeqaError(UNEXPECTED_ERROR_MESSAGE))
    raise error
