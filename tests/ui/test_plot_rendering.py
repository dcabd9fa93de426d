import pyqtgraph as pg
from PySide6.QtCore import QObject, QTimer
from PySide6.QtGui import QColor

from teqa_gui.ui.common.deferred_rendering import IncrementalRunner
from teqa_gui.ui.common.plotting import CachedPlotView, create_plot_item
from teqa_gui.ui.common.theme import get_color_scheme
from tests.ui.window_driver import wait_until


def test_incremental_runner_yields_to_event_loop_between_steps(qapp):
    owner, log = QObject(), []

    def iter_steps(name):
        for _ in range(3):
            log.append(name)
            QTimer.singleShot(0, lambda: log.append("turn"))
            yield

    first, second = IncrementalRunner(owner), IncrementalRunner(owner)
    first.start_steps(iter_steps("dropped"))
    first.start_steps(iter_steps("one"))
    second.start_steps(iter_steps("other"))
    wait_until(lambda: not (first.is_running or second.is_running))
    assert sorted(log[::2]) == 3 * ["one"] + 3 * ["other"]
    assert log[1::2] == 6 * ["turn"]


def test_plot_cache_tracks_scene_and_is_cleared_when_hidden(qtbot):
    plot, region = create_plot_item(), pg.LinearRegionItem((-5, 5), brush="red")
    plot.addItem(region)
    qtbot.addWidget(canvas := CachedPlotView(plot, "Plot"))
    canvas.resize(300, 200)
    canvas.show()

    def get_center_color():
        return canvas.grab().toImage().pixelColor(canvas.rect().center())

    wait_until(lambda: get_center_color() == QColor("red"))
    region.setBrush("blue")
    region.update()
    wait_until(lambda: get_center_color() == QColor("blue"))
    canvas.hide()
    canvas.show()
    assert get_center_color() == QColor(get_color_scheme().surface)
