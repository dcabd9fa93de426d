"""The recognizer's frame geometry, and the arrays that its ONNX graph takes."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

SAMPLE_RATE = 16_000
FRAME_SAMPLES, HOP_SAMPLES = 400, 320
HOP_SECONDS = HOP_SAMPLES / SAMPLE_RATE

WINDOW_SAMPLES, _WINDOW_HOP = 10, 5  # of the first convolution
_BLOCK_FRAME_COUNT = 16
_BLOCK_SAMPLES = (_BLOCK_FRAME_COUNT - 1) * HOP_SAMPLES + FRAME_SAMPLES
BLOCK_WINDOW_COUNT = (_BLOCK_SAMPLES - WINDOW_SAMPLES) // _WINDOW_HOP + 1


def count_frames(sample_count: int) -> int:
    """Return the number of output frames for `sample_count` samples."""
    return max(0, (sample_count - FRAME_SAMPLES) // HOP_SAMPLES + 1)


def prepare_network_input(samples: NDArray[np.floating]) -> dict[str, np.ndarray]:
    """Standardize at least `FRAME_SAMPLES` samples, and split them into the graph's blocks."""
    signal = samples - samples.mean(dtype=np.float64)
    signal /= signal.std() or 1.0
    windows = sliding_window_view(signal, WINDOW_SAMPLES)[::_WINDOW_HOP]
    padded = np.pad(signal, (0, _BLOCK_SAMPLES - FRAME_SAMPLES))
    blocks = sliding_window_view(padded, _BLOCK_SAMPLES)[:: _BLOCK_FRAME_COUNT * HOP_SAMPLES]
    block_windows = sliding_window_view(blocks, WINDOW_SAMPLES, axis=1)[:, ::_WINDOW_HOP]
    return {
        "windows": (block_windows - windows.mean(axis=0)).astype(np.float32),
        "covariance": np.cov(windows.T, bias=True).astype(np.float32),
        "frame_count": np.array([count_frames(len(samples))], np.int64),
    }
