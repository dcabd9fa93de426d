"""The text of a reading under the waveform, with the unclear words marked."""

from collections.abc import Sequence

import pyqtgraph as pg
from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QFont, QKeyEvent
from PySide6.QtWidgets import QAbstractItemView, QListWidget, QListWidgetItem, QWidget

from teqa_gui.measures.values import Word
from teqa_gui.ui.common.theme import connect_theme_callback, get_color_scheme
from teqa_gui.ui.common.widgets import (
    create_hbox,
    create_label,
    create_vbox,
    set_accessible_name,
    set_style_class,
)
from teqa_gui.ui.recording.tracks import AXIS_WIDTH

# Word times run from the first letter to the last, and the sound extends beyond both.
_LEAD_SECONDS, _TAIL_SECONDS = 0.1, 0.15
_LINE_PADDING = 2
_DESCRIPTIONS = {True: "recognised", False: "unclear", None: "not scored"}
_PLAY_KEYS = Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space


class _WordList(QListWidget):
    word_activated = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        set_accessible_name(set_style_class(self, "words"), "Words of the text")
        self.setAccessibleDescription("The arrow keys choose a word, and Enter plays it.")
        self.setFlow(QListWidget.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self.clicked.connect(lambda index: self.word_activated.emit(index.row()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _PLAY_KEYS and self.currentRow() >= 0:
            self.word_activated.emit(self.currentRow())
        else:
            super().keyPressEvent(event)

    def moveCursor(
        self, action: QAbstractItemView.CursorAction, modifiers: Qt.KeyboardModifier
    ) -> QModelIndex:
        """Make the Left and Right keys continue across line breaks."""
        step = {self.CursorAction.MoveLeft: -1, self.CursorAction.MoveRight: 1}.get(action)
        if step is None:
            return super().moveCursor(action, modifiers)
        return self.model().index(self.currentRow() + step, 0)


class WordBar(QWidget):
    """Wrapped text in which unclear words are bold and underlined, and unscored ones italic."""

    playback_requested = Signal(object)
    """Emitted with the (start, end) in s of the word that was clicked or activated by a key."""

    def __init__(self, canvas: QWidget) -> None:
        super().__init__(canvas)
        self.words: Sequence[Word] = ()
        self.word_list = _WordList()
        self.word_list.word_activated.connect(self._request_playback)
        captions = create_label("Words", "small"), create_label("unclear", "unclear")
        for caption in captions:
            caption.setFixedWidth(AXIS_WIDTH)
        self.setLayout(
            create_hbox(create_vbox(*captions, None, spacing=0), (self.word_list, 1), spacing=0)
        )
        self.placeholder = pg.GraphicsWidget()
        """Reserves the bar's space in the graphics layout of `canvas`."""
        self.placeholder.geometryChanged.connect(
            lambda: self.setGeometry(self.placeholder.geometry().toRect())
        )
        self._line_count = 2
        self.reset_words(0)
        connect_theme_callback(self, self._populate_list)

    def reset_words(self, duration: float) -> None:
        """Remove the words, for a new take of `duration` seconds."""
        self._duration = duration
        self.set_words((), is_pending=False)

    def set_line_count(self, line_count: int) -> None:
        """Show `line_count` lines of text at a time."""
        self._line_count = line_count
        self._update_height()

    def set_words(self, words: Sequence[Word], *, is_pending: bool) -> None:
        """Display `words`. The bar keeps its space while `is_pending`, to avoid a layout shift."""
        if words != self.words:
            self.words = words
            self._populate_list()
        self._is_pending = is_pending
        self._update_height()

    def follow_cursor(self, time: float) -> None:
        """Scroll to the word at `time` (s), unless the user is navigating the text."""
        if self.word_list.hasFocus():
            return
        for item_index, word in enumerate(self.words):
            if word.start is not None and word.end is not None and word.start <= time <= word.end:
                self.word_list.setCurrentRow(item_index)
                return

    def _update_height(self) -> None:
        is_visible = bool(self.words) or self._is_pending
        height = self._line_count * (self.fontMetrics().height() + _LINE_PADDING) + _LINE_PADDING
        self.placeholder.setFixedHeight(height if is_visible else 0)
        self.setVisible(is_visible)

    def _populate_list(self) -> None:
        colors = get_color_scheme()
        self.word_list.clear()
        for word in self.words:
            item, font = QListWidgetItem(word.word), QFont()
            description = _DESCRIPTIONS[word.is_recognized]
            item.setData(Qt.ItemDataRole.AccessibleTextRole, f"{word.word}: {description}")
            item.setToolTip(description.capitalize())
            if not word.is_recognized:
                is_unclear = word.is_recognized is False
                font.setBold(is_unclear)
                font.setUnderline(is_unclear)
                font.setItalic(not is_unclear)
                item.setFont(font)
                item.setForeground(QColor(colors.warning if is_unclear else colors.muted))
            self.word_list.addItem(item)

    def _request_playback(self, index: int) -> None:
        """Request the word's audio. An unaligned word lies between its aligned neighbors."""
        word = self.words[index]
        if word.start is None and word.is_recognized is None:
            return
        ends = (other.end for other in reversed(self.words[:index]) if other.end is not None)
        starts = (other.start for other in self.words[index:] if other.start is not None)
        start = next(ends, 0.0) if word.start is None else word.start
        end = next(starts, self._duration) if word.end is None else word.end
        interval = max(start - _LEAD_SECONDS, 0), max(start, end) + _TAIL_SECONDS
        self.playback_requested.emit(interval)
