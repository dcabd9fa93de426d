import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression

from teqa_gui.learning.feature_selection import select_features_forward


@given(st.integers(0, 1000))
def test_selection_matches_exhaustive_refitting(seed):
    rng = np.random.default_rng(seed)
    rows = rng.standard_normal((30, 6)) @ rng.standard_normal((6, 6)) * 10.0 ** np.arange(6)
    targets = rng.standard_normal(30)
    expected = []
    for _ in range(4):
        r_squared = {
            column: LinearRegression().fit(design, targets).score(design, targets)
            for column in set(range(6)) - set(expected)
            for design in [(rows / rows.std(axis=0))[:, [*expected, column]]]
        }
        expected.append(max(r_squared, key=r_squared.get))
    assert select_features_forward(rows, targets, max_features=4) == expected


def test_selection_stops_at_zero_residual():
    rows = np.random.default_rng(0).standard_normal((50, 8))
    assert select_features_forward(rows, 3 * rows[:, 5] + rows[:, 2], max_features=8) == [5, 2]


def test_selection_skips_constant_and_collinear_columns():
    first, second, targets = np.random.default_rng(0).standard_normal((3, 50))
    rows = np.column_stack([np.full(50, 0.1), first, second, 2 * first + 1])
    order = select_features_forward(rows, targets, max_features=4)
    assert len(order) == 2 and 2 in order and 0 not in order
