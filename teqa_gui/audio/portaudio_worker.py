"""The worker process that owns PortAudio. It lists the devices, runs one job, and is killed.

A hung driver blocks `stop()`, `abort()` and process exit indefinitely, so none of them is called:
killing the process releases the device. Capture also never waits for the GUI process's GIL.
"""

import multiprocessing
import os
import queue
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any

from teqa_gui.audio.input_devices import InputDevice, list_input_devices, start_input_stream
from teqa_gui.audio.recording import CaptureMode
from teqa_gui.errors import TeqaError

_BYTES_PER_SAMPLE = 4
_PLAYBACK_BLOCK_SECONDS = 0.02


@dataclass(frozen=True)
class DeviceList:
    """The worker's first message: the devices that PortAudio found."""

    microphones: Mapping[str, InputDevice] = field(default_factory=dict)
    """Input devices by name, the system's default first."""
    output_rate: int | None = None
    """The default output's sample rate in Hz, or None if there is no output."""
    error_message: str | None = None
    """The reason that recording is impossible, if it is."""


@dataclass(frozen=True)
class CaptureJob:
    """A request to capture from the named input device. See `start_input_stream`."""

    microphone: str
    min_channel_count: int
    is_buffered: bool


@dataclass(frozen=True)
class PlaybackJob:
    """A request to play mono float32 samples at the default output's sample rate."""

    samples: bytes


@dataclass(frozen=True)
class AudioBlock:
    """Interleaved float32 frames at `rate` Hz, with the monotonic time in s of their callback."""

    data: bytes
    rate: int
    channel_count: int
    mode: CaptureMode
    arrival_time: float
    has_overflowed: bool


@dataclass(frozen=True)
class PlaybackPosition:
    """The playback position in s, corrected for the output latency."""

    seconds: float


@dataclass(frozen=True)
class StreamFailure:
    """The reason that a stream could not be opened or continued."""

    cause: str


def run_worker(connection: Connection) -> None:
    """Send the device list, receive one job, and send its messages until the process is killed."""
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        import sounddevice
    except OSError:
        connection.send(DeviceList(error_message="The PortAudio sound library is not installed."))
        return
    microphones = list_input_devices(sounddevice)
    try:
        speaker_rate = int(sounddevice.query_devices(kind="output")["default_samplerate"])
    except sounddevice.PortAudioError:
        speaker_rate = None
    error_message = None if microphones else "No microphone was found."
    connection.send(DeviceList(microphones, speaker_rate, error_message))
    try:
        job = connection.recv()
        if isinstance(job, CaptureJob):
            messages: Iterator[object] = _capture_blocks(
                sounddevice, microphones[job.microphone], job
            )
        else:
            messages = _play_samples(sounddevice, job.samples)
        for message in messages:
            connection.send(message)
    except (sounddevice.PortAudioError, TeqaError) as error:
        connection.send(StreamFailure(str(error.args[0]).rpartition(": ")[2]))
    except EOFError, ConnectionError:
        os._exit(0)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)


def _capture_blocks(sounddevice: Any, device: InputDevice, job: CaptureJob) -> Iterator[AudioBlock]:
    pending: queue.SimpleQueue[tuple[bytes, float, bool]] = queue.SimpleQueue()

    def enqueue_block(data: Any, _frame_count: int, _time_info: Any, status: Any) -> None:
        pending.put((bytes(data), time.monotonic(), bool(status.input_overflow)))

    stream, mode = start_input_stream(
        sounddevice,
        device,
        enqueue_block,
        min_channel_count=job.min_channel_count,
        is_buffered=job.is_buffered,
    )
    while True:
        data, arrival_time, has_overflowed = pending.get()
        yield AudioBlock(data, device.rate, stream.channels, mode, arrival_time, has_overflowed)


def _play_samples(sounddevice: Any, samples: bytes) -> Iterator[PlaybackPosition]:
    stream = sounddevice.RawOutputStream(channels=1, dtype="float32")
    stream.start()
    block_size = _BYTES_PER_SAMPLE * round(stream.samplerate * _PLAYBACK_BLOCK_SECONDS)
    offset = 0
    while True:  # zeros follow the samples until the parent has received the final position
        stream.write(samples[offset : offset + block_size].ljust(block_size, b"\0"))
        offset += block_size
        yield PlaybackPosition(
            max(0.0, offset / _BYTES_PER_SAMPLE / stream.samplerate - stream.latency)
        )
