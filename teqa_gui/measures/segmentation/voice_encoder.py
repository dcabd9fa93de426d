"""Speaker embeddings from Resemblyzer's pretrained voice encoder (Wan et al., 2018)."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import batched
from typing import TYPE_CHECKING

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from teqa_gui.assets import MODELS
from teqa_gui.dsp.frames import frame_signal
from teqa_gui.dsp.mel import build_triangular_filterbank, compute_slaney_edges
from teqa_gui.measures.onnx_session import create_session

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

ENCODER_PATH = MODELS / "speakers" / "encoder.onnx"
RATE, MEL_BAND_COUNT = 16_000, 40

_FRAME_LENGTH, _HOP_LENGTH = 400, 160
_REFERENCE_RMS = 0.05  # -26 dBFS: the encoder was trained at -30 dBFS or more, pauses included
_BATCH_SIZE = 8
_HANN_WINDOW = np.hanning(_FRAME_LENGTH + 1)[:-1].astype(np.float32)
_MEL_FILTERS = build_triangular_filterbank(
    compute_slaney_edges(MEL_BAND_COUNT, low=0, high=RATE / 2), RATE, n_fft=_FRAME_LENGTH
)


def embed_voices(
    clips: Sequence[NDArray[np.float32]], raise_if_cancelled: Callable[[], None] = lambda: None
) -> NDArray[np.float32]:
    """Return a unit vector for each of `clips` (16 kHz, at least 25 ms), shape (clips, 256)."""
    order = np.argsort([len(clip) for clip in clips], kind="stable")  # minimizes the padding
    outputs = []
    for indices in batched(order, _BATCH_SIZE, strict=False):
        raise_if_cancelled()
        spectra = [_compute_mel_powers(clips[index]) for index in indices]
        lengths = np.array([len(spectrum) for spectrum in spectra], np.int32)
        padded = [np.pad(mel, ((0, lengths[-1] - len(mel)), (0, 0))) for mel in spectra]
        inputs = {"mel": np.stack(padded, axis=1), "lengths": lengths}
        outputs.append(_load_session().run(None, inputs)[0])
    return normalize_rows(np.vstack(outputs)[np.argsort(order)])


def normalize_rows[Float: np.floating](vectors: NDArray[Float]) -> NDArray[Float]:
    """Scale `vectors` to unit length along the last axis."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-9)


def _compute_mel_powers(clip: NDArray[np.float32]) -> NDArray[np.float32]:
    scaled = (clip - clip.mean()) * (_REFERENCE_RMS / (clip.std() + 1e-12))
    frames = frame_signal(scaled, length=_FRAME_LENGTH, hop=_HOP_LENGTH)
    return np.einsum("tf,fb->tb", np.abs(scipy.fft.rfft(frames * _HANN_WINDOW)) ** 2, _MEL_FILTERS)


@cache
def _load_session() -> InferenceSession:
    return create_session(ENCODER_PATH)
