"""Common parts of the measures that apply a bundled model to Ali's features."""

from functools import cache, partial
from pathlib import Path

from teqa_gui.assets import MODELS
from teqa_gui.measures.excerpt import Excerpt
from teqa_gui.measures.features.sequential_model import SequentialModel
from teqa_gui.measures.measure import Measure, Withheld
from teqa_gui.measures.speech_frames import BANDWIDTH_HZ, SPOILED_BY
from teqa_gui.measures.values import CONNECTED_SPEECH, Voice

define_bundled_measure = partial(
    Measure, tasks=CONNECTED_SPEECH, spoiled_by=SPOILED_BY, min_bandwidth=BANDWIDTH_HZ
)


def get_weights_path(name: str) -> Path:
    """Return the path of the weights of the bundled model `name`."""
    return MODELS / name / "weights.json"


@cache
def load_bundled_model(name: str) -> SequentialModel:
    """Load the bundled model `name`, once."""
    return SequentialModel.from_json(get_weights_path(name).read_text(encoding="utf-8"))


def score_with_bundled_model(name: str, excerpt: Excerpt, *, max_score: float) -> float:
    """Return the score of the model `name`, clipped to the range 0 to `max_score`."""
    if excerpt.request.voice is Voice.ELECTROLARYNX:
        reason = "Not given for an electrolarynx, whose steady buzz would pass for health."
        raise Withheld(reason, "unsupported_voice")
    return min(max(load_bundled_model(name).score_excerpt(excerpt), 0), max_score)


def format_thesis_evidence(system: str, correlations: tuple[float, float, float, float]) -> str:
    """Return the evidence text that quotes the thesis's `correlations` for `system`."""
    first, second, third, fourth = (f"{correlation:.2f}" for correlation in correlations)
    return (
        f"On four sets of tracheoesophageal speakers, {system} in Ali's thesis (2019), not this "
        f"one, had correlations with listeners of {first}, {second}, {third} and {fourth}, "
        "ignoring sign. This one is not validated on tracheoesophageal speech."
    )
