"""Layout of the letterhead: the clinic's name, address and logo."""

import io

from reportlab.lib.utils import ImageReader
from reportlab.platypus import Flowable, Image, Spacer, Table

from teqa_gui.domain.signed_reports import Letterhead
from teqa_gui.formatting import join_with_separator
from teqa_gui.reports import style
from teqa_gui.reports.paragraphs import build_paragraphs, collapse_whitespace

_MAX_LOGO_SIZE = 130, 26


def build_letterhead_block(letterhead: Letterhead, width: float) -> Flowable:
    """Return a table, `width` points wide, with the logo to the left of the name and details."""
    details = join_with_separator(*map(collapse_whitespace, letterhead.details.splitlines()))
    paragraphs = [
        *(
            build_paragraphs(collapse_whitespace(letterhead.name), style.HEADING)
            if letterhead.name
            else []
        ),
        *(build_paragraphs(details, style.CAPTION) if details else []),
    ]
    logo: Flowable = Spacer(0, 0)
    logo_width = 0.0
    if letterhead.logo:
        size = ImageReader(io.BytesIO(letterhead.logo)).getSize()
        scale = min(limit / actual for limit, actual in zip(_MAX_LOGO_SIZE, size, strict=True))
        logo = Image(io.BytesIO(letterhead.logo), size[0] * scale, size[1] * scale, hAlign="LEFT")
        logo_width = size[0] * scale + 8
    return Table(
        [[logo, paragraphs]],
        [logo_width, width - logo_width],
        style=style.build_table_style(VALIGN="MIDDLE", BOTTOMPADDING=6),
    )
