"""Colors, fonts and paragraph styles of the reports. Color is never the only cue."""

from functools import cache

from reportlab.lib.colors import Color, HexColor
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont

from teqa_gui.assets import RESOURCES

ACCENT = HexColor("#1f6f8b")
ACCENT_LIGHT = HexColor("#9cc3d1")
ACCENT_BACKGROUND = HexColor("#e1eff4")
HIGHLIGHT = HexColor("#b34700")
TEXT_COLOR = HexColor("#1c2529")
MUTED_COLOR = HexColor("#566369")
GRID_COLOR = HexColor("#d5dcdf")
WHITE = HexColor("#ffffff")

REGULAR_FONT, BOLD_FONT = "DejaVuSans", "DejaVuSans-Bold"
FONT_FILES = {name: RESOURCES / "fonts" / f"{name}.ttf" for name in (REGULAR_FONT, BOLD_FONT)}


@cache
def register_fonts() -> frozenset[str]:
    """Register the bundled fonts with reportlab and return the characters that both cover."""
    fonts = [TTFont(name, path) for name, path in FONT_FILES.items()]
    for font in fonts:
        pdfmetrics.registerFont(font)
    pdfmetrics.registerFontFamily(REGULAR_FONT, normal=REGULAR_FONT, bold=BOLD_FONT)
    return frozenset(map(chr, set.intersection(*(set(font.face.charToGlyph) for font in fonts))))


def _create_style(
    size: float, font: str = REGULAR_FONT, color: Color = TEXT_COLOR, **kwargs: object
) -> ParagraphStyle:
    return ParagraphStyle(
        "", fontName=font, fontSize=size, leading=size * 1.32, textColor=color, **kwargs
    )


NAME = _create_style(14, BOLD_FONT)
IDENTITY = _create_style(9)
HEADING = _create_style(9.5, BOLD_FONT, ACCENT)
BODY = _create_style(8)
STRONG = _create_style(8, BOLD_FONT)
SMALL = _create_style(7.5)
WARNING = _create_style(7.5, color=HIGHLIGHT)
CAPTION = _create_style(7, color=MUTED_COLOR)


def build_table_style(**overrides: object) -> list[tuple[object, ...]]:
    """Return table style commands for unpadded, top-aligned cells, updated with `overrides`."""
    register_fonts()
    zero_padding = {f"{side}PADDING": 0 for side in ("LEFT", "RIGHT", "TOP", "BOTTOM")}
    commands = {
        "VALIGN": "TOP",
        "FONTNAME": REGULAR_FONT,
        "LEADING": 1,
        **zero_padding,
        **overrides,
    }
    return [
        (name, (0, 0), (-1, -1), *(value if isinstance(value, tuple) else (value,)))
        for name, value in commands.items()
    ]
