"""The Praat worker job that computes Androutsos's (2016, appendix B) parameters."""

from typing import Any

import numpy as np

from teqa_gui.measures.praat.acoustic_jobs import (
    Samples,
    call_praat,
    compute_harmonicity,
    create_praat_sound,
)

STATISTICS = ("mean", "minimum", "maximum", "SD")
JITTER_TYPES = ("local", "local, absolute", "rap", "ppq5", "ddp")
SHIMMER_TYPES = ("local", "local_dB", "apq3", "apq5", "apq11", "dda")
FORMANT_NUMBERS = (1, 2, 3, 4)

_FEMALE_F0_THRESHOLD_HZ = 165  # a take does not store the speaker's sex, so F0 is the proxy


def compute_parameters(samples: Samples, rate: float, alaryngeal: bool) -> list[float]:
    """Return the STATISTICS of intensity, F0, HNR, formants and MFCCs, then jitter and shimmer.

    An undefined parameter is NaN.
    """
    intensity_floor, floor, ceiling, max_period = (
        (40, 40, 300, 0.03) if alaryngeal else (100, 75, 600, 0.02)
    )
    voice = _remove_silences(create_praat_sound(samples, rate), intensity_floor)
    voice.scale_intensity(70)  # an uncalibrated level reflects the recorder, not the voice
    pitch = call_praat(voice, "To Pitch", 0, floor, ceiling)
    is_female = (
        not alaryngeal
        and call_praat(pitch, "Get quantile", 0, 0, 0.5, "Hertz") > _FEMALE_F0_THRESHOLD_HZ
    )
    formants = call_praat(voice, "To Formant (burg)", 0, 5, 5500 if is_female else 5000, 0.025, 50)
    mfcc = call_praat(voice, "To MFCC", 12, 0.015, 0.005, 100, 100, 0)
    pulses = call_praat([voice, pitch], "To PointProcess (cc)")
    limits = 0, 0, 0.0001, max_period, 1.3
    return [
        *_summarize_frames(call_praat(voice, "To Intensity", intensity_floor, 0, False).values),
        *_summarize_track(pitch.selected_array["frequency"]),
        *_summarize_frames(compute_harmonicity(voice.values[0], rate, floor)),
        *(
            value
            for n in FORMANT_NUMBERS
            for value in _summarize_track(call_praat(formants, "To Matrix", n).values)
        ),
        *_summarize_frames(call_praat(mfcc, "To Matrix").values),
        *(call_praat(pulses, f"Get jitter ({kind})", *limits) for kind in JITTER_TYPES),
        *(
            call_praat([voice, pulses], f"Get shimmer ({kind})", *limits, 1.6)
            for kind in SHIMMER_TYPES
        ),
    ]


def _remove_silences(praat_sound: Any, floor: float) -> Any:
    intensity = call_praat(praat_sound, "To Intensity", floor, 0, False)
    text_grid = call_praat(
        intensity, "To TextGrid (silences)", -35, 0.1, 0.05, "silent", "sounding"
    )
    parts = call_praat(
        [praat_sound, text_grid], "Extract intervals where", 1, False, "is equal to", "sounding"
    )
    return call_praat(parts, "Concatenate")


def _summarize_track(frequencies: Samples) -> list[float]:
    """Use frame extremes: Praat's parabolic ones can fall below 0 Hz for F1 and be undefined."""
    return _summarize_frames(frequencies[frequencies > 0])


def _summarize_frames(values: Samples) -> list[float]:
    if values.size < 2:
        return [np.nan] * len(STATISTICS)
    return list(map(float, (values.mean(), values.min(), values.max(), values.std(ddof=1))))
