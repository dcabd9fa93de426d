import numpy as np
import pytest

from teqa_gui.audio.level_normalization import normalize_levels
from teqa_gui.audio.recording import Recording
from tests.factories import make_sawtooth


def test_normalized_level_ignores_gain_pauses_and_rate():
    soft = Recording(np.pad(0.01 * make_sawtooth().samples, 30_000), 16_000)
    first, second = normalize_levels(
        [soft, Recording(make_sawtooth(rate=48_000).samples + 0.2, 48_000)]
    )
    assert first.samples[30_000:-30_000].std() == pytest.approx(second.samples.std(), rel=0.02)


def test_sharp_peak_lowers_common_level_to_avoid_clipping():
    with_spike = 0.01 * make_sawtooth().samples
    with_spike[500] = 1
    first, second = normalize_levels([Recording(with_spike, 16_000), make_sawtooth()])
    assert np.abs(first.samples).max() == pytest.approx(0.9)
    assert first.samples.std() == pytest.approx(second.samples.std(), rel=0.02)
