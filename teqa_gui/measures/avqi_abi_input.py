"""The input signal of AVQI and ABI: voiced speech concatenated with a sustained vowel."""

from dataclasses import dataclass

import numpy as np
import soxr
from numpy.typing import NDArray

from teqa_gui.audio.recording import Recording
from teqa_gui.errors import TeqaError
from teqa_gui.measures import passage_alignment
from teqa_gui.measures.excerpt import Excerpt, shared
from teqa_gui.measures.measure import Withheld
from teqa_gui.measures.praat import avqi_abi_jobs
from teqa_gui.measures.praat.client import run_in_praat_worker
from teqa_gui.measures.segmentation.pipeline import segment_take
from teqa_gui.measures.span_selection import find_unpadded_range
from teqa_gui.measures.values import Request, Task

_VOWEL_SECONDS = 3
_MIN_VOWEL_SECONDS = 1
_MAX_INPUT_SECONDS = 60
_MIN_VOICED_SECONDS = 0.3
_CONTEXT_SECONDS = 2  # of surrounding silence, since Praat detects the sounding intervals itself
_MIN_PADDING_SECONDS = 0.25  # shorter runs of zeros belong to the file and are passed to Praat

_MAX_RATE = 48_000


@dataclass(frozen=True, eq=False)
class AvqiAbiInput:
    """The concatenated signal at `rate` Hz, with caveats on how it departs from the protocol."""

    samples: NDArray[np.float64]
    rate: int
    is_standard: bool
    """Whether it is the passage's first sentence plus 3 s of vowel, as the cutoffs assume."""
    caveats: tuple[str, ...]


@shared
def get_vowel_excerpt(excerpt: Excerpt) -> Excerpt:
    """Return the last trial in `request.vowel`. Raises Withheld if it is absent or unusable."""
    if (vowel := excerpt.request.vowel) is None:
        raise Withheld("Needs a sustained vowel.", "missing_vowel")
    request = excerpt.request.vowel_request or Request(Task.VOWEL, excerpt.request.voice)
    try:
        segmented = segment_take(vowel, request)
    except TeqaError as error:
        raise Withheld(f"The vowel cannot be used. {error}", "unusable_vowel") from error
    if any(finding.suggested_task for finding in segmented.findings):
        raise Withheld("The vowel cannot be used. It sounds like speech.", "unusable_vowel")
    return segmented.trials[-1] if segmented.trials else segmented


@shared
def build_avqi_abi_input(excerpt: Excerpt) -> AvqiAbiInput:
    """Concatenate the voiced speech with the last 3 s of the vowel.

    Raises Withheld if too short.
    """
    vowel, rate = get_vowel_excerpt(excerpt), min(excerpt.rate, _MAX_RATE)
    min_time, max_time = _get_span_with_context(vowel)
    vowel_samples = _resample_recording(
        vowel.take.slice_interval(max(min_time, max_time - _MAX_INPUT_SECONDS), max_time), rate
    )
    sustained = run_in_praat_worker(excerpt, avqi_abi_jobs.trim_vowel, vowel_samples, rate)[
        -_VOWEL_SECONDS * rate :
    ]
    if len(sustained) < _MIN_VOWEL_SECONDS * rate:
        raise Withheld(f"Needs a vowel of at least {_MIN_VOWEL_SECONDS} s.", "unusable_vowel")
    start, end, is_first_sentence = _select_speech_interval(excerpt)
    caveats = []
    if len(sustained) < _VOWEL_SECONDS * rate:
        caveats.append(f"The vowel is short: under {_VOWEL_SECONDS} s.")
    if excerpt.request.task.spec.passage and not is_first_sentence:
        caveats.append("It is not from the passage's first sentence.")
    if end - start > _MAX_INPUT_SECONDS:
        end = start + _MAX_INPUT_SECONDS
        caveats.append(f"Only the first {_MAX_INPUT_SECONDS} s of speech were used.")
    speech = _resample_recording(excerpt.take.slice_interval(start, end), rate)
    voiced = run_in_praat_worker(excerpt, avqi_abi_jobs.extract_voiced_speech, speech, rate)
    if len(voiced) < _MIN_VOICED_SECONDS * rate:
        raise Withheld("Too little of the speech is voiced.", "insufficient_voicing")
    samples = np.concatenate([voiced, sustained])
    return AvqiAbiInput(samples, rate, is_first_sentence and not caveats, tuple(caveats))


def _select_speech_interval(excerpt: Excerpt) -> tuple[float, float, bool]:
    """Return the start and end in the take (s), and whether they are the first sentence's."""
    has_marks = excerpt.request.task.spec.passage and excerpt.request.is_english
    if has_marks and (sentence := passage_alignment.get_contained_sentences(excerpt).get(0)):
        return *sentence, True
    span = excerpt.span if excerpt.request.is_selection else _get_span_with_context(excerpt)
    return *span, False


def _get_span_with_context(excerpt: Excerpt) -> tuple[float, float]:
    start, end = excerpt.span
    min_time, max_time = np.divide(
        find_unpadded_range(excerpt.take, min_seconds=_MIN_PADDING_SECONDS), excerpt.rate
    ).tolist()
    return max(min_time, start - _CONTEXT_SECONDS), min(max_time, end + _CONTEXT_SECONDS)


def _resample_recording(recording: Recording, rate: int) -> NDArray[np.float32]:
    if recording.rate == rate:
        return recording.samples
    return soxr.resample(recording.samples, recording.rate, rate, "VHQ")
