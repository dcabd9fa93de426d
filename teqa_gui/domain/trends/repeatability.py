"""Repeatability limits: the largest change expected from measurement noise alone.

See models/repeatability/card.md for the data and the method.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from statistics import NormalDist, variance

import msgspec
import numpy as np

from teqa_gui.assets import MODELS
from teqa_gui.measures.measure import Group, Measure
from teqa_gui.measures.values import CONNECTED_SPEECH, SUSTAINED_VOWELS, Task

LIMITS_FILE = MODELS / "repeatability" / "bands.json"
COVERAGE = 0.95
REPEATABILITY_STATEMENT = (
    "A change counts only beyond the noise band: 95% of the differences between repeats in the "
    "PVQD corpus of laryngeal voices, or in the patient's own takes if wider."
)

_MIN_STANDALONE_DOF = 2
_MIN_WHOLE_PASSAGE_SECONDS = 20
_MAX_WORD_COUNT = 100  # more words do not reduce the variation between occasions


class RepeatabilityLimit(
    msgspec.Struct,
    frozen=True,
    omit_defaults=True,
    rename={"is_microphone_dependent": "moved_by_microphone"},
):
    """A measure's repeatability in the corpus: half-`widths` at values `levels`, in its unit."""

    version: str
    levels: tuple[float, ...]
    widths: tuple[float, ...]
    seconds: float = 0.0
    """Duration of the corpus material in s. The limit widens for shorter recordings."""
    is_microphone_dependent: bool = False
    whole_passage: bool = False
    """Whether the measure is computed over a complete reading of the passage."""
    word_count: int = 0
    """The number of words in the corpus material, for a measure that is a mean over words."""

    def compute_width(self, level: float, seconds: float = math.inf, word_count: int = 0) -> float:
        """Return the half-width at value `level` for a recording that lasts `seconds`.

        `word_count` is the number of scored words in the recording, or 0 if it is not known.
        """
        width = float(np.interp(level, self.levels, self.widths))
        if self.word_count and word_count:  # the error variance is inverse to the word count
            return width * math.sqrt(self.word_count / min(word_count, _MAX_WORD_COUNT))
        if self.whole_passage and seconds >= _MIN_WHOLE_PASSAGE_SECONDS:
            # Split-half correction: doubling the material halves the error variance.
            return width / math.sqrt(2)
        return width * (math.sqrt(self.seconds / seconds) if 0 < seconds < self.seconds else 1)

    def adapt_to_task(self, task: Task, measure: Measure) -> RepeatabilityLimit:
        """Return the limit for `task`. Clinical indices use only the passage's first sentence."""
        is_whole_passage = bool(task.spec.passage) and measure.group is not Group.INDICES
        return msgspec.structs.replace(self, whole_passage=is_whole_passage)


@cache
def load_repeatability_limits() -> Mapping[str, RepeatabilityLimit]:
    """Return the limits by material and measure or scale, e.g. "speech/cpps" or "rating/strain"."""
    return msgspec.json.decode(LIMITS_FILE.read_bytes(), type=dict[str, RepeatabilityLimit])


def get_material(task: Task, *, includes_vowel: bool = False) -> str:
    """Return "speech" or "vowel" for `task`, or "" if the corpus has no such material.

    A listener estimate that `includes_vowel` has the material "speech+vowel".
    """
    if includes_vowel:
        return "speech+vowel"
    return "speech" if task in CONNECTED_SPEECH else "vowel" if task in SUSTAINED_VOWELS else ""


def find_repeatability_limit(
    material: str, measure_id: str, version: str = ""
) -> RepeatabilityLimit | None:
    """Return the corpus limit, or None unless it was fitted on this `version` of the measure."""
    limit = load_repeatability_limits().get(f"{material}/{measure_id}")
    return limit if limit and limit.version == version else None


def compute_patient_limit(
    values_by_visit: Iterable[Sequence[float]], *, is_standalone: bool
) -> float | None:
    """Return the half-width from the patient's pooled within-visit variance.

    Return None if there are too few repeats. With `is_standalone` (no corpus limit as a lower
    bound), Student's t replaces the normal quantile to allow for the small sample.
    """
    repeated = [values for values in values_by_visit if len(values) > 1]
    dof = sum(len(values) - 1 for values in repeated)
    if dof < (_MIN_STANDALONE_DOF if is_standalone else 1):
        return None
    pooled_variance = sum(variance(values) * (len(values) - 1) for values in repeated) / dof
    quantile = (1 + COVERAGE) / 2
    if not is_standalone:
        return NormalDist().inv_cdf(quantile) * math.sqrt(2 * pooled_variance)
    from scipy.special import stdtrit  # deferred: importing scipy delays startup

    return float(stdtrit(dof, quantile)) * math.sqrt(2 * pooled_variance)
