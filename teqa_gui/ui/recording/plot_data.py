"""Plot data for a time range of a take, computed off the UI thread at one column per pixel."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.spectrogram import DYNAMIC_RANGE_DB, compute_peak_envelope, compute_spectrogram
from teqa_gui.dsp.vocal_tract import TUBE_COUNT, estimate_tube_areas

# A tube this many times narrower than the widest of its frame is drawn as closed.
_MAX_AREA_RATIO = 300.0
_SILENCE_DB = 35.0


@dataclass(frozen=True)
class Viewport:
    """A time range (s), its width (pixels), and the spectrogram window (s) and limit (Hz)."""

    start: float
    end: float
    column_count: int
    window_seconds: float
    max_hz: float


@dataclass(frozen=True, eq=False)
class PlotData:
    """The waveform envelope, spectrogram and vocal-tract image for one viewport."""

    viewport: Viewport
    waveform_times: NDArray[np.float64]
    waveform: NDArray[np.float32]
    spectrogram: NDArray[np.uint8]
    """Shape (frequencies, columns); 255 is the highest power."""
    tract_image: NDArray[np.uint8]
    """Shape (tubes, columns); 255 is the widest tube and 0 is silence."""


@dataclass(frozen=True, eq=False)
class PlotDataSource:
    """A recording with the values that are computed once for all of its viewports."""

    recording: Recording
    dc_offset: float
    peak: float
    frame_times: NDArray[np.float64]
    areas: NDArray[np.float32]
    """Shape (frames, tubes), as fractions of each frame's widest tube; NaN in silence."""

    @classmethod
    def from_recording(cls, recording: Recording) -> Self:
        """Compute the DC offset, peak amplitude and per-frame tube areas of `recording`."""
        samples = recording.samples
        offset = float(samples.mean())
        peak = max(float(samples.max()) - offset, offset - float(samples.min()), 1e-4)
        times, areas = estimate_tube_areas(samples, recording.rate)
        if len(times):
            areas /= areas.max(axis=1, keepdims=True)
            _, low, high = compute_peak_envelope(samples, column_count=max(1, len(times) // 3))
            ranges = np.interp(
                np.linspace(0, len(low) - 1, len(times)), np.arange(len(low)), high - low
            )
            areas[ranges <= np.percentile(ranges, 95) * 10 ** (-_SILENCE_DB / 20)] = np.nan
        return cls(recording, offset, peak, times, areas)

    def get_areas_at(self, times: NDArray[np.float64]) -> NDArray[np.float32]:
        """Return the tube areas at `times` (s), with shape (times, tubes) and NaN in silence."""
        if not len(self.areas):
            return np.full((len(times), TUBE_COUNT), np.nan, np.float32)
        return self.areas[np.searchsorted(self.frame_times, times).clip(max=len(self.areas) - 1)]

    def compute_plot_data(self, view: Viewport) -> PlotData:
        """Compute the arrays to plot for `view`."""
        rate = self.recording.rate
        samples = self.recording.slice_interval(view.start, view.end).samples
        starts, low, high = compute_peak_envelope(samples, column_count=view.column_count)
        wave = (np.column_stack([low, high]).ravel() - self.dc_offset) / self.peak

        power = compute_spectrogram(
            samples,
            rate,
            window=view.window_seconds,
            column_count=view.column_count,
            max_hz=view.max_hz,
        )
        # Normalize by the peak of the whole take, so that zooming into a pause does not darken it.
        reference_db = 20 * np.log10(self.peak) - 14
        levels = (1 + (power.T - reference_db) / DYNAMIC_RANGE_DB).clip(0, 1) ** 1.4

        areas = self.get_areas_at(np.linspace(view.start, view.end, view.column_count))
        widths = (1 + np.log(areas.T) / np.log(_MAX_AREA_RATIO)).clip(0.03, 1)
        times = np.repeat(view.start + starts / rate, 2)
        return PlotData(view, times, wave, _to_uint8(levels), _to_uint8(np.nan_to_num(widths)))


def _to_uint8(fractions: NDArray[np.floating]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(255 * fractions, dtype=np.uint8)
