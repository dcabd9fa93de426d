"""The trend of one measure or rating scale across visits, and the classification of change."""

import datetime
import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, StrEnum

from teqa_gui.domain.display_text import (
    format_difference,
    format_microphone_name,
    format_voice_name,
    format_with_unit,
)
from teqa_gui.domain.trends.repeatability import RepeatabilityLimit, compute_patient_limit
from teqa_gui.measures.measure import Better
from teqa_gui.measures.values import Voice


@dataclass(frozen=True)
class TrendPoint:
    """One visit's value in a trend."""

    visit_id: str
    date: datetime.date
    value: float
    interval: tuple[float, float] | None = None
    has_quality_error: bool = False
    """Whether the recording failed the quality check and the visit has none that passed."""
    rater: str = ""
    take_values: tuple[float, ...] = ()
    """The value of each trial that was pooled into `value`."""
    duration_seconds: float = math.inf
    caveat: str | None = None
    has_unclear_segments: bool = False
    """Whether a pooled take has a segment that awaits the clinician's decision."""
    word_count: int = 0
    """The number of scored words in a take, or 0 if its text was not aligned."""
    is_proportion: bool = False
    """Whether `value` is a percentage of test items, and `interval` its 95% Wilson interval."""
    includes_vowel: bool = False
    """Whether it is a listener estimate that used a vowel. A trend's points all agree on this."""

    @property
    def is_reliable(self) -> bool:
        """Whether the recording passed the quality check and has no unclear segment."""
        return not (self.has_quality_error or self.has_unclear_segments)

    @property
    def day(self) -> int:
        """The date as a proleptic Gregorian ordinal."""
        return self.date.toordinal()


@dataclass(frozen=True)
class TrendSeries:
    """Points that are comparable with each other, oldest first."""

    voice: Voice
    version: str
    microphone: str | None
    """None if the measure is microphone-independent; "" if the microphone is unknown."""
    points: tuple[TrendPoint, ...]
    repeatability_limit: RepeatabilityLimit | None = None
    is_noise_suppressed: bool = False

    @property
    def baseline(self) -> TrendPoint:
        """The first point that passed the quality check, or the first point if none did."""
        return min(self.points, key=lambda point: point.has_quality_error)


class ChangeClass(StrEnum):
    """The direction of a change. NO_CLEAR_CHANGE is one within the repeatability limit."""

    BETTER = "better"
    WORSE = "worse"
    HIGHER = "higher"
    LOWER = "lower"
    NO_CLEAR_CHANGE = "no clear change"


class NoVerdictReason(Enum):
    """Why a change is not classified. Compare the members: the values are display text."""

    POOR_RECORDING = "poor recording"
    UNCLEAR_SEGMENT = "a stretch needs checking"
    UNCLEAR_EARLIER_SEGMENT = "the earlier take needs checking"
    DIFFERENT_RATERS = "different raters"
    REANALYSIS_PENDING = "earlier takes are being analysed again"
    CATEGORICAL = "it is a category"
    UNKNOWN_LIMIT = "chance variation unknown"
    NEEDS_REPEATED_TAKES = "needs repeated takes"
    NEEDS_THREE_TAKES = "needs three takes at a visit"
    VOICE_CHANGED = "voice type changed"
    METHOD_CHANGED = "method changed"
    MICROPHONE_CHANGED = "microphone changed"
    NOISE_SUPPRESSION_CHANGED = "noise suppression changed"

    @property
    def description(self) -> str:
        """E.g. "no verdict: poor recording"."""
        return f"no verdict: {self.value}"


@dataclass(frozen=True)
class BaselineComparison:
    """The comparison of a value with an earlier one."""

    description: str
    """E.g. "12 better than baseline", "no clear change" or "no verdict: poor recording"."""
    baseline: TrendPoint | None = None
    """None if there is no earlier value to compare with."""
    change_text: str = ""
    """The formatted difference, with its sign and unit."""
    limit: float | None = None
    """The half-width of the repeatability band around the baseline, or None if unknown."""
    change_class: ChangeClass | None = None
    reason: NoVerdictReason | None = None
    """Why `change_class` is None. Both are None for the first baseline itself."""

    @property
    def exceeds_limit(self) -> bool:
        """Whether the change is classified, and lies outside the repeatability band."""
        return self.change_class not in (None, ChangeClass.NO_CLEAR_CHANGE)


@dataclass(frozen=True)
class Trend:
    """One chart: a measure on one task, or a rating scale. Its series are not comparable."""

    key: str
    """E.g. "passage/cpps" or "cape_v_style/strain"."""
    name: str
    source: str
    """The label of the task or the title of the form."""
    unit: str
    better: Better
    scale: tuple[float, float]
    decimals: int
    is_primary: bool
    """Whether the trend is displayed by default."""
    is_rating: bool
    series: tuple[TrendSeries, ...]
    is_categorical: bool = False
    goal: float | None = None

    @property
    def source_id(self) -> str:
        """The id of the task or of the form."""
        return self.key.partition("/")[0]

    @property
    def points(self) -> list[TrendPoint]:
        """The points of all series."""
        return [point for series in self.series for point in series.points]

    @property
    def current_series(self) -> TrendSeries:
        """The series that contains the latest visit."""
        return max(self.series, key=lambda series: series.points[-1].date)

    @property
    def value_range(self) -> tuple[float, float]:
        """The (min, max) that a chart must span: the scale, every value and the goal."""
        values = [*self.scale, *(point.value for point in self.points)]
        values += [] if self.goal is None else [self.goal]
        return min(values), max(values)

    def format_value(self, value: float) -> str:
        """Format `value` to `decimals` places, without the unit."""
        return f"{value:z.{self.decimals}f}"

    def format_with_unit(self, value: float) -> str:
        """Format `value` with the unit, e.g. "12.3 dB" or "41/100"."""
        return format_with_unit(self.format_value(value), self.unit)

    def format_limit(self, comparison: BaselineComparison) -> str:
        """Return e.g. "noise ±14" if the limit supports a verdict, or else ""."""
        limit = comparison.change_class and comparison.limit
        return f"noise ±{self.format_value(limit)}" if limit else ""

    def format_series_label(self, series: TrendSeries) -> str:
        """Return the voice type of `series`, with any distinguishing recording conditions."""
        same_voice = [other for other in self.series if other.voice is series.voice]
        parts = [format_voice_name(series.voice)]
        if any(other.version != series.version for other in same_voice):
            parts.append(f"method version {series.version}")
        if len({other.microphone for other in same_voice if other.version == series.version}) > 1:
            parts.append(format_microphone_name(series.microphone or ""))
        if series.is_noise_suppressed:
            parts.append("noise suppression")
        return ", ".join(parts)

    def find_point(self, visit_id: str, voice: Voice) -> tuple[TrendSeries, TrendPoint] | None:
        """Return the series and the point for `visit_id` and `voice`, or None."""
        matching_series = (series for series in self.series if series.voice is voice)
        pairs = ((series, point) for series in matching_series for point in series.points)
        return next((pair for pair in pairs if pair[1].visit_id == visit_id), None)

    def iter_repeatability_bands(self) -> Iterator[tuple[int, int, float, float]]:
        """Yield (first day, last day, low, high) around each series' baseline."""
        for series in self.series:
            baseline, latest = series.baseline, series.points[-1]
            if width := self._compute_limit(series, baseline, latest)[0]:
                yield baseline.day, latest.day, baseline.value - width, baseline.value + width

    def describe_goal_status(self) -> str:
        """Return e.g. "Goal 30/100: reached" by the latest good recording; "" without a goal."""
        if self.goal is None:
            return ""
        series = self.current_series
        latest = max(reversed(series.points), key=lambda point: point.is_reliable)
        if latest.has_unclear_segments:
            return f"Goal {self.format_with_unit(self.goal)}"
        is_increasing = {Better.HIGHER: True, Better.LOWER: False}.get(
            self.better, self.goal >= series.baseline.value
        )
        remaining = (self.goal - round(latest.value, self.decimals)) * (1 if is_increasing else -1)
        remaining_text = f"{format_difference(self.format_value(remaining), self.unit)} to go"
        return (
            f"Goal {self.format_with_unit(self.goal)}: "
            f"{remaining_text if remaining > 0 else 'reached'}"
        )

    def compare_to_baseline(
        self,
        series: TrendSeries,
        point: TrendPoint,
        reference: TrendPoint | None = None,
        reference_name: str = "baseline",
    ) -> BaselineComparison:
        """Compare `point` with `reference`, which defaults to the baseline of `series`."""
        baseline = reference or series.baseline
        if baseline.visit_id == point.visit_id or baseline.date > point.date:
            return self._classify_first_point(series, point)
        # Subtract the rounded values, so that the printed numbers are consistent.
        delta = round(point.value, self.decimals) - round(baseline.value, self.decimals)
        magnitude = format_difference(self.format_value(abs(delta)), self.unit)
        change = ("+" if delta > 0 else "−" if delta else "") + magnitude
        limit, missing_data = self._compute_limit(series, baseline, point)
        if reason := self._get_no_verdict_reason(series, baseline, point) or missing_data:
            return BaselineComparison(reason.description, baseline, change, limit, reason=reason)
        assert limit is not None
        if abs(point.value - baseline.value) <= limit:
            unchanged = ChangeClass.NO_CLEAR_CHANGE
            return BaselineComparison(unchanged.value, baseline, change, limit, unchanged)
        if self.better is Better.NEITHER:
            direction = ChangeClass.HIGHER if delta > 0 else ChangeClass.LOWER
        else:
            has_improved = (delta > 0) == (self.better is Better.HIGHER)
            direction = ChangeClass.BETTER if has_improved else ChangeClass.WORSE
        description = f"{magnitude} {direction} than {reference_name}"
        return BaselineComparison(description, baseline, change, limit, direction)

    def _classify_first_point(self, series: TrendSeries, point: TrendPoint) -> BaselineComparison:
        if point.has_quality_error:
            reason = NoVerdictReason.POOR_RECORDING
            return BaselineComparison(reason.description, reason=reason)
        earlier_series = [other for other in self.series if other.points[0].date < point.date]
        if not earlier_series or series in earlier_series:
            return BaselineComparison("baseline")
        other = max(earlier_series, key=lambda other: other.voice is series.voice)
        reason = classify_series_mismatch(other, series)
        return BaselineComparison(f"new baseline: {reason.value}", reason=reason)

    def _get_no_verdict_reason(
        self, series: TrendSeries, baseline: TrendPoint, point: TrendPoint
    ) -> NoVerdictReason | None:
        if any(
            other.voice is series.voice and other.version != series.version for other in self.series
        ):
            return NoVerdictReason.REANALYSIS_PENDING
        if point.has_quality_error or baseline.has_quality_error:
            return NoVerdictReason.POOR_RECORDING
        if point.has_unclear_segments:
            return NoVerdictReason.UNCLEAR_SEGMENT
        if baseline.has_unclear_segments:
            return NoVerdictReason.UNCLEAR_EARLIER_SEGMENT
        return NoVerdictReason.DIFFERENT_RATERS if point.rater != baseline.rater else None

    def _compute_limit(
        self, series: TrendSeries, baseline: TrendPoint, point: TrendPoint
    ) -> tuple[float | None, NoVerdictReason | None]:
        """Return the half-width and why it cannot support a verdict (None if it can).

        Points later than `point` are ignored, so later visits never change the result.
        """
        if self.is_categorical:
            return None, NoVerdictReason.CATEGORICAL
        if baseline.is_proportion and baseline.interval and point.interval:
            # Newcombe's interval for a difference of proportions, from the two facing bounds.
            low, high = sorted((baseline, point), key=lambda item: item.value)
            assert low.interval and high.interval
            return math.hypot(low.interval[1] - low.value, high.value - high.interval[0]), None
        points_to_date = (
            item for item in series.points if item.date <= point.date and item.is_reliable
        )
        own_limit = compute_patient_limit(
            (item.take_values for item in points_to_date),
            is_standalone=series.repeatability_limit is None,
        )
        seconds = min(baseline.duration_seconds, point.duration_seconds)
        word_count = min(baseline.word_count, point.word_count)
        corpus_limit = (
            series.repeatability_limit.compute_width(baseline.value, seconds, word_count)
            if series.repeatability_limit
            else None
        )
        limits = [width for width in (own_limit, corpus_limit) if width is not None]
        limit = max(*limits, 10.0**-self.decimals) if limits else None
        if own_limit is not None or (corpus_limit is not None and series.voice is Voice.LARYNGEAL):
            return limit, None
        if self.is_rating:
            return limit, NoVerdictReason.UNKNOWN_LIMIT
        if series.repeatability_limit:
            return limit, NoVerdictReason.NEEDS_REPEATED_TAKES
        return limit, NoVerdictReason.NEEDS_THREE_TAKES


def classify_series_mismatch(earlier: TrendSeries, later: TrendSeries) -> NoVerdictReason:
    """Return the reason why two series of one trend are not comparable."""
    if earlier.voice is not later.voice:
        return NoVerdictReason.VOICE_CHANGED
    if earlier.version != later.version:
        return NoVerdictReason.METHOD_CHANGED
    if earlier.is_noise_suppressed != later.is_noise_suppressed:
        return NoVerdictReason.NOISE_SUPPRESSION_CHANGED
    return NoVerdictReason.MICROPHONE_CHANGED
