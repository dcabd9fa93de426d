"""The client of a persistent Praat worker process, needed because Praat holds the GIL for seconds.

The worker is a plain subprocess on two pipes. Unlike a process pool, it needs no `__main__` guard
and can be started by another pool's worker. It exits when its parent does, for any reason.
"""

import atexit
import logging
import os
import pickle
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

from teqa_gui.measures.excerpt import Excerpt
from teqa_gui.measures.measure import Withheld
from teqa_gui.measures.praat.worker import PARENT_PID_VARIABLE

log = logging.getLogger(__name__)


PRAAT_VERSION_LABEL = "Praat 6.1.38"
"""The Praat version that Parselmouth embeds. It is part of the measures' versions."""

# Letting a shorter job finish is cheaper than restarting the worker.
_CANCEL_POLL_INTERVAL_SECONDS = 0.2


class _PraatClient:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: Popen[bytes] | None = None

    def start_worker(self) -> None:
        if self._lock.acquire(blocking=False):
            try:
                self._ensure_process()
            finally:
                self._lock.release()

    def run(self, request: object, raise_if_cancelled: Callable[[], None]) -> Any:
        while not self._lock.acquire(timeout=_CANCEL_POLL_INTERVAL_SECONDS):
            raise_if_cancelled()
        try:
            raise_if_cancelled()
            with ThreadPoolExecutor(1, thread_name_prefix="praat") as executor:
                reply = executor.submit(_send_and_receive, self._ensure_process(), request)
                try:
                    while wait([reply], _CANCEL_POLL_INTERVAL_SECONDS).not_done:
                        raise_if_cancelled()
                    return reply.result()
                # Praat cannot be interrupted, and a stale reply must not be read.
                except BaseException:
                    self.stop_worker()
                    raise
        finally:
            self._lock.release()

    def stop_worker(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:  # __exit__ closes the pipes, which may be broken
                process.kill()
            process.wait()

    def _ensure_process(self) -> Popen[bytes]:
        if self._process is None or self._process.poll() is not None:
            self.stop_worker()
            self._process = Popen(
                [sys.executable, "-m", "teqa_gui.measures.praat.worker"],
                stdin=PIPE,
                stdout=PIPE,
                stderr=DEVNULL,
                env={
                    **os.environ,
                    # The worker uses exactly this process's import path.
                    "PYTHONPATH": os.pathsep.join(sys.path),
                    "PYTHONSAFEPATH": "1",
                    "OPENBLAS_NUM_THREADS": "1",
                    PARENT_PID_VARIABLE: str(os.getpid()),
                },
            )
        return self._process


def _send_and_receive(process: Popen[bytes], request: object) -> Any:
    assert process.stdin and process.stdout
    pickle.dump(request, process.stdin, pickle.HIGHEST_PROTOCOL)
    process.stdin.flush()
    return pickle.load(process.stdout)


_clients_by_pid: dict[int, _PraatClient] = {}


def _get_client() -> _PraatClient:
    """Return this process's client. A forked child must not share its parent's pipes."""
    return _clients_by_pid.setdefault(os.getpid(), _PraatClient())


@atexit.register
def _stop_worker() -> None:
    _get_client().stop_worker()


def start_praat_worker() -> None:
    """Start the worker without waiting for it, so that it is ready for the first analysis."""
    _get_client().start_worker()


def run_in_praat_worker[**P, T](
    excerpt: Excerpt, job: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs
) -> T:
    """Return `job(*args, **kwargs)`, computed in the worker. `job` must be a module-level function.

    Raises Withheld if the job raises or the worker crashes, and CancelledError if `excerpt` is
    cancelled.
    """
    try:
        value, error_traceback = _get_client().run((job, args, kwargs), excerpt.raise_if_cancelled)
    except OSError, EOFError, pickle.UnpicklingError:
        reason = "Praat, which computes it, stopped unexpectedly. Analyse again."
        raise Withheld(reason, "praat_crashed") from None
    if error_traceback:
        log.debug("Praat job failed: %s", error_traceback)
        raise Withheld("Praat could not compute it for this take.", "praat_failed")
    return value
