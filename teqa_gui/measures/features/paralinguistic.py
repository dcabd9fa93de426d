"""Androutsos's (2016, appendix B) 43 Praat parameters, by name."""

import numpy as np
from numpy.typing import NDArray

from teqa_gui.measures.excerpt import Excerpt, resample_excerpt, shared
from teqa_gui.measures.measure import Withheld
from teqa_gui.measures.praat import paralinguistic_jobs as jobs
from teqa_gui.measures.praat.client import PRAAT_VERSION_LABEL, run_in_praat_worker
from teqa_gui.measures.values import ALARYNGEAL

VERSION = f"1, {PRAAT_VERSION_LABEL}"
BANDWIDTH_HZ = 5500
"""The formant ceiling. Higher frequencies are discarded, for invariance to the sample rate."""

_TRACK_NAMES = (
    "intensity",
    "pitch",
    "HNR",
    *(f"F{number}" for number in jobs.FORMANT_NUMBERS),
    "MFCC",
)
PARAMETER_NAMES = (
    *(f"{track} {statistic}" for track in _TRACK_NAMES for statistic in jobs.STATISTICS),
    *(f"jitter ({kind})" for kind in jobs.JITTER_TYPES),
    *(f"shimmer ({kind})" for kind in jobs.SHIMMER_TYPES),
)


@shared
def compute_paralinguistic_features(excerpt: Excerpt) -> NDArray[np.float64]:
    """Return the values of PARAMETER_NAMES. Raises Withheld if any is undefined."""
    rate, alaryngeal = 2 * BANDWIDTH_HZ, excerpt.request.voice in ALARYNGEAL
    values = run_in_praat_worker(
        excerpt, jobs.compute_parameters, resample_excerpt(excerpt, rate), rate, alaryngeal
    )
    if not np.isfinite(values).all():
        reason = "There is too little regular voice to measure its pitch, jitter and shimmer."
        raise Withheld(reason, "insufficient_voicing")
    return np.array(values)
