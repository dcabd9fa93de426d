"""Shading and names of a take's segments, drawn over the timeline's tracks."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import pyqtgraph as pg
from PySide6.QtCore import QObject, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QPushButton, QWidget

from teqa_gui.domain.display_text import format_interval
from teqa_gui.domain.segment_choices import Interval
from teqa_gui.domain.segment_labels import LabelState, SegmentLabel
from teqa_gui.services.segment_editing import SegmentEditor
from teqa_gui.ui.common.plotting import apply_alpha, create_pen, get_small_font
from teqa_gui.ui.common.theme import get_color_scheme
from teqa_gui.ui.common.widgets import create_button, set_style_class
from teqa_gui.ui.recording.segments.actions import SegmentActions
from teqa_gui.ui.recording.timeline import Timeline
from teqa_gui.ui.recording.tracks import Track

_BUTTON_HEIGHT, _TEXT_PADDING = 18, 12
_HINTS = {
    LabelState.EXCLUDED: "Not measured. Click to include it.",
    LabelState.UNCLEAR: "Measured, but it may not be the patient. Click to exclude it.",
    LabelState.TRIAL: "Click to exclude this trial.",
    LabelState.MANUALLY_EXCLUDED: "Click to withdraw your choice.",
    LabelState.MANUALLY_INCLUDED: "Click to withdraw your choice.",
}


def _map_interval(track: Track, interval: Interval) -> QRectF:
    """Return the visible part of `interval` (s), in the pixels of the track's view box."""
    box = track.view_box
    left, right = (box.mapFromView(QPointF(time, 0)).x() for time in interval)
    return QRectF(left, 0, max(right - left, 1), box.height()) & box.rect()


class _ShadingItem(pg.GraphicsObject):
    """Paints the labeled intervals over one track, in pixel coordinates."""

    def __init__(self, track: Track, editor: SegmentEditor, *, has_text: bool) -> None:
        super().__init__(track.view_box)
        self._track, self._editor, self._has_text = track, editor, has_text
        self.setZValue(1)
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        track.view_box.sigResized.connect(self.prepareGeometryChange)

    def boundingRect(self) -> QRectF:
        return self._track.view_box.rect()

    def paint(self, painter: QPainter, *_: object) -> None:
        colors = get_color_scheme()
        painter.setFont(get_small_font())
        for label in self._editor.labels:
            if (rect := _map_interval(self._track, label.interval)).isEmpty():
                continue
            if label.is_excluded:
                painter.fillRect(rect, apply_alpha(colors.line, 0.8))
                painter.setPen(QColor(colors.text))
                width = painter.fontMetrics().horizontalAdvance(label.text)
                if self._has_text and width < rect.width():
                    alignment = Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignTop
                    painter.drawText(rect.adjusted(0, 3, 0, 0), alignment, label.text)
            elif label.state is LabelState.UNCLEAR:
                painter.fillRect(rect, apply_alpha(colors.warning, 0.12))
                painter.setPen(create_pen(colors.warning, style=Qt.PenStyle.DashLine))
                painter.drawRect(rect)
            else:
                painter.fillRect(QRectF(rect.x(), 0, rect.width(), 3), QColor(colors.accent))


class SegmentOverlay(QObject):
    """Shades every track, and puts a button on the waveform for each label and the selection."""

    def __init__(self, editor: SegmentEditor, timeline: Timeline, actions: SegmentActions) -> None:
        super().__init__(timeline)
        self._editor, self._timeline, self._actions = editor, timeline, actions
        self._items = [
            _ShadingItem(track, editor, has_text=track is timeline.spectrogram_track)
            for track in timeline.tracks
        ]
        self.buttons: list[QPushButton] = []
        """One for each of the editor's labels."""
        self.selection_button = self._create_button("", self._toggle_selection)
        self.selection_button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        set_style_class(self.selection_button, "segment_included")
        view_box = timeline.waveform_track.view_box
        for signal in (view_box.sigTransformChanged, view_box.geometryChanged):
            signal.connect(self._position_buttons)
        timeline.selection_changed.connect(self._position_selection_button)
        editor.changed.connect(self._rebuild_buttons)

    @property
    def _is_selection_excluded(self) -> bool:
        start, end = self._timeline.selection or (0, 0)
        intervals = (label.interval for label in self._editor.labels if label.is_excluded)
        return any(first <= start and end <= last for first, last in intervals)

    def _create_button(self, text: str, on_click: Callable[[], object]) -> QPushButton:
        button = create_button(text, on_click)
        button.setParent(self._timeline.canvas)
        button.setFont(get_small_font())
        button.setCursor(Qt.CursorShape.PointingHandCursor)
        button.hide()
        return button

    def _toggle_selection(self) -> None:
        self._actions.set_selection_included(self._is_selection_excluded)

    def _rebuild_buttons(self) -> None:
        for button in self.buttons:
            if button.hasFocus():
                self._timeline.setFocus()
            button.hide()
            button.deleteLater()
        self.buttons = list(map(self._create_label_button, self._editor.labels))
        for before, after in pairwise([self._timeline, *self.buttons, self.selection_button]):
            QWidget.setTabOrder(before, after)
        for item in self._items:
            item.update()
        self._position_buttons()

    def _create_label_button(self, label: SegmentLabel) -> QPushButton:
        button = self._create_button(label.text, partial(self._actions.toggle_label, label))
        name = f"{label.text}, {format_interval(*label.interval)}"
        button.setAccessibleName(name)
        button.setToolTip(f"{name}\n{_HINTS[label.state]}")
        style = "segment_unclear" if label.state is LabelState.UNCLEAR else "segment_included"
        return set_style_class(button, "segment_excluded" if label.is_excluded else style)

    def _map_to_canvas(self, interval: Interval) -> QRect:
        track = self._timeline.waveform_track
        return track.view_box.mapRectToScene(_map_interval(track, interval)).toRect()

    def _position_buttons(self) -> None:
        """Center each button on its interval, eliding the text that would cover a neighbor."""
        bounds = self._map_to_canvas(self._timeline.view_range)
        rects = [self._map_to_canvas(label.interval) for label in self._editor.labels]
        rows = list(zip(self.buttons, self._editor.labels, rects, strict=True))
        for button, _, rect in rows:
            button.setVisible(not rect.isEmpty())
        rows = [row for row in rows if not row[2].isEmpty()]
        rows.sort(key=lambda row: row[2].center().x())
        widths = [_measure_width(button, label.text) for button, label, _ in rows]
        edges = _divide_row([rect.center().x() for *_, rect in rows], widths, bounds)
        for (button, label, rect), width, (left, right) in zip(
            rows, widths, pairwise(edges), strict=False
        ):
            width = min(width, right - left - 1)
            elide = Qt.TextElideMode.ElideRight
            button.setText(
                button.fontMetrics().elidedText(label.text, elide, width - _TEXT_PADDING // 2)
            )
            x = min(max(rect.center().x() - width // 2, left), right - width)
            button.setGeometry(x, bounds.top() + 2, width, _BUTTON_HEIGHT)
        self._position_selection_button()

    def _position_selection_button(self) -> None:
        button, selection = self.selection_button, self._timeline.selection
        rect = self._map_to_canvas(selection) if selection else QRect()
        button.setVisible(not rect.isEmpty())
        button.setText("Include" if self._is_selection_excluded else "Exclude")
        button.setAccessibleName(f"{button.text()} the selection")
        width = _measure_width(button, button.text())
        top = rect.bottom() - _BUTTON_HEIGHT
        button.setGeometry(rect.center().x() - width // 2, top, width, _BUTTON_HEIGHT)


def _measure_width(button: QPushButton, text: str) -> int:
    button.ensurePolished()
    return button.fontMetrics().horizontalAdvance(text) + _TEXT_PADDING


def _divide_row(centers: Sequence[int], widths: Sequence[int], bounds: QRect) -> list[int]:
    """Return the edges of a cell around each center, dividing gaps in proportion to `widths`."""
    inner_edges = (
        left + (right - left) * left_width // (left_width + right_width)
        for (left, left_width), (right, right_width) in pairwise(zip(centers, widths, strict=True))
    )
    return [bounds.left(), *inner_edges, bounds.right()]
