"""The services and shared controls that the main window gives to each feature."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtWidgets import QMainWindow

from teqa_gui.jobs import Callback, JobRunner
from teqa_gui.services.analysis import AnalysisService
from teqa_gui.services.session import Session
from teqa_gui.ui.common.audio_controller import AudioController
from teqa_gui.ui.common.menus import MenuRegistry
from teqa_gui.ui.common.notification_bar import NotificationBar
from teqa_gui.ui.common.qt_dispatcher import QtJobRunner

type RequireUnlocked = Callable[[Callback | None], object]
"""Calls its argument once the clinic is open, first asking to unlock or create it if need be."""


@dataclass(frozen=True)
class AppContext:
    """What a feature's root object receives. Its widgets get only the parts that they use."""

    window: QMainWindow
    menus: MenuRegistry
    notification_bar: NotificationBar
    jobs: JobRunner
    session: Session
    analysis_service: AnalysisService
    audio_controller: AudioController
    require_unlocked: RequireUnlocked

    @classmethod
    def from_window(cls, window: QMainWindow, require_unlocked: RequireUnlocked) -> AppContext:
        """Build the services for `window`, and keep its menu actions enabled to match them."""
        notifications = NotificationBar()
        jobs = QtJobRunner(window, notifications.show_error)
        session = Session(jobs, notifications.show_error)
        analysis, audio = AnalysisService(session), AudioController(window, notifications)
        menus = MenuRegistry(window.menuBar(), lambda: session.state)
        for event in (session.changed, session.clinic_changed, analysis.changed):
            event.connect(menus.update_actions)
        audio.state_changed.connect(menus.update_actions)
        return cls(window, menus, notifications, jobs, session, analysis, audio, require_unlocked)
