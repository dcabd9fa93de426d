import pytest
import soxr

from teqa_gui.measures.analysis import prepare
from teqa_gui.measures.features.paralinguistic import (
    PARAMETER_NAMES,
    compute_paralinguistic_features,
)
from teqa_gui.measures.measure import Withheld
from teqa_gui.measures.values import Request, Voice
from tests import signals


def compute_parameters(samples, rate=signals.RATE, voice=Voice.LARYNGEAL):
    excerpt = prepare(signals.make_recording(samples, rate=rate), Request(voice=voice))
    return dict(zip(PARAMETER_NAMES, compute_paralinguistic_features(excerpt), strict=True))


def test_43_parameters_match_known_voice():
    actual = compute_parameters(signals.make_vowel(120, jitter=0.01, shimmer=0.05))
    assert len(actual) == 43
    assert actual["pitch mean"] == pytest.approx(120, abs=1)
    assert actual["F1 mean"] == pytest.approx(signals.FORMANTS_OF_A[0][0], rel=0.1)
    assert actual["jitter (local)"] == pytest.approx(0.01, rel=0.25)
    assert actual["shimmer (local)"] == pytest.approx(0.05, rel=0.4)
    assert actual["jitter (ddp)"] == pytest.approx(3 * actual["jitter (rap)"])
    assert compute_parameters(signals.make_vowel(120, hnr=10))["HNR mean"] == pytest.approx(
        10, abs=1.5
    )


def test_te_voice_is_tracked_below_thesis_pitch_floor():
    assert compute_parameters(signals.make_vowel(55), voice=Voice.TE)[
        "pitch mean"
    ] == pytest.approx(55, abs=1)


def test_means_are_invariant_to_gain_rate_and_pauses():
    voice = signals.make_vowel(120, jitter=0.01, shimmer=0.05, hnr=20)
    baseline = compute_parameters(signals.make_phrases(voice))
    transformed = compute_parameters(
        soxr.resample(0.1 * signals.make_phrases(voice, pause=2), signals.RATE, 22_050), 22_050
    )
    means = [name for name in PARAMETER_NAMES if name.endswith("mean")]
    assert [transformed[name] for name in means] == pytest.approx(
        [baseline[n] for n in means], rel=0.03
    )


def test_whisper_is_withheld():
    with pytest.raises(Withheld, match="regular voice"):
        compute_parameters(signals.make_whisper())
