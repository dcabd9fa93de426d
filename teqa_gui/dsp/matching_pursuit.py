"""Matching pursuit (Mallat and Zhang 1993) over the Gabor dictionary.

Each step takes the atom with the largest inner product and removes the residual's projection on
that atom and its conjugate. The residual is never formed: the inner products are updated from the
atoms' known overlaps, as in Průša, Holighaus and Balazs (2021), ACM Trans. Math. Softw. 47(3).
"""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

from teqa_gui.dsp import gabor

# Neglected overlaps leave errors in the inner products, and selecting atoms of that magnitude would
# diverge. The inner products are recomputed from the true residual well before that point.
_MIN_ENERGY_RATIO = (10 * gabor.MIN_OVERLAP) ** 2
_TILE = 32
_HOPS = gabor.HOPS_PER_SIZE
_MIN_SIZE, _MAX_SIZE = gabor.SIZES[0], gabor.SIZES[-1]
_TWIDDLES = np.exp(2j * np.pi * np.arange(_MAX_SIZE) / _MAX_SIZE).astype(np.complex64)
_CONJUGATE_OVERLAP = gabor.compute_conjugate_overlap(np.arange(_MAX_SIZE // 4 + 1))


@dataclass(frozen=True, eq=False)
class PursuitResult:
    """The selected atoms, in order of selection, and the resulting approximation."""

    indices: NDArray[np.int64]
    """Positions in the dictionary's flat array."""
    weights: NDArray[np.complex64]
    reconstruction: NDArray[np.float32]
    residual_energy: NDArray[np.float64]
    """The energy after 0, 1, 2, ... atoms, shape (atom_count + 1,)."""


def run_matching_pursuit(signal: NDArray[np.floating], *, atom_count: int) -> PursuitResult:
    """Approximate `signal` with `atom_count` atoms. Uses 200 bytes per sample: pass one phrase."""
    indices, weights = np.empty(atom_count, np.int64), np.empty(atom_count, np.complex64)
    energies = np.zeros(atom_count + 1)
    residual, done = signal.astype(np.float32), 0
    while done < atom_count:
        end = done + _run_pass(residual, indices[done:], weights[done:], energies[done:-1])
        residual -= gabor.synthesize_atoms(indices[done:end], weights[done:end], length=len(signal))
        done = end
    # Summed backwards from the true residual, the energy stays accurate however small it gets.
    energies[-1] = np.square(residual, dtype=np.float64).sum()
    reconstruction = (signal - residual).astype(np.float32)
    return PursuitResult(indices, weights, reconstruction, energies[::-1].cumsum()[::-1])


def _run_pass(
    residual: NDArray[np.float32],
    indices: NDArray[np.int64],
    weights: NDArray[np.complex64],
    energies: NDArray[np.float64],
) -> int:
    """Select atoms until the inner products need recomputing. Return the number selected."""
    peak = float(np.abs(residual).max(initial=0)) or 1.0
    coefficients = gabor.compute_coefficients(residual / peak)
    coefficients = np.pad(coefficients, (0, -len(coefficients) % _TILE))
    # A binary tree of upper bounds on the energy in each tile of coefficients. Updates only ever
    # raise a bound; it is tightened when a search arrives there, which few searches do.
    bounds = np.zeros(2 << (len(coefficients) // _TILE).bit_length(), np.float32)
    starts = gabor.get_scale_offsets(len(residual))
    count = _select_atoms(
        coefficients,
        bounds,
        starts,
        gabor.build_overlap_table(),
        indices,
        weights,
        energies,
        _MIN_ENERGY_RATIO,
    )
    weights[:count] *= peak
    energies[:count] *= peak**2
    return count


@njit(nogil=True, cache=True, fastmath=True)
def _select_atoms(
    coefficients: NDArray[np.complex64],
    bounds: NDArray[np.float32],
    starts: NDArray[np.int64],
    overlaps: gabor.AtomInnerProducts,
    indices: NDArray[np.int64],
    weights: NDArray[np.complex64],
    energies: NDArray[np.float64],
    min_energy_ratio: float,
) -> int:
    for tile in range(len(coefficients) // _TILE):
        _update_max(coefficients, bounds, tile)
    leaves, min_energy = len(bounds) // 2, bounds[1] * min_energy_ratio
    for step in range(len(indices)):
        while True:
            node = 1
            while node < leaves:
                node = 2 * node + (bounds[np.uint64(2 * node + 1)] > bounds[np.uint64(2 * node)])
            index = _update_max(coefficients, bounds, node - leaves)
            if bounds[node] >= bounds[1]:
                break
        if bounds[1] < min_energy:
            return step
        scale = 0
        while index >= starts[scale + 1]:
            scale += 1
        size = _MIN_SIZE << scale
        frame, bin = divmod(index - starts[scale], size // 2 + 1)
        product, mirror = coefficients[index], _CONJUGATE_OVERLAP[min(bin, size // 2 - bin)]
        half = complex(
            product.real / (1 + mirror), product.imag / (1 - mirror) if mirror < 1 else 0
        )
        indices[step], weights[step] = index, 2 * half
        energies[step] = 2 * (half.real * product.real + half.imag * product.imag)
        # The conjugate atom overlaps the spectrum across 0 Hz and across the Nyquist frequency.
        for k, weight in ((bin, half), (-bin, half.conjugate()), (size - bin, half.conjugate())):
            _subtract_atom(
                coefficients, bounds, starts, overlaps, scale, frame, k, np.complex64(weight)
            )
    return len(indices)


@njit(nogil=True, cache=True, fastmath=True)
def _subtract_atom(
    coefficients: NDArray[np.complex64],
    bounds: NDArray[np.float32],
    starts: NDArray[np.int64],
    overlaps: gabor.AtomInnerProducts,
    scale: int,
    frame: int,
    bin: int,
    weight: np.complex64,
) -> None:
    """Subtract one weighted complex atom from the coefficients at every scale."""
    first_stencil, first_row, rows, values, max_bins = overlaps
    leaves = np.uint64(len(bounds) // 2)
    phase_per_hop = bin * (_MAX_SIZE >> scale) // _HOPS
    for other in range(len(starts) - 1):
        bins = (_MIN_SIZE << other) // 2 + 1
        base_frame, base_bin = (frame << scale) >> other, (bin << other) >> scale
        if not -max_bins[scale, other] <= base_bin <= bins + max_bins[scale, other]:
            continue
        subgrid_offset = (bin if scale > other else frame) & ((1 << abs(scale - other)) - 1)
        stencil = first_stencil[scale, other] + subgrid_offset
        start, end = starts[other], starts[other + 1]
        # Unsigned indices skip Numba's negative-index check, here and below.
        for row in range(np.uint64(first_row[stencil]), np.uint64(first_row[stencil + 1])):
            target = base_frame + rows[row, 0]
            row_start = start + target * bins
            if not start <= row_start < end:
                continue
            hops = (target << other) - (frame << scale)
            rotated = weight * _TWIDDLES[np.uint64(phase_per_hop * hops & (_MAX_SIZE - 1))]
            first = base_bin + rows[row, 1]
            value_base = rows[row, 3] - first
            for target_bin in range(max(first, 0), min(first + rows[row, 2], bins)):
                index = np.uint64(row_start + target_bin)
                updated = coefficients[index] - rotated * values[np.uint64(value_base + target_bin)]
                coefficients[index] = updated
                energy = updated.real * updated.real + updated.imag * updated.imag
                node = leaves + index // np.uint64(_TILE)
                while energy > bounds[node]:
                    bounds[node] = energy
                    node = max(node >> np.uint64(1), np.uint64(1))


@njit(nogil=True, cache=True, fastmath=True)
def _update_max(coefficients: NDArray[np.complex64], bounds: NDArray[np.float32], tile: int) -> int:
    """Make a tile's bound exact, and return the index of its largest coefficient."""
    # Positive floats sort as their bits do, so one integer maximum finds both energy and index.
    best = np.int64(0)
    for offset in range(_TILE):
        value = coefficients[np.uint64(tile * _TILE + offset)]
        energy = np.float32(value.real * value.real + value.imag * value.imag)
        best = max(best, np.int64(energy.view(np.int32)) * _TILE + (_TILE - 1 - offset))
    node, bound = len(bounds) // 2 + tile, np.int32(best // _TILE).view(np.float32)
    while node:
        bounds[np.uint64(node)] = bound
        bound = max(bound, bounds[np.uint64(node ^ 1)])
        node >>= 1
    return tile * _TILE + _TILE - 1 - int(best % _TILE)
