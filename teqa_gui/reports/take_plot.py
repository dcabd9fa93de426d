"""Plot of a take: waveform with severity curve, above spectrogram with F0 contour."""

import math
from collections.abc import Iterable

import numpy as np
from PIL import Image
from reportlab.lib.colors import Color
from reportlab.lib.utils import ImageReader

from teqa_gui.audio.recording import Recording
from teqa_gui.domain.entities import StoredAnalysis
from teqa_gui.domain.pitch_contour import compute_pitch_contour, restore_excerpt
from teqa_gui.dsp.spectrogram import (
    DYNAMIC_RANGE_DB,
    WIDE_BAND_SECONDS,
    compute_peak_envelope,
    compute_spectrogram,
)
from teqa_gui.measures.excerpt import Excerpt
from teqa_gui.measures.values import Request
from teqa_gui.reports import style
from teqa_gui.reports.canvas_primitives import (
    FixedHeightFlowable,
    draw_label,
    draw_line,
    draw_polyline,
    measure_text_width,
)
from teqa_gui.reports.chart_spec import LinearScale

MIN_HEIGHT, DEFAULT_HEIGHT, MAX_HEIGHT = 55, 160, 260
_MIN_HEIGHT_WITH_WAVEFORM = 95
_COLUMN_COUNT = 1400
_MAX_FREQUENCY_HZ = 5000
_SIDE_MARGIN, _AXIS_HEIGHT, _CAPTION_HEIGHT = 22, 11, 11


class TakePlot(FixedHeightFlowable):
    """Plots the analyzed span. Retains only plot data, so multi-file reports hold no audio."""

    def __init__(self, recording: Recording, analysis: StoredAnalysis) -> None:
        super().__init__(DEFAULT_HEIGHT)
        self._span = analysis.assessment.span
        excerpt = Excerpt(recording, self._span, Request(analysis.task, analysis.voice))
        _, self._envelope_min, self._envelope_max = compute_peak_envelope(
            excerpt.samples, column_count=_COLUMN_COUNT
        )
        self._spectrogram = _render_spectrogram(excerpt)
        included = restore_excerpt(recording, excerpt.request, analysis.assessment)
        self._pitch_times, self._pitch = _decimate_contour(*compute_pitch_contour(included))
        self._exclusions = [
            (max(segment.start, self._span[0]), min(segment.end, self._span[1]))
            for segment in analysis.assessment.segments
            if segment.is_interruption
        ]
        severity = analysis.assessment.results.get("severity")
        self._severity = severity.curve if severity and severity.value is not None else None

    def draw(self) -> None:
        """Draw the spectrogram, the time axis and, if the height allows, the waveform."""
        to_x = LinearScale(*self._span, _SIDE_MARGIN, self.width - _SIDE_MARGIN)
        spectrogram_top = top = self.height - _CAPTION_HEIGHT - 3
        if self.height >= _MIN_HEIGHT_WITH_WAVEFORM:
            spectrogram_top = _AXIS_HEIGHT + 0.6 * (top - _AXIS_HEIGHT - _CAPTION_HEIGHT)
            self._draw_waveform(to_x, spectrogram_top + _CAPTION_HEIGHT, top)
            self._draw_exclusions(to_x, spectrogram_top + _CAPTION_HEIGHT, top)
        self._draw_spectrogram(to_x, _AXIS_HEIGHT, spectrogram_top)
        self._draw_exclusions(to_x, _AXIS_HEIGHT, spectrogram_top)
        for seconds in to_x.compute_ticks(12):
            draw_line(
                self.canv,
                to_x(seconds),
                _AXIS_HEIGHT,
                to_x(seconds),
                _AXIS_HEIGHT - 2,
                style.MUTED_COLOR,
            )
            draw_label(self.canv, to_x(seconds), 2, f"{seconds:g} s", align=0.5)

    def _draw_exclusions(self, to_x: LinearScale, bottom: float, top: float) -> None:
        canvas = self.canv
        for left, right in (map(to_x, item) for item in self._exclusions if item[0] < item[1]):
            canvas.saveState()
            canvas.setFillColor(style.GRID_COLOR, alpha=0.85)
            canvas.rect(left, bottom, right - left, top - bottom, stroke=0, fill=1)
            canvas.restoreState()
            if right - left > measure_text_width("Excluded", 7):
                draw_label(canvas, (left + right) / 2, top - 9, "Excluded", size=7, align=0.5)

    def _draw_waveform(self, to_x: LinearScale, bottom: float, top: float) -> None:
        canvas = self.canv
        peak = float(max(self._envelope_max.max(), -self._envelope_min.min())) or 1
        to_y = LinearScale(-peak, peak, bottom + 1, top - 1)
        xs = np.linspace(to_x.start, to_x.end, len(self._envelope_min))
        path = canvas.beginPath()
        path.moveTo(to_x.start, to_y(0))
        for x, sample in zip(
            [*xs, *xs[::-1]], [*self._envelope_max, *self._envelope_min[::-1]], strict=True
        ):
            path.lineTo(float(x), to_y(float(sample)))
        color = style.ACCENT_LIGHT if self._severity else style.ACCENT
        canvas.setFillColor(color)
        canvas.setStrokeColor(color)
        canvas.setLineWidth(0.2)
        canvas.drawPath(path, fill=1)
        self._draw_box(to_x, bottom, top, "Waveform")
        if self._severity:
            points = zip(self._severity.times, self._severity.values, strict=True)
            severity_scale = LinearScale(0, 100, bottom, top)
            self._draw_overlay(
                to_x, severity_scale, points, "Estimated severity /100", style.HIGHLIGHT
            )

    def _draw_spectrogram(self, to_x: LinearScale, bottom: float, top: float) -> None:
        image = ImageReader(self._spectrogram)
        self.canv.drawImage(image, to_x.start, bottom, to_x.end - to_x.start, top - bottom)
        self._draw_box(to_x, bottom, top, "Spectrogram, kHz")
        khz_scale = LinearScale(0, _MAX_FREQUENCY_HZ / 1000, bottom, top)
        for khz in khz_scale.compute_ticks(5 if top - bottom > 40 else 3):
            draw_label(self.canv, to_x.start - 3, khz_scale(khz) - 2, f"{khz:g}", align=1)
        if np.isfinite(self._pitch).any():
            ceiling = 100 * math.ceil(1.3 * np.nanpercentile(self._pitch, 98) / 100)
            pitch = np.where(self._pitch <= ceiling, self._pitch, np.nan)
            points = zip(self._pitch_times.tolist(), pitch.tolist(), strict=True)
            self._draw_overlay(
                to_x, LinearScale(0, ceiling, bottom, top), points, "Pitch, Hz", style.ACCENT
            )
        else:
            draw_label(self.canv, to_x.end, top + 3, "No pitch to show", align=1)

    def _draw_box(self, to_x: LinearScale, bottom: float, top: float, caption: str) -> None:
        self.canv.setStrokeColor(style.GRID_COLOR)
        self.canv.setLineWidth(0.5)
        self.canv.rect(to_x.start, bottom, to_x.end - to_x.start, top - bottom)
        draw_label(self.canv, to_x.start, top + 3, caption)

    def _draw_overlay(
        self,
        to_x: LinearScale,
        y_scale: LinearScale,
        points: Iterable[tuple[float, float]],
        caption: str,
        color: Color,
    ) -> None:
        """Draw (seconds, value) `points` as a white-outlined curve, with its axis on the right."""
        canvas = self.canv
        coordinates = [(to_x(seconds), y_scale(value)) for seconds, value in points]
        draw_polyline(canvas, coordinates, style.WHITE, 2.6)
        draw_polyline(canvas, coordinates, color, 1.2)
        left = to_x.end - draw_label(
            canvas, to_x.end, y_scale.end + 3, caption, color=color, align=1
        )
        draw_line(canvas, left - 13, y_scale.end + 5.2, left - 4, y_scale.end + 5.2, color, 1.2)
        for value in y_scale.compute_ticks(4):
            draw_label(canvas, to_x.end + 3, y_scale(value) - 2, f"{value:g}", color=color)


def _render_spectrogram(excerpt: Excerpt) -> Image.Image:
    power_db = compute_spectrogram(
        excerpt.samples,
        excerpt.rate,
        window=WIDE_BAND_SECONDS,
        column_count=_COLUMN_COUNT,
        max_hz=_MAX_FREQUENCY_HZ,
    )
    attenuation = np.clip((power_db.max() - power_db) / DYNAMIC_RANGE_DB, 0, 1)
    return Image.fromarray((255 * attenuation.T[::-1] ** 0.7).astype(np.uint8))


def _decimate_contour(times: np.ndarray, f0: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    stride = 1 + len(f0) // (4 * _COLUMN_COUNT)
    f0 = f0[::stride].copy()
    # A jump of over 0.4 octave is a voice break or a tracking error: leave a gap, not a glide.
    f0[1:][np.abs(np.diff(np.log2(f0))) > 0.4] = np.nan
    return times[::stride], f0
