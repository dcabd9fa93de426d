import numpy as np
import pytest

from teqa_gui.dsp.frames import find_runs
from teqa_gui.dsp.syllable_nuclei import compute_vowel_gate
from tests import signals

RATE = 16_000


@pytest.mark.parametrize(
    "vowel", [signals.make_vowel(110, 0.3, RATE), signals.make_whisper(0.3, RATE)]
)
def test_gate_passes_vowels_and_rejects_hiss_quiet_sounds_and_bursts(vowel):
    hiss = 2 * signals.make_room_noise(0.3, RATE, level=-20, slope=-4)
    burst = np.pad(vowel[:480], 2160)
    gate = compute_vowel_gate(np.concatenate([vowel, hiss, vowel, 0.1 * vowel, burst]), RATE)
    assert find_runs(gate > 0) / RATE == pytest.approx(np.array([[0, 0.3], [0.6, 0.9]]), abs=0.02)
    assert np.abs(np.diff(gate)).max() < 0.02 < 1 == gate.max()
