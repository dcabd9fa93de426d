import numpy as np
import pytest

from teqa_gui.learning.cross_validation import Dataset
from teqa_gui.learning.head_adaptation import adapt_head
from teqa_gui.measures.custom_models.layers import RatingScaleMapper, run_layers
from teqa_gui.measures.features.sequential_model import Dense

FEATURE_COUNT = 200
_rng = np.random.default_rng(0)
MIXING = _rng.normal(size=(6, FEATURE_COUNT))
HEAD, OTHER_HEAD = (Dense(column[:, None], np.zeros(1)) for column in np.linalg.pinv(MIXING).T[:2])


def compute_test_rmse(compute_logits, *, speaker_count, refit, scale=(0, 100)):
    """Adapt the head to noisy ratings; return its RMSE on unseen voices, in percent of `scale`."""
    rng = np.random.default_rng(1)
    rows = 0.7 * rng.normal(size=(500, 6)) @ MIXING + rng.normal(0, 0.3, (500, FEATURE_COUNT))
    output_layer, logits = RatingScaleMapper(np.array(scale)), compute_logits(rows)
    ratings = run_layers([output_layer], logits + rng.normal(0, 0.2, (500, 1)))
    dataset = Dataset((), rows, ratings, np.arange(500).astype(str))[np.arange(500) < speaker_count]
    errors = run_layers(adapt_head(dataset, HEAD, scale, refit=refit), rows) - run_layers(
        [output_layer], logits
    )
    return 100 * np.sqrt(np.mean(errors[speaker_count:] ** 2)) / np.ptp(scale)


@pytest.mark.parametrize("refit", [False, True])
def test_consistent_ratings_leave_head_nearly_unchanged(refit):
    assert compute_test_rmse(HEAD, speaker_count=10, refit=refit) < 4


@pytest.mark.parametrize("refit", [False, True])
def test_offset_and_reversed_scale_are_learned_from_ten_speakers(refit):
    assert (
        compute_test_rmse(
            lambda rows: 0.7 - HEAD(rows), speaker_count=10, refit=refit, scale=(1, 9)
        )
        < 5
    )


def test_only_refit_learns_direction_ignored_by_head():
    def sum_both_heads(rows):
        return HEAD(rows) + OTHER_HEAD(rows)

    assert (
        compute_test_rmse(sum_both_heads, speaker_count=40, refit=True)
        < 5
        < 12
        < compute_test_rmse(sum_both_heads, speaker_count=40, refit=False)
    )
