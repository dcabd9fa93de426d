"""A two-line record list and a multi-column table."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import (
    QListWidget,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTreeWidget,
)

from teqa_gui.ui.common.plotting import get_small_font
from teqa_gui.ui.common.theme import get_color_scheme
from teqa_gui.ui.common.widgets import format_tooltip, set_accessible_name

ModelIndex = QModelIndex | QPersistentModelIndex


class HasId(Protocol):
    """Any object with a string `id`."""

    @property
    def id(self) -> str: ...


class _TwoLineDelegate(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: ModelIndex) -> QSize:
        return QSize(0, 2 * option.fontMetrics.height() + 12)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        option.widget.style().drawPrimitive(
            QStyle.PrimitiveElement.PE_PanelItemViewItem, option, painter, option.widget
        )
        title, _, detail = index.data().rpartition("\n")
        rect, align = option.rect.adjusted(8, 5, -6, -5), Qt.AlignmentFlag
        painter.save()
        for text, font, color, vertical in (
            (
                title,
                option.font,
                get_color_scheme().text,
                align.AlignTop if detail else align.AlignVCenter,
            ),
            (detail, get_small_font(), get_color_scheme().muted, align.AlignBottom),
        ):
            painter.setFont(font)
            painter.setPen(QColor(color))
            elided = painter.fontMetrics().elidedText(
                text, Qt.TextElideMode.ElideMiddle, rect.width()
            )
            painter.drawText(rect, align.AlignLeft | align.AlignAbsolute | vertical, elided)
        painter.restore()


class RecordList[R: HasId](QListWidget):
    """A single-selection list that shows each record as a title above a detail line."""

    record_selected = Signal(object)
    """Emitted with the record that the user selected."""

    def __init__(self, name: str) -> None:
        super().__init__()
        set_accessible_name(self, name).setItemDelegate(_TwoLineDelegate(self))
        self.setUniformItemSizes(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._rows: list[tuple[R, str, str]] = []
        self.itemSelectionChanged.connect(self._on_selection_changed)
        # Tab makes the first row current without selecting it.
        self.itemActivated.connect(lambda item: item.setSelected(True))

    @property
    def records(self) -> list[R]:
        """The records, in row order."""
        return [record for record, _, _ in self._rows]

    @property
    def selected_record(self) -> R | None:
        """The selected record, or None."""
        return next((self._rows[index.row()][0] for index in self.selectedIndexes()), None)

    def set_rows(self, rows: Sequence[tuple[R, str, str]]) -> None:
        """Set the (record, title, detail) rows. Emits no signal; does nothing if unchanged."""
        if list(rows) != self._rows:
            self._rows = list(rows)
            with QSignalBlocker(self):
                self.clear()
                for index, (_, title, detail) in enumerate(rows):
                    self.addItem(text := f"{title}\n{detail}")
                    self.item(index).setToolTip(format_tooltip(text.strip()))

    def select_record(self, record: R | None) -> None:
        """Select the row with `record.id`, or clear the selection. Emits no signal."""
        ids = [entry.id for entry in self.records]
        with QSignalBlocker(self):
            if record and record.id in ids:
                self.setCurrentRow(ids.index(record.id))
            else:
                self.clearSelection()

    def _on_selection_changed(self) -> None:
        if record := self.selected_record:
            self.record_selected.emit(record)


def create_table(name: str, widths: Mapping[str, int]) -> QTreeWidget:
    """Create a flat table. `widths` maps each column heading to its width in pixels."""
    widget = set_accessible_name(QTreeWidget(), name)
    widget.setRootIsDecorated(False)
    widget.setUniformRowHeights(True)
    widget.ensurePolished()  # otherwise rows added immediately are sized without padding
    widget.setHeaderLabels(list(widths))
    for index, width in enumerate(widths.values()):
        widget.setColumnWidth(index, width)
    return widget
