"""Canvas primitives shared by plots and gauges. Coordinates and lengths are in points."""

import math
from collections.abc import Iterable
from itertools import groupby

from reportlab.lib.colors import Color
from reportlab.pdfbase.pdfmetrics import stringWidth
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable

from teqa_gui.reports import style

_ROUND_LINE_STYLE = 1
_DEFAULT_FONT_SIZE = 6.5


class FixedHeightFlowable(Flowable):
    """A flowable of fixed height that fills the available width."""

    def __init__(self, height: float) -> None:
        super().__init__()
        self.height = height

    def wrap(self, width: float, _: float) -> tuple[float, float]:
        """Store the available width and return (width, height)."""
        self.width = width
        return width, self.height


def draw_label(
    canvas: Canvas,
    x: float,
    y: float,
    text: str,
    *,
    size: float = _DEFAULT_FONT_SIZE,
    bold: bool = False,
    color: Color = style.MUTED_COLOR,
    align: float = 0,
    max_width: float = math.inf,
) -> float:
    """Draw `text`, shrinking the font to fit `max_width`, and return the drawn width.

    `align` is 0 to start at `x`, 0.5 to center on it and 1 to end there. The text is not shaped, so
    user input must go through `build_paragraphs` instead.
    """
    natural_width = measure_text_width(text, size, bold=bold)
    width = min(natural_width, max_width)
    canvas.setFillColor(color)
    canvas.setFont(_get_font_name(bold), size * width / natural_width if natural_width else size)
    canvas.drawString(x - align * width, y, text)
    return width


def measure_text_width(text: str, size: float = _DEFAULT_FONT_SIZE, *, bold: bool = False) -> float:
    """Return the width of `text` at font size `size`, in points."""
    return stringWidth(text, _get_font_name(bold), size)


def _get_font_name(bold: bool) -> str:
    return style.BOLD_FONT if bold else style.REGULAR_FONT


def draw_line(
    canvas: Canvas,
    x1: float,
    y1: float,
    x2: float,
    y2: float,
    color: Color = style.GRID_COLOR,
    line_width: float = 0.5,
) -> None:
    """Draw a straight line from (`x1`, `y1`) to (`x2`, `y2`)."""
    draw_polyline(canvas, [(x1, y1), (x2, y2)], color, line_width)


def draw_polyline(
    canvas: Canvas, points: Iterable[tuple[float, float]], color: Color, line_width: float
) -> None:
    """Draw a line through the (x, y) `points`, with a gap wherever y is NaN."""
    path = canvas.beginPath()
    for is_gap, segment in groupby(points, key=lambda point: math.isnan(point[1])):
        if not is_gap:
            first, *rest = segment
            path.moveTo(*first)
            for point in rest or [first]:
                path.lineTo(*point)
    canvas.setStrokeColor(color)
    canvas.setLineWidth(line_width)
    canvas.setLineCap(_ROUND_LINE_STYLE)
    canvas.setLineJoin(_ROUND_LINE_STYLE)
    if path.getCode():
        canvas.drawPath(path)


def draw_dot(canvas: Canvas, x: float, y: float, color: Color = style.ACCENT) -> None:
    """Draw a filled circular marker with a white outline, centered on (`x`, `y`)."""
    canvas.setFillColor(color)
    canvas.setStrokeColor(style.WHITE)
    canvas.setLineWidth(0.8)
    canvas.circle(x, y, 3.4, fill=1)
