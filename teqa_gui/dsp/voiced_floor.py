"""Detection of a level floor that is the voice itself, not background noise.

An electrolarynx buzzes between words, and a vowel can fill its file. The quietest frames of such a
recording are steady, like noise, but they have the voice's harmonics and F0.
"""

import numpy as np
from numpy.typing import NDArray

from teqa_gui.dsp import periodicity
from teqa_gui.dsp.frames import frame_signal
from teqa_gui.dsp.spectral_artifacts import PowerSpectrogram

_LEVEL_TOLERANCE_DB = 2.5
_MAX_FRAME_COUNT = 40
_MIN_PERIODICITY = 0.6
_MAX_OCTAVE_ERROR = 0.2
_UPPER_BAND_HZ = (500, 4000)
_MIN_UPPER_BAND_DB = -25  # a voice has upper harmonics, and a motor's tone does not


def is_floor_voiced(
    signal: NDArray[np.float32], rate: int, spectra: PowerSpectrogram, snr_db: float
) -> bool:
    """Return whether the frames that give an SNR of `snr_db` are periodic at the voice's F0.

    `spectra` is the spectrogram of `signal`, which is sampled at `rate` Hz.
    """
    floor_db = spectra.voice_level - 10 * np.log10(1 + 10 ** (snr_db / 10))
    is_floor = np.abs(spectra.levels - floor_db) < _LEVEL_TOLERANCE_DB
    if not is_floor.any():
        return False
    upper_power = spectra.slice_band(*_UPPER_BAND_HZ)[is_floor].sum(axis=1).mean()
    if upper_power < 10 ** ((floor_db + _MIN_UPPER_BAND_DB) / 10):
        return False
    length = round(periodicity.FRAME_SECONDS * rate)
    # Pre-emphasis keeps rumble and hum from dominating the autocorrelation.
    frames = frame_signal(np.pad(np.diff(signal), length // 2 + 1), length=length, hop=1)

    def measure_periodicity(mask: NDArray[np.bool_]) -> NDArray[np.float64]:
        indices = np.flatnonzero(mask)[:: 1 + mask.sum() // _MAX_FRAME_COUNT]
        centers = ((indices + 0.5) / spectra.bin_hz * rate).astype(np.intp)
        return np.array(periodicity.compute_periodicity(frames[centers], rate))

    floor_heights, floor_lags = measure_periodicity(is_floor)
    octaves = np.log2(
        floor_lags / np.quantile(measure_periodicity(spectra.is_loud)[1], 0.5, method="lower")
    )
    return bool(
        np.median(floor_heights) > _MIN_PERIODICITY
        and np.median(np.abs(octaves - octaves.round())) < _MAX_OCTAVE_ERROR
    )
