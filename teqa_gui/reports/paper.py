"""Paper sizes. This module does not import reportlab, so the window can load it at start-up."""

from enum import Enum

PAGE_MARGIN = 38
_POINTS_PER_MM = 72 / 2.54 * 0.1


class PaperSize(Enum):
    """A paper size, as (width, height) in points."""

    A4 = 210 * _POINTS_PER_MM, 297 * _POINTS_PER_MM
    LETTER = 612.0, 792.0

    @property
    def text_width(self) -> float:
        """The width between the margins, in points."""
        return self.value[0] - 2 * PAGE_MARGIN
