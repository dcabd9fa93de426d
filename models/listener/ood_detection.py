"""Fitting of the connected-speech classifier and the out-of-distribution distance threshold."""

from copy import replace

import numpy as np
from sklearn.covariance import ShrunkCovariance
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from models.listener.dataset import ListenerDataset
from models.listener.feature_layout import FEATURE_COUNT, WHISPER_INDICES, WHISPER_WIDTH
from teqa_gui.measures.listener.head import FloatArray, compute_short_sample_penalty
from teqa_gui.measures.listener.ood_detection import OodDetector

_SPEECH_UNITS = WHISPER_INDICES[:, -1, :WHISPER_WIDTH].ravel()
_VOICE_UNITS = WHISPER_INDICES[0, -1, :WHISPER_WIDTH]
# The target is 1 for speech and 0 otherwise. Unseen kinds of sound score in between.
_SPEECH_THRESHOLD = 0.6
# The threshold is this multiple of the 99th percentile of held-out distances.
_DISTANCE_MARGIN = 1.2


def fit_ood_detector(speech: ListenerDataset, non_speech: ListenerDataset) -> OodDetector:
    """Fit the detector with an infinite distance threshold, for `fit_distance_threshold` to set."""
    rows = np.vstack([speech.features[:, _SPEECH_UNITS], non_speech.features[:, _SPEECH_UNITS]])
    is_speech = np.arange(len(rows)) < len(speech.features)
    scaler = StandardScaler().fit(rows)
    ridge = Ridge(alpha=300).fit(scaler.transform(rows), is_speech)
    weights = np.zeros(FEATURE_COUNT, np.float32)
    weights[_SPEECH_UNITS] = ridge.coef_ / scaler.scale_
    bias = ridge.intercept_ - weights[_SPEECH_UNITS] @ scaler.mean_ - _SPEECH_THRESHOLD

    voice_features = speech.features[:, _VOICE_UNITS]
    sds = voice_features.std(axis=0)
    precision = ShrunkCovariance(shrinkage=0.1).fit(voice_features / sds).precision_
    whitening = (np.linalg.cholesky(precision) / sds[:, None]).astype(np.float16)
    return OodDetector(
        weights, bias, _VOICE_UNITS, voice_features.mean(axis=0), whitening, np.full(2, np.inf)
    )


def fit_distance_threshold(
    detector: OodDetector, distances: FloatArray, seconds: FloatArray
) -> OodDetector:
    """Set the threshold from held-out takes' `distances` and their durations in `seconds`."""
    duration_terms = compute_short_sample_penalty(seconds)
    coefficients = np.polynomial.polynomial.polyfit(duration_terms, distances, 1)
    quantile = np.quantile(distances / (coefficients[0] + coefficients[1] * duration_terms), 0.99)
    return replace(detector, reach=coefficients * quantile * _DISTANCE_MARGIN)
