"""A multi-scale dictionary of Gabor atoms.

At each size M, an atom is a unit-energy Gaussian with an SD of M/5 samples, centred on a multiple
of M/4 and modulated from its centre at one of the M/2 + 1 frequencies of an M-point FFT. That SD
samples time and frequency equally finely. A signal's coefficients lie in one flat array: by size,
then frame, then frequency.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from teqa_gui.dsp.frames import frame_signal

SIZES = (64, 128, 256, 512, 1024, 2048)
HOPS_PER_SIZE = 4
_SDS_PER_SIZE = 5
MIN_OVERLAP = 5e-4


class AtomInnerProducts(NamedTuple):
    """The non-negligible inner products of an atom with its neighbors at every size.

    Up to a phase, they depend only on the two sizes and on the atom's offset along the other size's
    coarser axis. Each such case is a stencil, with one row per frame.
    """

    first_stencil: NDArray[np.int64]
    """Stencil offsets, indexed by the atom's scale and the neighbors' scale."""
    first_row: NDArray[np.int64]
    """Row offsets, indexed by stencil, followed by the total row count."""
    rows: NDArray[np.int32]
    """Relative frame, first relative bin, number of bins, and start in `values`."""
    values: NDArray[np.complex64]
    max_bin_offset: NDArray[np.int64]
    """The largest absolute relative bin, indexed by the two scales."""


def _count_frames(length: int) -> NDArray[np.int64]:
    return length * HOPS_PER_SIZE // np.array(SIZES) + 1


def get_scale_offsets(length: int) -> NDArray[np.int64]:
    """Return each size's offset in the flat coefficient array, followed by the array's length."""
    return _to_offsets(_count_frames(length) * (np.array(SIZES) // 2 + 1))


def compute_coefficients(signal: NDArray[np.float32]) -> NDArray[np.complex64]:
    """Return the inner product of the zero-padded signal with every atom, as a flat array."""
    return np.concatenate([compute_stft(signal, size=size).ravel() for size in SIZES])


def synthesize_atoms(
    indices: NDArray[np.int64], weights: NDArray[np.complex64], *, length: int
) -> NDArray[np.float32]:
    """Return `length` samples of the real part of the weighted sum of the atoms at `indices`."""
    offsets = get_scale_offsets(length)
    coefficients = np.zeros(offsets[-1], np.complex64)
    np.add.at(coefficients, indices, weights)
    signal = np.zeros(length, np.float32)
    for size, flat in zip(SIZES, np.split(coefficients, offsets[1:-1]), strict=True):
        stft = flat.reshape(-1, size // 2 + 1)
        stft[:, [0, -1]] *= 2  # the inverse STFT counts the other bins twice, as conjugates
        signal += invert_stft(stft, length=length)
    return signal * (HOPS_PER_SIZE / 2)


def compute_stft(signal: NDArray[np.float32], *, size: int) -> NDArray[np.complex64]:
    """Return the inner products with the atoms of one size, shape (frames, size // 2 + 1)."""
    window = _build_window(size)
    rows = frame_signal(np.pad(signal, size), length=2 * size, hop=size // HOPS_PER_SIZE)
    # Folding the halves together samples the spectrum at `size` points, phased at the centre.
    folded = rows[:, :size] * window[:size]
    folded += rows[:, size:] * window[size:]
    return fft.rfft(folded)


def invert_stft(stft: NDArray[np.complex64], *, length: int) -> NDArray[np.float32]:
    """Invert `compute_stft`, to within 1% except near the signal's ends."""
    size = 2 * (stft.shape[1] - 1)
    hop = size // HOPS_PER_SIZE
    periods = fft.irfft(stft).reshape(-1, HOPS_PER_SIZE, hop)
    total = np.zeros((len(stft) + 2 * HOPS_PER_SIZE, hop), np.float32)
    for part, window in enumerate(_build_window(size).reshape(-1, hop) * hop):
        total[part : part + len(stft)] += periods[:, part % HOPS_PER_SIZE] * window
    return total.ravel()[size : size + length]


def compute_conjugate_overlap(bins: NDArray[np.int64]) -> NDArray[np.float64]:
    """Return an atom's inner product with its conjugate, `bins` bins from DC or Nyquist."""
    return np.exp(-((2 * np.pi * bins / _SDS_PER_SIZE) ** 2))


@cache
def build_overlap_table() -> AtomInnerProducts:
    """Return the cached table of inner products between atoms."""
    stencils = [_build_stencils(size, other_size) for size in SIZES for other_size in SIZES]
    rows = np.concatenate([rows for _, rows, _ in stencils])
    max_bins = [np.abs([rows[:, 1], rows[:, 1] + rows[:, 2]]).max() for _, rows, _ in stencils]
    row_counts = [counts for counts, _, _ in stencils]
    return AtomInnerProducts(
        first_stencil=_to_offsets(np.array([len(c) for c in row_counts]))[:-1].reshape(
            len(SIZES), -1
        ),
        first_row=_to_offsets(np.concatenate(row_counts)),
        rows=np.column_stack([rows, _to_offsets(rows[:, 2])[:-1]]).astype(np.int32),
        values=np.concatenate([values for _, _, values in stencils]).astype(np.complex64),
        max_bin_offset=np.reshape(max_bins, (len(SIZES), -1)),
    )


def _to_offsets(counts: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.r_[0, counts.cumsum()]


def _build_stencils(
    size: int, other_size: int
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.complex128]]:
    """Return row counts per stencil, rows and values, from the closed form for two Gaussians."""
    ratio = max(size, other_size) // min(size, other_size)
    finer_in_time = size > other_size
    coarse, fine = np.arange(-5, 6), np.arange(-5 * ratio, 5 * ratio + 1)
    frame_steps, bin_steps = (fine, coarse) if finer_in_time else (coarse, fine)
    fraction = np.arange(ratio)[:, None, None] / ratio
    delay = (frame_steps[:, None] - fraction * (not finer_in_time)) * other_size / HOPS_PER_SIZE
    detuning = (fraction * finer_in_time - bin_steps) * 2 * np.pi / other_size

    var, other_var = (size / _SDS_PER_SIZE) ** 2, (other_size / _SDS_PER_SIZE) ** 2
    total_var = var + other_var
    magnitude = np.sqrt(2 * np.sqrt(var * other_var) / total_var) * np.exp(
        -(delay**2 + detuning**2 * var * other_var) / (2 * total_var)
    )
    mask = magnitude > MIN_OVERLAP
    values = magnitude[mask] * np.exp(-1j * (detuning * delay * other_var / total_var)[mask])
    row_mask = mask.any(axis=2)
    rows = np.column_stack(
        [
            frame_steps[row_mask.nonzero()[1]],
            bin_steps[mask[row_mask].argmax(axis=1)],
            mask[row_mask].sum(axis=1),
        ]
    )
    return row_mask.sum(axis=1), rows, values


@cache
def _build_window(size: int) -> NDArray[np.float32]:
    """Return a unit-energy Gaussian that spans five SDs on each side of sample `size`."""
    window = np.exp(-0.5 * (np.arange(-size, size) * _SDS_PER_SIZE / size) ** 2)
    return (window / np.linalg.norm(window)).astype(np.float32)
