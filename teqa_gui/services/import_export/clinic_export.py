"""The audited export of one patient or of the whole clinic, for the window and the command line."""

from enum import Enum
from functools import partial
from pathlib import Path

from teqa_gui.domain.entities import AuditAction, Patient
from teqa_gui.domain.signed_reports import NO_LETTERHEAD, Letterhead
from teqa_gui.errors import TeqaError
from teqa_gui.jobs import JobContext
from teqa_gui.reports.paper import PaperSize
from teqa_gui.services.import_export.export_directory import ExportResult
from teqa_gui.services.reporting import load_letterhead
from teqa_gui.services.retry import retry_after_unlock
from teqa_gui.storage.repository import ClinicRepository


class ExportScope(Enum):
    """What an export contains. The values are display text, also written to the audit log."""

    ARCHIVE = "Whole records"
    IDENTIFIED = "Results and ratings, with names"
    DEIDENTIFIED = "Results and ratings, without names"


def export_records(
    clinic: ClinicRepository,
    patient_id: str | None,
    scope: ExportScope,
    parent_directory: Path,
    paper_name: str,
    job: JobContext,
    audit_suffix: str = "",
) -> ExportResult:
    """Export one patient, or all if `patient_id` is None, to a new directory."""
    # The export dialog imports this module, and these are too slow to import on the GUI thread.
    from teqa_gui.services.import_export.archive_export import export_archive
    from teqa_gui.services.import_export.table_export import export_tables

    retry = partial(retry_after_unlock, job, clinic)
    patients, letterhead = retry(partial(_select_records, clinic, patient_id))
    description = scope.value.lower() + ("" if patient_id else ", of every patient") + audit_suffix
    # Audited first, because a crash could leave a partial export behind.
    retry(partial(clinic.append_audit_entry, AuditAction.EXPORTED, description, patient_id))
    arguments = clinic, patients, parent_directory, job
    if scope is ExportScope.ARCHIVE:
        return export_archive(*arguments, paper=PaperSize[paper_name], letterhead=letterhead)
    directory = export_tables(*arguments, include_identifiers=scope is ExportScope.IDENTIFIED)
    return ExportResult(directory, len(patients), [])


def export_clinic(clinic: ClinicRepository, directory: Path, paper_name: str) -> ExportResult:
    """Export every patient for the command line, under `directory`, which is created if needed.

    The clinic's custom models are registered meanwhile, so that their results are included.
    """
    from teqa_gui.services.custom_models import register_models, unregister_models

    _select_records(clinic, None)  # rejects an empty clinic before anything is created
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise TeqaError(f"Cannot create {directory}: {error.strerror}.") from error
    register_models(clinic)
    try:
        return export_records(
            clinic, None, ExportScope.ARCHIVE, directory, paper_name, JobContext(), ", by command"
        )
    finally:
        unregister_models()


def _select_records(
    clinic: ClinicRepository, patient_id: str | None
) -> tuple[list[Patient], Letterhead]:
    """Return one patient, or every patient and the letterhead if `patient_id` is None."""
    if patient_id:
        return [clinic.get_record(Patient, patient_id)], NO_LETTERHEAD
    if not (patients := clinic.list_patients()):
        raise TeqaError("This clinic has no patients yet.")
    return patients, load_letterhead(clinic)
