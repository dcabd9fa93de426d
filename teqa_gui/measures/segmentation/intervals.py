"""Operations on lists of segments."""

from collections.abc import Iterable
from itertools import groupby

from teqa_gui.measures.values import Segment

type Interval = tuple[float, float]


def overlay_segments(bounds: Interval, layers: Iterable[Segment]) -> tuple[Segment, ...]:
    """Flatten `layers` into consecutive segments within `bounds` (s). Later layers prevail."""
    layers = list(layers)
    times = sorted(
        {min(max(time, bounds[0]), bounds[1]) for s in layers for time in (s.start, s.end)}
    )
    indices = {time: index for index, time in enumerate(times)}
    owners: list[Segment | None] = [None] * (len(times) - 1)
    for layer in layers:
        first, last = indices.get(layer.start, 0), indices.get(layer.end, len(owners))
        if layer.start < bounds[1] and layer.end > bounds[0]:
            owners[first:last] = [layer] * (last - first)
    segments = []
    for label, group in groupby(
        enumerate(owners), lambda item: item[1] and (item[1].kind, item[1].included)
    ):
        run = list(group)
        if label:
            segments.append(Segment(times[run[0][0]], times[run[-1][0] + 1], *label))
    return tuple(segments)
