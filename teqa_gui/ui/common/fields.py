"""Input fields shared by pages and dialogs."""

import calendar
import datetime
from collections.abc import Iterable
from typing import Protocol

from PySide6.QtWidgets import QComboBox, QLineEdit, QSizePolicy, QWidget

from teqa_gui.errors import TeqaError
from teqa_gui.ui.common.widgets import (
    NoWheelComboBox,
    create_combo_box,
    create_hbox,
    select_item_by_data,
    set_accessible_name,
)

_MIN_YEAR = 1900
SEX_OPTIONS = ("Female", "Male", "Other")


class HasLabel(Protocol):
    """Any object with a display `label`."""

    @property
    def label(self) -> str: ...


class EnumComboBox[L: HasLabel](NoWheelComboBox):
    """A combo box of `members` that have a `label`, such as tasks or voice types."""

    def __init__(self, members: Iterable[L], name: str = "") -> None:
        super().__init__(name)
        self._members = list(members)
        self.addItems([member.label for member in self._members])

    @property
    def selected_member(self) -> L:
        """The selected member."""
        return self._members[self.currentIndex()]

    def select_member(self, member: L | None) -> None:
        """Select `member`, or clear the selection for None."""
        self.setCurrentIndex(-1 if member is None else self._members.index(member))


class DateField(QWidget):
    """Separate day, month name and year inputs, which avoid the ambiguity of 01/02."""

    def __init__(self, date: datetime.date | None) -> None:
        super().__init__()
        self.day_edit = set_accessible_name(QLineEdit(placeholderText="Day", maxLength=2), "Day")
        months = [(calendar.month_name[number], number) for number in range(1, 13)]
        self.month_combo = create_combo_box("Month", [("Month", 0), *months])
        self.year_edit = set_accessible_name(QLineEdit(placeholderText="Year", maxLength=4), "Year")
        self.setLayout(
            create_hbox((self.day_edit, 1), (self.month_combo, 3), (self.year_edit, 2), spacing=4)
        )
        self.setFocusProxy(self.day_edit)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.set_date(date)

    def set_date(self, date: datetime.date | None) -> None:
        """Fill the inputs from `date`, or clear them for None."""
        self.day_edit.setText(str(date.day) if date else "")
        select_item_by_data(self.month_combo, date.month if date else 0)
        self.year_edit.setText(str(date.year) if date else "")

    def get_date(self) -> datetime.date | None:
        """Return the date, or None if blank. Raises `TeqaError` for an invalid or future date."""
        day, month, year = (
            self.day_edit.text().strip(),
            self.month_combo.currentData(),
            self.year_edit.text().strip(),
        )
        if not (day or month or year):
            return None
        if not (day.isdecimal() and month and year.isdecimal() and int(year) >= _MIN_YEAR):
            raise TeqaError("Give the date's day, its month and its year in four digits.")
        try:
            date = datetime.date(int(year), month, int(day))
        except ValueError:
            raise TeqaError(f"{self.month_combo.currentText()} {year} has no day {day}.") from None
        if date > datetime.date.today():
            raise TeqaError("That date is in the future.")
        return date


def create_editable_combo_box(options: Iterable[str], text: str) -> QComboBox:
    """Create a free-text combo box that offers `options` and initially shows `text`."""
    field = create_combo_box("", ((option, option) for option in options))
    field.setEditable(True)
    field.setCompleter(None)  # type: ignore[arg-type]
    field.setCurrentIndex(field.findText(text))  # otherwise Down skips the first option
    field.setEditText(text)
    return field


def create_password_field() -> QLineEdit:
    """Create a line edit that masks its text."""
    return QLineEdit(echoMode=QLineEdit.EchoMode.Password)
