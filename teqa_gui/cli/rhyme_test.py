"""`teqa rhyme-test`: forced-choice scoring of English words, one in each file."""

import argparse
from pathlib import Path

from teqa_gui.audio.files import read_audio
from teqa_gui.cli.output import (
    align_columns,
    iter_with_progress_bar,
    print_json,
    print_line,
    report_table_error,
)
from teqa_gui.domain.rhyme.entities import RhymeItem, RhymeResponse
from teqa_gui.domain.rhyme.scores import RhymeScore
from teqa_gui.errors import TeqaError
from teqa_gui.services.rhyme.recognition import read_word_table, recognize_item


def configure_parser(parser: argparse.ArgumentParser) -> None:
    """Add the table argument and `--json` to `parser`."""
    parser.add_argument(
        "table",
        type=Path,
        metavar="WORDS.csv",
        help="a table with the columns file, target, alternative and optionally feature",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(arguments: argparse.Namespace) -> int:
    """Print the score, and return the exit status. An unreadable file is named and not scored."""
    answers: list[tuple[RhymeItem, RhymeResponse]] = []
    item_objects: list[dict[str, object]] = []
    try:
        rows = read_word_table(arguments.table)
    except TeqaError as error:
        return report_table_error(arguments.table, error, as_json=arguments.json)
    for file_name, item in iter_with_progress_bar(rows, len(rows), "word"):
        try:
            recording = read_audio(arguments.table.parent / file_name.replace("\\", "/"))
        except TeqaError as error:
            print_line(f"teqa: {file_name}: {error}", to_stderr=True)
            item_objects.append({"file": file_name, "error": str(error)})
        else:
            answers.append((item, recognize_item(recording, item)))
            item_objects.append(_build_item_json(file_name, *answers[-1]))
    if not answers:
        table_error = TeqaError("None of the table's files can be read.")
        return report_table_error(arguments.table, table_error, as_json=arguments.json)
    score = RhymeScore(answers)
    if arguments.json:
        print_json(_build_score_json(score) | {"items": item_objects})
    else:
        print_line(_format_score(score))
    return int(len(answers) < len(rows))


def _build_score_json(score: RhymeScore) -> dict[str, object]:
    return {
        "percent_correct": score.percent_correct,
        "interval": score.interval,
        "corrected_score": score.corrected_score,
        "by_feature": {
            feature: part.percent_correct for feature, part in score.split_by_feature().items()
        },
    }


def _build_item_json(file_name: str, item: RhymeItem, response: RhymeResponse) -> dict[str, object]:
    words = {RhymeResponse.TARGET: item.target, RhymeResponse.ALTERNATIVE: item.alternative}
    return {
        "file": file_name,
        "target": item.target,
        "alternative": item.alternative,
        "feature": item.feature or None,
        "chosen": words.get(response),
        "correct": response is RhymeResponse.TARGET,
    }


def _format_score(score: RhymeScore) -> str:
    rows = [
        (
            name,
            f"{part.count_responses(RhymeResponse.TARGET)} of {part.item_count}",
            f"{part.percent_correct:.1f}%",
            "{:.0f} to {:.0f}".format(*part.interval),
        )
        for name, part in [("all words", score), *score.split_by_feature().items()]
    ]
    header = "", "words", "correct", "95% interval"
    lines = align_columns([header, *rows], right_aligned=(1, 2, 3))
    lines.append(f"Corrected for guessing: {score.corrected_score:z.1f}")
    if missing_count := score.count_responses(RhymeResponse.NO_WORD):
        lines.append(f"No word heard, counted as wrong: {missing_count}")
    return "\n".join(lines)
