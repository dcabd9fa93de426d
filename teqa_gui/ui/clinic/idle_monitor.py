"""Measures the time since the last user input."""

import time

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QGuiApplication, QWindow

_INPUT_EVENT_TYPES = {
    QEvent.Type.KeyPress,
    QEvent.Type.MouseButtonPress,
    QEvent.Type.MouseMove,
    QEvent.Type.TouchBegin,
    QEvent.Type.Wheel,
}
# Longer than any polling interval, so a gap of this length means that the computer was suspended.
_SUSPEND_THRESHOLD_SECONDS = 30


class IdleMonitor(QObject):
    """Monitors every window that has had the focus. It uses wall time, which counts suspension."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.reset_timer()
        application = QGuiApplication.instance()
        assert isinstance(application, QGuiApplication)
        # A filter on the application would pass every event through Python.
        application.focusWindowChanged.connect(self._install_filter)

    def poll_idle_seconds(self) -> float:
        """Return the time since the last input. Call it every few seconds."""
        self._poll_time = time.time()
        return abs(self._poll_time - self._input_time)

    def reset_timer(self) -> None:
        """Treat the present as the time of the last input."""
        self._input_time = self._poll_time = time.time()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Record the time of an input, unless it is the input that ended a suspension."""
        is_input = event.type() in _INPUT_EVENT_TYPES
        if is_input and time.time() - self._poll_time < _SUSPEND_THRESHOLD_SECONDS:
            self._input_time = time.time()
        return False

    def _install_filter(self, window: QWindow | None) -> None:
        if window:
            window.installEventFilter(self)
