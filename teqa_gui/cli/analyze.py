"""The `teqa analyze` command."""

import argparse
import gc
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

from teqa_gui.atomic_write import save_file
from teqa_gui.audio.files import read_audio, scan_audio_directory
from teqa_gui.cli import options
from teqa_gui.cli.output import (
    align_columns,
    build_result_json,
    iter_with_progress_bar,
    prefix_errors_with_path,
    print_json,
    print_line,
)
from teqa_gui.csv_writer import CsvCell, encode_csv
from teqa_gui.errors import TeqaError
from teqa_gui.measures.batch import analyze_files
from teqa_gui.measures.catalogue import (
    catalogue,
    get_custom_measures,
    select_measures,
    set_custom_measures,
)
from teqa_gui.measures.measure import Measure
from teqa_gui.measures.praat import client as praat
from teqa_gui.measures.text_files import read_text_file
from teqa_gui.measures.values import Assessment, Request, Result, Task, Voice, Word
from teqa_gui.reports.assessment_table import list_assessment_cells, list_assessment_columns

NamedResult = tuple[str, Assessment | TeqaError]


def configure_parser(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument("files", nargs="+", metavar="FILE_OR_FOLDER")
    options.add_take_options(parser)
    parser.add_argument("--vowel", type=Path, metavar="FILE", help="the speaker's held /a/")
    parser.add_argument(
        "--text",
        type=Path,
        metavar="FILE",
        help="the text of --task reading; by default the .txt or .lab beside each recording",
    )
    parser.add_argument(
        "--language",
        type=_parse_language,
        default="en",
        metavar="CODE",
        help="the language spoken, such as de; words are recognised only in English (en)",
    )
    parser.add_argument("--start", type=options.parse_seconds, metavar="S", help="from this second")
    parser.add_argument("--end", type=options.parse_seconds, metavar="S", help="up to this second")
    parser.add_argument(
        "--exclude",
        type=options.parse_interval,
        action="append",
        default=[],
        metavar="START-END",
        help="leave out this stretch, in seconds; may be given more than once",
    )
    parser.add_argument(
        "--channel",
        type=_parse_channel,
        metavar="N",
        help="measure this channel, counted from 1; by default the one with the patient's voice",
    )
    options.add_only_option(parser)
    parser.add_argument(
        "--model",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="add a model from `teqa train` to the measures; may be given more than once",
    )
    parser.add_argument(
        "--overrule", action="store_true", help="compute what a bad recording would falsify, too"
    )
    parser.add_argument(
        "--textgrid",
        type=Path,
        metavar="OUTPUT_DIRECTORY",
        help="also write each recording as WAV with a Praat TextGrid",
    )
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print one JSON object for each file")
    output.add_argument(
        "--csv", type=options.parse_document_path, metavar="OUT", help="write a table"
    )
    output.add_argument(
        "--pdf", type=options.parse_document_path, metavar="OUT", help="write a report"
    )


def _parse_channel(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a channel number, from 1 upwards")
    return int(text)


def run(arguments: argparse.Namespace) -> int:
    """Analyze the files. Return exit status 1 if any of them failed, otherwise 0."""
    names = [name for argument in arguments.files for name in _expand_directory(argument)]
    with ExitStack() as stack:
        if len(names) == 1:  # imports dominate the run time and create no garbage
            gc.disable()
            stack.callback(gc.enable)
            if arguments.only is None:
                praat.start_praat_worker()  # starts concurrently in another process
        set_custom_measures(map(_load_custom_measure, arguments.model))
        stack.callback(set_custom_measures)
        return _analyze_and_write(names, arguments)


def _parse_language(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8})*", text):
        raise argparse.ArgumentTypeError(f"{text} is not a language code, such as en or pt-BR")
    return text


def _load_custom_measure(path: Path) -> Measure:
    # Imported lazily, so that a call without --model does not load these modules.
    from teqa_gui.measures.custom_models.measure_adapter import build_custom_measure
    from teqa_gui.measures.custom_models.model import read_model

    with prefix_errors_with_path(path):
        model = read_model(path)
        if model.disabled_reason:
            raise TeqaError(model.disabled_reason)
    return build_custom_measure(model)


def _analyze_and_write(names: Sequence[str], arguments: argparse.Namespace) -> int:
    request = _build_request(arguments)
    paths = [Path(name) for name in names]
    inputs = [*paths, *arguments.model, *filter(None, [arguments.text])]
    options.reject_input_overwrite(arguments.csv or arguments.pdf, *inputs)
    failed = False
    textgrid_paths: set[Path] = set()

    def iter_outcomes() -> Iterator[NamedResult]:
        nonlocal failed
        outcomes = analyze_files(paths, request, arguments.channel)
        analyzed = iter_with_progress_bar(outcomes, len(paths))
        for name, outcome in zip(names, analyzed, strict=True):
            if arguments.textgrid and isinstance(outcome, Assessment):
                failed |= not _write_textgrid(name, outcome, arguments, textgrid_paths)
            if isinstance(outcome, TeqaError):
                failed = True
                if not arguments.json:
                    print_line(f"{name}: {outcome}", to_stderr=True)
            yield name, outcome

    if arguments.csv:
        save_file(arguments.csv, encode_csv(_iter_rows(iter_outcomes(), select_measures(request))))
    elif arguments.pdf:
        _write_pdf(arguments.pdf, iter_outcomes(), request)
    else:
        for name, outcome in iter_outcomes():
            if arguments.json:
                print_json(_build_json(name, outcome))
            elif isinstance(outcome, Assessment):
                print_line(_format_assessment(name, outcome))
    return int(failed)


def _build_request(arguments: argparse.Namespace) -> Request:
    if arguments.end is not None and arguments.end <= (arguments.start or 0):
        raise argparse.ArgumentTypeError("--end must come after --start")
    if arguments.text and not Task(arguments.task).spec.accepts_text:
        raise argparse.ArgumentTypeError(f"--text needs --task reading, not {arguments.task}")
    with prefix_errors_with_path(arguments.vowel):
        vowel = read_audio(arguments.vowel) if arguments.vowel else None
    return Request(
        task=Task(arguments.task),
        voice=Voice(arguments.voice),
        start=arguments.start,
        end=arguments.end,
        only=arguments.only
        and (*arguments.only, *(measure.id for measure in get_custom_measures())),
        vowel=vowel,
        overrule=arguments.overrule,
        excluded_intervals=tuple(arguments.exclude),
        text=arguments.text and read_text_file(arguments.text),
        language=arguments.language,
    )


def _expand_directory(argument: str) -> list[str]:
    """Return the audio files under `argument`, or else `argument` itself, to be read as a file."""
    # Path("") would mean ".".
    paths, skip_reasons = scan_audio_directory(Path(argument)) if argument else ([], {})
    for path, reason in skip_reasons.items():
        print_line(f"{path}: Skipped. {reason}", to_stderr=True)
    return [str(path) for path in paths] or [argument]


def _build_json(name: str, outcome: Assessment | TeqaError) -> dict[str, Any]:
    if isinstance(outcome, TeqaError):
        return {"file": name, "error": str(outcome)}
    return {
        "file": name,
        "channel": outcome.channel,
        "span": outcome.span,
        "measures": {
            measure_id: build_result_json(result, catalogue()[measure_id].unit)
            for measure_id, result in outcome.results.items()
        },
        "findings": [
            {"id": finding.id, "message": finding.message, "bad": finding.bad}
            | ({"suggested_task": finding.suggested_task} if finding.suggested_task else {})
            for finding in outcome.findings
        ],
        "segments": [asdict(segment) for segment in outcome.segments],
        **(_build_words_json(outcome.words) if outcome.words else {}),
    }


def _build_words_json(words: Sequence[Word]) -> dict[str, Any]:
    entries = [{"index": index, **vars(word)} for index, word in enumerate(words)]
    return {
        "words": [entry for entry in entries if entry["start"] is not None],
        "unaligned_words": [
            {key: entry[key] for key in ("index", "word", "status")}
            for entry in entries
            if entry["start"] is None
        ],
    }


def _format_assessment(name: str, assessment: Assessment) -> str:
    results = assessment.results
    rows = [_format_row(catalogue()[measure_id], result) for measure_id, result in results.items()]
    notes = [
        *(
            f"Excluded {segment.start:.2f}-{segment.end:.2f} s: {segment.kind.label.lower()}"
            for segment in assessment.segments
            if segment.is_interruption
        ),
        *(finding.message for finding in assessment.findings),
        *dict.fromkeys(result.caveat for result in results.values() if result.caveat),
    ]
    lines = [*align_columns(rows, right_aligned=[2]), *notes]
    start, end = assessment.span
    return "\n  ".join([f"{name}  ({start:.2f}-{end:.2f} s)", *lines]) + "\n"


def _format_row(measure: Measure, result: Result) -> list[str]:
    if result.value is None:
        return [measure.id, measure.name, "-", "", result.reason or ""]
    notes = []
    if result.interval:
        notes.append("likely {} to {}".format(*map(measure.format_value, result.interval)))
    if result.trial_values:
        trials = ("-" if x is None else measure.format_value(x) for x in result.trial_values)
        notes.append(f"trials {' / '.join(trials)}")
    if result.cutoff is not None:
        notes.append(f"cut-off {result.cutoff:g}")
    return [
        measure.id,
        measure.name,
        measure.format_value(result.value),
        measure.unit,
        ", ".join(notes),
    ]


def _iter_rows(
    outcomes: Iterable[NamedResult], measures: Sequence[Measure]
) -> Iterator[list[CsvCell]]:
    yield ["file", *list_assessment_columns(measures), "error"]
    for name, outcome in outcomes:
        if isinstance(outcome, TeqaError):
            yield [name, *list_assessment_cells(measures, None), str(outcome)]
        else:
            yield [name, *list_assessment_cells(measures, outcome), None]


def _write_textgrid(
    name: str, assessment: Assessment, arguments: argparse.Namespace, used_paths: set[Path]
) -> bool:
    """Export the file `name` and add its TextGrid to `used_paths`. Return True on success."""
    from teqa_gui.services.textgrid_export import save_with_textgrid

    task, stem = Task(arguments.task), Path(name).stem
    try:
        recording = read_audio(name, assessment.channel)
        path = save_with_textgrid(recording, assessment, task, arguments.textgrid, stem, used_paths)
    except TeqaError as error:
        print_line(f"{name}: {error}", to_stderr=True)
        return False
    used_paths.add(path)
    if path.stem != stem:
        print_line(f"{name}: written as {path.name}, because its name is in use", to_stderr=True)
    return True


def _write_pdf(path: Path, outcomes: Iterable[NamedResult], request: Request) -> None:
    from teqa_gui.reports.visit_report import render_files_report

    analyzed = [(name, outcome) for name, outcome in outcomes if isinstance(outcome, Assessment)]
    if analyzed:
        pages = (
            (Path(name).name, read_audio(name, assessment.channel), request, assessment)
            for name, assessment in analyzed
        )
        save_file(path, render_files_report(pages))
