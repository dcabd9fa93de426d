"""Score inputs for ordinal grades and numeric totals."""

import re
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QPushButton, QWidget

from teqa_gui.domain.forms import FormField
from teqa_gui.ui.common.widgets import (
    create_hbox,
    create_label,
    set_accessible_name,
    set_style_class,
)


def create_toggle_button(text: str, name: str) -> QPushButton:
    """Create a checkable button with the accessible name `name`."""
    button = set_style_class(QPushButton(text), "chip")
    button.setCheckable(True)
    return set_accessible_name(button, name)


def parse_number(text: str) -> float | None:
    """Parse a number with a decimal point or comma. Return None if `text` is not one."""
    normalized = text.strip().replace(",", ".").replace("−", "-")
    return float(normalized) if re.fullmatch(r"-?(\d{1,9}\.?\d*|\.\d+)", normalized) else None


class GradeButtons(QWidget):
    """One button per grade. Clicking the selected grade clears the score."""

    edited = Signal()

    def __init__(self, field: FormField) -> None:
        super().__init__()
        self.score: float | None = None
        labels = {region.score: region.label for region in field.anchors}
        self.buttons: dict[int, QPushButton] = {}
        for grade in range(field.scale[0], field.scale[1] + 1):
            text = f"{grade} {labels.get(grade, '')}".strip()
            self.buttons[grade] = create_toggle_button(text, f"{field.label}: {text}")
            self.buttons[grade].clicked.connect(partial(self._on_grade_clicked, grade))
        self.setLayout(create_hbox(*self.buttons.values(), None, margin=6, spacing=6))

    def enter_score(self, score: float | None) -> None:
        """Select the grade `score`, or none, and emit `edited`."""
        self.score = score
        for grade, button in self.buttons.items():
            button.setChecked(grade == score)
        self.edited.emit()

    def _on_grade_clicked(self, grade: int, *_: object) -> None:
        self.enter_score(None if grade == self.score else grade)


class NumericScoreInput(QWidget):
    """A numeric input that rejects an out-of-range value with a message instead of clamping it."""

    edited = Signal()

    def __init__(self, field: FormField) -> None:
        super().__init__()
        self._field = field
        self.score: float | None = None
        self.line_edit = set_accessible_name(QLineEdit(), f"{field.label}: total")
        self.line_edit.setFixedWidth(70)
        self.message_label = create_label()
        self.setLayout(create_hbox(self.line_edit, self.message_label, None, margin=6))
        self.line_edit.textChanged.connect(self._on_text_changed)
        self._on_text_changed("")

    def enter_score(self, score: float | None) -> None:
        """Set the text to `score`, which emits `edited` if the text changes."""
        self.line_edit.setText("" if score is None else f"{score:g}")

    def _on_text_changed(self, text: str) -> None:
        field, number = self._field, parse_number(text)
        low, high = field.scale
        in_range = number is not None and low <= number <= high
        self.score = number if in_range and round(number or 0, field.decimals) == number else None
        is_invalid = bool(text.strip()) and self.score is None
        scale = f"from {low} to {high}"
        kind = "a number" if field.decimals else "a whole number"
        set_style_class(self.message_label, "warning" if is_invalid else "muted").setText(
            f"Not saved: it must be {kind} {scale}."
            if is_invalid
            else f"{scale}, {field.better.description}"
        )
        self.edited.emit()
