"""The declaration of a measure."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, StrEnum

from teqa_gui.measures.excerpt import Excerpt
from teqa_gui.measures.values import Result, Task, Voice


class Better(StrEnum):
    """The direction in which a measure improves."""

    HIGHER = "higher"
    LOWER = "lower"
    NEITHER = "neither"

    @property
    def description(self) -> str:
        """The direction as display text, such as "higher is better"."""
        return "no direction is better" if self is Better.NEITHER else f"{self} is better"


class Group(Enum):
    """Headings under which measures are listed, in this order."""

    LISTENER = "Listener estimates"
    INTELLIGIBILITY = "Intelligibility"
    ACOUSTICS = "Acoustics"
    INDICES = "Indices"
    TIMING = "Timing"
    PURSUIT = "Beside a simplified copy"
    PREDICTION = "Voice source and vocal tract"
    NETWORKS = "Learned from simulated voices"
    CUSTOM = "This clinic's models"


class Withheld(Exception):
    """Raised by a measure that cannot give a valid value.

    `message` is displayed to the clinician, and `code` becomes `Result.reason_code`.
    """

    def __init__(self, message: str, code: str = "unspecified") -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True, kw_only=True)
class Measure:
    """A measure's function and metadata, used by the panel, charts, reports, CLI and manual."""

    id: str
    name: str
    group: Group
    unit: str
    better: Better
    scale: tuple[float, float]
    """The range that gauges and charts draw. Values may fall outside it."""
    decimals: int
    meaning: str
    """A one-sentence description for clinicians."""
    evidence: str
    """The data that it was evaluated on, and the results."""
    version: str
    """Must change whenever the same take would give a different value."""
    function: Callable[[Excerpt], float | Result]
    tasks: frozenset[Task]
    """The tasks for which it is computed by default."""
    optional_tasks: frozenset[Task] = frozenset()
    """Additional tasks for which it is computed when listed in `Request.only`."""
    primary_for: frozenset[Voice] = frozenset()
    """The voice types for which it is displayed first."""
    spoiled_by: frozenset[str] = frozenset()
    """Ids of the findings that invalidate it when they are bad."""
    is_noise_sensitive: bool = False
    """Whether warning-level noise biases it, in which case its result carries a caveat."""
    min_bandwidth: float = 0.0
    """The recording bandwidth in Hz below which it is invalid."""
    uses_vowel: bool = False
    """Whether it reads `Request.vowel`, so that a different vowel makes its result stale."""
    uses_text: bool = False
    """Whether it reads the word alignment, so that an assessment with it lists the words."""
    is_slow: bool = False
    """Whether it is scheduled right after the primary measures, so that it never delays them."""
    category_labels: tuple[str, ...] = ()
    """For a categorical measure: the labels of the integers from `scale[0]` upwards."""

    def format_value(self, value: float) -> str:
        """Return the category label of `value`, or the number rounded to `decimals`."""
        if self.category_labels and value in (
            numbers := range(round(self.scale[0]), round(self.scale[1]) + 1)
        ):
            return self.category_labels[numbers.index(round(value))]
        return f"{value:z.{self.decimals}f}"
