import threading
from concurrent.futures import CancelledError
from copy import replace
from functools import partial

import numpy as np
import pytest

from models.corpora import load_pvqd_speakers
from teqa_gui.audio.files import read_audio
from teqa_gui.errors import TeqaError
from teqa_gui.jobs import JobContext
from teqa_gui.learning import classifiers, svr
from teqa_gui.learning.feature_extraction import RatedTake
from teqa_gui.learning.training import FIT_COUNT, train_model, validate_ratings
from teqa_gui.measures.analysis import prepare
from teqa_gui.measures.custom_models import model_card
from teqa_gui.measures.custom_models.layers import run_layers
from teqa_gui.measures.custom_models.measure_adapter import build_custom_measure
from teqa_gui.measures.custom_models.model import CustomModel
from teqa_gui.measures.custom_models.training_config import TrainingMethod
from teqa_gui.measures.listener.estimates import load_bundled_component
from teqa_gui.measures.listener.head import RegressionHead
from teqa_gui.measures.measure import Better, Withheld
from teqa_gui.measures.values import Request, Task, Voice
from tests import signals
from tests.learning.model_factories import (
    make_hoarse_takes,
    make_hoarse_vowel,
    make_training_config,
    patch_fitting_in_process,
    train_on_rows,
)


@pytest.fixture
def fast_fitting(monkeypatch):
    """Fit in process, with fewer trees and a smaller hyperparameter grid."""
    patch_fitting_in_process(monkeypatch)
    monkeypatch.setattr(classifiers, "TREE_COUNT", 15)
    monkeypatch.setattr(svr, "_FEATURE_COUNTS", (2, 8))
    monkeypatch.setattr(svr, "_PARAM_GRID", svr._PARAM_GRID[::4])


def make_informative_features(method, count=35):
    """Return (rows, ratings), with rows varying along the listener head's severity weights."""
    rng, size = np.random.default_rng(0), method.feature_set.feature_count
    ratings, weights = (
        rng.uniform(0, 100, count),
        load_bundled_component(RegressionHead).weights[0, :size],
    )
    rows = np.outer(ratings / 25 - 2, weights) + rng.normal(0, weights.std() / 5, (count, size))
    return rows / (weights @ weights), ratings


@pytest.mark.parametrize("method", TrainingMethod)
def test_shuffled_ratings_do_not_beat_baseline(fast_fitting, method):
    rows, ratings = make_informative_features(method)
    model = train_on_rows(
        make_training_config(method), rows, np.random.default_rng(1).permutation(ratings)
    ).model
    assert not model.validation.beats_baseline
    assert "cannot be switched on" in model_card.describe_verdict(model)


@pytest.mark.parametrize("method", TrainingMethod)
def test_model_beats_baseline_and_round_trips(fast_fitting, method):
    rows, ratings = make_informative_features(method, 90 if method.is_classifier else 20)
    model = train_on_rows(make_training_config(method), rows, ratings).model
    assert model.disabled_reason is None
    restored = CustomModel.from_bytes(model.to_bytes())
    assert (restored, restored.id) == (model, model.id)
    assert np.corrcoef(run_layers(restored.layers, rows), ratings)[0, 1] > 0.8


def test_speaker_leakage_inflates_only_random_folds(fast_fitting):
    rng, speakers = np.random.default_rng(0), np.repeat(np.arange(16), 8)
    rows = rng.normal(size=(16, 43))[speakers] + rng.normal(0, 0.05, (128, 43))
    ratings = rng.uniform(0, 100, 16)[speakers]
    model = train_on_rows(
        make_training_config(TrainingMethod.FOREST), rows, ratings, speakers
    ).model
    assert model.validation.random_split_metrics.accuracy > 0.95
    assert not model.validation.beats_baseline
    assert any("flatters" in remark for remark in model_card.list_caveats(model))


def test_majority_class_prediction_does_not_beat_baseline(fast_fitting):
    rows = np.random.default_rng(0).normal(size=(40, 43))
    validation = train_on_rows(
        make_training_config(TrainingMethod.KNN_PCA), rows, [10] * 36 + [60] * 3 + [90]
    ).model.validation
    assert (validation.speaker_split_metrics.accuracy, validation.baseline_metrics.accuracy) == (
        0.9,
        0.9,
    )
    assert validation.speaker_split_metrics.balanced_accuracy == pytest.approx(1 / 3)
    assert not validation.beats_baseline


def test_bundled_estimate_is_rescaled_and_training_overlap_is_reported(fast_fitting):
    rows, ratings = make_informative_features(TrainingMethod.SVR_HOS)
    pleasantness = make_training_config(TrainingMethod.SVR_HOS, scale=(1, 9), better=Better.HIGHER)
    extra_fields = {
        "bundled_estimate": [np.nan, *ratings[1:]],
        "is_in_training_data": [n < 3 for n in range(35)],
    }
    model = train_on_rows(pleasantness, rows, 9 - 0.08 * ratings, **extra_fields).model
    assert model_card.build_metrics_table(model)[-1] == [
        "TEQA's severity estimate, rescaled",
        "0.00",
        "1.00",
    ]
    remarks = " ".join(model_card.list_caveats(model))
    assert "trained on 3 of these" in remarks
    assert "the 34 takes" in remarks


def make_rated_takes(ratings, speakers):
    return [RatedTake(None, *fields) for fields in zip(ratings, speakers, strict=True)]


@pytest.mark.parametrize(
    ("takes", "message"),
    [
        ([], "at least 10 speakers, not 0"),
        (make_rated_takes(range(12), "aabbccddeeff"), "at least 10 speakers, not 6"),
        (make_rated_takes([*range(9), 101], "abcdefghij"), "101 is off the scale"),
        (make_rated_takes([*range(9), np.nan], "abcdefghij"), "off the scale"),
        (make_rated_takes([5] * 10, "abcdefghij"), "same rating"),
        (make_rated_takes(range(10), "abcdefghij"), "same one of the 4 levels"),
        (make_rated_takes(range(10), [None, *"bcdefghij"]), "every take, or of none"),
    ],
)
def test_invalid_ratings_are_rejected_before_loading_audio(takes, message):
    with pytest.raises(TeqaError, match=message):
        validate_ratings(make_training_config(TrainingMethod.FOREST), takes)


def raise_read_error():
    raise TeqaError("The file holds no audio.")


def test_unusable_takes_are_excluded_with_reason():
    takes, steps = make_hoarse_takes(12), []
    clipped = signals.make_recording(np.clip(make_hoarse_vowel(50).samples * 30, -1, 1))
    takes += [
        RatedTake(raise_read_error, 50, "A"),
        replace(takes[0], speaker="B"),
        RatedTake(lambda: clipped, 50, "C"),
        RatedTake(lambda: clipped, 50, "C", override_quality_check=True),
    ]
    training = train_model(
        make_training_config(TrainingMethod.KNN_PCA, task=Task.VOWEL),
        takes,
        JobContext(on_progress=steps.append),
    )
    assert list(training.excluded_takes) == [12, 13, 14]
    for reason, keyword in zip(
        training.excluded_takes.values(), ("no audio", "same", "clip"), strict=True
    ):
        assert keyword in reason
    assert steps == pytest.approx(np.arange(1, 17 + FIT_COUNT) / (16 + FIT_COUNT))
    assert training.model.validation.take_count == 13


def test_too_few_usable_takes_raise_error_with_cause():
    takes = [RatedTake(raise_read_error, rating) for rating in range(10)]
    with pytest.raises(TeqaError, match=r"10 takes could not be used\. The file holds no audio"):
        train_model(make_training_config(), takes)


@pytest.mark.parametrize("cancel_at_step", [1, 12])
def test_training_can_be_canceled_during_extraction_or_fitting(cancel_at_step):
    cancel_event, steps = threading.Event(), []

    def on_progress(fraction):
        steps.append(round(fraction * (12 + FIT_COUNT)))
        if steps[-1] == cancel_at_step:
            cancel_event.set()

    with pytest.raises(CancelledError):
        train_model(
            make_training_config(TrainingMethod.SVR_HOS, task=Task.VOWEL),
            make_hoarse_takes(12),
            JobContext(cancel_event, on_progress),
        )
    assert max(steps) <= 12


def test_listener_model_adapts_to_custom_scale(corpora):
    *speakers, test_speaker = load_pvqd_speakers()[::14]
    takes = [
        RatedTake(
            partial(read_audio, speaker.speech),
            9 - 0.08 * speaker.ratings["severity"],
            speaker.id,
            0,
            5,
        )
        for speaker in speakers
    ]
    config = make_training_config(voice=Voice.LARYNGEAL, scale=(1, 9), better=Better.HIGHER)
    model = train_model(config, takes).model
    assert model.validation.training_overlap_count == model.validation.take_count
    estimate, request = build_custom_measure(model).function, Request(voice=Voice.LARYNGEAL)
    result = estimate(prepare(read_audio(test_speaker.speech), request))
    assert result.value == pytest.approx(9 - 0.08 * test_speaker.ratings["severity"], abs=1.2)
    assert result.interval[0] < result.value < result.interval[1]
    with pytest.raises(Withheld, match="connected speech"):
        estimate(prepare(signals.make_recording(signals.make_vowel(seconds=3)), request))
