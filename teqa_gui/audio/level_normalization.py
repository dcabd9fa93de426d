"""Level normalization for listening comparisons."""

from collections.abc import Sequence

import numpy as np

from teqa_gui.audio.recording import Recording

_FRAME_SECONDS = 0.02
_ACTIVE_RANGE_DB = 25
_TARGET_RMS = 0.07
_MAX_PEAK = 0.9


def normalize_levels(recordings: Sequence[Recording]) -> list[Recording]:
    """Scale the recordings to the same RMS over active frames, which ignores gain and pauses.

    The common level is reduced if any recording would otherwise clip.
    """
    centered = [recording.samples - recording.samples.mean() for recording in recordings]
    gains = [
        1 / (_compute_active_rms(samples, recording.rate) or 1)
        for samples, recording in zip(centered, recordings, strict=True)
    ]
    peak = max(gain * np.abs(samples).max() for gain, samples in zip(gains, centered, strict=True))
    level = min(_TARGET_RMS, _MAX_PEAK / (float(peak) or 1))
    return [
        Recording(samples * np.float32(gain * level), recording.rate)
        for samples, gain, recording in zip(centered, gains, recordings, strict=True)
    ]


def _compute_active_rms(samples: np.ndarray, rate: int) -> float:
    frame_length = min(round(_FRAME_SECONDS * rate), len(samples))
    frames = samples[: len(samples) // frame_length * frame_length].reshape(-1, frame_length)
    power = np.einsum("ij,ij->i", frames, frames) / frame_length
    is_active = power >= np.percentile(power, 95) * 10 ** (-_ACTIVE_RANGE_DB / 10)
    return float(np.sqrt(power[is_active].mean()))
