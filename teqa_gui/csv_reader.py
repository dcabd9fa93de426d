"""Parsing of tables: CSV files saved by spreadsheets, and workbooks.

Ambiguous input raises an error with its line number.
"""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from teqa_gui.errors import TeqaError
from teqa_gui.workbook_reader import convert_sheets_to_csv

_DELIMITERS = ",;\t|"
_NA_VALUES = {"", "-", "–", "—", ".", "?", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"}
_NUMBER_PATTERN = re.compile(
    r"""(?P<whole> [+-]? (?: \d* | [1-9]\d{0,2} (?P<group>[ ,.'’]) \d{3} (?:(?P=group)\d{3})* ))
        (?: (?!(?P=group)) (?P<mark>[.,]) (?P<fraction>\d*) )?
        (?P<exponent> e[+-]?\d+ )?""",
    re.VERBOSE | re.IGNORECASE,
)
_AMBIGUOUS_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_MAX_MAGNITUDE = 1e30
_MISSING_VALUE_CODE = re.compile(r"-1|-?(?:9+|9{2,}[78]|7{3,}|8{3,})|-(?:77|88|98)")
# As a code, 9 goes with scales up to 3, and 99 with scales up to 10. Elsewhere they are values.
_MAX_SCALE_BY_CODE = {9.0: 3, 99.0: 10}
_MIN_REFERENCE_VALUE_COUNT = 3
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx and ods, then xls
# Byte order marks and zero-width characters, from concatenated files and pasted web text.
_INVISIBLE_CHARACTERS = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f"))
# The leading apostrophe that stops a spreadsheet from evaluating a cell as a formula.
_FORMULA_ESCAPE = re.compile(r"^'(?='* *[=+\-@])")


def casefold_nfkc(text: str) -> str:
    """Return `text` NFKC-normalized and case-folded, for caseless comparison."""
    return unicodedata.normalize("NFKC", text).casefold()


def normalize_heading(heading: str) -> str:
    """Return the column key: `Mean severity` and `MEAN-SEVERITY` both give `mean_severity`."""
    return re.sub(r"[\s_-]+", "_", casefold_nfkc(heading).strip())


def is_missing(text: str) -> bool:
    """Return whether `text` is empty or a missing-value marker such as `NA`."""
    return text.casefold() in _NA_VALUES


@dataclass(frozen=True)
class CsvRow:
    """One data record, with the 1-based number of the line on which it starts."""

    line: int
    cells: Mapping[str, str]
    """Stripped cell text by column key."""

    def create_error(self, cause: str) -> TeqaError:
        """Return a TeqaError that prefixes `cause` with this row's line number."""
        return TeqaError(f"Line {self.line}: {cause}")


@dataclass(frozen=True)
class CsvTable:
    """The headings and data rows of a CSV file or a worksheet."""

    headings: Mapping[str, str]
    """Original heading text by column key."""
    rows: Sequence[CsvRow]
    delimiter: str

    def parse_number(self, row: CsvRow, column: str) -> float:
        """Parse the cell of `row` in `column`, returning NaN if it is missing.

        Raises TeqaError if it is not a number, is too large, or has an ambiguous decimal separator.
        """
        cell = row.cells[column]
        if is_missing(cell):
            return math.nan
        location = f"“{cell}” under {self.headings[column]}"
        match = _match_number(cell)
        if not match:
            raise row.create_error(
                f"{location} is not a number. Correct it, or leave the cell empty."
            )
        if (
            _AMBIGUOUS_NUMBER.fullmatch(match[0])
            and {match["mark"]} != self._decimal_separators[column]
        ):
            integer = match["whole"] + match["fraction"]
            raise row.create_error(
                f"{location} could mean {integer} or a decimal. Write {integer} or {match[0]}0."
            )
        digits = re.sub(r"[^\d+-]", "", match["whole"])
        value = float(f"{digits}.{match['fraction'] or ''}{match['exponent'] or ''}")
        if abs(value) > _MAX_MAGNITUDE:
            raise row.create_error(f"{location} is too large to be a score.")
        return value

    def check_missing_value_codes(self, rows: Iterable[CsvRow], column: str) -> None:
        """Raise TeqaError for a code such as 999 or -1 that is far outside the column's values."""
        codes, values = [], []
        for row in rows:
            if _MISSING_VALUE_CODE.fullmatch(f"{(value := self.parse_number(row, column)):.15g}"):
                codes.append((row, value))
            elif not math.isnan(value):
                values.append(value)
        for row, code in codes if len(values) >= _MIN_REFERENCE_VALUE_COUNT else ():
            if _is_outside_scale(code, values):
                raise row.create_error(
                    f"“{row.cells[column]}” under {self.headings[column]} looks like a code for a "
                    f"missing value, since the others run from {min(values):g} to {max(values):g}. "
                    "Leave such cells empty."
                )

    def has_numbers(self, column: str) -> bool:
        """Return whether any cell in `column` is a number."""
        return any(_match_number(row.cells[column]) for row in self.rows)

    @cached_property
    def _decimal_separators(self) -> Mapping[str, set[str]]:
        """The separators in each column's unambiguous numbers, or else the whole table's."""
        by_column = {
            column: {
                match["mark"]
                for match in (_match_number(row.cells[column]) for row in self.rows)
                if match and match["fraction"] and not _AMBIGUOUS_NUMBER.fullmatch(match[0])
            }
            for column in self.headings
        }
        fallback = set().union(*by_column.values()) or ({"."} if self.delimiter == "," else set())
        return {column: separators or fallback for column, separators in by_column.items()}


def _is_outside_scale(code: float, values: Sequence[float]) -> bool:
    low, high = min(values), max(values)
    if code > 0:
        return high <= _MAX_SCALE_BY_CODE.get(code, code / 2)
    if code == -1:  # also the "worse" of a three-point scale
        return low >= 0 and not set(values) <= {0, 1}
    return low >= 0 or code < 2 * low - (high - low)


def _match_number(cell: str) -> re.Match[str] | None:
    normalized = re.sub(r"\s", " ", cell).replace("−", "-").replace("–", "-")
    match = _NUMBER_PATTERN.fullmatch(normalized)
    return match if match and (match["whole"].strip("+-") or match["fraction"]) else None


def read_csv_table(path: Path, required: Sequence[str]) -> CsvTable:
    """Read the rows below the first line that has all `required` headings. Raises TeqaError."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise TeqaError(f"The table cannot be opened: {error.strerror}.") from error
    if data.startswith(_WORKBOOK_SIGNATURES):
        return _parse_table(_select_sheet(convert_sheets_to_csv(data), required), required)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise _create_encoding_error(line) from error
    if "\0" in text:
        raise _create_encoding_error(text.count("\n", 0, text.index("\0")) + 1)
    return _parse_table(text, required)


def _select_sheet(sheets: Mapping[str, str], required: Sequence[str]) -> str:
    """Return the text of the sheet with the `required` headings, or else of the first sheet."""
    names = []
    for name, text in sheets.items():
        with suppress(TeqaError):
            _find_header(_split_lines(text), required)
            names.append(name)
    if len(names) > 1:
        raise TeqaError(
            f"The sheets “{names[0]}” and “{names[1]}” both have these columns. "
            "Hide all but one of them."
        )
    return sheets[names[0]] if names else next(iter(sheets.values()), "")


def _split_lines(text: str) -> list[str]:
    return io.StringIO(text.translate(_INVISIBLE_CHARACTERS), newline=None).readlines()


def _parse_table(text: str, required: Sequence[str]) -> CsvTable:
    lines = _split_lines(text)
    start, delimiter = _find_header(lines, required)
    (_, header), *records = _iter_records(lines, start, delimiter)
    while not header[-1]:
        header.pop()
    keys = [normalize_heading(heading) for heading in header]
    if duplicates := [key for key in keys if key and keys.count(key) > 1]:
        raise TeqaError(f"Line {start + 1}: two columns are called {duplicates[0]}. Rename one.")
    rows = [
        _parse_row(line, cells, keys)
        for line, cells in records
        if any(cells) and list(map(normalize_heading, cells[: len(keys)])) != keys
    ]
    if not rows:
        raise TeqaError("The table has headings but no rows.")
    headings = {key: " ".join(name.split()) for key, name in zip(keys, header, strict=True) if key}
    return CsvTable(headings, rows, delimiter)


def _create_encoding_error(line: int) -> TeqaError:
    return TeqaError(f"Line {line} is not UTF-8 text. Save the table as “CSV UTF-8”.")


def _find_header(lines: Sequence[str], required: Sequence[str]) -> tuple[int, str]:
    """Return the index of the header line, skipping any title lines, and the delimiter."""
    expected = {normalize_heading(name): name for name in required}
    closest: list[str] = []
    best = (0, 0)
    for start in range(min(len(lines), 100)):
        for delimiter in _DELIMITERS:
            with suppress(TeqaError):
                _, cells = next(_iter_records(lines, start, delimiter))
                matches = expected.keys() & map(normalize_heading, cells)
                if len(matches) == len(expected):
                    return start, delimiter
                nonempty = [cell for cell in cells if cell]
                if (len(matches), len(nonempty)) > best and (matches or start < 1 or best[1] < 2):
                    best, closest = (len(matches), len(nonempty)), nonempty
    if not closest:
        raise TeqaError("The table is empty.")
    missing = [name for key, name in expected.items() if key not in map(normalize_heading, closest)]
    raise TeqaError(
        f"No column is called {' or '.join(missing)}. The headings are: {', '.join(closest)[:400]}."
    )


def _iter_records(
    lines: Sequence[str], start: int, delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    """Yield (1-based line number, cells) for each record from `lines[start]` onward."""
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for cells in reader:
            yield line, [_FORMULA_ESCAPE.sub("", cell.strip()) for cell in cells]
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise TeqaError(
            f"Line {line}: a quotation mark is not closed, or more follows it in its cell."
        ) from error


def _parse_row(line: int, cells: Sequence[str], keys: Sequence[str]) -> CsvRow:
    row = CsvRow(line, {key: cell for key, cell in zip(keys, cells, strict=False) if key})
    if len(cells) < len(keys):
        raise row.create_error(
            f"it has only {len(cells)} of the {len(keys)} cells. Complete the row or remove it."
        )
    if any(cells[len(keys) :]):
        raise row.create_error(
            f"it has more cells than the {len(keys)} headings. Name every column, and put "
            "quotation marks around a cell that holds the separator, such as a decimal comma."
        )
    return row
