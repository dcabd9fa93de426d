"""A main thread for `JobRunner` without Qt."""

import itertools
import queue
import time

from teqa_gui.jobs import JobRunner


class EventLoop:
    """Runs dispatched callbacks on the test's thread, and collects unhandled job errors."""

    def __init__(self):
        self.errors = []
        self._calls, self._sequence = queue.PriorityQueue(), itertools.count()
        self.jobs = JobRunner(self._dispatch, self.errors.append)

    def _dispatch(self, callback, delay_seconds):
        self._calls.put((time.monotonic() + delay_seconds, next(self._sequence), callback))

    def _has_call_within(self, seconds):
        with self._calls.mutex:
            return bool(self._calls.queue) and self._calls.queue[0][0] <= time.monotonic() + seconds

    def wait_until(self, condition, timeout_seconds=120):
        deadline = time.monotonic() + timeout_seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, f"timed out after {timeout_seconds} s"
            if self._has_call_within(0):
                self._calls.get()[2]()
            else:
                time.sleep(0.002)
        return result

    def wait_until_idle(self):
        self.wait_until(lambda: not (self.jobs.pending_jobs or self._has_call_within(0.05)))
