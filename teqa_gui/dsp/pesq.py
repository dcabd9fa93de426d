"""The perceptual model of wideband PESQ, for signals that are already aligned.

It follows Beerends, Hekstra, Rix and Hollier (2002), J. Audio Eng. Soc. 50, 765-778, with the input
filter and output mapping of ITU-T P.862.2. The search for varying delays is left out, so this is
not a conforming implementation of the standard.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from teqa_gui.dsp import pesq_bands as bands
from teqa_gui.dsp.biquad import Biquad
from teqa_gui.dsp.frames import frame_signal, iter_blocks

RATE = 16_000

_N_FFT = 512
_HOP = _N_FFT // 2
_WINDOW = np.hanning(_N_FFT + 1)[:-1].astype(np.float32)
_PADDING = 320 * RATE // 1000
_SPEECH_POWER = 1e7
_FRAMES_PER_SYLLABLE = 20
_MAX_DISTURBANCE = 45
# The handset response used for level alignment: frequencies in Hz and gains in dB.
_LEVEL_BAND = ((250, 300, 350, 3250, 3500), (-500, -500, 0, 0, -500))


def compute_pesq(reference: NDArray[np.floating], degraded: NDArray[np.floating]) -> float:
    """Return the predicted MOS (1.0 to 4.64) for two aligned, equal-length signals at `RATE`."""
    if len(degraded) != len(reference):
        raise ValueError(f"degraded must have {len(reference)} samples, got {len(degraded)}.")
    if not reference.any():
        raise ValueError("reference must not be silent.")
    filtered = _preprocess_signal(reference)
    first, last = _find_active_frames(filtered)
    clean, test = _compute_bark_power(filtered), _compute_bark_power(_preprocess_signal(degraded))
    clean = _equalize_spectrum(clean[:last], test[:last], len(reference))
    test = _compensate_gain(test[:last], clean)
    symmetric, asymmetric = (_pool_time(row[first:]) for row in _compute_disturbances(clean, test))
    raw = 4.5 - 0.1 * symmetric - 0.0309 * asymmetric
    return float(0.999 + 4 / (1 + np.exp(3.8224 - 1.3669 * raw)))


def _preprocess_signal(samples: NDArray[np.floating]) -> NDArray[np.float32]:
    """Scale to the standard listening level, zero-pad, and apply the wideband input filter."""
    padded = np.pad(samples / (np.abs(samples).max() or 1), (0, _PADDING)).astype(np.float32)
    n_fft = fft.next_fast_len(len(padded), real=True)
    weights = 10 ** (np.interp(fft.rfftfreq(n_fft, 1 / RATE), *_LEVEL_BAND) / 10)
    power = 2 * np.sum(np.abs(fft.rfft(padded, n_fft)) ** 2 * weights) / n_fft / len(padded)
    high_pass = Biquad([2.740826, -5.4816519, 2.740826], [1, -1.9444777, 0.94597794])
    return high_pass(padded * np.sqrt(_SPEECH_POWER / (power or 1)))


def _find_active_frames(reference: NDArray[np.float32]) -> tuple[int, int]:
    """Return the start and stop of the frames where 5 consecutive magnitudes sum to >= 500."""
    active = np.flatnonzero(np.convolve(np.abs(reference), np.ones(5, np.float32), "valid") >= 500)
    return active[0] // _HOP, max((active[-1] + 5) // _HOP, active[0] // _HOP + 1)


def _compute_bark_power(samples: NDArray[np.float32]) -> NDArray[np.float64]:
    """Return the power density, shape (frames, bands)."""
    edges = np.cumsum(bands.BIN_COUNTS) - bands.BIN_COUNTS
    spectra = (
        np.abs(fft.rfft(block * _WINDOW)[:, :-1]) ** 2
        for block in iter_blocks(frame_signal(samples, length=_N_FFT, hop=_HOP))
    )
    power = np.concatenate([np.add.reduceat(block, edges, axis=1) for block in spectra])
    power[:, 0] = 0
    return power * (bands.CORRECTIONS * bands.POWER_SCALE)


def _keep_audible(power: NDArray[np.float64], *, margin: float = 1) -> NDArray[np.float64]:
    return np.where(power > margin * bands.THRESHOLDS, power, 0)


def _equalize_spectrum(
    clean: NDArray[np.float64], test: NDArray[np.float64], length: int
) -> NDArray[np.float64]:
    """Equalize `clean` toward `test` by up to 20 dB, since listeners tolerate linear filtering."""
    is_speech = _keep_audible(clean, margin=100).sum(axis=1) >= _SPEECH_POWER
    count = (length + _PADDING) // _HOP - 1
    ref_mean, test_mean = (
        _keep_audible(p[is_speech], margin=100).sum(axis=0) / count for p in (clean, test)
    )
    return clean * np.clip((test_mean + 1000) / (ref_mean + 1000), 0.01, 100)


def _compensate_gain(test: NDArray[np.float64], clean: NDArray[np.float64]) -> NDArray[np.float64]:
    """Partially compensate for slow gain variations in `test`."""
    ratios = (_keep_audible(clean).sum(axis=1) + 5000) / (_keep_audible(test).sum(axis=1) + 5000)
    smoothed = Biquad([0.8, 0, 0], [1, -0.2, 0])(ratios - ratios[0]) + ratios[0]
    return test * np.clip(smoothed, 3e-4, 5)[:, None]


def _compute_loudness(power: NDArray[np.float64]) -> NDArray[np.float64]:
    """Apply Zwicker's law, in sones per Bark, with steeper growth below 4 Bark."""
    exponents = 0.23 * np.clip(6 / (bands.CENTERS + 2), 1, 2) ** 0.15
    growth = (0.5 + 0.5 * power / bands.THRESHOLDS) ** exponents - 1
    return bands.LOUDNESS_SCALE * (2 * bands.THRESHOLDS) ** exponents * np.maximum(growth, 0)


def _compute_disturbances(
    clean: NDArray[np.float64], test: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return each frame's symmetric (row 0) and asymmetric, or additive, (row 1) disturbance."""
    ref, deg = _compute_loudness(clean), _compute_loudness(test)
    unmasked = np.maximum(np.abs(deg - ref) - 0.25 * np.minimum(ref, deg), 0)
    asymmetry = ((test + 50) / (clean + 50)) ** 1.2
    asymmetric = unmasked * np.where(asymmetry < 3, 0, np.minimum(asymmetry, 12))
    weights = ((_keep_audible(clean).sum(axis=1) + 1e5) / _SPEECH_POWER) ** -0.04
    totals = np.array([_pool_bands(unmasked, order=2), _pool_bands(asymmetric, order=1)])
    return np.minimum(totals * weights, _MAX_DISTURBANCE)


def _pool_bands(density: NDArray[np.float64], *, order: int) -> NDArray[np.float64]:
    widths = bands.WIDTHS[1:]
    return widths.sum() ** (1 - 1 / order) * np.linalg.norm(density[:, 1:] * widths, order, axis=1)


def _pool_time(disturbance: NDArray[np.float64]) -> float:
    """Take the L6 mean within syllable-length intervals, then the L2 mean across them."""
    padded = np.pad(disturbance, (0, _FRAMES_PER_SYLLABLE - 1))
    intervals = frame_signal(padded, length=_FRAMES_PER_SYLLABLE, hop=_FRAMES_PER_SYLLABLE // 2)
    return float(np.sqrt(np.mean(np.mean(intervals**6, axis=1) ** (1 / 3))))
