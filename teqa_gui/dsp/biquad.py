"""A second-order IIR filter that releases the GIL and avoids importing scipy.signal."""

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray


class Biquad:
    """A stateful filter for consecutive blocks of shape (samples,) or (samples, `channels`)."""

    def __init__(self, numerator: ArrayLike, denominator: ArrayLike, *, channels: int = 1) -> None:
        coefficients = np.array([numerator, denominator], np.float64)
        self._coefficients = coefficients / coefficients[1, 0]
        self._state = np.zeros((2, channels))

    def __call__(self, block: NDArray[np.floating]) -> NDArray[np.float32]:
        columns = np.array(block, np.float32, order="C").reshape(-1, self._state.shape[1])
        _filter_in_place(columns, self._coefficients, self._state[0], self._state[1])
        return columns.reshape(block.shape)


@njit(nogil=True, cache=True, fastmath=True)
def _filter_in_place(
    columns: NDArray[np.float32],
    coefficients: NDArray[np.float64],
    state1: NDArray[np.float64],
    state2: NDArray[np.float64],
) -> None:
    b0, b1, b2 = coefficients[0, 0], coefficients[0, 1], coefficients[0, 2]
    a1, a2 = coefficients[1, 1], coefficients[1, 2]
    for n in range(columns.shape[0]):
        for channel in range(columns.shape[1]):
            # The offset keeps silence from decaying into denormal numbers, which are slow.
            sample = columns[n, channel] + 1e-20
            filtered = b0 * sample + state1[channel]
            state1[channel] = b1 * sample - a1 * filtered + state2[channel]
            state2[channel] = b2 * sample - a2 * filtered
            columns[n, channel] = filtered
