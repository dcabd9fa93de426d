"""Mono audio samples with their sample rate, and the properties of their source."""

from copy import replace
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from teqa_gui.errors import TeqaError

MAX_DURATION_SECONDS = 30 * 60


def check_duration_limit(seconds: float) -> None:
    """Raise TeqaError if a duration in s exceeds MAX_DURATION_SECONDS."""
    if seconds > MAX_DURATION_SECONDS:
        raise TeqaError(
            f"The recording is longer than the limit of {MAX_DURATION_SECONDS // 60} minutes. "
            "Cut it into shorter parts."
        )


class RecordingFlag(StrEnum):
    """A defect that is known from decoding or capture and cannot be derived from the samples."""

    LOSSY = "lossy"
    DEAD_CHANNEL = "dead_channel"
    OVERFLOW = "overflow"
    CHANNELS_DIFFER = "channels_differ"


class CaptureMode(StrEnum):
    """How the input device was opened, in order of preference. The values are stored."""

    EXCLUSIVE = "exclusive"
    """Direct access to the device, which bypasses the system's mixer and effects."""
    RAW_SHARED = "raw_shared"
    """Through the Windows mixer, with a request to bypass its signal enhancements."""
    SHARED = "shared"
    """Through the system's mixer, which may process the signal."""


@dataclass(frozen=True, eq=False)
class Recording:
    """Mono, read-only float32 samples at `rate` Hz, with full scale at 1."""

    samples: NDArray[np.float32]
    rate: int
    flags: frozenset[RecordingFlag] = frozenset()
    channel: int = 1
    """The channel of the source file that the samples came from, counted from 1."""
    distinct_channels: tuple[int, ...] = ()
    """The file's live channels that hold another signal. It is not stored with a take."""

    def __post_init__(self) -> None:
        samples = np.ascontiguousarray(self.samples, dtype=np.float32).view()
        if samples.ndim != 1:
            raise ValueError(f"samples must be mono with shape (n,), got {samples.shape}.")
        samples.flags.writeable = False
        object.__setattr__(self, "samples", samples)

    @property
    def duration(self) -> float:
        """Duration in s."""
        return len(self.samples) / self.rate

    def slice_interval(self, start: float, end: float) -> Recording:
        """Return the interval from `start` to `end` s as a view of the same samples."""
        start_index, end_index = (max(0, round(time * self.rate)) for time in (start, end))
        return replace(self, samples=self.samples[start_index:end_index])
