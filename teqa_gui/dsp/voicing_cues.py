"""Cues that distinguish a voice from background noise: periodicity, level rises and tones."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from teqa_gui.dsp.cepstrum import CepstralSettings, iter_prominences
from teqa_gui.dsp.frames import find_runs
from teqa_gui.dsp.voice_activity import (
    DIGITAL_SILENCE_DB,
    HOP_SECONDS,
    compute_frame_levels,
    iter_band_spectra,
)

_SEGMENT_SECONDS = 4
_MAX_SEGMENTS = 3
_MIN_SOUND_FRAMES = round(0.2 / HOP_SECONDS)
_MEDIAN_FRAMES = 9  # long enough to reject clicks
_MEDIAN_BINS = 15  # about 450 Hz
_MAX_HZ = 4000
_HUM_HZ, _RUMBLE_HZ = 150, 500
_MAINS_HZ = (50, 60)
_MIN_TONE_HZ, _TONE_RADIUS_HZ = 65, 10
_HUM_OFFSETS_HZ = np.array([-25, -2, 2, 25])  # edges of a harmonic's surround and its peak
_WIDE_F0_SETTINGS = CepstralSettings(floor=40, ceiling=500, step=HOP_SECONDS, time_smoothing=0.03)
_MIN_RISE_SECONDS = 0.8  # longer than most breaths
_MIN_SYLLABLES = 6

# Thresholds in dB for cepstral peak prominence (CPP), level rises and tones.
_STRONG_CPP, _WEAK_CPP, _TONAL_CPP = 14, 10, 6
_STRONG_RISE, _SYLLABLE_RISE, _WEAK_RISE = 15, 12, 10
_TONE_PURITY, _CLEAR_TONE, _FAINT_TONE = 20, 22, 7


@dataclass(frozen=True, eq=False)
class CandidateSegment:
    """A segment of up to 4 s, with digital silence removed and mains hum attenuated."""

    samples: NDArray[np.float32]
    loud_intervals: NDArray[np.floating]
    """The start and end times of its louder parts in s, shape (n, 2)."""
    has_weak_cue: bool
    """Whether it has a voicing cue that machine noise or noise suppression can also produce."""
    has_strong_cue: bool
    """Whether it has a cue that is sufficient evidence of a voice."""


def iter_loudest_segments(signal: NDArray[np.floating], rate: int) -> Iterator[CandidateSegment]:
    """Yield up to three candidate segments for a voice, loudest first."""
    levels = compute_frame_levels(signal, rate).clip(min=-120)
    length = round(_SEGMENT_SECONDS / HOP_SECONDS)
    starts = np.arange(0, max(len(levels) - length // 2, 1), length // 2)
    loudest = sorted(starts, key=lambda start: -levels[start : start + length].mean())
    for start in loudest[:_MAX_SEGMENTS]:
        samples = signal[round(start * HOP_SECONDS * rate) :][: _SEGMENT_SECONDS * rate]
        segment_levels = compute_frame_levels(samples, rate)
        nonsilent = segment_levels > levels.max() - DIGITAL_SILENCE_DB
        if nonsilent.sum() >= _MIN_SOUND_FRAMES:
            frame_ids = np.linspace(0, len(nonsilent), len(samples), endpoint=False, dtype=np.intp)
            yield _analyze_segment(_attenuate_hum(samples[nonsilent[frame_ids]], rate), rate)


def _analyze_segment(samples: NDArray[np.floating], rate: int) -> CandidateSegment:
    power = np.concatenate([*iter_band_spectra(samples, rate, (0, _MAX_HZ))]) + np.float64(1e-30)
    freqs = np.linspace(0, _MAX_HZ, power.shape[1], endpoint=False)
    levels, above_rumble = (
        _median_filter(10 * np.log10(power[:, freqs > cutoff].sum(axis=1)), _MEDIAN_FRAMES)
        for cutoff in (_HUM_HZ, _RUMBLE_HZ)
    )
    loud = levels > _find_sustained_max(levels) - 10
    spectrum = 10 * np.log10(np.mean(power[loud] / power[loud].sum(axis=1, keepdims=True), axis=0))
    tone = _measure_tone_prominence(spectrum, freqs)
    peak = _measure_cepstral_peak(samples, rate)
    has_speech_rise = _has_level_rise(above_rumble, _STRONG_RISE) or _has_level_rise(
        above_rumble, _SYLLABLE_RISE, _MIN_SYLLABLES
    )
    is_periodic = peak >= (_TONAL_CPP if tone >= _FAINT_TONE else _WEAK_CPP)
    return CandidateSegment(
        samples.astype(np.float32),
        find_runs(loud) * HOP_SECONDS,
        has_weak_cue=is_periodic or tone >= _CLEAR_TONE or _has_level_rise(levels, _WEAK_RISE),
        has_strong_cue=peak >= _STRONG_CPP or has_speech_rise or _is_pure_tone(samples, rate),
    )


def _has_level_rise(levels: NDArray[np.float64], margin_db: float, min_runs: int = 1) -> bool:
    is_raised = levels > max(np.percentile(levels, 5) + margin_db, _find_sustained_max(levels) - 15)
    return bool(
        is_raised.sum() * HOP_SECONDS >= _MIN_RISE_SECONDS and len(find_runs(is_raised)) >= min_runs
    )


def _measure_tone_prominence(spectrum: NDArray[np.float64], freqs: NDArray[np.float64]) -> float:
    """Return the prominence in dB of the strongest peak, if it is narrow and in 90-1600 Hz."""
    strongest = spectrum > spectrum[freqs > 90].max() - 3
    narrow = spectrum > _median_filter(spectrum, _MEDIAN_BINS) + 6
    below, above = np.minimum.accumulate(spectrum), np.minimum.accumulate(spectrum[::-1])[::-1]
    heights = spectrum - np.maximum(below, above)
    return float(heights[strongest & narrow & (freqs > 90) & (freqs < 1600)].max(initial=0))


def _is_pure_tone(signal: NDArray[np.floating], rate: int) -> bool:
    """Return whether one tone above the mains frequency has 99% of the power, unlike any noise."""
    power = np.abs(fft.rfft(signal * np.hanning(len(signal)))) ** 2
    freqs = fft.rfftfreq(len(signal), 1 / rate)
    tone_hz = freqs[power.argmax()]
    residual = power[np.abs(freqs - tone_hz) > _TONE_RADIUS_HZ].sum()
    return bool(tone_hz > _MIN_TONE_HZ and residual < power.sum() * 10 ** (-_TONE_PURITY / 10))


def _measure_cepstral_peak(signal: NDArray[np.floating], rate: int) -> float:
    # Without a noise floor, the edges of a telephone band would cause a cepstral peak.
    floor = np.random.default_rng(0).standard_normal(len(signal)) * signal.std() / 100
    peaks = np.concatenate([*iter_prominences(signal + floor, rate, settings=_WIDE_F0_SETTINGS)])
    return _find_sustained_max(_median_filter(peaks, _MEDIAN_FRAMES))


def _attenuate_hum(signal: NDArray[np.floating], rate: int) -> NDArray[np.floating]:
    """Attenuate mains harmonics by up to 20 dB. A voice drifts off them or matches only a few."""
    n_fft = fft.next_fast_len(len(signal), real=True)
    spectrum, freqs = fft.rfft(signal, n_fft), fft.rfftfreq(n_fft, 1 / rate)
    for mains in _MAINS_HZ:
        multiples = np.arange(1, 1000 // mains)
        bins, mags = freqs.searchsorted(mains * multiples[:, None] + _HUM_OFFSETS_HZ), abs(spectrum)
        floors = np.array([3 * np.median(mags[first:last]) for first, _, _, last in bins])
        tones = np.array([mags[low:high].max(initial=0) for _, low, high, _ in bins])
        present = multiples[tones > np.maximum(2 * floors, tones.max() / 30)]
        if np.gcd.reduce(present) <= 2:  # hum repeats once or twice in each cycle of the mains
            for (_, low, high, _), level in zip(bins, floors, strict=True):
                spectrum[low:high] *= np.clip(level / (mags[low:high] + 1e-20), 0.1, 1)
    return fft.irfft(spectrum, n_fft)[: len(signal)]


def _find_sustained_max(values: NDArray[np.floating]) -> float:
    """Return the highest value reached in at least `_MIN_SOUND_FRAMES` frames."""
    return float(np.sort(values)[-min(_MIN_SOUND_FRAMES, len(values))])


def _median_filter(values: NDArray[np.floating], size: int) -> NDArray[np.float64]:
    return ndimage.median_filter(values.astype(np.float64), size, mode="nearest")
