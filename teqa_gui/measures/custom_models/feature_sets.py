"""The feature sets available to custom models."""

from copy import replace
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from teqa_gui.measures.catalogue import catalogue
from teqa_gui.measures.excerpt import Excerpt
from teqa_gui.measures.features import paralinguistic
from teqa_gui.measures.features.feature_vector import FEATURE_NAMES, compute_named_features
from teqa_gui.measures.features.lp_features import HOS_NAMES, VTP_NAMES
from teqa_gui.measures.listener.estimates import (
    EMBEDDING_VERSION,
    embedding,
    estimate_ratings,
    load_bundled_component,
)
from teqa_gui.measures.listener.head import RegressionHead
from teqa_gui.measures.measure import Measure
from teqa_gui.measures.values import Voice


class FeatureSet(StrEnum):
    """The input features of a custom model."""

    HOS = "hos"
    VTP = "vtp"
    ALL = "all"
    PRAAT = "praat"
    EMBEDDING = "embedding"

    @property
    def feature_names(self) -> tuple[str, ...]:
        """The names of the features. Empty for EMBEDDING, whose units are unnamed."""
        names_by_set = {"hos": HOS_NAMES, "vtp": VTP_NAMES, "all": FEATURE_NAMES}
        return (names_by_set | {"praat": paralinguistic.PARAMETER_NAMES, "embedding": ()})[self]

    @property
    def feature_count(self) -> int:
        """The length of the feature vector."""
        return len(self.feature_names) or load_bundled_component(RegressionHead).weights.shape[1]

    @property
    def template_measure(self) -> Measure:
        """A measure that has these features' version, bandwidth and `spoiled_by`."""
        measures_by_id = catalogue()
        if self is FeatureSet.PRAAT:
            return replace(
                measures_by_id["lp_hos"],
                version=paralinguistic.VERSION,
                min_bandwidth=paralinguistic.BANDWIDTH_HZ,
            )
        if self is FeatureSet.EMBEDDING:
            return replace(measures_by_id["severity"], version=EMBEDDING_VERSION)
        return measures_by_id[_TEMPLATE_MEASURE_IDS[self]]

    def extract_features(self, excerpt: Excerpt) -> NDArray[np.floating]:
        """Return the feature vector of `excerpt`. Raises Withheld if it cannot be computed."""
        if self is FeatureSet.PRAAT:
            return paralinguistic.compute_paralinguistic_features(excerpt)
        if self is not FeatureSet.EMBEDDING:
            return compute_named_features(excerpt, self.feature_names)
        # Called for its check that the audio is speech, which would reject any electrolarynx.
        if excerpt.request.voice is not Voice.ELECTROLARYNX:
            estimate_ratings(excerpt)
        return embedding(excerpt)


_TEMPLATE_MEASURE_IDS = {
    FeatureSet.HOS: "lp_hos",
    FeatureSet.VTP: "lp_vtp",
    FeatureSet.ALL: "dnn_smnru",
}
