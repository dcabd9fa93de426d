"""A substitute for the sounddevice module that behaves as PortAudio's pa_win_wasapi.c does.

It never sets the overflow flag; it drops the frames that exceed a buffer of the suggested latency;
a shared stream needs the mixer's channel count unless it converts; and an exclusive stream
delivers its whole buffer at once unless it is polled. Each sample's value is its frame index.
"""

import threading
import time
from types import SimpleNamespace

import numpy as np

RATE = 48_000
accepted_channel_counts = {"exclusive": {4}, "raw_shared": {4}, "shared": {1, 2, 3, 4}}
modes_failing_at_start = set()
open_streams = []
default = SimpleNamespace(device=(0, 0))
_lib = SimpleNamespace(paWinWasapiExclusive=1, paWinWasapiPolling=8, eStreamOptionRaw=1)


class PortAudioError(Exception):
    pass


def query_hostapis():
    return [
        {"name": "MME", "devices": [0], "default_input_device": 0},
        {"name": "Windows WASAPI", "devices": [1, 2, 3], "default_input_device": 2},
    ]


def query_devices(kind=None):
    keys = "index", "name", "hostapi", "max_input_channels", "default_samplerate"
    rows = [
        (0, "Interface", 0, 2, 44_100.0),
        (1, "Headset", 1, 1, RATE),
        (2, "Interface", 1, 4, RATE),
        (3, "Headset", 1, 1, RATE),
    ]
    devices = [dict(zip(keys, row, strict=True)) for row in rows]
    return devices[0] if kind else devices


class WasapiSettings:
    def __init__(self, exclusive=False, auto_convert=False):
        self._streaminfo = SimpleNamespace(flags=exclusive | 64 * auto_convert, streamOption=0)


class RawInputStream:
    def __init__(self, *, samplerate, device, channels, dtype, latency, extra_settings, callback):
        info = extra_settings._streaminfo
        is_exclusive = info.flags & _lib.paWinWasapiExclusive
        self.mode = "exclusive" if is_exclusive else "raw_shared" if info.streamOption else "shared"
        if open_streams or samplerate != RATE or channels not in accepted_channel_counts[self.mode]:
            raise PortAudioError("Error opening RawInputStream: Invalid device")
        if self.mode == "shared" and channels != 4 and not info.flags & 64:
            raise PortAudioError("Error opening RawInputStream: Invalid number of channels")
        self.channels, self._callback = channels, callback
        self._buffer_length = round(RATE * (0.01 + (0.01 if latency == "high" else latency)))
        self._block_length = RATE // 100
        if is_exclusive:
            is_polled = info.flags & _lib.paWinWasapiPolling
            self._block_length = self._buffer_length // (6 if is_polled else 1)
        open_streams.append(self)

    def start(self):
        if self.mode in modes_failing_at_start:
            raise PortAudioError("Error starting stream: Unanticipated host error")
        threading.Thread(target=self._deliver_blocks, daemon=True).start()

    def close(self):
        open_streams.remove(self)

    def _deliver_blocks(self):
        start_time, position = time.monotonic(), 0
        while self in open_streams:
            time.sleep(0.002)
            captured_count = int((time.monotonic() - start_time) * RATE)
            position = max(position, captured_count - self._buffer_length)
            while (end := position + self._block_length) <= captured_count:
                data = np.arange(position, end, dtype=np.float32).repeat(self.channels).tobytes()
                self._callback(data, end - position, None, SimpleNamespace(input_overflow=False))
                position = end
