"""Training sets for custom models, drawn from a clinic's studies and rating forms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np

from teqa_gui.audio.files import read_audio
from teqa_gui.domain.forms import Form, FormField, load_forms
from teqa_gui.domain.rating_visibility import list_form_ratings
from teqa_gui.domain.study_entities import CLEAN_CONDITION, Study, StudyParticipant
from teqa_gui.errors import TeqaError, name_rejected_file
from teqa_gui.learning.feature_extraction import RatedTake
from teqa_gui.learning.ratings_table import read_ratings
from teqa_gui.learning.training import validate_ratings
from teqa_gui.measures.custom_models.training_config import TrainingConfig
from teqa_gui.measures.values import Task, Voice
from teqa_gui.services.studies.results import collect_responses
from teqa_gui.services.studies.stimulus_loader import StimulusLoader
from teqa_gui.storage.repository import ClinicRepository


@dataclass(frozen=True)
class TableSource:
    """The column `heading` of the ratings table at `path`, which is None until it is selected."""

    path: Path | None = None
    heading: str = ""


type RatingSource = Study | tuple[Form, FormField] | TableSource


def list_rated_fields() -> list[tuple[Form, FormField]]:
    """Return the form fields that clinicians score with the same meaning for every patient."""
    return [
        (form, field)
        for form in load_forms().values()
        for field in form.fields
        if field.is_scored and not (field.is_user_named or form.is_self_report)
    ]


def load_training_set(
    clinic: ClinicRepository, config: TrainingConfig, source: RatingSource
) -> tuple[list[RatedTake], Sequence[str]]:
    """Return the validated takes of `source`, and warnings about skipped table rows."""
    warnings: Sequence[str] = ()
    if isinstance(source, Study):
        takes = list(iter_study_rated_takes(clinic, source))
    elif isinstance(source, tuple):
        takes = list(iter_form_rated_takes(clinic, *source, config.task, config.voice))
    elif source.path:
        with name_rejected_file(source.path):
            table = read_ratings(source.path, source.heading)
        rows, warnings = table.files, table.notes
        takes = [RatedTake(partial(read_audio, row.path), row.rating, row.speaker) for row in rows]
    else:
        raise TeqaError("Choose the table.")
    validate_ratings(config, takes)
    return takes, warnings


def iter_study_rated_takes(clinic: ClinicRepository, study: Study) -> Iterator[RatedTake]:
    """Yield the undegraded samples with their panel mean; visits contain no degraded audio."""
    responses = collect_responses(study, clinic.list_children(StudyParticipant, study.id))
    loader = StimulusLoader(clinic, study)
    means = np.nanmean(responses.rating_matrix.impute_missing(), axis=1).tolist()
    for stimulus, mean in zip(responses.stimuli, means, strict=True):
        if stimulus.condition == CLEAN_CONDITION:
            sample = study.samples[stimulus.sample_index]
            load = partial(loader.load_original, stimulus.sample_index)
            start, end = sample.selection or (None, None)
            yield RatedTake(load, mean, str(sample.speaker), start, end)


def iter_form_rated_takes(
    clinic: ClinicRepository, form: Form, field: FormField, task: Task, voice: Voice
) -> Iterator[RatedTake]:
    """Yield each rated visit's best take of `task`, with the mean of its raters' scores.

    A rating does not record its voice type, so visits with more than one are excluded.
    """
    for patient in clinic.list_patients():
        for aggregate in clinic.load_patient_history(patient.id):
            answers = (
                rating.answers.get(field.id) for rating in list_form_ratings(aggregate, form)
            )
            scores = [answer.score for answer in answers if answer and answer.score is not None]
            takes = [
                take
                for take in aggregate.takes
                if take.task is task and not aggregate.is_wrong_task(take.id)
            ]
            if not (scores and takes) or {take.voice for take in aggregate.takes} != {voice}:
                continue
            ranks = {item.take_id: rank for rank, item in enumerate(aggregate.rank_analyses())}
            take = max(reversed(takes), key=lambda item: ranks.get(item.id, -1))
            analysis = aggregate.analyses.get(take.id)
            start, end = (analysis.selection if analysis else None) or (None, None)
            load = partial(clinic.load_recording, take.id)
            yield RatedTake(
                load,
                fmean(scores),
                patient.id,
                start,
                end,
                take.quality_check_overridden,
                aggregate.get_annotations(take.id).segment_choices.apply_to,
            )
