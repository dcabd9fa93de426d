"""Detection of lost frames by comparing their count with the monotonic clock.

PortAudio's WASAPI host API never reports an input overflow, so its flag alone is not sufficient.
"""

import math

# A device may prefill its buffer or pause while it starts, before any speech can be lost.
_STARTUP_SECONDS = 0.1
# Crystal oscillators drift by about 1e-4; the margin covers inexact nominal sample rates.
_MAX_DRIFT_RATIO = 0.005
_JITTER_TOLERANCE_SECONDS = 0.03
# Buffered frames arrive in a burst after a stall. A delay that outlasts this timeout is a loss.
_CATCH_UP_TIMEOUT_SECONDS = 0.5


class FrameClock:
    """Relates a stream's position to `time.monotonic`. All times are in s.

    A block's offset is its arrival time minus the duration received. The lower envelope of the
    offsets is constant apart from drift: a stall raises offsets briefly, and a loss permanently.
    """

    def __init__(self) -> None:
        self.duration = 0.0
        self.delay = 0.0
        """The latest block's offset above the lower envelope."""
        self.has_lost_frames = False
        self._base_offset = 0.0
        self._late_since = math.inf

    @property
    def end_time(self) -> float:
        """The monotonic time at which the last frame received was captured."""
        return self._base_offset + self.duration

    @property
    def is_late(self) -> bool:
        """Whether frames are overdue, and not yet known to be either buffered or lost."""
        return self.delay > _JITTER_TOLERANCE_SECONDS

    def add_block(self, block_duration: float, arrival_time: float) -> None:
        """Account for a block that PortAudio delivered at the monotonic `arrival_time`."""
        is_starting = self.duration < _STARTUP_SECONDS
        self.duration += block_duration
        offset = arrival_time - self.duration
        drifted_offset = self._base_offset + _MAX_DRIFT_RATIO * block_duration
        self._base_offset = offset if is_starting else min(offset, drifted_offset)
        self.delay = offset - self._base_offset
        self._late_since = min(self._late_since, arrival_time) if self.is_late else math.inf
        if arrival_time - self._late_since >= _CATCH_UP_TIMEOUT_SECONDS:
            self.has_lost_frames = True
            self._base_offset, self.delay, self._late_since = offset, 0.0, math.inf
