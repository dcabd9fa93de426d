"""Automatic suggestion of the signal type of an alaryngeal /a/ (van As-Brooks et al. 2006)."""

import numpy as np
from scipy import fft

from teqa_gui.dsp.frames import find_runs, frame_signal, iter_blocks
from teqa_gui.measures.excerpt import Excerpt, resample_excerpt
from teqa_gui.measures.pitch import PITCH_FLOOR_HZ, track_pitch
from teqa_gui.measures.praat import acoustic_jobs
from teqa_gui.measures.praat.client import run_in_praat_worker
from teqa_gui.measures.speech_intervals import ACTIVITY_RATE as RATE

# The lower bounds of types I, II and III in NKI's TEVA.
_VOICED_FRACTION_BOUNDS = (0.902, 0.775, 0.5)
_HNR_BOUNDS_DB = (7.2, 4.05, 1.9)
_GNE_BOUNDS = (0.820, 0.795, 0.745)

_STABLE_SECONDS = 2
_MIN_HARMONIC_SECONDS = 1
_MAX_SECONDS = 10  # taken from the center of the vowel, for HNR and GNE
_WINDOW_SECONDS = 0.1  # as in the spectrogram used for visual typing
_UPPER_BAND_HZ = (700, 1300)
_MIN_COMB_STRENGTH = 0.35


def suggest_signal_type(excerpt: Excerpt) -> int:
    """Return the type, 1 to 4: the median of the types given by voiced fraction, HNR and GNE.

    The result is never better than the stability and harmonicity criteria allow.
    """
    voiced = track_pitch(excerpt).voiced
    if voiced.sum() * acoustic_jobs.STEP_SECONDS < _MIN_HARMONIC_SECONDS:
        return 4
    if np.diff(find_runs(voiced)).max() * acoustic_jobs.STEP_SECONDS < _STABLE_SECONDS:
        min_type = 3
    else:
        min_type = 1 if _has_upper_harmonics(excerpt) else 2
    samples = resample_excerpt(excerpt, RATE)
    center_samples = samples[max(0, (len(samples) - _MAX_SECONDS * RATE) // 2) :][
        : _MAX_SECONDS * RATE
    ]
    hnr = run_in_praat_worker(
        excerpt, acoustic_jobs.compute_harmonicity, center_samples, RATE, PITCH_FLOOR_HZ
    ).mean()
    gne = run_in_praat_worker(excerpt, acoustic_jobs.compute_max_windowed_gne, center_samples, RATE)
    criteria = (voiced.mean(), _VOICED_FRACTION_BOUNDS), (hnr, _HNR_BOUNDS_DB), (gne, _GNE_BOUNDS)
    types = sorted(1 + sum(value < bound for bound in bounds) for value, bounds in criteria)
    return int(max(min_type, types[1]))


def _has_upper_harmonics(excerpt: Excerpt) -> bool:
    """Return whether the spectrum around 1,000 Hz is mostly a harmonic comb spaced at F0."""
    track, length = track_pitch(excerpt), round(_WINDOW_SECONDS * RATE)
    all_frames = frame_signal(
        np.pad(resample_excerpt(excerpt, RATE), length // 2), length=length, hop=1
    )
    frequencies = fft.rfftfreq(length, 1 / RATE)
    band = (frequencies >= _UPPER_BAND_HZ[0]) & (frequencies <= _UPPER_BAND_HZ[1])
    comb_strengths = []
    for block in iter_blocks(np.flatnonzero(track.voiced)[::5]):
        rows = all_frames[np.round(track.times[block] * RATE).astype(np.intp)]
        power = np.abs(fft.rfft(rows * np.hanning(length))[:, band]) ** 2 + 1e-30
        phasors = np.exp(2j * np.pi * frequencies[band] / track.f0[block, None])
        comb_strengths.append(np.abs((power * phasors).sum(axis=1)) / power.sum(axis=1))
    return bool(np.median(np.concatenate(comb_strengths)) > _MIN_COMB_STRENGTH)
