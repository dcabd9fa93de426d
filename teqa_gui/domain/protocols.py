"""Recording protocols, loaded from resources/protocols/, and the guided visit's state machine."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache

import msgspec

from teqa_gui.assets import RESOURCES
from teqa_gui.domain.entities import Take, VisitAggregate
from teqa_gui.measures.task_registry import Aggregation, Prompt
from teqa_gui.measures.values import Task, Voice


class StepSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One entry of a protocol. Without a `task`, it is the ambient noise check."""

    task: Task | None = None
    title: str = ""
    """Defaults to the task's label."""
    purpose: str = ""
    repeat_count: int = 1
    group_id: str | None = None
    """The optional group that must be enabled for this step to be included."""
    is_retest: bool = False
    """Whether it is included only while `needs_retest` holds."""

    def list_titles(self) -> list[str]:
        """Return the title of each repetition."""
        title, count = self.title or (self.task.label if self.task else ""), self.repeat_count
        return [f"{title}, {n} of {count}" for n in range(1, count + 1)] if count > 1 else [title]


class StepGroup(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Optional steps that the clinician enables together."""

    title: str
    is_enabled_by_default: bool = False


class Protocol(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The steps of a guided visit: one file of resources/protocols/."""

    steps: tuple[StepSpec, ...]
    ambient_prompt: Prompt
    final_prompt: Prompt
    groups: dict[str, StepGroup] = {}


@cache
def load_protocol(protocol_id: str = "standard") -> Protocol:
    """Load resources/protocols/<protocol_id>.toml."""
    path = RESOURCES / "protocols" / f"{protocol_id}.toml"
    return msgspec.toml.decode(path.read_bytes(), type=Protocol)


def needs_retest(history: Sequence[VisitAggregate], task: Task | None, voice: Voice) -> bool:
    """Return whether judging change still requires one visit with two takes of `task` in `voice`.

    Laryngeal voices are exempt, because their repeatability is known from a corpus.
    """
    return voice is not Voice.LARYNGEAL and not any(
        sum(
            take.task is task and take.voice is voice and not visit.is_wrong_task(take.id)
            for take in visit.takes
        )
        > 1
        for visit in history
    )


class StepState(Enum):
    """The progress of a step. One that has takes but is not COMPLETED was interrupted."""

    PENDING = auto()
    COMPLETED = auto()
    SKIPPED = auto()


@dataclass(eq=False)
class ProtocolStep:
    """One repetition of a StepSpec in a visit, with the takes recorded for it, oldest first."""

    spec: StepSpec
    title: str
    takes: list[Take] = field(default_factory=list)
    state: StepState = StepState.PENDING

    @property
    def id(self) -> str:
        """The key of the step within its protocol."""
        return self.title

    @property
    def task(self) -> Task | None:
        """The speech task, or None for the ambient noise check."""
        return self.spec.task

    @property
    def superseded_take_ids(self) -> set[str]:
        """The takes that the last one replaces, because they would be averaged with it."""
        is_averaged = self.task and self.task.spec.aggregation is Aggregation.MEAN
        return {take.id for take in self.takes[:-1] if is_averaged}


class GuidedVisitState(Enum):
    """READY leads to LISTENING, or to RECORDING and STOPPING, and back to READY or FINISHED."""

    READY = auto()
    LISTENING = auto()
    """Capturing ambient noise, which ends after a fixed duration."""
    RECORDING = auto()
    STOPPING = auto()
    """The clinician has ended the take, and buffered audio is still arriving."""
    FINISHED = auto()
    """No step is pending. Selecting one leads back to READY."""
    PAUSED = auto()


class ProtocolRun:
    """The state machine of one guided visit, for a patient with this `voice` and `history`."""

    def __init__(
        self,
        protocol: Protocol,
        enabled_group_ids: Collection[str],
        voice: Voice = Voice.UNKNOWN,
        history: Sequence[VisitAggregate] = (),
    ) -> None:
        self.protocol, self.voice, self._enabled_group_ids = protocol, voice, enabled_group_ids
        self.steps = [
            ProtocolStep(spec, title)
            for spec in protocol.steps
            if not spec.is_retest or needs_retest(history, spec.task, voice)
            for title in spec.list_titles()
        ]
        self.current_step: ProtocolStep | None = self._find_pending_step()
        self.previous_step: ProtocolStep | None = None
        self.set_idle()

    @property
    def enabled_steps(self) -> list[ProtocolStep]:
        """The steps that are mandatory, belong to an enabled group, or already have a take."""
        group_ids = {None, *self._enabled_group_ids}
        return [step for step in self.steps if step.takes or step.spec.group_id in group_ids]

    @property
    def is_capturing(self) -> bool:
        """Whether the microphone is open for the current step."""
        states = GuidedVisitState.LISTENING, GuidedVisitState.RECORDING, GuidedVisitState.STOPPING
        return self.state in states

    @property
    def prompt(self) -> Prompt:
        """What the patient sees."""
        if (step := self.current_step) is None:
            return self.protocol.final_prompt
        return step.task.spec.prompt if step.task else self.protocol.ambient_prompt

    def set_idle(self) -> None:
        """Enter READY, or FINISHED without a current step: after a pause or an aborted capture."""
        self.state = GuidedVisitState.READY if self.current_step else GuidedVisitState.FINISHED

    def pause_run(self) -> None:
        """Enter PAUSED, until `set_idle`."""
        self.state = GuidedVisitState.PAUSED

    def start_step(self) -> None:
        """Enter RECORDING, or LISTENING for the ambient noise check."""
        has_task = self.current_step and self.current_step.task
        self.state = GuidedVisitState.RECORDING if has_task else GuidedVisitState.LISTENING

    def request_stop(self) -> None:
        """Enter STOPPING, in which the next take completes the step."""
        self.state = GuidedVisitState.STOPPING

    def end_step(self, take: Take | None = None) -> ProtocolStep | None:
        """End the capture with `take`, and return the step if that completes it.

        A take that arrives without `request_stop` was interrupted, so its step stays current.
        """
        if not (self.is_capturing and (step := self.current_step)):
            return None
        if take:
            step.takes.append(take)
        if self.state is GuidedVisitState.RECORDING:
            step.state = StepState.PENDING
            self.set_idle()
            return None
        self._leave_step(step, StepState.COMPLETED)
        return step

    def skip_step(self, step: ProtocolStep) -> None:
        """Move on from `step`, which stays COMPLETED if it was."""
        is_completed = step.state is StepState.COMPLETED
        self._leave_step(step, StepState.COMPLETED if is_completed else StepState.SKIPPED)

    def detach_take(self, step: ProtocolStep) -> Take:
        """Remove and return the last take of `step`, which becomes pending and current."""
        step.state = StepState.PENDING
        self.select_step(step)
        return step.takes.pop()

    def select_step(self, step: ProtocolStep | None) -> None:
        """Make `step` current. Ignored during a capture."""
        if not self.is_capturing:
            self.current_step = step
            self.set_idle()

    def set_enabled_groups(self, group_ids: Collection[str]) -> None:
        """Enable exactly `group_ids`, and move on if the current step is no longer enabled."""
        self._enabled_group_ids = group_ids
        if self.current_step not in self.enabled_steps:
            self.select_step(self._find_pending_step())

    def _find_pending_step(self) -> ProtocolStep | None:
        return next((step for step in self.enabled_steps if step.state is StepState.PENDING), None)

    def _leave_step(self, step: ProtocolStep, step_state: StepState) -> None:
        step.state = step_state
        self.previous_step, self.current_step = step, self._find_pending_step()
        self.set_idle()
