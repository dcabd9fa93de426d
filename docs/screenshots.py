"""Regenerates the screenshots in docs/images/ from the real window and the synthetic demo.

Run `python -m docs.screenshots`. Like the tests, it needs PulseAudio for a virtual microphone.
"""

import os
import tempfile
from contextlib import closing
from pathlib import Path

import soundfile
from PySide6.QtCore import QPoint, QRect, QSettings, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QWidget

from teqa_gui.audio.recording import Recording
from teqa_gui.measures.values import Task
from teqa_gui.ui.common.theme import get_theme
from teqa_gui.ui.common.visual_analog_scale import VisualAnalogScale
from teqa_gui.ui.demo import start_demo
from tests import audio_artifacts, signals
from tests.audio_loopback import AudioLoopback
from tests.ui.test_guided_visit import record_step, space
from tests.ui.window_driver import (
    WindowDriver,
    click_button,
    click_widget,
    run_event_loop,
    wait_until,
)

_IMAGE_DIRECTORY = Path(__file__).parent / "images"


def _save_screenshot(driver: WindowDriver, name: str, widget: QWidget, height: int = 0) -> None:
    driver.wait_until_idle()
    driver.context.notification_bar.dismiss_message()
    if focused := QApplication.focusWidget():
        focused.clearFocus()
    run_event_loop(0.5)
    rect = QRect(widget.mapTo(driver.window, QPoint()), widget.size())
    rect.setHeight(height or widget.height())
    padded = rect.adjusted(-6, 0, 6, 0) & driver.window.rect()
    assert driver.window.grab(padded).save(str(_IMAGE_DIRECTORY / f"{name}.png"))


def _select_take(driver: WindowDriver, task: Task) -> Recording:
    take = next(take for take in driver.state.visit_aggregate.takes if take.task is task)
    driver.context.session.select_take(take)
    driver.wait_until_idle()
    return driver.state.repository.load_recording(take.id)


def _capture_tabs(driver: WindowDriver) -> None:
    window = driver.window
    _select_take(driver, Task.PASSAGE)
    window.recording_tab.timeline.set_cursor_time(2.0)
    _save_screenshot(driver, "window", window)
    driver.select_tab("Progress")
    _save_screenshot(driver, "progress", window.trends_tab)
    driver.select_tab("Score sheet")
    for scale, score in zip(
        window.ratings_tab.findChildren(VisualAnalogScale), ("28", "20"), strict=False
    ):
        QTest.keyClicks(scale, score)
        QTest.keyClick(scale, Qt.Key.Key_Return)
    _save_screenshot(driver, "score-sheet", window.ratings_tab, 278)
    driver.select_tab("Report")
    _save_screenshot(driver, "report", window.report_tab, 322)
    driver.select_tab("Record and analyse")


def _capture_poor_recording(driver: WindowDriver, directory: Path) -> None:
    passage, tab = _select_take(driver, Task.PASSAGE), driver.window.recording_tab
    soundfile.write(
        directory / "loud.wav", audio_artifacts.apply_clipping(passage.samples, 0.1), passage.rate
    )
    driver.window.open_files([directory / "loud.wav"])
    wait_until(tab.results_panel.quality_banner.override_button.isVisible)
    _save_screenshot(driver, "poor-recording", tab.results_panel, 252)


def _capture_guided_visit(driver: WindowDriver, loopback: AudioLoopback) -> None:
    vowel, tab = _select_take(driver, Task.VOWEL), driver.window.recording_tab
    click_button(tab, "Guided visit")
    wait_until(tab.guided_page.isVisible)
    loopback.play_recording(signals.make_recording(signals.make_room_noise(6)))
    space(driver)
    wait_until(lambda: tab.guided_page.controller.run.current_step.task)
    for _ in range(3):
        record_step(driver, loopback, vowel)
    _save_screenshot(driver, "guided-visit", tab.guided_page)
    click_widget(tab.back_button)


def main() -> None:
    """Capture every screenshot in the light theme, with temporary preferences."""
    _IMAGE_DIRECTORY.mkdir(exist_ok=True)
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with (
        closing(AudioLoopback(os.environ.__setitem__)) as loopback,
        tempfile.TemporaryDirectory() as directory,
    ):
        for kind in (QSettings.Format.IniFormat, QSettings.Format.NativeFormat):
            QSettings.setPath(kind, QSettings.Scope.UserScope, directory)
        application = QApplication([])
        get_theme().set_appearance("light")
        driver = WindowDriver(None)
        try:
            start_demo(driver.context)
            driver.wait_until_idle()
            _capture_tabs(driver)
            _capture_poor_recording(driver, Path(directory))
            _capture_guided_visit(driver, loopback)
        finally:
            driver.destroy_window()
            application.quit()


if __name__ == "__main__":
    main()
