"""A non-modal dialog that shows a long job's progress, and then its result."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QPlainTextEdit, QProgressBar, QWidget

from teqa_gui.errors import TeqaError
from teqa_gui.jobs import JobContext, JobRunner
from teqa_gui.ui.common.dialogs import FormDialog
from teqa_gui.ui.common.widgets import create_button, set_accessible_name

_PROGRESS_STEPS = 1000
_MAX_LINES = 500


class ProgressDialog(FormDialog):
    """Runs a cancellable job. `abort_text` describes the state after cancellation or failure."""

    MIN_WIDTH = 520

    def __init__(self, parent: QWidget, jobs: JobRunner, title: str, abort_text: str = "") -> None:
        running_text = "You can go on working. While the clinic is locked, this waits."
        super().__init__(parent, title, "Close", running_text, jobs=jobs)
        self._runner = jobs
        self._running_text, self._abort_text = running_text, abort_text
        self.progress_bar = set_accessible_name(
            QProgressBar(maximum=_PROGRESS_STEPS, textVisible=False), "Progress"
        )
        self.details_view = set_accessible_name(
            QPlainTextEdit(readOnly=True, tabChangesFocus=True), "Details"
        )
        self._callback: Callable[[], object] = int
        self.action_button = create_button("", lambda: self._callback())
        self.button_layout.insertWidget(0, self.action_button)
        self.form_layout.addRow(self.progress_bar)
        self.form_layout.addRow(self.details_view)

    def start_job[T](
        self, function: Callable[[JobContext], T], on_success: Callable[[T], object]
    ) -> None:
        """Show the dialog, run `function` as a job, and pass its result to `on_success`."""
        self.progress_bar.setValue(0)
        self._set_contents(self._running_text, (), is_running=True)
        self.show()
        self._runner.submit(
            function,
            owner=self,
            on_success=on_success,
            on_error=self._on_error,
            on_progress=lambda done: self.progress_bar.setValue(round(done * _PROGRESS_STEPS)),
            on_cancel=partial(self.show_result, f"Cancelled. {self._abort_text}"),
        )

    def show_result(self, message: str, lines: Sequence[str] = ()) -> None:
        """Replace the progress bar with `message` and up to `_MAX_LINES` detail `lines`."""
        self._set_contents(message, lines, is_running=False)

    def offer_action(self, text: str, callback: Callable[[], object]) -> None:
        """Show a button, labeled `text`, that calls `callback`."""
        self._callback = callback
        self.action_button.setText(text)
        self.action_button.show()

    def reject(self) -> None:
        """Cancel the job, or close the dialog if none is running."""
        self._runner.cancel_jobs(self)
        super().reject()

    def _on_error(self, error: TeqaError) -> None:
        self.show_result(self._abort_text)
        self.show_error(error)

    def _set_contents(self, message: str, lines: Sequence[str], *, is_running: bool) -> None:
        overflow = [f"And {len(lines) - _MAX_LINES} more."] if len(lines) > _MAX_LINES else []
        self.explanation_label.setText(message)
        self.details_view.setPlainText("\n".join([*lines[:_MAX_LINES], *overflow]))
        self.form_layout.setRowVisible(self.details_view, bool(lines))
        self.form_layout.setRowVisible(self.progress_bar, is_running)
        self.cancel_button.setVisible(is_running)
        self.confirm_button.setVisible(not is_running)
        self.action_button.hide()
        self.grow_to_fit()
