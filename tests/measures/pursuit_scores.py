"""The four matching-pursuit measures of a take."""

import numpy as np

from teqa_gui.measures.analysis import analyze
from teqa_gui.measures.values import Request, Voice

PURSUIT_MEASURE_IDS = ("mpa_hasqi", "mpa_pesq", "ecr", "rrf")
VOICES = (Voice.LARYNGEAL, Voice.TE)


def compute_pursuit_scores(take, voice):
    """Return the scores in the order of PURSUIT_MEASURE_IDS, with NaN where withheld."""
    results = analyze(take, Request(voice=voice, only=PURSUIT_MEASURE_IDS, overrule=True)).results
    return np.array([results[id].value for id in PURSUIT_MEASURE_IDS], float)
