import pytest

from teqa_gui.audio.input_devices import list_input_devices, start_input_stream
from teqa_gui.audio.recording import CaptureMode
from tests.audio import fake_sounddevice


@pytest.fixture
def start_stream(monkeypatch):
    monkeypatch.setattr(fake_sounddevice, "open_streams", [])

    def start_with(min_channel_count=1, **channel_counts):
        for mode, counts in channel_counts.items():
            monkeypatch.setitem(fake_sounddevice.accepted_channel_counts, mode, counts)
        stream, mode = start_input_stream(
            fake_sounddevice,
            list_input_devices(fake_sounddevice)["Interface"],
            lambda *_: None,
            min_channel_count=min_channel_count,
            is_buffered=True,
        )
        assert stream.mode == mode
        return mode, stream.channels

    return start_with


def test_wasapi_devices_are_listed_default_first_with_unique_names():
    devices = list_input_devices(fake_sounddevice)
    indices = [(name, device.index) for name, device in devices.items()]
    assert indices == [("Interface", 2), ("Headset", 1), ("Headset (2)", 3)]


@pytest.mark.parametrize(
    ("channel_counts", "expected"),
    [
        ({}, (CaptureMode.EXCLUSIVE, 4)),
        ({"exclusive": {2}}, (CaptureMode.EXCLUSIVE, 2)),
        ({"exclusive": ()}, (CaptureMode.RAW_SHARED, 4)),
        ({"exclusive": (), "raw_shared": ()}, (CaptureMode.SHARED, 4)),
        ({"exclusive": (), "raw_shared": (), "shared": {1}}, (CaptureMode.SHARED, 1)),
    ],
)
def test_best_accepted_mode_is_used(start_stream, channel_counts, expected):
    assert start_stream(**channel_counts) == expected


def test_mode_without_the_selected_channel_is_skipped(start_stream):
    assert start_stream(3, exclusive={2}) == (CaptureMode.RAW_SHARED, 4)


def test_stream_that_fails_to_start_is_closed_before_next_mode(start_stream, monkeypatch):
    monkeypatch.setattr(fake_sounddevice, "modes_failing_at_start", {"exclusive"})
    assert start_stream() == (CaptureMode.RAW_SHARED, 4)


def test_device_that_rejects_every_mode_raises(start_stream):
    with pytest.raises(fake_sounddevice.PortAudioError, match="Invalid device"):
        start_stream(exclusive=(), raw_shared=(), shared=())


def test_fake_matches_private_sounddevice_interface():
    ffi = pytest.importorskip("_sounddevice").ffi
    constants = ffi.typeof("PaWasapiFlags").relements | ffi.typeof("PaWasapiStreamOption").relements
    assert vars(fake_sounddevice._lib).items() <= constants.items()
    assert {"flags", "streamOption"} <= dict(ffi.typeof("PaWasapiStreamInfo").fields).keys()
