"""The vocal tract as 18 lossless tubes (Wakita 1973; Ali 2019, section 4.2.3).

The areas are an acoustic model, not anatomy.
"""

import numpy as np
from numpy.typing import NDArray

from teqa_gui.dsp import linear_prediction
from teqa_gui.dsp.frames import compute_frame_times, frame_signal, iter_blocks

TUBE_COUNT = linear_prediction.LPC_ORDER
PRE_EMPHASIS = 0.97

# Half of a 50 Hz voice's 20 ms frames would miss its pulses, and the areas would flicker.
_FRAME_SECONDS = 0.04
# Cancels the -6 dB per octave tilt of glottal source and lip radiation, leaving the vocal tract.
_EMPHASIS = np.abs(np.fft.rfft([1, -PRE_EMPHASIS], 2 * (linear_prediction.BIN_COUNT - 1))) ** 2
# The usable bandwidth, as a fraction of the sample rate, for rates below 16 kHz.
_USABLE_BAND_FRACTION = 0.425


def estimate_tube_areas(
    samples: NDArray[np.floating], rate: int
) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
    """Return frame centers in s, 10 ms apart, and (frames, 18) areas from glottis to lips.

    Areas are relative to the subglottal area and span decades, so plot their logarithm. Digital
    silence gives all ones.
    """
    length, hop = round(_FRAME_SECONDS * rate), round(linear_prediction.HOP_SECONDS * rate)
    band = (
        linear_prediction.RATE / 2
        if rate >= linear_prediction.RATE
        else _USABLE_BAND_FRACTION * rate
    )
    rows = frame_signal(samples, length=length, hop=hop)
    areas = np.empty((len(rows), TUBE_COUNT), np.float32)
    for block, out in zip(iter_blocks(rows), iter_blocks(areas), strict=True):
        spectra = linear_prediction.compute_frame_spectra(
            block - block.mean(axis=1, keepdims=True), rate
        )
        out[:] = convert_lpc_to_areas(
            linear_prediction.fit_spectra(
                linear_prediction.compute_power_spectra(spectra, bandwidth=band) * _EMPHASIS
            )
        )
    return compute_frame_times(len(rows), rate, length=length, hop=hop), areas


def convert_lpc_to_areas(model: linear_prediction.LpcModel) -> NDArray[np.floating]:
    """Return each model's tube areas from glottis to lips. The last reflection is glottal."""
    reflections = model.reflections[:, ::-1]
    return np.cumprod((1 + reflections) / (1 - reflections), axis=1)
