"""Viterbi search of a text's CTC graph, with filler states and skip and restart transitions.

Each word has a gap state, a filler state, and then its letters with blanks between them. A last gap
and filler follow the text. Skips and restarts lead from gap to gap. Costs are in nats.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numba import njit
from numpy.typing import NDArray

# Columns of the cost matrix. All higher columns are letters.
BLANK_COLUMN, GAP_COLUMN, FILLER_COLUMN = range(3)

_FILLER_ENTRY_COST = 8.0
_SKIP_COST, _SKIP_COST_PER_STATE = 2.0, 0.7
_RESTART_COST, _RESTART_COST_PER_STATE = 8.0, 0.05
_MAX_JUMP_COST = 60.0

# A block of frames is searched against a window of words, and its path is kept up to the lookahead.
_BLOCK_FRAME_COUNT, _LOOKAHEAD_FRAME_COUNT = 4000, 1000
_WINDOW_STATES_BEHIND, _WINDOW_STATES_AHEAD = 1500, 5000


def build_state_columns(words: Sequence[NDArray[np.intp]]) -> NDArray[np.intp]:
    """Return the cost column of each state of the graph of `words`, each an array of letters."""
    columns = []
    for letters in words:
        states = np.full(2 * len(letters) - 1, BLANK_COLUMN)
        states[::2] = letters
        columns += [GAP_COLUMN, FILLER_COLUMN, *states]
    return np.array([*columns, GAP_COLUMN, FILLER_COLUMN], np.intp)


def find_best_path(
    costs: NDArray[np.float32],
    columns: NDArray[np.intp],
    unreached_cost: float,
    raise_if_cancelled: Callable[[], None],
    *,
    entry_cost: float = np.inf,
) -> NDArray[np.intp]:
    """Return each frame's state on the cheapest path through `costs`, shape (frames, columns).

    `unreached_cost` applies to each state after the path's end, and `entry_cost` to a path that
    begins at a later word. The search is exact up to 4,000 frames and 5,000 states. Beyond that,
    time is linear and working memory is constant.
    """
    gaps = np.flatnonzero(columns == GAP_COLUMN)
    path = np.empty(len(costs), np.intp)
    start = state = 0
    while start < len(costs):
        raise_if_cancelled()
        first = np.searchsorted(gaps, state - _WINDOW_STATES_BEHIND, side="right") - 1
        last = np.searchsorted(gaps, state + _WINDOW_STATES_AHEAD)
        window_gaps = gaps[max(first, 0) : last + 1]
        offset, end = window_gaps[0], min(start + _BLOCK_FRAME_COUNT, len(costs))
        is_last_block = end == len(costs)
        path[start:end] = offset + _search_block(
            costs[start:end],
            columns[offset : window_gaps[-1] + 2],
            window_gaps - offset,
            state - offset,
            np.inf if start else entry_cost,
            unreached_cost if is_last_block else 0.0,
        )
        start = end if is_last_block else end - _LOOKAHEAD_FRAME_COUNT
        state = path[start - 1]
    return path


@njit(nogil=True, cache=True)
def _search_block(
    costs: NDArray[np.float32],
    columns: NDArray[np.intp],
    gaps: NDArray[np.intp],
    initial_state: int,
    entry_cost: float,
    unreached_cost: float,
) -> NDArray[np.intp]:
    sources = np.empty((len(costs), len(columns)), np.int32)
    totals = np.full(len(columns), np.inf)
    totals[gaps] = entry_cost
    totals[initial_state] = 0
    updated = np.empty_like(totals)
    for frame in range(len(costs)):
        for state in range(len(columns)):
            column, source, total = columns[state], state, totals[state]
            step_cost = _FILLER_ENTRY_COST if column == FILLER_COLUMN else 0.0
            can_step = state > 0 and columns[state - 1] != FILLER_COLUMN
            if can_step and totals[state - 1] + step_cost < total:
                source, total = state - 1, totals[state - 1] + step_cost
            if column == GAP_COLUMN and totals[state + 1] < total:
                source, total = state + 1, totals[state + 1]
            # A letter may follow its gap, or a different letter, directly.
            if (
                column > FILLER_COLUMN
                and columns[state - 2] != column
                and totals[state - 2] < total
            ):
                source, total = state - 2, totals[state - 2]
            updated[state], sources[frame, state] = total, source
        _relax_jumps(totals, updated, sources[frame], gaps, _SKIP_COST, _SKIP_COST_PER_STATE)
        _relax_jumps(
            totals, updated, sources[frame], gaps[::-1], _RESTART_COST, _RESTART_COST_PER_STATE
        )
        for state in range(len(columns)):
            totals[state] = updated[state] + costs[frame, columns[state]]
    for state in range(len(columns)):
        totals[state] += min(unreached_cost * (len(columns) - state), _MAX_JUMP_COST)
    path = np.empty(len(costs), np.intp)
    state = int(totals.argmin())
    for frame in range(len(costs) - 1, -1, -1):
        path[frame] = state
        state = sources[frame, state]
    return path


@njit(nogil=True, cache=True)
def _relax_jumps(
    totals: NDArray[np.float64],
    updated: NDArray[np.float64],
    sources: NDArray[np.int32],
    gaps: NDArray[np.intp],
    fixed_cost: float,
    cost_per_state: float,
) -> None:
    """Lower `updated` at each of `gaps` by the best jump from a gap that precedes it in `gaps`."""
    nearest = cheapest = gaps[0]
    for gap in gaps[1:]:
        near_total = totals[nearest] + cost_per_state * abs(gap - nearest)
        if near_total + fixed_cost < updated[gap]:
            updated[gap], sources[gap] = near_total + fixed_cost, nearest
        if totals[cheapest] + _MAX_JUMP_COST < updated[gap]:
            updated[gap], sources[gap] = totals[cheapest] + _MAX_JUMP_COST, cheapest
        if totals[gap] <= near_total:
            nearest = gap
        if totals[gap] <= totals[cheapest]:
            cheapest = gap
