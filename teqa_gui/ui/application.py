"""Application startup."""

import datetime
import gc
import sys
import traceback
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import TracebackType

import shiboken6
from PySide6.QtCore import QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from teqa_gui.assets import RESOURCES
from teqa_gui.errors import TeqaError
from teqa_gui.formatting import format_short_date
from teqa_gui.jobs import UNEXPECTED_ERROR_MESSAGE, JobContext
from teqa_gui.malloc_tuning import keep_heap_lean
from teqa_gui.services.authentication import resolve_clinic_directory
from teqa_gui.services.session import Session
from teqa_gui.services.session_state import ClinicState
from teqa_gui.ui.common.context import AppContext
from teqa_gui.ui.main_window import MainWindow

_GC_INTERVAL_MILLISECONDS = 2000
_WARM_UP_DELAY_SECONDS = 0.05


def run_application(file: Path | None, *, demo: bool, clinic_directory: Path | None) -> int:
    """Show the main window, import `file` if given, and return the event loop's exit status."""
    application = QApplication(["teqa"])
    window = launch_window(
        application, None if demo else resolve_clinic_directory(clinic_directory)
    )
    sys.excepthook = partial(_report_exception, window)
    if demo:
        from teqa_gui.ui.demo import start_demo

        start_demo(window.context)
    if file:
        window.context.session.call_when_idle(lambda: window.open_files([file]))
    status = application.exec()
    # At interpreter exit, plot items are destroyed in arbitrary order, which can crash.
    shiboken6.delete(window)
    return status


def launch_window(application: QApplication, clinic_directory: Path | None) -> MainWindow:
    """Configure the process for a responsive GUI, then create and show the main window."""
    application.setApplicationName("TEQA")
    application.setWindowIcon(QIcon(str(RESOURCES / "icons" / "teqa.svg")))
    # The GUI thread reacquires the GIL many times per frame, and by default waits 5 ms each time.
    sys.setswitchinterval(0.00005)
    keep_heap_lean()
    window = MainWindow(clinic_directory)
    context = window.context
    # Automatic collection runs on any thread, but Qt objects must be destroyed on the GUI thread.
    gc.disable()
    gc.freeze()  # shortens every later collection
    gc_timer = QTimer(window, interval=_GC_INTERVAL_MILLISECONDS)
    gc_timer.timeout.connect(partial(_collect_garbage, context))
    gc_timer.start()
    context.session.clinic_changed.connect(partial(_collect_after_lock, context.session))
    if window.screen().availableSize().height() <= window.height() + 60:
        window.showMaximized()
    else:
        window.show()
    warm_up = partial(context.jobs.submit, _run_warm_up, on_success=lambda _: gc.freeze())
    context.jobs.call_later(_WARM_UP_DELAY_SECONDS, warm_up)
    return window


def _collect_garbage(context: AppContext) -> None:
    """Collect the oldest generation only when idle, because it takes about one frame."""
    audio = context.audio_controller
    is_busy = audio.capture or audio.playback or context.analysis_service.has_pending_jobs
    gc.collect(1 if is_busy else 2)


def _collect_after_lock(session: Session) -> None:
    """Free the records in reference cycles, including cycles that `gc.freeze` has exempted."""

    def collect_all() -> None:
        if not session.clinic:
            gc.unfreeze()
            gc.collect()
            gc.freeze()

    if session.state.clinic_state is ClinicState.LOCKED:
        session.call_when_idle(collect_all)


def _run_warm_up(_: JobContext) -> None:
    from teqa_gui.measures.warm_up import warm_up

    format_short_date(datetime.date.today())  # loads the locale data off the GUI thread
    with suppress(TeqaError):  # the first real analysis reports it
        warm_up()


def _report_exception(
    window: MainWindow, error_type: type[BaseException], _: object, frames: TracebackType | None
) -> None:
    """Print the traceback without the exception's message, which could contain patient data."""
    print(*traceback.format_tb(frames), error_type.__name__, sep="", file=sys.stderr)
    window.context.notification_bar.show_error(UNEXPECTED_ERROR_MESSAGE)
