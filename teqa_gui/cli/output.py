"""Text and JSON output shared by commands."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from tqdm import tqdm

from teqa_gui.errors import TeqaError
from teqa_gui.measures.values import Result


def iter_with_progress_bar[T](items: Iterable[T], total: int, unit: str = "file") -> Iterator[T]:
    """Yield `items`, showing a progress bar on standard error after 2 s."""
    yield from tqdm(items, total=total, unit=unit, delay=2, leave=False, disable=total < 2)


def print_line(text: str, *, to_stderr: bool = False) -> None:
    """Print `text` to standard output or standard error without corrupting a progress bar."""
    stream = sys.stderr if to_stderr else sys.stdout
    with tqdm.external_write_mode(stream) if stream.isatty() else nullcontext():
        print(text, file=stream, flush=True)


def print_json(value: object) -> None:
    """Print `value` as one line of JSON. NaN and infinity raise ValueError."""
    print_line(json.dumps(value, allow_nan=False))


@contextmanager
def prefix_errors_with_path(file: Path | str) -> Iterator[None]:
    """Re-raise any TeqaError with `file` prefixed to its message."""
    try:
        yield
    except TeqaError as error:
        raise TeqaError(f"{file}: {error}") from error


def report_table_error(table: Path, error: TeqaError, *, as_json: bool) -> int:
    """Print `error` as JSON and return exit status 1, or else raise it prefixed with `table`."""
    if not as_json:
        with prefix_errors_with_path(table):
            raise error
    print_json({"file": str(table), "error": str(error)})
    return 1


def build_result_json(result: Result, unit: str) -> dict[str, Any]:
    """Return the `--json` object for `result`, omitting optional fields that are unset."""
    if result.value is None:
        return {"value": None, "reason": result.reason, "reason_code": result.reason_code}
    extras = {
        "interval": result.interval,
        "speech_only_value": result.speech_only_value,
        "cutoff": result.cutoff,
        "caveat": result.caveat,
        "trial_values": result.trial_values or None,
        "version": result.version or None,
    }
    present = {name: extra for name, extra in extras.items() if extra is not None}
    return {"value": result.value, "unit": unit, **present}


def align_columns(rows: Sequence[Sequence[str]], *, right_aligned: Sequence[int] = ()) -> list[str]:
    """Return `rows` as padded lines. `right_aligned` holds the indices of right-aligned columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.rjust(width) if column in right_aligned else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]
