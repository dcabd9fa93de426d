import numpy as np
import pytest

from teqa_gui.dsp import linear_prediction
from teqa_gui.dsp.vocal_tract import convert_lpc_to_areas, estimate_tube_areas
from tests.dsp.synthetic_vowels import AREA_FUNCTIONS, compute_tube_response, synthesize_tube_vowel


@pytest.mark.parametrize("areas", AREA_FUNCTIONS.values(), ids=AREA_FUNCTIONS)
def test_the_exact_spectrum_gives_the_exact_areas(areas):
    power = np.abs(compute_tube_response(areas, np.linspace(0, 8000, 4097))) ** 2
    np.testing.assert_allclose(
        convert_lpc_to_areas(linear_prediction.fit_spectra(power[None]))[0], areas, rtol=1e-4
    )


@pytest.mark.parametrize("rate", [16_000, 22_050, 44_100, 96_000])
@pytest.mark.parametrize("areas", AREA_FUNCTIONS.values(), ids=AREA_FUNCTIONS)
def test_areas_are_recovered_from_a_vowel_at_any_rate(areas, rate):
    times, actual = estimate_tube_areas(synthesize_tube_vowel(areas, rate), rate)
    assert actual.shape == (len(times), 18)
    assert times[0] < 0.03 and 0.46 < times[-1] < 0.5
    np.testing.assert_allclose(np.median(actual, axis=0), areas, rtol=0.2)


@pytest.mark.parametrize("areas", AREA_FUNCTIONS.values(), ids=AREA_FUNCTIONS)
def test_every_frame_is_accurate_at_45_hz(areas):
    _, actual = estimate_tube_areas(synthesize_tube_vowel(areas, 16_000, f0=45), 16_000)
    assert np.abs(actual / areas - 1).max() < 0.3


def test_areas_track_shape_changes():
    first, second = AREA_FUNCTIONS.values()
    samples = np.concatenate(
        [np.tile(synthesize_tube_vowel(areas, 16_000), 12) for areas in (first, second)]
    )
    times, actual = estimate_tube_areas(samples, 16_000)
    np.testing.assert_allclose(np.median(actual[abs(times - 5.9) < 0.07], axis=0), first, rtol=0.2)
    np.testing.assert_allclose(np.median(actual[abs(times - 6.1) < 0.07], axis=0), second, rtol=0.2)


@pytest.mark.parametrize("rate", [8000, 11_025, 48_000])
def test_digital_silence_is_a_uniform_tube(rate):
    _, actual = estimate_tube_areas(np.zeros(rate, np.float32), rate)
    assert len(actual) and (actual == 1).all()


@pytest.mark.parametrize("length", [0, 10, 8000])
def test_short_and_narrow_band_input_is_finite(length):
    noise = np.random.default_rng(0).standard_normal(length).astype(np.float32)
    times, actual = estimate_tube_areas(noise, 8000)
    assert actual.shape == (len(times), 18) and np.isfinite(actual).all()
