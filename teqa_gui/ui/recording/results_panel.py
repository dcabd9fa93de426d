"""The results panel of the recording tab."""

from collections.abc import Callable, Iterator, Sequence
from copy import replace
from functools import partial
from itertools import groupby, pairwise

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QLayout, QProgressBar, QWidget

from teqa_gui.domain.entities import VisitAggregate
from teqa_gui.domain.trends.builder import compare_take_to_baseline
from teqa_gui.domain.trends.trend import BaselineComparison
from teqa_gui.measures.catalogue import get_custom_measures, list_primary_measures, select_measures
from teqa_gui.measures.values import Request, Task, Voice
from teqa_gui.services.analysis import AnalysisService
from teqa_gui.services.session import Session
from teqa_gui.ui.common.deferred_rendering import IncrementalRunner
from teqa_gui.ui.common.fields import EnumComboBox
from teqa_gui.ui.common.menus import MenuRegistry
from teqa_gui.ui.common.theme import set_icon
from teqa_gui.ui.common.widgets import (
    clear_layout,
    configure_side_panel,
    create_button,
    create_frame,
    create_hbox,
    create_label,
    create_scroll_area,
    create_vbox,
    set_accessible_name,
    set_style_class,
)
from teqa_gui.ui.recording.quality_banner import QualityBanner
from teqa_gui.ui.recording.result_row import ResultRow
from teqa_gui.ui.recording.signal_type import SignalTypeSelector

_ROWS_PER_STEP = 3
_MAX_GAUGES, _OVERFLOW_GAUGES = 4, 2


class ResultsPanel(QFrame):
    """Lists the primary measures of the current take, with the others in a collapsible section."""

    def __init__(
        self,
        session: Session,
        service: AnalysisService,
        menus: MenuRegistry,
        on_retake: Callable[[], object],
        harmonics_action: QAction,
        question: QWidget,
    ) -> None:
        super().__init__()
        configure_side_panel(set_style_class(self, "card"), 280, 330)
        self._session, self._analysis = session, service
        self.result_rows: dict[str, ResultRow] = {}
        self._primary_ids: list[str] = []
        self._layout_key: object = None
        self._row_builder = IncrementalRunner(self)
        self._take_id: str | None = None
        self._compared_take_id: str | None = None
        self._compared_history: Sequence[VisitAggregate] = ()

        self.voice_combo = EnumComboBox(Voice, "Voice type")
        self.voice_combo.activated.connect(self._on_voice_activated)
        self.voice_hint_label = create_label(
            "Choose it: the measures depend on it.", "warning", wrap=True
        )
        self.quality_banner = QualityBanner(session, service, menus, on_retake, question)
        self.signal_type_selector = SignalTypeSelector(service, harmonics_action)
        self.status_label = create_label(style_class="small", wrap=True)
        self.cancel_button = create_button("Cancel", service.revert_to_stored, "quiet")
        self.analyze_button = create_button("Analyse", service.analyze_selection, "quiet")
        self.keep_button = create_button("Keep", service.store_selection, "quiet")
        self.keep_button.setToolTip("Use this selection for the take's progress charts and reports")
        self._progress_bar = set_accessible_name(QProgressBar(textVisible=False), "Analysis")
        self._primary_box, self._secondary_box = create_vbox(spacing=0), create_vbox(spacing=0)
        self.caveat_label = create_label(style_class="small", wrap=True)
        self.expand_button = create_button("All measures", self._on_expand_clicked, "quiet")
        self._secondary_frame = create_frame(self._secondary_box)

        status_row = create_hbox(
            (self.status_label, 1),
            self.keep_button,
            self.analyze_button,
            self.cancel_button,
            spacing=0,
        )
        expand_row = create_hbox(self.expand_button, None)
        content = create_vbox(
            self.quality_banner,
            self._primary_box,
            self.signal_type_selector,
            self.caveat_label,
            expand_row,
            self._secondary_frame,
            None,
            spacing=4,
        )
        self.scroll_area = create_scroll_area(content)
        voice_row = create_hbox(create_label("Voice type"), (self.voice_combo, 1))
        header = create_vbox(
            voice_row, self.voice_hint_label, status_row, self._progress_bar, spacing=2
        )
        self.setLayout(create_vbox(header, (self.scroll_area, 1), margin=10, spacing=6))
        self._secondary_frame.hide()
        set_icon(self.expand_button, "chevron-right", "accent")
        service.changed.connect(self._update_results)

    def _on_voice_activated(self) -> None:
        if take := self._session.state.take:
            self._session.save_record(replace(take, voice=self.voice_combo.selected_member))

    def _on_expand_clicked(self) -> None:
        expanded = self._secondary_frame.isHidden()
        self._secondary_frame.setVisible(expanded)
        set_icon(self.expand_button, "chevron-down" if expanded else "chevron-right", "accent")
        self._layout_key = None
        self._update_results()

    def _update_results(self) -> None:
        service = self._analysis
        job, assessment = service.job, service.assessment
        if job is None:
            self._update_changes()
            return
        if job.take.id != self._take_id:  # scroll to the quality banner of the new take
            self._take_id = job.take.id
            self.scroll_area.verticalScrollBar().setValue(0)
        self.voice_combo.select_member(job.take.voice)
        self.voice_hint_label.setVisible(job.take.voice is Voice.UNKNOWN)
        # Wait for an assessment, which guarantees that a worker thread has loaded the catalogue.
        task, voice = job.take.task, job.take.voice
        if assessment and self._layout_key != (key := (task, voice, get_custom_measures())):
            self._layout_key = key
            self._row_builder.start_steps(self._build_rows(task, voice))
        results = assessment.results if assessment else {}
        # Display each sentence once, whether in the quality banner or in an earlier row.
        messages = {finding.message for finding in assessment.findings} if assessment else set()
        for measure_id, result_row in self.result_rows.items():
            result = results.get(measure_id)
            reason = result.reason if result else None
            result_row.set_result(
                result, is_pending=service.is_analyzing, hide_reason=reason in messages
            )
            messages.add(reason or "")
        primary = map(results.get, self._primary_ids)
        caveats = dict.fromkeys(result.caveat for result in primary if result and result.caveat)
        self.caveat_label.setText(" ".join(caveats))
        self.caveat_label.setVisible(bool(caveats))
        self.expand_button.setVisible(bool(self.result_rows))
        self._progress_bar.setVisible(service.is_analyzing)
        total = len(select_measures(job.request)) if assessment else 0
        self._progress_bar.setUpdatesEnabled(False)  # avoid a synchronous repaint of the window
        self._progress_bar.setRange(0, total + 1)
        self._progress_bar.setValue(
            len(job.partial_result.results) + 1 if job.partial_result else 0
        )
        self._progress_bar.setUpdatesEnabled(True)
        self._update_status()
        self._update_changes()

    def _update_changes(self) -> None:
        """Compare with the baseline. Only stored results belong to a trend and can be compared."""
        service, state = self._analysis, self._session.state
        stored = state.visit_aggregate.analyses.get(state.take.id) if state.take else None
        job = service.job
        is_displayed = (
            job and job.should_persist and (job.previous_result or not service.is_analyzing)
        )
        take_id = stored.take_id if stored and is_displayed and len(state.history) > 1 else None
        if take_id != self._compared_take_id:
            self._session.jobs.cancel_jobs(self)
            self._set_changes({})
        elif state.history is self._compared_history:
            return
        self._compared_take_id, self._compared_history = take_id, state.history
        if take_id:
            compute = partial(_get_changes, state.history, take_id, self._primary_ids)
            self._session.jobs.submit(
                lambda _: compute(), owner=self, replace_key="compare", on_success=self._set_changes
            )

    def _set_changes(self, changes: dict[str, BaselineComparison | None]) -> None:
        for measure_id in self._primary_ids:
            self.result_rows[measure_id].set_change(changes.get(measure_id))

    def _update_status(self) -> None:
        service = self._analysis
        job, assessment, working = service.job, service.assessment, service.is_analyzing
        assert job is not None
        selected = job.request.end is not None
        if selected:
            text = f"Selection, {job.request.start:.1f} to {job.request.end:.1f} s"
            self.status_label.setText(text if job.should_persist else f"{text}, not kept")
        else:
            idle_text = "" if assessment or job.error_message else "Not analysed."
            self.status_label.setText("Analysing…" if working else idle_text)
        self.status_label.setVisible(bool(self.status_label.text()))
        self.cancel_button.setVisible(working or not job.should_persist)
        self.cancel_button.setText("Cancel" if working else "Back")
        self.keep_button.setVisible(
            not job.should_persist and not working and not job.error_message
        )
        self.analyze_button.setText("Use whole take" if selected else "Analyse")
        self.analyze_button.setVisible(
            job.should_persist and not working and bool(self.status_label.text())
        )

    def _build_rows(self, task: Task, voice: Voice) -> Iterator[None]:
        """Rebuild the result rows, yielding after every `_ROWS_PER_STEP`."""
        self._session.jobs.cancel_jobs(self)
        self.result_rows, self._primary_ids = {}, []
        clear_layout(self._primary_box)
        clear_layout(self._secondary_box)
        primary = list_primary_measures(task, voice)
        gauged = primary if len(primary) <= _MAX_GAUGES else primary[:_OVERFLOW_GAUGES]
        for measure in primary:
            yield from self._add_row(
                self._primary_box, ResultRow(measure, has_gauge=measure in gauged)
            )
        _set_tab_order(self.quality_banner.override_button, *self.result_rows.values())
        self._primary_ids, self._compared_history = [item.id for item in primary], ()
        secondary = [
            item for item in select_measures(Request(task)) if item.id not in self.result_rows
        ]
        visible = [] if self._secondary_frame.isHidden() else secondary
        for group, measures in groupby(visible, key=lambda measure: measure.group):
            self._secondary_box.addWidget(heading := create_label(group.value, "strong"))
            heading.setContentsMargins(4, 8, 0, 2)
            for measure in measures:
                yield from self._add_row(self._secondary_box, ResultRow(measure))
        _set_tab_order(self.expand_button, *(self.result_rows[item.id] for item in visible))
        self._update_results()

    def _add_row(self, layout: QLayout, result_row: ResultRow) -> Iterator[None]:
        self.result_rows[result_row.measure.id] = result_row
        layout.addWidget(result_row)
        if len(self.result_rows) % _ROWS_PER_STEP == 0:
            self._update_results()
            yield


def _set_tab_order(*widgets: QWidget) -> None:
    """Chain `widgets` in the tab order. By default, Qt puts new widgets last in the window."""
    for before, after in pairwise(widgets):
        QWidget.setTabOrder(before, after)


def _get_changes(
    history: Sequence[VisitAggregate], take_id: str, ids: Sequence[str]
) -> dict[str, BaselineComparison | None]:
    return {
        measure_id: compare_take_to_baseline(history, take_id, measure_id) for measure_id in ids
    }
