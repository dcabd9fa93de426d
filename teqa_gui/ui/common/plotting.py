"""Shared pyqtgraph views and styling: theme colors, and no default menus or buttons."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QHideEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPixmap,
    QShowEvent,
)
from PySide6.QtWidgets import QApplication, QSizePolicy

from teqa_gui.ui.common.deferred_rendering import IncrementalRunner
from teqa_gui.ui.common.theme import connect_theme_callback, get_color_scheme


class PlotView(pg.GraphicsView):
    """A view of a plot or plot layout that fills its space and repaints on every change."""

    def __init__(self, item: pg.GraphicsWidget, name: str) -> None:
        super().__init__()
        self.setCentralItem(item)
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        connect_theme_callback(self, self._apply_theme)

    def _apply_theme(self) -> None:
        self.setBackground(get_color_scheme().surface)


class CachedPlotView(PlotView):
    """A view that renders its scene to a cached pixmap in a separate event loop iteration.

    Qt would otherwise render it on every change and window repaint, several times per iteration.
    """

    def __init__(self, item: pg.GraphicsWidget, name: str) -> None:
        super().__init__(item, name)
        self.setCacheMode(self.CacheModeFlag.CacheNone)
        self.setViewportUpdateMode(self.ViewportUpdateMode.NoViewportUpdate)
        self._renderer = IncrementalRunner(self)
        self._cached_pixmap: QPixmap | None = None
        self.scene().changed.connect(self._on_scene_changed)
        connect_theme_callback(self, self._schedule_render)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), self.backgroundBrush())
            if self._cached_pixmap:
                painter.drawPixmap(0, 0, self._cached_pixmap)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._schedule_render()

    def hideEvent(self, event: QHideEvent) -> None:
        """Discard the cache, because the view may next be shown for another patient."""
        self._cached_pixmap = None

    def _on_scene_changed(self, regions: list[QRectF]) -> None:
        if regions:
            self._schedule_render()

    def _schedule_render(self) -> None:
        self._renderer.schedule_once(self._render_to_cache)

    def _render_to_cache(self) -> None:
        if self.isVisible() and not self.size().isEmpty():
            self._cached_pixmap = QPixmap(self.size() * self.devicePixelRatioF())
            self._cached_pixmap.setDevicePixelRatio(self.devicePixelRatioF())
            self._cached_pixmap.fill(self.backgroundBrush().color())
            with QPainter(self._cached_pixmap) as painter:
                self.render(painter, QRectF(self.rect()), self.rect())
            self.viewport().update()


def get_small_font() -> QFont:
    """Return the application font at 88% of its size."""
    font = QApplication.font()
    font.setPointSizeF(font.pointSizeF() * 0.88)
    return font


def apply_alpha(color: str, opacity: float) -> QColor:
    """Return `color` with its alpha set to `opacity` (0 to 1)."""
    translucent = QColor(color)
    translucent.setAlphaF(opacity)
    return translucent


def create_pen(color: str | QColor, width: float = 1, **options: object) -> QPen:
    """Create a pen whose `width` is in logical pixels; pyqtgraph's is in device pixels."""
    return pg.mkPen(color, width=width * QApplication.primaryScreen().devicePixelRatio(), **options)


def create_plot_item(**options: Any) -> pg.PlotItem:
    """Create a plot with no menu, buttons, mouse interaction or automatic range."""
    plot = pg.PlotItem(enableMenu=False, **options)
    plot.hideButtons()
    plot.setMouseEnabled(False, False)
    plot.disableAutoRange()
    return plot


def apply_axis_style(plot: pg.PlotItem) -> None:
    """Apply the theme's colors and the small font to the axes of `plot`."""
    for side in ("left", "right", "bottom"):
        axis = plot.getAxis(side)
        axis.setPen(get_color_scheme().border)
        axis.setTextPen(get_color_scheme().muted)
        axis.setStyle(tickFont=get_small_font(), maxTickLevel=0, tickLength=3)
