"""Immutable copies of issued reports, and the clinic's letterhead."""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass
from enum import StrEnum

from teqa_gui.domain.entities import SignedReport
from teqa_gui.errors import TeqaError
from teqa_gui.formatting import format_long_date

_MAX_DETAILS_LENGTH = 300


class ReportKind(StrEnum):
    """The subject of a report. The values are stored in `SignedReport.kind`."""

    VISIT = "visit"
    PROGRESS = "progress"


@dataclass(frozen=True)
class Letterhead:
    """The clinic's name, contact details and logo. It is falsy if all are empty."""

    name: str = ""
    details: str = ""
    logo: bytes = b""
    """PNG data."""

    def __bool__(self) -> bool:
        return bool(self.name or self.details or self.logo)

    @classmethod
    def from_input(cls, name: str, details: str, logo: bytes) -> Letterhead:
        """Strip the entered text. Raises TeqaError if `details` is too long for a page header."""
        if len(details.strip()) > _MAX_DETAILS_LENGTH:
            raise TeqaError(f"Keep the address and contact to {_MAX_DETAILS_LENGTH} characters.")
        return cls(name.strip(), details.strip(), logo)


NO_LETTERHEAD = Letterhead()


@dataclass(frozen=True)
class SignatureRequest:
    """A report to be signed, whose `pdf` is still empty, and the report that it amends."""

    report: SignedReport
    amended_report: SignedReport | None

    @classmethod
    def from_versions(
        cls, report: SignedReport, versions: Sequence[SignedReport]
    ) -> SignatureRequest:
        """Amend the last signed of `versions`, if any. Raises TeqaError if that lacks a reason."""
        amended = find_last_signed(versions)
        if amended and not report.reason:
            raise TeqaError("This report is already signed. Say why it is being amended.")
        return cls(replace(report, amends=amended.id if amended else None), amended)

    @property
    def statement(self) -> str:
        """The signature line printed on the report."""
        signed = f"Signed by {self.report.signer} on {format_report_time(self.report)}."
        if self.amended_report is None:
            return signed
        return (
            f"{signed} It amends the report of {format_report_time(self.amended_report)}: "
            f"{self.report.reason}"
        )


def find_last_signed(reports: Sequence[SignedReport]) -> SignedReport | None:
    """Return the last of `reports` that has a signer, or None."""
    return next((report for report in reversed(reports) if report.signer), None)


def format_report_time(report: SignedReport) -> str:
    """Return the date and time at which `report` was issued."""
    return f"{format_long_date(report.time)} at {report.time:%H:%M}"
