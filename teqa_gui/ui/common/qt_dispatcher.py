"""Connects the Qt-free job runner and event emitters to Qt's event loop and object lifetimes."""

from collections.abc import Callable
from typing import Any, override

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from teqa_gui.jobs import Callback, ErrorCallback, JobContext, JobHandle, JobRunner
from teqa_gui.services.events import EventEmitter


class _QtDispatcher(QObject):
    requested = Signal(object, float)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.requested.connect(self._on_requested, Qt.ConnectionType.QueuedConnection)

    def _on_requested(self, callback: Callback, delay_seconds: float) -> None:
        if not delay_seconds:
            callback()
            return
        timer = QTimer(self, singleShot=True, interval=round(1000 * delay_seconds))
        timer.timeout.connect(timer.deleteLater)
        timer.timeout.connect(callback)
        timer.start()


class QtJobRunner(JobRunner):
    """Delivers callbacks on the GUI thread, and never to an owner that Qt has destroyed."""

    def __init__(self, parent: QObject, on_error: ErrorCallback) -> None:
        self._dispatcher = _QtDispatcher(parent)
        super().__init__(self._dispatcher.requested.emit, on_error)

    @override
    def submit[T](self, function: Callable[[JobContext], T], **options: Any) -> JobHandle:
        owner = options.get("owner")
        if isinstance(owner, QObject) and not owner.property("owns_jobs"):
            owner.setProperty("owns_jobs", True)
            owner_id = id(owner)
            owner.destroyed.connect(lambda *_: self.detach_owner(owner_id))
        return super().submit(function, **options)


def connect_until_destroyed[*Arguments](
    owner: QObject, emitter: EventEmitter[*Arguments], listener: Callable[[*Arguments], object]
) -> None:
    """Connect `listener` for the lifetime of `owner`, a widget that the services outlive."""
    emitter.connect(listener)
    owner.destroyed.connect(lambda *_: emitter.disconnect(listener))
