"""A private PulseAudio server whose output loops back to its input, used through PortAudio."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import soundfile
import soxr


def poll_until(condition, timeout_seconds=30):
    """Poll `condition` until it is truthy, and return its value."""
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out after {timeout_seconds} s"
        time.sleep(0.01)
    return result


class AudioLoopback:
    """Starts the server and calls `setenv` so that processes started later connect to it."""

    def __init__(self, setenv, rate=44100, channel_count=1):
        self.rate, self._channel_count = rate, channel_count
        # A Unix socket path is limited to about 100 characters, which pytest's tmp_path exceeds.
        self._directory = Path(tempfile.mkdtemp(prefix="room"))
        server = f"unix:{self._directory}/socket"
        (self._directory / "client.conf").write_text("autospawn = no\nenable-shm = no\n")
        device = f'type pulse server "{server}"'
        (self._directory / "asound.conf").write_text(f"pcm.!default {{ {device} }}\n")
        setenv("ALSA_CONFIG_PATH", str(self._directory / "asound.conf"))
        setenv("PULSE_SERVER", server)
        setenv("PULSE_CLIENTCONFIG", str(self._directory / "client.conf"))
        setenv("PULSE_COOKIE", str(self._directory / "cookie"))
        self._players = []
        self.start_server()

    def start_server(self):
        """Start the server, as if the device were plugged in."""
        (self._directory / "socket").unlink(missing_ok=True)
        home = {"HOME": str(self._directory), "XDG_RUNTIME_DIR": str(self._directory)}
        no_bus = {"DBUS_SESSION_BUS_ADDRESS": f"unix:path={self._directory}/no-bus"}
        self._server = subprocess.Popen(
            [
                *("pulseaudio", "-n", "--use-pid-file=no", "--exit-idle-time=-1", "--disable-shm"),
                *("--realtime=no", "--high-priority=no", "-L"),
                f"module-native-protocol-unix socket={self._directory}/socket auth-anonymous=1",
                "-L",
                f"module-null-sink sink_name=room rate={self.rate} norewinds=1 "
                f"channels={self._channel_count}",
            ],
            env=os.environ | home | no_bus,
            stderr=subprocess.DEVNULL,
        )
        command = ["pactl", "set-default-source", "room.monitor"]
        poll_until(lambda: subprocess.run(command, capture_output=True).returncode == 0)

    def play_recording(self, recording):
        """Start playing into the input, and return the player process."""
        return self.play_channels(recording.samples, recording.rate)

    def play_channels(self, samples, rate):
        """Like `play_recording`, for an array with one column for each channel."""
        path = self._directory / f"{len(self._players)}.wav"
        soundfile.write(path, soxr.resample(samples, rate, self.rate), self.rate)
        self._players.append(subprocess.Popen(["paplay", path], stderr=subprocess.DEVNULL))
        return self._players[-1]

    def suspend_input(self, seconds):
        """Suspend the device, so that `seconds` of audio are never captured."""
        subprocess.run(["pactl", "suspend-sink", "room", "1"], check=True)
        time.sleep(seconds)
        subprocess.run(["pactl", "suspend-sink", "room", "0"], check=True)

    def suspend_server(self):
        """Suspend the server, which simulates a hung driver."""
        self._server.send_signal(signal.SIGSTOP)

    def kill_server(self):
        """Kill the server, which simulates an unplugged device."""
        for process in (self._server, *self._players):
            process.kill()
            process.wait()

    def close(self):
        """Kill the server and remove its files."""
        self.kill_server()
        shutil.rmtree(self._directory)
