"""Synthesis of disordered voices from clean speech.

Linear prediction separates the speech into a vocal-tract filter and a source. The source is
perturbed or replaced in voiced regions, and then filtered again. Unvoiced regions, including the
background noise in pauses, are reconstructed unchanged.
"""

from copy import replace
from dataclasses import dataclass
from typing import Literal

import numpy as np
import parselmouth
import soxr
from numpy.typing import NDArray
from scipy import fft, ndimage, signal

from teqa_gui.dsp.degrade import Samples, match_level
from teqa_gui.dsp.lattice_filter import HOP_SECONDS, LatticeFilter

Track = NDArray[np.float64]
VoiceKind = Literal["te", "laryngeal"]

MIN_SECONDS = 0.1

_OVERSAMPLING = 4
# The mean absolute difference of independent standard normals, as in local jitter and shimmer.
_MEAN_STEP = 2 / np.sqrt(np.pi)


@dataclass(frozen=True, kw_only=True)
class DisorderParameters:
    """The parameters of a voice disorder. The defaults leave speech unchanged."""

    f0: float | None = None
    """Median pitch in Hz of a new source. None keeps the speaker's own source and pitch."""
    intonation: float = 1.0
    """The scale of the speaker's log-F0 contour in a new source; 0 holds it at `f0`."""
    wander: float = 0.0
    """SD in semitones of a new source's slow F0 drift."""
    jitter: float = 0.0
    """Mean difference between neighbouring periods, in per cent of the period."""
    shimmer: float = 0.0
    """Mean difference between neighbouring pulses, in per cent of their amplitude."""
    subharmonics: float = 0.0
    """Fraction of the voiced time in which every second pulse is weak and late."""
    breath: float = 0.0
    """The degree to which noise replaces the harmonics, highest first: 0 is none, 1 a whisper."""
    stoma: float = 0.0
    """Amplitude, relative to the voice, of air that escapes without passing through the tract."""
    breaks: float = 0.0
    """Fraction of the voiced time in which phonation is replaced by a weak whisper."""


def simulate(
    samples: Samples,
    rate: int,
    *,
    severity: float,
    seed: int = 0,
    voice: VoiceKind = "te",
    **overrides: float,
) -> Samples:
    """Resynthesize clean speech or a sustained vowel as a voice of `severity` from 0 to 100.

    `seed` determines both the simulated patient and the random perturbations. `overrides` sets
    fields of `DisorderParameters`, as in `f0=55`.
    """
    disorder = replace(draw_disorder_parameters(severity, voice=voice, seed=seed), **overrides)
    return resynthesize_voice(samples, rate, disorder=disorder, seed=seed)


def draw_disorder_parameters(
    severity: float, *, voice: VoiceKind = "te", seed: int = 0
) -> DisorderParameters:
    """Draw one patient's parameters. `seed` sets the balance of roughness and breathiness."""
    if not 0 <= severity <= 100:
        raise ValueError(f"severity must be from 0 to 100, got {severity}.")
    if voice not in ("te", "laryngeal"):
        raise ValueError(f"voice must be 'te' or 'laryngeal', got {voice!r}.")
    balance, pitch, instability, leak = np.random.default_rng(seed).random(4).tolist()
    degree = severity / 100
    if voice == "laryngeal":
        # Calibrated so that a model of PVQD ratings predicts about this severity; see
        # benchmarks.simulator.
        degree, knots = degree**0.5, (0, 0.5, 0.75, 1)
        rough = degree * float(np.interp(balance, knots, (0.3, 1, 1.25, 1.35)))
        breathy = degree * float(np.interp(balance, knots, (1.08, 1.03, 0.8, 0.3)))
        return DisorderParameters(
            jitter=0.5 * rough + 3.5 * rough**4,
            shimmer=2 * rough + 10 * rough**4,
            subharmonics=min(0.5 * rough**3, 0.9),
            breath=0.03 * breathy**1.5 + 0.5 * breathy**6,
            breaks=(0.05 + 0.3 * instability) * degree**5,
        )
    rough = degree * min(1.0, 0.3 + 1.4 * balance)
    breathy = degree * min(1.0, 1.7 - 1.4 * balance)
    return DisorderParameters(
        f0=(85 + 35 * pitch) * (1 - 0.4 * degree),
        intonation=0.8 - 0.5 * degree,
        wander=1.5 * degree,
        jitter=0.3 + 2 * rough + 11 * rough**3,
        shimmer=2 + 10 * rough + 25 * rough**3,
        subharmonics=0.7 * rough**2,
        breath=0.004 + 0.07 * breathy**1.5 + 0.7 * breathy**5,
        stoma=(0.04 + 0.16 * leak) * degree**1.5,
        breaks=(0.1 + 0.3 * instability) * degree**3,
    )


def resynthesize_voice(
    samples: Samples, rate: int, *, disorder: DisorderParameters, seed: int = 0
) -> Samples:
    """Apply `disorder` to the speech, preserving its length, timing and level."""
    if len(samples) < MIN_SECONDS * rate:
        raise ValueError(f"samples must last at least {MIN_SECONDS} s, got {len(samples) / rate}.")
    offset = samples.mean()
    speech = (samples - offset).astype(np.float32)
    tract = LatticeFilter.from_speech(speech, rate)
    f0, voiced = _track_f0(speech, rate, tract.times)
    if not voiced.any():
        return samples.astype(np.float32)

    rng = np.random.default_rng([seed, 1])
    source = tract.extract_source(speech)
    source_rms = tract.upsample_track(tract.compute_local_rms(source, seconds=0.03))
    voicing = tract.upsample_track(_smooth_mask(voiced))
    break_gain = tract.upsample_track(
        _smooth_mask(_draw_episodes(disorder.breaks, voiced, 0.04, rng))
    )
    diplophonic = _draw_episodes(disorder.subharmonics, voiced, 0.08, rng)

    if disorder.f0 is None:
        pulses = _locate_source_pulses(source, f0, tract)
    else:
        drift = disorder.wander / 12 * _draw_slow_noise(len(f0), 0.04, rng)
        contour = (f0 / np.median(f0[voiced])) ** disorder.intonation * 2**drift
        pulses = _phase_to_pulses(_integrate_f0(disorder.f0 * contour), tract)
    in_episode = np.interp(pulses / rate, tract.times, diplophonic)
    new_pulses, amplitudes = _perturb_pulses(pulses, in_episode, disorder, rng)
    if disorder.f0 is None:
        harmonic = _warp_cycles(source, pulses, new_pulses, amplitudes)
    else:
        harmonic = source_rms * _generate_pulse_train(new_pulses, amplitudes, len(speech), rate)

    aspiration = source_rms * _generate_turbulence(new_pulses, len(speech), rng)
    disordered = _mix_breath(harmonic, aspiration, disorder.breath, rate)
    disordered += break_gain * (aspiration - disordered)
    result = tract.synthesize_speech(source + voicing * (disordered - source))

    # A new source excites the formants differently, so restore the original level.
    target_rms, actual_rms = (
        tract.compute_local_rms(audio, seconds=0.1) for audio in (speech, result)
    )
    result *= tract.upsample_track((target_rms + 1e-9) / (actual_rms + 1e-9)) * (
        1 - 0.7 * break_gain * voicing
    )
    if disorder.stoma:
        hiss = match_level(_generate_stoma_noise(len(speech), rate, rng), speech[voicing > 0.5])
        result += disorder.stoma * hiss * tract.upsample_track(_generate_leak_envelope(voiced, rng))
    result += offset
    # Sharper pulses must not clip a file that did not clip before.
    return result * min(1.0, max(0.99, np.abs(samples).max()) / np.abs(result).max())


def _track_f0(speech: Samples, rate: int, times: Track) -> tuple[Track, NDArray[np.bool_]]:
    """Return Praat's F0 in Hz at `times`, interpolated where unvoiced, and the voicing mask."""
    audio = parselmouth.Sound(soxr.resample(speech, rate, 4000), 4000)
    pitch = audio.to_pitch_ac(0.01, 60, voicing_threshold=0.4, pitch_ceiling=500)
    f0 = pitch.selected_array["frequency"]
    has_f0 = f0 > 0
    if not has_f0.any():
        return np.zeros_like(times), np.zeros(len(times), dtype=bool)
    # Dilate the mask, since voicing missed at its edges would keep the speaker's original F0.
    voiced = ndimage.binary_dilation(np.interp(times, pitch.xs(), has_f0) > 0.5, iterations=3)
    return np.interp(times, pitch.xs()[has_f0], f0[has_f0]), voiced


def _integrate_f0(f0: Track) -> Track:
    """Return the cumulative phase at each frame, in cycles."""
    return (np.cumsum(f0) - f0[0]) * HOP_SECONDS


def _phase_to_pulses(phase: Track, tract: LatticeFilter) -> Track:
    """Return the sample positions at which `phase` crosses each integer."""
    return np.interp(np.arange(np.ceil(phase[0]), phase[-1]), phase, tract.times * tract.rate)


def _locate_source_pulses(source: Samples, f0: Track, tract: LatticeFilter) -> Track:
    """Return pulse positions in samples: the cycles of `f0`, phase-aligned to the source energy."""
    phase = _integrate_f0(f0)
    cycle = np.interp(np.arange(len(source)), tract.times * tract.rate, phase) % 1
    angle, energy = 2 * np.pi * cycle.astype(np.float32), source**2
    sine, cosine = (
        tract.compute_local_mean(energy * wave(angle), seconds=0.06) for wave in (np.sin, np.cos)
    )
    lag = np.unwrap(np.arctan2(sine, cosine)) / (2 * np.pi)
    steps = np.maximum(np.diff(phase - lag), np.diff(phase) / 2)
    return _phase_to_pulses(np.cumsum([-lag[0], *steps]), tract)


def _perturb_pulses(
    pulses: Track, diplophonic: Track, disorder: DisorderParameters, rng: np.random.Generator
) -> tuple[Track, Track]:
    """Return the pulse positions and amplitudes after jitter, shimmer and subharmonics."""
    errors, gains = rng.standard_normal((2, len(pulses)))
    errors = np.clip(errors * disorder.jitter / 100 / _MEAN_STEP, -0.35, 0.35)
    periods = np.gradient(pulses)
    # A leaky integrator accumulates period errors without drifting away from the articulation.
    shifts = signal.lfilter([1], [1, -0.97], errors * periods)
    weak = diplophonic * (np.arange(len(pulses)) % 2)
    amplitudes = np.exp(gains * disorder.shimmer / 100 / _MEAN_STEP) * (1 - 0.6 * weak)
    return np.maximum.accumulate(pulses + shifts + 0.06 * weak * periods), amplitudes


def _warp_cycles(source: Samples, pulses: Track, new_pulses: Track, amplitudes: Track) -> Samples:
    """Time-warp and scale `source` so that each pulse has its new position and amplitude."""
    positions = np.arange(len(source))
    warped = positions + np.interp(positions, new_pulses, pulses - new_pulses)
    upsampled = signal.resample_poly(source, _OVERSAMPLING, 1, window=("kaiser", 8.0))
    resampled = upsampled.take(np.rint(warped * _OVERSAMPLING).astype(np.intp), mode="clip")
    return resampled * np.interp(positions, new_pulses, amplitudes).astype(np.float32)


def _generate_pulse_train(times: Track, amplitudes: Track, length: int, rate: int) -> Samples:
    """Return a pulse train with a flat spectrum and approximately unit power."""
    train = np.zeros(length, dtype=np.float32)
    offsets = np.arange(-7, 9)
    indices = times.astype(np.intp)[:, None] + offsets
    distance = indices - times[:, None]
    kernels = np.sinc(distance) * np.cos(np.pi * distance / 16) ** 2
    scales = amplitudes * np.sqrt(np.gradient(times))
    np.add.at(train, np.clip(indices, 0, length - 1), kernels * scales[:, None])
    # Closure is not instantaneous: disperse the high frequencies over 2 ms, and remove DC.
    freqs = fft.rfftfreq(rate // 10, 1 / rate)
    delay = 0.05 + 0.001 * (1 - np.cos(2 * np.pi * freqs / 2900)) * np.minimum(freqs / 3000, 1)
    cycles = (np.cumsum(delay) - delay[0]) * freqs[1]
    shape = fft.irfft(freqs**2 / (freqs**2 + 30**2) * np.exp(-2j * np.pi * cycles))
    return signal.oaconvolve(train, shape.astype(np.float32), mode="same")


def _generate_turbulence(pulses: Track, length: int, rng: np.random.Generator) -> Samples:
    """Return white noise of approximately unit power, amplitude-modulated by the pulses."""
    phase = np.interp(np.arange(length), pulses, np.arange(len(pulses))) % 1
    modulation = 1 + 0.3 * np.cos(2 * np.pi * phase.astype(np.float32))
    return np.multiply(modulation, rng.standard_normal(length, dtype=np.float32), dtype=np.float32)


def _mix_breath(harmonic: Samples, air: Samples, breath: float, rate: int) -> Samples:
    if not breath:
        return harmonic
    freqs = np.linspace(0, rate / 2, 257)
    noise = breath * (0.02 + 30 * freqs**2 / (freqs**2 + 3000**2))
    ratio = noise / (noise + (1 - breath))
    # Turbulence also adds high-frequency energy that the healthy voice lacked.
    boost = 1 + 3.5 * np.cbrt(breath) * freqs**4 / (freqs**4 + 3500**4)

    def apply_gains(audio: Samples, gains: Track) -> Samples:
        taps = signal.firwin2(255, freqs, gains, fs=rate)
        return signal.oaconvolve(audio, taps.astype(np.float32), mode="same")

    return apply_gains(harmonic, np.sqrt(1 - ratio)) + apply_gains(air, boost * np.sqrt(ratio))


def _generate_stoma_noise(length: int, rate: int, rng: np.random.Generator) -> Samples:
    band = signal.butter(2, (700, min(3500, 0.4 * rate)), "bandpass", fs=rate, output="sos")
    return signal.sosfilt(band, rng.standard_normal(length))


def _generate_leak_envelope(voiced: NDArray[np.bool_], rng: np.random.Generator) -> Track:
    """Return a fluctuating per-frame gain that starts just before each phrase and ends with it."""
    leaking = ndimage.maximum_filter1d(voiced, round(0.12 / HOP_SECONDS), origin=-8)
    return _smooth_mask(leaking, seconds=0.06) * np.exp(
        0.4 * _draw_slow_noise(len(voiced), 0.1, rng)
    )


def _draw_episodes(
    fraction: float, voiced: NDArray[np.bool_], seconds: float, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """Return a frame mask covering `fraction` of the voiced frames, in runs of a few `seconds`."""
    noise = _draw_slow_noise(len(voiced), seconds, rng)
    if not fraction:
        return np.zeros_like(voiced)
    # A run of a frame or two would be a click.
    return ndimage.binary_opening(noise <= np.quantile(noise[voiced], fraction), iterations=2)


def _draw_slow_noise(frame_count: int, seconds: float, rng: np.random.Generator) -> Track:
    """Return zero-mean, unit-variance noise, smoothed by a Gaussian with an SD of `seconds`."""
    noise = ndimage.gaussian_filter1d(rng.standard_normal(frame_count), seconds / HOP_SECONDS)
    return (noise - noise.mean()) / noise.std()


def _smooth_mask(mask: NDArray[np.bool_], *, seconds: float = 0.015) -> Track:
    return ndimage.uniform_filter1d(mask.astype(float), round(seconds / HOP_SECONDS))
