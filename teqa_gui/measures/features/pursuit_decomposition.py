"""Phrase-by-phrase matching-pursuit decomposition of an excerpt's speech (Ali 2019, chapter 3)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import soxr
from numpy.typing import NDArray

from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.endpoint_detection import refine_endpoints
from teqa_gui.dsp.matching_pursuit import run_matching_pursuit
from teqa_gui.dsp.spectral_whitening import SpectralEnvelope
from teqa_gui.dsp.voice_activity import MIN_PAUSE_SECONDS
from teqa_gui.measures.excerpt import Excerpt, resample_excerpt, shared
from teqa_gui.measures.measure import Withheld
from teqa_gui.measures.speech_intervals import get_speech_intervals
from teqa_gui.measures.values import ALARYNGEAL

RATE = 16_000
MIN_SCORED_SECONDS = 0.12
"""Shorter speech is not scored, because the auditory model needs 0.1 s of signal."""

_CURVE_STEP_ATOMS_PER_SECOND = 25
_PHRASE_PAUSE_SECONDS = 0.3
_MAX_PHRASE_SECONDS = 3.0


@dataclass(frozen=True)
class PursuitSettings:
    """The atom budget and preprocessing of the matching pursuit."""

    atoms_per_second: int
    whiten: bool
    """Whether the formant and syllable envelopes are removed before the pursuit."""
    vowels_only: bool
    """Whether the reconstruction is scored on the syllable nuclei only."""


# The thesis's 20,000 atoms for a sentence of about 4.5 s.
ALARYNGEAL_SETTINGS = PursuitSettings(atoms_per_second=4500, whiten=False, vowels_only=False)
# Tuned on half of PVQD, where they correlate better with clinicians than the thesis's settings.
LARYNGEAL_SETTINGS = PursuitSettings(atoms_per_second=1800, whiten=True, vowels_only=True)


def get_pursuit_settings(excerpt: Excerpt) -> PursuitSettings:
    """Return the settings for the excerpt's voice type."""
    return ALARYNGEAL_SETTINGS if excerpt.request.voice in ALARYNGEAL else LARYNGEAL_SETTINGS


@dataclass(frozen=True, eq=False)
class PhraseDecomposition:
    """One phrase at `RATE` Hz, which begins at sample `start_index` of the excerpt."""

    start_index: int
    speech_seconds: float
    """The phrase's duration without its pauses."""
    samples: NDArray[np.float32]
    reconstruction: NDArray[np.float32]
    atoms_per_second: NDArray[np.int64]
    residual_fraction: NDArray[np.float64]
    """The fraction of the energy that remains at each of `atoms_per_second`."""


@dataclass(frozen=True, eq=False)
class Decomposition:
    """A reconstruction and a residual that sum to the excerpt's samples, and the capture curve."""

    reconstruction: Recording
    residual: Recording
    """Includes the pauses and everything above 8 kHz."""
    capture_curve: tuple[NDArray[np.int64], NDArray[np.float64]]
    """Atoms per second of speech, and the fraction of the energy (0 to 1) that they capture."""


@shared
def decompose_excerpt(excerpt: Excerpt) -> Decomposition:
    """Return the decomposition for playback and plots. Raises Withheld for too little speech."""
    # The extra second absorbs the rounding of lengths between the two rates.
    samples = np.zeros(len(resample_excerpt(excerpt, RATE)) + RATE, np.float32)
    for phrase in decompose_phrases(excerpt):
        samples[phrase.start_index :][: len(phrase.samples)] = phrase.reconstruction
    reconstruction = soxr.resample(samples, RATE, excerpt.rate)[: len(excerpt.samples)]
    return Decomposition(
        Recording(reconstruction, excerpt.rate),
        Recording(excerpt.samples - reconstruction, excerpt.rate),
        compute_capture_curve(excerpt),
    )


def compute_capture_curve(excerpt: Excerpt) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Return atoms per second, and the captured energy fraction weighted by speech duration."""
    phrases = decompose_phrases(excerpt)
    residual_fraction = np.average(
        [phrase.residual_fraction for phrase in phrases],
        0,
        [phrase.speech_seconds for phrase in phrases],
    )
    return phrases[0].atoms_per_second, 1 - residual_fraction


@shared
def decompose_phrases(excerpt: Excerpt) -> tuple[PhraseDecomposition, ...]:
    """Run the pursuit on each phrase, once for all the measures that use it."""
    signal, speech, phrases = resample_excerpt(excerpt, RATE), get_speech_intervals(excerpt), []
    for start, end in _iter_phrase_spans(signal, speech):
        excerpt.raise_if_cancelled()
        speech_seconds, start_index = (
            float(np.diff(speech.clip(start, end)).sum()),
            round(start * RATE),
        )
        if speech_seconds >= MIN_SCORED_SECONDS:
            samples = signal[start_index : round(end * RATE)]
            phrases.append(
                _decompose_phrase(
                    samples, start_index, speech_seconds, get_pursuit_settings(excerpt)
                )
            )
    if not phrases:
        raise Withheld("There is too little speech.", "insufficient_speech")
    return tuple(phrases)


def _iter_phrase_spans(
    signal: NDArray[np.float32], speech: NDArray[np.float64]
) -> Iterator[tuple[float, float]]:
    """Yield starts and ends in seconds. A long run of speech is split into equal parts."""
    pauses = speech[1:, 0] - speech[:-1, 1]
    runs = np.split(speech, np.flatnonzero(pauses >= _PHRASE_PAUSE_SECONDS) + 1)
    coarse_spans = np.reshape([(run[0, 0], run[-1, 1]) for run in runs if len(run)], (-1, 2))
    # Trimmed like a take, so that a phrase gets the same atoms at any position.
    bounds = np.array([0, len(signal) / RATE])
    is_at_bound = np.abs(coarse_spans - bounds) < MIN_PAUSE_SECONDS
    for start, end in np.where(is_at_bound, bounds, refine_endpoints(signal, RATE, coarse_spans)):
        part_count = math.ceil((end - start) / _MAX_PHRASE_SECONDS)
        yield from pairwise(np.linspace(start, end, part_count + 1))


def _decompose_phrase(
    samples: NDArray[np.float32], start: int, speech_seconds: float, settings: PursuitSettings
) -> PhraseDecomposition:
    atom_rates = np.arange(0, settings.atoms_per_second + 1, _CURVE_STEP_ATOMS_PER_SECOND)
    atom_counts = np.rint(atom_rates * speech_seconds).astype(np.intp)
    if settings.whiten:
        envelope = SpectralEnvelope(samples)
        whitened = envelope.whiten_signal()
        pursuit = run_matching_pursuit(whitened, atom_count=atom_counts[-1])
        reconstruction = samples - envelope.restore_envelope(whitened - pursuit.reconstruction)
    else:
        pursuit = run_matching_pursuit(samples, atom_count=atom_counts[-1])
        reconstruction = pursuit.reconstruction
    residual_fraction = pursuit.residual_energy[atom_counts] / pursuit.residual_energy[0]
    return PhraseDecomposition(
        start, speech_seconds, samples, reconstruction, atom_rates, residual_fraction
    )
