"""The `teqa compare` command."""

import argparse

from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.cli.output import (
    align_columns,
    build_result_json,
    prefix_errors_with_path,
    print_json,
    print_line,
)
from teqa_gui.errors import TeqaError
from teqa_gui.measures.comparison import compare

_UNITS = {"hasqi": "", "pesq": "MOS"}


def configure_parser(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument("reference", metavar="REFERENCE")
    parser.add_argument("degraded", metavar="DEGRADED")
    parser.add_argument("--json", action="store_true", help="print a JSON object")


def run(arguments: argparse.Namespace) -> int:
    """Print HASQI and PESQ of the degraded file against the reference. Return the exit status."""
    files = {"file": arguments.degraded, "reference": arguments.reference}
    try:
        results = compare(_read_recording(arguments.reference), _read_recording(arguments.degraded))
    except TeqaError as error:
        if not arguments.json:
            raise
        print_json(files | {"error": str(error)})
        return 1
    if arguments.json:
        measures = {
            name: build_result_json(result, _UNITS[name]) for name, result in results.items()
        }
        print_json(files | {"measures": measures})
    else:
        rows = [
            [name, result.reason or f"{result.value:.3f} {_UNITS[name]}", result.caveat or ""]
            for name, result in results.items()
        ]
        print_line("\n".join(align_columns(rows)))
    return 0


def _read_recording(name: str) -> Recording:
    with prefix_errors_with_path(name):
        return read_audio(name)
