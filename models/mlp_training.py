"""The MLP of Ali (2019, chapter 5): 60 selected features, two tanh layers of 15, one output."""

import warnings

from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from teqa_gui.learning.cross_validation import Dataset
from teqa_gui.learning.feature_selection import select_features_forward
from teqa_gui.measures.features.sequential_model import ClippingScaler, Dense, SequentialModel, Tanh

INPUT_COUNT = 60
HIDDEN_LAYER_SIZES = (15, 15)

_MAX_ITERATIONS = 400


def fit_mlp(dataset: Dataset, *, weight_decay: float, seed: int = 0) -> SequentialModel:
    """Fit the MLP by L-BFGS. `weight_decay` is the L2 penalty relative to the squared error."""
    columns = select_features_forward(dataset.rows, dataset.targets, max_features=INPUT_COUNT)
    rows = dataset.rows[:, columns]
    scaling, mean, sd = (
        ClippingScaler.from_samples(rows),
        dataset.targets.mean(),
        dataset.targets.std(),
    )
    network = MLPRegressor(
        hidden_layer_sizes=HIDDEN_LAYER_SIZES,
        activation="tanh",
        solver="lbfgs",
        alpha=weight_decay,
        max_iter=_MAX_ITERATIONS,
        random_state=seed,
    )
    # Early stopping at the iteration limit is intentional.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(scaling(rows), (dataset.targets - mean) / sd)
    *hidden, (weights, biases) = zip(network.coefs_, network.intercepts_, strict=True)
    return SequentialModel(
        tuple(dataset.feature_names[column] for column in columns),
        (scaling, *(Tanh(*layer) for layer in hidden), Dense(sd * weights, sd * biases + mean)),
    )
