"""Parses the command line and dispatches to a command or to the window."""

import argparse
import atexit
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from teqa_gui import __version__
from teqa_gui.crash_dumps import disable_crash_dumps
from teqa_gui.errors import TeqaError

# Each is a module of this package with `configure(parser)` and `run(arguments)`. Only the
# selected module is imported, so that no command slows the window's startup.
COMMANDS = {
    "analyze": "measure recordings",
    "measures": "list every measure",
    "compare": "score a degraded copy against its reference",
    "degrade": "add a recording fault to a file",
    "evaluate": "compare each measure with listeners' ratings",
    "train": "fit a model to listeners' ratings",
    "rhyme-test": "score recorded words of a rhyme test",
    "clinic": "verify or export a clinic's records",
    "models": "install the speech recognizer",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run TEQA with `argv`, by default the process arguments, and return the exit status."""
    disable_crash_dumps()
    # Measures already run in parallel, and idle BLAS threads would spin on their cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    atexit.register(gc.freeze)  # skips a final garbage collection of about 0.2 s
    argv = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if argv and argv[0] in COMMANDS:
            return _run_command(argv[0], argv[1:])
        return _open_window(argv)
    except TeqaError as error:
        print(f"teqa: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


def _run_command(name: str, argv: Sequence[str]) -> int:
    command = importlib.import_module(f"{__package__}.{name.replace('-', '_')}")
    parser = argparse.ArgumentParser(
        f"teqa {name}", description=COMMANDS[name].capitalize() + ".", suggest_on_error=True
    )
    command.configure_parser(parser)
    # argparse cannot combine intermixed parsing with subcommands.
    parse = parser.parse_args if name == "clinic" else parser.parse_intermixed_args
    try:
        return int(command.run(parse(argv)))
    except argparse.ArgumentTypeError as error:
        parser.error(str(error))


def _open_window(argv: Sequence[str]) -> int:
    command_list = "\n".join(f"  {name:12}{summary}" for name, summary in COMMANDS.items())
    parser = argparse.ArgumentParser(
        "teqa",
        usage="teqa [FILE] [--demo | --clinic FOLDER]\n       teqa COMMAND ...",
        description="Voice quality assessment. Without a command, it opens the window.",
        epilog=f"commands (each has its own --help):\n{command_list}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="a recording to load")
    clinic_group = parser.add_mutually_exclusive_group()
    clinic_group.add_argument("--demo", action="store_true", help="use a throwaway clinic")
    clinic_group.add_argument(
        "--clinic", type=Path, metavar="FOLDER", help="use the clinic kept there"
    )
    parser.add_argument("--version", action="version", version=f"TEQA {__version__}")
    arguments = parser.parse_args(argv)
    if arguments.file and not arguments.file.exists():
        parser.error(f"there is no file or command called {str(arguments.file)!r}")

    gc.disable()  # startup creates little garbage, and the GUI thread collects afterwards
    from teqa_gui.ui.application import run_application

    return run_application(arguments.file, demo=arguments.demo, clinic_directory=arguments.clinic)
