import threading
from concurrent.futures import CancelledError

import numpy as np
import pytest

from teqa_gui.measures.analysis import iter_assessments, prepare
from teqa_gui.measures.features import pursuit_decomposition
from teqa_gui.measures.features.pursuit_decomposition import decompose_excerpt, decompose_phrases
from teqa_gui.measures.values import Request, Voice
from tests import signals

READING = signals.make_recording(
    signals.make_phrases(signals.make_vowel(110, 0.6, jitter=0.005, hnr=30))
)


@pytest.fixture
def pursuit_durations(monkeypatch):
    """The durations in seconds of the signals passed to the pursuit."""
    durations, pursue = [], pursuit_decomposition.run_matching_pursuit

    def record_duration(signal, atom_count):
        durations.append(len(signal) / pursuit_decomposition.RATE)
        return pursue(signal, atom_count=atom_count)

    monkeypatch.setattr(pursuit_decomposition, "run_matching_pursuit", record_duration)
    return durations


@pytest.mark.parametrize("voice", [Voice.TE, Voice.LARYNGEAL])
def test_reconstruction_and_residual_sum_to_excerpt(voice):
    excerpt = prepare(READING, Request(voice=voice))
    result = decompose_excerpt(excerpt)
    assert result.reconstruction.rate == result.residual.rate == READING.rate
    total = result.reconstruction.samples + result.residual.samples
    assert np.abs(total - excerpt.samples).max() < 1e-6
    assert (
        0
        < signals.compute_rms(result.residual.samples)
        < 0.2 * signals.compute_rms(excerpt.samples)
    )


@pytest.mark.parametrize(("voice", "atom_count"), [(Voice.ESOPHAGEAL, 4500), (Voice.UNKNOWN, 1800)])
def test_capture_curve_increases_from_zero_to_atom_budget(voice, atom_count):
    rates, fractions = decompose_excerpt(prepare(READING, Request(voice=voice))).capture_curve
    assert (rates[0], fractions[0], rates[-1]) == (0, 0, atom_count)
    assert np.all(np.diff(fractions) > 0)
    assert 0.9 < fractions[-1] < 1


def test_measures_and_decomposition_share_one_pursuit(pursuit_durations):
    excerpt = prepare(READING, Request(only=("mpa_hasqi", "mpa_pesq", "ecr", "rrf")))
    *_, assessment = iter_assessments(excerpt)
    decompose_excerpt(excerpt)
    assert all(result.value for result in assessment.results.values())
    assert pursuit_durations == pytest.approx([0.6, 0.6, 0.6], abs=0.04)


def test_speech_without_pauses_is_split_into_short_phrases(pursuit_durations):
    decompose_phrases(prepare(signals.make_recording(signals.make_vowel(110, 7)), Request()))
    assert pursuit_durations == pytest.approx([7 / 3] * 3, abs=0.05)


def test_stops_between_phrases_when_cancelled(pursuit_durations, monkeypatch):
    cancelled = threading.Event()
    monkeypatch.setattr(cancelled, "is_set", lambda: bool(pursuit_durations))
    with pytest.raises(CancelledError):
        decompose_excerpt(prepare(READING, Request(), cancelled))
    assert len(pursuit_durations) == 1
