import numpy as np
import pytest

from models.corpora import load_pvqd_speakers
from models.repeatability import dataset
from models.repeatability.band_estimation import RetestPair, find_false_changes, fit_band, is_change
from models.repeatability.recipe import TASKS, list_banded_measures
from teqa_gui.domain.trends.repeatability import find_repeatability_limit


@pytest.mark.parametrize("kind", TASKS)
def test_every_measure_has_a_limit_for_its_current_version(kind):
    stale = [
        measure.id
        for measure in list_banded_measures(kind)
        if not find_repeatability_limit(kind, measure.id, measure.version)
    ]
    assert not stale, "Run `python -m models.repeatability.recipe`."


def test_limit_tracks_noise_proportional_to_the_value():
    rng = np.random.default_rng(0)
    true_values = rng.uniform(10, 100, (2000, 1))
    repeats = true_values * (1 + 0.02 * rng.standard_normal((2000, 2)))
    pairs = [RetestPair(str(number), *repeat) for number, repeat in enumerate(repeats.tolist())]
    limit = fit_band(pairs, resolution=0.01)
    for level in (30, 55, 80):
        assert limit.compute_width(level) == pytest.approx(2.17 * 2**0.5 * 0.02 * level, rel=0.1)
    assert 0.02 < len(find_false_changes(pairs, resolution=0.01)) / len(pairs) < 0.04


def test_false_change_rate_holds_out_the_evaluated_speaker():
    pairs = [RetestPair(str(number), 0, 1 if number else 1000) for number in range(10)]
    assert not is_change(fit_band(pairs, resolution=1), pairs[0])
    assert len(find_false_changes(pairs, resolution=1)) / len(pairs) == 1 / 10


def test_split_halves_of_corpus_speakers_are_rarely_classified_as_changed(corpora):
    """Recheck part of the model card's data. Fails if a measure changes but not its version."""
    measure_ids, classifications = ["severity", "cpps_speech"], []
    for speaker in load_pvqd_speakers()[::14]:
        (first, seconds), (second, _) = dataset.measure_halves(
            ("speech", speaker, False, measure_ids)
        )
        for measure in (
            measure for measure in list_banded_measures("speech") if measure.id in measure_ids
        ):
            pair = RetestPair(speaker.id, first[measure.id], second[measure.id], seconds)
            classifications.append(
                is_change(find_repeatability_limit("speech", measure.id, measure.version), pair)
            )
    assert len(classifications) == 32 and sum(classifications) <= 4
