"""Dimensionality reduction and classifiers as in Androutsos (2016, sections 5.3 and 5.4)."""

from itertools import combinations

import numpy as np
from scipy.special import fdtrc
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC

from teqa_gui.learning.feature_selection import select_features_forward
from teqa_gui.measures.custom_models.layers import (
    ColumnSelector,
    KnnClassifier,
    Layer,
    OneVsOneVoter,
    RandomForest,
)
from teqa_gui.measures.features.sequential_model import Array, ClippingScaler, Dense, Tanh

NEIGHBOR_COUNT = 7
TREE_COUNT = 200

_ENTRY_P_VALUE, _REMOVAL_P_VALUE = 0.05, 0.10


def fit_pca(rows: Array) -> tuple[ClippingScaler, Dense]:
    """Fit a whitening PCA that retains components with eigenvalue above 1 (Kaiser's criterion).

    Unit variance matches Androutsos's factor scores. His varimax rotation is omitted, since it
    preserves distances and inner products.
    """
    scaling = ClippingScaler.from_samples(rows)
    pca = PCA(svd_solver="full").fit(scaling(rows))
    eigenvalues = pca.singular_values_**2 / len(rows)
    count = max(1, int(np.sum(eigenvalues > 1)))
    return scaling, Dense(pca.components_[:count].T / np.sqrt(eigenvalues[:count]), np.zeros(count))


def fit_stepwise_selection(rows: Array, ratings: Array) -> tuple[ColumnSelector, ClippingScaler]:
    """Select columns of `rows` by forward entry, then backward removal, using partial F tests."""
    standardized = ClippingScaler.from_samples(rows)(rows)

    def compute_rss(columns: list[int]) -> float:
        design = np.column_stack([np.ones(len(rows)), standardized[:, columns]])
        return float(np.sum((ratings - design @ np.linalg.lstsq(design, ratings)[0]) ** 2))

    def compute_p_value(column: int, columns: list[int]) -> float:
        full_rss, df = compute_rss(columns), len(rows) - len(columns) - 1
        null_rss = compute_rss([other for other in columns if other != column])
        return float(fdtrc(1, df, max(null_rss - full_rss, 0) * df / max(full_rss, 1e-12)))

    order = select_features_forward(rows, ratings, max_features=len(rows) // 3)
    selected = order[:1]
    for column in order[1:]:
        if compute_p_value(column, [*selected, column]) >= _ENTRY_P_VALUE:
            break
        selected.append(column)
    while len(selected) > 1:
        max_p, weakest = max((compute_p_value(column, selected), column) for column in selected)
        if max_p <= _REMOVAL_P_VALUE:
            break
        selected.remove(weakest)
    return ColumnSelector(np.array(selected)), ClippingScaler.from_samples(rows[:, selected])


def fit_knn(rows: Array, levels: Array) -> tuple[Layer, ...]:
    """Fit a k-nearest-neighbor classifier from `rows` (n_takes, n_features) to `levels`."""
    order = np.lexsort(rows.T)  # so that the model file does not reveal the patients' order
    return (KnnClassifier(rows[order], levels[order], np.array(NEIGHBOR_COUNT)),)


def fit_svm(rows: Array, levels: Array) -> tuple[Layer, ...]:
    """Fit an SVM classifier with a sigmoid kernel, C = 1 and gamma = 1 / n_features."""
    gamma, order = 1 / rows.shape[1], np.lexsort(rows.T)
    model = SVC(kernel="sigmoid", gamma=gamma).fit(rows[order], levels[order])
    class_count = len(model.classes_)
    vector_classes = np.repeat(np.arange(class_count), model.n_support_)
    duals = model.dual_coef_
    weights = [
        (vector_classes == first) * duals[second - 1] + (vector_classes == second) * duals[first]
        for first, second in combinations(range(class_count), 2)
    ]
    sign = -1 if class_count == 2 else 1  # scikit-learn negates libsvm's signs if binary
    return (
        Tanh(gamma * model.support_vectors_.T, np.zeros(len(vector_classes))),
        Dense(sign * np.transpose(weights), sign * model.intercept_),
        OneVsOneVoter(model.classes_),
    )


def fit_random_forest(rows: Array, levels: Array) -> tuple[Layer, ...]:
    """Fit a random forest classifier and flatten its trees into one layer."""
    model = RandomForestClassifier(TREE_COUNT, max_features="sqrt", random_state=0).fit(
        rows, levels
    )
    trees = [estimator.tree_ for estimator in model.estimators_]
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    # Nodes are stored in depth-first order, so a node's left child is the next node.
    right = [
        root + np.where(tree.children_right < 0, np.arange(tree.node_count), tree.children_right)
        for root, tree in zip(roots, trees, strict=True)
    ]
    return (
        RandomForest(
            roots,
            np.concatenate([tree.feature.clip(0) for tree in trees]),
            np.concatenate([tree.threshold for tree in trees]),
            np.concatenate(right),
            model.classes_[np.concatenate([tree.value[:, 0].argmax(axis=1) for tree in trees])],
        ),
    )
