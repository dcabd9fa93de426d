"""Parsing of a table of recordings and their ratings."""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import fmean

from teqa_gui.csv_reader import (
    CsvRow,
    CsvTable,
    casefold_nfkc,
    is_missing,
    normalize_heading,
    read_csv_table,
)
from teqa_gui.errors import TeqaError

_METADATA_COLUMNS = ("file", "speaker", "site", "vowel")


@dataclass(frozen=True)
class RatedFile:
    """One recording of a ratings table, with its mean rating."""

    name: str
    """The file name as written in the table."""
    line: int
    path: Path
    rating: float
    speaker: str | None = None
    """Case-folded. Either every file has a speaker or none has."""
    vowel: Path | None = None


@dataclass(frozen=True)
class RatingsTable:
    """The rated files of a table, and its other numeric columns."""

    rating_heading: str
    """The heading of the rating column."""
    files: Sequence[RatedFile]
    score_columns: Mapping[str, Sequence[float]]
    """The other numeric columns by heading, with a value or NaN for each file."""
    notes: Sequence[str]
    """Messages about excluded or merged rows and columns."""

    @property
    def ratings(self) -> list[float]:
        """The rating of each file."""
        return [file.rating for file in self.files]

    @property
    def speakers(self) -> list[str] | None:
        """The speaker of each file, or None if the table names none."""
        return [file.speaker for file in self.files if file.speaker] or None


def read_ratings(
    path: Path, rating_heading: str, scale: Sequence[float] | None = None
) -> RatingsTable:
    """Read the files rated in column `rating_heading`, averaging rows that name the same file.

    Raises TeqaError if the table is unreadable or ambiguous, or has a rating outside `scale`, given
    as (low, high). Without a scale, a missing-value code is told from the other ratings.
    """
    key = normalize_heading(rating_heading)
    if not key or key in _METADATA_COLUMNS:
        raise TeqaError(f"The ratings cannot be in a column called “{rating_heading}”.")
    table = read_csv_table(path, ["file", rating_heading])
    rated = [row for row in table.rows if not math.isnan(table.parse_number(row, key))]
    if not rated:
        raise TeqaError(f"The column {table.headings[key]} holds no ratings.")
    _require_values(rated, "file", "Name the recording, or remove the row.")

    resolve_path = _make_path_resolver(path.parent)
    rows_by_path: dict[Path, list[CsvRow]] = defaultdict(list)
    summary_lines = []
    for row in rated:
        recording = resolve_path(row.cells["file"])
        if recording.suffix[1:].isalnum() or os.path.isfile(recording):  # noqa: PTH113 never raises
            rows_by_path[recording].append(row)
        else:  # a summary row such as "Total", which must not count as a file
            summary_lines.append(row.line)
    if not rows_by_path:
        name = rated[0].cells["file"]
        raise rated[0].create_error(
            f"no file is called “{name}”. Give whole names, such as take.wav."
        )
    file_rows = [row for rows in rows_by_path.values() for row in rows]
    _check_ratings(table, file_rows, key, scale)
    if any(_normalize_label(row.cells.get("speaker", "")) for row in file_rows):
        _require_values(file_rows, "speaker", "Name the speaker in every row, or in none.")
    files = [
        RatedFile(
            name=rows[0].cells["file"],
            line=rows[0].line,
            path=recording,
            rating=_average_cells(table, rows, key),
            speaker=_normalize_label(_get_common_value(rows, "speaker")),
            vowel=None
            if is_missing(vowel := _get_common_value(rows, "vowel"))
            else resolve_path(vowel),
        )
        for recording, rows in rows_by_path.items()
    ]

    notes = []
    if unrated_lines := sorted({row.line for row in table.rows} - {row.line for row in rated}):
        notes.append(f"Left out for want of a rating: {_format_lines(unrated_lines)}.")
    if summary_lines:
        notes.append(f"Left out for naming no recording: {_format_lines(summary_lines)}.")
    if duplicates := sorted(row.line for rows in rows_by_path.values() for row in rows[1:]):
        notes.append(
            f"Averaged with an earlier row for the same file: {_format_lines(duplicates)}."
        )
    columns = {}
    for column, heading in table.headings.items():
        if column not in (key, *_METADATA_COLUMNS) and table.has_numbers(column):
            try:
                table.check_missing_value_codes(file_rows, column)
                columns[heading] = [
                    _average_cells(table, rows, column) for rows in rows_by_path.values()
                ]
            except TeqaError as error:
                notes.append(f"The column {heading} is left out. {error}")
    return RatingsTable(table.headings[key], files, columns, notes)


def _check_ratings(
    table: CsvTable, rows: Sequence[CsvRow], column: str, scale: Sequence[float] | None
) -> None:
    if not scale:
        table.check_missing_value_codes(rows, column)
    elif scale[0] < scale[1]:  # the training configuration reports a reversed scale
        for row in rows:
            if not scale[0] <= table.parse_number(row, column) <= scale[1]:
                raise row.create_error(
                    f"“{row.cells[column]}” is off the scale from {scale[0]:g} to {scale[1]:g}. "
                    "If it stands for a missing rating, leave the cell empty."
                )


def _require_values(rows: Iterable[CsvRow], column: str, remedy: str) -> None:
    for row in rows:
        if not _normalize_label(row.cells[column]):  # "." is a missing-value marker
            raise row.create_error(f"it has a rating but no {column}. {remedy}")


def _normalize_label(text: str) -> str | None:
    """Return one spelling for `P 01`, `p  01` and `P 01.`, or None if `text` is blank."""
    return " ".join(casefold_nfkc(text).split()).rstrip(".") or None


def _get_common_value(rows: Sequence[CsvRow], column: str) -> str:
    """Return the value in `column` of one file's `rows`. Raises TeqaError if they disagree."""
    first = rows[0].cells.get(column, "")
    for row in rows[1:]:
        if _normalize_label(row.cells.get(column, "")) != _normalize_label(first):
            raise row.create_error(
                f"it repeats the file of line {rows[0].line} with another {column}."
            )
    return first


def _average_cells(table: CsvTable, rows: Iterable[CsvRow], column: str) -> float:
    values = [value for row in rows if not math.isnan(value := table.parse_number(row, column))]
    return fmean(values) if values else math.nan


def _format_lines(numbers: Sequence[int]) -> str:
    listed = ", ".join(map(str, numbers[:8]))
    suffix = f" and {len(numbers) - 8} more" if len(numbers) > 8 else ""
    return f"line {listed}" if len(numbers) == 1 else f"lines {listed}{suffix}"


def _make_path_resolver(base_directory: Path) -> Callable[[str], Path]:
    """Return a path resolver that, like Windows, ignores case and takes backslashes."""

    @cache
    def index_directory(directory: Path) -> Mapping[str, list[str]]:
        names = defaultdict(list)
        with suppress(OSError):
            for entry in directory.iterdir():
                names[casefold_nfkc(entry.name)].append(entry.name)
        return names

    def resolve_path(path_text: str) -> Path:
        try:
            os.fsencode(path_text)
        except UnicodeEncodeError as error:
            raise TeqaError(
                f"This computer's language settings cannot spell “{path_text}”. Use a UTF-8 locale."
            ) from error
        path = base_directory
        for part in Path(path_text.replace("\\", "/")).parts:
            matches = index_directory(path).get(casefold_nfkc(part), [])
            path /= matches[0] if len(matches) == 1 else part
        return path

    return resolve_path
