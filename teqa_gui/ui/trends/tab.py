"""The tab that charts a patient's measures and ratings across visits."""

from collections.abc import Iterator

from PySide6.QtCore import Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QButtonGroup, QGridLayout, QStackedLayout

from teqa_gui.domain.trends.milestones import TimeAxis
from teqa_gui.domain.trends.visit_comparison import list_comparable_tasks
from teqa_gui.services.ratings import RatingVisibilityFilter
from teqa_gui.services.session_state import SessionState, VisitRef
from teqa_gui.services.trends import PatientProgress, load_progress
from teqa_gui.ui.common.context import AppContext
from teqa_gui.ui.common.deferred_rendering import IncrementalRunner, LazyPage
from teqa_gui.ui.common.hidden_ratings_banner import HiddenRatingsBanner
from teqa_gui.ui.common.score_inputs import create_toggle_button
from teqa_gui.ui.common.theme import get_theme
from teqa_gui.ui.common.widgets import (
    EmptyState,
    clear_layout,
    configure_side_panel,
    create_frame,
    create_hbox,
    create_label,
    create_scroll_area,
    create_vbox,
)
from teqa_gui.ui.trends.goals_panel import GoalsPanel
from teqa_gui.ui.trends.trend_chart import TrendChart
from teqa_gui.ui.trends.trend_selector import TrendSelector
from teqa_gui.ui.trends.visit_comparison import VisitComparisonView

_TWO_COLUMN_WIDTH = 900
_HELP_TEXT = (
    "The shaded noise band is how far a result can stray from the baseline by chance. Only outside "
    "it is a visit called better or worse. Unless the voice is laryngeal, that verdict needs the "
    "task recorded twice at one visit."
)


class TrendsTab(LazyPage):
    """Trend charts, goals and events, and the comparison of two visits."""

    activation_requested = Signal()

    def __init__(self, context: AppContext, visibility: RatingVisibilityFilter) -> None:
        super().__init__()
        self._session, self._jobs, self._visibility = context.session, context.jobs, visibility
        self._audio_controller = context.audio_controller
        self._owner_key: object = None
        self._progress, self._column_count = PatientProgress(), 2
        self.charts: list[TrendChart] = []
        self.trend_selector = TrendSelector()
        self.goals_panel = GoalsPanel(
            context.session, context.jobs, context.menus, context.notification_bar, visibility
        )
        self.hidden_banner = HiddenRatingsBanner(visibility)
        self.comparison_view: VisitComparisonView | None = None
        self.charts_button = create_toggle_button("Over time", "Show the charts over time")
        self.compare_button = create_toggle_button(
            "Two visits side by side", "Show two visits side by side"
        )
        group = QButtonGroup(self)
        group.addButton(self.charts_button)
        group.addButton(self.compare_button)
        self.charts_button.setChecked(True)
        context.menus.add_action(
            "Patient", "Compare two visits", self._open_comparison, is_enabled=_is_comparable
        )
        self._build_layout()
        self._chart_builder = IncrementalRunner(self)
        self.trend_selector.changed.connect(self._rebuild_charts)
        self.compare_button.toggled.connect(self._update_page)
        get_theme().changed.connect(self._rebuild_charts)
        self._visibility.revealed.connect(self._on_session_changed)
        context.session.changed.connect(self._on_session_changed)
        self.goals_panel.activation_requested.connect(self.activation_requested)
        self._on_session_changed()

    def _build_layout(self) -> None:
        self._grid = QGridLayout()
        self._grid.setSpacing(8)
        self._empty_page = EmptyState(
            "chart-line",
            "No progress to show yet",
            "Each visit saved under a patient adds its results and ratings to these charts.",
        )
        panel = create_frame(
            create_vbox(
                (create_frame(create_vbox(self.trend_selector, margin=4), "card"), 1),
                self.goals_panel,
            )
        )
        help_label = create_label(_HELP_TEXT, "small", wrap=True)
        charts = create_scroll_area(create_vbox((self._grid, 1), help_label), "Charts")
        self._charts_page = create_frame(
            create_hbox((charts, 3), (configure_side_panel(panel, 230, 260), 1))
        )
        self._view_switcher = create_frame(
            create_hbox(self.charts_button, self.compare_button, None, spacing=4)
        )
        self._pages = QStackedLayout()
        self._pages.addWidget(self._empty_page)
        self._pages.addWidget(self._charts_page)
        self.setLayout(
            layout := create_vbox(self._view_switcher, self.hidden_banner, (self._pages, 1))
        )
        layout.setContentsMargins(0, 8, 0, 0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Switch between one and two columns of charts."""
        if self._column_count != (count := 1 if self.width() < _TWO_COLUMN_WIDTH else 2):
            self._column_count = count
            self._rebuild_charts()

    def update_contents(self) -> None:
        """Load the current patient's trends in the background."""
        if (state := self._session.state).patient:
            hidden = self._visibility.list_hidden_ratings(state.history)
            self._jobs.submit(
                lambda _: load_progress(state, hidden),
                owner=self,
                replace_key="progress",
                on_success=self._set_progress,
            )

    def _on_session_changed(self) -> None:
        state = self._session.state
        if self._owner_key != (key := (state.visit.patient_id, state.repository.clinician_name)):
            self._owner_key = key
            self._jobs.cancel_jobs(self)
            self.charts_button.setChecked(True)
            self._set_progress(PatientProgress())
        self._view_switcher.setVisible(is_comparable := _is_comparable(state))
        if not is_comparable:
            self.charts_button.setChecked(True)
        self.hidden_banner.set_ratings(self._visibility.list_hidden_ratings(state.history))
        self.invalidate_contents()

    def _set_progress(self, progress: PatientProgress) -> None:
        previous, self._progress = self._progress, progress
        self.goals_panel.set_items(progress.trends, progress.goals, progress.milestones)
        if (progress.trends, progress.milestones) != (previous.trends, previous.milestones):
            self.trend_selector.set_trends(progress.trends)
            self._rebuild_charts()
        self._update_page()

    def _open_comparison(self) -> None:
        self.activation_requested.emit()
        self.compare_button.setChecked(True)
        self.compare_button.setFocus()

    def _update_page(self) -> None:
        is_comparing = self.compare_button.isChecked()
        if is_comparing and self.comparison_view is None:
            self.comparison_view = VisitComparisonView(
                self._session, self._jobs, self._audio_controller
            )
            self._pages.addWidget(self.comparison_view)
        if self.comparison_view:
            progress = self._progress if is_comparing else PatientProgress()
            self.comparison_view.set_history(progress.history, progress.trends)
        charts_page = self._charts_page if self._progress.trends else self._empty_page
        self._pages.setCurrentWidget((is_comparing and self.comparison_view) or charts_page)

    def _rebuild_charts(self) -> None:
        clear_layout(self._grid)
        self.charts = []
        self._chart_builder.start_steps(self._build_charts(self._progress))

    def _build_charts(self, progress: PatientProgress) -> Iterator[None]:
        for index, trend in enumerate(self.trend_selector.filter_selected(progress.trends)):
            chart = TrendChart(trend)
            chart.visit_selected.connect(self._open_visit)
            self._grid.addWidget(chart, *divmod(index, self._column_count))
            self.charts.append(chart)
            yield
        for chart in self.charts:
            yield from chart.build_plot(TimeAxis.from_trends(progress.trends, progress.milestones))
            yield

    def _open_visit(self, visit_id: str) -> None:
        state = self._session.state
        for aggregate in state.history:
            if aggregate.visit.id == visit_id:
                self._session.open_visit(VisitRef(state.repository, aggregate.visit))


def _is_comparable(state: SessionState) -> bool:
    return bool(state.patient and list_comparable_tasks(state.history))
