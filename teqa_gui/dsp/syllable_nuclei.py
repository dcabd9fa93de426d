"""Level-based detection of syllable nuclei, where the voice source dominates."""

import numpy as np
from numpy.typing import NDArray

from teqa_gui.dsp.frames import find_runs
from teqa_gui.dsp.voice_activity import HOP_SECONDS, compute_frame_levels

_VOWEL_BAND_HZ = (90, 1500)
_NUCLEUS_RANGE_DB = 8  # below the 90th percentile of the frame levels
_MIN_SECONDS = 0.08
_FADE_SECONDS = 0.01


def compute_vowel_gate(signal: NDArray[np.floating], rate: int) -> NDArray[np.float32]:
    """Return a per-sample gain that is 1 in syllable nuclei and fades to 0 at their edges."""
    levels = compute_frame_levels(signal, rate, band=_VOWEL_BAND_HZ)
    nuclei = find_runs(levels > np.percentile(levels, 90) - _NUCLEUS_RANGE_DB) * HOP_SECONDS
    gate = np.zeros(len(signal), np.float32)
    for first, last in np.minimum(np.rint(nuclei * rate), len(signal)).astype(np.intp):
        if last - first >= round(_MIN_SECONDS * rate):
            ramp = np.minimum(np.arange(last - first) + 1, np.arange(last - first, 0, -1))
            gate[first:last] = np.sin(np.pi / 2 * np.minimum(ramp / (_FADE_SECONDS * rate), 1)) ** 2
    return gate
