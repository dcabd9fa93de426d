import numpy as np
import pytest
from scipy import fft, signal

from teqa_gui.dsp.auditory_cepstra import (
    FRAME_LENGTH,
    MFCC_COUNT,
    RATE,
    build_gammatone_filterbank,
    compute_auditory_cepstra,
)

NOISE = np.random.default_rng(0).standard_normal((400, FRAME_LENGTH))


@pytest.mark.parametrize("center", [300, 1000, 4000])
def test_gammatone_responses_match_scipy(center):
    actual = build_gammatone_filterbank(RATE, n_fft=512, band_count=1, low=center, high=center)[
        :, 0
    ]
    taps, _ = signal.gammatone(center, "fir", numtaps=512, fs=RATE)
    np.testing.assert_allclose(actual, np.abs(fft.rfft(taps)) ** 2, atol=0.01)


def test_mfccs_match_reference_loop():
    edges = [133.333 + 66.667 * step for step in range(13)]
    while len(edges) < 42:
        edges.append(edges[-1] * 1.0711703)
    assert edges[-1] == pytest.approx(6854, abs=2)
    window = signal.windows.hamming(FRAME_LENGTH)
    power = np.abs(np.fft.rfft(NOISE[0] * window, 512)) ** 2 / np.sum(window**2)
    freqs = np.arange(257) * RATE / 512
    bands = [
        np.average(power, weights=np.interp(freqs, edges[band : band + 3], [0, 1, 0]))
        for band in range(40)
    ]
    cosines = np.cos(np.pi * np.outer(np.arange(MFCC_COUNT), np.arange(40) + 0.5) / 40) / np.sqrt(
        20
    )
    cosines[0] /= np.sqrt(2)
    expected = cosines @ np.log10(1 + np.array(bands) / 0.01)
    np.testing.assert_allclose(
        compute_auditory_cepstra(NOISE[:1], noise_floor=0.01)[0, :MFCC_COUNT], expected, atol=1e-3
    )


def test_gain_changes_only_c0_far_above_noise_floor():
    change = compute_auditory_cepstra(10 * NOISE, noise_floor=1e-9) - compute_auditory_cepstra(
        NOISE, noise_floor=1e-9
    )
    expected = np.zeros(43)
    expected[[0, MFCC_COUNT]] = 2 * np.sqrt(40)
    np.testing.assert_allclose(change, np.broadcast_to(expected, change.shape), atol=1e-3)


def test_falling_spectrum_has_positive_c1():
    tilts = compute_auditory_cepstra(signal.lfilter([1], [1, -0.9], NOISE), noise_floor=1e-9)[
        :, [1, MFCC_COUNT + 1]
    ]
    assert (tilts > 1).all()
