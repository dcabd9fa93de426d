"""Encoding of an excerpt's speech with the pretrained Whisper and Moonshine encoders."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from teqa_gui.assets import MODELS
from teqa_gui.dsp.mel import build_triangular_filterbank, compute_slaney_edges
from teqa_gui.dsp.voice_activity import is_in_intervals
from teqa_gui.measures.excerpt import Excerpt, shared
from teqa_gui.measures.measure import Withheld
from teqa_gui.measures.onnx_session import create_session
from teqa_gui.measures.speech_frames import iter_frame_blocks
from teqa_gui.measures.speech_intervals import get_speech_intervals

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

MODEL_DIRECTORY = MODELS / "listener"
ENCODER_PATH = MODEL_DIRECTORY / "encoder.onnx"

MEL_BAND_COUNT = 80
WINDOW_FRAMES = 400
"""The target number of frames per encoder run. A run never has more than 1.5 times this."""
MIN_SPEECH_SECONDS = 1.5

_RATE, _FRAME_LENGTH, _HOP_SECONDS = 16_000, 400, 0.01
_STRIDE = 2  # frames per encoder state
STEP_SECONDS = _STRIDE * _HOP_SECONDS
STEP_SAMPLES = round(STEP_SECONDS * _RATE)
_REFERENCE_RMS = 0.06
_PHRASE_MARGIN_SECONDS = 0.04  # on each side of a phrase, to include its weak onset and decay
_SEGMENT_SECONDS, _MAX_SEGMENT_COUNT = 0.25, 240

_HANN_WINDOW = np.hanning(_FRAME_LENGTH + 1)[:-1].astype(np.float32)
_MEL_FILTERS = build_triangular_filterbank(
    compute_slaney_edges(MEL_BAND_COUNT, low=0, high=_RATE / 2), _RATE, n_fft=_FRAME_LENGTH
)
_BAND_INDICES = np.arange(MEL_BAND_COUNT)
_TELEPHONE_BANDS = slice(8, 56)
# The long-term spectrum of read speech in bels, at Whisper's typical input level.
_REFERENCE_SPECTRUM = np.interp(
    _BAND_INDICES, (0, 4, 17, 28, 57, 79), (-2.2, -0.7, -1.6, -2.5, -3.9, -4.5)
)
_MAX_CORRECTION_BELS, _POWER_FLOOR = 2.0, 1e-7
_SMOOTHING_KERNEL = np.exp(-0.5 * ((_BAND_INDICES[:, None] - _BAND_INDICES) / 4) ** 2)


@dataclass(frozen=True, eq=False)
class EncoderOutput:
    """The encoder's states, summed over consecutive segments of the speech."""

    times: NDArray[np.float64]
    """The center of each segment, in seconds from the start of the excerpt."""
    counts: NDArray[np.intp]
    sums: NDArray[np.float32]
    """The sums of the states and of their squares, shape (segments, 2, units)."""

    @property
    def speech_seconds(self) -> float:
        """The duration of the encoded speech."""
        return float(self.counts.sum() * STEP_SECONDS)

    def pool_states(self, segments: slice = slice(None)) -> NDArray[np.float32]:
        """Return every unit's mean over `segments`, followed by every unit's standard deviation."""
        mean, mean_square = (
            self.sums[segments].sum(axis=0, dtype=np.float64) / self.counts[segments].sum()
        )
        return np.r_[mean, np.sqrt(np.maximum(mean_square - mean**2, 0))].astype(np.float32)


@shared
def get_encoder_output(excerpt: Excerpt) -> EncoderOutput:
    """Encode all the speech in `excerpt`, once. Raises Withheld for too little speech."""
    return run_encoder(excerpt, get_speech_steps(excerpt))


def run_encoder(excerpt: Excerpt, steps: NDArray[np.float64]) -> EncoderOutput:
    """Encode the frames at `steps` (s), shape (states, 2), which must total at least 0.15 s."""
    segment_count = min(round(len(steps) * STEP_SECONDS / _SEGMENT_SECONDS), _MAX_SEGMENT_COUNT)
    edges = np.arange(segment_count + 1) * len(steps) // segment_count
    sums = np.zeros((segment_count, *_get_session().get_outputs()[0].shape[1:]), np.float32)
    band_gains, waveform_gain = (
        _compute_band_gains(excerpt, steps.ravel()),
        _compute_waveform_gain(excerpt, steps),
    )
    segment_indices = np.repeat(np.arange(segment_count), np.diff(edges))
    for window in np.array_split(np.arange(len(steps)), max(1, round(steps.size / WINDOW_FRAMES))):
        powers = np.vstack(list(_iter_mel_powers(excerpt, steps[window].ravel())))
        segments = np.unique(segment_indices[window])
        inputs = {
            "mel": np.log10(np.maximum(powers * band_gains, _POWER_FLOOR)) / 4
            + 1,  # Whisper's own scaling
            "samples": waveform_gain
            * np.vstack(list(_iter_waveform_blocks(excerpt, steps[window]))).ravel(),
            "parts": (segments[:, None] == segment_indices[window]).astype(np.float32),
        }
        sums[segments] += _get_session().run(None, inputs)[0]
    return EncoderOutput(steps[(edges[:-1] + edges[1:]) // 2, 0], np.diff(edges), sums)


def get_speech_steps(excerpt: Excerpt) -> NDArray[np.float64]:
    """Return the centers (s) of the speech frames, one row per encoder state.

    Raises Withheld for less than MIN_SPEECH_SECONDS of speech.
    """
    phrases = get_speech_intervals(excerpt)
    if (seconds := np.diff(phrases).sum()) < MIN_SPEECH_SECONDS:
        reason = (
            f"There is too little speech: {np.floor(10 * seconds) / 10:.1f} s without pauses. "
            f"At least {MIN_SPEECH_SECONDS:g} s is needed."
        )
        raise Withheld(reason, "insufficient_speech")
    return get_steps_within(
        excerpt, phrases + np.array([-_PHRASE_MARGIN_SECONDS, _PHRASE_MARGIN_SECONDS])
    )


def get_steps_within(excerpt: Excerpt, intervals: NDArray[np.floating]) -> NDArray[np.float64]:
    """Return the centers (s) of the frames inside `intervals`, one row per encoder state."""
    # Offset from the grid of the intervals' edges, so that rounding never decides membership.
    times = np.arange(1.5 * _HOP_SECONDS, excerpt.duration - 1.5 * _HOP_SECONDS, _HOP_SECONDS)
    times = times[is_in_intervals(times, intervals)]
    return times[: len(times) // _STRIDE * _STRIDE].reshape(-1, _STRIDE)


def _iter_waveform_blocks(
    excerpt: Excerpt, steps: NDArray[np.float64]
) -> Iterator[NDArray[np.float32]]:
    return iter_frame_blocks(excerpt, steps[:, 0], _RATE, length=STEP_SAMPLES)


def _compute_waveform_gain(excerpt: Excerpt, steps: NDArray[np.float64]) -> float:
    """Return the signed gain that gives the reference RMS and a positive skew."""
    blocks = (block.astype(np.float64) for block in _iter_waveform_blocks(excerpt, steps))
    squares, cubes = np.sum(
        [(np.sum(block * block), np.sum(block * block * block)) for block in blocks], axis=0
    )
    return float(np.copysign(_REFERENCE_RMS * (len(steps) * STEP_SAMPLES / squares) ** 0.5, cubes))


def _compute_band_gains(excerpt: Excerpt, times: NDArray[np.float64]) -> NDArray[np.float32]:
    """Return the mel-band gains that match the level and broad spectrum to the reference."""
    total = np.sum([block.sum(axis=0) for block in _iter_mel_powers(excerpt, times)], axis=0)
    deficit = _REFERENCE_SPECTRUM - np.log10(total.astype(np.float64) / len(times) + 1e-30)
    level = np.median(deficit[_TELEPHONE_BANDS])
    spectral_correction = np.clip(deficit - level, -_MAX_CORRECTION_BELS, _MAX_CORRECTION_BELS)
    return (
        10 ** (level + _SMOOTHING_KERNEL @ spectral_correction / _SMOOTHING_KERNEL.sum(axis=1))
    ).astype(np.float32)


def _iter_mel_powers(excerpt: Excerpt, times: NDArray[np.float64]) -> Iterator[NDArray[np.float32]]:
    for block in iter_frame_blocks(excerpt, times, _RATE, length=_FRAME_LENGTH):
        # einsum avoids BLAS, whose threads would busy-wait afterwards.
        yield np.einsum(
            "tf,fb->tb", np.abs(scipy.fft.rfft(block * _HANN_WINDOW)) ** 2, _MEL_FILTERS
        )


@cache
def _get_session() -> InferenceSession:
    return create_session(ENCODER_PATH)
