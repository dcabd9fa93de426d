"""Measures stalls of the GUI thread's event loop."""

import time

from PySide6.QtCore import Qt, QTimer


class EventLoopLatencyMonitor:
    """Tracks the longest interval between the ticks of a 2 ms timer."""

    def __init__(self) -> None:
        self._timer = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._on_timer)
        self._timer.start()
        self._last_time, self._max_stall = time.perf_counter(), 0.0

    def _on_timer(self) -> None:
        now = time.perf_counter()
        self._last_time, self._max_stall = now, max(self._max_stall, now - self._last_time)

    def pop_max_stall(self) -> float:
        """Return the longest stall in s since the previous call, and reset it."""
        max_stall, self._max_stall, self._last_time = self._max_stall, 0.0, time.perf_counter()
        return max_stall
