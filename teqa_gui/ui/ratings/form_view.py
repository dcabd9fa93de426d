"""Widgets that render a rating form and collect its answers."""

from collections.abc import Iterator, Mapping
from itertools import batched

from PySide6.QtCore import QObject, QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import (
    QGridLayout,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QToolButton,
    QWidget,
)

from teqa_gui.domain.entities import FieldAnswer
from teqa_gui.domain.forms import FieldType, Form, FormField
from teqa_gui.ui.common.deferred_rendering import IncrementalRunner
from teqa_gui.ui.common.score_inputs import GradeButtons, NumericScoreInput, create_toggle_button
from teqa_gui.ui.common.theme import set_icon
from teqa_gui.ui.common.visual_analog_scale import VisualAnalogScale
from teqa_gui.ui.common.widgets import (
    create_hbox,
    create_label,
    create_vbox,
    set_accessible_name,
    set_style_class,
)

_BUTTONS_PER_ROW = 5
_NAME_WIDTH = 160
_SCORE_INPUTS: dict[FieldType, type[VisualAnalogScale | GradeButtons | NumericScoreInput]] = {
    FieldType.VISUAL_ANALOG: VisualAnalogScale,
    FieldType.GRADE: GradeButtons,
    FieldType.NUMBER: NumericScoreInput,
}


class FieldRow(QObject):
    """The widgets of one field, added in tab order as a row of `grid`."""

    edited = Signal()

    def __init__(self, field: FormField, grid: QGridLayout, parent: QWidget) -> None:
        super().__init__(parent)
        self.field = field
        self.score_input = _SCORE_INPUTS[field.field_type](field) if field.is_scored else None
        self.scale = self.score_input if isinstance(self.score_input, VisualAnalogScale) else None
        self.option_buttons = {
            option: self._create_option_button(option) for option in field.options
        }
        self.text_edit: QLineEdit | QPlainTextEdit | None = None
        if field.field_type is FieldType.TEXT:
            self.text_edit = QPlainTextEdit(tabChangesFocus=True)
            self.text_edit.setMaximumHeight(64)
        elif field.prompt:
            self.text_edit = QLineEdit()
        if self.text_edit:
            self.text_edit.setPlaceholderText(field.prompt)
            set_accessible_name(
                self.text_edit, f"{field.label}: {field.prompt}" if field.prompt else field.label
            )
            self.text_edit.textChanged.connect(self.edited)
        row_index = grid.rowCount()
        self._add_name(grid, row_index)
        if self.score_input:
            grid.addWidget(self.score_input, row_index, 1)
            self.score_input.edited.connect(self.edited)
        else:
            self._add_options(grid, row_index)
        if self.scale:
            self._add_score(self.scale, grid, row_index)

    @property
    def answer(self) -> FieldAnswer:
        """The entered score, options and text."""
        selected = tuple(
            option for option, button in self.option_buttons.items() if button.isChecked()
        )
        if isinstance(self.text_edit, QPlainTextEdit):
            text = self.text_edit.toPlainText()
        else:
            text = self.text_edit.text() if self.text_edit else ""
        return FieldAnswer(self.score_input.score if self.score_input else None, selected, text)

    def set_answer(self, answer: FieldAnswer) -> None:
        """Display `answer` without emitting `edited`."""
        with QSignalBlocker(self):
            for option, button in self.option_buttons.items():
                button.setChecked(option in answer.choices)
            if isinstance(self.text_edit, QPlainTextEdit):
                self.text_edit.setPlainText(answer.text)
            elif self.text_edit:
                self.text_edit.setText(answer.text)
            if self.score_input:
                self.score_input.enter_score(answer.score)

    def _create_option_button(self, option: str) -> QPushButton:
        button = create_toggle_button(option, f"{self.field.label}: {option}")
        button.clicked.connect(lambda: self._on_option_clicked(button))
        return button

    def _on_option_clicked(self, clicked: QPushButton) -> None:
        """Uncheck the other options of a single-choice field. All options may be unchecked."""
        for other in self.option_buttons.values():
            if other is not clicked and not self.field.allows_multiple:
                other.setChecked(False)
        self.edited.emit()

    def _add_name(self, grid: QGridLayout, row_index: int) -> None:
        widgets: list[QWidget] = (
            [] if self.field.is_user_named else [create_label(self.field.label, "strong")]
        )
        if self.field.hint:
            widgets.append(create_label(self.field.hint, "small"))
        if self.text_edit and self.score_input:
            widgets.append(set_style_class(self.text_edit, "slim"))
        grid.addLayout(create_vbox(None, *widgets, None, spacing=0), row_index, 0)

    def _add_score(self, scale: VisualAnalogScale, grid: QGridLayout, row_index: int) -> None:
        score = create_label()
        score.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        score.setMinimumWidth(score.fontMetrics().horizontalAdvance("Not rated"))
        button = set_style_class(QToolButton(), "quiet")
        button.setToolTip("Clear")
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        set_icon(set_accessible_name(button, f"Clear {self.field.label}"), "close", "muted")
        button.clicked.connect(lambda: scale.enter_score(None))
        policy = button.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        button.setSizePolicy(policy)
        grid.addLayout(
            create_hbox(score, button, *self.option_buttons.values(), None, spacing=4), row_index, 2
        )

        def update_score() -> None:
            rated = scale.score is not None
            set_style_class(score, "heading" if rated else "small")
            score.setText(f"{scale.score:g}" if rated else "Not rated")
            button.setVisible(rated)

        update_score()
        scale.edited.connect(update_score)

    def _add_options(self, grid: QGridLayout, row_index: int) -> None:
        batches = batched(self.option_buttons.values(), _BUTTONS_PER_ROW, strict=False)
        rows = [create_hbox(*batch, spacing=4) for batch in batches] or [create_hbox()]
        for layout in rows:
            if self.text_edit and layout is rows[-1]:
                layout.addWidget(self.text_edit, 1)
            else:
                layout.addStretch()
        grid.addLayout(create_vbox(*rows, margin=2, spacing=4), row_index, 1, 1, 2)


class FormView(QWidget):
    """A form, whose rows are added incrementally to keep the window responsive."""

    edited = Signal()

    def __init__(self, form: Form) -> None:
        super().__init__()
        self.form = form
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 4, 0)
        grid.setVerticalSpacing(2)
        grid.setHorizontalSpacing(12)
        grid.setColumnMinimumWidth(0, _NAME_WIDTH)
        grid.setColumnStretch(1, 1)
        self.rows: dict[str, FieldRow] = {}
        self._initial = {field.id: FieldAnswer() for field in form.fields}
        IncrementalRunner(self).start_steps(self._add_rows(grid))

    @property
    def answers(self) -> dict[str, FieldAnswer]:
        """The answers by field id, including those of rows that have not been added yet."""
        return self._initial | {field_id: item.answer for field_id, item in self.rows.items()}

    def set_answers(self, answers: Mapping[str, FieldAnswer]) -> None:
        """Display `answers`, and clear the fields that they omit."""
        self._initial = {
            field_id: answers.get(field_id, FieldAnswer()) for field_id in self._initial
        }
        for field_id, field_row in self.rows.items():
            field_row.set_answer(self._initial[field_id])

    def _add_rows(self, grid: QGridLayout) -> Iterator[None]:
        for field in self.form.fields:
            field_row = self.rows[field.id] = FieldRow(field, grid, self)
            field_row.set_answer(self._initial[field.id])
            field_row.edited.connect(self.edited)
            yield
