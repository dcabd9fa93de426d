"""The main window, which builds and connects the features and prevents data loss on close."""

from functools import cached_property, partial
from pathlib import Path

from PySide6.QtGui import QActionGroup, QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QTabWidget

from teqa_gui.jobs import Callback
from teqa_gui.services.backups import BackupScheduler
from teqa_gui.services.ratings import RatingVisibilityFilter
from teqa_gui.ui.about import show_about_dialog
from teqa_gui.ui.clinic.lock_controller import LockController
from teqa_gui.ui.common import settings
from teqa_gui.ui.common.clipboard import get_clipboard
from teqa_gui.ui.common.context import AppContext
from teqa_gui.ui.common.dialogs import ask_question
from teqa_gui.ui.common.player import PlaybackController
from teqa_gui.ui.common.theme import APPEARANCES, get_theme
from teqa_gui.ui.common.widgets import create_frame, create_hbox, create_vbox, set_accessible_name
from teqa_gui.ui.import_export.actions import ImportExportActions
from teqa_gui.ui.overflow_area import OverflowArea
from teqa_gui.ui.patients.actions import PatientActions
from teqa_gui.ui.patients.header import PatientHeader
from teqa_gui.ui.patients.sidebar import Sidebar
from teqa_gui.ui.ratings.tab import RatingsTab
from teqa_gui.ui.recording.tab import RecordingTab
from teqa_gui.ui.report.tab import ReportTab
from teqa_gui.ui.rhyme.launcher import RhymeTestLauncher
from teqa_gui.ui.studies.launcher import StudiesLauncher
from teqa_gui.ui.trends.tab import TrendsTab


class MainWindow(QMainWindow):
    """`clinic_directory` is None if the session will be given an in-memory clinic."""

    def __init__(self, clinic_directory: Path | None) -> None:
        with get_theme().suspend_style_sheet():
            super().__init__()
            self._build_features(clinic_directory)
        self.resize(1366, 720)
        self.recording_tab.record_button.setFocus()

    def _build_features(self, clinic_directory: Path | None) -> None:
        self.setWindowTitle("TEQA")
        self.setAcceptDrops(True)
        self._is_close_confirmed = False
        self._clipboard = get_clipboard()
        self.context = context = AppContext.from_window(
            self, lambda callback: self.lock_controller.require_unlocked(callback)
        )
        self.backups = BackupScheduler(
            context.session, lambda: bool(context.audio_controller.capture)
        )
        self.lock_controller = locks = LockController(context, clinic_directory, self.backups)
        self.studies_launcher = StudiesLauncher(context, locks.lock_clinic)
        context.menus["Clinic"].addSeparator()
        self.player = PlaybackController(context)
        self._rating_visibility = RatingVisibilityFilter(context.session)
        self.recording_tab = RecordingTab(context, self.player)
        self.rhyme_launcher = RhymeTestLauncher(context, locks.lock_clinic)
        self.patient_actions = PatientActions(context, self.backups)
        self.import_export_actions = ImportExportActions(context)
        self._ratings_page = create_frame(create_vbox())
        with context.menus.insert_above("Patient", self.patient_actions.add_visit_action):
            self.trends_tab = TrendsTab(context, self._rating_visibility)
        with context.menus.insert_above("File", self.import_export_actions.export_action):
            self.report_tab = ReportTab(
                context, self._rating_visibility, self.trends_tab.trend_selector.filter_selected
            )
        with context.menus.insert_above("Patient", self.patient_actions.edit_patient_action):
            self.sidebar = Sidebar(
                context,
                self.patient_actions,
                locks.unlock_action,
                locks.lock_action,
                locks.backup_status.button,
            )
        self.header = PatientHeader(context, self.patient_actions)
        self.tabs = set_accessible_name(QTabWidget(), "Steps of the visit")
        self._add_tabs()
        self._add_window_actions()

        main_layout = create_vbox(self.header, context.notification_bar, (self.tabs, 1), spacing=4)
        main_layout.setContentsMargins(14, 8, 14, 10)
        columns = create_hbox((self.sidebar, 1), (main_layout, 4), spacing=0)
        self.setCentralWidget(OverflowArea(columns))

    @cached_property
    def ratings_tab(self) -> RatingsTab:
        """The score sheet, built on first access because its many widgets would delay startup."""
        tab = RatingsTab(self.context, self._rating_visibility, self.player)
        self._ratings_page.layout().addWidget(tab)  # type: ignore[union-attr]
        return tab

    def _build_ratings_tab_if_current(self) -> None:
        if self.tabs.currentWidget() is self._ratings_page:
            self.ratings_tab.show()
            if self._ratings_page.hasFocus():  # it received the focus while it was empty
                self.ratings_tab.setFocus()

    def _add_tabs(self) -> None:
        self.context.menus["View"].addSeparator()
        tabs = {
            "Record and analyse": self.recording_tab,
            "Score sheet": self._ratings_page,
            "Progress": self.trends_tab,
            "Report": self.report_tab,
        }
        for number, (title, tab) in enumerate(tabs.items(), 1):
            self.tabs.addTab(tab, title)
            show_tab = partial(self.tabs.setCurrentWidget, tab)
            self.context.menus.add_action("View", title, show_tab, key=f"Ctrl+{number}")
            if hasattr(tab, "activation_requested"):
                tab.activation_requested.connect(show_tab)
        self.tabs.currentChanged.connect(self._build_ratings_tab_if_current)
        self.tabs.currentChanged.connect(self._clear_reveal_focus)
        self.trends_tab.trend_selector.changed.connect(self.report_tab.invalidate_contents)
        self.recording_tab.guided_page.controller.finished.connect(self._prompt_for_ratings)
        for signal in (self.tabs.currentChanged, self.recording_tab.page_changed):
            signal.connect(self._update_sidebar_visibility)

    def _update_sidebar_visibility(self) -> None:
        """Hide other patients' names while a patient-facing page is displayed."""
        tab = self.recording_tab
        self.sidebar.setVisible(not (self.tabs.currentWidget() is tab and tab.is_patient_facing))

    def _clear_reveal_focus(self) -> None:
        """Prevent an accidental key press from revealing colleagues' ratings after a tab change."""
        tabs = self.trends_tab, self.report_tab
        if any(tab.hidden_banner.reveal_button.hasFocus() for tab in tabs):
            self.tabs.setFocus()

    def _prompt_for_ratings(self) -> None:
        self.tabs.setCurrentWidget(self._ratings_page)
        self.ratings_tab.open_last_form()
        self.ratings_tab.setFocus()
        show_report = partial(self.tabs.setCurrentWidget, self.report_tab)
        self.context.notification_bar.show_prompt(
            "Rate the voice, and then go on.", ("Go to the report", show_report)
        )

    def _add_window_actions(self) -> None:
        menus = self.context.menus
        menus.add_action(
            "View", "Go to the message", self.context.notification_bar.take_focus, key="F6"
        )
        menus["View"].addSeparator()
        appearances, group = menus["View"].addMenu("Appearance"), QActionGroup(self)
        for appearance, name in APPEARANCES.items():
            action = appearances.addAction(name, partial(get_theme().set_appearance, appearance))
            group.addAction(action).setCheckable(True)
            action.setChecked(appearance == settings.APPEARANCE.get_value())
        toolbar = self.recording_tab.plot_toolbar
        menus["View"].insertSeparator(toolbar.zoom_actions[0])
        for first_action in (toolbar.analyze_action, toolbar.sentence_actions.menu.menuAction()):
            menus["Take"].insertSeparator(first_action)
        menus["File"].addSeparator()
        menus.add_action("File", "Quit", self.close, key="Ctrl+Q")
        menus.add_action("Help", "About TEQA", partial(show_about_dialog, self))

    def open_files(self, paths: list[Path]) -> None:
        """Import audio files as takes of the open visit."""
        self.recording_tab.activation_requested.emit()
        self.recording_tab.import_files(paths)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _list_dropped_files(event) and not self.context.audio_controller.capture:
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.open_files(_list_dropped_files(event))

    def closeEvent(self, event: QCloseEvent) -> None:
        session = self.context.session
        self.context.audio_controller.stop_stream()
        has_unsaved_work = session.is_busy or session.has_unsaved_edits or session.has_unsaved_visit
        has_hidden_dialogs = self.lock_controller.window_states.has_hidden_dialogs
        if (has_unsaved_work or has_hidden_dialogs) and not self._is_close_confirmed:
            event.ignore()
            session.call_when_idle(self._confirm_close)
            return
        self._clipboard.clear_copied_text()
        self.context.audio_controller.close()
        self.context.analysis_service.close()
        session.close()
        self.context.jobs.shutdown()

    def _confirm_close(self) -> None:
        session = self.context.session
        answers: dict[str, Callback]
        if session.has_unsaved_visit:
            text = "Its takes, ratings and notes will be lost unless it is saved under a patient."
            answers = {
                "Save visit…": self._save_unsaved_visit,
                "Close without saving": self.force_close,
            }
            ask_question(self, "This visit is not saved", text, answers)
        elif session.has_unsaved_edits:
            text = "Your last changes could not be written to the disk."
            answers = {"Try again": self.close, "Close without them": self.force_close}
            ask_question(self, "Some changes are not saved", text, answers)
        elif self.lock_controller.window_states.has_hidden_dialogs:
            text = "A form was open when the records locked. What was typed there is not saved."
            unlock = partial(self.context.require_unlocked, None)
            answers = {"Unlock…": unlock, "Close without it": self.force_close}
            ask_question(self, "Something is unfinished", text, answers)
        else:
            self.force_close()

    def _save_unsaved_visit(self) -> None:
        session = self.context.session
        session.open_visit(session.unsaved_visit)
        session.call_when_idle(self.patient_actions.save_visit_action.trigger)

    def force_close(self) -> None:
        """Close without prompting about unsaved work."""
        self._is_close_confirmed = True
        self.close()


def _list_dropped_files(event: QDropEvent) -> list[Path]:
    return [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
