"""Glottal pulse times as Praat would place them from other anchor cycles.

Praat anchors on the largest absolute peak of the middle cycle of each voiced interval, and keeps
that phase in all other cycles. Shimmer is measured there, so a near tie between two peaks of one
cycle can change it by half its value.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from teqa_gui.dsp.frames import find_runs

Times = NDArray[np.float64]


def realign_pulses(
    samples: NDArray[np.floating], rate: float, pulses: Times, times: Times, f0: Times, count: int
) -> Times:
    """Return (count, pulses) times in s; each row uses another anchor cycle per voiced interval.

    `f0` is in Hz at `times`, and 0 where unvoiced. Sample n lies at (n + 0.5) / rate s.
    """
    gaps = times[find_runs(f0 > 0).ravel()[1:-1]].reshape(-1, 2).mean(axis=1)
    half_period = 0.5 / np.interp(pulses, times[f0 > 0], f0[f0 > 0])
    starts, ends = (
        np.round((pulses + side * half_period) * rate).clip(0, len(samples) - 1).astype(np.intp)
        for side in (-1, 1)
    )
    shifted = np.tile(pulses, (count, 1))
    for start, end in pairwise(np.unique([0, *pulses.searchsorted(gaps), len(pulses)])):
        anchors = (start + (np.arange(count) + 0.5) / count * (end - start)).astype(np.intp)
        peaks = [starts[n] + np.abs(samples[starts[n] : ends[n] + 1]).argmax() for n in anchors]
        shifted[:, start:end] += ((np.array(peaks) + 0.5) / rate - pulses[anchors])[:, None]
    return shifted
