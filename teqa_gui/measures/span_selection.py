"""Selection of the span of a take to analyze."""

import math

import numpy as np
import soxr

from teqa_gui.audio.recording import MAX_DURATION_SECONDS, Recording
from teqa_gui.dsp.endpoint_detection import compute_grid_padding, refine_endpoints
from teqa_gui.dsp.voice_activity import HOP_SECONDS, detect_speech_intervals
from teqa_gui.errors import TeqaError
from teqa_gui.measures.speech_intervals import ACTIVITY_RATE
from teqa_gui.measures.values import Request
from teqa_gui.measures.voice_detection import is_only_noise

MIN_SPAN_SECONDS = 0.25


def select_span(take: Recording, request: Request) -> tuple[float, float]:
    """Return the requested start and end in seconds, or else the take with its silence trimmed.

    Raises TeqaError if that span has no analyzable audio.
    """
    span = validate_selection(take, request)
    if not request.is_selection:
        return _find_voice_span(take, "recording")
    _find_voice_span(take.slice_interval(*span), "selection")
    return span


def validate_selection(take: Recording, request: Request) -> tuple[float, float]:
    """Return the requested interval (s), by default the whole take. Raises TeqaError if invalid."""
    if not len(take.samples):
        raise TeqaError("The recording holds no audio.")
    if take.duration > MAX_DURATION_SECONDS:
        raise TeqaError(
            f"The recording is longer than the limit of {MAX_DURATION_SECONDS // 60} minutes."
        )
    start = request.start or 0.0
    end = math.inf if request.end is None else request.end
    if not (start >= 0 and end >= 0):
        raise TeqaError("The start and end must be times in seconds, from 0 upwards.")
    if start >= take.duration:
        raise TeqaError(
            f"The start, {start:g} s, is past the end of this {take.duration:.2f} s recording."
        )
    if end <= start:
        raise TeqaError(f"The end, {end:g} s, must come after the start, {start:g} s.")
    return start, min(end, take.duration)


def _find_voice_span(take: Recording, subject: str) -> tuple[float, float]:
    requirement = f"At least {MIN_SPAN_SECONDS:g} s of voice is needed."
    if take.duration < MIN_SPAN_SECONDS:
        raise TeqaError(
            f"The {subject} is too short to analyse ({take.duration:.2f} s). {requirement}"
        )
    minimum, maximum = take.samples.min(), take.samples.max()
    if not np.isfinite([minimum, maximum]).all():
        raise TeqaError(f"The {subject} is damaged: some of its samples are not finite numbers.")
    if minimum == maximum:
        raise TeqaError(f"The {subject} is silent. Check that the microphone is on and allowed.")
    start_index, end_index = find_unpadded_range(take)
    samples = take.samples[start_index:end_index]
    # A DC offset would make the resampler ring at both ends.
    signal = soxr.resample(samples - samples.mean(), take.rate, ACTIVITY_RATE)
    padding = compute_grid_padding(signal, ACTIVITY_RATE)
    signal, origin = np.pad(signal, (padding, 0)), start_index / take.rate - padding / ACTIVITY_RATE
    intervals = detect_speech_intervals(signal, ACTIVITY_RATE)
    if not len(intervals) or is_only_noise(signal[padding:], ACTIVITY_RATE):
        raise TeqaError(
            f"No voice was found in the {subject}, only background noise. "
            "Check that the right microphone is chosen, and is near enough."
        )
    outer_edges = intervals.ravel()[None, [0, -1]]
    start, end = (origin + refine_endpoints(signal, ACTIVITY_RATE, outer_edges)[0]).tolist()
    if (
        end - start < MIN_SPAN_SECONDS - 2 * HOP_SECONDS
    ):  # each edge may have moved inwards by one hop
        raise TeqaError(f"The sound in the {subject} is too short to analyse. {requirement}")
    return max(start, start_index / take.rate), min(end, end_index / take.rate)


def find_unpadded_range(take: Recording, *, min_seconds: float = HOP_SECONDS) -> tuple[int, int]:
    """Return the sample range that excludes zero padding of at least `min_seconds` at each end.

    The padding would otherwise shift the frame grid.
    """
    leading_zeros, trailing_zeros = (
        int(np.argmax(samples != 0)) for samples in (take.samples, take.samples[::-1])
    )
    if len(take.samples) - leading_zeros - trailing_zeros < MIN_SPAN_SECONDS * take.rate:
        return 0, len(take.samples)
    leading_zeros, trailing_zeros = (
        count * (count >= min_seconds * take.rate) for count in (leading_zeros, trailing_zeros)
    )
    return leading_zeros, len(take.samples) - trailing_zeros
