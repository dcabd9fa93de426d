"""Estimation of a constant delay between two versions of a signal."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft


def cross_correlate(
    reference: NDArray[np.float32], delayed: NDArray[np.float32], *, max_lag: int
) -> NDArray[np.float32]:
    """Cross-correlate along the last axis, for delays of -`max_lag` to `max_lag` samples."""
    n_fft = fft.next_fast_len(max(reference.shape[-1], delayed.shape[-1]) + max_lag + 1, real=True)
    circular = fft.irfft(fft.rfft(reference, n_fft).conj() * fft.rfft(delayed, n_fft), n_fft)
    return np.concatenate([circular[..., n_fft - max_lag :], circular[..., : max_lag + 1]], axis=-1)


def estimate_delay(reference: NDArray[np.float32], delayed: NDArray[np.float32]) -> int:
    """Return the delay from `reference` in samples (negative for a lead), at either polarity."""
    max_lag = max(len(reference), len(delayed))
    return int(np.abs(cross_correlate(reference, delayed, max_lag=max_lag)).argmax()) - max_lag
