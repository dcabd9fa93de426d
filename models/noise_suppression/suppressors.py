"""Noise suppressors of several families, each with settings drawn from a random generator."""

from collections.abc import Callable
from functools import partial

import av
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, signal

type Samples = NDArray[np.float32]
type Spectrogram = NDArray[np.floating]
"""Power or gain, shape (bins, frames)."""
type GainRule = Callable[[Spectrogram, np.random.Generator], Spectrogram]
type Suppressor = Callable[[Samples, int, np.random.Generator], Samples]


def _estimate_noise(power: Spectrogram) -> Spectrogram:
    """Return the mean spectrum of the quietest tenth of the frames, shape (bins, 1)."""
    energy = power.sum(axis=0)
    return power[:, energy <= np.quantile(energy, 0.1)].mean(axis=1, keepdims=True) + 1e-20


def _compute_subtraction_gain(power: Spectrogram, rng: np.random.Generator) -> Spectrogram:
    """Subtract a multiple of the noise spectrum, in magnitude or in power."""
    exponent = rng.choice([0.5, 1])
    noise = rng.uniform(1.5, 5) * _estimate_noise(power)
    return np.maximum(1 - (noise / power) ** exponent, 0) ** (0.5 / exponent)


def _compute_wiener_gain(power: Spectrogram, rng: np.random.Generator) -> Spectrogram:
    """Apply Wiener's rule to the decision-directed estimate of the a priori SNR."""
    if rng.random() < 0.5:
        noise = _estimate_noise(power)
    else:  # minimum statistics
        noise = 4 * ndimage.minimum_filter1d(ndimage.uniform_filter1d(power, 7), 100) + 1e-20
    smoothing, previous = rng.uniform(0.85, 0.98), np.zeros(len(power))
    gain = np.empty_like(power)
    for index, ratio in enumerate((power / noise).T):
        prior = smoothing * previous + (1 - smoothing) * np.maximum(ratio - 1, 0)
        gain[:, index] = prior / (1 + prior)
        previous = gain[:, index] ** 2 * ratio
    return gain


def _compute_spectral_gate_gain(power: Spectrogram, rng: np.random.Generator) -> Spectrogram:
    """Pass the bins that exceed a stationary or running threshold, and smooth that mask."""
    magnitude = np.sqrt(power)
    match rng.integers(3):
        case 0:
            threshold = np.sqrt(_estimate_noise(power)) * rng.uniform(1.5, 4)
        case 1:
            threshold = np.quantile(magnitude, rng.uniform(0.4, 0.85), axis=1, keepdims=True)
        case _:
            threshold = ndimage.uniform_filter1d(magnitude, rng.integers(80, 300))
            threshold *= rng.uniform(0.5, 3)
    mask = (magnitude > threshold).astype(np.float32)
    size = rng.integers(2, 18), rng.integers(2, 6)
    return ndimage.uniform_filter(ndimage.uniform_filter(mask, size), size)


def _compute_band_gain(power: Spectrogram, rng: np.random.Generator) -> Spectrogram:
    """Attenuate weak bands with a smooth, imprecise gain, as a neural suppressor does."""
    width = rng.integers(4, 30)
    bands = ndimage.uniform_filter(power, (width, 2)).clip(1e-20)
    noise = np.quantile(bands, rng.uniform(0.1, 0.4), axis=1, keepdims=True)
    error = ndimage.uniform_filter(rng.standard_normal(power.shape), (2 * width, 5))
    noise = noise * rng.uniform(2, 8) * np.exp(rng.uniform(0, 1) * error / error.std())
    return (bands / (bands + noise)) ** rng.uniform(0.7, 2)


def _compute_gate_gain(power: Spectrogram, rng: np.random.Generator) -> Spectrogram:
    """Attenuate whole frames that are below a threshold, as a noise gate does."""
    energy = power.sum(axis=0, keepdims=True)
    threshold = max(energy.mean() * 10 ** rng.uniform(-2.5, -1.3), 4 * np.quantile(energy, 0.05))
    is_open = ndimage.maximum_filter1d(energy > threshold, rng.integers(1, 5))
    return ndimage.uniform_filter1d(is_open.astype(np.float32), 2)


def _apply_gain_rule(
    rule: GainRule, samples: Samples, rate: int, rng: np.random.Generator
) -> Samples:
    length = 4 * round(rng.uniform(0.02, 0.045) * rate / 128) * 32
    settings = {"nperseg": length, "noverlap": length - length // rng.choice([2, 4])}
    spectra = signal.stft(samples, **settings)[2]
    gain = np.maximum(rule(np.abs(spectra) ** 2 + 1e-20, rng), 10 ** (-rng.uniform(15, 50) / 20))
    return signal.istft(spectra * gain.astype(np.float32), **settings)[1][: len(samples)]


def _apply_ffmpeg_filter(name: str, arguments: str, samples: Samples, rate: int) -> Samples:
    graph = av.filter.Graph()
    graph.link_nodes(
        graph.add_abuffer(sample_rate=rate, format="fltp", layout="mono"),
        graph.add(name, arguments),
        graph.add("abuffersink"),
    ).configure()
    frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
    frame.sample_rate, frame.pts = rate, 0
    graph.push(frame)
    graph.push(None)
    blocks = []
    while True:
        try:
            output = graph.pull()
        except av.EOFError:
            return np.concatenate(blocks)
        assert isinstance(output, av.AudioFrame)
        blocks.append(output.to_ndarray()[0])


def _apply_afftdn(samples: Samples, rate: int, rng: np.random.Generator) -> Samples:
    noise_db = np.clip(20 * np.log10(samples.std()) - rng.uniform(10, 25), -80, -20)
    return _apply_ffmpeg_filter("afftdn", f"nr={rng.uniform(12, 30)}:nf={noise_db}", samples, rate)


def _apply_anlmdn(samples: Samples, rate: int, rng: np.random.Generator) -> Samples:
    return _apply_ffmpeg_filter("anlmdn", f"s={samples.std() * rng.uniform(0.3, 3)}", samples, rate)


TRAINING_SUPPRESSORS: dict[str, Suppressor] = {
    "spectral subtraction": partial(_apply_gain_rule, _compute_subtraction_gain),
    "Wiener filter": partial(_apply_gain_rule, _compute_wiener_gain),
    "spectral gate": partial(_apply_gain_rule, _compute_spectral_gate_gain),
    "band gains": partial(_apply_gain_rule, _compute_band_gain),
    "noise gate": partial(_apply_gain_rule, _compute_gate_gain),
}
HELD_OUT_SUPPRESSORS: dict[str, Suppressor] = {
    "FFmpeg afftdn": _apply_afftdn,
    "FFmpeg anlmdn": _apply_anlmdn,
}
