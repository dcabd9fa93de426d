"""Detection of recording artifacts in the spectrum: noise, limited bandwidth and gating.

All thresholds are relative to the signal's own level, so detection is gain-invariant.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from teqa_gui.dsp.frames import find_runs, frame_signal, iter_blocks

FRAME_SECONDS = 0.032
_MAX_HZ = 12_000
_VOICE_BAND = (90, 7000)
_SHAPE_EDGES = (200, 400, 600, 850, 1150, 1500, 2000, 2600, 3400)
_FORMANT_BAND_COUNT = 5  # the bands of `_SHAPE_EDGES` that hold F1 and F2 of /a/
_HISS_BAND = (6000, 10_000)

# Offsets below the voice level.
_SILENCE_DB = 65
_EMPTY_BIN_DB = 75
_VOWEL_EMPTY_BIN_DB = 88

_CUTOFF_DROP_DB = 24
_EDGE_FRAMES = 7
_SHORT_EDGE_FRAMES = 3
_FLOOR_PERCENTILES = (3, 10)


def _to_db(power: NDArray[np.floating] | np.floating | float) -> NDArray[np.float64]:
    return 10 * np.log10(np.asarray(power, dtype=np.float64) + 1e-30)


@dataclass(frozen=True, eq=False)
class PowerSpectrogram:
    """Power spectra (rows) of consecutive frames, in bins of `bin_hz`."""

    power: NDArray[np.float32]
    bin_hz: float
    rate: int

    @classmethod
    def from_signal(cls, signal: NDArray[np.float32], rate: int) -> PowerSpectrogram:
        """Compute the spectra of non-overlapping frames of about 32 ms, up to 12 kHz."""
        n_fft = fft.next_fast_len(round(FRAME_SECONDS * rate), real=True)
        rows = frame_signal(signal, length=n_fft, hop=n_fft)
        window = np.hanning(n_fft + 1)[:-1].astype(np.float32)
        bins = min(n_fft // 2, round(_MAX_HZ * n_fft / rate))
        power = np.empty((len(rows), bins), np.float32)
        for block, out in zip(iter_blocks(rows, size=64), iter_blocks(power, size=64), strict=True):
            np.square(np.abs(fft.rfft(block * window)[:, :bins]), out=out)
        return cls(power, rate / n_fft, rate)

    def slice_time(self, start: float, end: float) -> PowerSpectrogram:
        """Return the frames that lie entirely between `start` and `end` s."""
        first, last = int(np.ceil(start * self.bin_hz)), int(end * self.bin_hz)
        return PowerSpectrogram(self.power[first:last], self.bin_hz, self.rate)

    def slice_band(self, low: float, high: float) -> NDArray[np.float32]:
        """Return the power from `low` to `high` Hz, shape (frames, bins)."""
        return self.power[:, round(low / self.bin_hz) : round(high / self.bin_hz)]

    @cached_property
    def levels(self) -> NDArray[np.float64]:
        """Each frame's level in dB."""
        return _to_db(self.slice_band(*_VOICE_BAND).sum(axis=1))

    @cached_property
    def is_active(self) -> NDArray[np.bool_]:
        """A mask of the frames no more than 20 dB below the 95th percentile level."""
        return self.levels >= np.percentile(self.levels, 95) - 20

    @cached_property
    def voice_level(self) -> float:
        """The mean power of the active frames in dB."""
        return float(_to_db(np.mean(10 ** (self.levels[self.is_active] / 10))))

    @cached_property
    def is_nonsilent(self) -> NDArray[np.bool_]:
        """A mask of the frames that are not digital silence."""
        return self.levels > self.voice_level - _SILENCE_DB

    @cached_property
    def floor_spread(self) -> float:
        """The range in dB of the quietest frames' levels. It is below 2 for stationary noise."""
        return float(np.ptp(np.percentile(self.levels[self.is_nonsilent], _FLOOR_PERCENTILES)))

    @cached_property
    def shapes(self) -> NDArray[np.float64]:
        """Each frame's coarse spectrum in dB, with its mean subtracted."""
        edges = np.rint(np.divide(_SHAPE_EDGES, self.bin_hz)).astype(np.intp)
        edges = edges[edges < self.power.shape[1]]
        bands = np.add.reduceat(self.power[:, : edges[-1]], edges[:-1], axis=1)
        shapes = _to_db(ndimage.convolve1d(bands, np.ones(3), axis=0))
        return shapes - shapes.mean(axis=1, keepdims=True)

    @cached_property
    def is_loud(self) -> NDArray[np.bool_]:
        """A mask of the active frames at or above the 60th percentile level."""
        return self.is_active & (self.levels >= np.percentile(self.levels, 60))

    @cached_property
    def voice_shape(self) -> NDArray[np.float64]:
        """The median spectral shape of the loud frames in dB."""
        return np.median(self.shapes[self.is_loud], axis=0)

    @cached_property
    def is_articulated(self) -> bool:
        """Whether the spectral shape varies as in connected speech, unlike a sustained vowel."""
        return bool(np.median((self.shapes[self.is_loud] - self.voice_shape).std(axis=1)) > 3)


def estimate_bandwidth(voice: PowerSpectrogram) -> float:
    """Return the frequency in Hz above which the recording contains no voice energy.

    This is a cutoff steeper than any vocal tract produces, or the point where a gentler roll-off
    becomes negligible. The latter is detectable earlier in speech, whose consonants are broadband.
    """
    step = 4
    mean = ndimage.convolve1d(voice.power.mean(axis=0), np.ones(step) / step)[::step]
    levels = _to_db(mean) - voice.voice_level
    max_above = np.maximum.accumulate(levels[::-1])[::-1]
    freqs = np.arange(len(levels)) * step * voice.bin_hz
    # The low percentile ignores a single formant or tone, whose upper slope is also steep.
    passband = np.minimum(levels, ndimage.percentile_filter(levels, 20, 7, origin=3))
    # A poor resampler leaves faint, isolated spectral images of the formants above the cutoff.
    upper = ndimage.percentile_filter(levels, 75, 17, origin=-8, mode="nearest")
    residual = np.where(upper < -_VOWEL_EMPTY_BIN_DB, np.maximum(levels, upper), max_above)
    stopband = np.interp(freqs + np.maximum(375, 0.1 * freqs), freqs, residual)
    # An /a/ itself falls steeply after its second formant, though never to nothing.
    is_cutoff = (passband - stopband > _CUTOFF_DROP_DB) & (
        stopband < np.where(freqs < 2500, -_EMPTY_BIN_DB, -55)
    )
    limit = voice.rate / 2
    if (edges := np.flatnonzero(is_cutoff & (freqs > 700))).size:
        edge = edges[0]
        limit = freqs[edge + np.argmax(residual[edge:] < passband[edge] - 12)] - freqs[1] / 2
    if voice.is_articulated and (empty := freqs[(upper < -_EMPTY_BIN_DB) & (max_above < -55)]).size:
        limit = min(limit, empty[0])
    return float(limit)


def estimate_hiss_snr(voice: PowerSpectrogram, *, max_hz: float) -> float:
    """Return the ratio in dB of the voice to stationary, smooth high-band noise below `max_hz`.

    Return inf if there is no such noise. Aspiration noise does not count because it has formants,
    nor does stoma noise because it is intermittent.
    """
    top = min(_HISS_BAND[1], 0.9 * max_hz)
    if top < 5000:
        return np.inf
    highs = voice.slice_band(0.6 * top, top)
    levels = _to_db(highs.sum(axis=1)) - voice.voice_level
    lowest, low = np.percentile(levels[voice.is_nonsilent], [8, 40])
    quiet = voice.is_nonsilent & (levels <= low)
    if low - lowest > 2.5:
        return np.inf
    spectrum = _to_db(highs[quiet].mean(axis=0))
    positions = np.linspace(-1, 1, len(spectrum))
    ripple = spectrum - np.polyval(np.polyfit(positions, spectrum, 2), positions)
    chance_variance = 4.34**2 / quiet.sum()
    return float(-low) if ripple.var() < 0.5 + 1.6 * chance_variance else np.inf


def is_broadband_noise(voice: PowerSpectrogram) -> bool:
    """Return whether both 62-94 Hz and 6-10 kHz have high levels, which no voice produces."""
    lows, highs = (
        np.median(_to_db(voice.slice_band(*band).sum(axis=1))) for band in ((62, 94), _HISS_BAND)
    )
    return bool(min(lows, highs) > voice.voice_level - 27)


def estimate_snr(voice: PowerSpectrogram, recording: PowerSpectrogram, *, has_hiss: bool) -> float:
    """Return the SNR in dB, or inf if the background noise never occurs alone.

    Noise is measured in the pauses of `voice`, and at both ends of the whole `recording`.
    """
    levels = voice.levels[voice.is_nonsilent]
    floor, over_floor = np.percentile(levels, _FLOOR_PERCENTILES)
    unambiguous = levels[(levels < floor + 2.5) | (levels > floor + 5)]
    has_gaps = len(find_runs(unambiguous < floor + 2.5)) >= 3
    edge_level = _estimate_edge_noise(voice, recording, has_hiss=has_hiss)
    if has_gaps and voice.floor_spread < 1.5 and (voice.is_articulated or has_hiss):
        noise = np.median(levels[levels < floor + 3])
    elif edge_level is not None:
        noise = min(edge_level, over_floor)
    elif has_gaps and voice.is_articulated and len(levels) * FRAME_SECONDS > 3:
        noise = floor
    else:
        return np.inf
    return float(_to_db(max(10 ** ((voice.voice_level - noise) / 10) - 1, 0.1)))


def estimate_snr_from_short_edges(
    voice: PowerSpectrogram, recording: PowerSpectrogram, *, min_snr_db: float
) -> float:
    """Return the SNR in dB from 0.1 s of equal, steady noise at both ends of `recording`.

    Return inf if there is no such noise, or if the SNR would not exceed `min_snr_db`.
    """
    levels = recording.levels[recording.levels > voice.voice_level - _SILENCE_DB]
    ends = np.r_[levels[:_SHORT_EDGE_FRAMES], levels[-_SHORT_EDGE_FRAMES:]]
    snr_db = voice.voice_level - float(ends.mean())
    return snr_db if np.ptp(ends) < 4 and snr_db > min_snr_db else np.inf


def _estimate_edge_noise(
    voice: PowerSpectrogram, recording: PowerSpectrogram, *, has_hiss: bool
) -> float | None:
    """Return the noise level in dB before and after the voice, or None if it is not observed.

    A vowel's soft onset or offset can resemble loud noise, so a single loud edge is accepted only
    if `has_hiss` shows that noise is present during the voice too.
    """
    inner, outer = _measure_steady_edges(voice, voice), _measure_steady_edges(recording, voice)
    for ends in inner, outer:
        if len(ends) == 2 and np.ptp(ends) < 1.5 and max(ends) < voice.voice_level - 3:
            return min(ends)
    max_level = voice.voice_level - (2 if has_hiss else 12)
    return min((level for level in outer if level < max_level), default=None)


def _measure_steady_edges(spectra: PowerSpectrogram, voice: PowerSpectrogram) -> list[float]:
    """Return the levels in dB of the stationary edges of `spectra` that differ from the voice."""
    nonsilent = np.flatnonzero(spectra.levels > voice.voice_level - _SILENCE_DB)[1:-1]
    return [
        float(spectra.levels[end].mean())
        for end in (nonsilent[:_EDGE_FRAMES], nonsilent[-_EDGE_FRAMES:])
        if len(end) == _EDGE_FRAMES
        and spectra.levels[end].std() < 2
        and (spectra.shapes[end].mean(axis=0) - voice.voice_shape).std() > 4
    ]


def has_gated_pauses(voice: PowerSpectrogram) -> bool:
    """Return whether speech repeatedly drops to digital silence with no background noise."""
    depth = voice.voice_level - voice.levels
    is_silent, is_noise = depth > _SILENCE_DB, (depth > 30) & (depth <= _SILENCE_DB)
    closures, pauses = len(find_runs(is_silent)), np.sum(np.diff(find_runs(is_noise)) >= 3)
    return voice.is_articulated and closures >= 7 and bool(pauses < closures / 8)


def measure_fade_duration(vowel: PowerSpectrogram, *, may_decay: bool = False) -> float:
    """Return for how many s a vowel is strongly attenuated with an unchanged spectrum, or 0.

    A natural decrescendo loses its high frequencies first, and reverberation decays sooner. With
    `may_decay`, as at the end of a breath, only an attenuation that levels off counts.
    """
    depth = np.percentile(vowel.levels[vowel.is_active], 80) - vowel.levels
    unfaded = np.flatnonzero(depth < 4)
    shape = np.median(vowel.shapes[unfaded[-12:]], axis=0)
    change = vowel.shapes - shape
    # Background noise fills the weak upper bands of a faded vowel, so there only a loss counts.
    lower, upper = np.split(change, [_FORMANT_BAND_COUNT], axis=1)
    upper_loss = np.maximum(lower.mean(axis=1, keepdims=True) - upper, 0)
    is_faded = (depth > 15) & (depth < np.percentile(depth[vowel.is_nonsilent], 98) - 10)
    same_shape = (change.std(axis=1) < 3.5) | (
        is_faded & (lower.std(axis=1) < 3) & (upper_loss.max(axis=1, initial=0) < 5)
    )
    tail = depth[unfaded[-1] :][same_shape[unfaded[-1] :]]

    def sum_seconds(low: float, high: float = np.inf) -> float:
        return float(np.sum((tail > low) & (tail < high)) * FRAME_SECONDS)

    if may_decay and sum_seconds(17) >= 0.4:
        early, late = np.array_split(tail[tail > 17], 2)
        return sum_seconds(17) if np.median(late) - np.median(early) < 2 else 0.0
    is_gradual = not may_decay and sum_seconds(6, 26) >= 0.45 and sum_seconds(20) > 0
    is_sustained = sum_seconds(17, 35) >= 0.4 or sum_seconds(17) >= 0.7
    return sum_seconds(17) if is_gradual or is_sustained else 0.0
