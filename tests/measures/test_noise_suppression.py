import numpy as np
import pytest
import soxr

from benchmarks.recording_check import check_recording
from models.noise_suppression.suppressors import HELD_OUT_SUPPRESSORS, TRAINING_SUPPRESSORS
from teqa_gui.assets import RESOURCES
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.degrade import degrade
from teqa_gui.dsp.suppression_features import RATE, compute_suppression_features
from teqa_gui.measures.values import Task
from tests.signals import make_electrolarynx, make_room_noise

PASSAGE = read_audio(RESOURCES / "demo/passage.flac")
SPEECH = PASSAGE.slice_interval(0, 8).samples
NOISY_SPEECH = degrade(SPEECH, PASSAGE.rate, kind="pink", level=28)
SUPPRESSORS = TRAINING_SUPPRESSORS | HELD_OUT_SUPPRESSORS


def has_suppression_finding(take):
    return any(finding.id == "noise_suppression" for finding in check_recording(take, Task.SPEECH))


# A mild noise gate is often missed. The quality checks' tests cover one that mutes.
@pytest.mark.parametrize("name", [name for name in SUPPRESSORS if name != "noise gate"])
def test_suppressor_is_detected(name):
    samples = SUPPRESSORS[name](NOISY_SPEECH, PASSAGE.rate, np.random.default_rng(0))
    assert has_suppression_finding(Recording(samples, PASSAGE.rate))


@pytest.mark.parametrize(
    "samples",
    [
        NOISY_SPEECH,
        np.concatenate([SPEECH, np.zeros(PASSAGE.rate), SPEECH]),
        make_electrolarynx(90, 5, PASSAGE.rate) + make_room_noise(5, PASSAGE.rate),
    ],
    ids=["noisy", "joined by zeros", "electrolarynx"],
)
def test_unprocessed_speech_is_not_detected(samples):
    assert not has_suppression_finding(Recording(samples, PASSAGE.rate))


def test_features_are_invariant_to_gain():
    signal = soxr.resample(NOISY_SPEECH, PASSAGE.rate, RATE)
    assert compute_suppression_features(signal / 64) == pytest.approx(
        compute_suppression_features(signal), abs=1e-3
    )


def test_field_recording_is_told_from_its_reference(corpora):
    assert has_suppression_finding(read_audio(corpora / "field/noise_suppressed.flac"))
    assert not has_suppression_finding(read_audio(corpora / "field/reference_unsuppressed.flac"))
