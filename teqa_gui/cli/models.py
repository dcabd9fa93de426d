"""`teqa models`: installation of the speech recognizer."""

import argparse
from pathlib import Path

from teqa_gui.measures.asr.installation import WEIGHTS_FILE_NAME, install_recognizer


def configure_parser(parser: argparse.ArgumentParser) -> None:
    """Add the `install` action and its options to `parser`."""
    parser.add_argument(
        "action", choices=["install"], help="download the recognizer (378 MB), unless it is present"
    )
    parser.add_argument(
        "--from",
        dest="source_directory",
        type=Path,
        metavar="DIRECTORY",
        help=f"take {WEIGHTS_FILE_NAME} from this directory, without using the network",
    )


def run(arguments: argparse.Namespace) -> int:
    """Install the recognizer, print its path, and return the exit status."""
    print(f"The speech recognizer is installed: {install_recognizer(arguments.source_directory)}")
    return 0
