"""Keeps the open patient's takes analyzed: the clinician's requests first, then stale takes."""

from copy import replace
from functools import partial
from typing import Any

from teqa_gui.audio.recording import Recording
from teqa_gui.domain.analysis_requests import build_request, find_stale_measure_ids
from teqa_gui.domain.entities import StoredAnalysis, Take, TakeAnnotations, VisitAggregate
from teqa_gui.domain.segment_choices import SegmentChoices
from teqa_gui.jobs import JobHandle
from teqa_gui.measures.catalogue import get_custom_measures
from teqa_gui.measures.values import Assessment, Request
from teqa_gui.services.analysis_queue import AnalysisJob, AnalysisQueue, AnalysisState
from teqa_gui.services.events import EventEmitter
from teqa_gui.services.session import Session
from teqa_gui.services.session_state import SessionState, VisitRef

_THROTTLE_SECONDS = 0.025  # results arrive in bursts, and each `changed` event causes a redraw


class AnalysisService:
    """Schedules analyses to follow the session, and stores their results and annotations."""

    def __init__(self, session: Session) -> None:
        self.changed = EventEmitter[()]()
        """`job` changed, or the progress of any analysis did."""
        self._session = session
        self._queue = AnalysisQueue(session.jobs)
        self._queue.progressed.connect(self._on_job_progressed)
        self._queue.finished.connect(self._on_job_finished)
        self._selected_job: AnalysisJob | None = None
        self._preview_job: AnalysisJob | None = None
        self._last_attempts: dict[str, object] = {}
        self._error_messages: dict[str, str] = {}
        self._throttle_timer: JobHandle | None = None
        session.changed.connect(self._on_session_changed)
        session.clinic_changed.connect(self._clear_if_locked)

    @property
    def job(self) -> AnalysisJob | None:
        """The selected take's job: the preview of a selection, if there is one."""
        return self._preview_job or self._selected_job

    @property
    def has_pending_jobs(self) -> bool:
        """Whether results that will be stored for the open patient are still being computed."""
        patient_id = self._session.state.visit.patient_id
        return any(
            job.should_persist and job.visit_ref.visit.patient_id == patient_id
            for job in self._queue.jobs
        )

    @property
    def is_analyzing(self) -> bool:
        """Whether `job` is queued or running."""
        return self.job in self._queue.jobs

    @property
    def assessment(self) -> Assessment | None:
        """The results of `job` so far, or else the stored ones."""
        return self._get_assessment(self.job) if self.job else None

    @property
    def sentence_marks(self) -> tuple[float, ...]:
        """The selected take's sentence marks (s), regardless of any preview."""
        if (job := self._selected_job) is None:
            return ()
        if job.request.sentence_marks is not None:
            return job.request.sentence_marks
        assessment = self._get_assessment(job)
        return assessment.sentence_marks if assessment else ()

    def get_take_result(self, take_id: str) -> Assessment | str | None:
        """Return the results so far of a take in the open visit, or its error message."""
        job = self._find_job(take_id)
        assessment = self._get_assessment(job) if job else self._get_stored_assessment(take_id)
        return self._error_messages.get(take_id) or assessment

    def add_take(self, visit_ref: VisitRef, take: Take, recording: Recording) -> None:
        """Store a new take, and start its analysis without waiting for the write."""
        self._session.add_take(visit_ref, take, recording)
        visits = {visit.visit.id: visit for visit in self._session.state.history}
        visit = visits.get(visit_ref.visit.id, VisitAggregate(visit_ref.visit, (), {}, ()))
        job = AnalysisJob(visit_ref, take, build_request(take, visit), recording)
        self._submit_job(job, is_urgent=True)
        self._advance_queue()

    def analyze_selection(self, selection: tuple[float, float] | None = None) -> None:
        """Analyze the whole selected take, or preview `selection` (s) until `store_selection`."""
        if selection is None:
            self._annotate_take(selection=None)
        elif job := self._selected_job:
            self._discard_preview()
            start, end = selection[0], min(selection[1], job.take.duration)
            self._preview_job = job.with_request(replace(job.request, start=start, end=end))
            self._preview_job.should_persist = False
            self._submit_job(self._preview_job, is_urgent=True)
            self._advance_queue()

    def reanalyze_take(self) -> None:
        """Recompute every measure of the selected take."""
        self._annotate_take()

    def set_sentence_marks(self, marks: tuple[float, ...] | None) -> None:
        """Save manual sentence marks (s) for the selected take, or None to detect them."""
        self._annotate_take(sentence_marks=marks)

    def confirm_signal_type(self, signal_type: int | None) -> None:
        """Save the selected take's signal type, 1 to 4, or None to use the suggested one."""
        self._annotate_take(signal_type=signal_type)

    def set_segment_choices(self, choices: SegmentChoices) -> None:
        """Save the corrections to the selected take's segmentation."""
        self._annotate_take(segment_choices=choices)

    def store_selection(self) -> None:
        """Save the previewed selection, which then represents its take in trends and reports."""
        if job := self._preview_job:
            self._save_annotations(job.take, selection=(job.request.start, job.request.end))
            self._queue.cancel_jobs(lambda other: other is self._selected_job)
            self._selected_job, self._preview_job, job.should_persist = job, None, True
            if not self.is_analyzing:
                self._store_outcome(job)
            self._advance_queue()

    def revert_to_stored(self) -> None:
        """Cancel the selected take's analysis, and the annotation change that started it."""
        if self._preview_job:
            self._discard_preview()
        elif job := self._selected_job:
            self._queue.cancel_jobs(lambda other: other is job)
            if stored := self._session.state.visit_aggregate.analyses.get(job.take.id):
                self._session.save_annotations(TakeAnnotations.from_analysis(stored))
            request = build_request(job.take, self._session.state.visit_aggregate)
            self._selected_job = job.with_request(request)
            self._last_attempts[job.take.id] = _get_attempt_key(self._selected_job)
        self._advance_queue()

    def close(self) -> None:
        """Cancel every analysis."""
        self._queue.cancel_jobs(lambda _: True)

    def _get_stored_assessment(self, take_id: str) -> Assessment | None:
        analysis = self._session.state.visit_aggregate.find_analysis(take_id)
        return analysis.assessment if analysis else None

    def _get_assessment(self, job: AnalysisJob) -> Assessment | None:
        previous, current = job.previous_result, job.partial_result
        if job not in self._queue.jobs:
            stored = self._get_stored_assessment(job.take.id) if job.should_persist else None
            return current or stored
        if previous and current:
            return replace(previous, results={**previous.results, **current.results})
        return previous or current

    def _find_job(self, take_id: str) -> AnalysisJob | None:
        jobs = filter(None, (*self._queue.jobs, self._selected_job))
        return next((job for job in jobs if job.should_persist and job.take.id == take_id), None)

    def _annotate_take(self, **changes: Any) -> None:
        if job := self._selected_job:
            self._discard_preview()
            self._save_annotations(job.take, **changes)
            request = build_request(job.take, self._session.state.visit_aggregate)
            self._restart_job(job, request, is_urgent=True, reuse_results=False)
            self._advance_queue()

    def _save_annotations(self, take: Take, **changes: Any) -> None:
        annotations = self._session.state.visit_aggregate.get_annotations(take.id)
        self._session.save_annotations(replace(annotations, **changes))

    def _discard_preview(self) -> None:
        self._queue.cancel_jobs(lambda job: not job.should_persist)
        self._preview_job = None

    def _on_session_changed(self) -> None:
        session, state = self._session, self._session.state
        if self._selected_job and not (state.take and state.take.id == self._selected_job.take.id):
            self._discard_preview()
            self._selected_job = None
        for visit in state.history:
            for take in visit.takes:
                if job := self._find_job(take.id):
                    job.visit_ref, job.take = VisitRef(state.repository, visit.visit), take
                    self._restart_if_changed(job, visit)
        if self._preview_job and state.take:
            self._preview_job.visit_ref, self._preview_job.take = state.visit_ref, state.take
        open_repositories = session.clinic, session.unsaved_visit.repository
        self._queue.cancel_jobs(lambda job: job.visit_ref.repository not in open_repositories)
        if state.take:
            idle_job = _create_job(state, state.visit_aggregate, state.take)
            idle_job.error_message = self._error_messages.get(state.take.id)
            self._selected_job = self._find_job(state.take.id) or idle_job
        session.jobs.submit(
            lambda _: _create_stale_jobs(state),
            owner=self,
            replace_key="staleness",
            on_success=self._submit_stale_jobs,
        )
        self._advance_queue()

    def _restart_if_changed(self, job: AnalysisJob, visit: VisitAggregate) -> None:
        if job.state is AnalysisState.IDLE:
            job.baseline = visit.analyses.get(job.take.id)
        if (request := build_request(job.take, visit)) != job.request:
            if job is self._selected_job:
                self._discard_preview()
            is_vowel_change = request == replace(
                job.request, vowel_id=request.vowel_id, vowel_request=request.vowel_request
            )
            is_urgent = not is_vowel_change or (job.is_urgent and job in self._queue.jobs)
            self._restart_job(job, request, is_urgent=is_urgent, reuse_results=is_vowel_change)

    def _submit_stale_jobs(self, stale_jobs: list[AnalysisJob]) -> None:
        """Queue each job, unless the same request is pending or was the take's last attempt."""
        for stale_job in stale_jobs:
            job = self._find_job(stale_job.take.id) or stale_job
            is_repeated = self._last_attempts.get(job.take.id) == _get_attempt_key(job)
            if not (is_repeated or job in self._queue.jobs):
                self._restart_job(job, job.request, is_urgent=False)
        if stale_jobs:
            self._advance_queue()

    def _restart_job(
        self, job: AnalysisJob, request: Request, *, is_urgent: bool, reuse_results: bool = True
    ) -> None:
        new_job = job.with_request(request)
        if reuse_results:
            new_job.baseline = job.analysis or job.baseline
        if _get_signal_key(request) == _get_signal_key(job.request):
            new_job.previous_result = self._get_assessment(job)
        if job is self._selected_job:
            self._selected_job = new_job
        self._queue.cancel_jobs(lambda other: other is job)
        self._submit_job(new_job, is_urgent=is_urgent)

    def _submit_job(self, job: AnalysisJob, *, is_urgent: bool) -> None:
        self._error_messages.pop(job.take.id, None)
        job.clinic = self._session.clinic
        self._queue.add_job(job, is_urgent=is_urgent)

    def _clear_if_locked(self) -> None:
        if self._session.clinic is None:
            self._last_attempts.clear()
            self._error_messages.clear()

    def _advance_queue(self) -> None:
        if job := self._queue.blocking_job:
            self._restart_job(job, job.request, is_urgent=False)
        self._queue.start_next(self.job)
        self.changed.emit()

    def _on_job_progressed(self, job: AnalysisJob) -> None:
        if not (job.partial_result and job.partial_result.results):
            self.changed.emit()
        elif job is self.job and not self._throttle_timer:
            self._throttle_timer = self._session.jobs.call_later(_THROTTLE_SECONDS, self._on_timer)

    def _on_timer(self) -> None:
        self._throttle_timer = None
        self.changed.emit()

    def _on_job_finished(self, job: AnalysisJob) -> None:
        if job.should_persist:
            self._store_outcome(job)
        self._advance_queue()

    def _store_outcome(self, job: AnalysisJob) -> None:
        self._last_attempts[job.take.id] = _get_attempt_key(job)
        if job.error_message:
            self._error_messages[job.take.id] = job.error_message
        elif analysis := job.analysis:
            self._session.submit_storage_job(partial(_save_analysis, job.visit_ref, analysis))


def _save_analysis(visit_ref: VisitRef, analysis: StoredAnalysis) -> None:
    if visit_ref.repository.has_record(Take, analysis.take_id):  # it may have been erased
        visit_ref.repository.save_records(analysis)


def _get_signal_key(request: Request) -> object:
    """Return the parts of `request` that nearly every result depends on."""
    choices = SegmentChoices.from_request(request)
    return request.task, request.voice, request.overrule, request.start, request.end, choices


def _get_attempt_key(job: AnalysisJob) -> object:
    """Return a value that is equal for jobs that would have the same outcome."""
    return job.visit_ref.repository, job.request, get_custom_measures()


def _create_job(state: SessionState, visit: VisitAggregate, take: Take) -> AnalysisJob:
    job = AnalysisJob(VisitRef(state.repository, visit.visit), take, build_request(take, visit))
    job.baseline = visit.analyses.get(take.id)
    return job


def _create_stale_jobs(state: SessionState) -> list[AnalysisJob]:
    return [
        _create_job(state, visit, take)
        for visit in reversed(state.history)
        for take in visit.takes
        if find_stale_measure_ids(take, visit)
    ]
