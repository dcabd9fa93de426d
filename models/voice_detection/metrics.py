"""Evaluate the bundled voice detector: `python -m models.voice_detection.metrics`.

Needs TEQA_CORPORA. It reads the noises and voices that were held out from training.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product

from models.model_card import Metrics, save_metrics
from models.voice_detection.dataset import LabeledRecording, iter_noise_cases, iter_voice_cases
from teqa_gui.audio.recording import Recording
from teqa_gui.errors import TeqaError
from teqa_gui.measures.span_selection import select_span
from teqa_gui.measures.values import Request
from teqa_gui.measures.voice_detection import WEIGHTS_PATH

# The keys of these labels, and the values of _CONDITIONS, are parts of the dataset's group names.
_NOISE_LABELS = {
    "room": "Room",
    "room, 5 s": "Room, looped to 5 s",
    "breath": "Room with a breath",
    "studio": "Studio, 0.4 to 4.3 s, mostly with breaths and clicks",
}
_VOICE_LABELS = {
    "real": "Real",
    "whisper": "Simulated whisper",
    "TE 55": "Simulated TE, severity 55",
    "TE 95": "Simulated TE, severity 95",
}
_TASK_LABELS = {"speech": "readings", "vowel": "vowels"}
_CONDITIONS = {
    "unchanged": "as it is",
    "softer": "30 dB softer",
    "room_noise": "a room at 10 dB",
    "pink_noise": "pink noise at 10 dB",
    "telephone": "over a telephone",
}

type Rejections = Mapping[str, Sequence[bool]]
"""For each group of the dataset, whether each of its recordings is rejected."""


def is_rejected(recording: Recording) -> bool:
    """Return whether span selection rejects `recording`."""
    try:
        select_span(recording, Request())
    except TeqaError:
        return True
    return False


def classify_cases(cases: Iterable[LabeledRecording], *, expect_rejection: bool) -> Rejections:
    """Return the rejections of `cases` by group, and print each misclassified recording."""
    rejections = defaultdict(list)
    for group, name, recording in cases:
        rejections[group].append(rejected := is_rejected(recording))
        if rejected != expect_rejection:
            print(f"Misclassified: {name} ({group})", flush=True)
    return dict(rejections)


def tabulate_rejections(noises: Rejections, voices: Rejections) -> Metrics:
    """Return the card's tables of rejection counts."""
    noise_table = {
        group: {
            "label": label,
            "count": len(noises[group]),
            "rejected": sum(noises[group]),
            "rejected_amplified": sum(noises[f"{group}, amplified"]),
        }
        for group, label in _NOISE_LABELS.items()
    }
    voice_table = {}
    for voice, task in product(_VOICE_LABELS, _TASK_LABELS):
        groups = {field: voices[f"{voice} {task}, {name}"] for field, name in _CONDITIONS.items()}
        voice_table[f"{voice} {task}"] = {
            "label": f"{_VOICE_LABELS[voice]}: {_TASK_LABELS[task]}",
            "count": len(groups["unchanged"]),
            **{field: sum(rejections) for field, rejections in groups.items()},
        }
    return {"noises": noise_table, "voices": voice_table}


def main() -> None:
    """Evaluate the bundled detector, write its metrics file and update its card."""
    noises = classify_cases(iter_noise_cases(for_tuning=False), expect_rejection=True)
    voices = classify_cases(iter_voice_cases(for_tuning=False), expect_rejection=False)
    save_metrics(WEIGHTS_PATH.parent, tabulate_rejections(noises, voices))


if __name__ == "__main__":
    main()
