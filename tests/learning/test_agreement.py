import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

from teqa_gui.errors import TeqaError
from teqa_gui.learning.agreement import compute_agreement, fit_sigmoid


def make_correlated_pairs(count, correlation=0.7, seed=0):
    x, noise = np.random.default_rng(seed).standard_normal((2, count))
    return x, 50 + 12 * (correlation * x + np.sqrt(1 - correlation**2) * noise)


def get_interval_width(estimate):
    return np.ptp(estimate.interval)


def test_statistics_match_scipy_with_ties():
    x, y = make_correlated_pairs(80)
    x, y = x.round(1), y.round(-1)
    result = compute_agreement(x, y)

    def apply_sigmoid(x, a0, a1, a2):
        return a0 / (1 + np.exp(-(a1 * x - a2)))

    mapped = apply_sigmoid(x, *optimize.curve_fit(apply_sigmoid, x, y, [100, 0.5, 0])[0])
    assert result.pearson.value == pytest.approx(stats.pearsonr(x, y).statistic)
    assert result.spearman.value == pytest.approx(stats.spearmanr(x, y).statistic)
    assert result.sigmoid.value == pytest.approx(stats.pearsonr(mapped, y).statistic, abs=1e-4)
    assert result.rmse.value == pytest.approx(np.sqrt(np.mean((mapped - y) ** 2)), abs=1e-3)
    assert result.unmapped_rmse.value == pytest.approx(np.sqrt(np.mean((x - y) ** 2)))


@pytest.mark.parametrize("statistic_name", ["pearson", "spearman"])
def test_intervals_match_scipy_bootstrap(statistic_name):
    x, y = make_correlated_pairs(150)
    x, y = x.round(), y.round(-1)

    def compute_statistic(x, y, axis):
        if statistic_name == "spearman":
            x, y = stats.rankdata(x, axis=axis), stats.rankdata(y, axis=axis)
        return stats.pearsonr(x, y, axis=axis).statistic

    expected = stats.bootstrap((x, y), compute_statistic, paired=True, method="percentile", rng=1)
    actual = getattr(compute_agreement(x, y), statistic_name)
    assert actual.interval == pytest.approx(tuple(expected.confidence_interval), abs=0.012)


@given(st.floats(0.3, 6), st.sampled_from([-1, 1]), st.floats(-1, 1), st.integers(-4, 4))
def test_sigmoid_is_recovered_at_any_score_scale(steepness, sign, midpoint, decade):
    x = np.linspace(-2, 2, 40)
    y = 90 * special.expit(sign * steepness * (x - midpoint))
    scores = (x + 7) * 10.0**decade
    mapping = fit_sigmoid(scores, y)
    assert mapping(scores) == pytest.approx(y, abs=0.01)
    assert mapping.height == pytest.approx(90, rel=0.01)


def test_negative_ratings_can_be_fitted():
    x = np.linspace(-6, 6, 30)
    assert compute_agreement(x, 6 * special.expit(x) - 3).rmse.value < 0.02


def test_repeating_a_speakers_files_does_not_narrow_the_interval():
    x, y = make_correlated_pairs(30)
    unrepeated = compute_agreement(x, y)
    speakers = np.repeat(np.arange(30), 8).tolist()
    by_speaker = compute_agreement(x.repeat(8), y.repeat(8), speakers)
    by_file = compute_agreement(x.repeat(8), y.repeat(8))
    assert by_speaker.pearson.interval == pytest.approx(unrepeated.pearson.interval)
    assert by_speaker.spearman.interval == pytest.approx(unrepeated.spearman.interval)
    assert get_interval_width(by_file.pearson) < get_interval_width(unrepeated.pearson) / 2


def test_interval_coverage_is_near_nominal():
    panels = [compute_agreement(*make_correlated_pairs(20, seed=seed)) for seed in range(200)]
    for statistic_name, true_value in {"pearson": 0.7, "rmse": 12 * np.sqrt(1 - 0.7**2)}.items():
        intervals = [getattr(panel, statistic_name).interval for panel in panels]
        assert 0.91 <= np.mean([low <= true_value <= high for low, high in intervals]) <= 0.99


def test_missing_scores_drop_only_their_own_pairs():
    x, y = make_correlated_pairs(20)
    names = list("aabbccddeeffgghhiijj")
    with_missing = compute_agreement([np.nan, *x], [50, *y], ["z", *names])
    assert with_missing == compute_agreement(x, y, names)


def test_too_few_speakers_give_values_without_intervals():
    result = compute_agreement(*make_correlated_pairs(12), list("abc") * 4)
    assert result.pearson.value > 0
    assert result.pearson.interval is None


@pytest.mark.parametrize(
    ("scores", "ratings", "cause"),
    [
        ([1, 2, 3, 4, np.nan], [1, 2, 3, 4, 5], "at least 5"),
        ([0.1] * 6, range(6), "same score"),
        (range(6), [3] * 6, "same rating"),
    ],
)
def test_degenerate_input_raises_error_with_cause(scores, ratings, cause):
    with pytest.raises(TeqaError, match=cause):
        compute_agreement(scores, ratings)


@pytest.mark.filterwarnings("error")
@given(st.lists(st.tuples(*[st.sampled_from([-3, 0, 0.1, 1, 1e9])] * 2), max_size=9))
def test_statistics_are_finite_with_ties_and_outliers(pairs):
    result = compute_agreement(*zip(*pairs, *[(0.1, 0.1)] * 4, (1, 0), strict=True))
    for estimate in (result.pearson, result.spearman, result.sigmoid, result.rmse):
        assert np.isfinite([estimate.value, *(estimate.interval or ())]).all()
