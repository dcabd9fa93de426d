"""The Studies window: a list of studies beside the study, results and models pages."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QDialog, QStackedWidget, QTabWidget, QWidget

from teqa_gui.domain.study_entities import Study, StudyParticipant
from teqa_gui.formatting import format_count, join_with_separator
from teqa_gui.services.studies.listening_test import ListeningTest
from teqa_gui.services.studies.service import StudiesOverview, StudiesService
from teqa_gui.services.studies.stimulus_loader import StimulusLoader
from teqa_gui.ui.common.context import AppContext
from teqa_gui.ui.common.lists import RecordList
from teqa_gui.ui.common.notification_bar import NotificationBar
from teqa_gui.ui.common.widgets import (
    EmptyState,
    configure_side_panel,
    create_button,
    create_frame,
    create_hbox,
    create_label,
    create_vbox,
    resize_within_parent,
    set_accessible_name,
)
from teqa_gui.ui.studies.listening_test_window import RatingWindow, TranscriptionWindow
from teqa_gui.ui.studies.models_page import ModelsPage
from teqa_gui.ui.studies.new_study_dialog import NewStudyDialog
from teqa_gui.ui.studies.results_page import ResultsPage
from teqa_gui.ui.studies.study_page import StudyPage


class StudiesWindow(QWidget):
    """A top-level window that hides and discards its data whenever the clinic locks."""

    def __init__(self, context: AppContext, lock_clinic: Callable[[], object]) -> None:
        super().__init__(context.window, Qt.WindowType.Window)
        self.setWindowTitle("TEQA: studies")
        self._context, self._lock_clinic = context, lock_clinic
        self._overview, self._selected_id = StudiesOverview(), ""
        self._show_on_unlock = False
        """Whether the window is hidden only until the clinic is unlocked."""
        self.test_window: RatingWindow | TranscriptionWindow | None = None
        self.notification_bar = NotificationBar()
        self._service = StudiesService(context.session, self.notification_bar.show_error)
        self.study_list: RecordList[Study] = RecordList("Studies")
        self.study_page = StudyPage(self._service, self.notification_bar, self._start_test)
        self.results_page = ResultsPage(self._service, self.notification_bar)
        self.models_page = ModelsPage(self._service, self.notification_bar)
        advice = "Let a panel rate recordings from this clinic or from a folder."
        self._study_stack = QStackedWidget()
        first_button = create_button("New study…", self._create_study, "primary")
        empty_state = EmptyState("headphones", "No studies yet", advice, first_button)
        self._study_stack.addWidget(empty_state)
        self._study_stack.addWidget(self.study_page)
        self.tabs = set_accessible_name(QTabWidget(), "Steps of a study")
        self.tabs.addTab(self._study_stack, "Listening study")
        self.tabs.addTab(self.results_page, "Results")
        self.tabs.addTab(self.models_page, "Fit a model")
        new_button = create_button("New study…", self._create_study)
        sidebar = create_frame(
            create_vbox(create_label("Studies", "heading"), self.study_list, new_button, margin=12),
            "sidebar",
        )
        configure_side_panel(sidebar, 190, 236)
        content = create_vbox(self.notification_bar, (self.tabs, 1), margin=12)
        self.setLayout(create_hbox((sidebar, 1), (content, 4), spacing=0))
        resize_within_parent(self, context.window, 1120, 660)
        self.tabs.setFocus()
        self.study_list.record_selected.connect(lambda study: self._select_study(study.id))
        self._service.loaded.connect(self._set_overview)
        context.session.clinic_changed.connect(self._on_clinic_changed)
        context.session.changed.connect(self._on_session_changed)

    def show_and_activate(self) -> None:
        """Reload the studies, then show, raise and activate the window."""
        self._show_on_unlock = False
        self._service.reload_overview()
        self.show()
        self.raise_()
        self.activateWindow()

    def _on_session_changed(self) -> None:
        """Reload if visible, because a study may have been restored from the trash."""
        if self.isVisible():
            self._service.reload_overview()

    def _set_overview(self, overview: StudiesOverview) -> None:
        self._overview = overview
        self.study_list.set_rows(
            [(study, study.name, _format_counts(study, overview)) for study in overview.studies]
        )
        self._select_study(self._selected_id)

    def _select_study(self, study_id: str) -> None:
        self._selected_id, studies = study_id, self._overview.studies
        study = next(
            (entry for entry in studies if entry.id == study_id), studies[-1] if studies else None
        )
        listeners = self._overview.listeners[study.id] if study else []
        self.study_list.select_record(study)
        self._study_stack.setCurrentIndex(bool(study))
        self.tabs.setTabEnabled(self.tabs.indexOf(self.results_page), bool(study))
        self.study_page.set_study(study, listeners)
        self.results_page.set_study(study, listeners)
        self.models_page.set_models(self._overview.models, studies, study)

    def _create_study(self) -> None:
        def on_created(study: Study) -> None:
            self._selected_id = study.id
            self.tabs.setCurrentIndex(0)
            self._service.reload_overview()

        NewStudyDialog(self, self._service, on_created).open()

    def _start_test(self, study: Study, listener: StudyParticipant) -> None:
        """Open the listening test and hide every other window of the application."""
        context, clinic = self._context, self._context.session.clinic
        dialogs = (item for item in QApplication.topLevelWidgets() if isinstance(item, QDialog))
        if context.audio_controller.capture or any(dialog.isVisible() for dialog in dialogs):
            self.notification_bar.show_error(
                "First finish what is open or recording in TEQA's main window."
            )
        elif clinic and not self.test_window:
            test = ListeningTest(context.session, StimulusLoader(clinic, study), listener)
            window_class = TranscriptionWindow if study.is_transcription else RatingWindow
            self.test_window = window_class(test, context.audio_controller)
            self.test_window.closed.connect(self._on_test_closed)
            self.test_window.show_instead_of(context.window)
            self._show_on_unlock = True
            self.hide()

    def _on_test_closed(self) -> None:
        """Lock the clinic before showing any window. An in-memory clinic has no lock."""
        context, test_window, self.test_window = self._context, self.test_window, None
        if (clinic := context.session.clinic) and clinic.directory:
            self._lock_clinic()
        if test_window:
            test_window.return_to(context.window)
        self._on_clinic_changed()

    def _on_clinic_changed(self) -> None:
        if self._context.session.clinic:
            if self._show_on_unlock and not self.test_window:
                self.show_and_activate()
            return
        self._show_on_unlock |= self.isVisible()
        self.hide()
        self.notification_bar.dismiss_message()
        for page in (self.study_page, self.results_page, self.models_page):
            if page.job_bar.is_running:
                page.job_bar.cancel_job()
                self.notification_bar.show_error(
                    "Some work was stopped when the records were locked."
                )
        self._set_overview(StudiesOverview())
        if self.test_window:
            self.test_window.close()


def _format_counts(study: Study, overview: StudiesOverview) -> str:
    listeners = overview.listeners[study.id]
    return join_with_separator(
        format_count(len(study.samples), "sample"), format_count(len(listeners), "listener")
    )
