"""Listing and opening PortAudio's input devices. Runs only in the PortAudio worker process."""

import ctypes
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from teqa_gui.audio.recording import CaptureMode
from teqa_gui.errors import TeqaError

_BUFFER_SECONDS = 0.5
# PortAudio divides an ALSA buffer into 4 periods by default, which would give blocks of 125 ms.
_ALSA_PERIOD_COUNT = 25


@dataclass(frozen=True)
class InputDevice:
    """A PortAudio input. Its own `rate` in Hz is used, which avoids a hidden resampler."""

    index: int
    host_api: str
    rate: int
    channel_count: int
    is_alsa_hardware: bool


def list_input_devices(sounddevice: Any) -> dict[str, InputDevice]:
    """Return the input devices by unique name, the system's default first."""
    apis = sounddevice.query_hostapis()
    # Windows lists each microphone once for each API, and only WASAPI can bypass its processing.
    wasapi = [api for api in apis if "WASAPI" in api["name"] and api["default_input_device"] >= 0]
    devices = sounddevice.query_devices()
    if wasapi:
        default_index = wasapi[0]["default_input_device"]
        devices = [devices[index] for index in wasapi[0]["devices"]]
    else:
        default_index = sounddevice.default.device[0]
    inputs = [device for device in devices if device["max_input_channels"]]
    inputs.sort(key=lambda device: device["index"] != default_index)
    devices_by_name, name_counts = {}, Counter[str]()
    for device in inputs:
        name_counts[name := device["name"]] += 1  # devices of the same model share a name
        host_api, channel_count = apis[device["hostapi"]]["name"], device["max_input_channels"]
        is_alsa_hardware = "(hw:" in name
        if host_api == "ALSA" and not is_alsa_hardware:
            channel_count = min(2, channel_count)  # plugins accept 32 or more, and upmix
        unique_name = name if name_counts[name] == 1 else f"{name} ({name_counts[name]})"
        devices_by_name[unique_name] = InputDevice(
            device["index"],
            host_api,
            int(device["default_samplerate"]),
            channel_count,
            is_alsa_hardware,
        )
    return devices_by_name


def start_input_stream(
    sounddevice: Any,
    device: InputDevice,
    callback: Callable[..., None],
    *,
    min_channel_count: int,
    is_buffered: bool,
) -> tuple[Any, CaptureMode]:
    """Start a float32 stream in the best mode, and then the most channels, that `device` accepts.

    With `is_buffered` the host buffers 0.5 s; otherwise the device's default latency applies.
    """
    if is_buffered and device.host_api == "ALSA":  # sounddevice does not wrap this function
        ctypes.CDLL(sounddevice._libname).PaAlsa_SetNumPeriods(_ALSA_PERIOD_COUNT)
    channel_counts = [
        count
        for count in sorted({device.channel_count, 2, 1}, reverse=True)
        if min_channel_count <= count <= device.channel_count
    ]
    last_error: Exception = TeqaError(f"The microphone has no input {min_channel_count}.")
    for mode, settings in _iter_modes(sounddevice, device):
        for channel_count in channel_counts:
            stream = None
            try:
                stream = sounddevice.RawInputStream(
                    samplerate=device.rate,
                    device=device.index,
                    channels=channel_count,
                    dtype="float32",
                    latency=_BUFFER_SECONDS if is_buffered else "high",
                    extra_settings=settings,
                    callback=callback,
                )
                stream.start()
            except sounddevice.PortAudioError as error:
                last_error = error
                if stream is not None:
                    stream.close()  # an open exclusive stream would block the next attempt
            else:
                return stream, mode
    raise last_error


def _iter_modes(sounddevice: Any, device: InputDevice) -> Iterator[tuple[CaptureMode, Any]]:
    """Yield each mode with its `extra_settings`, in order of preference."""
    if "WASAPI" not in device.host_api:
        yield CaptureMode.EXCLUSIVE if device.is_alsa_hardware else CaptureMode.SHARED, None
        return
    # WasapiSettings has no parameter for polling or raw mode, so its PaWasapiStreamInfo is edited.
    exclusive = sounddevice.WasapiSettings(exclusive=True)
    # An event-driven exclusive stream delivers its whole buffer at once; a polled one, in sixths.
    exclusive._streaminfo.flags |= sounddevice._lib.paWinWasapiPolling
    yield CaptureMode.EXCLUSIVE, exclusive
    raw = sounddevice.WasapiSettings()
    raw._streaminfo.streamOption = sounddevice._lib.eStreamOptionRaw
    yield CaptureMode.RAW_SHARED, raw
    # Without conversion, a shared stream opens only with the mixer's own channel count and rate.
    yield CaptureMode.SHARED, sounddevice.WasapiSettings(auto_convert=True)
