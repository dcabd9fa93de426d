"""Speech recognition with wav2vec 2.0: 16 kHz samples to CTC log-probabilities."""

import hashlib
from collections.abc import Callable, MutableMapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from teqa_gui.dsp.voice_activity import detect_speech_intervals, is_in_intervals
from teqa_gui.measures.asr.chunking import MAX_CHUNK_SAMPLES, iter_chunk_indices
from teqa_gui.measures.asr.emissions import TOKENS, Emissions
from teqa_gui.measures.asr.model_location import RecognizerUnavailableError, get_model_path
from teqa_gui.measures.asr.network_input import (
    FRAME_SAMPLES,
    HOP_SAMPLES,
    SAMPLE_RATE,
    count_frames,
    prepare_network_input,
)
from teqa_gui.measures.onnx_session import create_session

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

type ChunkCache = MutableMapping[str, NDArray[np.float32]]


def compute_emissions(
    samples: NDArray[np.floating],
    speech_intervals: NDArray[np.floating] | None = None,
    *,
    chunk_cache: ChunkCache | None = None,
    raise_if_cancelled: Callable[[], None] = lambda: None,
) -> Emissions:
    """Recognize the `speech_intervals` ((n, 2), in s; by default detected) of 16 kHz `samples`.

    `chunk_cache` is read and filled, keyed by each chunk's digest. `raise_if_cancelled` is called
    before each chunk. Raises RecognizerUnavailableError if speech is present and the model is not.
    """
    if speech_intervals is None:
        is_too_short = len(samples) < FRAME_SAMPLES
        speech_intervals = (
            np.empty((0, 2)) if is_too_short else detect_speech_intervals(samples, SAMPLE_RATE)
        )
    chunk_cache = {} if chunk_cache is None else chunk_cache
    outputs, centers = [np.empty((0, len(TOKENS)), np.float32)], [np.empty(0, np.intp)]
    for indices in iter_chunk_indices(samples, speech_intervals):
        raise_if_cancelled()
        chunk = samples[indices].astype(np.float32)
        digest = hashlib.sha256(chunk.data).hexdigest()
        if (output := chunk_cache.get(digest)) is None:
            output = chunk_cache[digest] = recognize_chunk(chunk)
        outputs.append(output)
        centers.append(indices[FRAME_SAMPLES // 2 :: HOP_SAMPLES][: len(output)])
    times = np.concatenate(centers) / SAMPLE_RATE
    return Emissions(np.concatenate(outputs), times, is_in_intervals(times, speech_intervals))


def recognize_chunk(samples: NDArray[np.floating]) -> NDArray[np.float32]:
    """Return the log-probabilities, shape (frames, tokens), of at most 12 s of 16 kHz `samples`."""
    if samples.ndim != 1 or len(samples) > MAX_CHUNK_SAMPLES:
        raise ValueError(
            f"samples must have shape (n,) with n <= {MAX_CHUNK_SAMPLES}, got {samples.shape}."
        )
    if not np.isfinite(samples).all():
        raise ValueError("samples must be finite, got NaN or infinity.")
    if not count_frames(len(samples)):
        return np.empty((0, len(TOKENS)), np.float32)
    return _load_session(get_model_path()).run(None, prepare_network_input(samples))[0]


@cache
def _load_session(path: Path) -> InferenceSession:
    if not path.is_file():
        raise RecognizerUnavailableError(
            "The speech recognizer is not installed. Run `teqa models install`."
        )
    try:
        return create_session(path)
    except Exception as error:  # onnxruntime's errors share no other base class
        raise RecognizerUnavailableError(
            f"The speech recognizer could not be loaded. Delete {path} and run "
            "`teqa models install`."
        ) from error
