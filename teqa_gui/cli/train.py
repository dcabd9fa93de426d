"""The `teqa train` command."""

import argparse
import textwrap
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import msgspec
from tqdm import tqdm

from teqa_gui.atomic_write import save_file
from teqa_gui.audio.files import read_audio
from teqa_gui.cli import options
from teqa_gui.cli.output import (
    align_columns,
    iter_with_progress_bar,
    print_json,
    print_line,
    report_table_error,
)
from teqa_gui.errors import TeqaError
from teqa_gui.jobs import JobContext
from teqa_gui.learning.feature_extraction import (
    ExtractedFeatures,
    RatedTake,
    UnsuitableTakeError,
    extract_features,
)
from teqa_gui.learning.ratings_table import RatingsTable, read_ratings
from teqa_gui.learning.training import (
    FIT_COUNT,
    TrainingResult,
    train_from_features,
    validate_ratings,
)
from teqa_gui.measures.batch import map_in_processes
from teqa_gui.measures.custom_models import model_card
from teqa_gui.measures.custom_models.model import CustomModel
from teqa_gui.measures.custom_models.training_config import (
    LEVEL_COUNTS,
    MAX_NAME_LENGTH,
    TrainingConfig,
    TrainingMethod,
    infer_rating_scale,
)
from teqa_gui.measures.listener.head import SCALES
from teqa_gui.measures.measure import Better
from teqa_gui.measures.values import Task, Voice


def configure_parser(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument(
        "table", type=Path, metavar="RATINGS.csv", help="has the columns file, speaker and a rating"
    )
    parser.add_argument("--rating", required=True, metavar="COLUMN", help="the ratings' heading")
    parser.add_argument(
        "--method",
        choices=[method.value for method in TrainingMethod],
        default=TrainingMethod.REFIT.value,
        metavar="METHOD",
        help="; ".join(f"{method} ({method.label})" for method in TrainingMethod)
        + ". Default: refit",
    )
    parser.add_argument(
        "--out",
        required=True,
        type=options.parse_document_path,
        metavar="MODEL",
        help="the file to write",
    )
    options.add_take_options(parser)
    parser.add_argument("--name", help="the new measure's name; the heading by default")
    parser.add_argument(
        "--scale",
        nargs=2,
        type=float,
        metavar=("LOW", "HIGH"),
        help="the rating scale's ends; by default the narrowest usual scale that holds the ratings",
    )
    parser.add_argument(
        "--better",
        choices=[better.value for better in Better],
        help="by default lower for a CAPE-V heading such as severity, and otherwise neither",
    )
    parser.add_argument(
        "--like", choices=SCALES, help="the shipped estimate to start from and compare with"
    )
    parser.add_argument(
        "--levels",
        type=int,
        choices=LEVEL_COUNTS,
        default=LEVEL_COUNTS[0],
        help="for Androutsos's methods",
    )
    parser.add_argument(
        "--overrule", action="store_true", help="learn from faulty recordings as well"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(arguments: argparse.Namespace) -> int:
    """Train and save a model, and print its card. Return exit status 1 if any file failed."""
    try:
        table = read_ratings(arguments.table, arguments.rating, arguments.scale)
        recordings = [file.path for file in table.files]
        options.reject_input_overwrite(arguments.out, arguments.table, *recordings)
        result, failed = _train_from_table(
            _build_config(arguments, table), table, overrule=arguments.overrule
        )
    except TeqaError as error:
        return report_table_error(arguments.table, error, as_json=arguments.json)
    model, files = result.model, table.files
    exclusions = [
        f"Line {files[index].line}, {files[index].name}: left out. {reason}"
        for index, reason in result.excluded_takes.items()
    ]
    save_file(arguments.out, model.to_bytes())
    if arguments.json:
        print_json(_build_json(arguments.out, model, table.notes, exclusions))
    else:
        for line in exclusions:
            print_line(line, to_stderr=True)
        print_line(_format_model_card(model, table.notes))
    return int(failed)


def _build_config(arguments: argparse.Namespace, table: RatingsTable) -> TrainingConfig:
    heading = " ".join(table.rating_heading.split())
    cape_v_scale = heading.lower() if heading.lower() in SCALES else None
    low, high = arguments.scale or infer_rating_scale(table.ratings)
    try:
        return TrainingConfig(
            name=arguments.name or (heading[:1].upper() + heading[1:])[:MAX_NAME_LENGTH],
            method=TrainingMethod(arguments.method),
            voice=Voice(arguments.voice),
            task=Task(arguments.task),
            scale=(low, high),
            better=Better(arguments.better or (Better.LOWER if cape_v_scale else Better.NEITHER)),
            level_count=arguments.levels,
            reference_scale=arguments.like or cape_v_scale or SCALES[0],
        )
    except TeqaError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def _train_from_table(
    config: TrainingConfig, table: RatingsTable, *, overrule: bool
) -> tuple[TrainingResult, bool]:
    """Return the training result, and whether any file could not be analyzed."""
    takes = [
        RatedTake(
            partial(read_audio, file.path),
            file.rating,
            file.speaker,
            override_quality_check=overrule,
        )
        for file in table.files
    ]
    validate_ratings(config, takes)
    extracted = list(
        iter_with_progress_bar(
            map_in_processes(partial(extract_features, config), takes), len(takes)
        )
    )
    with tqdm(total=FIT_COUNT, unit="fit", delay=2, leave=False) as bar:
        context = JobContext(on_progress=lambda _: bar.update())
        result = train_from_features(config, takes, extracted, context)
    return result, not all(
        isinstance(item, ExtractedFeatures | UnsuitableTakeError) for item in extracted
    )


def _build_json(
    path: Path, model: CustomModel, notes: Sequence[str], exclusions: Sequence[str]
) -> dict[str, object]:
    return {
        "model": str(path),
        "id": model.id,
        **msgspec.to_builtins(model.config),
        "validation": msgspec.to_builtins(model.validation),
        "usable": not model.disabled_reason,
        "verdict": model_card.describe_verdict(model),
        "notes": [*model_card.list_caveats(model), *notes],
        "left_out": exclusions,
    }


def _format_model_card(model: CustomModel, notes: Sequence[str]) -> str:
    rows = model_card.build_metrics_table(model)
    header = [
        f"{model.name} ({model.id})",
        model_card.describe_meaning(model.config),
        model_card.describe_evidence(model),
    ]
    footer = [*model_card.list_caveats(model), *notes, model_card.describe_verdict(model)]
    table = "\n".join(align_columns(rows, right_aligned=range(1, len(rows[0]))))
    fill = partial(textwrap.fill, width=100)
    return "\n\n".join([*map(fill, header), table, *map(fill, footer)])
