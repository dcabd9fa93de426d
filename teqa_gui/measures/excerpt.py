"""The analyzed span of a take, and a cache for the intermediates that measures share."""

import functools
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import CancelledError, Future
from typing import Any, Concatenate

import numpy as np
from numpy.typing import NDArray

from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.resampling import resample_from
from teqa_gui.measures.timeline import Timeline
from teqa_gui.measures.values import Finding, Request, Segment

_MARGIN_SECONDS = 0.01  # on each side of the span, to keep resampler ringing outside it


class Excerpt:
    """The input of a measure's function.

    `take` is the recording without its excluded sounds, and `source` is the unmodified one.
    `samples` covers `span` (start and end in s) at `rate` Hz, with the DC offset removed. `span`,
    `request` and a measure's curve use the times of `take`, which `timeline` maps to `source`.
    """

    def __init__(
        self,
        take: Recording,
        span: tuple[float, float],
        request: Request,
        cancelled: threading.Event | None = None,
    ) -> None:
        self.take = take
        self.source, self.source_request, self.timeline = take, request, Timeline()
        self.segments: tuple[Segment, ...] = ()
        """The segments of `source`."""
        self.findings: tuple[Finding, ...] = ()
        """What segmentation has to report."""
        self.trials: tuple[Excerpt, ...] = ()
        """An excerpt for each trial, if the take has several."""
        self.parent: Excerpt | None = None
        """The excerpt before other speakers were cut out, whose recognition this one reuses."""
        self.span = span
        self.request = request
        self.rate = take.rate
        start_index, end_index = (round(time * take.rate) for time in span)
        left_margin, padded_end = (
            min(start_index, margin := round(_MARGIN_SECONDS * take.rate)),
            end_index + margin,
        )
        dc_offset = np.float32(take.samples[start_index:end_index].mean(dtype=np.float64))
        self._padded_samples = take.samples[start_index - left_margin : padded_end] - dc_offset
        self._padding_seconds = span[0] - (start_index - left_margin) / take.rate
        self.samples: NDArray[np.float32] = self._padded_samples[left_margin:][
            : end_index - start_index
        ]
        self._cancelled = cancelled or threading.Event()
        self._cache: dict[Hashable, Future[Any]] = {}

    @property
    def duration(self) -> float:
        """The length of the span in seconds."""
        return round(min(self.span[1], self.take.duration) - self.span[0], 9)

    def to_source_times(self, times: NDArray[np.floating]) -> NDArray[np.float64]:
        """Map `times`, in s from the start of `samples`, to s from the start of `source`."""
        return self.timeline.to_source(self.span[0] + times)

    def expand_to_take(self) -> Excerpt:
        """Return an excerpt of the whole of `take`, with the same request and timeline."""
        excerpt = Excerpt(self.take, (0, self.take.duration), self.request, self._cancelled)
        excerpt.source, excerpt.timeline = self.source, self.timeline
        excerpt.source_request = self.source_request
        return excerpt

    def raise_if_cancelled(self) -> None:
        """Raise CancelledError if cancellation was requested. Call it between long steps."""
        if self._cancelled.is_set():
            raise CancelledError


def shared[**P, T](
    compute: Callable[Concatenate[Excerpt, P], T],
) -> Callable[Concatenate[Excerpt, P], T]:
    """Memoize `compute` per excerpt and arguments. Concurrent callers wait for one computation."""

    @functools.wraps(compute)
    def get_or_compute(excerpt: Excerpt, /, *args: P.args, **kwargs: P.kwargs) -> T:
        new_future: Future[T] = Future()
        future = excerpt._cache.setdefault((compute, args, tuple(kwargs.items())), new_future)
        if future is new_future:
            try:
                excerpt.raise_if_cancelled()
                new_future.set_result(compute(excerpt, *args, **kwargs))
            except BaseException as error:  # re-raised by result(), in every waiting thread
                new_future.set_exception(error)
        return future.result()

    return get_or_compute


@shared
def resample_excerpt(excerpt: Excerpt, rate: int) -> NDArray[np.float32]:
    """Return the excerpt's samples at `rate` Hz. The array is cached and must not be modified."""
    return resample_from(
        excerpt._padded_samples,
        excerpt.rate,
        rate,
        start=excerpt._padding_seconds,
        duration=excerpt.duration,
    )
