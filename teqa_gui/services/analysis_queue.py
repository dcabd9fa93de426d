"""Analyses of takes, and the queue in which they run one at a time."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import replace
from enum import Enum, auto
from functools import partial

from teqa_gui.audio.recording import Recording
from teqa_gui.domain.analysis_requests import select_current_results
from teqa_gui.domain.entities import StoredAnalysis, Take
from teqa_gui.errors import TeqaError
from teqa_gui.jobs import JobContext, JobQueueId, JobRunner
from teqa_gui.measures.excerpt import Excerpt
from teqa_gui.measures.values import Assessment, Request
from teqa_gui.services.clinician_voice import load_voice_profile
from teqa_gui.services.events import EventEmitter
from teqa_gui.services.session_state import VisitRef
from teqa_gui.storage.repository import ClinicRepository


class AnalysisState(Enum):
    """The lifecycle of an `AnalysisJob`."""

    IDLE = auto()
    """The job was never queued. It only gives access to a take whose results are stored."""
    QUEUED = auto()
    RUNNING = auto()
    SUCCEEDED = auto()
    FAILED = auto()
    CANCELLED = auto()


class AnalysisJob:
    """One take under one request. The plots share its recording and its intermediates."""

    def __init__(
        self, visit_ref: VisitRef, take: Take, request: Request, recording: Recording | None = None
    ) -> None:
        self.visit_ref, self.take, self.request = visit_ref, take, request
        self.should_persist = True
        """False for the preview of a selection, whose results are not stored."""
        self.state, self.is_urgent = AnalysisState.IDLE, False
        self.baseline: StoredAnalysis | None = None
        """An earlier analysis, whose results are reused unless they are stale."""
        self.partial_result: Assessment | None = None
        self.previous_result: Assessment | None = None
        """Results for the same interval, which are displayed until they are replaced."""
        self.clinic: ClinicRepository | None = None
        """The open clinic, which may hold the clinician's voice profile."""
        self.error_message: str | None = None
        self.cancel_event = threading.Event()
        """Also stops the plots' computations on the excerpt, which may precede or outlast a run."""
        self._recording = recording
        self._excerpt: Excerpt | None = None
        self._lock = threading.RLock()

    @property
    def analysis(self) -> StoredAnalysis | None:
        """The results so far, as a record."""
        result = self.partial_result
        return StoredAnalysis.from_request(self.take.id, self.request, result) if result else None

    def load_recording(self) -> Recording:
        """Return the take's audio. The first call reads it, so call it from a job."""
        with self._lock:
            if self._recording is None:
                self._recording = self.visit_ref.repository.load_recording(self.take.id)
            return self._recording

    def get_excerpt(self) -> Excerpt:
        """Return the input of the measures. The first call is slow, so call it from a job."""
        from teqa_gui.measures.analysis import prepare  # too slow to import at startup

        with self._lock:
            if self._excerpt is None:
                request = self.request
                if request.vowel_id:
                    with suppress(TeqaError):  # an unreadable vowel counts as a missing one
                        vowel = self.visit_ref.repository.load_recording(request.vowel_id)
                        request = replace(request, vowel=vowel)
                if self.clinic and not self.clinic.is_closed:
                    request = replace(request, clinician_voice=load_voice_profile(self.clinic))
                self._excerpt = prepare(self.load_recording(), request, self.cancel_event)
            return self._excerpt

    def iter_assessments(self) -> Iterator[Assessment]:
        """Compute the measures that are stale in `baseline`, yielding each partial assessment."""
        from teqa_gui.measures.analysis import iter_assessments

        excerpt, baseline = self.get_excerpt(), self.baseline
        # A new voice profile or a newly installed recognizer can change the segments.
        is_reusable = baseline and baseline.assessment.segments == excerpt.segments
        current_results = select_current_results(baseline, self.request) if is_reusable else {}
        return iter_assessments(excerpt, current_results)

    def with_request(self, request: Request) -> AnalysisJob:
        """Return an IDLE job for the same take, which shares the loaded recording."""
        return AnalysisJob(self.visit_ref, self.take, request, self._recording)


class AnalysisQueue:
    """Runs one analysis at a time. `jobs` holds those that are QUEUED or RUNNING."""

    def __init__(self, runner: JobRunner) -> None:
        self._runner = runner
        self.progressed = EventEmitter[AnalysisJob]()
        self.finished = EventEmitter[AnalysisJob]()
        self.jobs: list[AnalysisJob] = []

    @property
    def blocking_job(self) -> AnalysisJob | None:
        """The running job, if it is not urgent and an urgent job is waiting for it."""
        job = self._running_job
        is_blocking = job and not job.is_urgent and any(other.is_urgent for other in self.jobs)
        return job if is_blocking else None

    @property
    def _running_job(self) -> AnalysisJob | None:
        return next((job for job in self.jobs if job.state is AnalysisState.RUNNING), None)

    def add_job(self, job: AnalysisJob, *, is_urgent: bool) -> None:
        """Queue `job`: at the front if it is urgent, and otherwise at the back."""
        job.state, job.is_urgent = AnalysisState.QUEUED, is_urgent
        self.jobs.insert(0 if is_urgent else len(self.jobs), job)

    def cancel_jobs(self, predicate: Callable[[AnalysisJob], bool]) -> None:
        """Cancel and remove the jobs that satisfy `predicate`."""
        for job in list(filter(predicate, self.jobs)):
            job.state = AnalysisState.CANCELLED
            job.cancel_event.set()
            self._runner.cancel_jobs(job)
            self.jobs.remove(job)

    def start_next(self, preferred_job: AnalysisJob | None) -> None:
        """Start a job unless one is running: urgent jobs first, then `preferred_job`."""
        if not self.jobs or self._running_job:
            return
        job = min(self.jobs, key=lambda job: (not job.is_urgent, job is not preferred_job))
        job.state = AnalysisState.RUNNING

        def run_analysis(context: JobContext) -> None:
            for assessment in job.iter_assessments():
                context.dispatch(partial(self._on_progress, job, assessment))

        self._runner.submit(
            run_analysis,
            queue=JobQueueId.ANALYSIS if job.is_urgent else JobQueueId.REANALYSIS,
            owner=job,
            on_success=partial(self._on_finished, job),
            on_error=partial(self._on_finished, job),
        )

    def _on_progress(self, job: AnalysisJob, assessment: Assessment) -> None:
        job.partial_result = assessment
        self.progressed.emit(job)

    def _on_finished(self, job: AnalysisJob, error: TeqaError | None) -> None:
        self.jobs.remove(job)
        job.state = AnalysisState.FAILED if error else AnalysisState.SUCCEEDED
        if error:
            job.error_message, job.partial_result = str(error), None
        self.finished.emit(job)
