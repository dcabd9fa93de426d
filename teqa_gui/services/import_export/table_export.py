"""CSV export of results and ratings, identified or de-identified."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from teqa_gui.csv_writer import CsvCell
from teqa_gui.domain.analysis_requests import find_stale_measure_ids
from teqa_gui.domain.entities import Patient, VisitAggregate
from teqa_gui.domain.forms import load_forms
from teqa_gui.domain.rating_visibility import list_form_ratings
from teqa_gui.jobs import JobContext
from teqa_gui.measures.catalogue import catalogue
from teqa_gui.reports.assessment_table import list_assessment_cells, list_assessment_columns
from teqa_gui.services.import_export.export_directory import (
    ExportDirectory,
    create_export_directory,
)
from teqa_gui.services.retry import retry_after_unlock
from teqa_gui.storage.repository import ClinicRepository

_CsvRow = list[CsvCell]

_RESULTS_FILE, _RATINGS_FILE = "results.csv", "ratings.csv"
_RHYME_FILE = "rhyme_tests.csv"
_RHYME_COLUMNS = "test language voice scorer target alternative feature response"


def export_tables(
    clinic: ClinicRepository,
    patients: Sequence[Patient],
    parent_directory: Path,
    job: JobContext,
    *,
    include_identifiers: bool,
) -> Path:
    """Write results.csv and ratings.csv to a new directory under `parent_directory`; return it."""
    if not include_identifiers:  # ids are random, so row order does not reveal names
        patients = sorted(patients, key=lambda patient: patient.id)
    title = "TEQA tables" if include_identifiers else "TEQA tables without names"
    with create_export_directory(parent_directory, title) as directory:
        tables = ResultTableWriter(directory, include_identifiers=include_identifiers)
        for number, patient, _ in job.iter_with_progress(patients):
            load_history = partial(clinic.load_patient_history, patient.id)
            tables.add_patient(number, patient, retry_after_unlock(job, clinic, load_history))
    return directory.path


class ResultTableWriter:
    """Writes results.csv, ratings.csv and, if there is a rhyme test, rhyme_tests.csv, by patient.

    Unless `include_identifiers` is true, all free text, dates, times and device names are omitted.
    """

    def __init__(self, directory: ExportDirectory, *, include_identifiers: bool) -> None:
        self._directory, self._include_identifiers = directory, include_identifiers
        self._measures = list(catalogue().values())
        self._rater_codes: dict[str, str] = {}
        identifier_columns = self._filter_identifiers("name", "record_number", "born", "date")
        visit_columns = ["patient", "visit", "day", *identifier_columns]
        take_columns = ["take", "task", "voice", "seconds", "selection", "overruled", "up_to_date"]
        detail_columns = self._filter_identifiers("time", "occlusion", "microphone", "text")
        score_columns = list_assessment_columns(self._measures)
        directory.append_csv_rows(
            _RESULTS_FILE, [[*visit_columns, *take_columns, *detail_columns, *score_columns]]
        )
        answer_columns = ["form", "rater", "field", "score", "choices"]
        answer_columns += ["text"] if include_identifiers else []
        directory.append_csv_rows(_RATINGS_FILE, [[*visit_columns, *answer_columns]])
        self._pending_rhyme_header: list[_CsvRow] = [[*visit_columns, *_RHYME_COLUMNS.split()]]

    def add_patient(
        self, patient_number: int, patient: Patient, history: Sequence[VisitAggregate]
    ) -> None:
        """Append the rows of every visit in `history`, which is ordered oldest first."""
        results: list[_CsvRow] = []
        ratings: list[_CsvRow] = []
        identity = patient.name, patient.record_number, str(patient.birth_date or "")
        for visit_number, aggregate in enumerate(history, 1):
            date = aggregate.visit.date
            day = (date - history[0].visit.date).days
            identifiers = self._filter_identifiers(*identity, str(date))
            visit_cells = [patient_number, visit_number, day, *identifiers]
            results += ([*visit_cells, *row] for row in self._iter_result_rows(aggregate))
            ratings += ([*visit_cells, *row] for row in self._iter_rating_rows(aggregate))
            if rhyme_rows := [[*visit_cells, *row] for row in self._iter_rhyme_rows(aggregate)]:
                header, self._pending_rhyme_header = self._pending_rhyme_header, []
                self._directory.append_csv_rows(_RHYME_FILE, [*header, *rhyme_rows])
        self._directory.append_csv_rows(_RESULTS_FILE, results)
        self._directory.append_csv_rows(_RATINGS_FILE, ratings)

    def _filter_identifiers(self, *cells: CsvCell) -> _CsvRow:
        return list(cells) if self._include_identifiers else []

    def _iter_result_rows(self, aggregate: VisitAggregate) -> Iterator[_CsvRow]:
        for take_number, take in enumerate(aggregate.takes, 1):
            analysis = aggregate.analyses.get(take.id)
            flags = (
                analysis and analysis.selection,
                take.quality_check_overridden,
                not find_stale_measure_ids(take, aggregate),
            )
            timestamp = take.time.isoformat(timespec="seconds")
            yield [
                *(take_number, take.task, take.voice, take.duration),
                *("yes" if flag else "no" for flag in flags),
                *self._filter_identifiers(
                    timestamp, take.occlusion, take.microphone, take.prompt_text
                ),
                *list_assessment_cells(self._measures, analysis.assessment if analysis else None),
            ]

    def _format_rater(self, name: str) -> str:
        code = self._rater_codes.setdefault(name, f"Rater {len(self._rater_codes) + 1}")
        return name if self._include_identifiers else code

    def _iter_rhyme_rows(self, aggregate: VisitAggregate) -> Iterator[_CsvRow]:
        for number, test in enumerate(aggregate.rhyme_tests, 1):
            for scorer, responses in (
                ("recognizer", test.recognizer_responses),
                *((self._format_rater(entry.name), entry.responses) for entry in test.listeners),
            ):
                for item, response in zip(test.items, responses, strict=False):
                    words = item.target, item.alternative, item.feature
                    yield [number, test.language, test.voice, scorer, *words, response]

    def _iter_rating_rows(self, aggregate: VisitAggregate) -> Iterator[_CsvRow]:
        known = (
            rating
            for form in load_forms().values()
            for rating in list_form_ratings(aggregate, form)
        )
        unknown = (rating for rating in aggregate.ratings if rating.form_id not in load_forms())
        for rating in (*known, *unknown):
            form_cells = rating.form_id, self._format_rater(rating.rater)
            for field_id, answer in rating.answers.items():
                if self._include_identifiers or answer.score is not None or answer.choices:
                    choices = "; ".join(answer.choices)
                    text_cells = self._filter_identifiers(answer.text)
                    yield [*form_cells, field_id, answer.score, choices, *text_cells]
