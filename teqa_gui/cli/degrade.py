"""The `teqa degrade` command."""

import argparse
from pathlib import Path

import numpy as np

from teqa_gui.atomic_write import save_file
from teqa_gui.audio.files import encode_audio, read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.cli import options
from teqa_gui.dsp.degrade import DEGRADATIONS, degrade
from teqa_gui.errors import TeqaError


def configure_parser(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    levels = "; ".join(
        f"{kind}: {degradation.level_description} ({degradation.default_level:g})"
        for kind, degradation in DEGRADATIONS.items()
    )
    parser.add_argument("input", type=Path, metavar="IN")
    parser.add_argument(
        "output", type=options.parse_output_path, metavar="OUT", help="WAV, FLAC or AIFF"
    )
    parser.add_argument("--kind", required=True, choices=list(DEGRADATIONS))
    parser.add_argument("--level", type=float, metavar="X", help=levels)
    parser.add_argument("--seed", type=int, default=0, metavar="N")


def run(arguments: argparse.Namespace) -> int:
    """Write a degraded copy of the input file. Return the exit status."""
    options.reject_input_overwrite(arguments.output, arguments.input)
    take = read_audio(arguments.input)
    if not np.isfinite(take.samples).all():
        raise TeqaError("The recording is damaged: some of its samples are not finite numbers.")
    try:
        samples = degrade(
            take.samples, take.rate, kind=arguments.kind, level=arguments.level, seed=arguments.seed
        )
        data = encode_audio(Recording(samples, take.rate), arguments.output.suffix)
    except (ValueError, TeqaError) as error:
        raise argparse.ArgumentTypeError(str(error)) from error
    save_file(arguments.output, data)
    return 0
