"""F0 tracking with Praat's autocorrelation method.

Praat receives the low-passed waveform, whose periodicity is robust to noise and formant ringing. A
rectified signal is tried as well for two cases where that fails: missing low harmonics, as in
telephone speech, and a low, irregular voice that is periodic only in its pulse envelope. A
voice above the usual ceiling is tracked separately, in a wider band.
"""

from copy import replace
from dataclasses import dataclass

import numpy as np
import soxr
from numpy.typing import NDArray

from teqa_gui.dsp.frames import find_runs
from teqa_gui.dsp.hum import remove_hum
from teqa_gui.dsp.periodicity import has_alternating_pulses
from teqa_gui.dsp.voice_activity import HOP_SECONDS, compute_frame_levels, is_in_intervals
from teqa_gui.measures.excerpt import Excerpt, resample_excerpt, shared
from teqa_gui.measures.mains_hum import get_hum_lines
from teqa_gui.measures.praat import acoustic_jobs
from teqa_gui.measures.praat.client import run_in_praat_worker
from teqa_gui.measures.speech_intervals import (
    ACTIVITY_RATE,
    compute_speech_fraction,
    get_speech_intervals,
)
from teqa_gui.measures.values import ALARYNGEAL, Voice

PITCH_FLOOR_HZ = 40
_CEILING_HZ = 600
_ALARYNGEAL_CEILING_HZ = 300
_HIGH_CEILING_HZ = 1600  # leaves room for vibrato at 1,500 Hz
_HIGH_FLOOR_HZ = 480  # a voice above `_CEILING_HZ` has no harmonic below this

_RATE = 4000
_ENVELOPE_RATE = 2000
_HIGH_RATE = 8000
_HIGH_CUTOFF_HZ = 3000
_EMPTY_BAND_DB = 17
_CONFIDENT_STRENGTH = 0.8  # an autocorrelation that noise rarely reaches
_MIN_WEAK_RUN_SECONDS = 0.3  # noise rarely holds one pitch for this long
_MIN_CONFIDENCE = 0.1
_SUFFICIENT_CONFIDENCE = 0.5
_SILENCE_RMS_RATIO = 0.1  # relative to the RMS of the speech

# A run outside the speaker's usual range is real if it is this long and this periodic.
_MIN_BREAK_SECONDS = 0.2
_MIN_BREAK_STRENGTH = 0.9
_MAX_STEP_RATIO = 1.3  # between consecutive frames of one run
# By how much a lower F0 must fit better than a higher one, since every multiple of a period fits.
_SUBHARMONIC_MARGIN = 0.25
_HARMONIC_TOLERANCE = 0.03
_MACHINE_F0_SPREAD = 0.01  # the interquartile range of an electrolarynx, relative to its F0
_MAX_HALVED_F0_HZ = 80


@dataclass(frozen=True, eq=False)
class PitchTrack:
    """`f0` in Hz, NaN where unvoiced, at `times` in seconds from the start of the excerpt."""

    times: NDArray[np.float64]
    f0: NDArray[np.float64]
    strength: NDArray[np.float64]
    """The autocorrelation at the period, from 0 to 1."""

    @property
    def voiced(self) -> NDArray[np.bool_]:
        """A mask of the frames that have an F0."""
        return np.isfinite(self.f0)

    def sample_at(self, times: NDArray[np.float64]) -> PitchTrack:
        """Return the frames nearest to `times`."""
        indices = np.interp(times, self.times, np.arange(len(self.times))).round().astype(np.intp)
        return PitchTrack(times, self.f0[indices], self.strength[indices])


@dataclass(frozen=True, eq=False)
class _PitchInput:
    """A signal with the voice's period. Frames peaking below `silence_threshold` are unvoiced."""

    samples: NDArray[np.float32]
    rate: int
    ceiling: float
    silence_threshold: float


@shared
def track_pitch(excerpt: Excerpt) -> PitchTrack:
    """Return the F0 track, entirely unvoiced for a whisper. Raises Withheld if Praat fails."""
    track = _correct_halved_pulse_rate(excerpt, _track_usual_range(excerpt))
    return track if excerpt.request.voice in ALARYNGEAL else _add_high_runs(excerpt, track)


def _track_usual_range(excerpt: Excerpt) -> PitchTrack:
    source = _build_waveform_input(excerpt)
    track, confidence = _run_tracker(excerpt, source, PITCH_FLOOR_HZ, source.ceiling)
    if lacks_low_frequencies(excerpt):
        restored = _build_envelope_input(
            excerpt, np.maximum(_get_signal(excerpt), 0), 550, source.ceiling
        )
        restored_track, restored_confidence = _run_tracker(
            excerpt, restored, PITCH_FLOOR_HZ, source.ceiling
        )
        # The waveform is more accurate, unless its track has jumped to higher harmonics.
        if restored_confidence > max(confidence / 2, _MIN_CONFIDENCE) and (
            not confidence or _compute_upper_f0(restored_track) < 0.94 * _compute_upper_f0(track)
        ):
            source, track, confidence = restored, restored_track, restored_confidence
    if confidence < _SUFFICIENT_CONFIDENCE:
        envelope = _build_pulse_input(
            excerpt, compress=excerpt.request.voice is Voice.ELECTROLARYNX
        )
        pulse_track, pulse_confidence = _run_tracker(
            excerpt, envelope, PITCH_FLOOR_HZ, envelope.ceiling
        )
        if pulse_confidence > confidence + _MIN_CONFIDENCE:
            source, track, confidence = envelope, pulse_track, pulse_confidence
    if (
        confidence < _MIN_CONFIDENCE / 2
        and compute_speech_fraction(excerpt, track.times, track.voiced) < 0.5
    ):
        return replace(track, f0=np.full_like(track.f0, np.nan))
    # A second pass within the speaker's range excludes octave errors.
    low, high = np.nanpercentile(track.f0, [25, 75])
    floor, ceiling = max(PITCH_FLOOR_HZ, 0.65 * low), min(source.ceiling, 1.9 * high)
    narrow_track, _ = _run_tracker(excerpt, source, floor, ceiling)
    return _restore_pitch_breaks(narrow_track, track.sample_at(narrow_track.times), floor, ceiling)


def _restore_pitch_breaks(
    narrow: PitchTrack, wide: PitchTrack, floor: float, ceiling: float
) -> PitchTrack:
    """Copy the sustained runs of `wide` that leave `floor` to `ceiling` Hz and fit the signal."""
    advantage = wide.strength - np.where(narrow.voiced, narrow.strength, 0)
    is_break = np.zeros(len(wide.times), bool)
    for run in _list_sustained_runs(wide, wide.voiced):
        for is_outside, min_advantage in (
            (wide.f0[run] > ceiling, -_HARMONIC_TOLERANCE),
            (wide.f0[run] < floor, _SUBHARMONIC_MARGIN),
        ):
            frames = run[is_outside]
            is_break[frames] = _is_sustained(wide, frames) and (
                np.median(advantage[frames]) > min_advantage
            )
    return _merge_tracks(narrow, wide, is_break)


def _add_high_runs(excerpt: Excerpt, track: PitchTrack) -> PitchTrack:
    """Replace the frames of `track` in which the voice is above `_CEILING_HZ`."""
    signal = _get_downsampled(excerpt)
    is_high = _lacks_low_harmonics(signal, _RATE)
    if np.diff(find_runs(is_high)).max(initial=0) * HOP_SECONDS < _MIN_BREAK_SECONDS:
        return track
    source = _PitchInput(
        _filter_high_voice(_get_signal(excerpt)),
        _HIGH_RATE,
        _HIGH_CEILING_HZ,
        _SILENCE_RMS_RATIO**2 * _compute_speech_rms(excerpt, signal, _RATE),
    )
    high = _run_tracker(excerpt, source, PITCH_FLOOR_HZ, source.ceiling)[0].sample_at(track.times)
    is_high = is_high[(track.times / HOP_SECONDS).astype(np.intp)]
    is_replaced = np.zeros(len(track.times), bool)
    for run in _list_sustained_runs(high, high.f0 > _HIGH_FLOOR_HZ):
        is_replaced[run] = is_high[run].mean() > 0.5 and high.f0[run].max() > 0.95 * _CEILING_HZ
    return _merge_tracks(track, high, is_replaced)


def _correct_halved_pulse_rate(excerpt: Excerpt, track: PitchTrack) -> PitchTrack:
    """Double F0 where the period spans two unequal pulses of an electrolarynx."""
    voice = excerpt.request.voice
    if voice not in (Voice.ELECTROLARYNX, Voice.UNKNOWN) or not track.voiced.any():
        return track
    lowest, low, high = np.nanpercentile(track.f0, [10, 25, 75])
    is_machine = voice is Voice.ELECTROLARYNX or (
        high < _MAX_HALVED_F0_HZ and high - low < _MACHINE_F0_SPREAD * low
    )
    if is_machine and has_alternating_pulses(
        _build_pulse_input(excerpt, compress=True).samples, _ENVELOPE_RATE / lowest
    ):
        return replace(track, f0=np.where(track.f0 < np.sqrt(2) * lowest, 2 * track.f0, track.f0))
    return track


def _list_sustained_runs(track: PitchTrack, mask: NDArray[np.bool_]) -> list[NDArray[np.intp]]:
    """Return the frame indices of each sustained run of `mask` that has no jump in F0."""
    indices = np.flatnonzero(mask)
    is_jump = np.abs(np.diff(np.log(track.f0[indices]))) > np.log(_MAX_STEP_RATIO)
    runs = np.split(indices, 1 + np.flatnonzero(is_jump | (np.diff(indices) > 1)))
    return [run for run in runs if _is_sustained(track, run)]


def _is_sustained(track: PitchTrack, frames: NDArray[np.intp]) -> bool:
    return len(frames) * acoustic_jobs.STEP_SECONDS >= _MIN_BREAK_SECONDS and bool(
        np.median(track.strength[frames]) >= _MIN_BREAK_STRENGTH
    )


def _merge_tracks(track: PitchTrack, other: PitchTrack, use_other: NDArray[np.bool_]) -> PitchTrack:
    return PitchTrack(
        track.times,
        np.where(use_other, other.f0, track.f0),
        np.where(use_other, other.strength, track.strength),
    )


def _lacks_low_harmonics(signal: NDArray[np.float32], rate: int) -> NDArray[np.bool_]:
    """Return a mask of the frames, `HOP_SECONDS` apart, that may hold a high voice."""
    low, high = (
        compute_frame_levels(signal, rate, band=band)
        for band in ((90, _HIGH_FLOOR_HZ), (_HIGH_FLOOR_HZ, _HIGH_CEILING_HZ))
    )
    return low < high - _EMPTY_BAND_DB


def _filter_high_voice(signal: NDArray[np.float32]) -> NDArray[np.float32]:
    return _band_pass(soxr.resample(signal, ACTIVITY_RATE, _HIGH_RATE), _HIGH_RATE, _HIGH_CUTOFF_HZ)


def estimate_frame_f0(frame: NDArray[np.float32], *, alaryngeal: bool) -> float:
    """Return F0 in Hz, or NaN, at the center of a short `frame` sampled at `ACTIVITY_RATE`.

    Praat runs in this process, because the frame is cheap and the worker may be busy.
    """
    downsampled = soxr.resample(frame, ACTIVITY_RATE, _RATE)
    if not alaryngeal and _lacks_low_harmonics(downsampled, _RATE).mean() > 0.5:
        _, f0, strength = acoustic_jobs.compute_pitch(
            _filter_high_voice(frame), _HIGH_RATE, PITCH_FLOOR_HZ, _HIGH_CEILING_HZ, 1e-6
        )
        center = len(f0) // 2
        if f0[center] > _HIGH_FLOOR_HZ and strength[center] >= _MIN_BREAK_STRENGTH:
            return float(f0[center])
    _, f0, _ = acoustic_jobs.compute_pitch(
        _band_pass(downsampled, _RATE, 1000), _RATE, PITCH_FLOOR_HZ, _get_ceiling(alaryngeal), 1e-6
    )
    return float(f0[len(f0) // 2]) or np.nan


def _get_ceiling(alaryngeal: bool) -> float:
    return _ALARYNGEAL_CEILING_HZ if alaryngeal else _CEILING_HZ


def _run_tracker(
    excerpt: Excerpt, source: _PitchInput, floor: float, ceiling: float
) -> tuple[PitchTrack, float]:
    """Return the track and its confidence: the fraction of speech that is strongly periodic."""
    times, f0, strength = run_in_praat_worker(
        excerpt,
        acoustic_jobs.compute_pitch,
        source.samples,
        source.rate,
        floor,
        ceiling,
        source.silence_threshold,
    )
    f0 = np.where((f0 > 0) & is_in_intervals(times, get_speech_intervals(excerpt)), f0, np.nan)
    for start, end in find_runs(np.isfinite(f0)):
        if (
            strength[start:end].max() < _CONFIDENT_STRENGTH
            and (end - start) * acoustic_jobs.STEP_SECONDS < _MIN_WEAK_RUN_SECONDS
        ):
            f0[start:end] = np.nan
    track = PitchTrack(times, f0, strength)
    return track, compute_speech_fraction(
        excerpt, track.times, track.voiced & (strength >= _CONFIDENT_STRENGTH)
    )


def _compute_upper_f0(track: PitchTrack) -> float:
    return float(np.nanpercentile(track.f0, 85))


def _build_waveform_input(excerpt: Excerpt) -> _PitchInput:
    downsampled = _get_downsampled(excerpt)
    ceiling = _get_ceiling(excerpt.request.voice in ALARYNGEAL)
    # Measured before filtering, which may leave only mains hum of a whisper.
    silence_threshold = _SILENCE_RMS_RATIO * _compute_speech_rms(excerpt, downsampled, _RATE)
    return _PitchInput(_band_pass(downsampled, _RATE, 1000), _RATE, ceiling, silence_threshold)


def _build_pulse_input(excerpt: Excerpt, *, compress: bool) -> _PitchInput:
    """Extract the envelope of the pulses. `compress` evens out their heights."""
    rectified = np.abs(np.diff(_get_signal(excerpt)))
    if compress:
        rectified **= 0.3
    return _build_envelope_input(excerpt, rectified, 400, _ALARYNGEAL_CEILING_HZ)


def _build_envelope_input(
    excerpt: Excerpt, rectified: NDArray[np.float32], cutoff_hz: float, ceiling: float
) -> _PitchInput:
    """Extract the beats between adjacent harmonics, whose frequency equals F0."""
    envelope = _band_pass(
        soxr.resample(rectified, ACTIVITY_RATE, _ENVELOPE_RATE), _ENVELOPE_RATE, cutoff_hz
    )
    return _PitchInput(
        envelope,
        _ENVELOPE_RATE,
        ceiling,
        _SILENCE_RMS_RATIO * _compute_speech_rms(excerpt, envelope, _ENVELOPE_RATE),
    )


@shared
def lacks_low_frequencies(excerpt: Excerpt) -> bool:
    """Return whether under 3% of the power is below 250 Hz, where most fundamentals are."""
    bass_power, total_power = (
        np.sum(
            10
            ** (compute_frame_levels(_get_downsampled(excerpt), _RATE, band=(60, cutoff_hz)) / 10)
        )
        for cutoff_hz in (250, 2000)
    )
    return bool(bass_power < 0.03 * total_power)


@shared
def _get_signal(excerpt: Excerpt) -> NDArray[np.float32]:
    signal = resample_excerpt(excerpt, ACTIVITY_RATE)
    return remove_hum(signal, ACTIVITY_RATE, get_hum_lines(excerpt))


@shared
def _get_downsampled(excerpt: Excerpt) -> NDArray[np.float32]:
    return soxr.resample(_get_signal(excerpt), ACTIVITY_RATE, _RATE)


def _compute_speech_rms(excerpt: Excerpt, samples: NDArray[np.float32], rate: int) -> float:
    """Return the RMS of `samples` within the speech intervals."""
    in_speech = is_in_intervals(np.arange(len(samples)) / rate, get_speech_intervals(excerpt))
    return float(np.sqrt(np.mean(samples[in_speech] ** 2))) if in_speech.any() else 1.0


def _band_pass(samples: NDArray[np.float32], rate: int, cutoff_hz: float) -> NDArray[np.float32]:
    """Remove rumble and apply a Gaussian low-pass that reaches -30 dB at `cutoff_hz`."""
    times = np.arange(-rate // 50, rate // 50 + 1) / rate
    upper, lower = (
        np.exp(-2.82 * (times * edge) ** 2) for edge in (cutoff_hz, 1.5 * PITCH_FLOOR_HZ)
    )
    kernel = upper / upper.sum() - lower / lower.sum()
    return np.convolve(samples, kernel.astype(np.float32), "same")
