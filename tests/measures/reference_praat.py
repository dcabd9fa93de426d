"""A reference AVQI computed with Praat commands only, as an independent check."""

import warnings

import numpy as np
import parselmouth
from parselmouth.praat import call


def compute_reference_avqi(speech, vowel):
    """Return the AVQI of the recordings `speech` and `vowel`."""
    speech, vowel = (
        call(
            parselmouth.Sound(item.samples.astype(float), item.rate),
            "Filter (stop Hann band)",
            0,
            34,
            0.1,
        )
        for item in (speech, vowel)
    )
    sounding = call(_extract_sounding_parts(speech), "Concatenate")
    min_power = 0.3 * call(sounding, "Get power in air")
    voiced_frames = []
    for index in range(int(sounding.duration / 0.03)):
        frame = sounding.extract_part(index * 0.03, (index + 1) * 0.03)
        zeroes = call(
            call(frame, "To PointProcess (zeroes)", 1, True, True), "Get number of points"
        )
        if call(frame, "Get power in air") > min_power and zeroes / 0.03 < 3000:
            voiced_frames.append(frame)
    grid = _detect_silences(vowel)
    times = [
        call(grid, f"Get {edge} time of interval", 1, interval)
        for interval in range(1, call(grid, "Get number of intervals", 1) + 1)
        if call(grid, "Get label of interval", 1, interval) == "sounding"
        for edge in ("start", "end")
    ]
    sustained = vowel.extract_part(max(times[0], times[-1] - 3), times[-1])
    voice = call([*voiced_frames, sustained], "Concatenate")

    cepstrogram = call(voice, "To PowerCepstrogram", 60, 0.002, 5000, 50)
    settings = False, 0.01, 0.001, 60, 330, 0.05, "Parabolic", 0.001, 0, "Straight", "Robust"
    ltas = call(voice, "To Ltas", 1)
    slope, tilt = (
        call(item, "Get slope", 0, 1000, 1000, 10_000, "energy")
        for item in (ltas, call(ltas, "Compute trend line", 1, 10_000))
    )
    pulses = call(voice, "To PointProcess (periodic, cc)", 50, 400)
    shimmer, shimmer_db = (
        call([voice, pulses], f"Get shimmer ({kind})", 0, 0, 0.0001, 0.02, 1.3, 1.6)
        for kind in ("local", "local_dB")
    )
    pitch = call(voice, "To Pitch (cc)", 0, 75, 15, False, 0.03, 0.45, 0.01, 0.35, 0.14, 600)
    objects = [voice, pitch, call([voice, pitch], "To PointProcess (cc)")]
    report = call(objects, "Voice report", 0, 0, 75, 600, 1.3, 1.6, 0.03, 0.45)
    hnr = report.split("Mean harmonics-to-noise ratio: ")[1].split()[0]
    terms = [
        call(cepstrogram, "Get CPPS", *settings),
        float(hnr.replace("--undefined--", "nan")),
        *(100 * shimmer, shimmer_db, slope, tilt),
    ]
    return (4.152 + np.dot([-0.177, -0.006, -0.037, 0.941, 0.01, 0.093], terms)) * 2.8902


def _detect_silences(sound):
    # Praat warns about a sound without silence, such as a trimmed vowel.
    with warnings.catch_warnings(action="ignore", category=parselmouth.PraatWarning):
        return call(
            sound, "To TextGrid (silences)", 50, 0.003, -25, 0.1, 0.1, "silence", "sounding"
        )


def _extract_sounding_parts(sound):
    criteria = 1, False, "does not contain", "silence"
    return call([sound, _detect_silences(sound)], "Extract intervals where", *criteria)
