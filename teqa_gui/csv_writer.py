"""CSV encoding with protection against formula injection in spreadsheets."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

CsvCell = str | float | None

# Also matches text that is already escaped, so that removing one apostrophe inverts the escape.
_FORMULA_PATTERN = re.compile(r"'* *[=+\-@\t\r]")


def encode_csv(rows: Iterable[Sequence[CsvCell]], *, omit_bom: bool = False) -> bytes:
    """Encode `rows` as UTF-8, with the byte order mark that Excel needs unless `omit_bom`.

    Text that could run as a formula gets a leading apostrophe. Numbers are rounded to 6 decimals.
    """
    buffer = io.StringIO(newline="")
    csv.writer(buffer).writerows(map(_sanitize_cell, row) for row in rows)
    return buffer.getvalue().encode("utf-8" if omit_bom else "utf-8-sig", errors="replace")


def _sanitize_cell(cell: CsvCell) -> CsvCell:
    if isinstance(cell, str):
        return f"'{cell}" if _FORMULA_PATTERN.match(cell) else cell
    return None if cell is None else round(cell, 6)
