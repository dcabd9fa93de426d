"""Fit and evaluate the suppression detector: `python -m models.noise_suppression.recipe`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict

import numpy as np
import soxr
from scipy.special import logit
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from models.corpora import (
    get_corpora_directory,
    list_librispeech_files,
    load_test_speakers,
    load_tuning_speakers,
)
from models.model_card import Table, save_metrics
from models.noise_suppression.dataset import UNPROCESSED_CONDITIONS, iter_cases
from models.noise_suppression.suppressors import HELD_OUT_SUPPRESSORS, TRAINING_SUPPRESSORS, Samples
from teqa_gui.audio.files import read_audio
from teqa_gui.dsp.suppression_features import RATE, compute_suppression_features
from teqa_gui.measures.noise_suppression import WEIGHTS_PATH, SuppressionDetector

_HIDDEN_UNIT_COUNT = 16
_L2_PENALTY = 3
_FALSE_ALARM_RATE = 0.01


def fit_detector(cases: Iterable[tuple[str, Samples]]) -> SuppressionDetector:
    """Fit the weights, and set the threshold on predictions for held-out speakers."""
    conditions, features = zip(
        *((condition, compute_suppression_features(samples)) for condition, samples in cases),
        strict=True,
    )
    is_suppressed = ~np.isin(conditions, UNPROCESSED_CONDITIONS)
    speakers = np.cumsum(np.array(conditions) == conditions[0])
    model = make_pipeline(
        StandardScaler(),
        MLPClassifier(
            (_HIDDEN_UNIT_COUNT,), solver="lbfgs", alpha=_L2_PENALTY, max_iter=100, random_state=0
        ),
    )
    probabilities = cross_val_predict(
        model,
        np.array(features),
        is_suppressed,
        groups=speakers,
        cv=GroupKFold(4),
        method="predict_proba",
    )
    threshold = logit(np.quantile(probabilities[~is_suppressed, 1], 1 - _FALSE_ALARM_RATE))
    scaler, network = model.fit(np.array(features), is_suppressed)
    weights = network.coefs_[0] / scaler.scale_[:, None]
    return SuppressionDetector(
        weights,
        network.intercepts_[0] - scaler.mean_ @ weights,
        network.coefs_[1][:, 0],
        network.intercepts_[1][0] - threshold,
    )


def count_detections(detector: SuppressionDetector, cases: Iterable[tuple[str, Samples]]) -> Table:
    """Return the number of cases and of detections, by condition."""
    decisions = defaultdict(list)
    for condition, samples in cases:
        decisions[condition].append(detector.is_suppressed(samples))
    return {name: {"count": len(row), "detected": sum(row)} for name, row in decisions.items()}


def _iter_other_corpora() -> Iterator[tuple[str, Samples]]:
    studio_paths = sorted(get_corpora_directory().glob("rainbow*/*.flac"))
    for name, paths in ("VCTK", studio_paths), ("LibriSpeech", list_librispeech_files()[1::2]):
        for take in map(read_audio, paths):
            yield name, soxr.resample(take.samples, take.rate, RATE)


def main() -> None:
    """Write weights.npz and metrics.json, and update card.md."""
    tuning_paths = [speaker.speech for speaker in load_tuning_speakers()]
    detector = fit_detector(iter_cases(tuning_paths, TRAINING_SUPPRESSORS, seed=0))
    np.savez(WEIGHTS_PATH, **asdict(detector))
    test_paths = [speaker.speech for speaker in load_test_speakers()[::2]]
    test_cases = iter_cases(test_paths, TRAINING_SUPPRESSORS | HELD_OUT_SUPPRESSORS, seed=1)
    metrics = {
        "pvqd": count_detections(detector, test_cases),
        "other_corpora": count_detections(detector, _iter_other_corpora()),
    }
    save_metrics(WEIGHTS_PATH.parent, metrics)


if __name__ == "__main__":
    main()
