"""Division of speech into the bounded chunks that the recognizer runs on."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from teqa_gui.measures.asr.network_input import HOP_SAMPLES, SAMPLE_RATE

MAX_CHUNK_SAMPLES = 12 * SAMPLE_RATE
_MIN_CHUNK_SAMPLES = 5 * SAMPLE_RATE  # a chunk ends at the first pause after this much context
_MARGIN_SAMPLES = SAMPLE_RATE // 5  # around each phrase, for its weak consonants
_SPLIT_WINDOW_SAMPLES = 4 * HOP_SAMPLES


def iter_chunk_indices(
    samples: NDArray[np.floating], speech_intervals: NDArray[np.floating]
) -> Iterator[NDArray[np.intp]]:
    """Yield each chunk's indices into `samples`, at most `MAX_CHUNK_SAMPLES` of them.

    `speech_intervals` are sorted (n, 2) times in s. A chunk joins consecutive phrases, with pauses
    shortened to 0.4 s. It depends on no audio after the phrase that follows it.
    """
    phrases: list[NDArray[np.intp]] = []
    for start, end in _iter_phrase_bounds(samples, speech_intervals):
        length = sum(map(len, phrases))
        if length >= _MIN_CHUNK_SAMPLES or length + end - start > MAX_CHUNK_SAMPLES:
            yield np.concatenate(phrases)
            phrases = []
        phrases.append(np.arange(start, end))
    if phrases:
        yield np.concatenate(phrases)


def _iter_phrase_bounds(
    samples: NDArray[np.floating], speech_intervals: NDArray[np.floating]
) -> Iterator[tuple[int, int]]:
    """Yield the intervals' sample ranges with margins, splitting those that exceed a chunk."""
    starts, ends = np.rint(speech_intervals * SAMPLE_RATE).astype(np.intp).reshape(-1, 2).T
    limits = np.r_[0, (ends[:-1] + starts[1:]) // 2, len(samples)].clip(max=len(samples))
    starts = np.maximum(starts - _MARGIN_SAMPLES, limits[:-1])
    ends = np.minimum(ends + _MARGIN_SAMPLES, limits[1:])
    for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
        while end - start > MAX_CHUNK_SAMPLES:
            first = start + _MIN_CHUNK_SAMPLES
            last = min(start + MAX_CHUNK_SAMPLES, end - _MIN_CHUNK_SAMPLES)
            split = first + _find_quietest_sample(samples[first:last])
            yield start, split
            start = split
        if end > start:
            yield start, end


def _find_quietest_sample(samples: NDArray[np.floating]) -> int:
    windows = np.lib.stride_tricks.sliding_window_view(samples, _SPLIT_WINDOW_SAMPLES)
    quietest_index = int(windows[::HOP_SAMPLES].var(axis=1).argmin())
    return quietest_index * HOP_SAMPLES + _SPLIT_WINDOW_SAMPLES // 2
