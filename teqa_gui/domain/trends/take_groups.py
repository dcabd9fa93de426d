"""Grouping of a visit's repeated takes, and pooling of their results."""

from copy import replace
from dataclasses import dataclass
from statistics import fmean

from teqa_gui.domain.entities import StoredAnalysis, Take, VisitAggregate
from teqa_gui.domain.segment_labels import list_trials
from teqa_gui.measures.catalogue import catalogue
from teqa_gui.measures.measure import Measure
from teqa_gui.measures.task_registry import Aggregation
from teqa_gui.measures.values import CONNECTED_SPEECH, Assessment, Result, Task

_SPEECH_ONLY_CAVEAT = "From speech alone, to match takes that have no usable vowel."


@dataclass(frozen=True)
class TakeGroup:
    """Takes of one task under the same conditions, oldest first, with their analyses."""

    takes: tuple[Take, ...]
    analyses: tuple[StoredAnalysis, ...]

    @property
    def latest_take(self) -> Take:
        """The most recent take."""
        return self.takes[-1]

    @property
    def has_quality_error(self) -> bool:
        """Whether the takes failed the quality check. All takes of a group agree on this."""
        return self.analyses[-1].has_quality_error

    @property
    def assessments(self) -> list[Assessment]:
        """The assessment of each take."""
        return [analysis.assessment for analysis in self.analyses]

    @property
    def has_unclear_segments(self) -> bool:
        """Whether a take has a segment that awaits the clinician's decision."""
        return any(assessment.has_unclear_segments for assessment in self.assessments)

    @property
    def trial_count(self) -> int:
        """The number of trials, of which a take has at least one."""
        return sum(len(list_trials(assessment)) or 1 for assessment in self.assessments)

    @property
    def quality_check_overridden(self) -> bool:
        """Whether the clinician overrode the quality check for any take."""
        return any(take.quality_check_overridden for take in self.takes)

    @property
    def duration_seconds(self) -> float:
        """The mean analyzed duration of a trial, in s."""
        return sum(map(_compute_included_seconds, self.assessments)) / self.trial_count

    @property
    def word_count(self) -> int:
        """The smallest number of scored words in any of the takes."""
        return min(
            sum(word.is_recognized is not None for word in analysis.assessment.words)
            for analysis in self.analyses
        )

    @property
    def pooling_label(self) -> str:
        """E.g. "mean of 3 takes", or "" for a single trial."""
        rule = "longest" if self.latest_take.task.spec.aggregation is Aggregation.MAX else "mean"
        noun = "takes" if self.trial_count == len(self.takes) else "trials"
        return f"{rule} of {self.trial_count} {noun}" if self.trial_count > 1 else ""

    def list_values(self, measure: Measure) -> tuple[float, ...]:
        """Return each trial's value of `measure`, omitting withheld results."""
        return tuple(
            value
            for result in self._list_results(measure)
            for value in result.trial_values or (result.value,)
            if value is not None
        )

    def pool_measure(self, measure: Measure) -> Result | None:
        """Return the mean result; the maximum for phonation time; the last for a category."""
        results = self._list_results(measure)
        valid = [result for result in results if result.value is not None]
        if len(valid) < 2 or measure.category_labels:
            return next(reversed(valid or results), None)
        if self.latest_take.task.spec.aggregation is Aggregation.MAX:
            return max(valid, key=lambda result: result.value or 0)
        speech_only = [r.speech_only_value for r in valid if r.speech_only_value is not None]
        return replace(
            valid[-1],
            value=fmean(self.list_values(measure)),
            interval=_average_intervals([result.interval for result in valid]),
            speech_only_value=fmean(speech_only) if speech_only else None,
            speech_only_interval=_average_intervals([r.speech_only_interval for r in valid]),
            cutoff=None if any(result.cutoff is None for result in valid) else valid[-1].cutoff,
        )

    def pool_results(self) -> list[tuple[Measure, Result]]:
        """Return the pooled result of every measure that has one, in catalogue order."""
        pairs = ((measure, self.pool_measure(measure)) for measure in catalogue().values())
        return [(measure, result) for measure, result in pairs if result]

    def pool_analyses(self) -> StoredAnalysis:
        """Return the last take's analysis with the pooled results and the findings of all takes."""
        last = self.analyses[-1]
        findings = {
            finding.id: finding
            for analysis in self.analyses
            for finding in analysis.assessment.findings
        }
        assessment = replace(
            last.assessment,
            results={measure.id: result for measure, result in self.pool_results()},
            findings=tuple(findings.values()),
        )
        return replace(last, assessment=assessment)

    def without_vowel(self) -> TakeGroup:
        """Return the group with each listener estimate replaced by that from speech alone."""
        analyses = []
        for analysis in self.analyses:
            results = {id: _remove_vowel(item) for id, item in analysis.assessment.results.items()}
            assessment = replace(analysis.assessment, results=results)
            analyses.append(replace(analysis, assessment=assessment))
        return replace(self, analyses=tuple(analyses))

    def _list_results(self, measure: Measure) -> list[Result]:
        """Return the results of one version: the current one if present, otherwise the last.

        Listener estimates are from speech alone unless all of them used a vowel.
        """
        assessments = self.assessments
        if measure.category_labels:  # a type confirmed by the clinician outranks a later suggestion
            assessments.sort(key=lambda assessment: assessment.signal_type is not None)
        results = [
            assessment.results[measure.id]
            for assessment in assessments
            if measure.id in assessment.results
        ]
        current = [result for result in results if result.version == measure.version]
        results = current or [result for result in results if result.version == results[-1].version]
        if all(result.value is None or result.speech_only_value is not None for result in results):
            return results
        return [_remove_vowel(result) for result in results]


def _remove_vowel(result: Result) -> Result:
    if result.speech_only_value is None:
        return result
    return replace(
        result,
        value=result.speech_only_value,
        interval=result.speech_only_interval,
        speech_only_value=None,
        speech_only_interval=None,
    ).with_caveat(_SPEECH_ONLY_CAVEAT)


def _average_intervals(intervals: list[tuple[float, float] | None]) -> tuple[float, float] | None:
    """Return the mean of each bound, or None if any of `intervals` is None."""
    present = [interval for interval in intervals if interval]
    if len(present) < len(intervals):
        return None
    low, high = map(fmean, zip(*present, strict=True))
    return low, high


def _compute_included_seconds(assessment: Assessment) -> float:
    durations = [item.end - item.start for item in assessment.segments if item.included]
    return sum(durations) if durations else assessment.span[1] - assessment.span[0]


def group_takes(aggregate: VisitAggregate) -> list[TakeGroup]:
    """Group analyzed takes by condition, best last: by quality, then whole takes, then time."""
    takes = {take.id: take for take in aggregate.takes}
    groups: dict[object, list[StoredAnalysis]] = {}
    for analysis in aggregate.rank_analyses():
        take = takes[analysis.take_id]
        # Selections of connected speech contain different words, so they are not repeats.
        span_id = take.id if analysis.selection and take.task in CONNECTED_SPEECH else ""
        key = (
            take.task,
            take.voice,
            take.microphone,
            take.occlusion,
            analysis.has_quality_error,
            analysis.assessment.is_noise_suppressed,
            span_id,
        )
        groups[key] = [*groups.pop(key, []), analysis]
    take_ids = list(takes)
    chronological = (
        sorted(group, key=lambda item: take_ids.index(item.id)) for group in groups.values()
    )
    return [
        TakeGroup(tuple(takes[item.id] for item in group), tuple(group)) for group in chronological
    ]


def select_best_take_groups(aggregate: VisitAggregate) -> list[TakeGroup]:
    """Return the best group for each task and voice type, in task order."""
    best = {
        (group.latest_take.task, group.latest_take.voice): group for group in group_takes(aggregate)
    }
    return sorted(
        best.values(),
        key=lambda group: (list(Task).index(group.latest_take.task), group.has_quality_error),
    )
