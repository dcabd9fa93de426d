"""Framing, block iteration and run-length utilities."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray


def frame_signal[Sample: np.generic](
    signal: NDArray[Sample], *, length: int, hop: int
) -> NDArray[Sample]:
    """Return a read-only (n, length) view of all complete frames, `hop` samples apart.

    A signal shorter than `length` gives n = 0.
    """
    if len(signal) < length:
        return np.empty((0, length), signal.dtype)
    return sliding_window_view(signal, length)[::hop]


def compute_frame_times(count: int, rate: float, *, length: int, hop: int) -> NDArray[np.float64]:
    """Return the centers of the first `count` frames in s. `length` and `hop` are in samples."""
    return (np.arange(count) * hop + length / 2) / rate


def iter_blocks[Sample: np.generic](
    rows: NDArray[Sample], *, size: int = 256
) -> Iterator[NDArray[Sample]]:
    """Yield views of `size` rows at a time, so that processing stays within the CPU cache."""
    return (rows[first : first + size] for first in range(0, len(rows), size))


def find_runs(mask: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Return the start and exclusive stop index of each run of True, shape (n, 2)."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def merge_runs(intervals: NDArray[np.intp], *, min_gap: int) -> NDArray[np.intp]:
    """Merge the (n, 2) runs that are separated by fewer than `min_gap` indices."""
    is_split = intervals[1:, 0] - intervals[:-1, 1] >= min_gap
    return np.r_[
        intervals[:1, 0], intervals.ravel()[1:-1][is_split.repeat(2)], intervals[-1:, 1]
    ].reshape(-1, 2)
