"""Export of a recording as a WAV file with a Praat TextGrid, for the window and the command."""

from collections.abc import Callable, Collection
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from teqa_gui.atomic_write import save_file
from teqa_gui.audio.files import encode_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.domain.entities import AuditAction
from teqa_gui.errors import TeqaError
from teqa_gui.measures.values import Assessment, Task
from teqa_gui.reports.textgrid import render_textgrid

if TYPE_CHECKING:  # the command needs no storage
    from teqa_gui.services.analysis_queue import AnalysisJob
    from teqa_gui.services.session import Session


def save_with_textgrid(
    recording: Recording,
    assessment: Assessment,
    task: Task,
    output_directory: Path,
    stem: str,
    used_paths: Collection[Path] = (),
) -> Path:
    """Write `stem`.wav and `stem`.TextGrid into `output_directory`, and return the TextGrid's path.

    No file with other contents is replaced, because it may be an original recording or a TextGrid
    that was corrected by hand. The stem gets a number instead, as it does for `used_paths`.
    """
    contents = {
        ".wav": encode_audio(recording, ".wav"),
        ".TextGrid": render_textgrid(assessment, task, recording.duration),
    }
    try:
        output_directory.mkdir(parents=True, exist_ok=True)
        for number in count(1):
            name = stem if number == 1 else f"{stem}-{number}"
            files = {
                output_directory / f"{name}{suffix}": data for suffix, data in contents.items()
            }
            if all(path not in used_paths and _is_free(path, data) for path, data in files.items()):
                break
    except OSError as error:
        raise TeqaError(f"The TextGrid could not be written: {error.strerror}.") from error
    for path, data in files.items():
        save_file(path, data)
    return output_directory / f"{name}.TextGrid"


def _is_free(path: Path, data: bytes) -> bool:
    """Return whether writing `data` to `path` would lose nothing."""
    return not path.exists() or (path.is_file() and path.read_bytes() == data)


def export_take(
    session: Session,
    job: AnalysisJob,
    assessment: Assessment,
    output_directory: Path,
    on_success: Callable[[Path], object],
) -> None:
    """Audit the export of the take of `job`, then write it in the background, named by its task."""
    visit_ref, task = job.visit_ref, job.take.task
    patient_id = visit_ref.visit.patient_id if visit_ref.repository is session.clinic else None
    session.append_audit_entry(AuditAction.EXPORTED, "take, with a TextGrid", patient_id)
    session.jobs.submit(
        lambda _: save_with_textgrid(
            job.load_recording(), assessment, task, output_directory, task
        ),
        on_success=on_success,
    )
