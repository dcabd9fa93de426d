"""Ali's (2019, chapter 5) 154 features, by name."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from teqa_gui.dsp import auditory_cepstra as cepstra
from teqa_gui.dsp.linear_prediction import HOP_SECONDS
from teqa_gui.measures.excerpt import Excerpt, shared
from teqa_gui.measures.features.lp_features import (
    HOS_NAMES,
    VTP_NAMES,
    compute_hos_features,
    compute_vtp_features,
)
from teqa_gui.measures.speech_frames import (
    compute_noise_floor,
    get_speech_frame_times,
    iter_frame_blocks,
)

CEPSTRAL_NAMES = tuple(
    f"{kind}_{index}{suffix}"
    for suffix in ("", "_delta")
    for kind, count in (("mfcc", cepstra.MFCC_COUNT), ("gfcc", cepstra.GFCC_COUNT))
    for index in range(count)
)
FEATURE_NAMES = HOS_NAMES + VTP_NAMES + CEPSTRAL_NAMES


@shared
def compute_cepstral_features(excerpt: Excerpt) -> NDArray[np.float64]:
    """Return CEPSTRAL_NAMES' values: each coefficient's mean, then its mean absolute delta."""
    times = get_speech_frame_times(excerpt)
    coefficients = np.vstack(
        [
            cepstra.compute_auditory_cepstra(block, noise_floor=compute_noise_floor(excerpt))
            for block in iter_frame_blocks(
                excerpt, times, cepstra.RATE, length=cepstra.FRAME_LENGTH
            )
        ]
    )
    is_contiguous = np.diff(times) < 1.5 * HOP_SECONDS
    deltas = np.abs(np.diff(coefficients, axis=0))[is_contiguous]
    return np.r_[coefficients.mean(axis=0, dtype=np.float64), deltas.mean(axis=0, dtype=np.float64)]


_EXTRACTORS_BY_NAMES: dict[tuple[str, ...], Callable[[Excerpt], NDArray[np.float64]]] = {
    HOS_NAMES: compute_hos_features,
    VTP_NAMES: compute_vtp_features,
    CEPSTRAL_NAMES: compute_cepstral_features,
}


def compute_named_features(
    excerpt: Excerpt, names: Sequence[str] = FEATURE_NAMES
) -> NDArray[np.float64]:
    """Return the features in `names`, in that order. Raises Withheld for too little speech."""
    values: dict[str, float] = {}
    for group, compute in _EXTRACTORS_BY_NAMES.items():
        if not set(group).isdisjoint(names):
            values.update(zip(group, compute(excerpt), strict=True))
    return np.array([values[name] for name in names])
