import os
import shutil
import signal
import time

import numpy as np
import pytest
from PySide6.QtWidgets import QMenu

from teqa_gui.audio.recording import CaptureMode
from teqa_gui.audio.streams import NO_SIGNAL_MESSAGE
from teqa_gui.ui.recording.microphone_selector import MicrophoneSelector
from tests.audio import fake_sounddevice
from tests.audio_loopback import AudioLoopback, poll_until
from tests.ui.window_driver import click_button, click_widget, wait_until


@pytest.fixture
def stereo_loopback(audio_loopback, monkeypatch):
    """A two-input device. It replaces `room`, which skips the test without PulseAudio."""
    loopback = AudioLoopback(monkeypatch.setenv, channel_count=2)
    yield loopback
    loopback.close()


@pytest.fixture
def fake_wasapi(tmp_path, monkeypatch):
    (directory := tmp_path / "wasapi").mkdir()
    shutil.copy(fake_sounddevice.__file__, directory / "sounddevice.py")
    monkeypatch.syspath_prepend(directory)


def read_microphone_menu(window_driver, select=None):
    """Open the menu, trigger the item `select` if given, and return {text: is_checked}."""
    wait_until(lambda: window_driver.context.audio_controller.microphone)
    click_widget(button := window_driver.window.findChild(MicrophoneSelector))
    menu = button.findChild(QMenu)
    actions = {action.text(): action for action in menu.actions() if action.isCheckable()}
    if select:
        actions[select].trigger()
    menu.close()
    return {text: action.isChecked() for text, action in actions.items()}


def test_input_choice_is_per_device_and_absent_for_one_input(fake_wasapi, window_driver):
    microphones = ["Interface", "Headset", "Headset (2)"]
    inputs = ["Whichever input has the voice", "Input 1", "Input 2", "Input 3", "Input 4"]
    assert list(read_microphone_menu(window_driver, "Input 3")) == microphones + inputs
    read_microphone_menu(window_driver, "Headset")
    assert list(read_microphone_menu(window_driver, "Interface")) == microphones
    checked = [
        text for text, is_checked in read_microphone_menu(window_driver).items() if is_checked
    ]
    assert checked == ["Interface", "Input 3"]
    assert window_driver.window.findChild(MicrophoneSelector).text() == "Input 3: Interface"


@pytest.mark.parametrize(("choice", "expected_rms"), [(None, 0.003), ("Input 1", 0.02)])
def test_soft_voice_is_recorded_over_hiss_unless_an_input_is_chosen(
    stereo_loopback, window_driver, sentence, choice, expected_rms
):
    read_microphone_menu(window_driver, choice)
    voice = np.tile(sentence.samples, 10) * 0.003 / sentence.samples.std()
    hiss = np.random.default_rng(0).normal(0, 0.02, len(voice))
    stereo_loopback.play_channels(np.column_stack([hiss, voice]), sentence.rate)
    window_driver.start_recording()
    wait_until(lambda: window_driver.context.audio_controller.capture.duration > 3)
    click_widget(window_driver.window.recording_tab.record_button)
    window_driver.wait_until_idle()
    take = window_driver.state.take
    assert window_driver.state.repository.load_recording(take.id).samples.std() == pytest.approx(
        expected_rms, rel=0.5
    )
    assert take.capture_mode is CaptureMode.SHARED


@pytest.mark.skipif(os.name != "posix", reason="Stalls a process with SIGSTOP.")
def test_stop_button_retains_buffered_audio_without_blocking(audio_loopback, window_driver):
    window_driver.start_recording()
    audio_controller = window_driver.context.audio_controller
    wait_until(lambda: audio_controller.capture.duration > 0.3)
    duration_before_stall = audio_controller.capture.duration
    os.kill(worker_pid := audio_controller._device_manager._worker._process.pid, signal.SIGSTOP)
    time.sleep(0.3)
    click_widget(window_driver.window.recording_tab.record_button)
    os.kill(worker_pid, signal.SIGCONT)
    window_driver.wait_until_idle()
    assert window_driver.state.take.duration >= duration_before_stall + 0.28
    assert not window_driver.state.take.flags


def test_capture_stopped_by_a_polling_slot_raises_no_alarm(audio_loopback, window_driver):
    """The guided visit ends "Room silence" in this way."""
    audio_controller = window_driver.context.audio_controller

    def stop_and_wait_for_worker_exit():
        if audio_controller.capture.duration:
            connection = audio_controller._device_manager._worker._connection
            audio_controller.stop_stream()
            poll_until(lambda: connection.closed)

    wait_until(lambda: audio_controller.microphone)
    audio_controller.stream_polled.connect(stop_and_wait_for_worker_exit)
    audio_controller.start_capture(keep_samples=False)
    wait_until(lambda: not audio_controller.capture)
    assert not window_driver.context.notification_bar.text


def test_missing_microphone_is_explained_and_files_still_open(
    audio_loopback, window_driver, sentence_file
):
    audio_loopback.kill_server()
    window_driver.context.audio_controller.rescan_devices()
    button = window_driver.window.recording_tab.record_button
    wait_until(lambda: button.toolTip() == "No microphone was found.")
    click_widget(button)
    assert window_driver.context.notification_bar.text == "No microphone was found."
    window_driver.open_file(sentence_file)
    assert window_driver.context.analysis_service.assessment.results["cpps"].value > 0


def test_muted_microphone_is_reported_while_recording(audio_loopback, window_driver, sentence):
    window_driver.start_recording()
    wait_until(lambda: window_driver.context.notification_bar.text == NO_SIGNAL_MESSAGE)
    assert window_driver.context.audio_controller.capture.duration < 2
    audio_loopback.play_recording(sentence)
    wait_until(lambda: not window_driver.context.notification_bar.text)


@pytest.mark.parametrize("is_hung", [False, True], ids=["unplugged", "hung"])
def test_device_failure_retains_take(audio_loopback, window_driver, sentence, is_hung):
    window_driver.start_recording()
    audio_loopback.play_recording(sentence)
    wait_until(lambda: window_driver.window.recording_tab.prompt_view.level_meter.level_db > -30)
    end_duration = window_driver.context.audio_controller.capture.duration + 1
    wait_until(lambda: window_driver.context.audio_controller.capture.duration > end_duration)
    audio_loopback.suspend_server() if is_hung else audio_loopback.kill_server()
    wait_until(lambda: "The take so far is kept" in window_driver.context.notification_bar.text)
    window_driver.wait_until_idle()
    assert window_driver.state.take.duration >= end_duration
    if not is_hung:
        audio_loopback.start_server()
        click_button(window_driver.context.notification_bar, "Look for devices again")
        window_driver.start_recording()


def test_selection_playback_moves_cursor(audio_loopback, window_driver, sentence_file):
    window_driver.open_file(sentence_file)
    timeline = window_driver.window.recording_tab.timeline
    timeline.select_range(3, 2)
    positions = []
    window_driver.window.player.position_changed.connect(positions.append)
    click_button(window_driver.window.recording_tab, "Play")
    wait_until(lambda: positions and not window_driver.context.audio_controller.playback)
    assert positions == sorted(positions)
    assert positions[0] >= 2
    assert timeline.cursor_time == pytest.approx(3, abs=0.1)


def test_closing_while_recording_prompts_to_save(audio_loopback, window_driver):
    window_driver.start_recording()
    window_driver.window.close()
    assert window_driver.wait_for_dialog().windowTitle() == "This visit is not saved"
    assert window_driver.window.isVisible()
    assert window_driver.state.take.duration > 0


def test_pursuit_reconstruction_and_residual_can_be_played(
    audio_loopback, window_driver, sentence_file, monkeypatch
):
    window_driver.open_file(sentence_file)
    window_driver.trigger_menu_action("Take", "Hear a simplified copy…")
    dialog, sound = window_driver.wait_for_dialog(), window_driver.context.audio_controller
    window_driver.wait_until_idle()
    _, captured = dialog.curve.getData()
    assert captured[0] == pytest.approx(0, abs=0.01)
    assert (np.diff(captured) >= 0).all() and captured[-1] > 50

    played, play = [], sound.start_playback
    monkeypatch.setattr(
        sound,
        "start_playback",
        lambda recording: (played.append(recording.samples), play(recording)),
    )
    for name in ("Original", "Copy", "Left over"):
        click_button(dialog, name)
    wait_until(lambda: sound.playback.position > 0)
    original, reconstruction, residual = played
    assert np.corrcoef(original - reconstruction, residual)[0, 1] > 0.999
    assert (original - reconstruction).std() < residual.std() < reconstruction.std()
    click_button(dialog, "Close")
    assert sound.playback is None
