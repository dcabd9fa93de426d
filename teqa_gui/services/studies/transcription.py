"""The reference texts of a transcription study, and the scoring of a listener's transcript."""

from contextlib import suppress
from itertools import dropwhile
from pathlib import Path

from teqa_gui.domain.analysis_requests import get_take_text
from teqa_gui.domain.entities import StoredAnalysis, Take
from teqa_gui.domain.study_entities import Study
from teqa_gui.errors import TeqaError
from teqa_gui.measures.asr.text_normalization import normalize_text, parse_text
from teqa_gui.measures.asr.word_matching import match_words
from teqa_gui.measures.text_files import find_text_file, read_text_file
from teqa_gui.measures.values import WordStatus


def score_transcript(text: str, transcript: str) -> float:
    """Return the percentage of the words of `text` that `transcript` has, in order.

    Case, punctuation, spelling variants, numerals and homophones are not errors.
    """
    expected = [word.spoken for word in parse_text(text)]
    return 100 * sum(match_words(expected, normalize_text(transcript).split())) / len(expected)


def find_spoken_text(take: Take, analysis: StoredAnalysis | None, *, second_sentence: bool) -> str:
    """Return the text of the part of `take` that a study plays, or "" if it is unknown."""
    spec = take.task.spec
    if second_sentence and spec.passage:
        return spec.passage.sentences[1]
    if second_sentence or not spec.has_known_text:
        return ""
    if analysis and (words := analysis.assessment.words):
        # Only the ends are trimmed, so that the recognizer does not decide which words count.
        if analysis.selection:
            words = tuple(dropwhile(lambda word: word.status is WordStatus.SKIPPED, words))
        return " ".join(word.word for word in words if word.status is not WordStatus.NOT_REACHED)
    if analysis and analysis.selection:
        return ""
    return " ".join((get_take_text(take) or spec.prompt.text).split())


def read_sidecar_text(audio_path: Path) -> str:
    """Return the text in the .txt or .lab file beside `audio_path`, or "" if none is readable."""
    with suppress(TeqaError):  # `create_study` asks for any text that it lacks
        if path := find_text_file(audio_path):
            return " ".join(read_text_file(path).split())
    return ""


def describe_transcription(study: Study) -> list[str]:
    """Return the report's notes on how the transcripts of `study` were scored, if it has any."""
    if not study.is_transcription:
        return []
    notes = ["Each score is the percentage of the text's words that a listener typed, in order."]
    if len({normalize_text(sample.text) for sample in study.samples}) < len(study.samples):
        notes.append(
            "Some recordings have the same text. Listeners learn it, which raises their scores."
        )
    return notes
