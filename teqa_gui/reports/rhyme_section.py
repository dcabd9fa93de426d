"""The rhyme test's section of the visit report."""

from reportlab.platypus import Flowable, Spacer

from teqa_gui.domain.rhyme.entities import RhymeTest
from teqa_gui.domain.rhyme.summary import TITLE, RhymeSummary
from teqa_gui.reports import style
from teqa_gui.reports.document import build_heading, measure_height
from teqa_gui.reports.paragraphs import build_paragraphs
from teqa_gui.reports.ruled_table import build_ruled_table

_LABEL_WIDTH_FRACTION = 0.32


def build_rhyme_section(test: RhymeTest, width: float) -> list[Flowable]:
    """Return a table, `width` points wide, of each scorer's score and profile by contrast."""
    summary = RhymeSummary.from_test(test)
    rows = [
        [build_paragraphs(cell, style.BODY if index else style.STRONG) for cell in row]
        for index, row in enumerate([*summary.overall_rows, *summary.feature_rows])
    ]
    label_width, column_count = _LABEL_WIDTH_FRACTION * width, len(summary.column_titles)
    widths = [label_width, *[(width - label_width) / column_count] * column_count]
    body = [
        build_ruled_table(["", *summary.column_titles], rows, widths),
        Spacer(0, 2),
        *build_paragraphs(summary.note, style.CAPTION),
    ]
    body_height = measure_height(body, width)
    return [*build_heading(TITLE, summary.conditions, min_body_height=body_height), *body]
