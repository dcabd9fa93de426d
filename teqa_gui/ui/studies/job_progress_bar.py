"""An inline progress bar with a Stop button."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QProgressBar, QWidget

from teqa_gui.jobs import ErrorCallback, JobContext, JobRunner
from teqa_gui.ui.common.widgets import create_button, create_hbox, create_label, set_accessible_name

_PROGRESS_STEPS = 1000


class JobProgressBar(QWidget):
    """Runs one job at a time and shows its progress. A cancelled job calls no callback."""

    changed = Signal()

    def __init__(self, jobs: JobRunner, on_error: ErrorCallback) -> None:
        super().__init__()
        self._jobs, self._on_error = jobs, on_error
        self._label = create_label(style_class="muted")
        self._progress_bar = set_accessible_name(QProgressBar(textVisible=False), "Progress")
        stop_button = create_button("Stop", self.cancel_job, "quiet")
        self.setLayout(create_hbox(self._label, (self._progress_bar, 1), stop_button))
        self.hide()

    @property
    def is_running(self) -> bool:
        """Whether a job is in progress."""
        return not self.isHidden()

    def start_job[T](
        self, description: str, job: Callable[[JobContext], T], on_success: Callable[[T], object]
    ) -> None:
        """Run `job` in place of the current one. A progress of 0 shows a busy indicator."""
        self._label.setText(description)
        self._set_progress(0)
        self.show()
        self._jobs.submit(
            job,
            owner=self,
            replace_key="job",
            on_success=partial(self._finish_job, on_success),
            on_error=partial(self._finish_job, self._on_error),
            on_progress=self._set_progress,
        )
        self.changed.emit()

    def cancel_job(self) -> None:
        """Cancel the current job and hide the bar."""
        self._jobs.cancel_jobs(self)
        self.hide()
        self.changed.emit()

    def _set_progress(self, fraction: float) -> None:
        self._progress_bar.setMaximum(_PROGRESS_STEPS if fraction else 0)
        self._progress_bar.setValue(round(fraction * _PROGRESS_STEPS))

    def _finish_job[T](self, callback: Callable[[T], object], outcome: T) -> None:
        self.cancel_job()
        callback(outcome)
