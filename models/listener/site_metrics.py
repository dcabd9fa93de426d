"""The leave-one-site-out tables of the listener model's card."""

from collections.abc import Mapping

import numpy as np

from models.listener.intervals import NEW_CLINIC_MARGIN
from models.listener.metrics import compute_agreement
from models.listener.regression import FloatArray
from models.listener.site_dataset import STEADINESS_CONDITIONS
from models.listener.site_validation import PairedCorpus
from models.model_card import Metrics
from teqa_gui.measures.listener.head import SCALES


def compute_site_metrics(corpus: PairedCorpus, estimates: Mapping[str, FloatArray]) -> Metrics:
    """Return the tables for the held-out `estimates`, keyed by "speech" and "speech+vowel"."""
    sites, steadiness = {}, {condition: {} for condition in STEADINESS_CONDITIONS}
    for kind, values in estimates.items():
        mask = corpus.is_original & ~np.isnan(values[:, 0])
        bounds = _predict_intervals(corpus, values, NEW_CLINIC_MARGIN)
        covered = _is_within(corpus.ratings, bounds)
        covered_without_margin = _is_within(corpus.ratings, _predict_intervals(corpus, values, 1))
        for index, scale in enumerate(SCALES):
            sites[f"{scale}/{kind}"] = {
                "label": scale.capitalize(),
                "input": kind.replace("+", " and "),
                "speaker_count": int(mask.sum()),
                **compute_agreement(values[mask, index], corpus.ratings[mask, index]),
                "coverage_without_margin": covered_without_margin[mask, index].mean(),
                "coverage": covered[mask, index].mean(),
                "interval_width": np.diff(bounds[mask, index]).mean(),
            }
    # Both kinds are compared on the same takes.
    for name, kind in (("speech", "speech"), ("vowel", "speech+vowel")):
        severity = np.where(corpus.has_vowel, estimates[kind][:, 0], np.nan)
        for condition, shifts in corpus.compute_shifts(severity).items():
            steadiness[condition] |= {
                "speaker_count": len(shifts),
                f"{name}_absolute_shift": np.abs(shifts).mean(),
                f"{name}_mean_shift": shifts.mean(),
            }
    by_scale = sorted(sites, key=lambda key: SCALES.index(key.partition("/")[0]))
    return {"sites": {key: sites[key] for key in by_scale}, "steadiness": steadiness}


def _predict_intervals(corpus: PairedCorpus, estimates: FloatArray, margin: float) -> FloatArray:
    """Return each take's interval bounds, calibrated on the errors at the other sites."""
    bounds = np.empty((*estimates.shape, 2))
    for test_mask in corpus.folds:
        others = np.where(test_mask[:, None], np.nan, estimates)
        bounds[test_mask] = corpus.fit_intervals(others, margin).predict_intervals(
            estimates[test_mask], corpus.rated.durations[test_mask]
        )
    return bounds


def _is_within(ratings: FloatArray, bounds: FloatArray) -> FloatArray:
    return (bounds[..., 0] <= ratings) & (ratings <= bounds[..., 1])
