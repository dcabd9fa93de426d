"""Detection of recording artifacts in the waveform: clipping, dropouts, clicks and crackle.

All thresholds are relative to the signal's own level, so detection is gain-invariant.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from teqa_gui.dsp.frames import find_runs, frame_signal

Signal = NDArray[np.float32]

# Widths of a clipped plateau as fractions of its height: exact, and rippled by later filtering.
_PLATEAU_WIDTHS = (0.002, 0.015, 0.05, 0.1)
_DENSITY_RATIO = 1.7
_SPEECH_DENSITY_RATIO = 0.7
_PEAK_FRACTION = 0.4  # of the highest sample

_BLOCK_SECONDS = 0.002
_DROPOUT_SECONDS = (0.006, 0.12)
_MAX_VOWEL_GAP_SECONDS = 0.5  # a longer gap may be an edit between two trials
_DROPOUT_DEPTH = 10 ** (-27 / 10)

# Longer than the slowest tracheoesophageal period, so that a pulse always has a neighbour.
_CLICK_CONTEXT_MS = 45
_CLICK_WIDTH_MS = 2
_CLICK_CONTRAST = 3.0


def measure_clipped_fraction(signal: Signal, *, is_speech: bool) -> float:
    """Return the fraction of samples on a positive or negative clipping plateau, at any level.

    Peak heights vary more in speech than in a sustained vowel, so `is_speech` lowers the threshold.
    """
    ratio = _SPEECH_DENSITY_RATIO if is_speech else _DENSITY_RATIO
    high, low = signal.max(), signal.min()
    tops, bottoms = signal[signal > _PEAK_FRACTION * high], -signal[signal < _PEAK_FRACTION * low]
    return (_count_clipped(tops, ratio) + _count_clipped(bottoms, ratio)) / len(signal)


def _count_clipped(peaks: Signal, ratio: float) -> int:
    """Return how many of the highest samples are concentrated at one level.

    A rounded peak has as many samples within w of its maximum as between w and 4w below it. A
    clipped peak has far more within w.
    """
    ordered = np.sort(peaks)
    if len(ordered) < 10:
        return 0
    steps = np.diff(ordered)
    quantum = steps[steps > 0].min(initial=0.05 * ordered[-1])
    levels = ordered[np.linspace(0, len(ordered) - 1, 400).astype(np.intp)]
    counts = [0]
    for fraction in _PLATEAU_WIDTHS:
        width = np.maximum(fraction * levels, np.float32(1.5) * quantum)
        above, on, under = (
            len(ordered) - np.searchsorted(ordered, levels - edge * width, side="right")
            for edge in (0, 1, 4)
        )
        plateau, beneath = on - above, under - on
        is_dense = (plateau > ratio * beneath + 3 * np.sqrt(plateau)) & (above < plateau / 2)
        is_dense &= levels - 4 * width > _PEAK_FRACTION * ordered[-1]
        if is_dense.any():
            # A steady tone's equal peaks also cluster, but add at most about one sample each.
            best = np.argmax(np.where(is_dense, plateau / (beneath + 10), 0))
            flat = np.diff(find_runs(peaks > levels[best] - width[best]))
            if flat.sum() > ratio * (beneath[best] + 1.3 * len(flat)):
                counts.append(int(flat.sum()))
    # A wide plateau also takes in some samples that were never clipped.
    return next(count for count in counts if count >= 0.7 * max(counts))


def detect_dropouts(signal: Signal, rate: int, *, is_vowel: bool = False) -> NDArray[np.float64]:
    """Return the start and end times in s of short, abrupt gaps in the signal, shape (n, 2).

    A voice cannot stop within a few milliseconds, because the vocal tract resonates. In a
    sustained vowel, a longer gap counts too if it is digital silence.
    """
    size = round(_BLOCK_SECONDS * rate)
    blocks = frame_signal(signal, length=size, hop=size)
    # Variance, since a lost packet may also be filled with the last value that arrived.
    power = np.einsum("ij,ij->i", blocks, blocks) - np.einsum("ij->i", blocks) ** 2 / size
    power = np.pad(np.maximum(power, 0), 8)
    audible = power.mean() / 100
    before = np.r_[0, 0, np.maximum(power[1:-1], power[:-2])]
    ahead = np.r_[np.maximum(np.maximum(power[:-2], power[1:-1]), power[2:]), 0, 0]
    cuts = np.flatnonzero((before > audible) & (ahead < _DROPOUT_DEPTH * before))
    min_blocks, max_blocks = (round(seconds / _BLOCK_SECONDS) for seconds in _DROPOUT_SECONDS)
    search_blocks = round(_MAX_VOWEL_GAP_SECONDS / _BLOCK_SECONDS) if is_vowel else max_blocks
    gaps = []
    for cut in cuts[np.diff(cuts, prepend=-9) > 2]:
        length = np.argmax(power[cut : cut + search_blocks] > before[cut] / 30)
        if length < min_blocks:
            continue
        # A low-F0 pulse also decays quickly, but it is preceded by near silence too.
        flanks = np.r_[power[cut - 4 : cut - 1], power[cut + length + 1 :][:3]]
        gap_power = np.quantile(power[cut + 1 : cut + length - 1], 0.75)
        resonance_limit = flanks.min() / 100 if length < max_blocks else 0
        if gap_power < max(resonance_limit, before[cut] / 1e6):
            gaps.append((cut, cut + length))
    return (np.reshape(gaps, (-1, 2)) - 8.0) * size / rate


def detect_clicks(signal: Signal, rate: int) -> NDArray[np.float64]:
    """Return the times in s of loud, isolated impulses.

    Glottal pulses have neighbors and plosive bursts have a tail, so neither is isolated.
    """
    size = rate // 1000
    high_passed = frame_signal(np.diff(signal, 4), length=size, hop=size)
    energy = np.einsum("ij,ij->i", high_passed, high_passed)
    side = _CLICK_CONTEXT_MS - _CLICK_WIDTH_MS
    nearby = ndimage.maximum_filter1d(
        np.pad(energy, _CLICK_CONTEXT_MS, constant_values=np.inf), side, origin=-(side // 2)
    )
    after = _CLICK_CONTEXT_MS + _CLICK_WIDTH_MS + 1
    surround = np.maximum(nearby[: len(energy)], nearby[after : after + len(energy)])
    is_isolated = (energy > _CLICK_CONTRAST**2 * surround) & (energy > 40 * signal.var())
    return find_runs(is_isolated)[:, 0] * size / rate


def measure_crackle(signal: Signal, rate: int) -> float:
    """Return the high-band kurtosis of the quieter frames: 2.8 for smooth hiss, 4 for crackle."""
    size = rate // 250
    squares = frame_signal(np.diff(signal, 2), length=size, hop=size) ** 2
    squares /= squares.mean()
    power = squares.mean(axis=1)
    nonsilent = power > 1e-6
    quiet = nonsilent & (power <= np.quantile(power[nonsilent], 0.4))
    return float(np.median((squares[quiet] ** 2).mean(axis=1) / power[quiet] ** 2))
