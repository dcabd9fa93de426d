"""Ali's (2019, chapter 4) 14 higher-order statistics and 54 vocal-tract parameters.

docs/methods.md says where they depart from the thesis, and why.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from teqa_gui.dsp import linear_prediction
from teqa_gui.dsp.periodicity import FRAME_SECONDS, compute_periodicity
from teqa_gui.dsp.vocal_tract import TUBE_COUNT, convert_lpc_to_areas
from teqa_gui.measures.excerpt import Excerpt, shared
from teqa_gui.measures.speech_frames import (
    BANDWIDTH_HZ,
    compute_noise_floor,
    get_speech_frame_times,
    iter_frame_blocks,
)

HOS_NAMES = (
    *(
        f"{series}_{moment}"
        for series in ("lp", "lp_cepstrum", "residual")
        for moment in ("mean", "sd", "skewness", "kurtosis")
    ),
    "period",
    "voiced_share",
)
# The thesis numbers the tubes from the lips.
VTP_NAMES = tuple(
    f"tube_{tube}_{statistic}"
    for statistic in ("high", "low", "mean")
    for tube in range(1, TUBE_COUNT + 1)
)

_FRAME_LENGTH = linear_prediction.RATE // 50
_CEPSTRUM_COUNT = 5
_VOICING_RATE = 8000
_VOICING_THRESHOLD = 0.5
# However aperiodic the voice, this fraction of the frames, the most periodic, is analyzed.
_MIN_ANALYZED_FRACTION = 0.25
# The true maximum and minimum would depend on the length of the recording.
_EXTREME_PERCENTILES = (95, 5)


class _VoicedFrameFeatures(NamedTuple):
    moments: NDArray[np.floating]
    log_areas: NDArray[np.floating]
    periods: NDArray[np.floating]
    voiced_fraction: float


@shared
def compute_hos_features(excerpt: Excerpt) -> NDArray[np.float64]:
    """Return the values of HOS_NAMES, with the period in ms. Raises Withheld without speech."""
    voiced = _analyze_voiced_frames(excerpt)
    return np.r_[voiced.moments.mean(axis=0), 1000 * voiced.periods.mean(), voiced.voiced_fraction]


@shared
def compute_vtp_features(excerpt: Excerpt) -> NDArray[np.float64]:
    """Return the values of VTP_NAMES, as natural logs of area. Raises Withheld without speech."""
    tubes = _analyze_voiced_frames(excerpt).log_areas.T[::-1]
    return np.array(
        [[*np.percentile(tube, _EXTREME_PERCENTILES), tube.mean()] for tube in tubes]
    ).T.ravel()


@shared
def _analyze_voiced_frames(excerpt: Excerpt) -> _VoicedFrameFeatures:
    times = get_speech_frame_times(excerpt)
    long_frames = iter_frame_blocks(
        excerpt, times, _VOICING_RATE, length=round(FRAME_SECONDS * _VOICING_RATE)
    )
    strengths, periods = np.hstack(
        [compute_periodicity(block, _VOICING_RATE) for block in long_frames]
    )
    is_selected = strengths >= min(
        _VOICING_THRESHOLD, np.quantile(strengths, 1 - _MIN_ANALYZED_FRACTION)
    )
    moments, log_areas = zip(
        *(
            _analyze_frames(block, compute_noise_floor(excerpt))
            for block in iter_frame_blocks(
                excerpt, times[is_selected], linear_prediction.RATE, length=_FRAME_LENGTH
            )
        ),
        strict=True,
    )
    voiced_fraction = float(np.mean(strengths >= _VOICING_THRESHOLD))
    return _VoicedFrameFeatures(
        np.vstack(moments), np.vstack(log_areas), periods[is_selected], voiced_fraction
    )


def _analyze_frames(
    frames: NDArray[np.float32], floor: float
) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """Return each frame's twelve moments and its log areas."""
    spectra = linear_prediction.compute_frame_spectra(frames, linear_prediction.RATE)
    # A Hann window passes 3/8 of a noise's power.
    power = (
        linear_prediction.compute_power_spectra(spectra, bandwidth=BANDWIDTH_HZ)
        + floor * _FRAME_LENGTH * 3 / 8
    )
    model = linear_prediction.fit_spectra(power)
    # Normalized by the frame's RMS, for invariance to level.
    spectra /= np.sqrt(power.mean(axis=1, keepdims=True) / _FRAME_LENGTH).astype(np.float32)
    residual = _compute_moments(_compute_residual(spectra, model))
    # The odd moments change sign with the microphone's polarity.
    moments = [
        _compute_moments(model.coefficients),
        _compute_moments(
            linear_prediction.compute_lpc_cepstrum(model.coefficients, count=_CEPSTRUM_COUNT)
        ),
        np.abs(residual),
    ]
    return np.hstack(moments), np.log(convert_lpc_to_areas(model))


def _compute_residual(
    spectra: NDArray[np.complexfloating], model: linear_prediction.LpcModel
) -> NDArray[np.floating]:
    """Inverse-filter the windowed frames, up to BANDWIDTH_HZ."""
    fft_size, bin_count = (
        2 * (linear_prediction.BIN_COUNT - 1),
        BANDWIDTH_HZ // linear_prediction.BIN_HZ,
    )
    inverse = fft.rfft(np.insert(model.coefficients, 0, 1, axis=1).astype(np.float32), fft_size)
    return fft.irfft(spectra[:, :bin_count] * inverse[:, :bin_count], fft_size)[:, :_FRAME_LENGTH]


def _compute_moments(rows: NDArray[np.floating]) -> NDArray[np.floating]:
    """Return each row's mean, SD, skewness and kurtosis. The last two are 0 for a constant row."""
    mean = rows.mean(axis=1, keepdims=True)
    sd = rows.std(axis=1, keepdims=True)
    standardized = (rows - mean) / (sd + 1e-12)
    squares = standardized**2
    return np.column_stack(
        [mean, sd, (squares * standardized).mean(axis=1), (squares**2).mean(axis=1)]
    )
