"""A time-varying vocal tract, as a full-band lattice filter and its exact inverse."""

from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from teqa_gui.dsp.degrade import Samples
from teqa_gui.dsp.frames import frame_signal, iter_blocks
from teqa_gui.dsp.linear_prediction import solve_levinson

HOP_SECONDS = 0.005

# Reflection coefficients are interpolated linearly between fits.
_HOPS_PER_FIT = 2
_WINDOW_SECONDS = 0.03
# Spectral smoothing keeps the poles from fitting individual harmonics of a high-pitched voice.
_LAG_WINDOW_HZ = 45


@dataclass(frozen=True, eq=False)
class LatticeFilter:
    """Reflection coefficients over time, with the frame grid on which the simulator works."""

    reflections: NDArray[np.float64]
    rate: int
    length: int

    @classmethod
    def from_speech(cls, speech: Samples, rate: int) -> LatticeFilter:
        """Fit the filter to `speech` by linear prediction, every 10 ms."""
        size, order = round(_WINDOW_SECONDS * rate), rate // 1000 + 4
        step = _HOPS_PER_FIT * HOP_SECONDS * rate
        starts = np.rint(np.arange(len(speech) // step + 2) * step).astype(np.intp)
        all_frames = frame_signal(np.pad(speech, (size // 2, 2 * size)), length=size, hop=1)
        window = np.hanning(size)
        lag_window = np.exp(-0.5 * (2 * np.pi * _LAG_WINDOW_HZ * np.arange(order + 1) / rate) ** 2)
        n_fft = fft.next_fast_len(size + order, real=True)
        reflections = []
        for block in iter_blocks(starts):
            spectra = fft.rfft(all_frames[block] * window, n_fft)
            lags = fft.irfft(spectra.real**2 + spectra.imag**2, n_fft)[:, : order + 1]
            reflections.append(solve_levinson(lags * lag_window).reflections)
        return cls(np.ascontiguousarray(np.concatenate(reflections)), rate, len(speech))

    @property
    def times(self) -> NDArray[np.float64]:
        """The frame centers in s."""
        return np.arange(self.length // (HOP_SECONDS * self.rate) + 2) * HOP_SECONDS

    def extract_source(self, speech: Samples) -> Samples:
        """Inverse-filter `speech`. This is the exact inverse of `synthesize_speech`."""
        return self._apply_filter(speech, inverse=True)

    def synthesize_speech(self, source: Samples) -> Samples:
        """Apply the all-pole filter to `source`."""
        return self._apply_filter(source, inverse=False)

    def upsample_track(self, track: NDArray[np.floating]) -> Samples:
        """Interpolate a per-frame track linearly to one value per sample."""
        return np.interp(np.arange(self.length), self.times * self.rate, track).astype(np.float32)

    def compute_local_mean(self, values: Samples, *, seconds: float) -> NDArray[np.float64]:
        """Average the per-sample `values` in a Hann window of `seconds` at each frame."""
        starts = np.clip((self.times - HOP_SECONDS / 2) * self.rate, 0, self.length - 1)
        edges = starts.astype(np.intp)
        counts = np.maximum(np.diff(edges, append=self.length), 1)
        means = np.add.reduceat(values, edges).astype(np.float64) / counts
        window = np.hanning(round(seconds / HOP_SECONDS) // 2 * 2 + 3)
        return ndimage.convolve1d(means, window / window.sum())

    def compute_local_rms(self, samples: Samples, *, seconds: float) -> NDArray[np.float64]:
        """Return the RMS in a Hann window of `seconds` at each frame."""
        return np.sqrt(self.compute_local_mean(samples**2, seconds=seconds))

    def _apply_filter(self, samples: Samples, *, inverse: bool) -> Samples:
        return _filter_lattice(
            samples, self.reflections, _HOPS_PER_FIT * HOP_SECONDS * self.rate, inverse
        )


@numba.njit(nogil=True, cache=True, fastmath=True)
def _filter_lattice(
    samples: Samples, reflections: NDArray[np.float64], step: float, inverse: bool
) -> Samples:
    order = reflections.shape[1]
    backward = np.zeros(order + 1)
    k = np.empty(order)
    result = np.empty_like(samples)
    for n in range(len(samples)):
        row = int(n / step)
        fraction = n / step - row
        for m in range(order):
            k[m] = reflections[row, m] + fraction * (reflections[row + 1, m] - reflections[row, m])
        forward = float(samples[n])
        if inverse:
            carried = forward
            for m in range(order):
                delayed = backward[m]
                backward[m] = carried
                carried = delayed + k[m] * forward
                forward += k[m] * delayed
        else:
            for m in range(order - 1, -1, -1):
                forward -= k[m] * backward[m]
                backward[m + 1] = backward[m] + k[m] * forward
            backward[0] = forward
        result[n] = forward
    return result
