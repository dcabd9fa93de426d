"""Creation of stored takes from microphone captures and audio files."""

from collections.abc import Collection, Sequence
from copy import replace
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.audio.streams import Capture
from teqa_gui.domain.entities import Take, Visit
from teqa_gui.domain.ids import generate_id
from teqa_gui.errors import TeqaError
from teqa_gui.jobs import Callback, ErrorCallback, JobContext
from teqa_gui.measures.values import Finding, Request, Task, Voice
from teqa_gui.services.analysis import AnalysisService
from teqa_gui.services.capture_journal import CaptureJournalWriter, add_capture_details
from teqa_gui.services.events import EventEmitter
from teqa_gui.services.session import Session
from teqa_gui.services.session_state import VisitRef

_MAX_REPORTED_FILE_COUNT = 4


@dataclass(frozen=True)
class _SourceFile:
    """An opened file whose `channels`, counted from 1, hold different signals."""

    visit_id: str
    path: Path
    channels: tuple[int, ...]


class RecordingService:
    """Stores new takes and has them analyzed. Call its methods from the main thread."""

    def __init__(
        self, session: Session, analysis: AnalysisService, on_error: ErrorCallback
    ) -> None:
        self.take_recorded = EventEmitter[Take, Recording]()
        """Emitted for a take from the microphone, but not for one from a file."""
        self._session, self._analysis, self._on_error = session, analysis, on_error
        self._pending: tuple[VisitRef, Take, Capture] | None = None
        self._sources_by_take_id: dict[str, _SourceFile] = {}
        session.changed.connect(self._discard_other_visits_sources)

    def start_take(
        self, capture: Capture, task: Task, voice: Voice = Voice.UNKNOWN, visit: Visit | None = None
    ) -> None:
        """Journal `capture` as a take of `visit`, by default today's, even in a locked clinic.

        `voice` applies only if no voice type carries over from an earlier take.
        """
        session = self._session
        visit = visit or session.state.get_todays_visit()
        take = replace(self._create_take(task), visit_id=visit.id)
        voice = voice if take.voice is Voice.UNKNOWN else take.voice
        take = replace(take, voice=voice, prompt_text=task.spec.prompt.text)
        self._pending = VisitRef(session.state.repository, visit), take, capture
        if target := session.journal_target:
            journal = session.recovery_journal.start_capture_journal(target, visit, take)
            CaptureJournalWriter(session.jobs, capture, journal, take, self._on_error)

    def finish_take(self, recording: Recording) -> None:
        """Store `recording` as the take that `start_take` began."""
        if self._pending:
            (visit_ref, take, capture), self._pending = self._pending, None
            take = add_capture_details(take, capture)
            self._analysis.add_take(visit_ref, take, recording)
            self.take_recorded.emit(take, recording)

    def import_files(self, task: Task, paths: Sequence[Path]) -> None:
        """Add each file to the open visit, in order, and report those without analyzable audio."""
        visit_ref = self._session.state.visit_ref
        messages: list[str] = []

        def report_error(path: Path, error: TeqaError) -> None:
            messages.append(f"{path.name}: {error}")
            self._on_error(TeqaError("\n".join(messages[-_MAX_REPORTED_FILE_COUNT:])))

        for path in paths:
            self._session.jobs.submit(
                partial(_read_validated_audio, path, None),
                owner=self,
                on_success=partial(self._add_file_take, visit_ref, self._create_take(task), path),
                on_error=partial(report_error, path),
            )

    def change_task(self, take: Take, task: Task) -> None:
        """File `take` under `task`, which has it analyzed again."""
        self._session.save_record(replace(take, task=task, prompt_text=""))

    def get_alternative_channel(self) -> int | None:
        """Return the next differing channel of the selected take's file, if it was just opened."""
        take = self._session.state.take
        if not (take and (source := self._sources_by_take_id.get(take.id))):
            return None
        return min(source.channels, key=lambda channel: (channel < take.channel, channel))

    def switch_channel(self) -> None:
        """Replace the selected take with its file's alternative channel, and soft-delete it."""
        state, channel = self._session.state, self.get_alternative_channel()
        if not (channel and (take := state.take)):
            return
        path = self._sources_by_take_id[take.id].path

        def replace_take(recording: Recording) -> None:
            if self._sources_by_take_id.pop(take.id, None):  # absent once the visit has closed
                self._add_file_take(
                    state.visit_ref, replace(take, id=generate_id()), path, recording
                )
                self.delete_takes([take.id])

        self._session.jobs.submit(
            partial(_read_validated_audio, path, channel),
            owner=self,
            replace_key="channel",
            on_success=replace_take,
            on_error=self._on_error,
        )

    def delete_takes(self, take_ids: Collection[str]) -> Callback | None:
        """Soft-delete these takes of the open visit. Return the undo function, or None if none."""
        state, submit = self._session.state, self._session.submit_storage_job
        takes = [take for take in state.visit_aggregate.takes if take.id in take_ids]

        def restore_takes() -> None:
            for take in takes:
                submit(partial(state.repository.restore_record, take))

        for take in takes:
            submit(partial(state.repository.soft_delete_record, take))
        return restore_takes if takes else None

    def _add_file_take(
        self, visit_ref: VisitRef, take: Take, path: Path, recording: Recording
    ) -> None:
        if channels := recording.distinct_channels:
            self._sources_by_take_id[take.id] = _SourceFile(take.visit_id, path, channels)
        self._analysis.add_take(visit_ref, take, recording)

    def _discard_other_visits_sources(self) -> None:
        """Drop the paths, which may name a patient, when their visit closes or the clinic locks."""
        self._sources_by_take_id = {
            take_id: source
            for take_id, source in self._sources_by_take_id.items()
            if source.visit_id == self._session.state.visit.id
        }

    def _create_take(self, task: Task) -> Take:
        """Return a take that inherits the voice type and occlusion of the patient's last one."""
        state = self._session.state
        takes = state.visit_aggregate.takes or [t for visit in state.history for t in visit.takes]
        if not takes:
            return Take(state.visit.id, task)
        return Take(state.visit.id, task, takes[-1].voice, takes[-1].occlusion)


def check_room(ambient: Recording, voice: Recording | None) -> tuple[Finding, ...]:
    """Return the findings for `ambient`, judging its level against `voice` if that is given.

    Raises TeqaError if `voice` has no analyzable audio.
    """
    from teqa_gui.measures import ambient_noise, span_selection  # slow to import

    findings = ambient_noise.check_ambient_noise(ambient)
    if voice is None:
        return findings
    voice = voice.slice_interval(*span_selection.select_span(voice, Request()))
    ratio_finding = ambient_noise.check_voice_to_ambient_ratio(ambient, voice)
    other_findings = tuple(finding for finding in findings if finding.id != "noise")
    return (ratio_finding, *other_findings) if ratio_finding else other_findings


def _read_validated_audio(path: Path, channel: int | None, _: JobContext) -> Recording:
    from teqa_gui.measures.span_selection import select_span  # slow to import

    recording = read_audio(path, channel)
    select_span(recording, Request())
    return recording
