import multiprocessing
import os
import shutil
import signal
import time

import numpy as np
import pytest
from scipy.signal import correlate

from teqa_gui.audio import portaudio_worker, streams
from teqa_gui.audio.recording import CaptureMode, Recording, RecordingFlag
from teqa_gui.audio.streams import AudioDeviceManager, Capture, Playback
from tests.audio import fake_sounddevice
from tests.audio_loopback import poll_until

RATE = 44100
requires_sigstop = pytest.mark.skipif(os.name != "posix", reason="Stalls a process with SIGSTOP.")


def generate_noise(seconds):
    values = np.random.default_rng(0).integers(-8000, 8000, round(seconds * RATE))
    return Recording(values / 32768, RATE)


@pytest.fixture
def open_manager():
    managers = []

    def open_and_wait():
        managers.append(AudioDeviceManager())
        poll_until(lambda: managers[-1].devices)
        return managers[-1]

    yield open_and_wait
    for manager in managers:
        manager.close()
    poll_until(lambda: not multiprocessing.active_children())


@pytest.fixture
def wasapi_manager(tmp_path, monkeypatch, open_manager):
    """A device manager whose worker process imports the fake WASAPI module."""
    shutil.copy(fake_sounddevice.__file__, tmp_path / "sounddevice.py")
    monkeypatch.syspath_prepend(tmp_path)
    return open_manager()


def start_capture(manager):
    capture = Capture(next(iter(manager.devices.microphones)))
    manager.start_stream(capture)
    poll_until(lambda: capture.duration > 0.3 or capture.error_message)
    assert capture.error_message is None
    return capture


def finish_capture(capture):
    capture.request_stop()
    poll_until(lambda: capture.is_drained)
    capture.stop_stream()
    return capture.get_recording()


def stall_worker(manager, seconds):
    os.kill(manager._worker._process.pid, signal.SIGSTOP)
    time.sleep(seconds)
    os.kill(manager._worker._process.pid, signal.SIGCONT)


def contains_samples(recording, expected):
    """Return whether `expected` occurs in `recording`, to within one 16-bit step."""
    start = correlate(recording.samples, expected, "valid").argmax()
    return np.abs(recording.samples[start : start + len(expected)] - expected).max() <= 1 / 32768


@requires_sigstop
@pytest.mark.parametrize("stall_seconds", [0, 0.3])
def test_capture_contains_every_played_sample(audio_loopback, open_manager, stall_seconds):
    capture, noise = start_capture(manager := open_manager()), generate_noise(1.5)
    player = audio_loopback.play_recording(noise)
    poll_until(lambda: capture.read_peak() > 0.1)
    stall_worker(manager, stall_seconds)
    player.wait()
    recording = finish_capture(capture)
    assert capture.read_peak() == pytest.approx(8000 / 32768, abs=0.001)
    assert contains_samples(recording, noise.samples)
    assert (recording.flags, capture.mode) == (frozenset(), CaptureMode.SHARED)


def test_buffered_capture_still_arrives_in_short_blocks(audio_loopback, open_manager):
    capture = start_capture(open_manager())
    reader = capture.create_reader()
    poll_until(lambda: len(reader.pending_blocks) > 10)
    capture.stop_stream()
    assert np.median([block.duration for block in reader.pending_blocks]) <= 0.025


def test_gap_from_suspended_device_is_flagged(audio_loopback, open_manager):
    capture = start_capture(open_manager())
    audio_loopback.suspend_input(0.8)
    assert finish_capture(capture).flags == {RecordingFlag.OVERFLOW}


@requires_sigstop
@pytest.mark.parametrize(("stall_seconds", "is_lossy"), [(0.3, False), (0.9, True)])
def test_wasapi_stall_is_flagged_only_if_it_exceeds_buffer(wasapi_manager, stall_seconds, is_lossy):
    capture = start_capture(wasapi_manager)
    stall_worker(wasapi_manager, stall_seconds)
    recording = finish_capture(capture)  # immediately, before the loss can have been confirmed
    assert (np.diff(recording.samples) != 1).any() == is_lossy
    assert recording.flags == ({RecordingFlag.OVERFLOW} if is_lossy else set())
    assert capture.mode is CaptureMode.EXCLUSIVE


@requires_sigstop
def test_audio_buffered_at_stop_is_retained(wasapi_manager):
    capture = start_capture(wasapi_manager)
    duration_before_stall = capture.duration
    os.kill(wasapi_manager._worker._process.pid, signal.SIGSTOP)
    time.sleep(0.25)
    capture.request_stop()
    os.kill(wasapi_manager._worker._process.pid, signal.SIGCONT)
    assert finish_capture(capture).duration >= duration_before_stall + 0.25


def test_stopped_capture_reports_no_error(wasapi_manager):
    capture = start_capture(wasapi_manager)
    capture.stop_stream()
    poll_until(lambda: wasapi_manager._worker._connection.closed)
    assert capture.error_message is None


def test_missing_input_channel_is_reported(wasapi_manager):
    wasapi_manager.start_stream(capture := Capture("Headset", channel_index=1))
    assert "no input 2" in poll_until(lambda: capture.error_message)


def test_playback_reaches_output_and_reports_position(audio_loopback, open_manager):
    capture, playback = start_capture(open_manager()), Playback(generate_noise(1))
    open_manager().start_stream(playback)
    poll_until(lambda: 0 < playback.position < 1)
    poll_until(lambda: playback.is_finished)
    end_duration = capture.duration + 0.5
    poll_until(lambda: capture.duration > end_duration)
    # Under load the output may underrun between blocks, so only a short segment is compared.
    assert contains_samples(capture.get_recording(), generate_noise(1).samples[RATE // 2 :][:200])


def test_all_zero_input_is_detected_within_two_seconds(audio_loopback, open_manager):
    capture = start_capture(open_manager())
    poll_until(lambda: capture.duration >= 1.5)
    assert capture.has_no_signal
    audio_loopback.play_recording(generate_noise(0.3))
    poll_until(lambda: not capture.has_no_signal)


@pytest.mark.parametrize("is_hung", [False, True], ids=["unplugged", "hung"])
def test_device_failure_retains_audio_and_rescan_recovers(audio_loopback, open_manager, is_hung):
    manager = open_manager()
    capture = start_capture(manager)
    audio_loopback.play_recording(generate_noise(30))
    poll_until(lambda: capture.read_peak() > 0.1)
    audio_loopback.suspend_server() if is_hung else audio_loopback.kill_server()
    assert "microphone" in poll_until(lambda: capture.error_message)
    capture.stop_stream()
    assert np.abs(capture.get_recording().samples).max() > 0.1

    audio_loopback.kill_server()
    audio_loopback.start_server()
    manager.rescan_devices()
    poll_until(lambda: manager.devices)
    assert start_capture(manager).duration > 0


def test_hang_during_device_listing_is_reported(audio_loopback, monkeypatch):
    monkeypatch.setattr(streams, "_START_TIMEOUT_SECONDS", 1.0)
    audio_loopback.suspend_server()
    manager = AudioDeviceManager()
    assert "not responding" in poll_until(lambda: manager.devices).error_message
    manager.close()


def test_missing_devices_are_reported_for_capture_and_playback(audio_loopback, open_manager):
    audio_loopback.kill_server()
    manager = open_manager()
    assert manager.devices.error_message == "No microphone was found."
    playback = Playback(generate_noise(1))
    manager.start_stream(playback)
    assert "No loudspeaker" in poll_until(lambda: playback.error_message)


def test_missing_portaudio_is_reported(tmp_path, monkeypatch, open_manager):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    monkeypatch.syspath_prepend(tmp_path)
    assert "PortAudio" in open_manager().devices.error_message


def send_block(capture, *channels, has_overflowed=False, delay=0.0):
    """Deliver one 8 kHz block, `delay` s after its last frame was due."""
    data = np.float32(channels).T.tobytes()
    arrival_time = capture.duration + len(channels[0]) / 8000 + delay
    mode = CaptureMode.SHARED
    capture.handle_message(
        portaudio_worker.AudioBlock(data, 8000, len(channels), mode, arrival_time, has_overflowed)
    )


def test_overflow_flags_recording_and_readers():
    capture = Capture("any")
    reader = capture.create_reader()
    send_block(capture, [0.1] * 80, has_overflowed=True)
    assert not capture.get_recording().flags
    send_block(capture, [0.1] * 80, has_overflowed=True)
    assert capture.get_recording().flags == reader.read_pending().flags == {RecordingFlag.OVERFLOW}


def test_immediate_stop_with_overdue_frames_is_flagged():
    capture = Capture("any")
    send_block(capture, np.ones(8000))
    send_block(capture, np.ones(80), delay=0.4)
    capture.stop_stream()
    assert capture.get_recording().flags == {RecordingFlag.OVERFLOW}


def test_capture_ends_within_duration_limit(monkeypatch):
    monkeypatch.setattr(streams, "MAX_DURATION_SECONDS", 60)
    capture = Capture("any")
    for _ in range(70):
        send_block(capture, np.ones(8000))
    assert "limit" in capture.error_message
    assert 58 < capture.get_recording().duration <= 60


def test_reader_returns_each_sample_once_and_monitoring_stores_nothing():
    capture = Capture("any", keep_samples=False)
    reader = capture.create_reader()
    for samples in ([0.25, 0.5], [0.75]):
        send_block(capture, samples)
    assert reader.read_pending().samples.tolist() == [0.25, 0.5, 0.75]
    assert (reader.read_pending(), capture.get_recording()) == (None, None)


def test_automatic_selection_finds_second_input():
    samples = generate_noise(0.1).samples
    capture = Capture("any")
    send_block(capture, 0 * samples, samples)
    np.testing.assert_array_equal(capture.get_recording().samples, samples)


def test_selected_channel_alone_is_stored_and_metered():
    samples = generate_noise(0.5).samples
    capture = Capture("any", channel_index=2)
    send_block(capture, samples, samples, 0 * samples)
    assert capture.has_no_signal and capture.read_peak() == 0
    assert not capture.get_recording().samples.any()


def test_long_capture_releases_unselected_channels(monkeypatch):
    monkeypatch.setattr(streams, "_MAX_MULTICHANNEL_BYTES", 100_000)
    samples = generate_noise(1).samples
    capture = Capture("any")
    for block in np.split(samples, 10):
        send_block(capture, 0 * block, block, 0 * block)
    np.testing.assert_array_equal(capture.get_recording().samples, samples)
    assert sum(map(len, capture._buffers.values())) == samples.nbytes
