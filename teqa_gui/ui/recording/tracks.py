"""Plot tracks that share the time axis of a take."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt, Signal

from teqa_gui.measures.values import Curve
from teqa_gui.ui.common.plotting import (
    apply_alpha,
    apply_axis_style,
    create_pen,
    create_plot_item,
    get_small_font,
)
from teqa_gui.ui.common.theme import get_color_scheme

if TYPE_CHECKING:
    from teqa_gui.ui.recording.plot_data import PlotData

AXIS_WIDTH = 54
_ZOOM_PER_NOTCH = 0.8


class TimelineViewBox(pg.ViewBox):
    """Translates mouse input into timeline signals.

    `clicked` and `dragged` carry times (s), `zoomed` a factor and its center (s), and `panned` a
    fraction of the visible range.
    """

    clicked = Signal(float)
    dragged = Signal(float, float)
    zoomed = Signal(float, float)
    panned = Signal(float)

    def mouseClickEvent(self, event: Any) -> None:
        """Emit `clicked`."""
        event.accept()
        self.clicked.emit(self.mapToView(event.pos()).x())

    def mouseDragEvent(self, event: Any, axis: object = None) -> None:
        """Emit `dragged` with the start and current times of the drag."""
        event.accept()
        positions = event.buttonDownPos(), event.pos()
        self.dragged.emit(*(self.mapToView(position).x() for position in positions))

    def wheelEvent(self, event: Any, axis: object = None) -> None:
        """Emit `panned` for a horizontal or Shift wheel, otherwise `zoomed`."""
        event.accept()
        notches = event.delta() / 120
        shifted = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if shifted or event.orientation() == Qt.Orientation.Horizontal:
            self.panned.emit(-notches / 8)
        else:
            self.zoomed.emit(_ZOOM_PER_NOTCH**notches, self.mapToView(event.pos()).x())


class _TimeAxisItem(pg.AxisItem):
    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [f"{text} s" for text in super().tickStrings(values, scale, spacing)]


class Track:
    """A plot with a caption, a cursor line and a selection region."""

    def __init__(self, caption: str) -> None:
        self.view_box = TimelineViewBox(enableMenu=False)
        self.plot = create_plot_item(
            viewBox=self.view_box, axisItems={"bottom": _TimeAxisItem("bottom")}
        )
        self.caption_item = pg.LabelItem(justify="left")
        self.caption_item.item.setFont(get_small_font())
        self.caption_item.item.document().setDocumentMargin(0)
        self.caption_item.setContentsMargins(0, 0, 0, 0)
        self.caption_item.setFixedHeight(17)
        self._caption_text = caption
        self.cursor_line = pg.InfiniteLine()
        self.selection_region = pg.LinearRegionItem(movable=False)
        for index, item in enumerate((self.selection_region, self.cursor_line)):
            item.setZValue(10 + index)
            self.plot.addItem(item, ignoreBounds=True)
        self.plot.getAxis("bottom").setTickDensity(1.6)
        self.plot.hideAxis("bottom")
        self.plot.showAxis("right")
        for side in ("left", "right"):
            self.plot.getAxis(side).setWidth(AXIS_WIDTH)
            self.set_ticks(side, {})

    def set_ticks(self, side: str, ticks: dict[float, str]) -> None:
        """Set the `ticks` (y value to text) of the "left" or "right" axis."""
        axis = self.plot.getAxis(side)
        axis.setTicks([list(ticks.items())])
        axis.setFlag(axis.GraphicsItemFlag.ItemHasNoContents, not ticks)  # skip painting

    def set_visible(self, visible: bool) -> None:
        """Show or hide the plot and its caption."""
        self.plot.setVisible(visible)
        self.caption_item.setVisible(visible)

    def apply_theme(self) -> None:
        """Apply the current color scheme."""
        apply_axis_style(self.plot)
        for side in ("left", "right"):
            self.plot.getAxis(side).setPen(None)
            self.plot.getAxis(side).setStyle(hideOverlappingLabels=False)
        self.view_box.setBorder(get_color_scheme().line)
        self.caption_item.setText(
            self._caption_text.format(get_color_scheme()), color=get_color_scheme().muted
        )
        self.cursor_line.setPen(create_pen(get_color_scheme().text))
        self.selection_region.setBrush(apply_alpha(get_color_scheme().accent, 0.18))
        for edge in self.selection_region.lines:
            edge.setPen(get_color_scheme().accent)


class WaveformTrack(Track):
    """The peak-normalized waveform."""

    def __init__(self) -> None:
        super().__init__("Waveform")
        self._curve = pg.PlotCurveItem(skipFiniteCheck=True)
        self._masks = [pg.LinearRegionItem(movable=False, pen=pg.mkPen(None)) for _ in range(2)]
        for item in (*self._masks, self._curve):
            self.plot.addItem(item)
        self.plot.setYRange(-1.05, 1.05, padding=0)

    def set_data(self, plot_data: PlotData | None) -> None:
        """Plot the waveform of `plot_data`, or clear it if None."""
        self._curve.setData(
            *((plot_data.waveform_times, plot_data.waveform) if plot_data else ([], []))
        )

    def shade_outside(self, span: tuple[float, float] | None, duration: float) -> None:
        """Gray out the audio outside the analyzed `span` (s)."""
        start, end = span or (0, duration)
        for region, interval in zip(self._masks, ((0, start), (end, duration)), strict=True):
            region.setRegion(interval)

    def apply_theme(self) -> None:
        """Apply the current color scheme."""
        super().apply_theme()
        self._curve.setPen(get_color_scheme().accent)
        for region in self._masks:
            region.setBrush(apply_alpha(get_color_scheme().muted, 0.13))


class SeverityTrack(Track):
    """Estimated severity (0 to 100) over time."""

    def __init__(self) -> None:
        super().__init__("Estimated severity along the take")
        self._curve = pg.PlotCurveItem(fillLevel=0, antialias=True)
        self.plot.addItem(self._curve)
        self.plot.setYRange(0, 100, padding=0)
        self.set_ticks("left", {18: "0", 82: "100"})

    def set_data(self, curve: Curve | None) -> None:
        """Plot `curve`, or clear it if None."""
        self._curve.setData(*map(np.array, (curve.times, curve.values) if curve else ((), ())))

    def apply_theme(self) -> None:
        """Apply the current color scheme."""
        super().apply_theme()
        self._curve.setPen(create_pen(get_color_scheme().warning))
        self._curve.setBrush(apply_alpha(get_color_scheme().warning, 0.18))


class _ImageTrack(Track):
    def __init__(self, caption: str, color_role: str) -> None:
        super().__init__(caption)
        self._color_role = color_role
        self._image = pg.ImageItem(axisOrder="row-major")
        self.plot.addItem(self._image)
        self.plot.setYRange(0, 1, padding=0)

    def _set_image(self, plot_data: PlotData | None, field_name: str) -> None:
        self._image.setVisible(plot_data is not None)
        if plot_data:
            view = plot_data.viewport
            self._image.setImage(getattr(plot_data, field_name), autoLevels=False)
            self._image.setRect(QRectF(view.start, 0, view.end - view.start, 1))

    def apply_theme(self) -> None:
        """Apply the current color scheme."""
        super().apply_theme()
        colormap = pg.ColorMap(
            [0, 1], [get_color_scheme().surface, getattr(get_color_scheme(), self._color_role)]
        )
        self._image.setLookupTable(colormap.getLookupTable(nPts=256))


class SpectrogramTrack(_ImageTrack):
    """The spectrogram, overlaid with the F0 contour."""

    def __init__(self) -> None:
        super().__init__("Spectrogram and <b style='color: {0.warning}'>pitch</b>", "text")
        # Qt draws separate segments many times faster than a single thick path.
        self._outline, self._contour = (pg.PlotCurveItem(connect="finite") for _ in range(2))
        for curve in (self._outline, self._contour):
            curve.setSegmentedLineMode("on")
            self.plot.addItem(curve)
        self._pitch_track = np.empty(0), np.empty(0)
        self._max_frequency = 0.0
        self._plot_data: PlotData | None = None

    def set_data(self, plot_data: PlotData | None) -> None:
        """Plot the spectrogram of `plot_data`, or hide it if None."""
        self._plot_data = plot_data
        self._set_image(plot_data, "spectrogram")
        if plot_data and plot_data.viewport.max_hz != self._max_frequency:
            max_hz = self._max_frequency = plot_data.viewport.max_hz
            step = 1000 if max_hz > 2000 else 500
            self.set_ticks(
                "left", {hz / max_hz: f"{hz / 1000:g} kHz" for hz in range(step, int(max_hz), step)}
            )
        self._draw_pitch()

    def set_pitch(self, times: np.ndarray, f0: np.ndarray) -> None:
        """Set the F0 contour: `times` in s and `f0` in Hz, NaN where unvoiced."""
        voiced = f0[np.isfinite(f0)]
        ceiling = 100 * math.ceil(1.4 * np.percentile(voiced, 98) / 100) if len(voiced) else 1
        ticks = (ceiling * fraction for fraction in (0.25, 0.5, 0.75)) if len(voiced) else ()
        self.set_ticks("right", {hz / ceiling: f"{hz:g} Hz" for hz in ticks})
        self._pitch_track = times, f0 / ceiling
        self._draw_pitch()

    def _draw_pitch(self) -> None:
        times, heights = self._pitch_track
        if self._plot_data:
            view = self._plot_data.viewport
            first, last = np.searchsorted(times, (view.start, view.end))
            visible = slice(
                max(first - 1, 0), last + 1, 1 + (last - first) // (2 * view.column_count)
            )
            times, heights = times[visible], heights[visible].copy()
            # Break the curve at F0 jumps over 0.4 octave, which are voice breaks, not glides.
            heights[1:][np.abs(np.diff(np.log2(heights))) > 0.4] = np.nan
        for curve in (self._outline, self._contour):
            curve.setData(times, heights)
            curve.setVisible(self._plot_data is not None and bool(np.isfinite(heights).any()))

    def apply_theme(self) -> None:
        """Apply the current color scheme."""
        super().apply_theme()
        self._outline.setPen(create_pen(get_color_scheme().surface, 4))
        self._contour.setPen(create_pen(get_color_scheme().warning, 2))
        self.plot.getAxis("right").setTextPen(get_color_scheme().warning)


class VocalTractTrack(_ImageTrack):
    """Vocal-tract tube areas over time, from the glottis to the lips."""

    def __init__(self) -> None:
        super().__init__("Vocal-tract areas over time: stronger colour is wider", "accent")
        self.set_ticks("left", {0.15: "Throat", 0.85: "Lips"})

    def set_data(self, plot_data: PlotData | None) -> None:
        """Plot the tube areas of `plot_data`, or hide them if None."""
        self._set_image(plot_data, "tract_image")
