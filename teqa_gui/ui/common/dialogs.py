"""The form dialog base class and standard prompts. All are non-blocking and use callbacks."""

from collections.abc import Callable, Mapping
from pathlib import Path

from PySide6.QtCore import QStandardPaths, Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QFormLayout, QPushButton, QSizePolicy, QWidget

from teqa_gui.errors import TeqaError
from teqa_gui.jobs import JobRunner
from teqa_gui.ui.common.widgets import (
    create_button,
    create_hbox,
    create_label,
    create_vbox,
    set_accessible_name,
)

_MAX_HEIGHT = 490  # pixels; fits a screen at 200% scaling


class FormDialog(QDialog):
    """A heading, form fields, Cancel, and a confirm button that calls `submit_form`.

    `jobs` is required by `load_async` and `submit_async`.
    """

    MIN_WIDTH = 420
    IS_PICKER = False
    """Whether its text fields hold only a query, so that a lock closes it instead of hiding it."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        confirm_text: str,
        explanation: str = "",
        *,
        jobs: JobRunner | None = None,
    ) -> None:
        super().__init__(parent.window())
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._jobs = jobs
        self.form_layout = QFormLayout(horizontalSpacing=12, verticalSpacing=8)
        self.form_layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.error_label = create_label(style_class="warning", wrap=True)
        self.cancel_button = create_button("Cancel", self.reject)
        self.confirm_button = create_button(confirm_text, self._on_confirm_clicked, "primary")
        self.button_layout = create_hbox(None, self.cancel_button, self.confirm_button)
        self.explanation_label = create_label(explanation, "muted", wrap=True)
        items = (
            create_label(title, "heading"),
            self.explanation_label,
            (self.form_layout, 1),
            self.error_label,
        )
        self.setLayout(layout := create_vbox(*items, self.button_layout, margin=20, spacing=12))
        self.confirm_button.setDefault(True)  # effective only once the dialog is its parent
        layout.addStrut(self.MIN_WIDTH)  # setMinimumWidth would clip wider contents
        self.explanation_label.setVisible(bool(explanation))
        self.error_label.hide()

    def add_field[W: QWidget](self, name: str, field: W) -> W:
        """Append a form row, with `name` as its label and accessible name, and return `field`."""
        caption = create_label(name)
        caption.setBuddy(field)
        caption.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self.form_layout.addRow(caption, set_accessible_name(field, name))
        return field

    def open(self) -> None:
        """Open the dialog with the focus on its first field, unless a widget already has it."""
        (self.focusWidget() or self._find_first_field()).setFocus()
        super().open()

    def _find_first_field(self) -> QWidget:
        fields = (
            widget
            for widget in self.findChildren(QWidget)
            if widget.focusPolicy() & Qt.FocusPolicy.TabFocus
            and widget.isVisibleTo(self)
            and widget.isEnabled()
            and not isinstance(widget, QPushButton)
        )
        return next(fields, self.confirm_button)

    def submit_form(self) -> None:
        """Accept the dialog. An override raises `TeqaError` to stay open and show the message."""
        self.accept()

    def load_async[T](self, job: Callable[[], T], on_success: Callable[[T], object]) -> None:
        """Run `job` on the worker and pass its result to `on_success`. The dialog stays open."""
        assert self._jobs, "a FormDialog that runs jobs must be constructed with `jobs`"
        self._jobs.submit(
            lambda _: job(), owner=self, on_success=on_success, on_error=self.show_error
        )

    def submit_async[T](self, job: Callable[[], T], on_success: Callable[[T], object]) -> None:
        """Run `job` on the worker. Success closes the dialog; failure preserves the input."""

        def finish(result: T) -> None:
            self.accept()
            on_success(result)

        self.confirm_button.setEnabled(False)
        self.load_async(job, finish)

    def show_error(self, error: TeqaError) -> None:
        """Show `error` below the form, and enable the confirm button again."""
        self.confirm_button.setEnabled(True)
        if isinstance(self.focusWidget(), QPushButton):
            self._find_first_field().setFocus()
        self.error_label.setText(str(error))
        self.error_label.show()
        self.grow_to_fit()

    def grow_to_fit(self) -> None:
        """Increase the height to fit wrapped text, which Qt does not do automatically."""
        if self.isVisible() and (layout := self.layout()):
            self.form_layout.invalidate()
            layout.invalidate()
            height = min(layout.heightForWidth(self.width()), _MAX_HEIGHT)
            self.resize(self.width(), max(self.height(), height))

    def reject(self) -> None:
        """Close the dialog, unless a job is running."""
        if not (self._jobs and self._jobs.is_busy(self)):
            super().reject()

    def _on_confirm_clicked(self) -> None:
        self.error_label.hide()
        try:
            self.submit_form()
        except TeqaError as error:
            self.show_error(error)


def ask_question(
    parent: QWidget, title: str, text: str, answers: Mapping[str, Callable[[], object]]
) -> None:
    """Ask a question. `answers` maps button text to a callback; the first is the default."""
    (confirm_text, on_accepted), *alternatives = answers.items()
    dialog = FormDialog(parent, title, confirm_text, text)
    dialog.accepted.connect(lambda: on_accepted())
    for answer_text, callback in alternatives:

        def on_clicked(callback: Callable[[], object] = callback) -> None:
            dialog.reject()
            callback()

        dialog.button_layout.insertWidget(0, create_button(answer_text, on_clicked))
    dialog.open()


def _create_file_dialog(parent: QWidget, title: str, name_filter: str) -> QFileDialog:
    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    dialog = QFileDialog(parent.window(), title, documents, name_filter)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setOption(QFileDialog.Option.HideNameFilterDetails)

    def clear_history() -> None:
        """Qt stores visited directories unencrypted, and their names may identify a patient."""
        dialog.setDirectory(documents)
        dialog.setHistory([])

    dialog.finished.connect(clear_history)
    return dialog


def ask_for_directory(parent: QWidget, title: str, on_selected: Callable[[Path], object]) -> None:
    """Open a directory chooser, and pass the directory to `on_selected`."""
    dialog = _create_file_dialog(parent, title, "")
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    dialog.fileSelected.connect(lambda name: on_selected(Path(name)))
    dialog.open()


def ask_for_files(
    parent: QWidget, title: str, name_filter: str, on_selected: Callable[[list[Path]], object]
) -> None:
    """Open a chooser for files matching `name_filter`, and pass them to `on_selected`."""
    dialog = _create_file_dialog(parent, title, name_filter)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
    dialog.filesSelected.connect(lambda names: on_selected([Path(name) for name in names]))
    dialog.open()


def ask_for_save_path(
    parent: QWidget, title: str, file_name: str, on_selected: Callable[[Path], object]
) -> None:
    """Open a save dialog. The suggested `file_name` must contain no patient data."""
    suffix = Path(file_name).suffix[1:]
    dialog = _create_file_dialog(parent, title, f"{suffix.upper()} files (*.{suffix})")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffix)
    dialog.selectFile(file_name)
    dialog.fileSelected.connect(lambda name: on_selected(Path(name)))
    dialog.open()
