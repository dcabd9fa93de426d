"""The listener model's input: pooled encoder states, and harmonic and modulation features."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from teqa_gui.dsp import harmonic_modulation_features
from teqa_gui.measures.excerpt import Excerpt, shared
from teqa_gui.measures.listener.encoder import STEP_SECONDS, get_encoder_output, get_speech_steps
from teqa_gui.measures.speech_frames import iter_frame_blocks

PERCENTILES = (10, 30, 50, 70, 90)


@dataclass(frozen=True, eq=False)
class _HarmonicModulationFeatures:
    times: NDArray[np.float64]
    """The louder half of the speech frames, where noise and reverberation matter least."""
    prominences: NDArray[np.float32]
    modulation: NDArray[np.float64]


def compute_feature_vector(excerpt: Excerpt, segments: slice = slice(None)) -> NDArray[np.float32]:
    """Concatenate the pooled states, each band's prominence PERCENTILES, and the modulation.

    `segments` selects segments of the encoder's output. Raises Withheld for too little speech.
    """
    encoder_output, features = get_encoder_output(excerpt), _compute_harmonic_modulation(excerpt)
    first, last = np.searchsorted(features.times, encoder_output.times[segments][[0, -1]])
    start, stop, _ = segments.indices(len(encoder_output.times))
    # The first and last slices extend to the ends. A quiet one uses the nearest loud frames.
    frame_slice = slice(
        max(0, first - 1) if start else 0, last + 1 if stop < len(encoder_output.times) else None
    )
    harmonics = np.percentile(features.prominences[frame_slice], PERCENTILES, axis=0).T
    return np.concatenate(
        [encoder_output.pool_states(segments), harmonics.ravel(), features.modulation],
        dtype=np.float32,
    )


@shared
def _compute_harmonic_modulation(excerpt: Excerpt) -> _HarmonicModulationFeatures:
    times = get_speech_steps(excerpt).mean(axis=1)

    def iter_spectra(frame_times: NDArray[np.float64]) -> Iterator[NDArray[np.float32]]:
        frames = iter_frame_blocks(
            excerpt,
            frame_times,
            harmonic_modulation_features.RATE,
            length=harmonic_modulation_features.FRAME_LENGTH,
        )
        return map(harmonic_modulation_features.compute_magnitudes, frames)

    margin = (
        harmonic_modulation_features.FRAME_LENGTH / harmonic_modulation_features.RATE / 2 + 0.001
    )
    times = times.clip(margin, excerpt.duration - margin)
    levels = np.concatenate(
        [harmonic_modulation_features.compute_band_levels(block) for block in iter_spectra(times)]
    )
    loud_times = times[levels >= np.median(levels)]
    total_spectrum = np.sum([block.sum(axis=0) for block in iter_spectra(loud_times)], axis=0)
    prominences = np.vstack(
        [
            harmonic_modulation_features.compute_band_prominences(block, total_spectrum)
            for block in iter_spectra(loud_times)
        ]
    )
    return _HarmonicModulationFeatures(
        loud_times,
        prominences,
        harmonic_modulation_features.compute_modulation_spectrum(levels, 1 / STEP_SECONDS),
    )
