"""Blind estimates of the background noise and reverberation in connected speech.

Both are measured where the voice stops, so aspiration, stoma noise and aperiodicity, which stop
with it, do not affect them. Both are gain-invariant.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from teqa_gui.dsp.frames import find_runs
from teqa_gui.dsp.voice_activity import (
    DIGITAL_SILENCE_DB,
    HOP_SECONDS,
    MIN_PAUSE_SECONDS,
    compute_frame_levels,
)

_SPEECH_BAND_HZ = (300, 4000)  # hum and rumble below it do not mask speech
_ACTIVE_RANGE_DB = 20
_FLOOR_PERCENTILES = (2, 10)
_FLOOR_SPREAD_DB = 4  # steady noise varies less than this between those percentiles
_UNSTEADY_SPREAD_DB = 10  # a wider spread means that pauses fill under a tenth of the time

_DECAY_FRAMES = round(0.06 / HOP_SECONDS)
_SYLLABLE_FRAMES = round(0.3 / HOP_SECONDS)
_LOUD_RANGE_DB = 10
_MIN_OFFSET_COUNT = 8


def estimate_pause_snr(signal: NDArray[np.floating], rate: int, *, assume_pauses: bool) -> float:
    """Return the speech level above that of its pauses, in dB from 300 to 4000 Hz.

    With `assume_pauses`, the quietest tenth of the frames is background, even if it fluctuates.
    Otherwise a steady pause must be found, and the result is inf if there is none.
    """
    levels = _compute_relative_levels(signal, rate)
    lowest_db, low_db = np.percentile(levels, _FLOOR_PERCENTILES)
    if assume_pauses:
        return -float(min(low_db, lowest_db + _UNSTEADY_SPREAD_DB))
    floor_db = float(min(low_db, lowest_db + _FLOOR_SPREAD_DB))
    pause_frame_count = np.diff(find_runs(levels < floor_db + _FLOOR_SPREAD_DB)).max(initial=0)
    return -floor_db if pause_frame_count * HOP_SECONDS >= MIN_PAUSE_SECONDS else np.inf


def estimate_offset_decay(signal: NDArray[np.floating], rate: int, *, percentile: float) -> float:
    """Return the `percentile`, over syllable offsets, of the fall in level (dB) within 60 ms.

    Reverberation limits the fall. Return inf if `signal` has too few syllables.
    """
    levels = _compute_relative_levels(signal, rate)
    before, after = levels[:-_DECAY_FRAMES], levels[_DECAY_FRAMES:]
    decays = np.where(before > -_LOUD_RANGE_DB, before - after, 0)
    offsets = decays[(decays > 0) & (decays == maximum_filter1d(decays, _SYLLABLE_FRAMES))]
    is_measurable = len(offsets) >= _MIN_OFFSET_COUNT
    return float(np.percentile(offsets, percentile)) if is_measurable else np.inf


def _compute_relative_levels(signal: NDArray[np.floating], rate: int) -> NDArray[np.float64]:
    """Return the levels in dB relative to the speech, without the frames of digital silence."""
    levels = compute_frame_levels(signal, rate, band=_SPEECH_BAND_HZ)
    levels = levels[levels > levels.max() - DIGITAL_SILENCE_DB]
    active_levels = levels[levels > np.percentile(levels, 95) - _ACTIVE_RANGE_DB]
    return levels - 10 * np.log10(np.mean(10 ** (active_levels / 10)))
