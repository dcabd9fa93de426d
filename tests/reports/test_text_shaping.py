import os
import subprocess
import sys

import pytest

from teqa_gui.reports.text_shaping import shape_paragraph

pytestmark = pytest.mark.usefixtures("qapp")


def shape_line(text):
    [line] = shape_paragraph(text, size=10, bold=False, width=500)
    return line


def list_outlines(text):
    return [glyph.outline for glyph in sorted(shape_line(text).glyphs, key=lambda glyph: glyph.x)]


def test_arabic_letters_use_contextual_forms():
    assert len({*list_outlines("ممم"), *list_outlines("م")}) == 4


def test_arabic_is_laid_out_right_to_left():
    # Alef and dal never join the next letter, so each has its isolated form.
    assert list_outlines("اد") == list_outlines("د") + list_outlines("ا")


def test_chinese_falls_back_to_a_system_font():
    """Requires a CJK font, such as Debian's fonts-noto-cjk."""
    assert shape_line("王芳").text == "王芳"
    assert all(list_outlines("王芳")) and len(set(list_outlines("王芳"))) == 2


def test_unsupported_characters_are_replaced_by_code_points():
    assert shape_line("a\U0010fffd\x07").text == "a[U+10FFFD][U+0007]"


def test_long_paragraph_wraps_within_width():
    lines = shape_paragraph("الصوت أفضل اليوم " * 20, size=10, bold=False, width=120)
    x_positions = [glyph.x for shaped in lines for glyph in shaped.glyphs if glyph.outline]
    assert len(lines) > 5 and min(x_positions) > -1 and max(x_positions) < 121


def test_shaping_needs_no_display():
    script = """from teqa_gui.reports.text_shaping import shape_paragraph
print(len(shape_paragraph('\\u0645\\u062d', size=9, bold=True, width=99)[0].glyphs))"""
    display_variables = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    environment = {
        name: value for name, value in os.environ.items() if name not in display_variables
    }
    process = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    assert process.returncode == 0 and int(process.stdout) > 0
