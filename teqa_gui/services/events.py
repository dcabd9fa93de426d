"""Notifications from services to their observers, without Qt."""

from collections.abc import Callable


class EventEmitter[*Arguments]:
    """Calls its listeners in the order of connection, on the thread that emits."""

    def __init__(self) -> None:
        self._listeners: list[Callable[[*Arguments], object]] = []

    def connect(self, listener: Callable[[*Arguments], object]) -> None:
        """Call `listener` on every `emit`, and keep a reference to it until `disconnect`."""
        self._listeners.append(listener)

    def disconnect(self, listener: Callable[[*Arguments], object]) -> None:
        """Stop calling `listener`."""
        self._listeners.remove(listener)

    def emit(self, *arguments: *Arguments) -> None:
        """Call every listener with `arguments`."""
        for listener in tuple(self._listeners):
            listener(*arguments)
