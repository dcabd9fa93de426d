"""Milestones on the time axis of trend charts: clinical events and microphone changes."""

import datetime
from collections.abc import Iterable, Sequence
from copy import replace
from dataclasses import dataclass
from itertools import pairwise

from teqa_gui.domain.display_text import format_microphone_name
from teqa_gui.domain.entities import ClinicalEvent, EventKind, VisitAggregate
from teqa_gui.domain.trends.trend import Trend
from teqa_gui.formatting import format_short_date

EVENT_NAMES = {
    EventKind.PROSTHESIS: "Prosthesis change",
    EventKind.RADIOTHERAPY: "Radiotherapy",
    EventKind.THERAPY: "Therapy block",
    EventKind.OTHER: "Other event",
}


@dataclass(frozen=True)
class Milestone:
    """A clinical event or microphone change, from `date` to `end` inclusive."""

    title: str
    date: datetime.date
    end_date: datetime.date
    note: str = ""
    event: ClinicalEvent | None = None
    """None for a microphone change, which is detected from the takes."""
    number: int = 0
    """The 1-based label shown on the charts."""

    @property
    def name(self) -> str:
        """The title, followed by the note if there is one."""
        return f"{self.title}: {self.note}" if self.note else self.title

    @property
    def date_range(self) -> str:
        """The formatted date or date range."""
        return format_date_range(self.date, self.end_date)


def format_date_range(first: datetime.date, last: datetime.date) -> str:
    """Return "`first` – `last`" as short dates, or a single date if they are equal."""
    return " – ".join(dict.fromkeys(map(format_short_date, (first, last))))


def build_milestones(
    history: Sequence[VisitAggregate], events: Iterable[ClinicalEvent]
) -> list[Milestone]:
    """Return `events` and the microphone changes in `history`, by date and numbered from 1."""
    result = [
        Milestone(
            EVENT_NAMES[event.kind], event.date, event.end_date or event.date, event.note, event
        )
        for event in events
    ]
    microphones = [
        (aggregate.visit.date, take.microphone) for aggregate in history for take in aggregate.takes
    ]
    result += dict.fromkeys(
        Milestone(
            "Microphone changed", date, date, microphone and format_microphone_name(microphone)
        )
        for (_, previous), (date, microphone) in pairwise(microphones)
        if microphone != previous
    )
    result.sort(key=lambda item: item.date)
    return [replace(item, number=number) for number, item in enumerate(result, 1)]


@dataclass(frozen=True)
class TimeAxis:
    """The time axis shared by the charts of one page. Days are proleptic Gregorian ordinals."""

    dates: list[datetime.date]
    """The visit dates, ascending."""
    first_day: int
    last_day: int
    milestone_labels: dict[tuple[int, int], str]
    """Maps a (first day, last day) interval to the numbers of the milestones that start it."""

    @classmethod
    def from_trends(cls, trends: Iterable[Trend], milestones: Sequence[Milestone]) -> TimeAxis:
        """Span the visits and any later milestone, but not earlier ones, which may be years old."""
        dates = sorted({point.date for trend in trends for point in trend.points})
        first_day = dates[0].toordinal()
        last_day = max([dates[-1], *(milestone.end_date for milestone in milestones)]).toordinal()
        ends: dict[int, int] = {}
        numbers: dict[int, list[str]] = {}
        for milestone in (milestone for milestone in milestones if milestone.end_date >= dates[0]):
            start = max(milestone.date.toordinal(), first_day)
            ends[start] = max(ends.get(start, start), milestone.end_date.toordinal())
            numbers.setdefault(start, []).append(str(milestone.number))
        labels = {(start, end): ", ".join(numbers[start]) for start, end in ends.items()}
        return cls(dates, first_day, last_day, labels)
