"""The analysis pipeline, from a Recording to an Assessment."""

import logging
import math
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from copy import replace
from functools import partial
from itertools import chain
from queue import SimpleQueue

import loky
import numpy as np

from teqa_gui.audio.recording import Recording
from teqa_gui.measures.asr.model_location import RecognizerUnavailableError
from teqa_gui.measures.catalogue import select_measures
from teqa_gui.measures.excerpt import Excerpt
from teqa_gui.measures.known_text import list_words
from teqa_gui.measures.measure import Group, Measure, Withheld
from teqa_gui.measures.passage_alignment import get_sentence_marks, validate_sentence_marks
from teqa_gui.measures.quality_checks import (
    check_recording_quality,
    get_finding,
    raise_if_invalidated,
)
from teqa_gui.measures.segmentation.pipeline import segment_take
from teqa_gui.measures.segmentation.trials import aggregate_trials
from teqa_gui.measures.values import (
    ALL_VOICES,
    CONNECTED_SPEECH,
    KNOWN_TEXT_TASKS,
    Assessment,
    Finding,
    Request,
    Result,
    Task,
    Word,
)

log = logging.getLogger(__name__)

_DEFAULT_REQUEST = Request()
_NOISE_CAVEAT = "Background noise makes it read worse than it would in a quiet room."


def analyze(take: Recording, request: Request = _DEFAULT_REQUEST) -> Assessment:
    """Compute the requested measures. Raises TeqaError if `take` has no analyzable audio."""
    *_, final_assessment = iter_assessments(prepare(take, request))
    return final_assessment


def prepare(take: Recording, request: Request, cancelled: threading.Event | None = None) -> Excerpt:
    """Validate `request` and return the segments of `take` in which the patient performs the task.

    Setting `cancelled` makes any computation on the returned excerpt raise CancelledError.
    """
    validate_sentence_marks(request, take.duration)
    return segment_take(take, request, cancelled)


def iter_assessments(
    excerpt: Excerpt, reused_results: Mapping[str, Result] | None = None
) -> Iterator[Assessment]:
    """Yield partial assessments: after the quality checks, after each measure, and at the end.

    The measures whose ids are in `reused_results` are not computed.
    """
    request = excerpt.request
    measures = select_measures(request)
    completed_results = dict(reused_results or {})
    pending_measures = [measure for measure in measures if measure.id not in completed_results]
    marks = request.sentence_marks or ()
    words: tuple[Word, ...] = ()
    take_findings = _collect_findings(excerpt)

    def build_assessment() -> Assessment:
        results = {
            measure.id: completed_results[measure.id]
            for measure in measures
            if measure.id in completed_results
        }
        measure_findings = [finding for result in results.values() for finding in result.findings]
        findings = tuple(dict.fromkeys([*take_findings, *measure_findings]))
        overruled = request.overrule and any(finding.bad for finding in findings)
        return Assessment(
            excerpt.timeline.interval_to_source(*excerpt.span),
            results,
            findings,
            overruled,
            sentence_marks=_map_marks_to_source(marks, excerpt),
            marks_by_clinician=request.sentence_marks is not None,
            signal_type=request.signal_type,
            vowel_id=request.vowel_id,
            segments=excerpt.segments,
            words=words,
            text=request.text,
            channel=excerpt.take.channel,
        )

    yield build_assessment()
    completion_queue: SimpleQueue[tuple[str, Result] | Future[None]] = SimpleQueue()

    def compute_family(family: Sequence[Measure]) -> None:
        for measure in family:
            completion_queue.put((measure.id, _compute_over_trials(measure, excerpt)))

    def align_text() -> None:
        nonlocal marks, words
        with suppress(Withheld, RecognizerUnavailableError):
            if request.task.spec.passage:
                marks = get_sentence_marks(excerpt)
            words = list_words(excerpt)

    steps: list[Callable[[], None]] = [
        partial(compute_family, family) for family in _group_by_family(pending_measures)
    ]
    if request.candidate_texts and (request.only is None or any(m.uses_text for m in measures)):
        steps.append(align_text)
    with ThreadPoolExecutor(loky.cpu_count(), thread_name_prefix="measure") as pool:
        for step in steps:
            pool.submit(step).add_done_callback(completion_queue.put)
        for _ in range(len(pending_measures) + len(steps)):
            if isinstance(item := completion_queue.get(), Future):
                item.result()
            else:
                completed_results[item[0]] = item[1]
                yield build_assessment()
    yield build_assessment()


def _collect_findings(excerpt: Excerpt) -> list[Finding]:
    """Return the findings of segmentation and of each trial's quality checks, bad ones first."""
    quality_findings = chain.from_iterable(
        map(check_recording_quality, excerpt.trials or [excerpt])
    )
    findings: dict[str, Finding] = {}
    for finding in sorted([*excerpt.findings, *quality_findings], key=lambda item: not item.bad):
        findings.setdefault(finding.id, finding)
    return [*findings.values()]


def _map_marks_to_source(marks: tuple[float, ...], excerpt: Excerpt) -> tuple[float, ...]:
    if (manual_marks := excerpt.source_request.sentence_marks) is not None:
        return manual_marks
    timeline = excerpt.timeline
    return tuple(timeline.to_source(mark, is_end=index > 0) for index, mark in enumerate(marks))


def _group_by_family(measures: Sequence[Measure]) -> list[list[Measure]]:
    """Group `measures` into one batch per thread: primary measures first, then the slow ones.

    A family shares its intermediates, so a second thread on it would only block on the first.
    """
    families: dict[tuple[int, Group], list[Measure]] = defaultdict(list)
    for measure in measures:
        has_priority = measure.primary_for == ALL_VOICES or measure.group is Group.LISTENER
        families[1 if measure.is_slow else 0 if has_priority else 2, measure.group].append(measure)
    return [families[key] for key in sorted(families, key=lambda key: key[0])]


def _compute_over_trials(measure: Measure, excerpt: Excerpt) -> Result:
    if not excerpt.trials:
        return _compute_or_withhold(measure, excerpt)
    results = [_compute_or_withhold(measure, trial) for trial in excerpt.trials]
    return aggregate_trials(results, measure, excerpt.request.task.spec.aggregation)


def _compute_or_withhold(measure: Measure, excerpt: Excerpt) -> Result:
    excerpt.raise_if_cancelled()
    try:
        result = _compute_result(measure, excerpt)
    except Withheld as reason:
        # The excerpt caches the exception, whose traceback would keep the excerpt alive.
        result = Result(None, str(reason.with_traceback(None)), reason_code=reason.code)
    except RecognizerUnavailableError as error:  # no version, so that it is computed again
        return Result(None, str(error), reason_code="recognizer_unavailable")
    except CancelledError:
        raise
    except Exception:  # a failure in one measure must not abort the others
        log.debug("%s failed", measure.id, exc_info=True)
        # A result without a version is recomputed the next time that its take is opened.
        return Result(None, "An internal error stopped this measure.", reason_code="internal_error")
    return replace(result, version=measure.version)


def _compute_result(measure: Measure, excerpt: Excerpt) -> Result:
    request = excerpt.request
    if request.task not in (tasks := measure.tasks | measure.optional_tasks):
        raise Withheld(f"Needs {_describe_tasks(tasks)}.", "unsupported_task")
    if not request.overrule:
        raise_if_invalidated(measure, excerpt)
    value = measure.function(excerpt)
    result = value if isinstance(value, Result) else Result(float(value))
    if result.value is not None and not math.isfinite(result.value):
        raise Withheld("It is undefined for this take.", "undefined")
    if result.curve:
        times = excerpt.timeline.to_source(np.array(result.curve.times))
        result = replace(result, curve=replace(result.curve, times=tuple(times.tolist())))
    if any(finding.id == "wrong_task" for finding in excerpt.findings):
        result = replace(result, cutoff=None)
    if measure.is_noise_sensitive and get_finding(excerpt, "noise"):
        return result.with_caveat(_NOISE_CAVEAT)
    return result


def _describe_tasks(tasks: frozenset[Task]) -> str:
    if tasks >= CONNECTED_SPEECH:
        return "connected speech"
    return "a reading of a known text" if tasks & KNOWN_TEXT_TASKS else "a held vowel"
