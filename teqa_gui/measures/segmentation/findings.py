"""The findings that tell the clinician what segmentation found."""

from collections.abc import Iterator, Sequence

from teqa_gui.measures.segmentation.frame_classifier import Sound
from teqa_gui.measures.task_registry import Aggregation
from teqa_gui.measures.values import Finding, Segment, SegmentKind, Task

_MAX_LISTED_INTERVALS = 3
_SUBJECTS = {
    "other_speaker": {SegmentKind.OTHER_SPEAKER: "other speech"},
    "other_sound": {SegmentKind.TONE: "a tone", SegmentKind.NOISE: "a cough or other noise"},
}
_WRONG_TASKS = {
    Sound.VOWEL: ("a held vowel, not speech", Task.VOWEL),
    Sound.SPEECH: ("speech, not a held vowel", Task.SPEECH),
}


def iter_findings(
    task: Task, segments: Sequence[Segment], trial_count: int, wrong_content: Sound | None
) -> Iterator[Finding]:
    """Yield at most one finding for each id. Manual exclusions need none."""
    if wrong_content:
        description, suggested_task = _WRONG_TASKS[wrong_content]
        yield Finding(
            "wrong_task",
            f"This sounds like {description}, so it is not compared with a cut-off or with "
            f'other takes. Change the task to "{suggested_task.label}".',
            suggested_task=suggested_task,
        )
    for finding_id, subjects in _SUBJECTS.items():
        sentences = []
        for kind, subject in subjects.items():
            matches = [segment for segment in segments if segment.kind is kind]
            if excluded := [segment for segment in matches if not segment.included]:
                sentences.append(
                    f"{subject.capitalize()} at {_format_times(excluded)} was left out."
                )
            if unclear := [segment for segment in matches if segment.included]:
                sentences.append(
                    f"There may be {subject} at {_format_times(unclear)}. It was measured: "
                    "listen, and exclude it if it is not the patient's voice."
                )
        if sentences:
            yield Finding(finding_id, " ".join(sentences))
    if trial_count > 1:
        value = "best" if task.spec.aggregation is Aggregation.MAX else "average"
        yield Finding(
            "several_trials",
            f"There are {trial_count} trials. Each was measured, and the {value} is given.",
        )


def _format_times(segments: Sequence[Segment]) -> str:
    listed = ", ".join(f"{s.start:.1f}-{s.end:.1f}" for s in segments[:_MAX_LISTED_INTERVALS])
    remaining_count = len(segments) - _MAX_LISTED_INTERVALS
    return f"{listed} s" + (f" and {remaining_count} more" if remaining_count > 0 else "")
