"""Forward stepwise selection (Ali 2019, section 4.4)."""

import numpy as np
from numpy.typing import NDArray

# A residual variance below this fraction of the original is rounding error.
_RELATIVE_TOLERANCE = 1e-10


def select_features_forward(
    rows: NDArray[np.float64], targets: NDArray[np.float64], *, max_features: int
) -> list[int]:
    """Return up to `max_features` column indices, each greedily maximizing a linear model's R².

    Selection stops early when R² is 1 or all remaining columns are linearly redundant.
    """
    columns, residual = rows - rows.mean(axis=0), targets - targets.mean()
    column_tolerances = _RELATIVE_TOLERANCE * np.sum(columns**2, axis=0)
    column_tolerances[np.ptp(rows, axis=0) == 0] = np.inf
    residual_tolerance = _RELATIVE_TOLERANCE * (residual @ residual) if np.ptp(targets) else np.inf
    order: list[int] = []
    while len(order) < max_features and residual @ residual > residual_tolerance:
        energies = np.sum(columns**2, axis=0)
        candidates = np.flatnonzero(energies > column_tolerances)
        if not len(candidates):
            break
        best = int(
            candidates[np.argmax((residual @ columns)[candidates] ** 2 / energies[candidates])]
        )
        order.append(best)
        # Project the selected column out of the others, so that each step needs only one product.
        direction = columns[:, best] / np.sqrt(energies[best])
        columns = columns - np.outer(direction, direction @ columns)
        residual = residual - direction * (direction @ residual)
    return order
