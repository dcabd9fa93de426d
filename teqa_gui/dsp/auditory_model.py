"""A model of the normal-hearing auditory periphery, at 65 dB SPL.

The model is that of Kates (2013), "An auditory model for intelligibility and quality predictions",
Proc. Mtgs. Acoust. 19, 050184: a middle ear, 32 gammatone filters that widen with level,
outer-hair-cell compression and inner-hair-cell adaptation. The inner loop runs over bands, so that
the compiler can vectorize it.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy import fft

from teqa_gui.dsp.biquad import Biquad
from teqa_gui.dsp.frames import iter_blocks

RATE = 24_000
N_BANDS = 32
LEVEL_DB = 65.0
"""The sound pressure level of a signal whose RMS is 1."""
ENVELOPE_STEP = 24
"""The decimation factor of envelopes, which are stored as block means."""

_EAR_Q, _MIN_ERB_HZ = 9.26449, 24.7
_ERBS = np.geomspace(80 / _EAR_Q + _MIN_ERB_HZ, 8000 / _EAR_Q + _MIN_ERB_HZ, N_BANDS)
CENTERS_HZ = (_ERBS - _MIN_ERB_HZ) * _EAR_Q

_COMPRESSION = 1 - 1 / np.linspace(1.25, 3.5, N_BANDS)
_KNEES_DB = (30.0, 100.0)
_WIDENING_DB = (50.0, 100.0)
# The control filters are as wide as those of an ear that has lost all its outer hair cells.
_FULL_LOSS = (_KNEES_DB[1] - _KNEES_DB[0]) * _COMPRESSION / 50
_MAX_WIDTHS = 1 + _FULL_LOSS + 2 * _FULL_LOSS**6

_BLOCK_SIZE = 100 * ENVELOPE_STEP
_IMPULSE_RESPONSE_LENGTH = 1536


@dataclass(frozen=True, eq=False)
class AuditoryResponse:
    """The output of the auditory model. Per-band time series have shape (bands, time)."""

    middle_ear_output: NDArray[np.float32]
    """The middle-ear output at `RATE`."""
    bandwidths: NDArray[np.float64]
    """Each filter's bandwidth, relative to that at threshold."""
    amplitude: NDArray[np.float32]
    """The compressed envelope, every `ENVELOPE_STEP` samples."""
    level: NDArray[np.float32]
    """The adapted envelope in dB above threshold, every `ENVELOPE_STEP` samples."""
    membrane_motion: NDArray[np.float32]
    """The basilar membrane's vibration at `RATE`, scaled so that its envelope is `level`."""
    spectrum: NDArray[np.float64]
    """Each band's long-term level in dB above threshold."""


def compute_auditory_response(samples: NDArray[np.floating]) -> AuditoryResponse:
    """Run the model on `samples` at `RATE`, truncated to a multiple of `ENVELOPE_STEP`."""
    samples = samples[: len(samples) // ENVELOPE_STEP * ENVELOPE_STEP]
    signal = _design_high_pass(350)(_design_low_pass(5000)(samples))

    control = _GammatoneBank(_MAX_WIDTHS)
    totals = [_sum_over_time(control(block)[0]) for block in iter_blocks(signal, size=_BLOCK_SIZE)]
    control_power = np.array(totals, np.float64).sum(axis=0) / len(signal)
    widening = np.interp(_power_to_db(control_power), _WIDENING_DB, (0, 1))
    widths = 1 + widening * (_MAX_WIDTHS - 1)

    control, analysis = _GammatoneBank(_MAX_WIDTHS), _GammatoneBank(widths)
    smooth, adapt = _design_low_pass(800, channels=N_BANDS), _design_ihc_filter()
    motion = np.empty((N_BANDS, len(signal)), np.float32)
    amplitudes, levels, energy = [], [], np.zeros(N_BANDS)
    for start in range(0, len(signal), _BLOCK_SIZE):
        block = signal[start : start + _BLOCK_SIZE]
        gain = smooth(_compute_ohc_gain(control(block)[0]))
        power, vibration = analysis(block)
        energy += _sum_over_time(power)
        envelope = np.sqrt(power)
        amplitude = envelope * gain
        level = np.maximum(adapt(np.maximum(_power_to_db(amplitude * amplitude), 0)), 0)
        motion[:, start : start + _BLOCK_SIZE] = (vibration * level / envelope).T
        amplitudes.append(_decimate_envelope(amplitude))
        levels.append(_decimate_envelope(level))

    spectrum = np.maximum(_power_to_db(energy / len(signal)), 0)
    spectrum += 20 * np.log10(_compute_ohc_gain(control_power))
    return AuditoryResponse(
        middle_ear_output=signal,
        bandwidths=widths,
        amplitude=np.concatenate(amplitudes).T.copy(),
        level=np.concatenate(levels).T.copy(),
        membrane_motion=motion,
        spectrum=np.maximum(spectrum, 0),
    )


def compute_group_delays(widths: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return each filter's group delay at its center frequency, in samples."""
    radii = _compute_pole_radii(widths)
    return 4 * radii / (1 - radii) + 4 * radii / (1 + 2 * radii)


def compute_frequency_responses(
    widths: NDArray[np.float64], *, n_fft: int
) -> NDArray[np.complex64]:
    """Return the filters' responses at the bins of an `n_fft`-point real FFT, as (bands, bins)."""
    impulse = np.eye(1, _IMPULSE_RESPONSE_LENGTH, dtype=np.float32)[0]
    return fft.rfft(_GammatoneBank(widths)(impulse)[1].T, n_fft)


def _compute_pole_radii(widths: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.exp(-2 * np.pi * 1.019 * widths * _ERBS / RATE)


class _GammatoneBank:
    """Fourth-order filters (1 + 2p/z)^2 / (1 - p/z)^4, each with its complex pole p."""

    def __init__(self, widths: NDArray[np.float64]) -> None:
        radii = _compute_pole_radii(widths)
        poles = radii * np.exp(2j * np.pi * CENTERS_HZ / RATE)
        gains = 2 * (1 - radii) ** 4 / (1 + 2 * radii) ** 2
        self._bank = np.zeros(_STATE_ROWS * N_BANDS, np.float32)
        self._bank[: 3 * N_BANDS] = np.concatenate([gains, poles.real, poles.imag])

    def __call__(
        self, block: NDArray[np.float32]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Filter the next block. Return the squared envelope and output, each (samples, bands)."""
        power, output = np.empty((2, len(block), N_BANDS), np.float32)
        _filter_gammatone(block, self._bank, power, output)
        return power, output


# One flat array holds the gains, poles and four stages' states, in rows of N_BANDS. Constant
# offsets let the compiler prove that the rows do not alias, and vectorize across bands.
_STATE_ROWS = 11
_STAGES = 4


@njit(nogil=True, cache=True, fastmath=True)
def _filter_gammatone(
    block: NDArray[np.float32],
    bank: NDArray[np.float32],
    power: NDArray[np.float32],
    output: NDArray[np.float32],
) -> None:
    for n in range(len(block)):
        # The offset prevents denormal numbers, which are slow, and a zero envelope.
        sample = block[n] + np.float32(1e-9)
        for band in range(N_BANDS):
            real, imag = sample * bank[band], np.float32(0)
            pole_real, pole_imag = bank[N_BANDS + band], bank[2 * N_BANDS + band]
            for stage in range(_STAGES):
                index = (3 + 2 * stage) * N_BANDS + band
                delayed_real = pole_real * bank[index] - pole_imag * bank[index + N_BANDS]
                delayed_imag = pole_real * bank[index + N_BANDS] + pole_imag * bank[index]
                real += delayed_real
                imag += delayed_imag
                bank[index], bank[index + N_BANDS] = real, imag
                if stage < 2:
                    real += delayed_real + delayed_real
                    imag += delayed_imag + delayed_imag
            power[n, band] = real * real + imag * imag + np.float32(1e-24)
            output[n, band] = real


def _compute_ohc_gain(control_power: NDArray[np.floating]) -> NDArray[np.floating]:
    """Return the outer hair cell (OHC) gain: 1 below the lower knee, constant above the upper."""
    lower, upper = (10 ** ((knee - LEVEL_DB) / 10) for knee in _KNEES_DB)
    excess = np.clip(control_power, lower, upper) * (1 / lower)
    return np.exp(np.log(excess) * (-_COMPRESSION / 2).astype(np.float32))


def _design_ihc_filter() -> Biquad:
    """Design the inner hair cell (IHC) filter: 2x overshoot, time constants of 2 and 60 ms."""
    r1, r2, r3 = 0.5, 0.25, 0.25
    rapid, short_term = 0.002 * RATE * (r1 + r2), 0.060 * RATE * r2 / (r1 + r2)
    first_node = np.array([r1 + r2 + rapid, -rapid])
    second_node = np.array([r2 + r3 + short_term, -short_term])
    determinant = np.convolve(first_node, second_node) - [r1 * r3, 0, 0]
    return Biquad(
        (determinant - r2 * np.append(second_node, 0)) / r1, determinant, channels=N_BANDS
    )


def _design_low_pass(cutoff_hz: float, *, channels: int = 1) -> Biquad:
    """Design a first-order Butterworth low-pass filter."""
    warped = np.tan(np.pi * cutoff_hz / RATE)
    return Biquad([warped, warped, 0], [warped + 1, warped - 1, 0], channels=channels)


def _design_high_pass(cutoff_hz: float) -> Biquad:
    """Design a second-order Butterworth high-pass filter."""
    warped = np.tan(np.pi * cutoff_hz / RATE)
    square, damping = warped**2, np.sqrt(2) * warped
    return Biquad([1, -2, 1], [1 + damping + square, 2 * (square - 1), 1 - damping + square])


def _power_to_db(power: NDArray[np.floating]) -> NDArray[np.floating]:
    return np.log(power) * float(10 / np.log(10)) + LEVEL_DB


def _sum_over_time(block: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.einsum("tb->b", block)


def _decimate_envelope(block: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.einsum("stb->sb", block.reshape(-1, ENVELOPE_STEP, N_BANDS)) / ENVELOPE_STEP
