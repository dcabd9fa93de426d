import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from teqa_gui.learning import classifiers
from teqa_gui.measures.custom_models.layers import KnnClassifier, run_layers


def make_clusters(levels, seed):
    rng = np.random.default_rng(seed)
    labels = rng.choice(levels, 150).astype(float)
    return rng.normal(size=(150, 5)) + 0.6 * (labels[:, None] - np.mean(levels)), labels


@pytest.mark.parametrize("levels", [(0, 3), (0, 1, 2, 3), (0, 2, 3, 5, 7)])
def test_svm_layers_match_libsvm(levels):
    (rows, labels), (test_rows, _) = make_clusters(levels, 0), make_clusters(levels, 1)
    order = np.lexsort(rows.T)
    expected = (
        SVC(kernel="sigmoid", gamma="auto").fit(rows[order], labels[order]).predict(test_rows)
    )
    assert np.array_equal(run_layers(classifiers.fit_svm(rows, labels), test_rows), expected)


def test_forest_layer_matches_scikit_learn():
    (rows, labels), (test_rows, _) = make_clusters((0, 2, 3), 0), make_clusters((0, 2, 3), 1)
    expected = (
        RandomForestClassifier(classifiers.TREE_COUNT, random_state=0)
        .fit(rows, labels)
        .predict(test_rows)
    )
    assert np.array_equal(
        run_layers(classifiers.fit_random_forest(rows, labels), test_rows), expected
    )


def test_knn_layer_matches_scikit_learn():
    (rows, labels), (test_rows, _) = make_clusters((1, 2), 0), make_clusters((1, 2), 1)
    expected = KNeighborsClassifier(7).fit(rows, labels).predict(test_rows)
    assert np.array_equal(run_layers(classifiers.fit_knn(rows, labels), test_rows), expected)


def test_knn_breaks_tie_by_nearest_neighbor():
    layer = KnnClassifier(np.array([[0.0], [1.0]]), np.array([0.0, 3.0]), np.array(2))
    assert run_layers([layer], np.array([[0.4], [0.6]])).tolist() == [0, 3]


def test_kaiser_criterion_retains_one_component_per_latent_factor():
    rng = np.random.default_rng(0)
    rows = np.repeat(rng.normal(size=(200, 3)), 5, axis=1) + rng.normal(0, 0.3, (200, 15))
    rows *= np.geomspace(0.001, 1000, 15)
    scaling, rotation = classifiers.fit_pca(rows)
    assert np.cov(rotation(scaling(rows)).T, ddof=0) == pytest.approx(np.eye(3))


def test_stepwise_drops_a_column_that_later_ones_explain():
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(200, 6))
    rows[:, 0] = rows[:, 1] + rows[:, 2] + rng.normal(0, 0.5, 200)  # enters first
    ratings = rows[:, 1] + rows[:, 2] + rng.normal(0, 0.1, 200)
    assert sorted(classifiers.fit_stepwise_selection(rows, ratings)[0].kept) == [1, 2]
