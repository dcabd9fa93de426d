"""Computation of a study's results from its responses and recordings."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import replace
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from teqa_gui.domain.study_entities import CLEAN_CONDITION, Stimulus, Study, StudyParticipant
from teqa_gui.domain.study_results import StudyResponses, StudyResults
from teqa_gui.domain.study_scales import get_rating_scales
from teqa_gui.errors import TeqaError
from teqa_gui.formatting import format_count
from teqa_gui.jobs import JobContext
from teqa_gui.learning.evaluation import Scores, evaluate
from teqa_gui.learning.panel_statistics import RatingMatrix, compute_panel_statistics
from teqa_gui.measures.analysis import iter_assessments, prepare
from teqa_gui.measures.batch import map_in_processes_cancellable
from teqa_gui.measures.catalogue import catalogue
from teqa_gui.measures.comparison import compare
from teqa_gui.measures.measure import Group
from teqa_gui.measures.training_fingerprints import is_training_recording
from teqa_gui.measures.values import CONNECTED_SPEECH, Assessment
from teqa_gui.reports.paper import PaperSize
from teqa_gui.reports.study_report import render_study_report
from teqa_gui.services.studies.stimulus_loader import StimulusLoader
from teqa_gui.services.studies.transcription import describe_transcription


@dataclass(frozen=True)
class StimulusMeasurements:
    """The objective measures of one stimulus. The default instance means "not measured"."""

    assessment: Assessment | None = None
    full_reference_scores: Mapping[str, float] = field(default_factory=dict)
    is_in_training_set: bool = False


type MeasurementCache = dict[Stimulus, StimulusMeasurements]


def render_results_pdf(
    loader: StimulusLoader,
    listeners: Sequence[StudyParticipant],
    cache: MeasurementCache,
    paper: PaperSize,
    context: JobContext,
    *,
    measure: bool,
) -> bytes:
    """Render the study's report. If `measure` is true, first measure the rated stimuli."""
    responses = collect_responses(loader.study, listeners)
    if measure:
        _measure_stimuli(loader, responses.stimuli, cache, context)
    elif any(stimulus not in cache for stimulus in responses.stimuli):
        cache = {}  # a comparison of a cancelled job's partial measurements would mislead
    context.report_progress(0, 0)
    results = compute_study_results(loader, responses, cache, context)
    return render_study_report(results, paper=paper)


def collect_responses(study: Study, all_listeners: Sequence[StudyParticipant]) -> StudyResponses:
    """Build the rating matrix, excluding listeners who rated less than half of their list.

    Raises TeqaError if no listener remains.
    """
    listeners = [
        listener
        for listener in all_listeners
        if listener.response_count and 2 * listener.response_count >= len(listener.trials)
    ]
    rated = {
        trial.stimulus
        for listener in listeners
        for trial in listener.trials
        if trial.score is not None and not trial.is_repeat
    }
    if not rated:
        raise TeqaError("Results appear once a listener has rated at least half of the recordings.")
    stimuli = [stimulus for stimulus in study.stimuli if stimulus in rated]
    row_indices = {stimulus: row for row, stimulus in enumerate(stimuli)}
    first_scores, repeat_scores = np.full((2, len(stimuli), len(listeners)), np.nan)
    is_presented = np.zeros(first_scores.shape, bool)
    for column, listener in enumerate(listeners):
        for trial in listener.trials:
            if (row := row_indices.get(trial.stimulus)) is not None:
                is_presented[row, column] = True
                if trial.score is not None:
                    (repeat_scores if trial.is_repeat else first_scores)[row, column] = trial.score
    samples = [study.samples[stimulus.sample_index] for stimulus in stimuli]
    panel = RatingMatrix(
        get_rating_scales()[study.scale].field.scale,
        [sample.speaker for sample in samples],
        [sample.gender for sample in samples],
        [stimulus.condition for stimulus in stimuli],
        first_scores,
        repeat_scores,
        is_presented,
    )
    excluded = [listener for listener in all_listeners if listener not in listeners]
    return StudyResponses(stimuli, listeners, panel, excluded)


def _measure_stimuli(
    loader: StimulusLoader,
    stimuli: Sequence[Stimulus],
    cache: MeasurementCache,
    context: JobContext,
) -> None:
    """Add the `stimuli` that are missing from `cache`, so that a cancelled job can resume."""
    for _, stimulus, _ in context.iter_with_progress(stimuli):
        if stimulus not in cache:
            with suppress(TeqaError):
                measurements = _measure_stimulus(loader, stimulus, context)
                context.raise_if_cancelled()
                cache[stimulus] = measurements


def _measure_stimulus(
    loader: StimulusLoader, stimulus: Stimulus, context: JobContext
) -> StimulusMeasurements:
    study, original = loader.study, loader.load_original(stimulus.sample_index)
    recording, request = original, loader.build_request(stimulus.sample_index)
    if stimulus.condition != CLEAN_CONDITION:
        recording = loader.load_stimulus(stimulus)
        # The artifacts are intended, so the quality check is overridden.
        request = replace(request, start=None, end=None, overrule=True)
    *_, assessment = iter_assessments(prepare(recording, request, context.cancel_event))
    reference_scores = {}
    if study.includes_degradations and study.task in CONNECTED_SPEECH:
        comparison = compare(
            loader.load_stimulus(Stimulus(stimulus.sample_index)), loader.load_stimulus(stimulus)
        )
        reference_scores = {
            name.upper(): math.nan if result.value is None else result.value
            for name, result in comparison.items()
        }
    return StimulusMeasurements(assessment, reference_scores, is_training_recording(original))


def compute_study_results(
    loader: StimulusLoader, responses: StudyResponses, cache: MeasurementCache, context: JobContext
) -> StudyResults:
    """Compute the results. Statistics run in a worker process, so the GUI thread is not starved."""
    study, stimuli = loader.study, responses.stimuli
    missing_indices = {
        index for index in range(len(study.samples)) if not loader.is_available(index)
    }
    measured = [
        StimulusMeasurements()
        if item.sample_index in missing_indices
        else cache.get(item, StimulusMeasurements())
        for item in stimuli
    ]
    external_scores = [
        Scores(name, [by_code.get(study.format_stimulus_code(item), math.nan) for item in stimuli])
        for name, by_code in study.external_scores.items()
    ]
    values: dict[str, Sequence[float]] = {
        name: [item.full_reference_scores.get(name, math.nan) for item in measured]
        for name in dict.fromkeys(name for item in measured for name in item.full_reference_scores)
    }
    values |= {item.label: item.values for item in external_scores}
    (statistics,) = map_in_processes_cancellable(
        partial(compute_panel_statistics, responses.rating_matrix), [values], context
    )

    assessments = [item.assessment for item in measured]
    scores = [
        Scores.from_assessments(measure, assessments)
        for measure in catalogue().values()
        # A custom model may have been trained on these ratings.
        if measure.group is not Group.CUSTOM
        and any(assessments)
        and all(measure.id in item.results for item in assessments if item)
    ]
    scores += external_scores
    evaluation = evaluate(
        get_rating_scales()[study.scale].field.label.lower(),
        [opinion.mean.value for opinion in statistics.by_recording.values()],
        scores,
        responses.rating_matrix.speakers,
        trained_on=sum(item.is_in_training_set for item in measured),
    )
    notes = _build_notes(responses, len(missing_indices))
    notes += describe_transcription(study)
    return StudyResults(study, responses, statistics, evaluation if scores else None, notes)


def _build_notes(responses: StudyResponses, missing_sample_count: int) -> list[str]:
    notes = []
    if missing_count := int(responses.rating_matrix.is_missing.sum()):
        notes.append(
            "Completed by expectation maximisation: "
            f"{format_count(missing_count, 'missing answer')} "
            f"({missing_count / responses.rating_matrix.is_assigned.sum():.1%}). "
            "Reliability rests on given answers only."
        )
    if names := ", ".join(listener.name for listener in responses.excluded_listeners):
        notes.append(f"Left out for rating less than half of the list: {names}.")
    if missing_sample_count:
        notes.append(
            f"No longer in the clinic: {format_count(missing_sample_count, 'take')}. "
            "Ratings already given still count, but nothing is played or measured."
        )
    return notes
