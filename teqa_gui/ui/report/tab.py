"""The tab with the visit notes and a preview of current and issued reports."""

from copy import replace
from dataclasses import dataclass, field
from functools import partial

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QPlainTextEdit

from teqa_gui.domain.entities import SignedReport
from teqa_gui.domain.signed_reports import (
    ReportKind,
    find_last_signed,
    format_report_time,
)
from teqa_gui.errors import TeqaError
from teqa_gui.formatting import format_short_date
from teqa_gui.reports.paper import PaperSize
from teqa_gui.services.ratings import RatingVisibilityFilter
from teqa_gui.services.reporting import (
    CURRENT_VERSION,
    ReportRequest,
    TrendFilter,
    load_letterhead,
    save_letterhead,
)
from teqa_gui.ui.common import settings
from teqa_gui.ui.common.context import AppContext
from teqa_gui.ui.common.deferred_rendering import LazyPage
from teqa_gui.ui.common.hidden_ratings_banner import HiddenRatingsBanner
from teqa_gui.ui.common.menus import update_tooltip
from teqa_gui.ui.common.pdf_preview import PdfPageWidget, render_page_images
from teqa_gui.ui.common.widgets import (
    EmptyState,
    clear_layout,
    configure_side_panel,
    create_action_button,
    create_combo_box,
    create_frame,
    create_hbox,
    create_label,
    create_scroll_area,
    create_vbox,
    select_item_by_data,
    set_accessible_name,
)
from teqa_gui.ui.report.actions import ReportActions
from teqa_gui.ui.report.letterhead import LetterheadDialog


@dataclass(frozen=True)
class _Preview:
    versions: list[SignedReport] = field(default_factory=list)
    issued: SignedReport | None = None
    images: list[QImage] = field(default_factory=list)
    status: str = "Preparing…"


class ReportTab(LazyPage):
    """Previews a report, with actions to sign, print, save and copy it."""

    activation_requested = Signal()

    def __init__(
        self, context: AppContext, visibility: RatingVisibilityFilter, filter_trends: TrendFilter
    ) -> None:
        super().__init__()
        self._session, self._jobs = context.session, context.jobs
        self._menus, self._visibility, self._filter_trends = (
            context.menus,
            visibility,
            filter_trends,
        )
        self._visit_key: object = None
        self._version_id: str | None = None
        self._stored_notes = ""
        self.page_widgets: list[PdfPageWidget] = []
        self.kind_combo = create_combo_box(
            "Report",
            [("This visit", ReportKind.VISIT.value), ("Progress", ReportKind.PROGRESS.value)],
        )
        self.paper_combo = create_combo_box("Paper", [("A4", "A4"), ("Letter", "LETTER")])
        select_item_by_data(self.paper_combo, settings.get_paper_name())
        self.version_combo = create_combo_box("Version")
        self.version_combo.setSizeAdjustPolicy(
            self.version_combo.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.version_label = create_label(style_class="small", wrap=True)
        self.notes_edit = set_accessible_name(
            QPlainTextEdit(tabChangesFocus=True), "Notes on this visit"
        )
        self.notes_edit.setPlaceholderText("Printed on the visit's report.")
        self.hidden_banner = HiddenRatingsBanner(visibility)
        self._empty_state = EmptyState("file-pdf-box", "", "")
        self._empty_state.title_label.hide()
        self.status_label = self._empty_state.advice_label
        self._create_actions(ReportActions(context, visibility, self._build_request))
        self._build_layout()
        self.kind_combo.activated.connect(lambda: self._select_version(None))
        self.kind_combo.activated.connect(lambda: context.menus.update_actions())
        self.kind_combo.activated.connect(lambda: self._scroll_area.verticalScrollBar().setValue(0))
        self.version_combo.activated.connect(
            lambda: self._select_version(self.version_combo.currentData())
        )
        self.paper_combo.activated.connect(self._on_paper_activated)
        self.notes_edit.textChanged.connect(self._on_notes_changed)
        visibility.revealed.connect(self._on_session_changed)
        context.session.changed.connect(self._on_session_changed)
        context.session.clinic_changed.connect(self._on_session_changed)
        self._on_session_changed()

    def _create_actions(self, actions: ReportActions) -> None:
        add = partial(self._menus.add_action, "File")
        actions.started.connect(self.activation_requested)
        actions.about_to_sign.connect(partial(self._select_version, CURRENT_VERSION))
        actions.signed.connect(lambda report: self._select_version(report.id))
        self.save_action = add(
            "Save the report as PDF…", actions.save_report, key="Ctrl+Shift+S", icon="file-pdf-box"
        )
        self.print_action = add(
            "Print the report…", actions.print_report, key="Ctrl+P", icon="printer-outline"
        )
        self.sign_action = add(
            "Sign the report…",
            actions.sign_report,
            icon="draw-pen",
            is_enabled=lambda state: ReportRequest(state, self._kind).visit_id,
        )
        self.copy_action = add(
            "Copy a note for the health record",
            actions.copy_note,
            key="Ctrl+Shift+C",
            icon="content-copy",
        )
        self.letterhead_action = self._menus.add_action(
            "Clinic",
            "Letterhead…",
            self._edit_letterhead,
            is_enabled=lambda _: self._session.clinic,
        )
        self.save_action.setIconText("Save as PDF…")
        self.print_action.setIconText("Print…")
        self.copy_action.setIconText("Copy note")
        self.letterhead_action.setIconText("Letterhead…")

    def _build_layout(self) -> None:
        self._page_layout = create_vbox()
        self._scroll_area = create_scroll_area(
            create_vbox((self._empty_state, 1), self._page_layout), "Preview"
        )
        controls = create_vbox(
            create_hbox((self.kind_combo, 1), self.paper_combo),
            self.version_combo,
            self.version_label,
            create_hbox(
                create_action_button(self.print_action, "primary"),
                create_action_button(self.save_action),
            ),
            create_hbox(
                create_action_button(self.sign_action), create_action_button(self.copy_action)
            ),
            create_label("Notes on this visit", "strong"),
            (self.notes_edit, 1),
            create_hbox(create_action_button(self.letterhead_action, "quiet"), None),
            margin=10,
        )
        panel = configure_side_panel(create_frame(controls, "card"), 290, 330)
        preview = create_vbox(self.hidden_banner, (self._scroll_area, 1))
        self.setLayout(layout := create_hbox((preview, 2), (panel, 1)))
        layout.setContentsMargins(0, 8, 0, 0)
        self.setTabOrder(self.notes_edit, self._scroll_area)

    def update_contents(self) -> None:
        """Render the preview in the background."""
        width = round(self._scroll_area.viewport().width() * self.devicePixelRatioF())
        request = self._build_request()
        self._jobs.submit(
            lambda _: _render_preview(request, width),
            owner=self,
            replace_key="preview",
            on_success=self._set_preview,
        )

    @property
    def _kind(self) -> ReportKind:
        return ReportKind(self.kind_combo.currentData())

    def _build_request(self) -> ReportRequest:
        state, paper = self._session.state, PaperSize[self.paper_combo.currentData()]
        visits = [state.visit_aggregate] if self._kind is ReportKind.VISIT else state.history
        hidden = self._visibility.list_hidden_ratings(visits)
        return ReportRequest(
            state, self._kind, paper, self._version_id, hidden, self._filter_trends
        )

    def _on_session_changed(self) -> None:
        session, state = self._session, self._session.state
        key = state.repository, state.visit.id, state.repository.clinician_name
        if is_switched := key != self._visit_key:
            self._visit_key, self._version_id = key, None
            self._jobs.cancel_jobs(self)
            self._set_preview(_Preview())
        # Merging the unsaved visit into the open visit appends to its notes.
        if is_switched or (
            state.visit.notes != self._stored_notes and not session.has_unsaved_edits
        ):
            self._stored_notes = state.visit.notes
            if self.notes_edit.toPlainText() != state.visit.notes:
                with QSignalBlocker(self.notes_edit):
                    self.notes_edit.setPlainText(state.visit.notes)
        self._select_version(self._version_id)

    def _select_version(self, version_id: str | None) -> None:
        self._version_id = version_id
        request = self._build_request()
        self.hidden_banner.set_ratings(list(request.hidden_ratings))
        update_tooltip(
            self.sign_action,
            "" if request.visit_id else "Only a saved visit's report can be signed.",
        )
        self.invalidate_contents()

    def _set_preview(self, preview: _Preview) -> None:
        issued, signed = preview.issued, find_last_signed(preview.versions)
        self.version_combo.clear()
        self.version_combo.addItem("As it stands now", CURRENT_VERSION)
        for report in reversed(preview.versions):
            status = (
                "Amended" if report.amends else "Signed" if report.signer else "Issued unsigned"
            )
            self.version_combo.addItem(
                f"{status}, {format_short_date(report.time)} {report.time:%H:%M}", report.id
            )
        select_item_by_data(self.version_combo, issued.id if issued else CURRENT_VERSION)
        self.version_combo.setVisible(bool(preview.versions))
        self.version_label.setText(_describe_version(issued, signed))
        self.version_label.setVisible(bool(self.version_label.text()))
        self.paper_combo.setEnabled(issued is None)
        self.sign_action.setIconText("Amend…" if signed else "Sign…")
        self.status_label.setText(preview.status)
        self._empty_state.setVisible(not preview.images)
        clear_layout(self._page_layout)
        self.page_widgets = [
            PdfPageWidget(image, number) for number, image in enumerate(preview.images, 1)
        ]
        for page in self.page_widgets:
            self._page_layout.addWidget(page)
            page.show()

    def _on_paper_activated(self) -> None:
        settings.PAPER.set_value(self.paper_combo.currentData())
        self.invalidate_contents()

    def _on_notes_changed(self) -> None:
        self._version_id, notes = CURRENT_VERSION, self.notes_edit.toPlainText()
        self._session.schedule_save(replace(self._session.state.visit, notes=notes))

    def _edit_letterhead(self) -> None:
        if clinic := self._session.clinic:
            save = partial(save_letterhead, clinic)
            self._session.submit_storage_job(
                partial(load_letterhead, clinic),
                lambda letterhead: LetterheadDialog(self, self._jobs, save, letterhead).open(),
            )


def _render_preview(request: ReportRequest, width: int) -> _Preview:
    versions = request.list_versions()
    issued = request.find_version(versions)
    try:
        return _Preview(versions, issued, list(render_page_images(request.get_pdf(issued), width)))
    except TeqaError as error:
        return _Preview(versions, issued, status=str(error))


def _describe_version(issued: SignedReport | None, signed: SignedReport | None) -> str:
    if issued is None:
        return "A signed version exists, so this is issued as its amendment." if signed else ""
    origin = f"{issued.signer} signed it" if issued.signer else "it was printed or saved"
    is_superseded = issued.signer and signed and signed.id != issued.id
    suffix = "It has since been amended." if is_superseded else "Later changes are not in it."
    return f"Exactly as {origin} on {format_report_time(issued)}. {suffix}"
