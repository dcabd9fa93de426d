"""Time-frequency whitening of 16 kHz speech, which leaves only its fine structure."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from teqa_gui.dsp import gabor

BANDWIDTH_HZ = 7000
"""Higher frequencies are discarded, because recorders' anti-aliasing filters differ there."""

_N_FFT = 512
_BINS = BANDWIDTH_HZ * _N_FFT // 16_000
# SDs of 32 ms and 125 Hz: too broad to follow single periods or harmonics.
_SMOOTHING = (4, 4)
# Limits the gain for components more than 50 dB below the strongest formant.
_FLOOR = 1e-5


class SpectralEnvelope:
    """A signal's smoothed spectrogram, which can be divided out and reapplied."""

    def __init__(self, signal: NDArray[np.float32]) -> None:
        self._length = len(signal)
        self._stft = gabor.compute_stft(signal, size=_N_FFT)[:, :_BINS]
        power = gaussian_filter(np.abs(self._stft) ** 2, _SMOOTHING, mode="mirror")
        self._amplitude = np.sqrt(power + _FLOOR * (power.mean(axis=0).max() or 1))

    def whiten_signal(self) -> NDArray[np.float32]:
        """Return the signal divided by its envelope, which removes formants and syllabic level."""
        return self._to_signal(self._stft / self._amplitude)

    def restore_envelope(self, whitened: NDArray[np.float32]) -> NDArray[np.float32]:
        """Apply the envelope to a whitened signal of the original length."""
        return self._to_signal(
            gabor.compute_stft(whitened, size=_N_FFT)[:, :_BINS] * self._amplitude
        )

    def _to_signal(self, stft: NDArray[np.complex64]) -> NDArray[np.float32]:
        padded = np.pad(stft, ((0, 0), (0, _N_FFT // 2 + 1 - _BINS)))
        return gabor.invert_stft(padded, length=self._length)
