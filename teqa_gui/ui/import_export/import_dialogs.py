"""Imports an exported archive, or a directory of recordings, into the clinic."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from teqa_gui.formatting import format_count
from teqa_gui.jobs import JobContext, JobRunner
from teqa_gui.services.import_export.archive_import import (
    ImportConflict,
    ImportResult,
    import_archive,
)
from teqa_gui.services.session import Session
from teqa_gui.services.session_state import SessionState
from teqa_gui.ui.common.dialogs import ask_question
from teqa_gui.ui.common.progress_dialog import ProgressDialog

if TYPE_CHECKING:  # FFmpeg and the measures are too slow to import before the window shows
    from teqa_gui.services.import_export.recording_import import (
        DirectoryScan,
        ImportCandidate,
        RecordingImportResult,
    )

_ABORT_TEXT = "If anything was imported, it stays. Importing again adds only the rest."


def start_archive_import(
    window: QWidget, jobs: JobRunner, session: Session, directory: Path
) -> None:
    """Import the archive in `directory`, then offer to overwrite conflicting records."""
    clinic = session.clinic
    assert clinic  # a lock closes the directory chooser
    dialog = ProgressDialog(window, jobs, "Import an export", _ABORT_TEXT)

    def start_import(overwrite: list[ImportConflict]) -> None:
        job = partial(import_archive, clinic, directory, overwrite=overwrite)
        session.call_when_idle(partial(dialog.start_job, job, show_result))

    def show_result(result: ImportResult) -> None:
        added = ", ".join(format_count(count, noun) for noun, count in result.added_counts.items())
        message = f"Added {added}." if added else "Nothing was added."
        if replaced := result.overwritten_conflicts:
            message += (
                f" Replaced {format_count(len(replaced), 'record')} with the export's version."
            )
        if conflicts := result.unresolved_conflicts:
            message += (
                f" Kept this clinic's own version of {format_count(len(conflicts), 'record')}."
            )
        lines = [
            *(f"Differs: {conflict.description}" for conflict in conflicts),
            *result.warnings,
            *(f"Replaced: {conflict.description}" for conflict in replaced),
        ]
        dialog.show_result(message, lines)
        if conflicts:
            dialog.offer_action("Use the export's instead…", partial(confirm_overwrite, conflicts))

    def confirm_overwrite(conflicts: list[ImportConflict]) -> None:
        count_text = format_count(len(conflicts), "record")
        text = f"This clinic's version of {count_text} may be the newer one, and will be lost."
        ask_question(
            dialog, "Use the export's version?", text, {"Replace": partial(start_import, conflicts)}
        )

    start_import([])


def start_recording_import(
    window: QWidget, jobs: JobRunner, state: SessionState, directory: Path
) -> None:
    """Scan `directory`, preview its recordings, and import them for `state.patient`."""
    clinic, patient, voice = state.repository, state.patient, state.latest_voice
    assert patient
    patient_id = patient.id  # the import may outlive a lock, so it holds only the id
    dialog = ProgressDialog(window, jobs, "Import old recordings", "Nothing was imported.")

    def run_scan(job: JobContext) -> DirectoryScan:
        from teqa_gui.services.import_export.recording_import import scan_directory

        return scan_directory(directory, voice, job)

    def open_preview(scan: DirectoryScan) -> None:
        from teqa_gui.ui.import_export.import_preview_dialog import ImportPreviewDialog

        if not dialog.isVisible():  # hidden by a lock, so the preview must not open
            dialog.show_result("The clinic was locked meanwhile. Choose the folder again.")
            return
        dialog.accept()
        on_accepted = partial(start_import, scan.skip_messages)
        ImportPreviewDialog(window, patient, scan.candidates, on_accepted).open()

    def start_import(skip_messages: list[str], candidates: list[ImportCandidate]) -> None:
        from teqa_gui.services.import_export.recording_import import import_recordings

        def show_result(result: RecordingImportResult) -> None:
            message = f"Added {format_count(result.added_count, 'take')} to the patient's history."
            warnings = [*result.warnings, *skip_messages]
            progress.show_result(message + (" These were left out:" if warnings else ""), warnings)

        progress = ProgressDialog(window, jobs, "Import old recordings", _ABORT_TEXT)
        progress.start_job(partial(import_recordings, clinic, patient_id, candidates), show_result)

    dialog.start_job(run_scan, open_preview)
