import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teqa_gui.formatting import format_count, format_long_date, format_short_date


@settings(derandomize=True, deadline=None)
@given(
    st.dates() | st.datetimes(timezones=st.just(datetime.timezone(datetime.timedelta(hours=11))))
)
def test_dates_match_strftime_in_english(date):
    assert format_long_date(date) == f"{date.day} {date:%B} {date.year}"
    assert format_short_date(date) == f"{date.day} {date:%b} {date.year}"


@pytest.mark.parametrize(
    ("count", "expected"),
    [(0, "0 visits"), (1, "1 visit"), (21, "21 visits"), (1001, "1001 visits")],
)
def test_count_selects_the_plural_form(count, expected):
    assert format_count(count, "visit") == expected
