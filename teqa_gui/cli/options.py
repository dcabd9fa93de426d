"""Options and argument types shared by commands. Usage errors raise ArgumentTypeError."""

import argparse
import math
from contextlib import suppress
from pathlib import Path

from teqa_gui.audio.files import AUDIO_SUFFIXES
from teqa_gui.errors import TeqaError
from teqa_gui.measures.catalogue import select_measures
from teqa_gui.measures.values import Request, Task, Voice


def add_take_options(parser: argparse.ArgumentParser) -> None:
    """Add `--task` and `--voice` to `parser`."""
    parser.add_argument(
        "--task",
        choices=[task.value for task in Task],
        default=Task.SPEECH.value,
        help="what was said: any speech by default; phonation is the longest /a/ on one breath",
    )
    parser.add_argument(
        "--voice",
        choices=[voice.value for voice in Voice],
        default=Voice.UNKNOWN.value,
        help="the voice type; without it no cut-off is shown",
    )


def add_only_option(parser: argparse.ArgumentParser) -> None:
    """Add `--only`, a comma-separated list of measure ids, to `parser`."""
    parser.add_argument(
        "--only", type=_parse_ids, metavar="ID,ID", help="just these measures, default or not"
    )


def _parse_ids(text: str) -> tuple[str, ...]:
    ids = tuple(text.replace(",", " ").lower().split())
    try:
        if not select_measures(Request(only=ids)):
            raise TeqaError("Name at least one measure. See `teqa measures`.")
    except TeqaError as error:
        raise argparse.ArgumentTypeError(str(error)) from error
    return ids


def parse_seconds(text: str) -> float:
    """Parse a finite, non-negative time in seconds."""
    if not 0 <= (value := float(text)) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a time in seconds, from 0 upwards")
    return value


def parse_interval(text: str) -> tuple[float, float]:
    """Parse "START-END", in seconds."""
    with suppress(ValueError):
        start, end = map(float, text.split("-"))
        if start < end < math.inf:
            return start, end
    raise argparse.ArgumentTypeError(f"{text} is not START-END in seconds, such as 0-4.5")


def parse_output_path(text: str) -> Path:
    """Parse a file path in an existing directory, so that a bad path fails before any analysis."""
    path = Path(text)
    with suppress(OSError):
        with suppress(FileNotFoundError):
            path.stat()  # raises OSError for a name that the file system rejects
        if path.parent.is_dir() and not path.is_dir():
            return path
    raise argparse.ArgumentTypeError(f"{text} is not a file's name in a folder that exists")


def parse_document_path(text: str) -> Path:
    """Parse an output path, rejecting audio suffixes.

    Otherwise, using `--csv` as a flag like `--json` would overwrite the first input recording.
    """
    if Path(text).suffix.lower() in AUDIO_SUFFIXES:
        raise argparse.ArgumentTypeError(
            f"{text} is a recording's name, and would be overwritten; name the file to write"
        )
    return parse_output_path(text)


def reject_input_overwrite(output: Path | None, *inputs: Path) -> None:
    """Raise ArgumentTypeError if `output` is the same file as any of `inputs`."""
    for input_path in inputs:
        with suppress(OSError):  # either path may not exist
            if output and output.samefile(input_path):
                raise argparse.ArgumentTypeError(f"{output} is an input, and would be overwritten")
