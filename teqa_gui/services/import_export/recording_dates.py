"""Inference of a recording's date from its tags, path or mtime. Ambiguity is never resolved."""

import datetime
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import av

from teqa_gui.audio.decoding import FFMPEG_CONTAINERS

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_MONTH_NUMBERS = {"sept": 9} | {
    spelling: number for number, name in enumerate(_MONTHS, 1) for spelling in (name, name[:3])
}
_YEAR, _SEPARATOR = r"(?P<year>(?:19|20)\d\d)", r"[-_., ]{0,2}"
_MONTH = rf"(?<![a-z])(?P<month>{'|'.join(_MONTH_NUMBERS)})(?![a-z])"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_DATE_PATTERNS = [
    re.compile(rf"(?<!\d){pattern}(?!\d)", re.IGNORECASE | re.ASCII)
    for pattern in (
        rf"{_YEAR}(?P<gap>[-_./ ])(?P<month>\d\d?)(?P=gap)(?P<day>\d\d?)",
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?:\d{{4}}|\d{{6}})?",
        rf"(?P<day>\d\d?)(?P<gap>[-_./ ])(?P<day_or_month>\d\d?)(?P=gap){_YEAR}",
        rf"(?P<day>\d\d)(?P<day_or_month>\d\d){_YEAR}",
        rf"{_DAY}{_SEPARATOR}{_MONTH}{_SEPARATOR}{_YEAR}",
        rf"{_MONTH}{_SEPARATOR}{_DAY}[-_., ]{{1,2}}{_YEAR}",
        rf"{_YEAR}{_SEPARATOR}{_MONTH}{_SEPARATOR}{_DAY}",
    )
]
_TWO_DIGIT_YEAR_DATE = re.compile(r"(?<!\d)\d\d?([-_./])\d\d?\1\d\d(?!\d)")
_DATE_TAGS = ("com.apple.quicktime.creationdate", "date", "creation_time")
# Broadcast WAV (EBU Tech 3285) allows several separators, and has the time in a field of its own.
_TAGGED_DATE = re.compile(r"(\d{4})\D(\d\d)\D(\d\d)(.*)")
_BROADCAST_WAV_TIME = re.compile(r"([01]\d|2[0-3])\D([0-5]\d)\D([0-5]\d)")
# The dates that recorders report when their clock has never been set.
_UNSET_CLOCK_DATES = {datetime.date(year, 1, 1) for year in (1980, 2000)}


class DateSource(StrEnum):
    """Where an inferred date came from. The values are display text."""

    METADATA = "Stored in the file"
    FILE_NAME = "The name"
    MODIFICATION_TIME = "Last modified: check it"
    AMBIGUOUS_NAME = "Unclear in the name"
    CLINICIAN = "You"


@dataclass(frozen=True)
class InferredDate:
    """The inferred recording time, which is None if it is ambiguous or implausible."""

    time: datetime.datetime | None
    source: DateSource
    candidate_dates: tuple[datetime.date, ...] = ()
    """Every date that the file or directory name could denote."""
    day_month_alternatives: tuple[datetime.date, ...] = ()
    """For a name such as 01-02-2024: the day-first date, then the month-first date."""


def get_local_midnight(date: datetime.date) -> datetime.datetime:
    """Return the start of `date` in the local time zone."""
    return datetime.datetime.combine(date, datetime.time()).astimezone()


def infer_recording_date(path: Path, directory: Path) -> InferredDate:
    """Infer the date from the tags, else the path from `directory` down, else the mtime."""
    relative = path.relative_to(directory)
    names = (relative.stem, relative.parent.as_posix(), directory.name)
    name = next(
        (
            text
            for text in names
            if any(_iter_date_parses(text)) or _TWO_DIGIT_YEAR_DATE.search(text)
        ),
        "",
    )
    parses = [parse for parse in _iter_date_parses(name) if parse]
    candidates = tuple(dict.fromkeys(date for parse in parses for date in parse))
    if tagged_time := next(
        (time for time in _iter_tagged_times(path) if _is_plausible(time.date())), None
    ):
        return InferredDate(tagged_time, DateSource.METADATA, candidates)
    if len(candidates) == 1:
        return InferredDate(get_local_midnight(candidates[0]), DateSource.FILE_NAME, candidates)
    if name:
        return InferredDate(
            None, DateSource.AMBIGUOUS_NAME, candidates, candidates if len(parses) == 1 else ()
        )
    modified = datetime.datetime.fromtimestamp(max(0, path.stat().st_mtime), datetime.UTC)
    modified = modified.astimezone()
    return InferredDate(
        modified if _is_plausible(modified.date()) else None, DateSource.MODIFICATION_TIME
    )


def _iter_date_parses(name: str) -> Iterator[list[datetime.date]]:
    """For each date-like substring of `name`, yield the plausible dates that it could denote."""
    for parts in (
        match.groupdict() for pattern in _DATE_PATTERNS for match in pattern.finditer(name)
    ):
        year, day = int(parts["year"]), int(parts["day"])
        if "day_or_month" in parts:
            month_days = [(int(parts["day_or_month"]), day), (day, int(parts["day_or_month"]))]
        else:
            month_days = [(_MONTH_NUMBERS.get(parts["month"].lower()) or int(parts["month"]), day)]
        dates = []
        for month_day in month_days:
            with suppress(ValueError):
                dates.append(datetime.date(year, *month_day))
        yield list(filter(_is_plausible, dates))


def _is_plausible(date: datetime.date) -> bool:
    return date.year > 1970 and date not in _UNSET_CLOCK_DATES and date <= datetime.date.today()


def _iter_tagged_times(path: Path) -> Iterator[datetime.datetime]:
    for text in _read_timestamps(path):
        with suppress(ValueError, OverflowError, OSError):
            if match := _TAGGED_DATE.match(text):
                time = datetime.datetime.fromisoformat(match.expand(r"\1-\2-\3\4"))
                # A non-zero offset gives the recorder's local date; convert UTC to local time.
                yield time if time.utcoffset() else time.astimezone()


def _read_timestamps(path: Path) -> list[str]:
    with suppress(av.FFmpegError, OSError, ValueError, KeyError), path.open("rb") as file:
        header = file.read(40)
        if header.startswith(b"FORMDS16"):  # Kay CSL writes "Mar  5 14:07:00 2009"
            month, day, clock, year = header[20:].decode("ascii").split()
            return [f"{year}-{_MONTH_NUMBERS[month.lower()]:02}-{day:0>2}T{clock}"]
        file.seek(0)
        options = {"format_whitelist": FFMPEG_CONTAINERS}
        with av.open(file, "r", container_options=options) as container:
            metadata = [
                *(stream.metadata for stream in container.streams.audio),
                container.metadata,
            ]
            tags = {key.lower(): text for entries in metadata for key, text in entries.items()}
        time = _BROADCAST_WAV_TIME.fullmatch(tags.get("creation_time", ""))
        if time and (date := _TAGGED_DATE.match(tags.get("date", ""))):
            return [date.expand(r"\1-\2-\3T") + time.expand(r"\1:\2:\3")]
        return [tags[name].strip() for name in _DATE_TAGS if name in tags]
    return []
