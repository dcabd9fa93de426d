"""End-to-end tests of the bundled models from Ali's chapters 4 and 5."""

import numpy as np
import pytest
import soxr

from models.channel_simulation import apply_telephone_band
from models.corpora import get_mean_ratings, load_test_speakers
from models.network_recipe import extract_untrimmed_features
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.degrade import add_modulated_noise, add_speech_shaped_noise
from teqa_gui.dsp.hasqi import compute_hasqi
from teqa_gui.dsp.simulator import DisorderParameters, resynthesize_voice, simulate
from teqa_gui.measures.analysis import analyze, prepare
from teqa_gui.measures.catalogue import catalogue
from teqa_gui.measures.features.bundled_models import load_bundled_model
from teqa_gui.measures.features.feature_vector import FEATURE_NAMES
from teqa_gui.measures.values import Request, Task, Voice
from tests.measures.invariance_transforms import (
    BUNDLED_MODEL_IDS,
    INVARIANCE_TRANSFORMS,
    compute_severity_scores,
)
from tests.signals import make_recording, make_vowel

# In hundredths of each measure's scale.
TOLERANCES = {"lp_hos": 2, "lp_vtp": 4, "dnn_smnru": 2, "dnn_ssn": 2, "dnn_simulated": 2}
# The two noise networks are nearly insensitive to voice disorders, as their model cards state.
SEVERITY_MODEL_IDS = ("lp_hos", "lp_vtp", "dnn_simulated")


@pytest.fixture(scope="module", params=["rainbow/p226_sentence2", "pvqd/speech/BL02"])
def sentence(corpora, request):
    return read_audio(corpora / f"{request.param}.flac")


@pytest.fixture(scope="module")
def healthy(corpora):
    return read_audio(corpora / "rainbow/p226_sentence2.flac")


@pytest.mark.parametrize("transform", INVARIANCE_TRANSFORMS.values(), ids=INVARIANCE_TRANSFORMS)
def test_scores_are_invariant_to_transforms(sentence, transform):
    before, after = (
        compute_severity_scores(sentence),
        compute_severity_scores(Recording(*transform(sentence.samples, sentence.rate))),
    )
    for id, tolerance in TOLERANCES.items():
        assert after[id] == pytest.approx(before[id], abs=tolerance), id


def test_more_severe_simulated_te_voice_scores_worse(healthy):
    mild, severe = (
        compute_severity_scores(
            Recording(simulate(healthy.samples, healthy.rate, severity=severity), healthy.rate)
        )
        for severity in (20, 90)
    )
    for id in SEVERITY_MODEL_IDS:
        assert severe[id] > mild[id] + 10, id


def test_aperiodic_voice_is_scored_as_severe(healthy):
    whisper = resynthesize_voice(
        healthy.samples, healthy.rate, disorder=DisorderParameters(breath=1)
    )
    whispered, voiced = (
        compute_severity_scores(Recording(whisper, healthy.rate)),
        compute_severity_scores(healthy),
    )
    for id in SEVERITY_MODEL_IDS:
        assert whispered[id] > voiced[id] + 30, id


def test_sustained_vowel_is_withheld():
    results = analyze(
        make_recording(make_vowel()), Request(Task.VOWEL, only=BUNDLED_MODEL_IDS)
    ).results
    assert {result.reason for result in results.values()} == {"Needs connected speech."}


def test_electrolarynx_is_withheld(healthy):
    results = analyze(healthy, Request(voice=Voice.ELECTROLARYNX, only=BUNDLED_MODEL_IDS)).results
    assert all(item.value is None and "electrolarynx" in item.reason for item in results.values())


def test_telephone_speech_is_withheld(healthy):
    narrow = Recording(apply_telephone_band(healthy.samples, healthy.rate), healthy.rate)
    results = analyze(narrow, Request(only=BUNDLED_MODEL_IDS)).results
    assert all(item.value is None and "7 kHz" in item.reason for item in results.values())


@pytest.mark.parametrize(
    ("id", "add_noise", "min_correlation"),
    [("dnn_smnru", add_modulated_noise, 0.97), ("dnn_ssn", add_speech_shaped_noise, 0.9)],
)
def test_noise_network_correlates_with_hasqi_on_another_corpus(
    healthy, id, add_noise, min_correlation
):
    clean = soxr.resample(healthy.samples, healthy.rate, 16_000)
    copies = [add_noise(clean, 16_000, level=level) for level in range(-5, 36, 5)]
    rows = np.array([extract_untrimmed_features(Recording(copy, 16_000)) for copy in copies])
    labels = [compute_hasqi(clean, copy, 16_000) for copy in copies]
    assert (
        np.corrcoef(load_bundled_model(id).predict(rows, FEATURE_NAMES), labels)[0, 1]
        >= min_correlation
    )


@pytest.mark.usefixtures("corpora")
def test_simulated_network_correlates_with_held_out_ratings():
    speakers = load_test_speakers()
    model = load_bundled_model("dnn_simulated")
    scores = [model.score_excerpt(prepare(read_audio(item.speech), Request())) for item in speakers]
    correlation = np.corrcoef(scores, get_mean_ratings(speakers))[0, 1]
    assert correlation >= 0.72
    assert f"was {correlation:.2f}." in catalogue()["dnn_simulated"].evidence
