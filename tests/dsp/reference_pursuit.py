"""Textbook time-domain matching pursuit, sharing no code with the product."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

SIZES = (64, 128, 256, 512, 1024, 2048)
MARGIN = 2 * max(SIZES)


def make_gaussian_window(size):
    """Return a unit-energy Gaussian of `2 * size` samples with an SD of `size / 5`."""
    window = np.exp(-0.5 * (np.arange(-size, size) / (size / 5)) ** 2)
    return window / np.linalg.norm(window)


def make_atom(length, size, frame, bin):
    """Return one complex dictionary atom, over `length` samples."""
    offsets = np.arange(length) - frame * size // 4
    envelope = np.exp(-0.5 * (offsets / (size / 5)) ** 2) * make_gaussian_window(size).max()
    return envelope * np.exp(2j * np.pi * bin * offsets / size)


class GaborScale:
    """The best atom in each frame of one size, for a residual that changes in place."""

    def __init__(self, residual, length, size):
        self.size, self.hop, self.window = size, size // 4, make_gaussian_window(size)
        count = length // self.hop + 1
        self.frames = sliding_window_view(residual[MARGIN - size :], 2 * size)[:: self.hop][:count]
        self.best, self.bins = np.zeros(count), np.zeros(count, int)
        self.update_frames(0, length)

    def update_frames(self, first, last):
        """Recompute the best atom of each frame that overlaps samples `first` to `last`."""
        affected = slice(
            max((first - self.size) // self.hop, 0), (last + self.size) // self.hop + 1
        )
        products = np.abs(fft.rfft(self.frames[affected] * self.window)[:, ::2])
        self.best[affected], self.bins[affected] = products.max(axis=1), products.argmax(axis=1)


def compute_reference_residual(signal, atom_count):
    """Return the residual after removing `atom_count` atoms from `signal`."""
    residual = np.pad(signal.astype(np.float64), MARGIN)
    scales = [GaborScale(residual, len(signal), size) for size in SIZES]
    for _ in range(atom_count):
        scale = max(scales, key=lambda scale: scale.best.max())
        frame, size = scale.best.argmax(), scale.size
        phases = 2 * np.pi * scale.bins[frame] * np.arange(-size, size) / size
        first = frame * scale.hop - size
        segment = residual[MARGIN + first :][: 2 * size]
        # About the window's centre the cosine and the sine are orthogonal.
        for wave in scale.window * [np.cos(phases), np.sin(phases)]:
            segment -= wave * (wave @ segment) / max(wave @ wave, 1e-9)
        for other_scale in scales:
            other_scale.update_frames(first, first + 2 * size)
    return residual[MARGIN:-MARGIN]


def compute_residual_db(residual, signal):
    """Return the level of `residual` relative to `signal`, in dB."""
    return 20 * np.log10(np.linalg.norm(residual) / np.linalg.norm(signal))
