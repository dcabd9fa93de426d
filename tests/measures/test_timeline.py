import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teqa_gui.audio.recording import Recording
from teqa_gui.measures.timeline import remove_intervals

RATE = 2000
SOURCE = Recording(np.random.default_rng(0).standard_normal(10 * RATE), RATE)
intervals = st.lists(st.tuples(st.floats(0, 10), st.floats(0.01, 2)), max_size=4).map(
    lambda pairs: [(start, start + length) for start, length in pairs]
)


@given(intervals)
def test_spliced_samples_map_back_to_included_source_samples(cuts):
    spliced, timeline = remove_intervals(SOURCE, cuts)
    times = np.arange(0, len(spliced.samples), 37) / RATE
    source_times = timeline.to_source(times)
    for start, end in cuts:
        assert not np.any((source_times > start + 1 / RATE) & (source_times < end - 1 / RATE))
    is_crossfaded = (abs(times[:, None] - np.array(timeline.spliced_starts[1:])) < 0.006).any(1)
    expected = SOURCE.samples[np.rint(source_times * RATE).astype(int)]
    assert np.array_equal(spliced.samples[::37][~is_crossfaded], expected[~is_crossfaded])
    assert [timeline.from_source(time) for time in source_times] == pytest.approx(times)


def test_without_intervals_the_recording_and_times_are_unchanged():
    spliced, timeline = remove_intervals(SOURCE, [])
    assert spliced is SOURCE
    assert (timeline.to_source(0.1), timeline.from_source(0.1)) == (0.1, 0.1)


def test_join_preserves_the_phase_of_a_periodic_signal():
    rate = 16_000
    sine = np.sin(2 * np.pi * 100 * np.arange(rate) / rate)
    spliced, _ = remove_intervals(Recording(sine, rate), [(0.4, 0.505)])
    assert spliced.samples == pytest.approx(sine[: len(spliced.samples)], abs=0.01)
