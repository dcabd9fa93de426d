import numpy as np
import pytest

from models.listener.regression import RidgeHyperparameters, fit_kernel_ridge
from teqa_gui.measures.listener.head import convert_logits_to_ratings


def test_error_matches_explicit_speaker_and_site_cross_validation():
    rng = np.random.default_rng(0)
    sites = np.repeat(["a", "b", "c", ""], 12)
    units = rng.standard_normal((48, 10)) / 3
    kernel, sample_weights = units @ units.T, np.where(sites == "", 0.05, 1)
    ratings = convert_logits_to_ratings(units.sum(axis=1) / 2 + 0.3 * (sites == "a")) + rng.normal(
        0, 4, 48
    )
    tuning = RidgeHyperparameters(ridge=0.1, site_bias_variance=0.2)

    def compute_held_out_errors(test_mask):
        fit = fit_kernel_ridge(
            kernel[~test_mask][:, ~test_mask],
            ratings[~test_mask],
            sample_weights[~test_mask],
            sites[~test_mask],
            tuning,
        )
        return (
            convert_logits_to_ratings(kernel[test_mask][:, ~test_mask] @ fit.duals + fit.bias)
            - ratings[test_mask]
        )

    groups = [*np.eye(48, dtype=bool)[:36], *(sites == site for site in "abc")]
    refitted = np.mean(
        np.concatenate([compute_held_out_errors(test_mask) for test_mask in groups]) ** 2
    )
    assert fit_kernel_ridge(
        kernel, ratings, sample_weights, sites, tuning
    ).validation_mse == pytest.approx(refitted, rel=0.03)
