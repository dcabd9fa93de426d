import numpy as np
import pytest
from clarity.evaluator.haspi import eb

from teqa_gui.dsp import auditory_model
from tests import signals


def make_tone(freq_hz, level_db):
    amplitude = np.sqrt(2) * 10 ** ((level_db - auditory_model.LEVEL_DB) / 20)
    return amplitude * np.sin(
        2 * np.pi * freq_hz * np.arange(auditory_model.RATE // 2) / auditory_model.RATE
    )


@pytest.mark.parametrize("band", [8, 16, 28])
def test_tone_peaks_in_matching_band(band):
    assert (
        auditory_model.compute_auditory_response(
            make_tone(auditory_model.CENTERS_HZ[band], 60)
        ).spectrum.argmax()
        == band
    )


def test_high_levels_are_compressed_and_widen_filters():
    soft, loud = (
        auditory_model.compute_auditory_response(make_tone(auditory_model.CENTERS_HZ[31], level_db))
        for level_db in (45, 80)
    )
    assert loud.spectrum[31] - soft.spectrum[31] == pytest.approx(35 / 3.5, abs=0.1)
    assert soft.bandwidths[31] == 1 < loud.bandwidths[31]


def test_filters_have_unit_gain_and_expected_group_delay_at_center():
    widths = np.linspace(1, 2, auditory_model.N_BANDS)
    responses = auditory_model.compute_frequency_responses(widths, n_fft=auditory_model.RATE)
    bands, freq_hz = (
        np.arange(auditory_model.N_BANDS),
        np.rint(auditory_model.CENTERS_HZ).astype(int),
    )
    assert np.abs(responses[bands, freq_hz]) == pytest.approx(1, abs=0.01)
    phase_slope = np.angle(responses[bands, freq_hz - 1] / responses[bands, freq_hz + 1]) / 2
    assert phase_slope * auditory_model.RATE / (2 * np.pi) == pytest.approx(
        auditory_model.compute_group_delays(widths), rel=0.02
    )


def test_agrees_with_pyclarity_sample_by_sample():
    voice = 10 * signals.make_vowel(110, 0.3, auditory_model.RATE).astype(np.float64)
    voice[[0, -1]] = 0.1  # or pyclarity would trim the ends
    _, motion, _, _, spectrum, _, _ = eb.ear_model(
        voice,
        auditory_model.RATE,
        voice,
        auditory_model.RATE,
        np.zeros(6),
        2,
        auditory_model.LEVEL_DB,
        m_delay=0,
    )
    response = auditory_model.compute_auditory_response(voice)
    assert response.spectrum == pytest.approx(spectrum, abs=0.01)
    assert np.abs(response.membrane_motion - motion).max() < 0.05 < 50 < motion.max()
