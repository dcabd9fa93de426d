"""Capture and playback streams. No call blocks on the device: callers poll on a timer."""

import math
import multiprocessing
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import Future
from copy import replace

import numpy as np
import soxr

from teqa_gui.audio import portaudio_worker
from teqa_gui.audio.channels import VoiceChannelSelector
from teqa_gui.audio.frame_clock import FrameClock
from teqa_gui.audio.recording import MAX_DURATION_SECONDS, CaptureMode, Recording, RecordingFlag
from teqa_gui.errors import TeqaError

NO_SIGNAL_MESSAGE = (
    "The microphone sends no sound. Check that it is not muted, and that TEQA may use it in the "
    "system's privacy settings."
)
_START_TIMEOUT_SECONDS = 8.0
_STALL_TIMEOUT_SECONDS = 2.0
_NO_SIGNAL_TIMEOUT_SECONDS = 1.0
# A capture that is stopped while frames are this overdue cannot wait to see whether they arrive.
_MAX_DELAY_AT_STOP_SECONDS = 0.1
# Beyond this size the automatic channel selection is final, and the other channels are released.
_MAX_MULTICHANNEL_BYTES = 2**28


class AudioStream:
    """A capture or playback, fed by the thread that receives its worker process's messages."""

    device_label: str

    def __init__(self) -> None:
        self._error_message: str | None = None
        self._deadline = time.monotonic() + _START_TIMEOUT_SECONDS
        self.is_stopped = False
        self.on_stop: Callable[[], None] = lambda: None

    @property
    def error_message(self) -> str | None:
        """The reason that the stream failed. An unplugged or hung device only times out."""
        if time.monotonic() > self._deadline:
            self.set_error(
                f"The {self.device_label} stopped responding. It may have been unplugged."
            )
        return self._error_message

    def create_job(
        self, devices: portaudio_worker.DeviceList
    ) -> portaudio_worker.CaptureJob | portaudio_worker.PlaybackJob:
        """Return the request for the worker. Raises TeqaError if the device is missing."""
        raise NotImplementedError

    def handle_message(self, message: object) -> None:
        """Process a message from the worker and restart the stall timeout."""
        self._deadline = time.monotonic() + _STALL_TIMEOUT_SECONDS
        if isinstance(message, portaudio_worker.StreamFailure):
            self.set_error(
                f"The {self.device_label} could not be used ({message.cause.rstrip('.')})."
            )

    def set_error(self, error_message: str) -> None:
        """Record the first error. Errors after `stop` result from killing the worker."""
        if not self.is_stopped:
            self._error_message = self._error_message or error_message

    def stop_stream(self) -> None:
        """End the stream immediately and kill its worker."""
        self.is_stopped = True
        on_stop, self.on_stop = self.on_stop, lambda: None
        on_stop()


class CaptureReader:
    """A queue of captured audio for one consumer."""

    def __init__(self) -> None:
        self.pending_blocks: deque[Recording] = deque()

    def read_pending(self) -> Recording | None:
        """Return the audio received since the last call, with the capture's flags so far."""
        blocks = [self.pending_blocks.popleft() for _ in range(len(self.pending_blocks))]
        if not blocks:
            return None
        return replace(blocks[-1], samples=np.concatenate([block.samples for block in blocks]))


class Capture(AudioStream):
    """Audio from one input channel: `channel_index`, or by default the one with the voice.

    Without `keep_samples` it only feeds its readers, at low latency and with no duration limit.
    """

    device_label = "microphone"

    def __init__(
        self, microphone: str, *, channel_index: int | None = None, keep_samples: bool = True
    ) -> None:
        super().__init__()
        self.microphone = microphone
        self.mode: CaptureMode | None = None
        """None until the first block arrives."""
        self.is_drained = False
        """Whether all audio captured before `request_stop` has arrived."""
        self._keep_samples = keep_samples
        self._fixed_channel_index = channel_index
        self._channel_index = channel_index or 0
        self._selector: VoiceChannelSelector | None = None
        self._clock = FrameClock()
        self._readers: list[CaptureReader] = []
        self._rate = 0
        # One contiguous buffer for each candidate channel, so that stopping copies nothing.
        self._buffers: dict[int, bytearray] = defaultdict(bytearray)
        self._flags: frozenset[RecordingFlag] = frozenset()
        self._peak = 0.0
        self._has_signal = False
        self._stop_time = math.inf
        self._lock = threading.Lock()

    def create_job(self, devices: portaudio_worker.DeviceList) -> portaudio_worker.CaptureJob:
        """Return the capture request. Raises TeqaError if the microphone is not connected."""
        if self.microphone not in devices.microphones:
            raise TeqaError(
                devices.error_message or "The chosen microphone is no longer connected."
            )
        return portaudio_worker.CaptureJob(
            self.microphone, self._channel_index + 1, self._keep_samples
        )

    def handle_message(self, message: object) -> None:
        """Append an AudioBlock, unless the capture has ended or reached the duration limit."""
        super().handle_message(message)
        if isinstance(message, portaudio_worker.AudioBlock):
            with self._lock:
                if not (self.is_stopped or self.is_drained):
                    self._append_block(message)

    def _append_block(self, block: portaudio_worker.AudioBlock) -> None:
        frames = np.frombuffer(block.data, np.float32).reshape(-1, block.channel_count)
        block_duration = len(frames) / block.rate
        if self._keep_samples and self.duration + block_duration >= MAX_DURATION_SECONDS:
            self.set_error(
                f"Recording stopped at the limit of {MAX_DURATION_SECONDS // 60} minutes."
            )
            return
        self._rate, self.mode = block.rate, block.mode
        for index in self._update_channel_selection(frames):
            self._has_signal |= bool(frames[:, index].any())
            if self._keep_samples:
                self._buffers[index] += frames[:, index].tobytes()
        # An overflow before the first block loses nothing that belongs to the take.
        has_overflowed = block.has_overflowed and self.duration > 0
        self._clock.add_block(block_duration, block.arrival_time)
        if has_overflowed or self._clock.has_lost_frames:
            self._flags = frozenset({RecordingFlag.OVERFLOW})
        samples = frames[:, self._channel_index]
        self._peak = max(self._peak, float(np.abs(samples).max(initial=0)))
        for reader in self._readers:
            reader.pending_blocks.append(Recording(samples, block.rate, self._flags))
        self.is_drained = self._clock.end_time >= self._stop_time and not self._clock.is_late

    def _update_channel_selection(self, frames: np.ndarray) -> range:
        """Return the indices of the channels that may still be selected."""
        channel_count = frames.shape[1]
        if self._fixed_channel_index is None and channel_count > 1:
            self._selector = self._selector or VoiceChannelSelector(channel_count, self._rate)
            self._selector.add_block(frames)
            self._channel_index = self._selector.channel_index
            if sum(map(len, self._buffers.values())) <= _MAX_MULTICHANNEL_BYTES:
                return range(channel_count)
            self._fixed_channel_index = self._channel_index
            self._buffers = {self._channel_index: self._buffers[self._channel_index]}
        return range(self._channel_index, self._channel_index + 1)

    def request_stop(self) -> None:
        """End the capture once the audio buffered up to now has arrived; see `is_drained`."""
        self._stop_time = min(self._stop_time, time.monotonic())

    def stop_stream(self) -> None:
        """End the capture immediately, discarding any audio that is still buffered."""
        with self._lock:
            self.is_stopped = True
            if self._clock.delay > _MAX_DELAY_AT_STOP_SECONDS:
                self._flags = frozenset({RecordingFlag.OVERFLOW})
        super().stop_stream()

    @property
    def duration(self) -> float:
        """Duration in s of the audio received."""
        return self._clock.duration

    @property
    def has_samples(self) -> bool:
        """Whether any samples are stored."""
        return self._keep_samples and self.duration > 0

    @property
    def has_no_signal(self) -> bool:
        """Whether at least 1 s has arrived and every sample is zero, as from a muted device."""
        return self.duration >= _NO_SIGNAL_TIMEOUT_SECONDS and not self._has_signal

    def read_peak(self) -> float:
        """Return the highest magnitude since the last call, with full scale at 1."""
        peak, self._peak = self._peak, 0.0
        return peak

    def create_reader(self) -> CaptureReader:
        """Return a reader that queues the audio stored so far, then all that arrives."""
        with self._lock:
            self._readers.append(reader := CaptureReader())
            if self.has_samples:
                samples = np.frombuffer(bytes(self._buffers[self._channel_index]), np.float32)
                reader.pending_blocks.append(Recording(samples, self._rate, self._flags))
        return reader

    def get_recording(self) -> Recording | None:
        """Return all audio received so far, or None if none is stored."""
        with self._lock:
            if not self.has_samples:
                return None
            buffer = self._buffers[self._channel_index]  # cannot grow while an array views it
            samples = np.frombuffer(buffer if self.is_stopped else bytes(buffer), np.float32)
            return Recording(samples, self._rate, self._flags)


class Playback(AudioStream):
    """Plays a recording on the default output device. `position` is in s."""

    device_label = "loudspeaker"

    def __init__(self, recording: Recording) -> None:
        super().__init__()
        self._recording = recording
        self.position = 0.0

    def create_job(self, devices: portaudio_worker.DeviceList) -> portaudio_worker.PlaybackJob:
        """Return the samples at the output's rate. Raises TeqaError if there is no output."""
        if devices.output_rate is None:
            raise TeqaError("No loudspeaker or headphones were found.")
        samples = soxr.resample(self._recording.samples, self._recording.rate, devices.output_rate)
        return portaudio_worker.PlaybackJob(samples.tobytes())

    def handle_message(self, message: object) -> None:
        """Update `position` from a PlaybackPosition."""
        super().handle_message(message)
        if isinstance(message, portaudio_worker.PlaybackPosition):
            self.position = min(message.seconds, self._recording.duration)

    @property
    def is_finished(self) -> bool:
        """Whether the last sample has left the output buffer."""
        return self.position >= self._recording.duration


class _WorkerProcess:
    """A running PortAudio worker, which serves the one stream that is assigned to it."""

    def __init__(self) -> None:
        self.devices: Future[portaudio_worker.DeviceList] = Future()
        self.stream: Future[AudioStream | None] = Future()
        self.start_time = time.monotonic()
        context = multiprocessing.get_context("spawn")
        self._connection, child_connection = context.Pipe()
        self._process = context.Process(
            target=portaudio_worker.run_worker, args=(child_connection,), daemon=True
        )
        self._process.start()
        child_connection.close()
        threading.Thread(target=self._relay_messages, name="audio-stream", daemon=True).start()

    def _relay_messages(self) -> None:
        try:
            self.devices.set_result(self._connection.recv())
        except EOFError, OSError:
            self.devices.set_result(
                portaudio_worker.DeviceList(error_message="The sound system could not start.")
            )
        if stream := self.stream.result():
            try:
                self._connection.send(stream.create_job(self.devices.result()))
                while True:
                    stream.handle_message(self._connection.recv())
            except TeqaError as error:
                stream.set_error(str(error))
            except EOFError, OSError:
                stream.set_error(f"The connection to the {stream.device_label} was lost.")
        self._process.join()
        self._connection.close()

    def kill_process(self) -> None:
        """Kill the process, which also ends the relay thread."""
        if not self.stream.done():
            self.stream.set_result(None)
        self._process.kill()


class AudioDeviceManager:
    """Runs one stream at a time, with a worker process on standby so that it starts at once."""

    def __init__(self) -> None:
        self._worker = _WorkerProcess()

    @property
    def devices(self) -> portaudio_worker.DeviceList | None:
        """The devices, or None while they are being listed."""
        if self._worker.devices.done():
            return self._worker.devices.result()
        if time.monotonic() - self._worker.start_time > _START_TIMEOUT_SECONDS:
            return portaudio_worker.DeviceList(error_message="The sound system is not responding.")
        return None

    def rescan_devices(self) -> None:
        """End any stream and list the devices again."""
        self.close()
        self._worker = _WorkerProcess()

    def prepare_worker(self) -> None:
        """Replace a used worker. Starting one occupies a core, so the caller chooses when."""
        if self._worker.stream.done():
            self.rescan_devices()

    def start_stream(self, stream: AudioStream) -> None:
        """Start `stream`, ending any previous one."""
        self.prepare_worker()
        stream.on_stop = self._worker.kill_process
        self._worker.stream.set_result(stream)

    def close(self) -> None:
        """End any stream and kill the worker."""
        if self._worker.stream.done() and (stream := self._worker.stream.result()):
            stream.stop_stream()
        self._worker.kill_process()
