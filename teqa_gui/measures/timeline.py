"""Removal of intervals from a recording, and the mapping of times across the cuts."""

from collections.abc import Iterable
from copy import replace
from dataclasses import dataclass
from itertools import pairwise
from typing import overload

import numpy as np
from numpy.typing import NDArray

from teqa_gui.audio.recording import Recording

_HALF_CROSSFADE_SECONDS = 0.005
_MAX_SHIFT_SECONDS = 0.025  # the period of the lowest voice, 40 Hz
_MIN_PIECE_SECONDS = 0.05  # holds the shift and both crossfades


@dataclass(frozen=True)
class Timeline:
    """Maps between the times (s) of a source recording and those of its spliced copy."""

    source_starts: tuple[float, ...] = (0.0,)
    """Where each retained piece begins in the source."""
    spliced_starts: tuple[float, ...] = (0.0,)
    """Where the same piece begins in the copy."""

    @overload
    def to_source(self, times: float, *, is_end: bool = False) -> float: ...
    @overload
    def to_source(
        self, times: NDArray[np.floating], *, is_end: bool = False
    ) -> NDArray[np.float64]: ...
    def to_source(
        self, times: float | NDArray[np.floating], *, is_end: bool = False
    ) -> float | NDArray[np.float64]:
        """Map spliced `times` to the source. A join maps to the cut's start if `is_end`."""
        indices = np.searchsorted(self.spliced_starts[1:], times, "left" if is_end else "right")
        mapped = times + np.subtract(self.source_starts, self.spliced_starts)[indices]
        return mapped if isinstance(times, np.ndarray) else float(mapped)

    def interval_to_source(self, start: float, end: float) -> tuple[float, float]:
        """Map a spliced interval to the source, without the cuts that only border it."""
        return self.to_source(start), self.to_source(end, is_end=True)

    def from_source(self, time: float) -> float:
        """Map a source `time` to the copy. A time inside a cut maps to its join."""
        index = int(np.searchsorted(self.source_starts[1:], time, "right"))
        start, end = (*self.spliced_starts, np.inf)[index : index + 2]
        return min(max(start, time + (start - self.source_starts[index])), end)


def remove_intervals(
    source: Recording, intervals: Iterable[tuple[float, float]]
) -> tuple[Recording, Timeline]:
    """Return `source` without `intervals` (s), which may overlap, and the time mapping.

    Each join is aligned in phase and crossfaded within the retained audio, so it adds no click.
    """
    samples, rate = source.samples, source.rate
    cuts = sorted((round(start * rate), round(end * rate)) for start, end in intervals)
    if not cuts:
        return source, Timeline()
    pieces, position = [], 0
    for start, end in [*cuts, (len(samples), len(samples))]:
        if min(start, len(samples)) - position >= _MIN_PIECE_SECONDS * rate:
            pieces.append([position, min(start, len(samples))])
        position = max(position, end)
    if not pieces:
        return replace(source, samples=samples[:0]), Timeline()
    half, max_shift = round(_HALF_CROSSFADE_SECONDS * rate), round(_MAX_SHIFT_SECONDS * rate)
    ramp = np.linspace(0, 1, 2 * half, dtype=np.float32)
    crossfades = []
    for left, right in pairwise(pieces):
        tail = samples[left[1] - 2 * half : left[1]]
        right[0] += int(np.correlate(samples[right[0] :][: 2 * half + max_shift], tail).argmax())
        crossfades.append(tail * (1 - ramp) + samples[right[0] :][: 2 * half] * ramp)
        left[1], right[0] = left[1] - half, right[0] + half
    spliced = np.concatenate([samples[start:end] for start, end in pieces])
    offsets = np.cumsum([0, *(end - start for start, end in pieces[:-1])])
    for offset, crossfade in zip(offsets[1:], crossfades, strict=True):
        spliced[offset - half : offset + half] = crossfade
    source_starts = tuple(start / rate for start, _ in pieces)
    return replace(source, samples=spliced), Timeline(
        source_starts, tuple((offsets / rate).tolist())
    )
