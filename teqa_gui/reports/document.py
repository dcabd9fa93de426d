"""Page layout and PDF rendering. Lengths are in points."""

import datetime
import io
import threading
from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass
from functools import partial
from itertools import batched

from reportlab import rl_config
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import (
    BaseDocTemplate,
    CondPageBreak,
    Flowable,
    Frame,
    NextPageTemplate,
    PageBreak,
    PageTemplate,
    Spacer,
    Table,
)

from teqa_gui import __version__
from teqa_gui.domain.display_text import DISCLAIMER, format_patient_identity
from teqa_gui.domain.entities import Patient
from teqa_gui.domain.signed_reports import NO_LETTERHEAD, Letterhead, SignatureRequest
from teqa_gui.formatting import format_short_date, join_with_separator
from teqa_gui.reports import style
from teqa_gui.reports.canvas_primitives import draw_label, draw_line
from teqa_gui.reports.letterhead import build_letterhead_block
from teqa_gui.reports.paper import PAGE_MARGIN, PaperSize
from teqa_gui.reports.paragraphs import build_paragraphs, collapse_whitespace

_BODY_BOTTOM = 44
_TITLE_WIDTH = 175
_MAX_NAME_LENGTH = 240
_MAX_HEIGHT = 1e9
_COLUMN_GAP = 18

# reportlab shares one file offset per font between documents, so builds must not overlap.
_RENDER_LOCK = threading.Lock()
rl_config.useA85 = False


@dataclass(frozen=True)
class PageHeader:
    """Page header: `name` and `identity` on the left, `title` and `date` on the right."""

    name: str
    identity: str
    title: str
    date: str = ""
    letterhead: Letterhead = NO_LETTERHEAD

    @classmethod
    def from_patient(
        cls,
        patient: Patient,
        title: str,
        date: str,
        letterhead: Letterhead = NO_LETTERHEAD,
        signature_request: SignatureRequest | None = None,
    ) -> PageHeader:
        """Create a header that identifies `patient` and marks an amended report as such."""
        truncated = replace(patient, record_number=_truncate_name(patient.record_number))
        amended = "amended" if signature_request and signature_request.amended_report else ""
        return cls(
            *format_patient_identity(truncated),
            title,
            join_with_separator(date, amended),
            letterhead,
        )

    def compute_body_height(self, paper: PaperSize) -> float:
        """Return the height between the header and the footer, in points."""
        height = measure_height(
            [*self.build_letterhead(paper), self.build_identity_block(paper)], paper.text_width
        )
        return paper.value[1] - PAGE_MARGIN - height - _BODY_BOTTOM

    def build_letterhead(self, paper: PaperSize) -> list[Flowable]:
        """Return the letterhead flowable in a list, which is empty if there is no letterhead."""
        return (
            [build_letterhead_block(self.letterhead, paper.text_width)] if self.letterhead else []
        )

    def build_identity_block(self, paper: PaperSize) -> Flowable:
        """Return the flowable that shows `name` above `identity`."""
        lines = [
            *build_paragraphs(_truncate_name(self.name), style.NAME),
            *build_paragraphs(self.identity, style.IDENTITY),
        ]
        return build_grid([[*lines, Spacer(0, 7)]], paper.text_width - _TITLE_WIDTH, columns=1)


def _truncate_name(name: str) -> str:
    line = collapse_whitespace(name)
    return line if len(line) <= _MAX_NAME_LENGTH else f"{line[:_MAX_NAME_LENGTH]}…"


def build_patient_details(patient: Patient) -> list[Flowable]:
    """Return a line with the patient's sex, surgery and prosthesis, omitting empty fields."""
    details = {"Sex": patient.sex, "Surgery": patient.surgery, "Prosthesis": patient.prosthesis}
    summary = join_with_separator(
        *(f"{name}: {collapse_whitespace(value)}" for name, value in details.items() if value)
    )
    return [Spacer(0, 4), *build_paragraphs(summary, style.SMALL)] if summary else []


def build_heading(title: str, detail: str = "", *, min_body_height: float = 30) -> list[Flowable]:
    """Return a section heading that moves to the next page if `min_body_height` does not fit."""
    details = build_paragraphs(collapse_whitespace(detail), style.CAPTION) if detail else []
    return [
        CondPageBreak(30 + min_body_height),
        Spacer(0, 6),
        *build_paragraphs(title, style.HEADING),
        *details,
    ]


def build_closing_section(
    methods: str, signature_request: SignatureRequest | None
) -> list[Flowable]:
    """Return the methods statement and the signature line that end a report."""
    methods_lines = build_paragraphs(methods, style.CAPTION, label="Methods.") if methods else []
    signature = (
        build_paragraphs(signature_request.statement, style.STRONG)
        if signature_request
        else build_paragraphs("Not signed.", style.BODY)
    )
    return [Spacer(0, 5), *methods_lines, Spacer(0, 3), *signature]


def build_grid(
    cells: Sequence[object], width: float, *, columns: int, gap: float = _COLUMN_GAP
) -> Table:
    """Arrange `cells`, each a flowable or a list of flowables, row by row in equal columns."""
    rows = []
    for row_cells in batched(cells, columns, strict=False):
        row: list[object] = [""] * (2 * columns - 1)
        row[: 2 * len(row_cells) : 2] = row_cells
        rows.append(row)
    widths = ([compute_column_width(width, columns, gap), gap] * columns)[:-1]
    return Table(rows, widths, style=style.build_table_style(), hAlign="LEFT")


def compute_column_width(width: float, columns: int, gap: float = _COLUMN_GAP) -> float:
    """Return the width of each of `columns` equal columns separated by `gap`, in points."""
    return (width - gap * (columns - 1)) / columns


def measure_height(story: Sequence[Flowable], width: float) -> float:
    """Return the height of `story` laid out at `width`, in points, ignoring conditional breaks."""
    visible = (flowable for flowable in story if not isinstance(flowable, CondPageBreak))
    return sum(flowable.wrap(width, _MAX_HEIGHT)[1] for flowable in visible)


def render_pdf(
    chapters: Sequence[tuple[PageHeader, Sequence[Flowable]]], paper: PaperSize
) -> bytes:
    """Render (header, story) chapters to a PDF. Each starts a new page and repeats its header."""
    templates, story = [], []
    for index, (header, chapter) in enumerate(chapters):
        body_height = header.compute_body_height(paper)
        frame = Frame(PAGE_MARGIN, _BODY_BOTTOM, paper.text_width, body_height, 0, 0, 0, 0)
        templates.append(
            PageTemplate(str(index), [frame], partial(_draw_header_and_footer, header, paper))
        )
        if index:
            story += [NextPageTemplate(str(index)), PageBreak()]
        if measure_height(chapter, paper.text_width) <= body_height:
            chapter = [flowable for flowable in chapter if not isinstance(flowable, CondPageBreak)]
        story += chapter
    buffer = io.BytesIO()
    document = BaseDocTemplate(
        buffer,
        pagesize=paper.value,
        pageTemplates=templates,
        title=chapters[0][0].title,
        author="",
        subject="",
        creator=f"TEQA {__version__}",
        lang="en-GB",
        invariant=True,  # deterministic bytes, so duplicate reports can be detected
        initialFontName=style.REGULAR_FONT,
    )
    with _RENDER_LOCK:
        document.build(story, canvasmaker=_NumberedCanvas)
    return buffer.getvalue()


def _draw_header_and_footer(
    header: PageHeader, paper: PaperSize, canvas: Canvas, document: BaseDocTemplate
) -> None:
    right, top = paper.value[0] - PAGE_MARGIN, paper.value[1] - PAGE_MARGIN
    for flowable in header.build_letterhead(paper):
        top -= flowable.wrap(paper.text_width, _MAX_HEIGHT)[1]
        flowable.drawOn(canvas, PAGE_MARGIN, top)
    block = header.build_identity_block(paper)
    bottom = top - block.wrap(paper.text_width, _MAX_HEIGHT)[1]
    canvas.saveState()
    block.drawOn(canvas, PAGE_MARGIN, bottom)
    draw_label(
        canvas, right, top - 14, header.title, size=12, bold=True, color=style.ACCENT, align=1
    )
    draw_label(canvas, right, top - 27.5, header.date, size=9, color=style.TEXT_COLOR, align=1)
    draw_line(canvas, PAGE_MARGIN, bottom + 1, right, bottom + 1, style.ACCENT, 1.2)
    draw_line(canvas, PAGE_MARGIN, _BODY_BOTTOM - 4, right, _BODY_BOTTOM - 4)
    version_and_date = f"TEQA {__version__}, {format_short_date(datetime.date.today())}"
    draw_label(
        canvas, PAGE_MARGIN, _BODY_BOTTOM - 14, join_with_separator(version_and_date, DISCLAIMER)
    )
    canvas.translate(right, _BODY_BOTTOM - 14)
    canvas.doForm(f"folio{document.page}")
    canvas.restoreState()


class _NumberedCanvas(Canvas):
    """A canvas that defers "Page 1 of 3" until `save`, when the page count is known."""

    def save(self) -> None:
        page_count = self.getPageNumber() - 1
        for page in range(1, page_count + 1):
            self.beginForm(f"folio{page}", -100, -5, 0, 10)
            draw_label(self, 0, 0, f"Page {page} of {page_count}", align=1)
            self.endForm()
        super().save()
