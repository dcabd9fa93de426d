"""Table with a horizontal rule under each row."""

from collections.abc import Sequence

from reportlab.platypus import Flowable, Table

from teqa_gui.reports import style
from teqa_gui.reports.paragraphs import build_paragraphs


def build_ruled_table(
    titles: Sequence[str], rows: Sequence[Sequence[list[Flowable]]], widths: Sequence[float]
) -> Table:
    """Return a table whose header row, `titles`, repeats on each page. `widths` are in points."""
    return Table(
        [[build_paragraphs(title, style.CAPTION) for title in titles], *rows],
        widths,
        repeatRows=1,
        style=style.build_table_style(
            LINEBELOW=(0.4, style.GRID_COLOR), RIGHTPADDING=6, TOPPADDING=2, BOTTOMPADDING=2
        ),
    )
