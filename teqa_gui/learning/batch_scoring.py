"""Parallel analysis of the recordings in a ratings table."""

from collections.abc import Iterator, Sequence
from copy import replace
from dataclasses import dataclass

from teqa_gui.audio.files import read_audio
from teqa_gui.errors import TeqaError
from teqa_gui.learning.ratings_table import RatedFile
from teqa_gui.measures.analysis import analyze
from teqa_gui.measures.batch import map_in_processes
from teqa_gui.measures.training_fingerprints import is_training_recording
from teqa_gui.measures.values import Assessment, Request


@dataclass(frozen=True)
class RatedFileResult:
    """The outcome of analyzing one rated file."""

    file: RatedFile
    assessment: Assessment | None
    is_in_training_data: bool = False
    error_message: str | None = None
    """Why `assessment` is None, or why it was computed without the vowel recording."""


def analyze_rated_files(files: Sequence[RatedFile], request: Request) -> Iterator[RatedFileResult]:
    """Analyze each of `files` with its vowel recording, in parallel, yielding in input order."""
    results = map_in_processes(_analyze_rated_file, [(file, request) for file in files])
    for file, result in zip(files, results, strict=True):
        yield (
            result
            if isinstance(result, RatedFileResult)
            else RatedFileResult(file, None, error_message=str(result))
        )


def _analyze_rated_file(job: tuple[RatedFile, Request]) -> RatedFileResult:
    file, request = job
    take = read_audio(file.path)
    error_message = None
    if file.vowel:
        try:
            request = replace(request, vowel=read_audio(file.vowel))
        except TeqaError as error:
            error_message = f"Scored without its vowel. {error}"
    return RatedFileResult(file, analyze(take, request), is_training_recording(take), error_message)
