import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st

from teqa_gui.dsp.degrade import degrade
from teqa_gui.dsp.hasqi import HasqiReference, compute_hasqi
from tests import signals
from tests.dsp.full_reference import RATE, compute_pyclarity_hasqi, load_speech, make_signal_pair

VOICE = signals.make_phrases(
    signals.make_vowel(120, 0.3, RATE, jitter=0.01), RATE, count=2, pause=0.1
)
NOISY = degrade(VOICE, RATE, kind="pink", level=20)


@pytest.mark.parametrize(
    ("kind", "level"),
    [("ssn", 20), ("mnru", 20), ("lowpass", 3400), ("butterworth", 2000), ("pursuit", 2000)],
)
def test_agrees_with_pyclarity(corpora, kind, level):
    reference, degraded = make_signal_pair(
        load_speech(corpora / "rainbow" / "p226_sentence2.flac", 4), kind, level
    )
    expected = compute_pyclarity_hasqi(reference, degraded)
    assert compute_hasqi(reference, degraded, RATE) == pytest.approx(expected, abs=0.01)


def test_agrees_with_pyclarity_at_48_khz(corpora):
    clean = soxr.resample(load_speech(corpora / "rainbow" / "p225_sentence2.flac", 4), RATE, 48_000)
    noisy = degrade(clean, 48_000, kind="pink", level=25)
    expected = compute_pyclarity_hasqi(clean, noisy, 48_000)
    assert compute_hasqi(clean, noisy, 48_000) == pytest.approx(expected, abs=0.01)


def test_matches_pyclarity_on_abruptly_truncated_signal():
    assert compute_hasqi(VOICE, VOICE, RATE) == pytest.approx(
        compute_pyclarity_hasqi(VOICE, VOICE), abs=0.01
    )


def test_identical_signal_scores_one_and_silence_zero():
    faded = VOICE * np.hanning(len(VOICE))
    assert compute_hasqi(faded, faded, RATE) == pytest.approx(1, abs=0.005)
    assert compute_hasqi(VOICE, np.zeros_like(VOICE), RATE) == pytest.approx(0, abs=1e-3)


def test_reference_is_reusable():
    reference = HasqiReference(VOICE, RATE)
    degraded_signals = [degrade(VOICE, RATE, kind="mnru", level=level) for level in (0, 10, 20, 30)]
    scores = [reference.compute_score(degraded) for degraded in degraded_signals]
    assert scores == [compute_hasqi(VOICE, degraded, RATE) for degraded in degraded_signals]
    assert np.all(np.diff(scores) > 0)


@given(st.floats(-100, 40), st.floats(-100, 40))
def test_score_is_gain_invariant(first_db, second_db):
    scaled = compute_hasqi(VOICE * 10 ** (first_db / 20), NOISY * 10 ** (second_db / 20), RATE)
    assert scaled == pytest.approx(compute_hasqi(VOICE, NOISY, RATE), abs=1e-3)


@pytest.mark.parametrize("lag", [-800, 37, 800])
def test_small_delay_is_compensated(lag):
    padded = np.pad(VOICE, 2400) + signals.make_room_noise(len(VOICE) / RATE + 0.3, RATE, level=-70)
    assert compute_hasqi(padded, np.roll(padded, lag), RATE) > 0.94


@pytest.mark.parametrize("reference", [VOICE[:0], VOICE[:800], np.zeros(RATE)])
def test_short_or_silent_reference_is_rejected(reference):
    with pytest.raises(ValueError, match="must be non-silent"):
        HasqiReference(reference, RATE)


def test_length_mismatch_is_rejected():
    with pytest.raises(ValueError, match="samples"):
        compute_hasqi(VOICE, VOICE[1:], RATE)
