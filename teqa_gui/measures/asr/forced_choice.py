"""Forced choice between the words of a rhyming pair, for one isolated word."""

import json
from collections.abc import Mapping
from functools import cache

import numpy as np
import soxr

from teqa_gui.assets import MODELS
from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.word_location import locate_word
from teqa_gui.measures.asr.decoding import compute_log_likelihood, decode_words
from teqa_gui.measures.asr.emissions import Emissions
from teqa_gui.measures.asr.network_input import HOP_SECONDS, SAMPLE_RATE
from teqa_gui.measures.asr.recognizer import recognize_chunk
from teqa_gui.measures.asr.text_normalization import normalize_text

OFFSETS_PATH = MODELS / "rhyme" / "offsets.json"
# The recognizer is unsteady on one word without context, so three playback speeds are averaged.
_SPEED_FACTORS = (0.9, 1.0, 1.1)


def choose_word(recording: Recording, first: str, second: str) -> str | None:
    """Return the English word, `first` or `second`, that `recording` is nearer to, or None.

    A listed pair's offset removes the recognizer's preference for one of its spellings: see
    models/rhyme/card.md. Raises RecognizerUnavailableError.
    """
    if not (log_ratio := compute_log_ratio(recording, first, second)):
        return None
    return first if log_ratio > get_offset(_load_offsets(), first, second) else second


def compute_log_ratio(recording: Recording, first: str, second: str) -> float | None:
    """Return the natural log of the CTC likelihood of `first` over that of `second`.

    Return None if there is no utterance, if it yields no letter, or if it is too short for a word.
    """
    if (interval := locate_word(recording.samples, recording.rate)) is None:
        return None
    utterance = recording.slice_interval(*interval)
    variants = [_recognize_at_speed(utterance, factor) for factor in _SPEED_FACTORS]
    log_ratio = sum(
        compute_log_likelihood(variant, first) - compute_log_likelihood(variant, second)
        for variant in variants
    ) / len(variants)
    return log_ratio if any(map(decode_words, variants)) and np.isfinite(log_ratio) else None


def get_offset(offsets: Mapping[str, float], first: str, second: str) -> float:
    """Return the log ratio that divides `first` from `second`. `offsets` has keys like "A/B"."""
    first, second = normalize_text(first), normalize_text(second)
    return offsets.get(f"{first}/{second}", 0.0) - offsets.get(f"{second}/{first}", 0.0)


@cache
def _load_offsets() -> Mapping[str, float]:
    return dict(json.loads(OFFSETS_PATH.read_bytes()))


def _recognize_at_speed(recording: Recording, factor: float) -> Emissions:
    output = recognize_chunk(soxr.resample(recording.samples, factor * recording.rate, SAMPLE_RATE))
    times = np.arange(len(output), dtype=np.float64) * HOP_SECONDS
    return Emissions(output, times, np.ones(len(output), bool))
