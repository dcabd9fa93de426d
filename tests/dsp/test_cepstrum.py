import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.cpps import compute_praat_cpps
from teqa_gui.dsp.cepstrum import (
    LOW_PITCH_SETTINGS,
    STANDARD_SETTINGS,
    CepstralSettings,
    compute_cpps,
    iter_prominences,
)
from tests import signals


@given(
    f0=st.floats(65, 320),
    hnr=st.floats(0, 30),
    seconds=st.floats(0.6, 1.2),
    rate=st.sampled_from([16_000, 22_050, 44_100, 96_000]),
)
def test_synthetic_voices_agree_with_praat(f0, hnr, seconds, rate):
    voice = signals.make_vowel(f0, seconds, rate, jitter=0.005, hnr=hnr)
    assert compute_cpps(voice, rate) == pytest.approx(compute_praat_cpps(voice, rate), abs=0.1)


@pytest.mark.parametrize(
    "settings",
    [LOW_PITCH_SETTINGS, CepstralSettings(step=0.004, time_smoothing=0, quefrency_smoothing=0)],
)
def test_other_settings_agree_with_praat(settings):
    voice = signals.make_vowel(70, 3, jitter=0.01, hnr=15)
    expected = compute_praat_cpps(voice, signals.RATE, settings)
    assert compute_cpps(voice, signals.RATE, settings=settings) == pytest.approx(expected, abs=0.1)


def test_real_voices_agree_with_praat(corpora):
    files = [
        corpora / "rainbow/p226_sentence2.flac",
        *sorted(corpora.glob("pvqd/speech/*.flac"))[::60],
        *sorted(corpora.glob("pvqd/vowel/*.flac"))[::20],
    ]
    for file in files:
        samples, rate = soundfile.read(file)
        assert compute_cpps(samples, rate) == pytest.approx(
            compute_praat_cpps(samples, rate), abs=0.1
        ), file.name


def test_prominences_are_continuous_across_blocks():
    second = signals.make_vowel(120, 1, hnr=20)
    trace = np.concatenate([*iter_prominences(np.tile(second, 16), signals.RATE)])
    seconds = trace[500 : 14 * 500].reshape(-1, 500)
    assert np.abs(seconds - seconds[0]).mean(axis=1).max() < 0.05


def test_digital_silence_has_no_prominence():
    assert compute_cpps(np.zeros(signals.RATE), signals.RATE) == pytest.approx(0, abs=0.5)


def test_signal_shorter_than_one_window_is_rejected():
    voice = signals.make_vowel(120, STANDARD_SETTINGS.window)
    assert compute_cpps(voice, signals.RATE) > 15
    with pytest.raises(ValueError, match=r"0\.1 s"):
        compute_cpps(voice[:-1], signals.RATE)
