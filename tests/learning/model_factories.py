"""Factories for synthetic rated takes and the custom models trained on them."""

from functools import cache, partial

import numpy as np

from teqa_gui.learning.feature_extraction import ExtractedFeatures, RatedTake, extract_features
from teqa_gui.learning.training import train_from_features
from teqa_gui.measures.custom_models.training_config import TrainingConfig, TrainingMethod
from teqa_gui.measures.values import Task, Voice
from tests import signals


def make_training_config(method=TrainingMethod.REFIT, **overrides):
    """Return a training configuration for TE voices, with `overrides` applied."""
    return TrainingConfig(**{"name": "Hoarseness", "voice": Voice.TE, "method": method} | overrides)


def patch_fitting_in_process(monkeypatch):
    """Run model fits in this process, to avoid the startup time of worker processes."""
    monkeypatch.setattr(
        "teqa_gui.learning.training.map_in_processes_cancellable",
        lambda function, items, _: map(function, items),
    )


def train_on_rows(config, rows, ratings, speakers=None, **extra_fields):
    """Train on feature `rows`. Each of `extra_fields` sets an ExtractedFeatures field per take."""
    speakers = range(len(rows)) if speakers is None else speakers
    takes = [RatedTake(None, *fields) for fields in zip(ratings, map(str, speakers), strict=True)]
    fields_by_take = [
        {name: values[i] for name, values in extra_fields.items()} for i in range(len(rows))
    ]
    return train_from_features(
        config,
        takes,
        [
            ExtractedFeatures(row, **fields)
            for row, fields in zip(rows, fields_by_take, strict=True)
        ],
    )


def make_hoarse_vowel(rating, seed=0):
    """Return a vowel whose noise, jitter and shimmer increase with `rating` (0-100)."""
    voice = signals.make_vowel(
        100, 1.0, jitter=rating / 5000, shimmer=rating / 1000, hnr=30 - rating / 4, seed=seed
    )
    room_tone = signals.make_room_noise(0.3, level=-80, seed=seed)
    return signals.make_recording(room_tone, voice, room_tone)


def make_hoarse_takes(count=24):
    """Return `count` rated vowels, half mild and half severe."""
    ratings = np.r_[np.linspace(5, 20, count // 2), np.linspace(80, 95, count // 2)]
    return [
        RatedTake(partial(make_hoarse_vowel, rating, seed), rating, f"Patient {seed}")
        for seed, rating in enumerate(ratings.tolist())
    ]


@cache
def train_vowel_model(method=TrainingMethod.KNN_STEPWISE, *, shuffled=False):
    """Return a cached model of the synthetic vowels. If `shuffled`, the ratings are permuted."""
    config, ratings = (
        make_training_config(method, task=Task.VOWEL),
        [take.rating for take in make_hoarse_takes()],
    )
    if shuffled:
        ratings = np.random.default_rng(0).permutation(ratings)
    return train_on_rows(config, _extract_vowel_features(method), ratings).model


@cache
def _extract_vowel_features(method):
    return [
        extract_features(make_training_config(method, task=Task.VOWEL), take).features
        for take in make_hoarse_takes()
    ]
