import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teqa_gui.audio.recording import Recording
from teqa_gui.measures.analysis import analyze
from teqa_gui.measures.streaming import StreamingAnalyzer
from teqa_gui.measures.values import Request, Task
from tests import signals


def stream_samples(samples, block_size=1024, analyzer=None):
    """Return arrays of time, level, F0 and CPPS."""
    analyzer = analyzer or StreamingAnalyzer()
    starts = range(0, len(samples), block_size)
    frames_per_block = (
        analyzer.process_block(Recording(samples[start : start + block_size], signals.RATE))
        for start in starts
    )
    return np.array([frame for frames in frames_per_block for frame in frames]).T


@pytest.mark.parametrize(("f0", "hnr"), [(50, 15), (110, 8), (220, 25), (450, 25)])
def test_streaming_values_match_ground_truth_and_offline_measure(f0, hnr):
    vowel = signals.make_vowel(f0, 2, jitter=0.005, hnr=hnr)
    _, _, pitch, cpps = stream_samples(vowel)
    offline = analyze(signals.make_recording(vowel), Request(Task.VOWEL, only=("cpps_speech",)))
    assert np.isfinite(pitch).mean() > 0.95
    assert np.nanmedian(pitch) == pytest.approx(f0, rel=0.02)
    assert np.nanmean(cpps) == pytest.approx(offline.results["cpps_speech"].value, abs=0.3)


def test_pause_has_only_level_and_whisper_has_no_pitch():
    times, level, pitch, cpps = stream_samples(
        np.concatenate([signals.make_room_noise(1), signals.make_whisper(1)])
    )
    pause, whisper = times < 0.9, times > 1.1
    assert np.isnan(cpps[pause]).all() and np.isnan(pitch[pause]).all()
    assert np.isfinite(cpps[whisper]).all() and np.isnan(pitch[whisper]).mean() > 0.9
    assert np.median(level[whisper]) == pytest.approx(-20, abs=1.5)


def test_quiet_breath_is_excluded_as_in_offline_measure():
    vowel = signals.make_vowel(120, 1)
    breath = signals.make_whisper(1) * signals.compute_rms(vowel) / 0.1 * 10 ** (-35 / 20)
    times, _, _, cpps = stream_samples(
        np.concatenate([signals.make_room_noise(1, level=-90), vowel, breath])
    )
    assert np.isfinite(cpps[abs(times - 1.5) < 0.4]).all()
    assert np.isnan(cpps[times > 2.1]).all()


@given(st.integers(200, 30_000))
def test_frame_times_are_ordered_and_accurate_for_any_block_size(block_size):
    tone = np.sin(np.arange(signals.RATE // 2) * 0.1).astype(np.float32)
    times, level, *_ = stream_samples(np.concatenate([0 * tone, tone]), block_size)
    assert (np.diff(times) > 0).all()
    assert times[np.argmax(level > -6)] == pytest.approx(0.51, abs=0.04)


def test_memory_use_is_constant():
    analyzer, vowel = StreamingAnalyzer(), signals.make_vowel(120, 1)
    stream_samples(vowel, analyzer=analyzer)
    tracemalloc.start()
    for _ in range(5):
        stream_samples(vowel, analyzer=analyzer)
    allocated_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert allocated_bytes < vowel.nbytes
