"""The `teqa evaluate` command."""

import argparse
import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from teqa_gui.atomic_write import save_file
from teqa_gui.cli import options
from teqa_gui.cli.output import (
    align_columns,
    iter_with_progress_bar,
    print_json,
    print_line,
    report_table_error,
)
from teqa_gui.errors import TeqaError
from teqa_gui.learning.batch_scoring import RatedFileResult, analyze_rated_files
from teqa_gui.learning.evaluation import (
    STATISTIC_HEADINGS,
    Evaluation,
    ScoreAgreement,
    Scores,
    evaluate,
)
from teqa_gui.learning.ratings_table import read_ratings
from teqa_gui.measures.catalogue import select_measures
from teqa_gui.measures.values import Request, Task, Voice

_JSON_STATS = ("pearson", "spearman", "sigmoid", "rmse", "unmapped_rmse")


def configure_parser(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument(
        "table",
        type=Path,
        metavar="RATINGS.csv",
        help="has the columns file and the rating, and may have speaker, vowel and other scores",
    )
    parser.add_argument("--rating", required=True, metavar="COLUMN", help="the ratings' heading")
    options.add_take_options(parser)
    options.add_only_option(parser)
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print one JSON object")
    output.add_argument(
        "--pdf",
        type=options.parse_document_path,
        metavar="OUT",
        help="write a report with scatter plots",
    )


def run(arguments: argparse.Namespace) -> int:
    """Report each score's agreement with the ratings. Return exit status 1 if any file failed."""
    try:
        table = read_ratings(arguments.table, arguments.rating)
    except TeqaError as error:
        return report_table_error(arguments.table, error, as_json=arguments.json)
    recordings = [path for file in table.files for path in (file.path, file.vowel) if path]
    options.reject_input_overwrite(arguments.pdf, arguments.table, *recordings)

    request = Request(Task(arguments.task), Voice(arguments.voice), only=arguments.only)
    results = list(
        iter_with_progress_bar(analyze_rated_files(table.files, request), len(table.files))
    )
    assessments = [result.assessment for result in results]
    scores = [Scores.from_assessments(measure, assessments) for measure in select_measures(request)]
    scores += [Scores(heading, values) for heading, values in table.score_columns.items()]
    trained_on = sum(result.is_in_training_data for result in results)
    evaluation = evaluate(
        table.rating_heading, table.ratings, scores, table.speakers, trained_on=trained_on
    )

    failed = [result for result in results if result.error_message]
    errors = [
        f"Line {result.file.line}, {result.file.name}: {result.error_message}" for result in failed
    ]
    if arguments.json:
        print_json({"file": str(arguments.table), **_build_json(evaluation, table.notes, failed)})
    elif arguments.pdf:
        from teqa_gui.reports.evaluation import evaluation_report

        notes = [*table.notes, *errors]
        _print_warnings([*notes, *filter(None, [evaluation.warning])])
        save_file(arguments.pdf, evaluation_report(arguments.table.name, evaluation, notes))
    else:
        _print_warnings(errors)
        print_line(_format_evaluation(evaluation, table.notes))
    return int(bool(failed))


def _print_warnings(lines: Sequence[str]) -> None:
    for line in lines:
        print_line(line, to_stderr=True)


def _build_json(
    evaluation: Evaluation, notes: Sequence[str], failed: Sequence[RatedFileResult]
) -> dict[str, Any]:
    measures, columns = {}, {}
    for comparison in evaluation.comparisons:
        if measure := comparison.scores.measure:
            measures[measure.id] = _build_comparison_json(comparison)
        else:
            columns[comparison.scores.name] = _build_comparison_json(comparison)
    return {
        "rating": evaluation.rating,
        "files": len(evaluation.ratings),
        "speakers": evaluation.speakers,
        "trained_on": evaluation.trained_on,
        "baseline_rmse": evaluation.baseline_rmse,
        "measures": measures,
        "columns": columns,
        "notes": [*filter(None, [evaluation.warning]), *notes],
        "errors": [
            {"file": result.file.name, "line": result.file.line, "error": result.error_message}
            for result in failed
        ],
    }


def _build_comparison_json(comparison: ScoreAgreement) -> dict[str, Any]:
    scores = comparison.scores
    if comparison.agreement:
        statistics = asdict(comparison.agreement)
    else:
        statistics = {name: {"value": None, "reason": comparison.reason} for name in _JSON_STATS}
    if scores.in_other_units:
        del statistics["unmapped_rmse"]
    extras = {"withheld": scores.withheld, "caveats": scores.caveats}
    return {"scored": comparison.scored, **statistics, **{k: v for k, v in extras.items() if v}}


def _get_label(scores: Scores) -> str:
    return scores.measure.id if scores.measure else scores.label


def _format_evaluation(evaluation: Evaluation, notes: Sequence[str]) -> str:
    # Print each interval below its value, so that the table fits a narrow terminal.
    rows = [["", "Files", *STATISTIC_HEADINGS]]
    for comparison in evaluation.comparisons:
        values, intervals = zip(*evaluation.printed(comparison), strict=True)
        name = _get_label(comparison.scores)
        rows.append([name, str(comparison.scored), *(value or "-" for value in values)])
        if any(intervals):
            rows.append(["", "", *intervals])
    messages = [
        *filter(None, [evaluation.warning]),
        *notes,
        *(
            f"{', '.join(map(_get_label, scores))}. {text}"
            for text, scores in evaluation.remarks().items()
        ),
        evaluation.explanation(),
    ]
    table = "\n".join(align_columns(rows, right_aligned=range(1, len(rows[0]))))
    paragraphs = (textwrap.fill(message, 100) for message in messages)
    return "\n\n".join(
        [f"Agreement with {evaluation.rating}: {evaluation.extent}", table, *paragraphs]
    )
