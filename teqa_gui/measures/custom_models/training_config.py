"""The training configuration of a custom model: its target and its method."""

import math
import unicodedata
from collections.abc import Sequence
from enum import StrEnum

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from teqa_gui.errors import TeqaError
from teqa_gui.measures.custom_models.feature_sets import FeatureSet
from teqa_gui.measures.listener.head import SCALES
from teqa_gui.measures.measure import Better
from teqa_gui.measures.values import CONNECTED_SPEECH, Task, Voice

LEVEL_COUNTS = (4, 8)
MAX_NAME_LENGTH = 40

_COMMON_SCALES = ((0, 1), (0, 3), (1, 5), (1, 7), (1, 9), (0, 10), (0, 100))


class TrainingMethod(StrEnum):
    """A training method. The first needs the fewest ratings."""

    REFIT = "refit"
    RECALIBRATE = "recalibrate"
    SVR_ALL = "svr-all"
    SVR_HOS = "svr-hos"
    SVR_VTP = "svr-vtp"
    KNN_PCA = "knn-pca"
    KNN_STEPWISE = "knn-stepwise"
    SVM_PCA = "svm-pca"
    SVM_STEPWISE = "svm-stepwise"
    FOREST = "forest"

    @property
    def label(self) -> str:
        """The display name."""
        return {
            "refit": "TEQA's listener model, refitted",
            "recalibrate": "TEQA's listener model, recalibrated",
            "svr-all": "Ali: all features, SVR",
            "svr-hos": "Ali: voice source (HOS), SVR",
            "svr-vtp": "Ali: vocal tract (VTP), SVR",
            "knn-pca": "Androutsos: principal components, k-NN",
            "knn-stepwise": "Androutsos: stepwise regression, k-NN",
            "svm-pca": "Androutsos: principal components, SVM",
            "svm-stepwise": "Androutsos: stepwise regression, SVM",
            "forest": "Androutsos: random forest",
        }[self]

    @property
    def feature_set(self) -> FeatureSet:
        """The features that the method trains on."""
        if self in (TrainingMethod.REFIT, TrainingMethod.RECALIBRATE):
            return FeatureSet.EMBEDDING
        return FeatureSet(self.removeprefix("svr-")) if "svr" in self else FeatureSet.PRAAT

    @property
    def is_classifier(self) -> bool:
        """Whether the method predicts a discrete level instead of a rating."""
        return self.feature_set is FeatureSet.PRAAT


class TrainingConfig(
    msgspec.Struct,
    frozen=True,
    kw_only=True,
    forbid_unknown_fields=True,
    rename={"level_count": "levels", "reference_scale": "like"},
):
    """What a custom model predicts, and how. Construction raises TeqaError if it is invalid."""

    name: str
    """The measure's display name, and the only free text in a model file."""
    method: TrainingMethod = TrainingMethod.REFIT
    voice: Voice
    task: Task = Task.SPEECH
    scale: tuple[float, float] = (0.0, 100.0)
    better: Better = Better.LOWER
    level_count: int = LEVEL_COUNTS[0]
    """The number of equal bins of the scale, for classifiers."""
    reference_scale: str = "severity"
    """The bundled scale closest in meaning, used for initialization and comparison."""

    def __post_init__(self) -> None:
        if not 0 < len(self.name.strip()) <= len(self.name) <= MAX_NAME_LENGTH or any(
            unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") for character in self.name
        ):
            raise TeqaError(
                f"A model needs a name of one line and up to {MAX_NAME_LENGTH} letters."
            )
        if not -1e9 < self.scale[0] < self.scale[1] - 1e-6 < 1e9:
            raise TeqaError(
                "The scale must run from a lower number to a higher, within ±1,000,000,000, "
                f"not from {self.scale[0]:g} to {self.scale[1]:g}."
            )
        if self.level_count not in LEVEL_COUNTS:
            raise TeqaError(
                f"A scale is cut into {LEVEL_COUNTS[0]} or {LEVEL_COUNTS[1]} levels, not "
                f"{self.level_count}."
            )
        if self.reference_scale not in SCALES:
            raise TeqaError(
                f"TEQA's listener model estimates only {', '.join(SCALES)}, not "
                f"{self.reference_scale!r}."
            )
        if self.method.feature_set is FeatureSet.EMBEDDING and self.task not in CONNECTED_SPEECH:
            raise TeqaError("TEQA's listener model needs connected speech. Choose another method.")

    def quantize_ratings(self, ratings: ArrayLike) -> NDArray[np.float64]:
        """Return the 0-based level of each rating. A rating on a bin edge gets the upper level."""
        edges = np.linspace(*self.scale, self.level_count + 1)[1:-1]
        return np.digitize(np.asarray(ratings), edges).astype(np.float64)

    def get_level_midpoints(self, levels: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the rating at the center of each of the 0-based `levels`."""
        return np.interp(levels + 0.5, (0, self.level_count), self.scale)


def infer_rating_scale(ratings: Sequence[float]) -> tuple[float, float]:
    """Return the narrowest common scale that contains `ratings`, or else their integer range."""
    minimum, maximum = min(ratings), max(ratings)
    candidates = (scale for scale in _COMMON_SCALES if scale[0] <= minimum and maximum <= scale[1])
    return next(candidates, (math.floor(minimum), math.floor(maximum) + 1))
