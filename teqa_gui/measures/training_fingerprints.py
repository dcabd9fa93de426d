"""Detection of recordings that are in the bundled models' training set."""

from functools import cache

import numpy as np

from teqa_gui.assets import MODELS
from teqa_gui.audio.recording import Recording

FINGERPRINTS_PATH = MODELS / "listener" / "training_fingerprints.txt"

_BIT_COUNT = 256
# Copies of one recording differ in a few bits, and two readings of one text in 46 or more.
_MAX_HAMMING_DISTANCE = 24


def compute_fingerprint(recording: Recording) -> int:
    """Return 256 bits, each set where the power rises between consecutive equal segments.

    The fingerprint is invariant to gain, sample rate and format, but not to trimming. The audio
    cannot be reconstructed from it.
    """
    segments = np.array_split(recording.samples, _BIT_COUNT + 1)
    powers = np.array([segment.var() if len(segment) else 0.0 for segment in segments])
    return int.from_bytes(np.packbits(np.diff(powers) > 0).tobytes())


def is_training_recording(recording: Recording) -> bool:
    """Return whether `recording` is a training file, on which accuracy would be optimistic."""
    query = compute_fingerprint(recording)
    return any(
        (query ^ reference).bit_count() <= _MAX_HAMMING_DISTANCE
        for reference in _load_fingerprints()
    )


@cache
def _load_fingerprints() -> tuple[int, ...]:
    return tuple(int(line, 16) for line in FINGERPRINTS_PATH.read_text(encoding="ascii").split())
