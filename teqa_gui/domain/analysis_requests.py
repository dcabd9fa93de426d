"""The analysis request for a stored take, and which of its stored results are stale."""

from teqa_gui.domain.entities import StoredAnalysis, Take, TakeAnnotations, VisitAggregate
from teqa_gui.domain.segment_choices import SegmentChoices
from teqa_gui.measures.catalogue import select_measures
from teqa_gui.measures.values import CONNECTED_SPEECH, Request, Result, Task


def build_request(take: Take, visit: VisitAggregate) -> Request:
    """Return the request for `take` with its annotations. The vowel is named, but not loaded."""
    annotations, vowel = visit.get_annotations(take.id), select_vowel_take(take, visit)
    start, end = annotations.selection or (None, None)
    request = Request(
        take.task,
        take.voice,
        start,
        end,
        overrule=take.quality_check_overridden,
        vowel_id=vowel.id if vowel else None,
        sentence_marks=annotations.sentence_marks,
        signal_type=annotations.signal_type,
        vowel_request=_build_vowel_request(vowel, visit) if vowel else None,
        text=get_take_text(take),
    )
    return annotations.segment_choices.apply_to(request)


def _build_vowel_request(vowel: Take, visit: VisitAggregate) -> Request:
    return visit.get_annotations(vowel.id).segment_choices.apply_to(
        Request(vowel.task, vowel.voice)
    )


def get_take_text(take: Take) -> str | None:
    """Return the text that `take` is aligned with, or None for its task's own.

    A take whose task was corrected still holds the other task's prompt, which was not read.
    """
    spec, text = take.task.spec, take.prompt_text
    other_prompts = {task.spec.prompt.text for task in Task if task is not take.task}
    is_usable = spec.requires_text or (spec.accepts_text and text not in other_prompts)
    return text if text and is_usable else None


def select_vowel_take(take: Take, visit: VisitAggregate) -> Take | None:
    """Return the visit's last /a/ in the voice of `take`, preferring one of acceptable quality."""
    if take.task not in CONNECTED_SPEECH:
        return None
    poor_ids = {take_id for take_id, stored in visit.analyses.items() if stored.has_quality_error}
    same_voice = [other for other in reversed(visit.takes) if other.voice is take.voice]
    vowels = [
        other
        for other in same_voice
        if other.task.spec.is_reference_vowel and not visit.is_wrong_task(other.id)
    ]
    return max(vowels, key=lambda vowel: vowel.id not in poor_ids, default=None)


def select_current_results(analysis: StoredAnalysis | None, request: Request) -> dict[str, Result]:
    """Return the results in `analysis` that computing `request` would reproduce, by measure id.

    An analysis without segments predates segmentation, so none of its results is current.
    """
    if not (analysis and analysis.assessment.segments and _has_same_inputs(analysis, request)):
        return {}
    assessment = analysis.assessment
    vowel_key = request.vowel_id, SegmentChoices.from_request(request.vowel_request)
    return {
        measure.id: result
        for measure in select_measures(request)
        if (result := assessment.results.get(measure.id))
        and result.version == measure.version
        and not (measure.uses_vowel and (assessment.vowel_id, analysis.vowel_choices) != vowel_key)
    }


def find_stale_measure_ids(take: Take, visit: VisitAggregate) -> list[str]:
    """Return the ids of the take's measures whose stored result is missing or out of date."""
    request = build_request(take, visit)
    current_results = select_current_results(visit.analyses.get(take.id), request)
    return [measure.id for measure in select_measures(request) if measure.id not in current_results]


def _has_same_inputs(analysis: StoredAnalysis, request: Request) -> bool:
    """Return whether `analysis` was computed for `request`, disregarding the vowel."""
    annotations = TakeAnnotations.from_analysis(analysis)
    return (
        (analysis.task, analysis.voice) == (request.task, request.voice)
        and (annotations.selection or (None, None)) == (request.start, request.end)
        and annotations.sentence_marks == request.sentence_marks
        and analysis.assessment.text == request.text
        and annotations.signal_type == request.signal_type
        and annotations.segment_choices == SegmentChoices.from_request(request)
        and analysis.assessment.overruled == (request.overrule and analysis.has_quality_error)
    )
