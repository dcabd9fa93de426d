import numpy as np
import pytest

from models.listener.candidates import select_candidate
from models.listener.dataset import ListenerDataset
from models.listener.embedder import fit_embedder
from models.listener.feature_layout import FEATURE_COUNT, MOONSHINE_INDICES
from models.listener.head import Trainer
from models.listener.intervals import fit_error_model
from teqa_gui.measures.listener.head import SCALES, convert_logits_to_ratings


def test_head_ignores_confounded_room_effect():
    rng = np.random.default_rng(0)
    directions = rng.standard_normal((2, FEATURE_COUNT))

    def simulate_features(voices, rooms):
        noise = rng.standard_normal((len(voices), FEATURE_COUNT))
        return (np.column_stack([voices, rooms]) @ directions + noise).astype(np.float32)

    voices = rng.standard_normal(40)
    # In the originals the room predicts the rating. Only the augmented copies decorrelate them.
    rooms = np.r_[voices, 2 * rng.standard_normal(160)]
    speaker_ids = np.tile(np.arange(40).astype(str), 5)
    kinds = np.repeat(["as recorded", "copy"], [40, 160])
    examples = ListenerDataset(
        speaker_ids, kinds, np.full(200, 10.0), simulate_features(np.tile(voices, 5), rooms)
    )
    labels = {
        str(index): dict.fromkeys(SCALES, (rating, 1.0))
        for index, rating in enumerate(convert_logits_to_ratings(voices))
    }

    embedder = fit_embedder(examples)
    head = Trainer(examples, embedder).fit(labels, {})

    held_out = np.linspace(-1.5, 1.5, 7)
    estimates = head.predict_ratings(embedder(simulate_features(held_out, -held_out)))
    assert estimates[:, 0] == pytest.approx(convert_logits_to_ratings(held_out), abs=3)


def test_each_scale_selects_only_informative_layers():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((80, FEATURE_COUNT)).astype(np.float32)
    shallow, deep = rng.standard_normal((2, 80))
    rows[:, MOONSHINE_INDICES[:, 0].ravel()] += 0.2 * shallow[:, None]
    rows[:, MOONSHINE_INDICES[:, -1].ravel()] += deep[:, None]
    speaker_ids = np.arange(80).astype(str)
    examples = ListenerDataset(speaker_ids, np.full(80, "as recorded"), np.full(80, 10.0), rows)
    labels = {
        speaker_id: dict.fromkeys(SCALES, (convert_logits_to_ratings(shallow_logit), 1.0))
        | {"severity": (convert_logits_to_ratings(deep_logit), 1.0)}
        for speaker_id, shallow_logit, deep_logit in zip(speaker_ids, shallow, deep, strict=True)
    }

    head = Trainer(examples, fit_embedder(examples)).fit(labels, {})

    severity, roughness = head.weights[:2, MOONSHINE_INDICES[:, -1].ravel()]
    assert severity.all()
    assert not roughness.any()


def test_intervals_have_80_percent_coverage_at_every_rating_and_duration():
    rng = np.random.default_rng(0)
    estimates = rng.uniform(15, 85, (8000, len(SCALES)))
    seconds = np.repeat([12.0, 2.0], 4000)
    variances = 4 + estimates * (100 - estimates) / 100 * np.where(seconds < 10, 3, 1)[:, None]
    ratings = (estimates + np.sqrt(variances) * rng.standard_normal(estimates.shape)).clip(0, 100)
    kinds = np.where(seconds < 10, "sentence", "as recorded")

    takes = ListenerDataset(kinds, kinds, seconds, np.empty((8000, 0)))
    interval_model = fit_error_model(takes, estimates, ratings, margin=1)

    low, high = interval_model.predict_intervals(estimates, seconds).transpose(2, 0, 1)
    covered, middle = (low <= ratings) & (ratings <= high), np.abs(estimates - 50) < 20
    for group in (middle, ~middle, seconds < 10, seconds > 10):
        assert covered[group].mean() == pytest.approx(0.8, abs=0.02)
    widened = fit_error_model(takes, estimates, ratings, margin=1.15)
    assert widened.quantiles == pytest.approx(1.15 * interval_model.quantiles)


@pytest.mark.parametrize(
    ("gain", "shifts", "expected"),
    [
        (0.5, (1, 1), "simple"),
        (2.0, (1, 1), "complex"),
        (2.0, (1, 3), "simple"),
        (0.0, (3, 1), "complex"),
        (0.0, (4, 3), "complex"),
    ],
)
def test_addition_is_selected_only_if_steady_and_better_by_a_standard_error(gain, shifts, expected):
    noise = np.tile([-10.0, 10.0], 50)  # a standard error of 1
    squared_errors = {"simple": np.full(100, 100.0), "complex": 100 - gain + noise}
    shift_by_name = dict(zip(squared_errors, shifts, strict=True))
    assert select_candidate(squared_errors, shift_by_name, max_shift=2) == expected
