"""Full-reference quality scores of a degraded recording against its original."""

from itertools import pairwise

import numpy as np
import soxr
from numpy.typing import NDArray

from teqa_gui.audio.recording import Recording
from teqa_gui.dsp import auditory_model, pesq
from teqa_gui.dsp.delay_estimation import estimate_delay
from teqa_gui.dsp.hasqi import compute_hasqi
from teqa_gui.dsp.voice_activity import detect_speech_intervals
from teqa_gui.errors import TeqaError
from teqa_gui.measures.span_selection import MIN_SPAN_SECONDS, select_span
from teqa_gui.measures.values import Request, Result

_VERSION = "1"
_ALIGNMENT_RATE = 8000
_MAX_SEGMENT_SECONDS = 60  # bounds the auditory model's memory


def compare(reference: Recording, degraded: Recording) -> dict[str, Result]:
    """Return `hasqi` and `pesq` over the common interval, after removing a constant delay.

    Raises TeqaError if either recording is unusable or they have too little speech in common.
    """
    try:
        select_span(reference, Request())
    except TeqaError as error:
        raise TeqaError(f"The reference cannot be used. {error}") from error
    _validate_degraded(degraded)
    reference_samples, degraded_samples = (
        _resample_centered(take, _ALIGNMENT_RATE) for take in (reference, degraded)
    )
    delay_seconds = estimate_delay(reference_samples, degraded_samples) / _ALIGNMENT_RATE
    start, end = max(0, -delay_seconds), min(reference.duration, degraded.duration - delay_seconds)
    speech = detect_speech_intervals(reference_samples, _ALIGNMENT_RATE)

    scores, weights = [], []
    for segment_start, segment_end in pairwise(
        np.linspace(start, end, int((end - start) // _MAX_SEGMENT_SECONDS) + 2)
    ):
        speech_seconds = np.diff(speech.clip(segment_start, segment_end)).sum()
        if speech_seconds >= MIN_SPAN_SECONDS:
            pair = (
                reference.slice_interval(segment_start, segment_end),
                degraded.slice_interval(segment_start + delay_seconds, segment_end + delay_seconds),
            )
            rate = min(reference.rate, auditory_model.RATE)
            scores.append(
                (
                    compute_hasqi(*_resample_pair(*pair, rate), rate),
                    pesq.compute_pesq(*_resample_pair(*pair, pesq.RATE)),
                )
            )
            weights.append(speech_seconds)
    if not scores:
        raise TeqaError("The two recordings have too little speech in common to be compared.")

    missing_seconds = np.diff(speech).sum() - np.diff(speech.clip(start, end)).sum()
    caveat = (
        f"The degraded recording lacks {missing_seconds:.1f} s of the speech, which was not scored."
    )
    mean_scores = np.average(scores, axis=0, weights=weights)
    return {
        name: Result(
            float(score),
            caveat=caveat if missing_seconds > MIN_SPAN_SECONDS else None,
            version=_VERSION,
        )
        for name, score in zip(("hasqi", "pesq"), mean_scores, strict=True)
    }


def _validate_degraded(degraded: Recording) -> None:
    """Reject short, non-finite or silent audio. Unlike the reference, it may be pure noise."""
    if degraded.duration < MIN_SPAN_SECONDS:
        raise TeqaError(f"The degraded recording is too short ({degraded.duration:.2f} s).")
    peak_to_peak = np.ptp(degraded.samples)
    if not np.isfinite(peak_to_peak):
        raise TeqaError("The degraded recording is damaged: some samples are not finite numbers.")
    if not peak_to_peak:
        raise TeqaError("The degraded recording is silent.")


def _resample_centered(take: Recording, rate: int) -> NDArray[np.float32]:
    return soxr.resample(take.samples - take.samples.mean(), take.rate, rate)


def _resample_pair(
    reference: Recording, degraded: Recording, rate: int
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Resample both recordings to `rate` Hz and truncate them to the same length."""
    reference_samples, degraded_samples = (
        _resample_centered(reference, rate),
        _resample_centered(degraded, rate),
    )
    return reference_samples[: len(degraded_samples)], degraded_samples[: len(reference_samples)]
