"""What trend charts and gauges show, for both the window and the PDF reports to draw.

A renderer adds only colors, fonts and device coordinates. Days are proleptic Gregorian ordinals.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from teqa_gui.domain.trends.milestones import TimeAxis
from teqa_gui.domain.trends.trend import Trend, TrendPoint, TrendSeries
from teqa_gui.formatting import format_short_date
from teqa_gui.measures.measure import Better, Measure
from teqa_gui.measures.values import Result, Voice

GOAL_LABEL = "Goal"
_MAX_VALUE_INTERVALS = 7
_BAND_OVERHANG_FRACTION = 0.03


@dataclass(frozen=True)
class LinearScale:
    """A linear map from values in [`low`, `high`] to coordinates in [`start`, `end`], clamped."""

    low: float
    high: float
    start: float = 0
    end: float = 1

    def __call__(self, value: float) -> float:
        fraction = (value - self.low) / ((self.high - self.low) or 1)
        return self.start + min(max(fraction, 0), 1) * (self.end - self.start)

    def compute_ticks(self, max_intervals: int) -> list[float]:
        """Return ticks spaced by 1, 2 or 5 × 10ⁿ, with at most `max_intervals` intervals."""
        min_step = ((self.high - self.low) or 1) / max_intervals
        decade = 10 ** math.floor(math.log10(min_step))
        step = next(factor * decade for factor in (1, 2, 5, 10) if factor * decade >= min_step)
        first, last = math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9)
        return [index * step for index in range(first, last + 1)]


class Marker(NamedTuple):
    """A marker's legend character, and its vertices in radii with y upward (none for a circle)."""

    glyph: str
    vertices: tuple[tuple[float, float], ...] = ()


_MARKERS = (
    Marker("●"),
    Marker("■", ((-1, -1), (1, -1), (1, 1), (-1, 1))),
    Marker("◆", ((0, -1.4), (1.4, 0), (0, 1.4), (-1.4, 0))),
    Marker("▲", ((-1.3, -1), (1.3, -1), (0, 1.4))),
    Marker("▼", ((-1.3, 1), (1.3, 1), (0, -1.4))),
)
VOICE_MARKERS = dict(zip(Voice, _MARKERS, strict=True))


@dataclass(frozen=True)
class TrendChartSpec:
    """The ranges, ticks, bands and labels of `trend` on `axis`.

    `min_gap` is the least distance between labels, as a fraction of the width of `day_range`.
    """

    trend: Trend
    axis: TimeAxis

    @property
    def day_range(self) -> tuple[float, float]:
        """The first and last day of the plot, with a margin for the outermost labels."""
        first, last = self.axis.first_day, self.axis.last_day
        margin = max(0.14 * (last - first), 1)
        return first - margin, last + margin

    def list_value_ticks(self) -> list[tuple[float, str]]:
        """Return (value, label) pairs within the trend's `value_range`."""
        ticks = LinearScale(*self.trend.value_range).compute_ticks(_MAX_VALUE_INTERVALS)
        return [(tick, f"{tick:g}") for tick in ticks if self.trend.decimals or tick == round(tick)]

    def list_date_ticks(self, min_gap: float) -> list[tuple[int, str]]:
        """Return (day, label) pairs for the visit dates that have room for a label."""
        days = [date.toordinal() for date in self.axis.dates]
        indices = self._select_label_indices(days, min_gap)
        return [(days[index], format_short_date(self.axis.dates[index])) for index in indices]

    def list_bands(self) -> list[tuple[float, float, float, float]]:
        """Return each repeatability band as (first day, last day, low, high)."""
        overhang = _BAND_OVERHANG_FRACTION * (self.day_range[1] - self.day_range[0])
        bands = self.trend.iter_repeatability_bands()
        return [(first - overhang, last + overhang, low, high) for first, last, low, high in bands]

    def list_labeled_points(self, series: TrendSeries, min_gap: float) -> list[TrendPoint]:
        """Return the points of `series` that have room for a label of their value."""
        days = [point.day for point in series.points]
        return [series.points[index] for index in self._select_label_indices(days, min_gap)]

    def should_label_below(self, value: float) -> bool:
        """Return whether the goal line would cross a label above `value`, and one fits below."""
        (low, high), goal = self.trend.value_range, self.trend.goal
        if goal is None or value - low < 0.1 * (high - low):
            return False
        return 0 < goal - value < 0.2 * (high - low)

    def _select_label_indices(self, days: Sequence[int], min_gap: float) -> list[int]:
        """Select the last of the ascending `days`, then greedily from the first."""
        min_days = min_gap * (self.day_range[1] - self.day_range[0])
        selected = [len(days) - 1]
        for index, day in enumerate(days):
            if all(abs(day - days[other]) >= min_days for other in selected):
                selected.append(index)
        return sorted(selected)


@dataclass(frozen=True)
class GaugeSpec:
    """The scale and labels of one result. A label is "" if the result has no such part."""

    measure: Measure
    result: Result

    @property
    def value_range(self) -> tuple[float, float]:
        """The measure's scale, extended to include the value."""
        values = [*self.measure.scale, *([] if self.result.value is None else [self.result.value])]
        return min(values), max(values)

    @property
    def end_labels(self) -> list[str]:
        """The labels of the two ends of `value_range`."""
        return [f"{value:.4g}" for value in self.value_range]

    @property
    def interval_label(self) -> str:
        """E.g. "30 to 52"."""
        return " to ".join(map(self.format_value, self.result.interval or ()))

    @property
    def cutoff_label(self) -> str:
        """E.g. "cut-off 9.33"."""
        return "" if self.result.cutoff is None else f"cut-off {self.result.cutoff:g}"

    def list_captions(self) -> list[str]:
        """Return the interval, the cutoff and the better direction, where there are any."""
        interval = self.interval_label and f"likely {self.interval_label}"
        direction = format_direction(self.measure.better)
        return list(filter(None, (interval, self.cutoff_label, direction)))

    def format_value(self, value: float) -> str:
        """Format `value` without its unit, and with a typographic minus sign."""
        return self.measure.format_value(value).replace("-", "−")


def format_direction(better: Better) -> str:
    """Return e.g. "higher is better", or "" if neither direction is."""
    return "" if better is Better.NEITHER else better.description
