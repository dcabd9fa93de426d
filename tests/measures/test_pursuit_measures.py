import numpy as np
import pytest

from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.degrade import degrade
from teqa_gui.measures.analysis import analyze
from teqa_gui.measures.catalogue import list_primary_measures
from teqa_gui.measures.values import Request, Task, Voice
from tests import signals
from tests.measures.invariance_transforms import INVARIANCE_TRANSFORMS
from tests.measures.pursuit_scores import PURSUIT_MEASURE_IDS, VOICES, compute_pursuit_scores

# In the order of PURSUIT_MEASURE_IDS.
REPETITION_TOLERANCES = (0.01, 0.25, 0.01, 0.05)
OTHER_TOLERANCES = (0.02, 0.3, 0.02, 0.1)


@pytest.fixture(scope="module")
def sentence(corpora):
    return read_audio(corpora / "rainbow" / "p226_sentence2.flac")


@pytest.mark.parametrize("voice", VOICES)
def test_scores_are_invariant_to_transforms(sentence, voice):
    expected = compute_pursuit_scores(sentence, voice)
    for name, transform in INVARIANCE_TRANSFORMS.items():
        differences = np.abs(
            compute_pursuit_scores(Recording(*transform(sentence.samples, sentence.rate)), voice)
            - expected
        )
        tolerances = REPETITION_TOLERANCES if name == "three times over" else OTHER_TOLERANCES
        assert np.all(differences <= tolerances), (name, differences)


@pytest.mark.parametrize("voice", VOICES)
def test_scores_are_invariant_to_level(sentence, voice):
    softer = Recording(sentence.samples / 1024, sentence.rate)
    assert compute_pursuit_scores(softer, voice) == pytest.approx(
        compute_pursuit_scores(sentence, voice), rel=1e-3
    )


@pytest.mark.parametrize("voice", VOICES)
def test_noisy_voice_scores_lower_on_all_measures(sentence, voice):
    hoarse = degrade(sentence.samples, sentence.rate, kind="mnru", level=5)
    assert np.all(
        compute_pursuit_scores(Recording(hoarse, sentence.rate), voice)
        < compute_pursuit_scores(sentence, voice)
    )


@pytest.mark.parametrize("voice", VOICES)
@pytest.mark.parametrize(
    "sound",
    [
        signals.make_whisper(0.8),
        signals.make_vowel(55, 0.8, jitter=0.08),
        signals.make_vowel(200, 0.15),
    ],
)
def test_unusual_voices_are_scored(voice, sound):
    assert np.all(
        compute_pursuit_scores(signals.make_recording(signals.make_phrases(sound)), voice) > 0
    )


def test_background_noise_inflates_alaryngeal_score_and_adds_caveat(sentence):
    noisy = Recording(
        degrade(sentence.samples, sentence.rate, kind="pink", level=17), sentence.rate
    )
    request = Request(voice=Voice.TE, only=("mpa_pesq",))
    in_quiet, in_noise = (analyze(take, request).results["mpa_pesq"] for take in (sentence, noisy))
    assert in_noise.value > in_quiet.value
    assert in_quiet.caveat is None
    assert "raised" in in_noise.caveat


def test_telephone_speech_is_withheld(sentence):
    narrow = degrade(sentence.samples, sentence.rate, kind="lowpass")
    results = analyze(Recording(narrow, sentence.rate), Request(only=PURSUIT_MEASURE_IDS)).results
    assert all("up to 7 kHz" in result.reason for result in results.values())


def test_only_mpa_hasqi_is_primary_and_only_for_alaryngeal_voices():
    assert {measure.id for measure in list_primary_measures(Task.PASSAGE, Voice.TE)} & set(
        PURSUIT_MEASURE_IDS
    ) == {"mpa_hasqi"}
    assert not {
        measure.id for measure in list_primary_measures(Task.PASSAGE, Voice.LARYNGEAL)
    } & set(PURSUIT_MEASURE_IDS)
