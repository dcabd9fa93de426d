"""`teqa clinic`: commands that unlock a clinic without the window."""

import argparse
import getpass
import sys
from collections.abc import Mapping
from pathlib import Path

from teqa_gui.cli.output import print_json, print_line
from teqa_gui.errors import TeqaError
from teqa_gui.services.authentication import unlock_clinic
from teqa_gui.services.import_export.clinic_export import export_clinic
from teqa_gui.services.verification import verify_clinic


def configure_parser(parser: argparse.ArgumentParser) -> None:
    """Add the `verify` and `export` subcommands to `parser`."""
    parser.epilog = "The passphrase is read from the terminal, or else from standard input."
    subparsers = parser.add_subparsers(required=True)
    verify = subparsers.add_parser("verify", help="check every record and audio file")
    export = subparsers.add_parser("export", help="export every patient's records, unencrypted")
    for subparser, handler in ((verify, _run_verify), (export, _run_export)):
        subparser.add_argument("directory", type=Path, metavar="DIRECTORY", help="the clinic")
        subparser.set_defaults(handler=handler)
    verify.add_argument("--json", action="store_true", help="print a JSON object")
    export.add_argument(
        "output_directory", type=Path, metavar="OUTPUT_DIRECTORY", help="the export's parent"
    )


def run(arguments: argparse.Namespace) -> int:
    """Run the selected subcommand and return its exit status."""
    return int(arguments.handler(arguments))


def _run_verify(arguments: argparse.Namespace) -> int:
    header = {"directory": str(arguments.directory)}
    try:
        with unlock_clinic(arguments.directory, _read_passphrase) as clinic:
            report = verify_clinic(clinic)
    except TeqaError as error:
        if not arguments.json:
            raise
        print_json(header | {"ok": False, "error": str(error)})
        return 1
    if arguments.json:
        problems = [{"location": p.location, "message": p.message} for p in report.problems]
        counts = {"counts": report.counts, "intact": report.intact_counts}
        print_json({**header, "ok": not problems, **counts, "problems": problems})
    else:
        print_line(f"In use: {_format_counts(report.counts)}")
        print_line(f"Read intact: {_format_counts(report.intact_counts)}")
        print_line(f"Problems: {len(report.problems)}")
        for problem in report.problems:
            print_line(f"  {problem.location}: {problem.message}")
    return 1 if report.problems else 0


def _run_export(arguments: argparse.Namespace) -> int:
    # Imported here, because `verify` does not need Qt.
    from teqa_gui.ui.common.settings import get_paper_name

    with unlock_clinic(arguments.directory, _read_passphrase) as clinic:
        export = export_clinic(clinic, arguments.output_directory, get_paper_name())
    print_line(str(export.directory))
    for message in export.skipped_files:
        print_line(f"teqa: not exported: {message}", to_stderr=True)
    return 1 if export.skipped_files else 0


def _read_passphrase() -> str:
    try:
        if sys.stdin.isatty():
            return getpass.getpass("Passphrase: ")
        # Read as bytes: Windows would decode a pipe with its ANSI code page.
        if line := sys.stdin.buffer.readline():
            return line.decode("utf-8-sig").rstrip("\r\n")
        raise EOFError
    except EOFError:
        raise TeqaError("Standard input ended before a passphrase was given.") from None
    except UnicodeDecodeError:
        raise TeqaError("The passphrase on standard input must be encoded as UTF-8.") from None


def _format_counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {count}" for name, count in counts.items())
