"""Dispatch from a training method to the estimator that fits a custom model's layers."""

import numpy as np

from teqa_gui.learning.cross_validation import Dataset
from teqa_gui.learning.head_adaptation import adapt_head
from teqa_gui.measures.custom_models.feature_sets import FeatureSet
from teqa_gui.measures.custom_models.layers import ColumnSelector, Layer
from teqa_gui.measures.custom_models.training_config import TrainingConfig, TrainingMethod
from teqa_gui.measures.features.sequential_model import Array, Dense
from teqa_gui.measures.listener.estimates import load_bundled_component
from teqa_gui.measures.listener.head import SCALES, RegressionHead


def fit_layers(config: TrainingConfig, dataset: Dataset) -> tuple[Layer, ...]:
    """Fit layers that predict a rating, or a level if `config.method` is a classifier.

    Feature selection and tuning use only `dataset`. Constant data gives a constant model.
    """
    targets = (
        config.quantize_ratings(dataset.targets) if config.method.is_classifier else dataset.targets
    )
    if not np.ptp(targets) or not np.ptp(dataset.rows, axis=0).any():
        return (
            ColumnSelector(np.zeros(1)),
            Dense(np.zeros((1, 1)), np.median(targets, keepdims=True)),
        )
    if config.method.feature_set is FeatureSet.EMBEDDING:
        head = extract_scale_head(load_bundled_component(RegressionHead), config.reference_scale)
        return adapt_head(dataset, head, config.scale, refit=config.method is TrainingMethod.REFIT)
    if config.method.is_classifier:
        return _fit_classifier(config.method, dataset, targets)
    from teqa_gui.learning.svr import fit_svr  # scikit-learn is loaded only in workers

    model = fit_svr(dataset)
    columns = np.array([dataset.feature_names.index(name) for name in model.feature_names])
    return ColumnSelector(columns), *model.layers


def extract_scale_head(head: RegressionHead, scale: str) -> Dense:
    """Return the part of `head` that outputs the logit of the CAPE-V `scale`."""
    row = [SCALES.index(scale)]
    return Dense(head.weights[row].T.astype(np.float64), head.biases[row].astype(np.float64))


def _fit_classifier(method: TrainingMethod, dataset: Dataset, levels: Array) -> tuple[Layer, ...]:
    from teqa_gui.learning import classifiers

    # Androutsos applies no reduction before a random forest, which selects features itself.
    if method is TrainingMethod.FOREST:
        return classifiers.fit_random_forest(dataset.rows, levels)
    first, second = (
        classifiers.fit_pca(dataset.rows)
        if method in (TrainingMethod.KNN_PCA, TrainingMethod.SVM_PCA)
        else classifiers.fit_stepwise_selection(dataset.rows, dataset.targets)
    )
    uses_svm = method in (TrainingMethod.SVM_PCA, TrainingMethod.SVM_STEPWISE)
    fit_classifier = classifiers.fit_svm if uses_svm else classifiers.fit_knn
    return (first, second, *fit_classifier(second(first(dataset.rows)), levels))
