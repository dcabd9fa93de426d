"""The dialog in which a clinician enrolls or removes her own voice."""

from functools import partial

from PySide6.QtWidgets import QWidget

from teqa_gui.audio.streams import Capture, CaptureReader
from teqa_gui.errors import TeqaError
from teqa_gui.measures.task_registry import Prompt
from teqa_gui.services.clinician_voice import enroll_voice, load_voice_profile, remove_voice_profile
from teqa_gui.services.session import Session
from teqa_gui.ui.common.audio_controller import AudioController
from teqa_gui.ui.common.dialogs import FormDialog
from teqa_gui.ui.common.notification_bar import NotificationBar
from teqa_gui.ui.common.prompt_view import PromptView
from teqa_gui.ui.common.widgets import create_button, resize_within_parent

_EXPLANATION = (
    "TEQA can then tell your prompts from the patient's speech more surely. It keeps a profile of "
    "your voice in the clinic, and discards the recording."
)
_PROMPT = Prompt(
    "Read this aloud, as you speak to a patient.",
    "Good morning, please take a seat. I would like to record your voice today. When you are "
    "ready, take a comfortable breath and read the passage in your usual voice. There is no need "
    "to hurry. That was very good, thank you. Now let us try it just once more.",
)


class VoiceEnrollmentDialog(FormDialog):
    """Records the prompt in memory, and stores only its voice profile in the open clinic."""

    def __init__(
        self,
        parent: QWidget,
        session: Session,
        audio: AudioController,
        notification_bar: NotificationBar,
    ) -> None:
        super().__init__(parent, "Enrol my voice", "Record", _EXPLANATION, jobs=session.jobs)
        assert session.clinic, "the dialog requires an open clinic"
        self._clinic, self._audio, self._notification_bar = session.clinic, audio, notification_bar
        self._capture: Capture | None = None
        self._reader: CaptureReader | None = None
        self.prompt_view = PromptView(audio)
        self.prompt_view.set_prompt(_PROMPT)
        self.prompt_view.setMinimumHeight(230)
        self.form_layout.addRow(self.prompt_view)
        self.remove_button = create_button("Remove my voice", self._remove_profile)
        self.button_layout.insertWidget(0, self.remove_button)
        self.remove_button.hide()
        resize_within_parent(self, parent, 720, 440)
        audio.state_changed.connect(self._on_audio_changed)
        self.finished.connect(self._stop_capture)
        self.load_async(
            partial(load_voice_profile, self._clinic),
            lambda profile: self.remove_button.setVisible(profile is not None),
        )

    def submit_form(self) -> None:
        """Start the capture, or end it and enroll its voice."""
        if self._reader is None:
            self._start_capture()
            return
        recording = self._reader.read_pending()
        self._stop_capture()
        if recording is None:
            raise TeqaError("Nothing was recorded. Check the microphone, and try again.")
        self.submit_async(
            partial(enroll_voice, self._clinic, recording),
            lambda _: self._notification_bar.show_info("Your voice is enrolled."),
        )

    def _start_capture(self) -> None:
        if reason := self._audio.capture_unavailable_reason:
            raise TeqaError(reason)
        # Without stored samples the capture emits no recording, so it cannot become a take.
        if capture := self._audio.request_capture(keep_samples=False):
            self._capture, self._reader = capture, capture.create_reader()
            self.confirm_button.setText("Done")

    def _stop_capture(self) -> None:
        if self._capture:
            self._audio.stop_stream()

    def _on_audio_changed(self) -> None:
        if self._capture and self._capture is not self._audio.capture:
            self._capture = self._reader = None
            self.confirm_button.setText("Record")

    def _remove_profile(self) -> None:
        self.submit_async(
            partial(remove_voice_profile, self._clinic, self._clinic.clinician_name),
            lambda _: self._notification_bar.show_info("The profile of your voice is removed."),
        )
