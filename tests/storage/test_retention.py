import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from teqa_gui.storage.backup_retention import select_retained

END = datetime.datetime(2027, 6, 30, 17, tzinfo=datetime.UTC)
DAY = datetime.timedelta(days=1)


def simulate_backups(new_times, retained=()):
    for time in new_times:
        candidates = [time, *retained]
        selected = select_retained(candidates)
        retained = [candidate for candidate in candidates if candidate in selected]
    return retained


HISTORY = simulate_backups(END - step * DAY / 3 for step in range(2 * 365 * 3, -1, -1))


def test_snapshots_become_sparser_with_age():
    ages_days = [(END - time).days for time in HISTORY]
    assert ages_days[:9] == [0, 0, 0, 1, 2, 3, 4, 5, 6]
    assert len(ages_days) < 26 and 300 < ages_days[-1] < 366


@given(offset_days=st.integers(-10_000, 10_000), wrong_count=st.integers(1, 3))
def test_briefly_wrong_clock_costs_at_most_one_snapshot_per_period(offset_days, wrong_count):
    wrong_times = [END + offset_days * DAY + DAY / 24 * (1 + hour) for hour in range(wrong_count)]
    correct_times = [END + day * DAY for day in range(1, 41)]
    retained = simulate_backups([*wrong_times, *correct_times], HISTORY)
    expected = simulate_backups(correct_times, HISTORY)
    assert retained[:7] == expected[:7]
    assert len(set(expected) - set(retained)) <= 1


@pytest.mark.parametrize("offset_days", [-200, -9000])
def test_clock_that_stays_behind_keeps_both_histories(offset_days):
    wrong_times = [END + (offset_days + day) * DAY + DAY / 24 for day in range(60)]
    retained = simulate_backups(wrong_times, HISTORY)
    assert retained[:7] == wrong_times[::-1][:7]
    assert {time for time in HISTORY if time > END - 100 * DAY} - set(retained) == set(HISTORY[1:3])


def test_clock_that_resets_at_every_start_keeps_the_history_and_a_bounded_count():
    epoch = datetime.datetime(2000, 1, 1, tzinfo=datetime.UTC)
    wrong_times = [
        epoch + datetime.timedelta(hours=hour, seconds=-start_index)
        for start_index in range(200)
        for hour in range(1, 5)
    ]
    retained = simulate_backups(wrong_times, HISTORY)
    assert set(HISTORY[3:]) <= set(retained) and len(retained) < 40
