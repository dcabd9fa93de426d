"""Connects the guided visit's state machine to the microphone and the services."""

from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal

from teqa_gui.audio.recording import Recording
from teqa_gui.audio.streams import Capture, CaptureReader
from teqa_gui.domain.display_text import describe_assessments, describe_recording_quality
from teqa_gui.domain.entities import Take, get_local_time
from teqa_gui.domain.protocols import (
    GuidedVisitState,
    ProtocolRun,
    ProtocolStep,
    StepState,
    load_protocol,
)
from teqa_gui.measures.values import Finding, Task, Voice
from teqa_gui.services.analysis import AnalysisService
from teqa_gui.services.recording import RecordingService, check_room
from teqa_gui.services.session import Session
from teqa_gui.services.session_state import MAX_VISIT_DURATION, VisitRef
from teqa_gui.ui.common.audio_controller import AudioController
from teqa_gui.ui.common.notification_bar import NotificationBar
from teqa_gui.ui.common.settings import Setting
from teqa_gui.ui.recording.quality_banner import NOT_MEASURED_TEXT

_KEY_PRESS_SECONDS, _AMBIENT_SECONDS = 0.4, 3.0


@dataclass(frozen=True)
class StepStatus:
    """The display text for a step's progress or recording quality."""

    title: str = ""
    detail: str = ""
    is_retake_advised: bool = False
    suggested_task: Task | None = None
    """The task that the take resembles, if that is not the step's."""


class GuidedVisitController(QObject):
    """Drives one ProtocolRun. It is inactive while any other visit is open."""

    changed = Signal()
    finished = Signal()

    def __init__(
        self,
        session: Session,
        analysis: AnalysisService,
        recording_service: RecordingService,
        audio: AudioController,
        notification_bar: NotificationBar,
    ) -> None:
        super().__init__(audio)
        self._session, self._analysis, self._audio = session, analysis, audio
        self._recording_service, self._notification_bar = recording_service, notification_bar
        self._capture: Capture | None = None
        self._ambient_reader: CaptureReader | None = None
        self._group_settings = {
            group_id: Setting(f"guided/{group_id}", "yes" if group.is_enabled_by_default else "")
            for group_id, group in load_protocol().groups.items()
        }
        self._reset_run(None)
        recording_service.take_recorded.connect(self._on_take_recorded)
        audio.stream_polled.connect(self._on_audio_polled)
        audio.state_changed.connect(self._on_state_changed)
        session.changed.connect(self._on_state_changed)
        analysis.changed.connect(self.changed.emit)

    @property
    def enabled_group_ids(self) -> set[str]:
        """The optional step groups that are enabled on this computer."""
        return {key for key, setting in self._group_settings.items() if setting.get_value()}

    @property
    def is_in_progress(self) -> bool:
        """Whether the run belongs to the open visit, whose id may change when it is saved."""
        state = self._session.state
        take_ids = {take.id for step in self.run.steps for take in step.takes}
        takes = state.visit_aggregate.takes
        return state.visit.id == self._visit_id or any(take.id in take_ids for take in takes)

    @property
    def is_active(self) -> bool:
        """Whether the run is in progress and not paused."""
        return self.is_in_progress and self.run.state is not GuidedVisitState.PAUSED

    def start_visit(self, voice: Voice) -> None:
        """Start a run in today's visit. `voice` applies to takes that inherit no voice type."""
        state = self._session.state
        visit = state.get_todays_visit()
        self._reset_run(visit.id, voice)
        self._session.open_visit(VisitRef(state.repository, visit))
        self.changed.emit()

    def set_paused(self, is_paused: bool) -> None:
        """Stop any stream, and pause or resume the run."""
        self._audio.stop_stream()
        if is_paused:
            self.run.pause_run()
        else:
            self.run.set_idle()
        self.changed.emit()

    def advance_step(self) -> None:
        """Start the current step, end its take, or emit `finished` after the last step."""
        match self.run.state:
            case GuidedVisitState.READY if step := self.run.current_step:
                self._start_step(step)
            case GuidedVisitState.RECORDING:
                self.run.request_stop()
                self._audio.finish_capture()
            case GuidedVisitState.FINISHED:
                takes = self._session.state.visit_aggregate.takes
                if readings := [take for take in takes if take.task.spec.passage]:
                    self._session.select_take(readings[-1])  # the take to play while rating
                self._reset_run(None)
                self.changed.emit()
                self.finished.emit()

    def skip_step(self) -> None:
        """Stop any capture, keeping its audio, and move to the next pending step."""
        if step := self.run.current_step:
            self._audio.stop_stream()
            self.run.skip_step(step)
            self.changed.emit()

    def select_step(self, step: ProtocolStep) -> None:
        """Make `step` current, unless a capture is in progress."""
        self.run.select_step(step)
        self.changed.emit()

    def accept_suggested_task(self, step: ProtocolStep) -> None:
        """File the last take of `step` under the task that it resembles, and repeat the step."""
        if task := self.get_step_status(step).suggested_task:
            take_id = self.run.detach_take(step).id
            for take in self._session.state.visit_aggregate.takes:
                if take.id == take_id:
                    self._recording_service.change_task(take, task)
            self.changed.emit()

    def set_group_enabled(self, group_id: str, is_enabled: bool) -> None:
        """Include or exclude an optional step group, in this visit and later ones."""
        self._group_settings[group_id].set_value("yes" if is_enabled else "")
        self.run.set_enabled_groups(self.enabled_group_ids)
        self.changed.emit()

    def get_step_status(self, step: ProtocolStep) -> StepStatus:
        """Return the progress of `step`, or the quality of its last take once it is completed."""
        if step.state is not StepState.COMPLETED:
            is_pending = step.state is StepState.PENDING
            if step.takes:
                return StepStatus("Interrupted", "What was recorded is kept.", is_pending)
            return StepStatus(step.spec.purpose if is_pending else "Skipped")
        if step.task is None:
            return self._get_ambient_status()
        take_id = step.takes[-1].id
        outcome = self._analysis.get_take_result(take_id)
        if isinstance(outcome, str):
            return StepStatus(NOT_MEASURED_TEXT, outcome, is_retake_advised=True)
        if outcome is None:
            exists = any(take.id == take_id for take in self._session.state.visit_aggregate.takes)
            return StepStatus(
                "Checking…" if exists or self._analysis.has_pending_jobs else "Deleted"
            )
        findings = outcome.findings
        is_poor = any(finding.bad or finding.id == "unfinished_reading" for finding in findings)
        task = outcome.suggested_task
        return StepStatus(*describe_assessments([outcome]), is_poor or bool(task), task)

    def _get_ambient_status(self) -> StepStatus:
        if not (findings := self._ambient_findings):
            return StepStatus("Checking…" if findings is None else "Quiet enough")
        _, detail = describe_recording_quality(findings)
        return StepStatus("Needs attention", detail, is_retake_advised=True)

    def _reset_run(self, visit_id: str | None, voice: Voice = Voice.UNKNOWN) -> None:
        self._visit_id, self._start_time = visit_id, get_local_time()
        history = self._session.state.history
        self.run = ProtocolRun(load_protocol(), self.enabled_group_ids, voice, history)
        self._set_ambient(None, None)

    def _set_ambient(self, audio: Recording | None, findings: tuple[Finding, ...] | None) -> None:
        """Cancel pending checks. `audio` is held until it has been compared with a voice."""
        self._session.jobs.cancel_jobs(self)
        self._ambient_audio, self._ambient_findings = audio, findings

    def _start_step(self, step: ProtocolStep) -> None:
        if capture := self._audio.request_capture(keep_samples=step.task is not None):
            self._ambient_reader = None if step.task else capture.create_reader()
            if step.task:
                # A visit that began before midnight may have no take yet to show it continues.
                is_recent = get_local_time() - self._start_time < MAX_VISIT_DURATION
                visit = self._session.state.visit if is_recent else None
                self._recording_service.start_take(capture, step.task, self.run.voice, visit)
            self._capture = capture
            self.run.start_step()
            self.changed.emit()

    def _on_state_changed(self) -> None:
        if self._capture and self._capture is self._audio.capture and not self.is_in_progress:
            self._audio.stop_stream()
        if self._capture and self._capture.is_stopped:
            self._capture = self._ambient_reader = None
            if self.run.is_capturing:
                self.run.set_idle()
        self.changed.emit()

    def _on_audio_polled(self) -> None:
        capture, reader = self._capture, self._ambient_reader
        is_complete = capture and capture.duration >= _KEY_PRESS_SECONDS + _AMBIENT_SECONDS
        if reader and is_complete and (audio := reader.read_pending()):
            self._set_ambient(audio.slice_interval(_KEY_PRESS_SECONDS, audio.duration), None)
            self._submit_room_check(None)
            self.run.end_step()
            self._audio.stop_stream()

    def _on_take_recorded(self, take: Take, recording: Recording) -> None:
        if step := self.run.end_step(take):
            if undo := self._recording_service.delete_takes(step.superseded_take_ids):
                message = "The retake replaced the earlier take."
                self._notification_bar.show_info(message, ("Keep both", undo))
            self._submit_room_check(recording)

    def _submit_room_check(self, voice: Recording | None) -> None:
        def on_success(findings: tuple[Finding, ...]) -> None:
            if voice:
                self._set_ambient(None, findings)
            else:
                self._ambient_findings = findings
            self.changed.emit()

        if ambient := self._ambient_audio:
            self._session.jobs.submit(
                lambda _: check_room(ambient, voice),
                owner=self,
                on_success=on_success,
                on_error=lambda _: None,  # the take has no voice, so the next one is used
            )
