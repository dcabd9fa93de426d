"""The page that previews a study's results as a PDF."""

from collections import defaultdict
from functools import partial

from PySide6.QtGui import QHideEvent, QImage

from teqa_gui.domain.study_entities import Study, StudyParticipant
from teqa_gui.jobs import JobContext
from teqa_gui.reports.paper import PaperSize
from teqa_gui.services.studies.results import MeasurementCache, render_results_pdf
from teqa_gui.services.studies.service import StudiesService
from teqa_gui.services.studies.stimulus_loader import StimulusLoader
from teqa_gui.ui.common import settings
from teqa_gui.ui.common.deferred_rendering import LazyPage
from teqa_gui.ui.common.notification_bar import NotificationBar
from teqa_gui.ui.common.pdf_preview import PdfPageWidget, render_page_images
from teqa_gui.ui.common.widgets import (
    clear_layout,
    create_button,
    create_hbox,
    create_label,
    create_scroll_area,
    create_vbox,
)
from teqa_gui.ui.studies.file_dialogs import ask_to_export
from teqa_gui.ui.studies.job_progress_bar import JobProgressBar

_PAGE_WIDTH_PIXELS = 1000


class ResultsPage(LazyPage):
    """Renders the study report on a worker. `pdf` holds its bytes, and is empty until then."""

    def __init__(self, service: StudiesService, notification_bar: NotificationBar) -> None:
        super().__init__()
        self._service, self._notification_bar = service, notification_bar
        self._study: Study | None = None
        self._listeners: list[StudyParticipant] = []
        self._measurements: dict[str, MeasurementCache] = defaultdict(dict)
        self.pdf = b""
        self.status_label = create_label(style_class="muted", wrap=True)
        self.job_bar = JobProgressBar(
            service.jobs, lambda error: self.status_label.setText(str(error))
        )
        self._measure_button = create_button(
            "Compare TEQA's measures", partial(self.update_contents, measure=True)
        )
        self._save_button = create_button("Save as PDF…", self._save_pdf, "primary")
        self._page_layout = create_vbox(spacing=12)
        toolbar = create_hbox((self.status_label, 1), self._measure_button, self._save_button)
        scroll_area = create_scroll_area(create_vbox(self._page_layout, None), "Results")
        self.setLayout(create_vbox(toolbar, self.job_bar, (scroll_area, 1), margin=8))
        self.job_bar.changed.connect(self._update_buttons)

    def set_study(self, study: Study | None, listeners: list[StudyParticipant]) -> None:
        """Set the study and its participants, and invalidate the report if either changed."""
        if (study, listeners) != (self._study, self._listeners):
            self._study, self._listeners = study, listeners
            self.job_bar.cancel_job()
            self._show_pages((b"", []))
            self.invalidate_contents()

    def update_contents(self, *, measure: bool = False) -> None:
        """Render the report. If `measure` is true, first compute the measures of rated stimuli."""
        self.status_label.clear()
        self._update_buttons()
        if not self._study:
            return
        loader, listeners = StimulusLoader(self._service.clinic, self._study), self._listeners
        cache = self._measurements[self._study.id]
        paper = PaperSize[settings.PAPER.get_value() or "A4"]
        width = round(_PAGE_WIDTH_PIXELS * self.devicePixelRatio())

        def render_report(context: JobContext) -> tuple[bytes, list[QImage]]:
            pdf = render_results_pdf(loader, listeners, cache, paper, context, measure=measure)
            return pdf, list(render_page_images(pdf, width))

        description = "Measuring the recordings…" if measure else "Working out the results…"
        self.job_bar.start_job(description, render_report, self._show_pages)

    def hideEvent(self, event: QHideEvent) -> None:
        """Invalidate the page after a cancelled or failed job, so that the next show retries it."""
        if not (self.pdf or self.job_bar.is_running):
            self.invalidate_contents()

    def _show_pages(self, rendered: tuple[bytes, list[QImage]]) -> None:
        self.pdf, images = rendered
        clear_layout(self._page_layout)
        for number, image in enumerate(images, 1):
            self._page_layout.addWidget(PdfPageWidget(image, number))
        self._update_buttons()

    def _update_buttons(self) -> None:
        self._measure_button.setEnabled(bool(self._listeners) and not self.job_bar.is_running)
        self._save_button.setEnabled(bool(self.pdf))

    def _save_pdf(self) -> None:
        pdf, file_name = self.pdf, "listening-study.pdf"
        ask_to_export(
            self._service, self._notification_bar, "study results", file_name, lambda: pdf
        )
