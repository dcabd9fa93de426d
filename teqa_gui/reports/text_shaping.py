"""Shaping of text that reportlab cannot render, laid out by Qt and returned as glyph outlines.

Qt joins and reorders Arabic, Hebrew and Indic letters, and falls back to system fonts for
characters that DejaVu lacks. Shaping works on any thread and needs no display.
"""

import sys
import unicodedata
from dataclasses import dataclass
from functools import cache
from itertools import islice

from PySide6.QtCore import QLoggingCategory, Qt
from PySide6.QtGui import QFont, QFontDatabase, QRawFont, QTextLayout, QTextLine, QTextOption
from PySide6.QtWidgets import QApplication

from teqa_gui.reports.style import FONT_FILES

# Qt's font sizes are whole pixels, so text is laid out at this size and scaled down.
UNITS_PER_EM = 1000

_outline_cache: dict[tuple[object, ...], str] = {}


@dataclass(frozen=True)
class Glyph:
    """A glyph outline and its position in points."""

    x: float
    y: float
    outline: str
    """PDF path operators, at a font size of UNITS_PER_EM."""


@dataclass(frozen=True)
class ShapedLine:
    """One line of shaped text. Lengths are in points, right and up from the baseline's left end."""

    text: str
    """The characters in visual (left-to-right) order, as PDF readers expect."""
    left: float
    width: float
    glyphs: list[Glyph]


def shape_paragraph(paragraph: str, *, size: float, bold: bool, width: float) -> list[ShapedLine]:
    """Shape and wrap `paragraph` to `width` points. Characters in no font become "[U+XXXX]"."""
    _initialize_qt()
    text = "".join(char if _is_drawable(char) else f"[U+{ord(char):04X}]" for char in paragraph)
    scale = size / UNITS_PER_EM
    layout = _create_layout(text, bold, width / scale)
    lines = [layout.lineAt(index) for index in range(layout.lineCount())]
    # Left-align a single right-to-left line, such as a name, with the surrounding text.
    margin = lines[0].naturalTextRect().left() if len(lines) == 1 else 0
    utf16_text = "".join(char if char <= "\uffff" else "  " for char in text)  # Qt indexes UTF-16
    return [
        ShapedLine(
            _get_visual_order_text(line, utf16_text),
            (line.naturalTextRect().left() - margin) * scale,
            line.naturalTextWidth() * scale,
            _extract_glyphs(line, margin, scale),
        )
        for line in lines
    ]


@cache
def _initialize_qt() -> object:
    # Use QApplication: a process has only one application, and may later open a window.
    # Only Linux can lack a display, and only there does "offscreen" load the system fonts.
    platform = ["-platform", "offscreen"] if sys.platform == "linux" else []
    application = QApplication.instance() or QApplication(["teqa", *platform])
    QLoggingCategory.setFilterRules("qt.text.font.db=false")  # silence font fallback logging
    for path in FONT_FILES.values():
        QFontDatabase.addApplicationFont(str(path))
    return application


def _create_layout(text: str, bold: bool, width: float) -> QTextLayout:
    font = QFont("DejaVu Sans")
    font.setPixelSize(UNITS_PER_EM)
    font.setBold(bold)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    strong_classes = (
        bidi_class
        for bidi_class in map(unicodedata.bidirectional, text)
        if bidi_class in ("L", "R", "AL")
    )
    is_right_to_left = next(strong_classes, "L") != "L"
    option = QTextOption()
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    option.setTextDirection(
        Qt.LayoutDirection.RightToLeft if is_right_to_left else Qt.LayoutDirection.LeftToRight
    )
    if is_right_to_left:
        option.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignAbsolute)
    layout = QTextLayout(text, font)
    layout.setTextOption(option)
    layout.setCacheEnabled(True)
    layout.beginLayout()
    while (line := layout.createLine()).isValid():
        line.setLineWidth(width)
    layout.endLayout()
    return layout


@cache
def _is_drawable(character: str) -> bool:
    category = unicodedata.category(character)
    if category in ("Cc", "Cs"):
        return False
    if category in ("Zs", "Cf") or "VARIATION SELECTOR" in unicodedata.name(character, ""):
        return True  # invisible by design
    # Reject glyph 0 (the missing glyph), unnamed fonts (Qt's box fallback) and
    # color emoji (bitmaps without outlines).
    return any(
        glyph and run.rawFont().familyName() and _get_outline(run.rawFont(), glyph)
        for run in _create_layout(character, False, 10 * UNITS_PER_EM).glyphRuns()
        for glyph in run.glyphIndexes()
    )


def _get_visual_order_text(line: QTextLine, utf16_text: str) -> str:
    def get_sort_key(index: int) -> tuple[float, int]:
        runs = line.glyphRuns(index, 1)
        if not runs:
            return 0, index
        # The letters of a ligature share one position.
        return runs[0].positions()[0].x(), -index if runs[0].isRightToLeft() else index

    indices = range(line.textStart(), line.textStart() + line.textLength())
    return "".join(utf16_text[index] for index in sorted(indices, key=get_sort_key))


def _extract_glyphs(line: QTextLine, margin: float, scale: float) -> list[Glyph]:
    baseline = line.y() + line.ascent()
    return [
        Glyph(
            (position.x() - margin) * scale,
            (baseline - position.y()) * scale,
            _get_outline(font, index),
        )
        for run, font in ((run, run.rawFont()) for run in line.glyphRuns())
        for index, position in zip(run.glyphIndexes(), run.positions(), strict=True)
    ]


def _get_outline(font: QRawFont, glyph_index: int) -> str:
    key = font.familyName(), font.styleName(), font.weight(), glyph_index
    if key not in _outline_cache:
        path = font.pathForGlyph(glyph_index)
        elements = (path.elementAt(index) for index in range(path.elementCount()))
        tokens = []
        for element in elements:
            # A cubic curve spans three elements: this one and the next two.
            points = [element, *(islice(elements, 2) if element.isCurveTo() else ())]
            tokens += [f"{round(point.x)} {round(-point.y)}" for point in points]
            tokens.append("c" if element.isCurveTo() else "m" if element.isMoveTo() else "l")
        _outline_cache[key] = " ".join(tokens)
    return _outline_cache[key]
