"""Deferred and incremental work on the GUI thread."""

import time
from collections.abc import Callable, Iterator

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

_STEP_INTERVAL_MILLISECONDS = 4


class IncrementalRunner(QObject):
    """Advances an iterator by one step per event loop iteration, to keep the GUI responsive."""

    _last_step_time = 0.0
    """Shared by all runners: several timers can fire in one iteration, but only one may step."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._steps: Iterator[object] | None = None
        self._timer = QTimer(self, singleShot=True, interval=_STEP_INTERVAL_MILLISECONDS)
        self._timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._run_next_step)

    @property
    def is_running(self) -> bool:
        """Whether any steps remain."""
        return self._steps is not None

    def start_steps(self, steps: Iterator[object]) -> None:
        """Start running `steps`, discarding the remaining steps of the previous iterator."""
        self._steps = steps
        self._timer.start()

    def schedule_once(self, callback: Callable[[], object]) -> None:
        """Schedule `callback` in its own iteration, unless steps are already pending."""
        if not self.is_running:
            self.start_steps(_as_single_step(callback))

    def _run_next_step(self) -> None:
        if (steps := self._steps) is None:
            return
        if (
            time.perf_counter() - IncrementalRunner._last_step_time
            < _STEP_INTERVAL_MILLISECONDS / 2000
        ):
            self._timer.start()
            return
        try:
            next(steps)
            self._timer.start()
        except StopIteration:
            if self._steps is steps:
                self._steps = None
        IncrementalRunner._last_step_time = time.perf_counter()


def _as_single_step(callback: Callable[[], object]) -> Iterator[None]:
    callback()
    yield from ()


class LazyPage(QWidget):
    """A page that updates its contents only while it is visible."""

    def __init__(self) -> None:
        super().__init__()
        self._is_stale = True
        self._update_timer = QTimer(self, singleShot=True, interval=0)
        self._update_timer.timeout.connect(self._update_if_stale)

    def update_contents(self) -> None:
        """Rebuild the contents. Subclasses must override this."""
        raise NotImplementedError

    def invalidate_contents(self) -> None:
        """Mark the contents as stale, to be updated as soon as the page is visible."""
        self._is_stale = True
        self._update_timer.start()

    def showEvent(self, event: QShowEvent) -> None:
        self._update_timer.start()

    def _update_if_stale(self) -> None:
        if self._is_stale and self.isVisible():
            self._is_stale = False
            self.update_contents()
