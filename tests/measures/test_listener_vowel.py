import numpy as np
import pytest

from models.corpora import load_pvqd_speakers
from models.listener.augmentation import apply_measured_room
from teqa_gui.assets import RESOURCES
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.measures.analysis import analyze
from teqa_gui.measures.custom_models.feature_sets import FeatureSet
from teqa_gui.measures.values import Request
from tests import signals


@pytest.fixture(scope="module")
def speech():
    return read_audio(RESOURCES / "demo" / "passage.flac").slice_interval(0, 8)


def estimate_severity(take, **request):
    return analyze(take, Request(only=("severity",), **request)).results["severity"]


def make_vowel(**settings):
    silence = signals.make_room_noise(0.5)
    return signals.make_recording(silence, signals.make_vowel(**settings), silence)


def test_vowel_changes_the_estimate_and_preserves_that_from_speech(speech):
    alone = estimate_severity(speech)
    clear = estimate_severity(speech, vowel=make_vowel())
    rough = estimate_severity(speech, vowel=make_vowel(jitter=4, shimmer=20, hnr=3))
    assert alone.speech_only_value is None
    assert rough.value > clear.value + 5
    assert (rough.speech_only_value, rough.speech_only_interval) == (alone.value, alone.interval)
    assert rough.interval[0] < rough.value < rough.interval[1]
    assert np.mean(rough.curve.values) == pytest.approx(rough.value, abs=3)


@pytest.mark.parametrize("fault", ["short", "clipped", "silent"])
def test_unusable_vowel_falls_back_to_speech_alone(speech, fault):
    good = make_vowel()
    vowel = {
        "short": make_vowel(seconds=0.6),
        "clipped": Recording((good.samples * 100).clip(-1, 1), good.rate),
        "silent": Recording(np.zeros_like(good.samples), good.rate),
    }[fault]
    result = estimate_severity(speech, vowel=vowel, overrule=True)
    assert (result.value, result.speech_only_value) == (estimate_severity(speech).value, None)
    assert "speech alone" in result.caveat


def test_embedding_keeps_the_version_of_released_model_files():
    assert FeatureSet.EMBEDDING.template_measure.version == "7"


def test_healthy_reader_with_a_healthy_vowel_scores_as_healthy_in_measured_rooms(corpora):
    take = read_audio(corpora / "rainbow" / "p225_passage.flac").slice_interval(0, 16)
    speaker = min(load_pvqd_speakers(), key=lambda speaker: speaker.ratings["severity"])
    vowel = read_audio(speaker.vowel)
    dry = estimate_severity(take, vowel=vowel)
    assert dry.speech_only_value is not None and dry.value < 15
    for seed in range(4):
        result = estimate_severity(
            apply_measured_room(take, seed=seed), vowel=apply_measured_room(vowel, seed=seed)
        )
        assert result.value == pytest.approx(dry.value, abs=5)
