"""Selection of a study's samples, and generation of each listener's trial list."""

import random
from collections.abc import Iterator, Sequence
from copy import replace
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from teqa_gui.audio.files import read_audio, scan_audio_directory
from teqa_gui.audio.recording import Recording
from teqa_gui.csv_reader import casefold_nfkc
from teqa_gui.domain.ids import generate_id
from teqa_gui.domain.study_entities import Stimulus, Study, StudyParticipant, StudySample, Trial
from teqa_gui.errors import TeqaError
from teqa_gui.formatting import format_short_date, join_with_separator
from teqa_gui.measures.asr.text_normalization import parse_text
from teqa_gui.measures.span_selection import select_span
from teqa_gui.measures.values import Request, Task, Voice
from teqa_gui.services.studies.transcription import find_spoken_text, read_sidecar_text
from teqa_gui.storage.repository import ClinicRepository

_REPEAT_FRACTION, _MIN_REPEAT_COUNT = 0.1, 3
_GENDER_ALIASES = {"f": "female", "woman": "female", "m": "male", "man": "male"}


@dataclass(frozen=True)
class SampleCandidate:
    """A recording eligible for a study. `title` and `speaker` may contain a patient's name."""

    title: str
    speaker: str
    gender: str = ""
    path: Path | None = None
    take_id: str = ""
    patient_id: str = ""
    selection: tuple[float, float] | None = None
    text: str = ""
    """The words that are spoken, or "" if they are unknown."""


def iter_clinic_candidates(
    clinic: ClinicRepository, task: Task, voice: Voice, *, second_sentence: bool = False
) -> Iterator[SampleCandidate]:
    """Yield the clinic's takes of `task` and `voice`.

    With `second_sentence`, yield only readings in which that sentence is marked, and select it, as
    in Ali's protocol.
    """
    for patient in clinic.list_patients():
        for aggregate in clinic.load_patient_history(patient.id):
            for take in aggregate.takes:
                analysis = aggregate.analyses.get(take.id)
                sentences = analysis.assessment.sentences if analysis else ()
                if (take.task, take.voice) != (task, voice) or (
                    second_sentence and len(sentences) < 2
                ):
                    continue
                selection = analysis.selection if analysis else None
                quality_note = "poor recording" if analysis and analysis.has_quality_error else ""
                yield SampleCandidate(
                    join_with_separator(
                        format_short_date(aggregate.visit.date), f"{take.time:%H:%M}", quality_note
                    ),
                    join_with_separator(patient.name, patient.record_number),
                    patient.sex,
                    take_id=take.id,
                    patient_id=patient.id,
                    selection=sentences[1] if second_sentence else selection,
                    text=find_spoken_text(take, analysis, second_sentence=second_sentence),
                )


def list_directory_candidates(directory: Path) -> list[SampleCandidate]:
    """List the audio files under `directory`. Each subdirectory or top-level file is a speaker."""
    paths = scan_audio_directory(directory).audio_paths
    relative_paths = [path.relative_to(directory) for path in paths]
    return [
        SampleCandidate(
            relative.as_posix(),
            (relative.parent if relative.parent.name else relative).as_posix(),
            path=directory / relative,
            text=read_sidecar_text(directory / relative),
        )
        for relative in relative_paths
    ]


def create_study(
    clinic: ClinicRepository, study: Study, candidates: Sequence[SampleCandidate]
) -> Study:
    """Store `study` with `candidates` as its samples, atomically. Speakers become numbers."""
    if not study.name.strip():
        raise TeqaError("Give the study a name.")
    if len(candidates) < 2:
        raise TeqaError("Choose at least two recordings.")
    for candidate in candidates:
        if study.is_transcription and not parse_text(candidate.text):
            raise TeqaError(f"Give the text that is spoken in {candidate.title}, or untick it.")
    if not any(candidate.path for candidate in candidates):
        # Unshuffled, the sample codes would reveal the alphabetical order of the patients.
        candidates = random.sample(candidates, len(candidates))
    speakers = list(dict.fromkeys(map(_get_speaker_key, candidates)))
    genders = _collect_speaker_genders(candidates)
    samples = tuple(
        StudySample(
            candidate.take_id or generate_id(),
            speakers.index(_get_speaker_key(candidate)) + 1,
            genders.get(_get_speaker_key(candidate), ""),
            candidate.selection,
            candidate.title if candidate.path else "",
            candidate.text.strip() if study.is_transcription else "",
        )
        for candidate in candidates
    )
    paths = {
        sample.audio_id: candidate.path
        for sample, candidate in zip(samples, candidates, strict=True)
        if candidate.path
    }

    def load_audio(audio_id: str) -> Recording:
        try:
            recording = read_audio(paths[audio_id])
            select_span(recording, Request(study.task))
        except TeqaError as error:
            raise TeqaError(f"{paths[audio_id].name}: {error} Untick it to go on.") from error
        return recording

    study = replace(study, name=study.name.strip(), samples=samples, audio_ids=tuple(paths))
    clinic.add_study(study, load_audio)
    return study


def _get_speaker_key(candidate: SampleCandidate) -> str:
    if not candidate.speaker.strip():
        raise TeqaError(f"Say who speaks in {candidate.title}.")
    return candidate.patient_id or casefold_nfkc(candidate.speaker.strip())


def _collect_speaker_genders(candidates: Sequence[SampleCandidate]) -> dict[str, str]:
    genders: dict[str, str] = {}
    for candidate in candidates:
        if entered := casefold_nfkc(candidate.gender.strip()):
            gender = _GENDER_ALIASES.get(entered, entered)
            if genders.setdefault(_get_speaker_key(candidate), gender) != gender:
                raise TeqaError(f"{candidate.speaker} is given two sexes.")
    return genders


def create_listener(study: Study, existing: Sequence[StudyParticipant]) -> StudyParticipant:
    """Return an unsaved listener with the first trial list and name unused in `existing`."""
    list_indices = {listener.trial_list_index for listener in existing}
    names = {casefold_nfkc(listener.name) for listener in existing}
    list_index = next(number for number in count() if number not in list_indices)
    name = next(f"Listener {number}" for number in count(1) if f"listener {number}" not in names)
    return StudyParticipant(
        study.id, name, trials=build_trial_list(study, list_index), trial_list_index=list_index
    )


def build_trial_list(study: Study, list_index: int) -> tuple[Trial, ...]:
    """Build a trial list by Androutsos's algorithm 1.

    Each speaker's samples are shuffled and assigned to the conditions in rotation. Five consecutive
    lists share one shuffle, each shifted by one condition, so together they cover every stimulus.
    """
    conditions = study.conditions
    block, shift = divmod(list_index, len(conditions))
    indices = list(range(len(study.samples)))
    random.Random(f"{study.id} deal {block}").shuffle(indices)
    speaker_order = list(dict.fromkeys(study.samples[index].speaker for index in indices))
    indices.sort(key=lambda index: speaker_order.index(study.samples[index].speaker))
    trials = [
        Trial(Stimulus(index, conditions[(position + shift) % len(conditions)]))
        for position, index in enumerate(indices)
    ]
    rng = random.Random(f"{study.id} order {list_index}")
    rng.shuffle(trials)
    # A second hearing would be transcribed partly from memory.
    return tuple(trials) if study.is_transcription else _insert_repeats(trials, rng)


def _insert_repeats(trials: list[Trial], rng: random.Random) -> tuple[Trial, ...]:
    """Repeat some trials of the first half, each at least a quarter of the list later."""
    half, min_gap = len(trials) // 2, max(1, len(trials) // 4)
    repeat_count = min(half, max(_MIN_REPEAT_COUNT, round(_REPEAT_FRACTION * len(trials))))
    for trial in rng.sample(trials[:half], repeat_count):
        trials.insert(rng.randint(half + min_gap, len(trials)), replace(trial, is_repeat=True))
    return tuple(trials)
