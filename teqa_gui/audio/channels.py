"""Selection of the one channel that carries the patient's voice, for files and for capture.

Channels are never mixed: an inverted channel would cancel the voice, a delayed one would
comb-filter it, and a laboratory's second channel is often an electroglottograph (EGG).
"""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

_FRAME_RATE_HZ = 25
_FIRST_BIN = 4  # 100 Hz
_BINS_PER_BAND = 16  # 400 Hz, so that every band holds a harmonic
_MAX_BAND_COUNT = 10
_MIN_POWER = 1e-20

_NOISE_FLOOR_QUANTILE = 0.1
_MIN_VOICE_SNR_DB = 6
_VOICE_RANGE_DB = 25
_MIN_VOICE_FRAMES = 5  # more than a click or a knock spans
_MIN_PEAK_TO_MEDIAN = 20  # a bin of white noise exceeds this with probability 2**-20
_NOISE_WEIGHT = 1e-4
_LIVE_RANGE_DB = 45
_CROSSTALK_DB = 15
_HUM_LAG_FRAMES = 5  # whole periods of both 50 and 60 Hz
_MIN_HUM_AUTOCORRELATION = 0.97

_MIN_VOICE_FORMANT_DEPTH_DB = 3.0
_MAX_EGG_FORMANT_DEPTH_DB = 4.5
_FORMANT_DEPTH_MARGIN_DB = 0.4
_DISTANT_MICROPHONE_DB = 10
_MIN_DUPLICATE_COHERENCE = 0.9
_MIN_TURN_CONTRAST_DB = 15
_SUSTAINED_FRAMES = 25
_SUSTAINED_RANGE_DB = 8
_SUSTAINED_WEIGHT = 3


@dataclass(frozen=True)
class ChannelSelection:
    """The patient's channel, and how the others relate to it. Indices start at 0."""

    index: int = 0
    distinct_indices: tuple[int, ...] = ()
    """The live channels that hold another signal, such as a second speaker or an EGG."""
    has_dead_channel: bool = False


@dataclass(frozen=True, eq=False)
class _Channel:
    """One channel's features, as arrays with one value per frame."""

    index: int
    power: NDArray[np.floating]
    tonal_power: NDArray[np.floating]
    formant_depth_db: NDArray[np.floating]
    """The RMS deviation of the spectral envelope from a smooth slope."""
    is_hum: bool
    """Whether the spectral peaks keep their phase, as those of a machine do and no voice does."""

    @cached_property
    def level_db(self) -> NDArray[np.floating]:
        return 10 * np.log10(self.power + _MIN_POWER)

    @cached_property
    def peak_db(self) -> float:
        return _get_robust_maximum(self.level_db)

    @cached_property
    def threshold_db(self) -> float:
        levels = self.level_db[self.power > 0]  # digital silence is not a noise floor
        floor_db = np.quantile(levels, _NOISE_FLOOR_QUANTILE) if len(levels) else np.inf
        return float(floor_db + _MIN_VOICE_SNR_DB)

    @property
    def is_modulated(self) -> bool:
        """Whether the level rises above the channel's own floor, as hiss and hum do not."""
        return self.peak_db > self.threshold_db

    @cached_property
    def is_tonal(self) -> bool:
        return bool(self.tonal_power.sum() > self.power.sum() / 2)

    @cached_property
    def is_active(self) -> NDArray[np.bool_]:
        threshold_db = self.threshold_db if self.is_modulated else -np.inf
        return self.level_db > max(threshold_db, self.peak_db - _VOICE_RANGE_DB)

    def lacks_formants_of(self, other: _Channel) -> bool:
        """Return whether this channel lacks formants that `other` has at the same time."""
        depth, other_depth = (np.median(c.formant_depth_db[self.is_active]) for c in (self, other))
        # A breathy vowel's formants deepen in a distant microphone, where it is only crosstalk.
        is_loud = self.level_db >= self.peak_db - _MIN_VOICE_SNR_DB
        is_distant = (
            np.quantile(other.level_db[is_loud], 0.75) < other.peak_db - _DISTANT_MICROPHONE_DB
        )
        max_depth = _MIN_VOICE_FORMANT_DEPTH_DB if is_distant else _MAX_EGG_FORMANT_DEPTH_DB
        return bool(depth < min(max_depth, other_depth - _FORMANT_DEPTH_MARGIN_DB))

    def score_turns(self, is_nearest: NDArray[np.bool_]) -> int:
        """Count the active frames among `is_nearest`. A held vowel outweighs a prompt."""
        is_turn = is_nearest & self.is_active
        levels = np.append(np.where(is_turn, self.level_db, np.nan), [np.nan] * _SUSTAINED_FRAMES)
        is_steady = np.ptp(sliding_window_view(levels, _SUSTAINED_FRAMES), 1) < _SUSTAINED_RANGE_DB
        sustained_count = np.count_nonzero(np.convolve(is_steady, np.ones(_SUSTAINED_FRAMES)))
        return int(is_turn.sum() + (_SUSTAINED_WEIGHT - 1) * sustained_count)


class VoiceChannelSelector:
    """Accumulates the features of 40 ms frames as blocks arrive, without keeping their samples."""

    def __init__(self, channel_count: int, rate: int) -> None:
        self._window = np.hanning(round(rate / _FRAME_RATE_HZ)).astype(np.float32)
        band_count = min(_MAX_BAND_COUNT, (len(self._window) // 2 - _FIRST_BIN) // _BINS_PER_BAND)
        self._bins = slice(_FIRST_BIN, _FIRST_BIN + band_count * _BINS_PER_BAND)
        centers = _FIRST_BIN + (np.arange(band_count) + 0.5) * _BINS_PER_BAND
        slopes = np.column_stack([np.ones(band_count), np.log(centers), centers])
        self._detrend_matrix = np.eye(band_count) - slopes @ np.linalg.pinv(slopes)
        self._pending = np.empty((channel_count, 0), np.float32)
        self._features = bytearray()
        self._cross_spectra = np.zeros(
            (band_count * _BINS_PER_BAND, channel_count, channel_count), complex
        )
        self._recent_peaks = np.zeros((channel_count, 0, band_count * _BINS_PER_BAND), complex)
        self._lag_products = np.zeros((channel_count, band_count * _BINS_PER_BAND), complex)
        self._lag_power = np.zeros(channel_count)
        self._frame_count = self._evaluated_frame_count = self._channel_index = 0

    @property
    def channel_index(self) -> int:
        """The selection so far, for a capture. It lags by at most 5% of the audio, or 2 s."""
        new_count = self._frame_count - self._evaluated_frame_count
        if new_count > min(self._frame_count / 20, 2 * _FRAME_RATE_HZ):
            self._evaluated_frame_count = self._frame_count
            self._channel_index = self.select_channel().index
        return self._channel_index

    def add_block(self, block: NDArray[np.float32]) -> None:
        """Add a block of shape (sample_count, channel_count)."""
        samples = np.concatenate([self._pending, block.T], axis=1)
        end = samples.shape[1] - samples.shape[1] % len(self._window)
        self._pending = samples[:, end:].copy()
        if end:
            self._add_frames(samples[:, :end].reshape(len(samples), -1, len(self._window)))

    def select_channel(self, index: int | None = None) -> ChannelSelection:
        """Return the patient's channel, or the one at `index`, and its relation to the others."""
        if not self._frame_count:
            return ChannelSelection(index or 0)
        features = np.frombuffer(bytes(self._features)).reshape(self._frame_count, 3, -1)
        is_hum = np.abs(self._lag_products).sum(1) > _MIN_HUM_AUTOCORRELATION * self._lag_power
        channels = [
            _Channel(number, power, tonal_power, depth_db, is_hum[number])
            for number, (power, tonal_power, depth_db) in enumerate(features.T)
        ]
        live = _list_live_channels(channels)
        if index is None:
            # Until some channel has a voice, as in a silent room, rank by spectral peaks.
            energy = np.array([channel.tonal_power.sum() for channel in channels])
            is_loud = energy >= energy.max() * 10 ** (-_CROSSTALK_DB / 10)
            index = _select_patient(live).index if live else int(is_loud.argmax())
        selected = channels[index]
        distinct = [other for other in live if self._holds_other_signal(other, selected)]
        has_dead_channel = any(
            (live and other not in live) or other.peak_db < selected.peak_db - _CROSSTALK_DB
            for other in channels
            if other not in distinct
        )
        return ChannelSelection(index, tuple(other.index for other in distinct), has_dead_channel)

    def _add_frames(self, frames: NDArray[np.float32]) -> None:
        """Add `frames` of shape (channel_count, frame_count, window_length), overwriting them."""
        frames[~np.isfinite(frames)] = 0
        frames -= frames.mean(axis=2, keepdims=True)
        frames *= self._window
        spectra = np.array([np.fft.rfft(rows, norm="forward")[:, self._bins] for rows in frames])
        spectra = spectra.astype(complex)
        self._cross_spectra += np.einsum("atf,btf->fab", spectra, spectra.conj())
        power = np.abs(spectra) ** 2
        is_peak = power > _MIN_PEAK_TO_MEDIAN * np.median(power, axis=2, keepdims=True)
        tonal_power = (power * np.where(is_peak, 1, _NOISE_WEIGHT)).sum(axis=2)
        peaks = np.concatenate([self._recent_peaks, spectra * is_peak], axis=1)
        earlier, later = peaks[:, :-_HUM_LAG_FRAMES], peaks[:, _HUM_LAG_FRAMES:]
        self._recent_peaks = peaks[:, -_HUM_LAG_FRAMES:]
        self._lag_products += (later * earlier.conj()).sum(axis=1)
        self._lag_power += (np.abs(later) ** 2 + np.abs(earlier) ** 2).sum(axis=(1, 2)) / 2
        bands = power.reshape(*power.shape[:2], -1, _BINS_PER_BAND).sum(axis=3)
        formant_depth = (10 * np.log10(bands + _MIN_POWER) @ self._detrend_matrix).std(axis=2)
        self._features += np.stack([power.sum(2).T, tonal_power.T, formant_depth.T], 1).tobytes()
        self._frame_count += frames.shape[1]

    def _holds_other_signal(self, first: _Channel, second: _Channel) -> bool:
        """Return whether `first` differs from `second` in more than gain, polarity and delay."""
        # An EGG is coherent with a steady vowel.
        if first.lacks_formants_of(second):
            return True
        indices = [first.index, second.index]
        power = self._cross_spectra[:, indices, indices].real + _MIN_POWER
        coherence = np.abs(self._cross_spectra[:, first.index, second.index]) ** 2 / power.prod(
            axis=1
        )
        return bool((coherence @ power / power.sum(axis=0)).min() < _MIN_DUPLICATE_COHERENCE)


def _get_robust_maximum(values: NDArray[np.floating]) -> float:
    return float(np.sort(values)[-_MIN_VOICE_FRAMES:][0])


def _list_live_channels(channels: list[_Channel]) -> list[_Channel]:
    """Return the channels with a voice. A vowel that fills the recording is steady, but tonal."""
    candidates = [channel for channel in channels if channel.is_modulated or channel.is_tonal]
    candidates = [c for c in candidates if c.is_modulated or not c.is_hum] or candidates
    peak_db = max((channel.peak_db for channel in candidates), default=0)
    return [channel for channel in candidates if channel.peak_db > peak_db - _LIVE_RANGE_DB]


def _select_patient(live: list[_Channel]) -> _Channel:
    microphones = [
        channel for channel in live if not any(channel.lacks_formants_of(other) for other in live)
    ]
    return reduce(_select_main_speaker, microphones or live)


def _select_main_speaker(first: _Channel, second: _Channel) -> _Channel:
    """Return the microphone that is nearest to most of the speech, whatever the two gains.

    With one speaker, the level difference is constant, and `first` wins unless it is crosstalk.
    """
    kernel = np.ones(_MIN_VOICE_FRAMES)  # smooths over the comb filtering of a room
    first_db, second_db = (
        10 * np.log10(np.convolve(channel.power, kernel)[2:-2] + _MIN_POWER)
        for channel in (first, second)
    )
    difference_db = first_db - second_db
    high_db = _get_robust_maximum(difference_db[first.is_active])
    low_db = -_get_robust_maximum(-difference_db[second.is_active])
    if high_db - low_db < _MIN_TURN_CONTRAST_DB:
        return first if first.peak_db >= second.peak_db - _CROSSTALK_DB else second
    is_first_nearer = difference_db > (high_db + low_db) / 2
    is_first_main = first.score_turns(is_first_nearer) >= second.score_turns(~is_first_nearer)
    return first if is_first_main else second
