"""The clinician's corrections to the automatic segmentation of a take."""

from collections.abc import Iterable
from copy import replace
from typing import Self

import msgspec

from teqa_gui.measures.values import Request, Segment, SegmentKind

type Interval = tuple[float, float]


class SegmentChoices(msgspec.Struct, frozen=True):
    """The `Request` fields that override segmentation. Intervals (s) are sorted and disjoint."""

    excluded_intervals: tuple[tuple[float, float], ...] = ()
    included_intervals: tuple[tuple[float, float], ...] = ()
    is_task_confirmed: bool = False

    @classmethod
    def from_request(cls, request: Request | None) -> Self:
        """Return the choices in `request`, which are empty for None."""
        request = request or Request()
        return cls(*(getattr(request, name) for name in cls.__struct_fields__))

    def apply_to(self, request: Request) -> Request:
        """Return `request` with these choices."""
        return replace(request, **msgspec.structs.asdict(self))

    def clear_interval(self, interval: Interval) -> SegmentChoices:
        """Return the choices without `interval`, which is then segmented automatically."""
        return replace(
            self,
            excluded_intervals=_subtract_interval(self.excluded_intervals, interval),
            included_intervals=_subtract_interval(self.included_intervals, interval),
        )

    def set_included(self, interval: Interval, is_included: bool) -> SegmentChoices:
        """Return the choices with `interval` included or excluded, replacing any earlier choice."""
        cleared = self.clear_interval(interval)
        if is_included:
            return replace(
                cleared, included_intervals=_merge_adjacent([*cleared.included_intervals, interval])
            )
        return replace(
            cleared, excluded_intervals=_merge_adjacent([*cleared.excluded_intervals, interval])
        )

    def list_segments(self) -> list[Segment]:
        """Return a PATIENT segment for each included interval, and a MANUAL one for the others."""
        return [
            *(Segment(*item, SegmentKind.PATIENT, True) for item in self.included_intervals),
            *(Segment(*item, SegmentKind.MANUAL, False) for item in self.excluded_intervals),
        ]


def _merge_adjacent(intervals: Iterable[Interval]) -> tuple[Interval, ...]:
    merged: list[Interval] = []
    for start, end in sorted(intervals):
        merged.append((merged.pop()[0] if merged and merged[-1][1] == start else start, end))
    return tuple(merged)


def _subtract_interval(intervals: Iterable[Interval], removed: Interval) -> tuple[Interval, ...]:
    return tuple(
        (first, last)
        for start, end in intervals
        for first, last in ((start, min(end, removed[0])), (max(start, removed[1]), end))
        if first < last
    )
