"""The Hearing-Aid Speech Quality Index, version 2, for normal hearing at 65 dB SPL.

Kates and Arehart (2014), "The Hearing-Aid Speech Quality Index (HASQI) Version 2", J. Audio Eng.
Soc. 62, 99-117. It runs from 0 to 1, where 1 is a perfect copy. Each signal is normalized to 65 dB
SPL, so the index is gain-invariant. Memory use is about 7 MB per second: split long recordings.
"""

from functools import cache

import numpy as np
import soxr
from numba import njit
from numpy.typing import NDArray
from scipy import fft

from teqa_gui.dsp import auditory_model
from teqa_gui.dsp.delay_estimation import cross_correlate

_MIN_SECONDS = 0.1
_SEGMENT = 16 * auditory_model.RATE // 1000
_HOP = _SEGMENT // 2
_WINDOW = np.hanning(_SEGMENT).astype(np.float32)
_AUDIBLE_DB = 2.5
_MAX_DELAY = auditory_model.RATE // 10
# pyclarity offsets the two signals by these sample counts, which the per-band alignment removes.
# Only the first and last segments are affected, but in heavy noise the score changes by 0.01.
_REFERENCE_LEAD, _DEGRADED_LAG = 70, 48
_MAX_COVARIANCE_LAG = auditory_model.RATE // 1000
_FLOOR_NOISE = 10 ** ((-10 - auditory_model.LEVEL_DB) / 20)
# Neural phase locking declines above 3.5 kHz.
_SYNCHRONY = 1 / np.sqrt(1 + (auditory_model.CENTERS_HZ / 3500) ** 10)


def compute_hasqi(
    reference: NDArray[np.floating], degraded: NDArray[np.floating], rate: int
) -> float:
    """Return HASQI (0 to 1) for two signals of equal length, aligned to within 100 ms."""
    return HasqiReference(reference, rate).compute_score(degraded)


class HasqiReference:
    """The auditory response to a clean signal, reusable for any number of degraded signals."""

    def __init__(self, samples: NDArray[np.floating], rate: int) -> None:
        self._rate, self._length = rate, len(samples)
        signal = _preprocess_signal(samples, rate)
        magnitude = np.abs(signal)
        active = np.flatnonzero(magnitude > 0.001 * magnitude.max(initial=0))
        if not len(active) or active[-1] - active[0] < _MIN_SECONDS * auditory_model.RATE:
            raise ValueError(f"The reference must be non-silent for at least {_MIN_SECONDS} s.")
        self._span = slice(active[0], active[-1] + 1)
        self._response = auditory_model.compute_auditory_response(
            _shift_left(signal[self._span], _REFERENCE_LEAD)
        )
        delays = np.rint(auditory_model.compute_group_delays(self._response.bandwidths)).astype(
            np.int64
        )
        self._advances = delays - delays.max()

    def compute_score(self, degraded: NDArray[np.floating]) -> float:
        """Return HASQI (0 to 1) for a signal with the reference's sample rate and length."""
        if len(degraded) != self._length:
            raise ValueError(f"degraded must have {self._length} samples, got {len(degraded)}.")
        signal = _shift_left(_preprocess_signal(degraded, self._rate), -_DEGRADED_LAG)
        clean, test = self._response, auditory_model.compute_auditory_response(signal[self._span])
        envelope = _correlate_cepstra(clean, test, self._advances)
        vibration = _correlate_vibration(clean, test, self._advances)
        return float(envelope**2 * vibration * _compute_linear_term(clean.spectrum, test.spectrum))


def _preprocess_signal(samples: NDArray[np.floating], rate: int) -> NDArray[np.float32]:
    """Resample to the auditory model's rate, with an RMS of 1 unless the signal is silent."""
    power = np.square(samples, dtype=np.float64).sum() / max(len(samples), 1)
    scaled = (samples / np.sqrt(power or 1)).astype(np.float32)
    if rate < auditory_model.RATE:
        scaled, rate = _upsample_by_three(scaled), 3 * rate
    return soxr.resample(scaled, rate, auditory_model.RATE)


def _upsample_by_three(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    """Upsample by 3 with the short Kaiser filter that the published index uses.

    A steeper filter empties the model's top band, which lies at the Nyquist frequency of 16 kHz
    audio, and changes the index by up to 0.01.
    """
    taps = np.append(np.sinc(np.arange(-30, 31) / 3) * np.kaiser(61, 5), [0, 0]).astype(np.float32)
    padded = np.pad(samples, 10)
    return np.column_stack([np.convolve(padded, taps[i::3], "valid") for i in range(3)]).ravel()


def _correlate_cepstra(
    clean: auditory_model.AuditoryResponse,
    test: auditory_model.AuditoryResponse,
    advances: NDArray[np.int64],
) -> float:
    """Return the mean correlation over time between the two responses' cepstral coefficients."""
    radius = _MAX_DELAY // auditory_model.ENVELOPE_STEP
    lags = cross_correlate(clean.amplitude, test.amplitude, max_lag=radius).argmax(axis=1) - radius
    steps = np.rint(advances / auditory_model.ENVELOPE_STEP).astype(np.int64)
    realigned = np.array(list(map(_shift_left, test.level, lags, strict=True)))
    levels = np.array([_pool_segments(level, steps) for level in (clean.level, realigned)])
    levels = levels[:, :, _is_audible(levels[0])]
    if levels.shape[2] < 2:
        return 0.0
    basis = np.cos(np.outer(np.arange(1, 6), np.linspace(0, np.pi, auditory_model.N_BANDS)))
    cepstra = np.einsum("cb,sbt->sct", basis, levels)
    cepstra -= cepstra.mean(axis=2, keepdims=True)
    norms = np.linalg.norm(cepstra, axis=2).prod(axis=0)
    return float(np.mean(np.abs(cepstra.prod(axis=0).sum(axis=1)) / np.maximum(norms, 1e-9)))


def _pool_segments(level: NDArray[np.float32], advances: NDArray[np.int64]) -> NDArray[np.float32]:
    """Return windowed mean levels (bands, segments), after shifting each band by `advances`."""
    weights = _WINDOW.reshape(-1, auditory_model.ENVELOPE_STEP).sum(axis=1) / _WINDOW.sum()
    hop = len(weights) // 2
    aligned = np.array(list(map(_shift_left, level, advances, strict=True)))
    hops = aligned[:, : level.shape[1] // hop * hop].reshape(auditory_model.N_BANDS, -1, hop)
    rising, falling = np.einsum("bsw,hw->hbs", hops, weights.reshape(2, hop))
    # The first and last segments have half a window each.
    interior = rising[:, 1:-1] + falling[:, 2:]
    return np.column_stack([2 * falling[:, 0], interior, 2 * rising[:, -1]])


def _is_audible(levels: NDArray[np.floating]) -> NDArray[np.bool_]:
    """Return a mask of the segments (columns) whose mean amplitude exceeds the threshold."""
    return np.mean(10 ** (levels / 20), axis=0) > 10 ** (_AUDIBLE_DB / 20)


def _correlate_vibration(
    clean: auditory_model.AuditoryResponse,
    test: auditory_model.AuditoryResponse,
    advances: NDArray[np.int64],
) -> float:
    """Return the weighted correlation between the basilar membranes' temporal fine structures."""
    segments = clean.membrane_motion.shape[1] // _HOP - 1
    correlations, levels = np.zeros((2, auditory_model.N_BANDS, segments), np.float32)
    for band, lag in enumerate(_estimate_band_lags(clean, test)):
        _correlate_segments(
            _shift_left(clean.membrane_motion[band], advances[band]),
            _shift_left(test.membrane_motion[band], advances[band] + lag),
            *_build_segment_tables(),
            correlations[band],
            levels[band],
        )
    weights = (levels > _AUDIBLE_DB) * _is_audible(levels) * _SYNCHRONY[:, None]
    return float(np.sum(weights * np.minimum(correlations, 1)) / max(weights.sum(), 1e-9))


def _estimate_band_lags(
    clean: auditory_model.AuditoryResponse, test: auditory_model.AuditoryResponse
) -> NDArray[np.int64]:
    """Return the delay of `test` in each band, in samples.

    Filtering one broadband cross-correlation is much cheaper than correlating 32 pairs of bands.
    """
    n_fft, middle = 6144, 3071
    # Without a taper, spectral leakage would bias the lags of the weak bands.
    ramp = np.interp(np.abs(np.arange(-middle, middle + 1)), (_MAX_DELAY, middle), (0, np.pi))
    correlation = cross_correlate(
        clean.middle_ear_output, test.middle_ear_output, max_lag=middle
    ) * (1 + np.cos(ramp))
    broadband = fft.rfft(correlation.astype(np.float32), n_fft)
    filters = auditory_model.compute_frequency_responses(clean.bandwidths, n_fft=n_fft).conj()
    filters *= auditory_model.compute_frequency_responses(test.bandwidths, n_fft=n_fft)
    lag_range = slice(middle - _MAX_DELAY, middle + _MAX_DELAY + 1)
    return fft.irfft(filters * broadband, n_fft)[:, lag_range].argmax(axis=1) - _MAX_DELAY


def _shift_left(signal: NDArray[np.float32], shift: int) -> NDArray[np.float32]:
    shifted = np.zeros_like(signal)
    retained = signal[max(shift, 0) : max(len(signal) + min(shift, 0), 0)]
    shifted[max(-shift, 0) :][: len(retained)] = retained
    return shifted


@cache
def _build_segment_tables() -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.float32]]:
    """Return the window, its taper correction at each lag, and the model's internal noise.

    In a band that the degraded signal lacks, only that noise remains, and it correlates by chance.
    """
    overlap = cross_correlate(_WINDOW, _WINDOW, max_lag=_MAX_COVARIANCE_LAG)
    noise = _FLOOR_NOISE * np.random.default_rng(0).standard_normal(
        auditory_model.RATE, dtype=np.float32
    )
    return _WINDOW, overlap.max() / overlap, noise


@njit(nogil=True, cache=True, fastmath=True)
def _correlate_segments(
    clean: NDArray[np.float32],
    test: NDArray[np.float32],
    window: NDArray[np.float32],
    lag_gains: NDArray[np.float32],
    noise: NDArray[np.float32],
    correlations: NDArray[np.float32],
    levels: NDArray[np.float32],
) -> None:
    """Write each segment's reference level to `levels` and peak correlation to `correlations`."""
    zero = np.float32(0)
    x = np.zeros(_SEGMENT, np.float32)
    padded = np.zeros(_SEGMENT + 2 * _MAX_COVARIANCE_LAG, np.float32)
    y = padded[_MAX_COVARIANCE_LAG:]
    window_energy = zero
    for i in range(_SEGMENT):
        window_energy += window[i] * window[i]
    for segment in range(len(levels)):
        clean_tail, test_tail = clean[segment * _HOP :], test[segment * _HOP :]
        floor_noise = noise[segment * _HOP % (len(noise) - _SEGMENT) :]
        x_sum = y_sum = x_energy = y_energy = best = zero
        for i in range(_SEGMENT):
            x[i] = clean_tail[i] * window[i]
            y[i] = (test_tail[i] + floor_noise[i]) * window[i]
            x_sum += x[i]
            y_sum += y[i]
        for i in range(_SEGMENT):
            x[i] -= x_sum * np.float32(1 / _SEGMENT)
            y[i] -= y_sum * np.float32(1 / _SEGMENT)
            x_energy += x[i] * x[i]
            y_energy += y[i] * y[i]
        levels[segment] = np.sqrt(2 * x_energy / window_energy)
        if levels[segment] <= _AUDIBLE_DB:
            continue
        for lag in range(len(lag_gains)):
            shifted, product = padded[lag:], zero
            for i in range(_SEGMENT):
                product += x[i] * shifted[i]
            best = max(best, abs(product) * lag_gains[lag])
        correlations[segment] = best / np.sqrt(x_energy * y_energy)


def _compute_linear_term(clean_db: NDArray[np.float64], test_db: NDArray[np.float64]) -> float:
    """Return the similarity (0 to 1) of the long-term spectra and of their slopes."""
    clean, test = 10 ** (clean_db / 20), 10 ** (test_db / 20)
    change = clean / clean.sum() - test / test.sum()
    loudness = max(1 - auditory_model.N_BANDS * change.std() / 2.5, 0)
    slope = max(1 - auditory_model.N_BANDS * np.diff(change).std(), 0)
    return float(0.579 * loudness + 0.421 * slope)
