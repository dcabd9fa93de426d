"""A live plot with a numeric readout and an adjustable target range."""

from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QFrame, QSizePolicy, QSpinBox

from teqa_gui.ui.common.plotting import (
    PlotView,
    apply_alpha,
    apply_axis_style,
    create_pen,
    create_plot_item,
)
from teqa_gui.ui.common.theme import connect_theme_callback, get_color_scheme
from teqa_gui.ui.common.widgets import (
    create_frame,
    create_hbox,
    create_label,
    create_vbox,
    set_accessible_name,
    set_style_class,
)

HISTORY_SECONDS = 8.0
_READOUT_SECONDS = 0.5


@dataclass(frozen=True)
class LivePlotSpec:
    """The name, unit and ranges of a plotted quantity."""

    name: str
    unit: str
    value_range: tuple[int, int]
    target_range: tuple[int, int]
    """The initial target range, which is not a clinical norm."""
    max_step: float
    """The curve is broken at steps between frames larger than this."""


class LivePlot(QFrame):
    """Plots the last `HISTORY_SECONDS` of one quantity against a target range."""

    def __init__(self, spec: LivePlotSpec) -> None:
        super().__init__()
        set_style_class(self, "card")
        self.spec = spec
        self.value_label, self.status_label = (
            create_label("–", "huge"),
            create_label(style_class="muted"),
        )
        self.low_spin, self.high_spin = self._create_spin_box("from"), self._create_spin_box("to")
        self.target_region = pg.LinearRegionItem(spec.target_range, "horizontal", swapMode="block")
        self.target_region.setBounds(spec.value_range)
        self.target_region.sigRegionChanged.connect(self._on_region_changed)
        self.target_region.sigRegionChangeFinished.connect(self._fit_y_range)
        self.curve = pg.PlotCurveItem(connect="finite")
        self.curve.setSegmentedLineMode("on")
        self._plot = create_plot_item()
        self._plot.hideAxis("bottom")
        self._plot.getAxis("left").setWidth(34)
        self._plot.setXRange(-HISTORY_SECONDS, 0.15, padding=0)
        for item in (self.target_region, self.curve):
            self._plot.addItem(item)
        self.canvas = PlotView(self._plot, f"{spec.name} trace")
        title = create_hbox(
            create_label(spec.name, "heading"), create_label(spec.unit, "small"), None
        )
        target = create_hbox(
            create_label("Target"),
            (self.low_spin, 1),
            create_label("to"),
            (self.high_spin, 1),
            spacing=6,
        )
        self.value_label.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        readout = create_hbox(self.value_label, None, self.status_label)
        panel = create_frame(create_vbox(title, (readout, 1), target, spacing=0))
        panel.setFixedWidth(230)
        self.setLayout(layout := create_hbox((self.canvas, 1), panel, spacing=14))
        layout.setContentsMargins(8, 4, 8, 4)  # three plots must fit a window 500 px high
        self._on_region_changed()
        self._fit_y_range()
        connect_theme_callback(self, self._apply_theme)

    def set_data(self, times: np.ndarray, values: np.ndarray) -> None:
        """Plot `values` against `times` (s), which are negative and end at 0."""
        clipped = values.clip(*self._plot.viewRange()[1])
        clipped[1:][np.abs(np.diff(values)) > self.spec.max_step] = np.nan
        self.curve.setData(times, clipped)
        self.curve.setVisible(bool(np.isfinite(clipped).any()))

    def update_readout(self, times: np.ndarray, values: np.ndarray) -> None:
        """Display the median of the last 0.5 s, if more than a third of its values are finite."""
        recent = values[times > -_READOUT_SECONDS]
        finite = recent[np.isfinite(recent)]
        if len(finite) <= len(recent) / 3:
            self.value_label.setText("–")
            self.status_label.clear()
            return
        value = round(float(np.median(finite)))
        self.value_label.setText(str(value).replace("-", "−"))
        above, below = value > self.high_spin.value(), value < self.low_spin.value()
        self.status_label.setText("▲ Above" if above else "▼ Below" if below else "● On target")
        set_style_class(self.status_label, "muted" if above or below else "strong")

    def _create_spin_box(self, suffix: str) -> QSpinBox:
        spin_box = set_accessible_name(QSpinBox(), f"{self.spec.name} target, {suffix}")
        spin_box.setKeyboardTracking(False)
        spin_box.setRange(*self.spec.value_range)
        spin_box.valueChanged.connect(self._on_spin_changed)
        return spin_box

    def _on_spin_changed(self) -> None:
        self.target_region.setRegion(sorted((self.low_spin.value(), self.high_spin.value())))

    def _on_region_changed(self) -> None:
        for spin_box, edge in zip(
            (self.low_spin, self.high_spin), self.target_region.getRegion(), strict=True
        ):
            with QSignalBlocker(spin_box):
                spin_box.setValue(round(edge))

    def _fit_y_range(self) -> None:
        """Limit a wide y axis, such as that of F0, to the height that the target range needs."""
        low, high = self.spec.value_range
        self._plot.setYRange(
            low, min(high, low + 2 * (self.high_spin.value() - low) + 20), padding=0.1
        )

    def _apply_theme(self) -> None:
        colors = get_color_scheme()
        apply_axis_style(self._plot)
        self.curve.setPen(create_pen(colors.warning, 4))
        self.target_region.setBrush(apply_alpha(colors.accent, 0.16))
        self.target_region.setHoverBrush(apply_alpha(colors.accent, 0.24))
        for edge in self.target_region.lines:
            edge.setPen(create_pen(colors.accent))
            edge.setHoverPen(create_pen(colors.accent, 3))
