"""The tab for recording or opening a take and viewing its plots and results."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QStackedWidget, QWidget

from teqa_gui.audio.files import AUDIO_SUFFIXES
from teqa_gui.errors import TeqaError
from teqa_gui.measures.values import Task
from teqa_gui.services.analysis_queue import AnalysisJob, AnalysisState
from teqa_gui.services.recording import RecordingService
from teqa_gui.services.segment_editing import SegmentEditor
from teqa_gui.ui.common.context import AppContext
from teqa_gui.ui.common.deferred_rendering import IncrementalRunner
from teqa_gui.ui.common.dialogs import ask_for_files
from teqa_gui.ui.common.fields import EnumComboBox
from teqa_gui.ui.common.menus import update_tooltip
from teqa_gui.ui.common.player import PlaybackController
from teqa_gui.ui.common.prompt_view import PromptView
from teqa_gui.ui.common.theme import set_icon
from teqa_gui.ui.common.widgets import (
    EmptyState,
    create_action_button,
    create_button,
    create_frame,
    create_hbox,
    create_label,
    create_vbox,
)
from teqa_gui.ui.recording.channel_button import create_channel_button
from teqa_gui.ui.recording.guided_visit.controller import GuidedVisitController
from teqa_gui.ui.recording.guided_visit.page import GuidedVisitPage
from teqa_gui.ui.recording.microphone_selector import MicrophoneSelector
from teqa_gui.ui.recording.plot_toolbar import PlotToolbar
from teqa_gui.ui.recording.practice.page import PracticePage
from teqa_gui.ui.recording.pursuit_dialog import PursuitDialog
from teqa_gui.ui.recording.results_panel import ResultsPanel
from teqa_gui.ui.recording.segments.actions import SegmentActions
from teqa_gui.ui.recording.segments.overlay import SegmentOverlay
from teqa_gui.ui.recording.segments.question import SegmentQuestion
from teqa_gui.ui.recording.timeline import Timeline
from teqa_gui.ui.recording.voice_enrollment import VoiceEnrollmentDialog

_PRERENDER_MILLISECONDS = 1500


class RecordingTab(QWidget):
    """Switches between the empty, prompt, analysis, guided-visit and practice pages."""

    activation_requested = Signal()
    """Emitted when the tab should be brought to the front."""
    page_changed = Signal()

    def __init__(self, context: AppContext, player: PlaybackController) -> None:
        super().__init__()
        self._context, self._player = context, player
        session, analysis, menus = context.session, context.analysis_service, context.menus
        audio, notifications = context.audio_controller, context.notification_bar
        self._job: AnalysisJob | None = None
        self._annotation_runner = IncrementalRunner(self)
        self._page_runner = IncrementalRunner(self)
        self._service = service = RecordingService(session, analysis, notifications.show_error)
        audio.capture_finished.connect(service.finish_take)
        self._guide = GuidedVisitController(session, analysis, service, audio, notifications)
        self.guided_page = GuidedVisitPage(self._guide, audio)
        self.practice_page = PracticePage(session, audio)
        self._add_actions()
        self.task_combo = EnumComboBox(Task, "Task")
        self.task_combo.setToolTip("What the patient says in the next take that you record or open")
        self.record_button = create_action_button(self.record_action, "primary")
        self.record_button.setMinimumWidth(96)

        self.timeline = Timeline(context.jobs)
        analysis.changed.connect(self._on_analysis_changed)  # first, to clear the plots
        self.plot_toolbar = PlotToolbar(self.timeline, player, analysis, menus, notifications)
        editor = SegmentEditor(analysis)
        self.segment_actions = SegmentActions(editor, self.timeline, menus, notifications)
        self.segment_overlay = SegmentOverlay(editor, self.timeline, self.segment_actions)
        self.segment_question = SegmentQuestion(
            editor, analysis, service, self.segment_actions, player
        )
        menus.add_action(
            "Take",
            "Hear a simplified copy…",
            lambda: self._pursuit_dialog.open(),
            is_enabled=lambda _: analysis.job and not audio.capture,
        )
        self.results_panel = ResultsPanel(
            session,
            analysis,
            menus,
            self._record_again,
            self.plot_toolbar.harmonics_action,
            self.segment_question,
        )
        self.channel_button = create_channel_button(session, service)
        self.results_panel.quality_banner.insert_button(self.channel_button)
        self.prompt_view = PromptView(audio)
        self._empty_page = EmptyState(
            "waveform",
            "No recording in this visit yet",
            "Guided visit takes you through each task. Or press Record, or open or drop a file.",
        )
        plots = create_frame(
            create_vbox(self.plot_toolbar, (self.timeline, 1), margin=8, spacing=2), "card"
        )
        self._analysis_page = create_frame(create_hbox((plots, 2), (self.results_panel, 1)))
        self._pages = QStackedWidget()
        for page in (
            self._empty_page,
            self.prompt_view,
            self._analysis_page,
            self.guided_page,
            self.practice_page,
        ):
            self._pages.addWidget(page)
        mode_buttons = map(create_action_button, (self.guided_action, self.practice_action))
        self._main_toolbar = create_frame(
            create_hbox(
                self.record_button,
                create_action_button(self.open_action),
                self.task_combo,
                None,
                *mode_buttons,
            )
        )
        self._mode_label = create_label(style_class="heading")
        self.back_button = create_button("Back to the takes", self._leave_mode)
        self._mode_toolbar = create_frame(create_hbox(self._mode_label, None, self.back_button))
        self._pages.currentChanged.connect(self.page_changed)
        toolbar = create_hbox(
            (self._main_toolbar, 1), (self._mode_toolbar, 1), MicrophoneSelector(audio, menus)
        )
        self.setLayout(layout := create_vbox(toolbar, (self._pages, 1)))
        layout.setContentsMargins(0, 8, 0, 0)

        # The first render of the page is the slowest, so do it ahead of time while idle.
        QTimer.singleShot(_PRERENDER_MILLISECONDS, self, self._analysis_page.grab)
        shortcut = QShortcut(Qt.Key.Key_Space, self.timeline, player.play_action.trigger)
        shortcut.setContext(Qt.ShortcutContext.WidgetShortcut)
        self.timeline.word_bar.playback_requested.connect(player.play_interval)
        player.position_changed.connect(partial(self.timeline.move_cursor, autoscroll=True))
        for signal in (audio.state_changed, self._guide.changed, self.practice_page.changed):
            signal.connect(self._update_controls)
        self._update_controls()

    @property
    def selected_task(self) -> Task:
        """The task of the next take."""
        return self.task_combo.selected_member

    @property
    def is_patient_facing(self) -> bool:
        """Whether the current page is the guided visit or the practice view."""
        return self._pages.currentWidget() in (self.guided_page, self.practice_page)

    @property
    def _is_recording(self) -> bool:
        return bool(self._context.audio_controller.capture) and not self.practice_page.is_open

    @cached_property
    def _pursuit_dialog(self) -> PursuitDialog:
        context = self._context
        services = context.jobs, context.analysis_service, context.audio_controller, self._player
        return PursuitDialog(context.window, *services)

    def import_files(self, paths: Sequence[Path]) -> None:
        """Add audio files to the open visit, as takes of the selected task."""
        self._context.notification_bar.dismiss_message()
        self._service.import_files(self.selected_task, paths)

    def _add_actions(self) -> None:
        add, guide, practice = self._context.menus.add_action, self._guide, self.practice_page
        self.record_action = add(
            "Take",
            "Record",
            self._toggle_recording,
            key="Ctrl+R",
            is_enabled=lambda _: not practice.is_open,
        )
        self.open_action = add(
            "File",
            "Open a recording…",
            self._ask_for_files,
            key="Ctrl+O",
            icon="folder-open-outline",
            is_enabled=lambda _: not (self._is_recording or practice.is_open or guide.is_active),
        )
        self.open_action.setIconText("Open")
        self.guided_action = add(
            "Take",
            "Guided visit",
            self._start_guided_visit,
            key="Ctrl+G",
            icon="format-list-checks",
            is_enabled=lambda _: not (self._is_recording or guide.is_active),
        )
        self.practice_action = add(
            "Take",
            "Practice view",
            self._open_practice,
            key="Ctrl+T",
            icon="target",
            is_enabled=lambda _: not (self._is_recording or practice.is_open),
        )
        add(
            "Clinic",
            "Enrol my voice…",
            partial(self._context.require_unlocked, self._enroll_voice),
            is_enabled=lambda _: not self._context.audio_controller.capture,
        )

    def _enroll_voice(self) -> None:
        context = self._context
        services = context.session, context.audio_controller, context.notification_bar
        VoiceEnrollmentDialog(context.window, *services).open()

    def _ask_for_files(self) -> None:
        self.activation_requested.emit()
        patterns = " ".join(f"*{suffix} *{suffix.upper()}" for suffix in AUDIO_SUFFIXES)
        name_filter = f"Recordings ({patterns});;All files (*)"
        ask_for_files(self._context.window, "Open a recording", name_filter, self.import_files)

    def _start_guided_visit(self) -> None:
        self.activation_requested.emit()
        self.practice_page.set_open(False)
        self.guided_page.start_or_resume_visit(self._context.session.state.latest_voice)

    def _open_practice(self) -> None:
        self.activation_requested.emit()
        self._leave_mode()
        self.practice_page.set_open(True)

    def _leave_mode(self) -> None:
        self.practice_page.set_open(False)
        self._guide.set_paused(True)
        self.record_button.setFocus()

    def _toggle_recording(self) -> None:
        if self._guide.is_active:
            self.activation_requested.emit()
            self._guide.advance_step()
        elif self._context.audio_controller.capture:
            self._context.audio_controller.finish_capture()
        else:
            self.activation_requested.emit()
            self.prompt_view.set_prompt(self.selected_task.spec.prompt)
            if capture := self._context.audio_controller.request_capture():
                self._service.start_take(capture, self.selected_task)
            self.record_button.setFocus()

    def _record_again(self) -> None:
        if self._job:
            self.task_combo.select_member(self._job.take.task)
            self._toggle_recording()

    def _update_controls(self) -> None:
        audio = self._context.audio_controller
        guide, practicing = self._guide, self.practice_page.is_open
        mode = self.practice_page if practicing else self.guided_page if guide.is_active else None
        recording = self._is_recording
        error = audio.devices.error_message if audio.devices else None
        self.record_action.setText("Stop" if recording else "Record")
        # The action stays enabled without a microphone, and then reports the cause and the fix.
        set_icon(
            self.record_action, "stop" if recording else "microphone-off" if error else "record"
        )
        update_tooltip(self.record_action, error or "")
        self._context.menus.update_actions()
        self.guided_action.setText(
            "Resume guided visit" if guide.is_in_progress else "Guided visit"
        )
        self.guided_action.setIconText("Resume visit" if guide.is_in_progress else "Guided visit")
        self._mode_label.setText("Practice view" if practicing else "Guided visit")
        self._main_toolbar.setVisible(mode is None)
        self._mode_toolbar.setVisible(mode is not None)
        self.task_combo.setEnabled(not recording)
        idle_page = self._analysis_page if self._job else self._empty_page
        self._pages.setCurrentWidget(mode or (self.prompt_view if recording else idle_page))

    def _on_analysis_changed(self) -> None:
        self._annotation_runner.schedule_once(self._update_annotations)
        job, previous = self._context.analysis_service.job, self._job
        if job is not previous:
            self._job = job
            if not (job and previous and job.take.id == previous.take.id):
                self._load_recording(job)
            self._update_pitch(job)
            if job:  # switching pages is slow, so defer it to its own event-loop iteration
                self._page_runner.schedule_once(self._update_controls)
            else:
                self._update_controls()

    def _update_annotations(self) -> None:
        service = self._context.analysis_service
        pending_task = service.job.take.task if service.job and service.is_analyzing else None
        self.timeline.set_assessment(service.assessment, pending_task)

    def _load_recording(self, job: AnalysisJob | None) -> None:
        self._context.jobs.cancel_jobs(self, "load")
        self.timeline.reset_plots(job.take.duration if job else 1.0)
        if job:
            self._context.jobs.submit(
                lambda _: job.load_recording(),
                owner=self,
                replace_key="load",
                on_success=self.timeline.set_recording,
            )

    def _update_pitch(self, job: AnalysisJob | None) -> None:
        """Compute the F0 contour. An unsaved selection keeps the contour of the whole take."""
        if job is None:
            self._context.jobs.cancel_jobs(self, "pitch")
        elif job.should_persist:
            self._context.jobs.submit(
                lambda _: _compute_pitch(job),
                owner=self,
                replace_key="pitch",
                on_success=lambda track: self.timeline.spectrogram_track.set_pitch(*track),
            )


def _compute_pitch(job: AnalysisJob) -> tuple[np.ndarray, np.ndarray]:
    from teqa_gui.domain import pitch_contour  # too slow to import before the window shows

    try:
        if job.state is AnalysisState.IDLE and (stored := job.baseline):
            recording = job.load_recording()
            excerpt = pitch_contour.restore_excerpt(recording, job.request, stored.assessment)
        else:
            excerpt = job.get_excerpt()
    except TeqaError:  # the results panel reports the error
        return np.empty(0), np.empty(0)
    return pitch_contour.compute_pitch_contour(excerpt)
