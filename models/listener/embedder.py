"""Fitting of the embedder. It uses only unrated voices, so no rated speaker leaks into it."""

from collections.abc import Iterable
from copy import replace

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA

from models.listener.dataset import ListenerDataset
from models.listener.feature_layout import (
    FEATURE_COUNT,
    HARMONIC_INDICES,
    MOONSHINE_INDICES,
    RHYTHM_INDICES,
    TEXTURE_INDICES,
    WHISPER_INDICES,
)
from teqa_gui.measures.listener.embedder import Embedder

# The total variance of each group of units, which sets its influence in ridge regression.
_WHISPER_VARIANCE = 0.6
_GROUP_VARIANCES = (
    (WHISPER_INDICES, _WHISPER_VARIANCE),
    (MOONSHINE_INDICES, 1 - _WHISPER_VARIANCE),
    (HARMONIC_INDICES[0], 0.06),
    (HARMONIC_INDICES[1:], 0.06),
    (RHYTHM_INDICES, 0.03),
)
_AXIS_COUNT, _AXIS_LENGTH = 64, 1.4
_MIN_SD = 1e-6  # some of Moonshine's units are constant


def fit_embedder(voices: ListenerDataset) -> Embedder:
    """Fit the embedder's standardization, group weights and principal axes to `voices`."""
    rows = voices.features
    # Encoder units saturate from 0.5 SD. Texture features stay nearly linear, up to 5 SD.
    saturation_sds = np.where(np.isin(np.arange(FEATURE_COUNT), TEXTURE_INDICES), 5, 0.5).astype(
        np.float32
    )
    weighted = _fit_normalization(rows, saturation_sds, _GROUP_VARIANCES)
    # Moonshine's deeper layers depend on the words spoken, so the PCA excludes Moonshine.
    axes, pca_units = (
        np.zeros((_AXIS_COUNT, FEATURE_COUNT), np.float16),
        np.r_[WHISPER_INDICES.ravel(), TEXTURE_INDICES],
    )
    components = (
        PCA(_AXIS_COUNT, random_state=0)
        .fit(weighted.normalize_features(rows)[:, pca_units])
        .components_
    )
    axes[:, pca_units] = _AXIS_LENGTH * components
    return replace(weighted, axes=axes)


def fit_vowel_embedder(vowels: ListenerDataset) -> Embedder:
    """Fit the standardization and group weights of the pooled states. There are no axes."""
    return _fit_normalization(vowels.features, np.float32(0.5), _GROUP_VARIANCES[:2])


def _fit_normalization(
    rows: NDArray[np.float32],
    saturation_sds: NDArray[np.float32] | np.float32,
    group_variances: Iterable[tuple[NDArray[np.intp], float]],
) -> Embedder:
    zeros = np.zeros(rows.shape[1], np.float32)
    gains = 1 / (saturation_sds * rows.std(axis=0) + _MIN_SD)
    unweighted = Embedder(rows.mean(axis=0), gains, zeros, zeros + 1, np.empty((0, len(zeros))))
    compressed = unweighted.normalize_features(rows)
    weights = 1 / (compressed.std(axis=0) + _MIN_SD)
    for units, variance in group_variances:
        weights[units] *= (variance / units.size) ** 0.5
    return replace(unweighted, offsets=compressed.mean(axis=0), weights=weights)


def build_whisper_weighting(size: int) -> NDArray[np.float32]:
    """Return the weight vector of length `size` that selects Whisper's units, at variance 1."""
    weighting = np.zeros(size, np.float32)
    weighting[WHISPER_INDICES] = _WHISPER_VARIANCE**-0.5
    return weighting


def build_feature_weightings(size: int) -> dict[str, NDArray[np.float32]]:
    """Return named weight vectors of length `size`. Each scale selects one within each fold."""
    layer_count = MOONSHINE_INDICES.shape[1]
    by_depth = {depth: np.ones(size, np.float32) for depth in (0, 1, 3, layer_count)}
    for depth, weighting in by_depth.items():
        weighting[MOONSHINE_INDICES[:, depth:]] = 0
        if depth:
            weighting[MOONSHINE_INDICES[:, :depth]] = (layer_count / depth) ** 0.5
        else:
            weighting[WHISPER_INDICES] = _WHISPER_VARIANCE**-0.5
    encoders_only = (np.arange(size) < TEXTURE_INDICES[0]).astype(np.float32)
    return {f"{depth} of Moonshine's layers": vector for depth, vector in by_depth.items()} | {
        "no texture or products": encoders_only
    }
