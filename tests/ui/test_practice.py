from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from teqa_gui.ui.recording.practice import page as practice
from tests import signals
from tests.ui.window_driver import click_button, wait_until


def test_practice_view_plots_live_audio_without_storing_it(
    audio_loopback, window_driver, monkeypatch
):
    monkeypatch.setattr(practice, "HISTORY_SECONDS", 1.0)
    tab, audio = window_driver.window.recording_tab, window_driver.context.audio_controller
    wait_until(lambda: audio.microphone)
    click_button(tab, "Practice view")
    page = tab.practice_page
    _, pitch, cpps = page.plots
    wait_until(lambda: page.frames)
    audio_loopback.play_recording(
        signals.make_recording(0.5 * signals.make_vowel(170, 30, jitter=0.002))
    )
    wait_until(lambda: pitch.value_label.text() == "170" and cpps.value_label.text().isdecimal())
    assert pitch.status_label.text() == "▲ Above"
    for _ in range(2):
        QTest.keyClick(pitch.high_spin, Qt.Key.Key_PageUp)
    assert pitch.target_region.getRegion() == (90, 180)
    wait_until(lambda: pitch.status_label.text() == "● On target")

    wait_until(lambda: page.frames[-1].time > 3)
    assert page.frames[0].time >= page.frames[-1].time - 1
    assert audio.capture.get_recording() is None
    window_driver.select_tab("Score sheet")
    assert audio.capture is None
    window_driver.trigger_menu_action("View", "Record and analyse")
    assert audio.capture
    click_button(tab, "Back to the takes")
    assert audio.capture is None
    window_driver.wait_until_idle()
    assert window_driver.state.visit_aggregate.takes == ()
