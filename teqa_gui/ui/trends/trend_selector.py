"""Selection of the trends that are charted on screen and in the progress report."""

from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from teqa_gui.domain.trends.trend import Trend
from teqa_gui.ui.common.widgets import set_accessible_name

_MAX_DEFAULT_TRENDS = 4
_KEY_ROLE = Qt.ItemDataRole.UserRole


class TrendSelector(QListWidget):
    """A checkable list of trends, grouped by source."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        set_accessible_name(self, "Measures and ratings to chart")
        self.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._checked: dict[str, bool] = {}
        self.itemChanged.connect(self._on_item_changed)

    def filter_selected(self, trends: Sequence[Trend]) -> list[Trend]:
        """Return the checked `trends`.

        By default, these are the trends with a goal and the first primary one per source and unit.
        """
        primary_keys: dict[tuple[str, str], str] = {}
        for trend in trends:
            if trend.is_primary:
                primary_keys.setdefault((trend.source, trend.unit), trend.key)
        rating_keys = [trend.key for trend in trends if trend.is_rating and trend.is_primary][:1]
        goal_keys = [trend.key for trend in trends if trend.goal is not None]
        candidates = dict.fromkeys([*goal_keys, *rating_keys, *primary_keys.values()])
        defaults = [*candidates][: max(_MAX_DEFAULT_TRENDS, len(goal_keys))]
        return [trend for trend in trends if self._checked.get(trend.key, trend.key in defaults)]

    def set_trends(self, trends: Sequence[Trend]) -> None:
        """Repopulate the list, preserving the scroll position and current row."""
        selected, source = self.filter_selected(trends), ""
        position, current = self.verticalScrollBar().value(), self.currentRow()
        with QSignalBlocker(self):
            self.clear()
            for trend in trends:
                if trend.source != source:
                    heading = QListWidgetItem(source := trend.source, self)
                    heading.setFlags(Qt.ItemFlag.ItemIsEnabled)
                    font = self.font()
                    font.setBold(True)
                    heading.setFont(font)
                item = QListWidgetItem(trend.name, self)
                item.setData(_KEY_ROLE, trend.key)
                item.setCheckState(
                    Qt.CheckState.Checked if trend in selected else Qt.CheckState.Unchecked
                )
            self.setCurrentRow(current)
        self.verticalScrollBar().setValue(position)

    def _on_item_changed(self, item: QListWidgetItem) -> None:
        self._checked[item.data(_KEY_ROLE)] = item.checkState() == Qt.CheckState.Checked
        self.changed.emit()
