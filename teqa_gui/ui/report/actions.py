"""Actions that sign, print or save a report, or copy it as a text note."""

from collections.abc import Callable
from copy import replace
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtPrintSupport import QPrinter
from PySide6.QtWidgets import QLineEdit, QWidget

from teqa_gui.atomic_write import save_file
from teqa_gui.domain.entities import AuditAction, SignedReport
from teqa_gui.domain.signed_reports import find_last_signed, format_report_time
from teqa_gui.errors import TeqaError
from teqa_gui.jobs import Callback, JobRunner
from teqa_gui.services.ratings import RatingVisibilityFilter
from teqa_gui.services.reporting import ReportRequest
from teqa_gui.ui.common.clipboard import get_clipboard
from teqa_gui.ui.common.context import AppContext
from teqa_gui.ui.common.dialogs import FormDialog, ask_for_save_path
from teqa_gui.ui.common.pdf_preview import print_pdf
from teqa_gui.ui.common.printing import ask_for_printer

type RequestGetter = Callable[[], ReportRequest]


@dataclass(frozen=True)
class _RenderedReport:
    request: ReportRequest
    pdf: bytes
    issued: SignedReport | None
    """None for the current report, which has not been stored yet."""


class SignDialog(FormDialog):
    """Signs and stores a report, as an amendment of `original` if that is given."""

    signed = Signal(object)

    def __init__(
        self,
        parent: QWidget,
        jobs: JobRunner,
        get_request: RequestGetter,
        original: SignedReport | None,
    ) -> None:
        request = get_request()
        if original:
            title, confirm_text = "Amend the signed report", "Sign the amendment"
            explanation = (
                f"{original.signer} signed this report on {format_report_time(original)}, and that "
                "version is kept. The current one will be an amendment, "
                f"signed by {request.signer}."
            )
        else:
            title, confirm_text = "Sign the report", "Sign"
            explanation = (
                f"It will be signed by {request.signer}, and kept exactly as it is now. "
                "Any later change is an amendment."
            )
        super().__init__(parent, title, confirm_text, explanation, jobs=jobs)
        # A request holds the patient's records, which a dialog hidden by a lock must not retain.
        self._get_request, self._report_key = get_request, (request.visit_id, request.kind)
        self.reason_edit = self.add_field("Reason", QLineEdit())
        self.form_layout.setRowVisible(self.reason_edit, original is not None)

    def submit_form(self) -> None:
        """Render, sign and store the report, then emit `signed`."""
        request = self._get_request()
        if (request.visit_id, request.kind) != self._report_key:
            raise TeqaError("Another report is now on screen. Cancel, and check it before signing.")
        self.submit_async(partial(request.sign_report, self.reason_edit.text()), self.signed.emit)


class ReportActions(QObject):
    """Issues the report that `get_request` describes, and records exports in the audit log."""

    started = Signal()
    about_to_sign = Signal()
    """Emitted before signing, so that the preview shows the current report."""
    signed = Signal(object)

    def __init__(
        self, context: AppContext, visibility: RatingVisibilityFilter, get_request: RequestGetter
    ) -> None:
        super().__init__(context.window)
        self._window, self._jobs, self._session = context.window, context.jobs, context.session
        self._analysis, self._show_info = (
            context.analysis_service,
            context.notification_bar.show_info,
        )
        self._visibility, self._get_request = visibility, get_request

    def save_report(self) -> None:
        """Ask for a path and save the report as a PDF."""

        def save_to(report: _RenderedReport, path: Path) -> None:
            write = partial(save_file, path, report.pdf)
            self._deliver_report(report, write, AuditAction.EXPORTED, f"saved as {path.name}")

        def ask_for_path(report: _RenderedReport) -> None:
            file_name = f"{report.request.kind}-report.pdf"
            ask_for_save_path(self._window, "Save the report", file_name, partial(save_to, report))

        self._call_with_pdf(ask_for_path)

    def print_report(self) -> None:
        """Ask for a printer and print the report."""

        def print_on(report: _RenderedReport, printer: QPrinter) -> None:
            send = partial(print_pdf, report.pdf, printer)
            self._deliver_report(report, send, AuditAction.PRINTED, "sent to the printer")

        self._call_with_pdf(lambda report: ask_for_printer(self._window, partial(print_on, report)))

    def sign_report(self) -> None:
        """Open the dialog that signs the report or amends its last signed version."""

        def load_last_signed(request: ReportRequest) -> None:
            self._submit_job(lambda: find_last_signed(request.list_versions()), self._ask_to_sign)

        self.started.emit()
        self._call_when_complete(load_last_signed)

    def copy_note(self) -> None:
        """Copy a text summary of the visit to the clipboard."""

        def compose_note(request: ReportRequest) -> None:
            # The note gives baselines from earlier visits, so it is blinded across the history.
            hidden = self._visibility.list_hidden_ratings(request.state.history)
            request = replace(request, hidden_ratings=hidden)
            self._submit_job(request.compose_note, partial(on_composed, request))

        def on_composed(request: ReportRequest, note: str) -> None:
            if request.state.repository is self._session.state.repository:  # not locked meanwhile
                get_clipboard().copy_text(note)
                self._audit_export(request, AuditAction.EXPORTED, "visit note, to the clipboard")
                self._show_info("The note is copied. Paste it into the health record.")

        self._call_when_complete(compose_note)

    def _submit_job[T](self, function: Callable[[], T], on_success: Callable[[T], object]) -> None:
        self._jobs.submit(lambda _: function(), owner=self, on_success=on_success)

    def _call_when_complete(self, callback: Callable[[ReportRequest], object]) -> None:
        """Call `callback` once all edits are saved. Refuse while an analysis is pending."""

        def on_idle() -> None:
            if self._analysis.has_pending_jobs:
                self._show_info("The analysis is still running. Try again in a moment.")
            else:
                callback(self._get_request())

        self._session.call_when_idle(on_idle)

    def _call_with_pdf(self, callback: Callable[[_RenderedReport], object]) -> None:
        """Call `callback` with an issued version unchanged, or with the current report.

        If a signed version exists, the current report must first be signed as its amendment.
        """

        def on_versions(request: ReportRequest, versions: list[SignedReport]) -> None:
            if issued := request.find_version(versions):
                load_pdf(request, issued)
            elif original := find_last_signed(versions):
                self._call_when_complete(
                    lambda _: self._ask_to_sign(original).signed.connect(on_signed)
                )
            else:
                self._call_when_complete(load_pdf)

        def on_signed(report: SignedReport) -> None:
            callback(_RenderedReport(self._get_request(), report.pdf, report))

        def load_pdf(request: ReportRequest, issued: SignedReport | None = None) -> None:
            self._submit_job(
                lambda: _RenderedReport(request, request.get_pdf(issued), issued), callback
            )

        self.started.emit()
        request = self._get_request()
        self._submit_job(request.list_versions, partial(on_versions, request))

    def _ask_to_sign(self, original: SignedReport | None) -> SignDialog:
        self.about_to_sign.emit()
        dialog = SignDialog(self._window, self._jobs, self._get_request, original)
        dialog.signed.connect(self.signed)
        dialog.open()
        return dialog

    def _deliver_report(
        self, report: _RenderedReport, deliver: Callback, action: AuditAction, outcome: str
    ) -> None:
        def on_delivered(_: object) -> None:
            self._audit_export(report.request, action, f"{report.request.kind} report")
            if report.issued:
                self._show_info(f"The report of {format_report_time(report.issued)} was {outcome}.")
            else:
                self._show_info(f"The report was {outcome}.")
                self._session.submit_storage_job(partial(report.request.archive_pdf, report.pdf))

        self._submit_job(deliver, on_delivered)

    def _audit_export(self, request: ReportRequest, action: AuditAction, detail: str) -> None:
        patient = request.state.patient
        self._session.append_audit_entry(action, detail, patient.id if patient else None)
