"""The steps of AVQI and ABI that are not Praat commands.

Maryn et al. (2010), and Barsties v. Latoszek et al. (2017).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from teqa_gui.dsp.frames import frame_signal

_FRAME_SECONDS = 0.03
_MIN_POWER_RATIO = 0.3  # relative to the mean power
_MAX_CROSSING_RATE = 3000  # zero crossings per second

_WINDOW_SECONDS = 0.1
# Praat's bins at 44.1 kHz. The spectrum's minimum, and so Hfno, depends on their number.
_BIN_HZ = 44_100 / 8192
_PITCH_RANGE_HZ = (60, 400)
_PEAK_RADIUS_HZ = 20


def extract_voiced_frames(speech: NDArray[np.float64], rate: int) -> NDArray[np.float64]:
    """Concatenate the 30 ms frames that have high power and a low zero-crossing rate."""
    count = int(len(speech) / rate / _FRAME_SECONDS)
    edges = np.round(np.arange(count + 1) * _FRAME_SECONDS * rate).astype(np.intp)
    trimmed, lengths = speech[: edges[-1]], np.diff(edges)
    power = np.add.reduceat(trimmed**2, edges[:-1]) / lengths
    crossed = np.diff(trimmed < 0, append=False)
    crossed[edges[1:] - 1] = False
    crossings = np.add.reduceat(crossed, edges[:-1], dtype=np.intp) / _FRAME_SECONDS
    is_voiced = (power > _MIN_POWER_RATIO * np.mean(speech**2)) & (crossings < _MAX_CROSSING_RATE)
    return trimmed[is_voiced.repeat(lengths)]


class SpectralNoise(NamedTuple):
    """Means over 100 ms windows, with levels in dB above each spectrum's minimum up to 10 kHz."""

    hfno: float
    """The level below 6 kHz divided by that from 6 to 10 kHz."""
    hnr_d: float
    """The harmonics from 500 to 1,500 Hz minus the valleys between them."""
    h1_h2: float
    """The first harmonic minus the second."""


def measure_spectral_noise(signal: NDArray[np.floating], rate: int) -> SpectralNoise:
    """Return the three spectral terms of ABI, excluding windows of digital silence."""
    length = round(_WINDOW_SECONDS * rate)
    windows = frame_signal(signal, length=length, hop=length)
    return SpectralNoise(*np.mean([_measure_window(w, rate) for w in windows if w.any()], axis=0))


def _measure_window(window: NDArray[np.floating], rate: int) -> tuple[float, float, float]:
    n_fft = fft.next_fast_len(round(rate / _BIN_HZ), real=True)
    bin_hz = rate / n_fft
    power = np.abs(fft.rfft(window, n_fft)[: int(10_000 / bin_hz) + 1]) ** 2 + 1e-30
    power /= power.min()
    split = round(6000 / bin_hz)
    levels = 10 * np.log10(power)

    def get_band(low: float, high: float) -> NDArray[np.floating]:
        return levels[math.ceil(low / bin_hz) : math.floor(high / bin_hz) + 1]

    def find_peak(freq: float) -> float:
        return float(get_band(freq - _PEAK_RADIUS_HZ, freq + _PEAK_RADIUS_HZ).max())

    f0 = _estimate_cepstral_f0(window, rate)
    harmonics = f0 * np.arange(math.ceil(500 / f0), math.floor(1500 / f0) + 1)
    valleys = [
        get_band(freq + _PEAK_RADIUS_HZ, freq + f0 - _PEAK_RADIUS_HZ).min()
        for freq in harmonics[:-1]
    ]
    return (
        math.log(power[:split].mean()) / math.log(power[split:].mean()),
        float(np.mean([find_peak(freq) for freq in harmonics]) - np.mean(valleys)),
        find_peak(f0) - find_peak(2 * f0),
    )


def _estimate_cepstral_f0(window: NDArray[np.floating], rate: int) -> float:
    """Return F0 in Hz, from the cepstrum of the spectrum up to 5 kHz."""
    taper = np.exp(-12 * np.linspace(-1, 1, len(window)) ** 2)
    spectrum = np.log(np.abs(fft.rfft(window * taper)[: round(5000 * _WINDOW_SECONDS)]) + 1e-15)
    # Zero padding gives the period with sub-sample resolution.
    n_fft = 8 * len(spectrum)
    cepstrum = fft.rfft(spectrum - spectrum.mean(), n_fft).real
    min_lag, max_lag = (n_fft / _WINDOW_SECONDS / freq for freq in reversed(_PITCH_RANGE_HZ))
    lags = np.arange(math.ceil(min_lag), math.floor(max_lag) + 1)
    return float(n_fft / _WINDOW_SECONDS / lags[cepstrum[lags].argmax()])
