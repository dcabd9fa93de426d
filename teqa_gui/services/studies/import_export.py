"""Audited import of a study's ratings and scores, and export of its recordings.

Each function returns a summary for the user.
"""

from collections.abc import Sequence
from pathlib import Path

from teqa_gui.atomic_write import save_file
from teqa_gui.audio.files import encode_audio
from teqa_gui.domain.entities import AuditAction
from teqa_gui.domain.study_entities import Study, StudyParticipant
from teqa_gui.errors import TeqaError, name_rejected_file
from teqa_gui.formatting import format_count
from teqa_gui.jobs import JobContext
from teqa_gui.services.studies.csv_io import import_external_scores, read_listeners
from teqa_gui.services.studies.stimulus_loader import StimulusLoader
from teqa_gui.storage.repository import ClinicRepository


def import_ratings(clinic: ClinicRepository, study_id: str, paths: Sequence[Path]) -> str:
    """Add the listeners of each table in `paths`, stopping at the first invalid table."""
    study, messages = clinic.get_record(Study, study_id), []
    for path in paths:
        with name_rejected_file(path):
            added = read_listeners(path, study, clinic.list_children(StudyParticipant, study_id))
            clinic.save_records(*added)
        clinic.append_audit_entry(AuditAction.IMPORTED, "study ratings")
        ratings = format_count(sum(listener.response_count for listener in added), "rating")
        messages.append(f"Imported {ratings} from {format_count(len(added), 'listener')}.")
    return " ".join(messages)


def import_scores(clinic: ClinicRepository, study_id: str, paths: Sequence[Path]) -> str:
    """Add the external scores of each table in `paths`, stopping at the first invalid table."""
    study = clinic.get_record(Study, study_id)
    for path in paths:
        with name_rejected_file(path):
            clinic.save_records(study := import_external_scores(path, study))
        clinic.append_audit_entry(AuditAction.IMPORTED, "study scores")
    summaries = (
        f"{name} for {format_count(len(scores), 'recording')}"
        for name, scores in study.external_scores.items()
    )
    return f"The study now holds {', '.join(summaries)}."


def export_recordings(loader: StimulusLoader, output_directory: Path, context: JobContext) -> str:
    """Write each available stimulus as a WAV file named by its code. Overwrites no file."""
    clinic, study = loader.clinic, loader.study
    paths = {
        stimulus: output_directory / f"{study.format_stimulus_code(stimulus)}.wav"
        for stimulus in study.stimuli
        if loader.is_available(stimulus.sample_index)
    }
    if any(path.exists() for path in paths.values()):
        raise TeqaError("That folder already holds a study's recordings. Choose another.")
    clinic.append_audit_entry(AuditAction.EXPORTED, "study recordings")
    for patient_id in loader.get_patient_ids():
        clinic.append_audit_entry(AuditAction.EXPORTED, "take, in a study", patient_id)
    for _, (stimulus, path), _ in context.iter_with_progress(list(paths.items())):
        save_file(path, encode_audio(loader.load_stimulus(stimulus), path.suffix))
    return f"Saved {format_count(len(paths), 'recording')}."
