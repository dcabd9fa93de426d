import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teqa_gui.dsp.degrade import degrade
from teqa_gui.dsp.pesq import compute_pesq
from tests import signals
from tests.dsp.full_reference import (
    CONDITIONS,
    RATE,
    compute_wideband_pesq,
    load_speech,
    make_signal_pair,
)

VOICE = signals.make_phrases(signals.make_vowel(120, 0.4, RATE), RATE, count=2, pause=0.2)
NOISY = degrade(VOICE, RATE, kind="pink", level=30)


def test_agrees_with_the_standard_implementation(corpora):
    clean = load_speech(corpora / "rainbow" / "p226_sentence2.flac", 4)
    pairs = [
        make_signal_pair(clean, kind, level)
        for kind, levels in CONDITIONS.items()
        for level in levels
    ]
    actual, expected = np.array(
        [(compute_pesq(*signal_pair), compute_wideband_pesq(*signal_pair)) for signal_pair in pairs]
    ).T
    assert np.corrcoef(actual, expected)[0, 1] >= 0.99
    assert np.abs(actual - expected).mean() <= 0.05


def test_identical_signal_has_maximum_score():
    assert compute_pesq(VOICE, VOICE) == pytest.approx(4.644, abs=1e-3)


def test_silent_signal_scores_near_minimum():
    assert 1 < compute_pesq(VOICE, np.zeros_like(VOICE)) < 1.5


@given(st.floats(-100, 40), st.floats(-100, 40))
def test_score_is_gain_invariant(first_db, second_db):
    scaled = compute_pesq(VOICE * 10 ** (first_db / 20), NOISY * 10 ** (second_db / 20))
    assert scaled == pytest.approx(compute_pesq(VOICE, NOISY), abs=1e-3)


@given(st.integers(1, 2000))
def test_score_is_in_range_for_any_length(length):
    assert 1 < compute_pesq(VOICE[:length], NOISY[:length]) < 4.65


def test_silent_reference_and_length_mismatch_are_rejected():
    with pytest.raises(ValueError, match="silent"):
        compute_pesq(np.zeros_like(VOICE), VOICE)
    with pytest.raises(ValueError, match="samples"):
        compute_pesq(VOICE, VOICE[1:])
