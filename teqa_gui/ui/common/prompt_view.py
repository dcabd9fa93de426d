"""The patient's view during recording: the prompt in large type and a level meter."""

import math
import time
from bisect import bisect

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QWidget

from teqa_gui.measures.task_registry import Prompt
from teqa_gui.ui.common.audio_controller import AudioController
from teqa_gui.ui.common.plotting import get_small_font
from teqa_gui.ui.common.theme import get_color_scheme
from teqa_gui.ui.common.widgets import create_hbox, create_label, create_vbox, set_style_class

_FLOOR_DB, _OVERLOAD_DB = -60.0, -1.0
_DECAY_DB_PER_SECOND = 40.0
_SEGMENT_COUNT = 24


class LevelMeter(QWidget):
    """A peak meter with a linear decay in dB and an overload warning."""

    def __init__(self) -> None:
        super().__init__(accessibleName="Microphone level")
        self.setFixedWidth(56)
        self.level_db = _FLOOR_DB
        self._updated_at = self._overload_until = 0.0

    def set_peak(self, peak: float) -> None:
        """Update the level from a linear `peak` amplitude, where 1 is full scale."""
        now = time.monotonic()
        decayed = self.level_db - _DECAY_DB_PER_SECOND * (now - self._updated_at)
        self.level_db, self._updated_at = max(20 * math.log10(peak + 1e-9), decayed, _FLOOR_DB), now
        if self.level_db > _OVERLOAD_DB:
            self._overload_until = now + 1.5
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        """Paint the segments and the caption."""
        overload, colors = time.monotonic() < self._overload_until, get_color_scheme()
        count = round(_SEGMENT_COUNT * (1 - self.level_db / _FLOOR_DB))
        step = (self.height() - 22) / _SEGMENT_COUNT
        with QPainter(self) as painter:
            painter.setFont(get_small_font())
            painter.setPen(QColor(colors.warning if overload else colors.muted))
            bottom = Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom
            painter.drawText(self.rect(), bottom, "Too loud" if overload else "Level")
            for segment in range(_SEGMENT_COUNT):
                color = (
                    colors.line
                    if segment >= count
                    else colors.warning
                    if overload
                    else colors.accent
                )
                top = (_SEGMENT_COUNT - 1 - segment) * step
                painter.fillRect(QRectF(16, top, 24, step - 3), QColor(color))


class AutoFitLabel(QWidget):
    """Text at the largest font size that fits, so that the reader never has to scroll."""

    _FLAGS = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextWordWrap

    def __init__(self, max_font_pixels: int) -> None:
        super().__init__()
        self.text, self._font_sizes = "", range(14, max_font_pixels + 1, 2)

    def set_text(self, text: str) -> None:
        """Set the displayed text and the accessible name."""
        self.text = text
        self.setAccessibleName(text)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        """Find the font size by bisection and paint the text."""
        font = self.font()

        def measure_text(size: int) -> QRect:
            font.setPixelSize(size)
            return QFontMetrics(font).boundingRect(self.rect(), self._FLAGS, self.text)

        index = bisect(
            self._font_sizes, 0.92 * self.height(), key=lambda size: measure_text(size).height()
        )
        bounds = measure_text(size := self._font_sizes[max(index - 1, 0)])
        is_single_line = bounds.height() < 2 * size
        with QPainter(self) as painter:
            painter.setFont(font)
            flags = Qt.AlignmentFlag.AlignCenter if is_single_line else self._FLAGS
            painter.drawText(self.rect(), flags, self.text)


class PromptView(QFrame):
    """The task instruction, prompt text, elapsed time and input level."""

    def __init__(self, audio: AudioController, max_font_pixels: int = 54) -> None:
        super().__init__()
        set_style_class(self, "card")
        self._audio = audio
        self._instruction_label, self.clock_label = (
            create_label(style_class="title", wrap=True),
            create_label(style_class="heading"),
        )
        self.prompt_label, self.level_meter = AutoFitLabel(max_font_pixels), LevelMeter()
        text_layout = create_vbox(
            create_hbox((self._instruction_label, 1), self.clock_label), (self.prompt_label, 1)
        )
        self.setLayout(create_hbox((text_layout, 1), self.level_meter, margin=24, spacing=24))
        audio.stream_polled.connect(self._on_audio_tick)
        audio.state_changed.connect(self._on_audio_changed)
        self._on_audio_changed()

    def set_prompt(self, prompt: Prompt) -> None:
        """Display the instruction and text of `prompt`."""
        self._instruction_label.setText(prompt.instruction)
        self.prompt_label.set_text(prompt.text)

    def _on_audio_changed(self) -> None:
        self.clock_label.setText("Starting…" if self._audio.capture else "Not recording")
        set_style_class(self.clock_label, "heading" if self._audio.capture else "muted")
        self.level_meter.level_db = _FLOOR_DB
        self.level_meter.update()

    def _on_audio_tick(self) -> None:
        if (capture := self._audio.capture) and self.isVisible():
            self.level_meter.set_peak(capture.read_peak())
            minutes, seconds = divmod(int(capture.duration), 60)
            self.clock_label.setText(
                f"● {minutes}:{seconds:02}" if capture.duration else "Starting…"
            )
