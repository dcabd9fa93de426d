"""AVQI and ABI jobs for the Praat worker. Undefined values are returned as NaN."""

import re
from typing import Any

import numpy as np
import soxr

from teqa_gui.dsp.avqi_abi_terms import extract_voiced_frames
from teqa_gui.measures.praat.acoustic_jobs import (
    Samples,
    Track,
    call_praat,
    compute_praat_gne,
    create_praat_sound,
)

# Cross-correlation time grows with the rate squared, and 1 dB of HNR shifts AVQI by only 0.02.
_HNR_RATE = 16_000


def extract_voiced_speech(samples: Samples, rate: int) -> Track:
    """Return the concatenated voiced frames of the sounding intervals."""
    _, parts = _extract_sounding_parts(samples, rate)
    return extract_voiced_frames(np.concatenate([part.values[0] for part in parts]), rate)


def trim_vowel(samples: Samples, rate: int) -> Track:
    """Return the high-passed vowel without its leading and trailing silence."""
    vowel, parts = _extract_sounding_parts(samples, rate)
    return vowel.extract_part(parts[0].xmin, parts[-1].xmax).values[0]


def _extract_sounding_parts(samples: Samples, rate: int) -> tuple[Any, list[Any]]:
    """Return the high-passed sound, and its sounding parts with their times preserved."""
    filtered = call_praat(create_praat_sound(samples, rate), "Filter (stop Hann band)", 0, 34, 0.1)
    text_grid = call_praat(
        filtered, "To TextGrid (silences)", 50, 0.003, -25, 0.1, 0.1, "", "sounding"
    )
    parts = call_praat(
        [filtered, text_grid], "Extract intervals where", 1, True, "is equal to", "sounding"
    )
    return filtered, parts if isinstance(parts, list) else [parts]


def compute_avqi_terms(samples: Samples, rate: int) -> dict[str, float]:
    """Return `hnr`, `slope`, `tilt` and `shimmer_db` in dB, and `shimmer` in percent."""
    voice = create_praat_sound(samples, rate)
    ltas = call_praat(voice, "To Ltas", 1)
    trend = call_praat(ltas, "Compute trend line", 1, 10_000)
    pulses = call_praat(voice, "To PointProcess (periodic, cc)", 50, 400)
    downsampled = create_praat_sound(soxr.resample(samples, rate, _HNR_RATE), _HNR_RATE)
    pitch = call_praat(
        downsampled, "To Pitch (cc)", 0, 75, 15, False, 0.03, 0.45, 0.01, 0.35, 0.14, 600
    )
    # The report computes HNR from the pitch alone, so the choice of pulses is irrelevant.
    report = call_praat(
        [downsampled, pitch, pulses], "Voice report", 0, 0, 75, 600, 1.3, 1.6, 0.03, 0.45
    )
    hnr = re.search(r"harmonics-to-noise ratio: (-?[\d.]+)", report)
    return {
        "hnr": float(hnr[1]) if hnr else np.nan,
        "slope": call_praat(ltas, "Get slope", 0, 1000, 1000, 10_000, "energy"),
        "tilt": call_praat(trend, "Get slope", 0, 1000, 1000, 10_000, "energy"),
        **_compute_shimmer(voice, pulses, (0, 0, 0.0001, 0.02, 1.3)),
    }


def compute_abi_terms(samples: Samples, rate: int) -> dict[str, float]:
    """Return `jitter` and `shimmer` in percent, `period_sd` in s, `shimmer_db` and `gne`."""
    voice = create_praat_sound(samples, rate)
    pulses = call_praat([voice, call_praat(voice, "To Pitch", 0, 70, 600)], "To PointProcess (cc)")
    limits = 0, 0, 0.8 / 600, 1.25 / 70, 1.3  # those of a voice report from 70 to 600 Hz
    return {
        "jitter": 100 * call_praat(pulses, "Get jitter (local)", *limits),
        "period_sd": call_praat(pulses, "Get stdev period", *limits),
        "gne": compute_praat_gne(samples, rate),
        **_compute_shimmer(voice, pulses, limits),
    }


def _compute_shimmer(voice: Any, pulses: Any, limits: tuple[float, ...]) -> dict[str, float]:
    return {
        "shimmer": 100 * call_praat([voice, pulses], "Get shimmer (local)", *limits, 1.6),
        "shimmer_db": call_praat([voice, pulses], "Get shimmer (local_dB)", *limits, 1.6),
    }
