"""The candidate designs that the card declares, and the rule that selects among them."""

from collections.abc import Mapping
from copy import replace

import numpy as np
import scipy.optimize
from numpy.typing import NDArray

from models.listener import feature_layout as layout
from models.listener.embedder import build_whisper_weighting
from models.listener.head import HYPERPARAMETERS_BY_SCALE, Hyperparameters, Trainer
from models.listener.regression import FloatArray
from models.listener.site_validation import PairedCorpus
from models.model_card import Table
from teqa_gui.measures.listener.embedder import Embedder
from teqa_gui.measures.listener.estimates import load_bundled_component
from teqa_gui.measures.listener.head import average_logits, convert_logits_to_ratings

_MAX_SHIFT_RATIO = 1.1
_SEVERITY = replace(HYPERPARAMETERS_BY_SCALE["severity"], site_bias_variances=(0,))


def evaluate_candidates(
    corpus: PairedCorpus, vowel_embedder: Embedder, bundled_logits: FloatArray
) -> Table:
    """Return the card's table, given the held-out severity logits (n_rated_takes, 1) of S6."""
    speech = _predict_speech_candidates(corpus, load_bundled_component(Embedder))
    speech["S6"] = bundled_logits
    table = _compare_candidates(corpus, speech, bundled_logits)
    selected = next(name for name, row in table.items() if row["selected"])
    vowel = _predict_vowel_candidates(corpus, vowel_embedder, speech[selected])
    return {**table, **_compare_candidates(corpus, vowel, bundled_logits)}


def _predict_speech_candidates(corpus: PairedCorpus, embedder: Embedder) -> dict[str, FloatArray]:
    """Return the held-out severity logits (n_rated_takes, 1) of S1 to S5."""
    indices = np.arange(embedder(corpus.takes.features[0]).size)
    whisper = build_whisper_weighting(len(indices))
    designs = {
        "S1": (whisper, _SEVERITY),
        "S2": ((indices < layout.TEXTURE_INDICES[0]).astype(np.float32), _SEVERITY),
        "S3": (whisper + np.isin(indices, layout.TEXTURE_INDICES), _SEVERITY),
        "S4": (whisper + (indices >= layout.FEATURE_COUNT), _SEVERITY),
        "S5": (whisper, replace(_SEVERITY, site_bias_variances=(0.05, 0.2))),
    }
    return {
        name: corpus.predict_speech_logits(
            Trainer(corpus.takes, embedder, {name: weighting}, {"severity": parameters})
        )
        for name, (weighting, parameters) in designs.items()
    }


def _predict_vowel_candidates(
    corpus: PairedCorpus, embedder: Embedder, speech_logits: FloatArray
) -> dict[str, FloatArray]:
    """Return the held-out severity logits of V1 to V4, given the selected speech head's."""

    def predict_logits(weighting: NDArray[np.float32], parameters: Hyperparameters) -> FloatArray:
        trainer = Trainer(corpus.vowels, embedder, {"": weighting}, {"severity": parameters})
        return average_logits(speech_logits, corpus.predict_vowel_logits(trainer))

    whisper = build_whisper_weighting(len(embedder.centre))
    penalties = tuple(10 * penalty for penalty in _SEVERITY.invariance_penalties)
    base_logits = predict_logits(whisper, _SEVERITY)
    return {
        "V1": base_logits,
        "V2": predict_logits(np.ones_like(whisper), _SEVERITY),
        "V3": _calibrate_by_site(corpus, base_logits),
        "V4": _calibrate_by_site(
            corpus, predict_logits(whisper, replace(_SEVERITY, invariance_penalties=penalties))
        ),
    }


def _calibrate_by_site(corpus: PairedCorpus, logits: FloatArray) -> FloatArray:
    """Return severity's `logits` with a slope and an offset fitted on the other sites."""

    def predict_ratings(values: FloatArray, slope: float, offset: float) -> FloatArray:
        return convert_logits_to_ratings(slope * values + offset)

    calibrated = np.empty_like(logits)
    for test_mask in corpus.folds:
        mask = ~test_mask & corpus.is_original & corpus.has_vowel
        (slope, offset), _ = scipy.optimize.curve_fit(
            predict_ratings, logits[mask, 0], corpus.ratings[mask, 0], (1, 0)
        )
        calibrated[test_mask] = slope * logits[test_mask] + offset
    return calibrated


def _compare_candidates(
    corpus: PairedCorpus, logits: Mapping[str, FloatArray], reference_logits: FloatArray
) -> Table:
    """Return the card's row for each of `logits`. Steadiness is relative to `reference_logits`."""
    squared_errors, shifts = {}, {}
    for name, values in {**logits, "reference": reference_logits}.items():
        estimates = convert_logits_to_ratings(values[:, 0]).clip(0, 100)
        errors = (estimates - corpus.ratings[:, 0])[corpus.is_original & ~np.isnan(estimates)]
        squared_errors[name] = errors**2
        by_condition = corpus.compute_shifts(estimates).values()
        shifts[name] = float(np.mean([np.abs(shift).mean() for shift in by_condition]))
    max_shift = _MAX_SHIFT_RATIO * shifts.pop("reference")
    selected = select_candidate(squared_errors, shifts, max_shift)
    base_errors = squared_errors[next(iter(logits))]
    return {
        name: {
            "rmse": np.sqrt(squared_errors[name].mean()),
            "gain": (base_errors - squared_errors[name]).mean(),
            "gain_error": _compute_standard_error(base_errors - squared_errors[name]),
            "shift": shift,
            "steady": "yes" if shift <= max_shift else "no",
            "selected": "yes" if name == selected else "",
        }
        for name, shift in shifts.items()
    }


def select_candidate(
    squared_errors: Mapping[str, FloatArray], shifts: Mapping[str, float], max_shift: float
) -> str:
    """Return the key of `shifts`, which lists the simplest first, that the card's rule selects."""
    eligible = [name for name, shift in shifts.items() if shift <= max_shift]
    if not eligible:
        return min(shifts, key=shifts.__getitem__)
    gains = {name: squared_errors[eligible[0]] - squared_errors[name] for name in eligible}
    better = [name for name, gain in gains.items() if gain.mean() > _compute_standard_error(gain)]
    return max(better, key=lambda name: gains[name].mean(), default=eligible[0])


def _compute_standard_error(values: FloatArray) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values)))
