"""Maximum phonation time: the longest voiced interval on one breath."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from teqa_gui.dsp import periodicity
from teqa_gui.dsp.frames import find_runs, frame_signal, iter_blocks, merge_runs
from teqa_gui.dsp.voice_activity import HOP_SECONDS, compute_frame_levels, estimate_noise_floor

_BAND_HZ = (400, 3000)  # Hz: the formants of /a/, above mains hum
_MIN_PERIODICITY = 0.55
_MEDIAN_FRAMES = 9
_MIN_BREATH_SECONDS = 0.25
_NOISE_MARGIN_DB = 5  # background hum and rumble are periodic too
_CLEAR_VOICE_FRACTION = 0.8  # the periodic fraction of the loud frames in a clear voice

# Offsets below the loud frames. Voicing fades at the end of a breath; airflow alone is excluded.
_PERIODIC_RANGE_DB = 35
_APERIODIC_RANGE_DB = 15
_LOUD_RANGE_DB = 6


class PhonationInterval(NamedTuple):
    """An interval in s, with the fraction of its frames that are periodic."""

    start: float
    end: float
    periodic_fraction: float


def find_longest_phonation(signal: NDArray[np.float32], rate: int) -> PhonationInterval:
    """Return the longest phonation, merging gaps too short for a breath.

    An aperiodic voice is timed by its level alone.
    """
    levels = _median_filter(compute_frame_levels(signal, rate, band=_BAND_HZ))
    levels -= np.percentile(levels[levels > levels.max() - 20], 75)
    length = round(periodicity.FRAME_SECONDS * rate)
    all_frames = frame_signal(np.pad(signal, length // 2 + 1), length=length, hop=1)
    starts = np.round(np.arange(len(levels)) * HOP_SECONDS * rate).astype(np.intp)
    heights = [
        periodicity.compute_periodicity(all_frames[block], rate)[0] for block in iter_blocks(starts)
    ]
    min_level = max(-_PERIODIC_RANGE_DB, estimate_noise_floor(levels, 0) + _NOISE_MARGIN_DB)
    periodic = (_median_filter(np.concatenate(heights)) > _MIN_PERIODICITY) & (levels > min_level)
    is_clear = periodic[levels > -_LOUD_RANGE_DB].mean() > _CLEAR_VOICE_FRACTION
    intervals = find_runs(
        periodic | (levels > -(_LOUD_RANGE_DB if is_clear else _APERIODIC_RANGE_DB))
    )
    first, end = max(
        merge_runs(intervals, min_gap=round(_MIN_BREATH_SECONDS / HOP_SECONDS)), key=np.ptp
    )
    return PhonationInterval(
        float(first * HOP_SECONDS), float(end * HOP_SECONDS), float(periodic[first:end].mean())
    )


def _median_filter(values: NDArray[np.floating]) -> NDArray[np.floating]:
    return ndimage.median_filter(values, _MEDIAN_FRAMES, mode="nearest")
