import numpy as np
import pytest
import soxr

from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.degrade import degrade
from teqa_gui.errors import TeqaError
from teqa_gui.measures import comparison
from teqa_gui.measures.comparison import compare
from tests import signals
from tests.dsp.full_reference import (
    RATE,
    compute_pyclarity_hasqi,
    compute_wideband_pesq,
    load_speech,
)

VOICE = signals.make_phrases(signals.make_vowel(120, 0.5, RATE, jitter=0.02), RATE, pause=0.3)


@pytest.fixture(scope="module")
def sentence(corpora):
    clean = load_speech(corpora / "rainbow" / "p226_sentence2.flac", 5)
    return clean, degrade(clean, RATE, kind="ssn", level=25)


def compute_scores(reference, degraded, rate=RATE):
    results = compare(Recording(reference, RATE), Recording(degraded, rate))
    return results["hasqi"].value, results["pesq"].value


def assert_close(actual, expected):
    assert actual[0] == pytest.approx(expected[0], abs=0.015)
    assert actual[1] == pytest.approx(expected[1], abs=0.06)


def test_scores_match_reference_implementations(sentence):
    assert_close(
        compute_scores(*sentence),
        (compute_pyclarity_hasqi(*sentence), compute_wideband_pesq(*sentence)),
    )


@pytest.mark.parametrize(
    ("transform", "rate"),
    [
        pytest.param(lambda x: np.pad(x, (12_345, 0)), RATE, id="late"),
        pytest.param(lambda x: x[777:], RATE, id="early"),
        pytest.param(lambda x: np.pad(x, (0, 3 * RATE)), RATE, id="longer"),
        pytest.param(lambda x: 0.01 * x + 0.1, RATE, id="soft, with an offset"),
        pytest.param(lambda x: soxr.resample(np.pad(x, 999), RATE, 44_100), 44_100, id="44.1 kHz"),
    ],
)
def test_scores_are_invariant_to_delay_length_level_and_rate(sentence, transform, rate):
    clean, noisy = sentence
    assert_close(compute_scores(clean, transform(noisy), rate), compute_scores(clean, noisy))


def test_long_take_is_scored_in_segments_skipping_silence(sentence, monkeypatch):
    expected = compute_scores(*sentence)
    monkeypatch.setattr(comparison, "_MAX_SEGMENT_SECONDS", 5.1)
    assert_close(compute_scores(*(np.concatenate([x, 0 * x, x]) for x in sentence)), expected)


def test_missing_speech_adds_caveat():
    assert compare(Recording(VOICE, RATE), Recording(VOICE, RATE))["pesq"].caveat is None
    result = compare(Recording(VOICE, RATE), Recording(VOICE[: -RATE // 2], RATE))["pesq"]
    assert result.value > 4.5
    assert "lacks 0.5 s" in result.caveat


def test_pure_noise_is_scored_as_degraded_recording():
    hasqi, pesq = compute_scores(VOICE, signals.make_room_noise(len(VOICE) / RATE, RATE))
    assert hasqi < 0.1
    assert pesq < 1.5


@pytest.mark.parametrize(
    ("unusable", "cause"),
    [(0 * VOICE, "silent"), (VOICE[:800], "too short"), (VOICE * np.nan, "not finite")],
)
def test_error_names_unusable_recording(unusable, cause):
    with pytest.raises(TeqaError, match=f"reference.*{cause}"):
        compute_scores(unusable, VOICE)
    with pytest.raises(TeqaError, match=f"degraded.*{cause}"):
        compute_scores(VOICE, unusable)
