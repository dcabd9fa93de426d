"""Assessment of a few seconds of ambient noise, alone and relative to a voice recording.

Levels are in dBFS and are not calibrated to sound pressure.
"""

import numpy as np
from scipy import fft, ndimage

from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.frames import frame_signal
from teqa_gui.dsp.hum import MAINS_HZ
from teqa_gui.dsp.voice_activity import HOP_SECONDS, compute_frame_levels
from teqa_gui.measures.quality_checks import SNR_THRESHOLDS_DB
from teqa_gui.measures.values import Finding

_MUTED_DBFS = -110
_NOISY_DBFS = -45
_NEGLIGIBLE_DBFS = -65

_MAX_LEVEL_RANGE_DB = 10
_SMOOTHING_SECONDS = 0.1
_HUM_HARMONICS = 6
_HUM_PROMINENCE_DB = 15

_MUTED = Finding(
    "muted",
    "The microphone sends no sound at all. Check that it is not muted, and that noise suppression "
    "is off.",
    bad=True,
)
_NOISY = Finding(
    "noise", "The room is noisy, or the input level is high. Turn off fans and close the door."
)
_UNSTEADY = Finding("unsteady", "Sounds came and went. Wait for quiet, and listen again.")
_HUM = Finding("hum", "There is mains hum. Move the microphone's lead away from power cables.")


def check_ambient_noise(ambient: Recording) -> tuple[Finding, ...]:
    """Return the findings for `ambient`, a recording of at least 1 s with nobody speaking."""
    levels = _compute_smoothed_levels(ambient)
    low_level, median_level, high_level = np.percentile(levels, [10, 50, 95])
    if median_level < _MUTED_DBFS:
        return (_MUTED,)
    hum_level = _compute_hum_level(ambient)
    conditions = {
        _HUM: hum_level > _NEGLIGIBLE_DBFS,
        _NOISY: median_level > _NOISY_DBFS and median_level > hum_level + 3,
        _UNSTEADY: high_level > _NEGLIGIBLE_DBFS and high_level - low_level > _MAX_LEVEL_RANGE_DB,
    }
    return tuple(finding for finding, is_present in conditions.items() if is_present)


def check_voice_to_ambient_ratio(ambient: Recording, voice: Recording) -> Finding | None:
    """Return a finding if the SNR is low. Both recordings must share a microphone and gain."""
    levels = _compute_smoothed_levels(voice)
    snr_db = np.median(levels[levels > levels.max() - 20]) - np.median(
        _compute_smoothed_levels(ambient)
    )
    is_reported, bad = (bool(snr_db < threshold) for threshold in SNR_THRESHOLDS_DB)
    message = (
        f"The voice is only {max(snr_db, 0):.0f} dB above the room's noise. "
        "Quieten the room or bring the microphone closer."
    )
    return Finding("noise", message, bad) if is_reported else None


def _compute_smoothed_levels(recording: Recording) -> np.ndarray:
    levels = compute_frame_levels(recording.samples, recording.rate)
    return ndimage.median_filter(levels, round(_SMOOTHING_SECONDS / HOP_SECONDS))


def _compute_hum_level(ambient: Recording) -> float:
    """Return the level in dBFS of the mains harmonics that are prominent above the noise."""
    window = np.hanning(ambient.rate)  # 1 s long, so that bins are 1 Hz apart
    rows = frame_signal(ambient.samples, length=ambient.rate, hop=ambient.rate // 2)
    power = np.mean(np.abs(fft.rfft(rows * window)[:, :500]) ** 2, axis=0) * 2 / window.sum() ** 2
    peaks = ndimage.maximum_filter1d(power, 3)
    tones = peaks * (peaks > ndimage.median_filter(power, 31) * 10 ** (_HUM_PROMINENCE_DB / 10))
    harmonics = np.outer(MAINS_HZ, np.arange(1, _HUM_HARMONICS + 1))
    return float(10 * np.log10(tones[harmonics].sum(axis=1).max() + 1e-30))
