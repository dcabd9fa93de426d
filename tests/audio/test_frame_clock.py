import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teqa_gui.audio.frame_clock import FrameClock

BLOCK_DURATIONS = st.sampled_from([0.003, 0.01, 0.085, 0.125])
DRIFTS = st.floats(-0.003, 0.003)


def simulate_arrivals(duration, block_duration, drift=0.0):
    """Return the arrival times in s of a lossless stream, with scheduling jitter."""
    end_times = np.arange(block_duration, duration, block_duration) * (1 + drift)
    return 1000 + end_times + np.random.default_rng(0).exponential(0.004, len(end_times))


def detect_loss(arrival_times, block_duration):
    clock = FrameClock()
    for arrival_time in np.maximum.accumulate(arrival_times):
        clock.add_block(block_duration, arrival_time)
    return clock.has_lost_frames


@pytest.mark.parametrize("drift", [-0.003, 0.003])
def test_drift_over_thirty_minutes_is_not_loss(drift):
    assert not detect_loss(simulate_arrivals(1800, 0.02, drift), 0.02)


@given(BLOCK_DURATIONS, DRIFTS, st.floats(0, 3), st.floats(0, 1.9))
def test_stall_that_catches_up_is_not_loss(block_duration, drift, start, stall_duration):
    times = simulate_arrivals(6, block_duration, drift)
    times[times > 1000 + start] = times[times > 1000 + start].clip(1000 + start + stall_duration)
    assert not detect_loss(times, block_duration)


def test_pause_after_first_blocks_is_not_loss():
    times = simulate_arrivals(3, 0.01)
    times[3:] += 1.5
    assert not detect_loss(times, 0.01)


@given(BLOCK_DURATIONS, DRIFTS, st.floats(0.3, 3), st.floats(0.05, 1.9))
def test_single_gap_is_loss(block_duration, drift, start, gap_duration):
    times = simulate_arrivals(4, block_duration, drift)
    times[times > 1000 + start] += gap_duration
    assert detect_loss(times, block_duration)


@pytest.mark.parametrize("lost_fraction", [0.02, 0.4])
def test_scattered_dropped_blocks_are_loss(lost_fraction):
    times = simulate_arrivals(10, 0.01)
    assert detect_loss(times[np.random.default_rng(1).random(len(times)) > lost_fraction], 0.01)
