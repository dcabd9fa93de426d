"""CSV export of a study's ratings, and CSV import of ratings and external scores."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from copy import replace
from pathlib import Path, PurePosixPath

from teqa_gui.csv_reader import CsvRow, CsvTable, is_missing, normalize_heading, read_csv_table
from teqa_gui.domain.forms import FieldType
from teqa_gui.domain.study_entities import (
    CONDITION_LABELS,
    Stimulus,
    Study,
    StudyParticipant,
    Trial,
    format_sample_code,
)
from teqa_gui.domain.study_scales import get_rating_scales
from teqa_gui.errors import TeqaError

_DEMOGRAPHIC_COLUMNS = ("age", "gender", "language")
_RATING_COLUMNS = (
    *("listener", "sample", "rating", "hearing", "condition", "speaker", "speaker_gender"),
    *("plays", *_DEMOGRAPHIC_COLUMNS),
)


def iter_rating_rows(
    study: Study, listeners: Sequence[StudyParticipant]
) -> Iterator[Sequence[str | float | None]]:
    """Yield the header row, then one row per trial in each listener's presentation order."""
    yield (*_RATING_COLUMNS, *["transcript"] * study.is_transcription)
    for listener in listeners:
        for trial in listener.trials:
            sample = study.samples[trial.stimulus.sample_index]
            code = study.format_stimulus_code(trial.stimulus)
            yield (
                *(listener.name, code, trial.score, 1 + trial.is_repeat, trial.stimulus.condition),
                *(sample.speaker, sample.gender, trial.play_count or None),
                *(listener.age, listener.gender, listener.language),
                *[trial.transcript] * study.is_transcription,
            )


def read_listeners(
    path: Path, study: Study, existing: Sequence[StudyParticipant] = ()
) -> list[StudyParticipant]:
    """Read new listeners from a table with one row per rating. Raises TeqaError if invalid."""
    table = read_csv_table(path, ["listener", "sample", "rating"])
    resolve_stimulus = _create_stimulus_resolver(study)
    existing_keys = {_normalize_name(listener.name) for listener in existing}
    rows_by_listener: dict[str, list[CsvRow]] = {}
    for row in table.rows:
        if not (key := _normalize_name(name := row.cells["listener"])):
            raise row.create_error("it names no listener. Name one in every row.")
        if key in existing_keys:
            raise row.create_error(
                f"“{name}” is already in this study. Use another name for a new one."
            )
        rows_by_listener.setdefault(key, []).append(row)
    listeners = [
        StudyParticipant(
            study.id,
            " ".join(rows[0].cells["listener"].split()),
            age=_read_demographic(rows, "age"),
            gender=_read_demographic(rows, "gender") or _read_demographic(rows, "sex"),
            language=_read_demographic(rows, "language"),
            trials=_parse_trials(study, table, rows, resolve_stimulus),
        )
        for rows in rows_by_listener.values()
    ]
    if not any(listener.response_count for listener in listeners):
        raise TeqaError("The table holds no ratings.")
    return listeners


def import_external_scores(path: Path, study: Study) -> Study:
    """Return `study` with the numeric columns, e.g. POLQA, of a table with one row per stimulus."""
    table, resolve_stimulus = read_csv_table(path, ["sample"]), _create_stimulus_resolver(study)
    rows: dict[str, CsvRow] = {}
    for row in table.rows:
        first = rows.setdefault(study.format_stimulus_code(resolve_stimulus(row)), row)
        if first is not row:
            raise row.create_error(
                f"it repeats the sample of line {first.line}. Keep one row for each."
            )
    headings = {
        column: heading
        for column, heading in table.headings.items()
        if column not in ("sample", "condition", "speaker") and table.has_numbers(column)
    }
    for column in headings:
        table.check_missing_value_codes(table.rows, column)
    scores = {
        heading: {
            code: value
            for code, row in rows.items()
            if not math.isnan(value := table.parse_number(row, column))
        }
        for column, heading in headings.items()
    }
    if not scores:
        raise TeqaError("The table has no column of scores beside the samples.")
    return replace(study, external_scores={**study.external_scores, **scores})


def _normalize_name(name: str) -> str:
    """Map `L 01`, `l_01` and `L 01.` to one key, so that a listener is not counted twice."""
    return normalize_heading(_strip_zero_fraction(name)).rstrip(".")


def _strip_zero_fraction(cell: str) -> str:
    """Convert "31.0" to "31". Statistics programs write floats in columns with missing values."""
    return re.sub(r"^(\d+)[.,]0{1,2}$", r"\1", cell)


def _read_demographic(rows: Sequence[CsvRow], column: str) -> str:
    filled_rows = [row for row in rows if not is_missing(row.cells.get(column, ""))]
    for row in filled_rows:
        if _normalize_name(row.cells[column]) != _normalize_name(filled_rows[0].cells[column]):
            raise row.create_error(
                f"it gives the listener of line {filled_rows[0].line} another {column}."
            )
    return _strip_zero_fraction(filled_rows[0].cells[column]) if filled_rows else ""


def _parse_trials(
    study: Study,
    table: CsvTable,
    rows: Sequence[CsvRow],
    resolve_stimulus: Callable[[CsvRow], Stimulus],
) -> tuple[Trial, ...]:
    field = get_rating_scales()[study.scale].field
    low, high = field.scale
    line_numbers: dict[tuple[Stimulus, bool], int] = {}
    trials = []
    for row in rows:
        stimulus, score = resolve_stimulus(row), table.parse_number(row, "rating")
        has_score = not math.isnan(score)
        if has_score and not low <= score <= high:
            raise row.create_error(
                f"a rating of {score:g} is off this study's scale, {low} to {high}."
            )
        if has_score and field.field_type is FieldType.GRADE and score % 1:
            raise row.create_error(f"this study's ratings are whole numbers, and {score:g} is not.")
        hearing = table.parse_number(row, "hearing") if "hearing" in table.headings else 1
        if hearing not in (1, 2) and not math.isnan(hearing):
            raise row.create_error("the hearing must be 1, or 2 for a repeat.")
        if (first_line := line_numbers.setdefault((stimulus, hearing == 2), row.line)) != row.line:
            raise row.create_error(
                f"it repeats the listener and sample of line {first_line}. Remove it or, if the "
                "sample was played again, put 2 in a column called hearing."
            )
        trials.append(
            Trial(stimulus, hearing == 2, is_completed=True, score=score if has_score else None)
        )
    for (stimulus, repeat), line in line_numbers.items():
        if repeat and (stimulus, False) not in line_numbers:
            raise TeqaError(f"Line {line}: it is a second hearing, but the table has no first.")
    return tuple(trials)


def _create_stimulus_resolver(study: Study) -> Callable[[CsvRow], Stimulus]:
    """Return a function that maps a row to its stimulus, by code or by source file name."""
    names: list[tuple[str, int]] = []
    for index, sample in enumerate(study.samples):
        path = PurePosixPath(sample.source_file_name)
        spellings = (
            (sample.source_file_name, path.name, path.stem) if sample.source_file_name else ()
        )
        names += {
            (_normalize_name(name), index) for name in (format_sample_code(index), *spellings)
        }
    name_counts, indices = Counter(name for name, _ in names), dict(names)
    conditions = {
        _normalize_name(name): key
        for key in CONDITION_LABELS
        for name in (key, CONDITION_LABELS[key])
    }
    code_pattern = re.compile(rf"(s\d+)(?:_({'|'.join(conditions)}))?(?:\.wav)?")

    def resolve_stimulus(row: CsvRow) -> Stimulus:
        sample_cell, condition_cell = row.cells["sample"], row.cells.get("condition", "")
        if not sample_cell:
            raise row.create_error("it names no sample. Name one, or remove the row.")
        name, condition_keys = _normalize_name(sample_cell.replace("\\", "/")), set()
        if name not in indices and (parts := code_pattern.fullmatch(name)):
            name, condition_keys = parts[1], {parts[2]} - {None}
        if name_counts[name] != 1:
            quantifier = "more than one" if name_counts[name] else "no"
            example = study.format_stimulus_code(Stimulus(0))
            raise row.create_error(
                f"{quantifier} sample is called “{sample_cell}”. Use codes such as {example}."
            )
        condition_keys |= set() if is_missing(condition_cell) else {_normalize_name(condition_cell)}
        matches = list({conditions.get(key, key) for key in condition_keys}) or study.conditions
        if len(matches) > 1 or matches[0] not in study.conditions:
            raise row.create_error(f"its condition must be one of: {', '.join(study.conditions)}.")
        return Stimulus(indices[name], matches[0])

    return resolve_stimulus
