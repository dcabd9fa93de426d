"""The Qt interface to capture and playback: polls the streams on a timer and emits signals."""

from PySide6.QtCore import QObject, QTimer, Signal

from teqa_gui.audio.portaudio_worker import DeviceList
from teqa_gui.audio.recording import Recording
from teqa_gui.audio.streams import NO_SIGNAL_MESSAGE, AudioDeviceManager, Capture, Playback
from teqa_gui.ui.common import settings
from teqa_gui.ui.common.notification_bar import NotificationAction, NotificationBar

RESCAN_DEVICES_LABEL = "Look for devices again"
_POLL_INTERVAL_MS = 30
_DRAIN_POLL_INTERVAL_MS = 5
# A new take's plots and first results get the cores before the next worker process starts.
_WORKER_RESTART_DELAY_MS = 800


class AudioController(QObject):
    """Owns the audio devices and the one capture or playback in progress."""

    state_changed = Signal()
    """Emitted when the devices or the selected input change, or a stream starts or ends."""
    stream_polled = Signal()
    """Emitted at each poll of a stream, to redraw the level meter or the playback cursor."""
    capture_finished = Signal(object)
    """Emitted with the Recording when a capture that stored samples ends for any reason."""

    def __init__(self, parent: QObject, notification_bar: NotificationBar) -> None:
        super().__init__(parent)
        self.devices: DeviceList | None = None
        self.capture: Capture | None = None
        self.playback: Playback | None = None
        self._notification_bar = notification_bar
        self._device_manager = AudioDeviceManager()
        self._poll_timer = QTimer(self, interval=_POLL_INTERVAL_MS)
        self._poll_timer.timeout.connect(self._poll_streams)
        self._poll_timer.start()
        self._drain_timer = QTimer(self, singleShot=True, interval=_DRAIN_POLL_INTERVAL_MS)
        self._drain_timer.timeout.connect(self.finish_capture)
        self._restart_timer = QTimer(self, singleShot=True)
        self._restart_timer.timeout.connect(self._prepare_worker)

    @property
    def microphone(self) -> str | None:
        """The name of the selected input device if it is connected, or else of the default."""
        connected = self.devices.microphones if self.devices else {}
        selected_name = settings.MICROPHONE.get_value()
        return selected_name if selected_name in connected else next(iter(connected), None)

    @property
    def channel_count(self) -> int:
        """The number of input channels of the current microphone, or 0 without one."""
        name = self.microphone
        return self.devices.microphones[name].channel_count if self.devices and name else 0

    @property
    def channel_index(self) -> int | None:
        """The zero-based channel selected for the current microphone, or None for automatic."""
        indices = {str(index): index for index in range(self.channel_count)}
        return indices.get(self._channel_setting.get_value())

    @property
    def _channel_setting(self) -> settings.Setting:
        return settings.Setting(f"input_channel/{self.microphone}")

    @property
    def _rescan_action(self) -> NotificationAction:
        return RESCAN_DEVICES_LABEL, self.rescan_devices

    @property
    def capture_unavailable_reason(self) -> str | None:
        """The reason that recording is impossible, or None if it is possible."""
        return self.devices.error_message if self.devices else "Looking for microphones…"

    def check_microphone(self) -> bool:
        """Return whether recording is possible. If not, show the reason and offer a rescan."""
        if error_message := self.capture_unavailable_reason:
            self._notification_bar.show_error(error_message, self._rescan_action)
        return not error_message

    def select_microphone(self, name: str) -> None:
        """Use the named input device from now on, on this computer."""
        settings.MICROPHONE.set_value(name)
        self.state_changed.emit()

    def select_channel(self, channel_index: int | None) -> None:
        """Store the current microphone's zero-based input channel, or None for automatic."""
        self._channel_setting.set_value("" if channel_index is None else str(channel_index))
        self.state_changed.emit()

    def rescan_devices(self) -> None:
        """Stop any stream and list the devices again."""
        self.stop_stream()
        self.devices = None
        self._device_manager.rescan_devices()
        self._notify_changed()

    def start_capture(self, *, keep_samples: bool = True) -> None:
        """Start a capture. Without `keep_samples` it only feeds readers and emits no result."""
        self.stop_stream()
        if microphone := self.microphone:
            self.capture = Capture(
                microphone, channel_index=self.channel_index, keep_samples=keep_samples
            )
            self._device_manager.start_stream(self.capture)
            self._notify_changed()

    def request_capture(self, *, keep_samples: bool = True) -> Capture | None:
        """Start and return a capture, unless one is running or `check_microphone` fails."""
        if not self.check_microphone() or self.capture:
            return None
        self._notification_bar.dismiss_message()
        self.start_capture(keep_samples=keep_samples)
        return self.capture

    def start_playback(self, recording: Recording) -> None:
        """Start playback. Ignored during a capture, which playback must not interrupt."""
        if not self.capture:
            self.stop_stream()
            self.playback = Playback(recording)
            self._device_manager.start_stream(self.playback)
            self._notify_changed()

    def finish_capture(self) -> None:
        """Stop the capture once the audio buffered up to now has arrived. Does not block."""
        if self.capture and self.capture.has_samples and not self.capture.is_drained:
            self.capture.request_stop()
            self._drain_timer.start()
        elif self.capture:
            self.stop_stream()

    def stop_stream(self) -> None:
        """Stop any stream immediately, and emit the result of a capture before returning."""
        capture, stream = self.capture, self.capture or self.playback
        if stream:
            self.capture = self.playback = None
            self._drain_timer.stop()
            stream.stop_stream()
            recording = capture.get_recording() if capture else None
            self._restart_timer.start(_WORKER_RESTART_DELAY_MS if recording else 0)
            if recording:
                self.capture_finished.emit(recording)
            self._notify_changed()

    def stop_playback(self) -> None:
        """Stop playback, leaving any capture running."""
        if self.playback:
            self.stop_stream()

    def close(self) -> None:
        """Stop polling and kill the worker process."""
        for timer in (self._poll_timer, self._drain_timer, self._restart_timer):
            timer.stop()
        self._device_manager.close()

    def _prepare_worker(self) -> None:
        if not (self.capture or self.playback):
            self._device_manager.prepare_worker()
            self._poll_timer.start()

    def _notify_changed(self) -> None:
        self._poll_timer.start()
        self.state_changed.emit()

    def _poll_streams(self) -> None:
        devices = self._device_manager.devices
        if devices and devices != self.devices:
            self.devices = devices
            self.state_changed.emit()
        if self.capture or self.playback:
            self.stream_polled.emit()  # a connected slot may stop or replace the stream
        elif devices and devices.microphones:
            self._poll_timer.stop()
        capture, stream = self.capture, self.capture or self.playback
        if stream and (error_message := stream.error_message):
            suffix = " The take so far is kept." if capture and capture.has_samples else ""
            self.stop_stream()
            self._notification_bar.show_error(error_message + suffix, self._rescan_action)
        elif self.playback and self.playback.is_finished:
            self.stop_stream()
        elif capture and capture.has_no_signal != (
            self._notification_bar.text == NO_SIGNAL_MESSAGE
        ):
            if capture.has_no_signal:
                self._notification_bar.show_error(NO_SIGNAL_MESSAGE)
            else:
                self._notification_bar.dismiss_message()
