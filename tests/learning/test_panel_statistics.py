import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import mixedlm

from teqa_gui.errors import TeqaError
from teqa_gui.learning.anova import _fit_mixed_model, compute_anova, compute_variance_fractions
from teqa_gui.learning.panel_statistics import RatingMatrix, compute_panel_statistics
from teqa_gui.learning.reliability import compute_reliability, fit_variance_components

# Shrout and Fleiss's (1979) example, as the manual of R's psych package gives it.
SHROUT_FLEISS_RATINGS = np.array(
    [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]], float
)
# Five patients on four drugs, as in "How to Perform a Repeated Measures ANOVA in Python".
DRUG_RESPONSES = np.array(
    [[30, 28, 16, 34], [14, 18, 10, 22], [24, 20, 18, 30], [38, 34, 20, 44], [26, 28, 14, 30]],
    float,
)


def to_long_format(table, speakers=False):
    """Convert `table` (n_listeners, n_levels), whose levels are degradations or else `speakers`."""
    listeners, levels = np.nonzero(np.isfinite(table))
    return {
        "listener": listeners,
        "degradation": levels * (not speakers),
        "speaker": levels * speakers,
        "gender": [""] * len(levels),
        "score": table[listeners, levels],
    }


def simulate_ratings(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    true_ratings = 50 + rng.normal(0, 15, (rows, 1)) + rng.normal(0, 6, columns)
    return true_ratings + rng.normal(0, 5, true_ratings.shape), true_ratings, rng


def make_rating_matrix(first, **overrides):
    row_count = len(first)
    defaults = {
        "scale": (0, 100),
        "speakers": range(row_count),
        "genders": [""] * row_count,
        "conditions": ["clean"] * row_count,
        "repeat_ratings": first * np.nan,
        "is_assigned": np.ones(first.shape, bool),
    }
    return RatingMatrix(first_ratings=first, **defaults | overrides)


def test_intraclass_correlations_agree_with_the_published_example():
    result = compute_reliability(SHROUT_FLEISS_RATINGS)
    assert result.single_rater.value == pytest.approx(0.2897638, abs=1e-7)
    assert result.single_rater.interval == pytest.approx((0.0187865, 0.7610844), abs=1e-6)
    assert result.consistency.value == pytest.approx(0.7148407, abs=1e-7)
    assert result.consistency.interval == pytest.approx((0.342, 0.95), abs=0.005)
    assert (result.panel_mean.value, result.panel_mean.interval[0]) == pytest.approx(
        (0.62, 0.071), abs=0.001
    )


def test_anova_agrees_with_the_published_examples():
    result = compute_anova(to_long_format(DRUG_RESPONSES))
    (drug,) = result.effects
    assert not result.is_mixed_model and drug.degrees_of_freedom == (3, 12)
    assert drug.f_statistic == pytest.approx(24.7589, abs=1e-4)
    (target,) = compute_anova(to_long_format(SHROUT_FLEISS_RATINGS.T, speakers=True)).effects
    assert target.degrees_of_freedom == (5, 15) and target.f_statistic == pytest.approx(
        11.0, abs=0.05
    )
    assert target.p_value == pytest.approx(0.00013, abs=5e-6)


def test_mixed_model_matches_anova_for_balanced_design():
    (drug,) = _fit_mixed_model(pd.DataFrame(to_long_format(DRUG_RESPONSES)), ["degradation"])
    assert drug.degrees_of_freedom == (3, 12) and drug.f_statistic == pytest.approx(
        24.7589, rel=0.01
    )


@pytest.mark.parametrize("listeners_differ", [True, False])
def test_unbalanced_design_uses_mixed_model_and_detects_only_true_effects(listeners_differ):
    rng = np.random.default_rng(1)
    listener, speaker = np.indices((8, 10)).reshape(2, -1)
    degradation = (listener + speaker) % 5
    score = 3.0 * degradation + 2 * listener * listeners_differ + rng.normal(0, 1, 80)
    gender = np.where(speaker < 5, "female", "male")
    columns = ("listener", "degradation", "speaker", "gender", "score")
    result = compute_anova(
        dict(zip(columns, (listener, degradation, speaker, gender, score), strict=True))
    )
    p = {effect.factors: effect.p_value for effect in result.effects}
    assert result.is_mixed_model and p["degradation",] < 1e-9
    assert p["speaker",] > 0.05 and p["gender",] > 0.05


def test_variance_components_match_statsmodels_and_impute_missing_ratings():
    table, true_ratings, rng = simulate_ratings(20, 6)
    is_missing = rng.random(table.shape) < 0.25
    components = fit_variance_components(np.where(is_missing, np.nan, table))
    rows, columns = np.nonzero(~is_missing)
    observed = pd.DataFrame({"row": rows, "column": columns, "score": table[~is_missing], "all": 0})
    crossed = {"a": "0 + C(row)", "b": "0 + C(column)"}
    fit = mixedlm("score ~ 1", observed, groups="all", re_formula="0", vc_formula=crossed).fit()
    assert components.variances == pytest.approx((*fit.vcomp, fit.scale), rel=0.01)
    assert (components.fitted_ratings - true_ratings)[is_missing].std() < 4


def test_missing_ratings_do_not_inflate_reliability():
    table, _, rng = simulate_ratings(200, 10)
    sparse = compute_reliability(np.where(rng.random(table.shape) < 0.6, np.nan, table))
    complete = compute_reliability(table)
    assert sparse.single_rater.value == pytest.approx(complete.single_rater.value, abs=0.02)
    assert (
        sparse.panel_mean.value < complete.panel_mean.value and sparse.single_rater.interval is None
    )


def test_missing_rating_of_biased_listener_does_not_shift_mean():
    first = np.array([[10.0, 12, 40], [30, 31, 60], [50, 49, 81], [20, 21, np.nan]])
    opinion = compute_panel_statistics(make_rating_matrix(first), {}).by_recording[3]
    assert opinion.mean.value == pytest.approx(30.5, abs=0.5) and opinion.rating_count == 2


def test_means_have_t_intervals_and_repeats_reveal_inconsistent_listener():
    repeated = SHROUT_FLEISS_RATINGS.copy()
    repeated[:, 3] = SHROUT_FLEISS_RATINGS[::-1, 3]
    result = compute_panel_statistics(
        make_rating_matrix(SHROUT_FLEISS_RATINGS, repeat_ratings=repeated, scale=(0, 20)), {}
    )
    assert result.by_recording[0].mean.interval == pytest.approx((0.968, 11.032), abs=0.001)
    assert (
        result.listeners[0].mean_repeat_difference,
        result.listeners[0].intra_rater_correlation,
    ) == (0, pytest.approx(1))
    assert result.listeners[3].intra_rater_correlation < 0 < result.intra_rater.value < 1


@pytest.mark.parametrize(
    "first",
    [
        np.full((4, 3), 5.0),
        SHROUT_FLEISS_RATINGS[:, :1],
        SHROUT_FLEISS_RATINGS[:1],
        np.tile(SHROUT_FLEISS_RATINGS[:1], (4, 1)),
        SHROUT_FLEISS_RATINGS[:, [0, 0]],
    ],
    ids=["constant", "one listener", "one recording", "identical recordings", "perfect agreement"],
)
def test_degenerate_panels_give_reasons_instead_of_statistics(first):
    result = compute_panel_statistics(make_rating_matrix(first), {})
    assert isinstance(result.anova, str)
    assert isinstance(
        result.inter_rater, str
    ) or result.inter_rater.single_rater.value == pytest.approx(1)


def test_speaker_explains_residual_of_speaker_independent_score():
    degradation, speaker = np.indices((5, 4)).reshape(2, -1)
    noise = np.random.default_rng(0).normal(0, 1, (20, 4))
    first = (10.0 * degradation + 12 * speaker)[:, None] + noise
    panel = make_rating_matrix(
        first, speakers=speaker.tolist(), conditions=list(map(str, degradation))
    )
    decomposition = compute_panel_statistics(
        panel, {"PESQ": (-1.0 * degradation).tolist()}
    ).variance_decompositions["PESQ"]
    assert (
        decomposition.score_fractions == pytest.approx((1, 0), abs=1e-9)
        and decomposition.residual_fractions[1] > 0.8
    )
    assert compute_variance_fractions([1.0] * 20, degradation, speaker) is None
    assert compute_variance_fractions(first[:, 0], speaker, speaker) is None


def test_identical_ratings_give_no_interval():
    result = compute_panel_statistics(make_rating_matrix(np.array([[3.0, 3], [4, 6]])), {})
    assert result.by_recording[0].mean.interval is None and result.by_recording[1].mean.interval


def test_reliability_requires_multiple_listeners():
    with pytest.raises(TeqaError, match="more than one listener"):
        compute_reliability(SHROUT_FLEISS_RATINGS[:, :1])
