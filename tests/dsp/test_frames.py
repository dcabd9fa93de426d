import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teqa_gui.dsp.frames import find_runs, frame_signal, iter_blocks, merge_runs


@given(st.integers(0, 60), st.integers(1, 20), st.integers(1, 20))
def test_framing_returns_all_complete_frames(count, length, hop):
    signal = np.arange(count)
    expected = [list(range(i, i + length)) for i in range(0, count - length + 1, hop)]
    rows = frame_signal(signal, length=length, hop=hop)
    assert rows.tolist() == expected
    assert rows.shape[1] == length


def test_blocks_partition_rows():
    assert [part.tolist() for part in iter_blocks(np.arange(5), size=2)] == [[0, 1], [2, 3], [4]]


@given(st.lists(st.booleans()))
def test_runs_reconstruct_mask(mask):
    intervals = find_runs(np.array(mask, bool))
    assert [any(a <= i < b for a, b in intervals) for i in range(len(mask))] == mask
    assert (np.diff(intervals.ravel()) > 0).all()


@pytest.mark.parametrize(
    ("gap", "expected"), [(1, [[0, 2], [3, 4], [7, 9]]), (3, [[0, 4], [7, 9]]), (4, [[0, 9]])]
)
def test_only_gaps_below_minimum_are_merged(gap, expected):
    assert merge_runs(np.array([[0, 2], [3, 4], [7, 9]]), min_gap=gap).tolist() == expected
