"""Paragraphs of user-entered text in any script, never interpreted as markup."""

import re
import unicodedata
from functools import cache
from xml.sax.saxutils import escape

from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import Flowable, Paragraph, Spacer

from teqa_gui.reports.style import BODY, BOLD_FONT, FONT_FILES, REGULAR_FONT, register_fonts

_INVISIBLE_RENDER_MODE = 3


def build_paragraphs(
    content: str, style: ParagraphStyle = BODY, *, label: str = ""
) -> list[Flowable]:
    """Return one flowable per line of `content`. A bold `label` precedes the first line."""
    register_fonts()
    first, *rest = unicodedata.normalize("NFC", content).expandtabs(4).splitlines() or [""]
    if label and _is_simple_text(label + first):
        leading = [Paragraph(f"<b>{escape(label)}</b> {_escape_markup(first)}", style)]
    elif label:
        leading = [*build_paragraphs("", style, label=label), _build_paragraph(first, style)]
    else:
        leading = [_build_paragraph(first, style)]
    return [*leading, *(_build_paragraph(line, style) for line in rest)]


def collapse_whitespace(content: str) -> str:
    """Strip `content` and replace each run of whitespace, including newlines, with one space."""
    return " ".join(content.split())


def _build_paragraph(line: str, style: ParagraphStyle) -> Flowable:
    if not line.strip():
        return Spacer(0, style.leading)
    return (
        Paragraph(_escape_markup(line), style)
        if _is_simple_text(line)
        else _ShapedParagraph(line, style)
    )


def _escape_markup(line: str) -> str:
    return re.sub(r"^ | (?= )", "&nbsp;", escape(line))


def _is_simple_text(line: str) -> bool:
    """Return whether `line` renders correctly glyph by glyph, left to right, without shaping."""
    return all(
        character in register_fonts()
        and character <= "\uffff"
        and unicodedata.category(character)[0] not in "CM"
        and unicodedata.bidirectional(character) not in ("R", "AL", "AN")
        for character in set(line)
    )


@cache
def _get_text_layer_font() -> TTFont:
    """Return a font that maps every BMP code point, since reportlab drops unmapped characters."""
    font = TTFont("Unseen", FONT_FILES[REGULAR_FONT])
    face, codes = font.face, range(0x10000)
    face.name = b"Unseen"
    face.charToGlyph = dict.fromkeys(codes, face.charToGlyph[ord("_")])
    face.charWidths = dict.fromkeys(codes, face.charWidths[ord("_")])
    pdfmetrics.registerFont(font)
    return font


class _ShapedParagraph(Flowable):
    def __init__(self, paragraph: str, style: ParagraphStyle, lines: list | None = None) -> None:
        super().__init__()
        self.width = 0.0
        self._paragraph, self._style, self._lines = paragraph, style, lines or []

    def wrap(self, width: float, _: float) -> tuple[float, float]:
        from teqa_gui.reports.text_shaping import (
            shape_paragraph,  # deferred: most reports need no Qt
        )

        style = self._style
        if self._paragraph and width != self.width:
            bold = style.fontName == BOLD_FONT
            self._lines = shape_paragraph(
                self._paragraph, size=style.fontSize, bold=bold, width=width
            )
        self.width, self.height = width, len(self._lines) * style.leading
        return self.width, self.height

    def split(self, width: float, height: float) -> list[Flowable]:
        self.wrap(width, height)
        line_count = int(height / self._style.leading)
        parts = (self._lines[:line_count], self._lines[line_count:]) if line_count > 0 else ()
        return [_ShapedParagraph("", self._style, part) for part in parts if part]

    def draw(self) -> None:
        from teqa_gui.reports.text_shaping import UNITS_PER_EM

        canvas, style = self.canv, self._style
        scale = style.fontSize / UNITS_PER_EM
        canvas.setFillColor(style.textColor)
        canvas.translate(0, self.height - style.fontSize)
        for line in self._lines:
            for glyph in line.glyphs:
                if glyph.outline:
                    transform = f"{scale:.5f} 0 0 {scale:.5f} {glyph.x:.2f} {glyph.y:.2f} cm"
                    canvas.addLiteral(f"q {transform} {glyph.outline} f Q")
            # Outlines cannot be searched or copied, so overlay an invisible text layer.
            text_object, font = canvas.beginText(line.left, 0), _get_text_layer_font()
            text_object.setFont(font.fontName, style.fontSize)
            text_object.setTextRenderMode(_INVISIBLE_RENDER_MODE)
            text_object.setHorizScale(
                100 * line.width / font.stringWidth(line.text, style.fontSize)
            )
            text_object.textOut(line.text)
            canvas.saveState()
            canvas.drawText(text_object)
            canvas.restoreState()
            canvas.translate(0, -style.leading)
