"""The CSV columns and cells of an assessment."""

from collections.abc import Sequence

from teqa_gui.csv_writer import CsvCell
from teqa_gui.measures.measure import Measure
from teqa_gui.measures.values import Assessment


def list_assessment_columns(measures: Sequence[Measure]) -> list[CsvCell]:
    """Return the column names for the cells of `list_assessment_cells`."""
    return ["start", "end", *(measure.id for measure in measures), "findings", "withheld"]


def list_assessment_cells(
    measures: Sequence[Measure], assessment: Assessment | None
) -> list[CsvCell]:
    """Return the span (s), values, finding ids and withheld reasons. Missing values are None."""
    if assessment is None:
        return [None] * len(list_assessment_columns(measures))
    results = assessment.results
    values = [results[measure.id].value if measure.id in results else None for measure in measures]
    findings = " ".join(finding.id for finding in assessment.findings)
    reasons = [
        f"{measure_id}: {result.reason}" for measure_id, result in results.items() if result.reason
    ]
    return [*assessment.span, *values, findings, " ".join(reasons)]
