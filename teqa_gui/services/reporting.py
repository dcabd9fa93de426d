"""Loading, rendering, signing and archiving of reports. Everything here blocks: call it in a job.

The PDF modules are imported on first use, because reportlab would delay the window's start-up.
"""

from collections.abc import Callable, Collection, Sequence
from copy import replace
from dataclasses import dataclass

from teqa_gui.domain.entities import Goal, Patient, Rating, SignedReport, Visit
from teqa_gui.domain.signed_reports import (
    NO_LETTERHEAD,
    Letterhead,
    ReportKind,
    SignatureRequest,
    find_last_signed,
)
from teqa_gui.domain.trends.trend import Trend
from teqa_gui.domain.trends.visit_summary import VisitSummary
from teqa_gui.errors import TeqaError
from teqa_gui.reports.paper import PaperSize
from teqa_gui.reports.text_note import format_visit_note
from teqa_gui.services.session_state import SessionState
from teqa_gui.services.trends import load_progress
from teqa_gui.storage.repository import ClinicRepository

type TrendFilter = Callable[[Sequence[Trend]], list[Trend]]

CURRENT_VERSION = "current"
_LETTERHEAD_KEY = "letterhead"


def load_letterhead(repository: ClinicRepository) -> Letterhead:
    """Return the clinic's letterhead, or an empty one."""
    return repository.get_preference(_LETTERHEAD_KEY, NO_LETTERHEAD)


def save_letterhead(repository: ClinicRepository, letterhead: Letterhead) -> None:
    """Store the letterhead of all new reports."""
    repository.set_preference(_LETTERHEAD_KEY, letterhead)


def load_visit_summary(
    repository: ClinicRepository, visit_id: str, hidden_ratings: Collection[Rating] = ()
) -> VisitSummary:
    """Load a visit and the trends up to it, excluding `hidden_ratings`."""
    patient = repository.get_record(Patient, repository.get_record(Visit, visit_id).patient_id)
    history = repository.load_patient_history(patient.id)
    goals = repository.list_children(Goal, patient.id)
    return VisitSummary.from_history(patient, history, visit_id, goals, hidden_ratings)


def render_visit_report(
    repository: ClinicRepository,
    visit_id: str,
    *,
    paper: PaperSize = PaperSize.A4,
    hidden_ratings: Collection[Rating] = (),
    signature: SignatureRequest | None = None,
) -> bytes:
    """Load a visit and render its PDF report."""
    from teqa_gui.reports.visit_report import render_visit_summary

    summary = load_visit_summary(repository, visit_id, hidden_ratings)
    letterhead = load_letterhead(repository)
    return render_visit_summary(summary, repository.load_recording, paper, letterhead, signature)


@dataclass(frozen=True)
class ReportRequest:
    """A report on the visit or the patient in `state`, and the operations that issue it."""

    state: SessionState
    kind: ReportKind = ReportKind.VISIT
    paper: PaperSize = PaperSize.A4
    version_id: str | None = None
    """An issued report's id, `CURRENT_VERSION`, or None for the last signed version, if any."""
    hidden_ratings: Sequence[Rating] = ()
    """Colleagues' ratings to exclude, in all of the patient's visits that the report covers."""
    filter_trends: TrendFilter = list

    @property
    def visit_id(self) -> str | None:
        """The id of the saved visit under which the issued report is stored, if there is one."""
        state = self.state
        if state.patient and state.visit_aggregate in state.history:
            return state.visit.id
        has_fallback = state.patient and state.history and self.kind is ReportKind.PROGRESS
        return state.history[-1].visit.id if has_fallback else None

    @property
    def signer(self) -> str:
        """The name of the signed-in clinician."""
        return self.state.repository.clinician_name

    def list_versions(self) -> list[SignedReport]:
        """Return the issued versions of this report, oldest first."""
        visit_id, repository = self.visit_id, self.state.repository
        reports = repository.list_children(SignedReport, visit_id) if visit_id else []
        return [report for report in reports if report.kind == self.kind]

    def find_version(self, versions: Sequence[SignedReport]) -> SignedReport | None:
        """Return the requested item of `versions`, or None for the current, unissued report."""
        if self.version_id is None:
            return find_last_signed(versions)
        return next((report for report in versions if report.id == self.version_id), None)

    def get_pdf(self, issued: SignedReport | None) -> bytes:
        """Return the stored PDF of `issued`, or render the current report if it is None.

        Raises `TeqaError` if ratings are hidden and the clinician did not sign `issued`.
        """
        if issued and self.hidden_ratings and issued.signer != self.signer:
            raise TeqaError("This report may hold colleagues' ratings, so it is not shown yet.")
        return issued.pdf if issued else self._render_pdf()

    def sign_report(self, reason: str = "") -> SignedReport:
        """Render, sign and store the report. An amendment of a signed one needs a `reason`."""
        if not (visit_id := self.visit_id):
            raise TeqaError("Only a saved visit's report can be signed.")
        unsigned = SignedReport(visit_id, self.kind.value, self.signer, b"", reason=reason.strip())
        signature = SignatureRequest.from_versions(unsigned, self.list_versions())
        report = replace(signature.report, pdf=self._render_pdf(signature))
        self.state.repository.save_records(report)
        return report

    def archive_pdf(self, pdf: bytes) -> None:
        """Store a printed or saved `pdf` of a saved visit, unless an identical one is stored."""
        if self.visit_id and all(report.pdf != pdf for report in self.list_versions()):
            self.state.repository.save_records(
                SignedReport(self.visit_id, self.kind.value, "", pdf)
            )

    def compose_note(self) -> str:
        """Return a plain-text summary of the visit for the health record."""
        repository, visit_id = self.state.repository, self._require_open_visit_id()
        return format_visit_note(load_visit_summary(repository, visit_id, self.hidden_ratings))

    def _require_open_visit_id(self) -> str:
        if self.state.visit_aggregate not in self.state.history:
            raise TeqaError("There is nothing to report yet. Record or rate this visit first.")
        return self.state.visit.id

    def _render_pdf(self, signature: SignatureRequest | None = None) -> bytes:
        from teqa_gui.reports.progress_report import render_progress_report

        state, hidden = self.state, self.hidden_ratings
        if self.kind is ReportKind.VISIT:
            return render_visit_report(
                state.repository,
                self._require_open_visit_id(),
                paper=self.paper,
                hidden_ratings=hidden,
                signature=signature,
            )
        if not state.patient:
            raise TeqaError("Progress is reported once a visit is saved under a patient.")
        progress = load_progress(state, hidden)
        return render_progress_report(
            state.patient,
            self.filter_trends(progress.trends),
            paper=self.paper,
            milestones=progress.milestones,
            letterhead=load_letterhead(state.repository),
            hidden_rating_count=len(hidden),
            signature_request=signature,
        )
