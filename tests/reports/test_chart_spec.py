import datetime
import subprocess
import sys
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teqa_gui.domain.trends.milestones import TimeAxis
from teqa_gui.domain.trends.trend import NoVerdictReason, Trend, TrendPoint, TrendSeries
from teqa_gui.measures.catalogue import catalogue
from teqa_gui.measures.measure import Better
from teqa_gui.measures.values import Result, Voice
from teqa_gui.reports.chart_spec import GaugeSpec, TrendChartSpec


def make_spec(day_offsets, scale=(0, 100)):
    dates = [datetime.date(2026, 1, 1) + datetime.timedelta(days) for days in sorted(day_offsets)]
    series = TrendSeries(Voice.TE, "1", None, tuple(TrendPoint(str(day), day, 1) for day in dates))
    trend = Trend("vowel/x", "X", "Vowel", "", Better.LOWER, scale, 0, True, False, (series,))
    return TrendChartSpec(trend, TimeAxis.from_trends([trend], []))


@settings(derandomize=True, deadline=None)
@given(st.sets(st.integers(0, 3000), min_size=1, max_size=40), st.floats(0.02, 0.4))
def test_labels_keep_their_distance_and_include_the_latest_visit(day_offsets, min_gap):
    spec = make_spec(day_offsets)
    (first, last), [series] = spec.day_range, spec.trend.series
    days = [day for day, _ in spec.list_date_ticks(min_gap)]
    assert first < days[0] <= days[-1] == series.points[-1].day < last
    assert all(later - earlier >= min_gap * (last - first) for earlier, later in pairwise(days))
    assert [point.day for point in spec.list_labeled_points(series, min_gap)] == days


def test_integer_scale_has_no_fractional_ticks():
    assert make_spec([0], (0, 3)).list_value_ticks() == [(0, "0"), (1, "1"), (2, "2"), (3, "3")]


def test_comparison_without_a_verdict_has_a_reason_code():
    trend = make_spec([0, 7]).trend
    first, second = (trend.compare_to_baseline(trend.series[0], point) for point in trend.points)
    assert (first.reason, second.reason) == (None, NoVerdictReason.NEEDS_THREE_TAKES)
    assert not second.exceeds_limit


@pytest.mark.parametrize(("value", "expected"), [(None, (0, 100)), (40, (0, 100)), (-5, (-5, 100))])
def test_gauge_range_includes_the_value(value, expected):
    spec = GaugeSpec(catalogue()["severity"], Result(value, interval=(-8, 12), cutoff=9.5))
    assert spec.value_range == expected
    assert spec.list_captions() == ["likely −8 to 12", "cut-off 9.5", "lower is better"]


def test_specification_imports_no_renderer():
    code = "import sys, teqa_gui.reports.chart_spec; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "teqa_gui.reports.chart_spec" in modules
    assert not {"reportlab", "PySide6", "babel"} & set(modules)
