import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teqa_gui.measures.ambient_noise import check_ambient_noise, check_voice_to_ambient_ratio
from tests import signals

TIMES = np.arange(3 * signals.RATE) / signals.RATE


def get_finding_ids(samples):
    return {finding.id for finding in check_ambient_noise(signals.make_recording(samples))}


@given(st.floats(-90, -50), st.floats(0, 2), st.integers(0, 1000))
def test_quiet_stationary_noise_has_no_findings(level, slope, seed):
    assert get_finding_ids(signals.make_room_noise(3, level=level, slope=slope, seed=seed)) == set()


@pytest.mark.parametrize("offset", [0, 0.01])
def test_muted_microphone_is_detected(offset):
    assert get_finding_ids(np.full(len(TIMES), offset)) == {"muted"}


@pytest.mark.parametrize("frequency", [49.9, 60, 100.2, 180])
@pytest.mark.parametrize("amplitude", [0.002, 0.05])
def test_hum_is_not_reported_as_noise(frequency, amplitude):
    assert get_finding_ids(
        signals.make_room_noise(3) + amplitude * np.sin(2 * np.pi * frequency * TIMES)
    ) == {"hum"}


def test_loud_and_nonstationary_noise_are_detected():
    assert get_finding_ids(signals.make_room_noise(3, level=-35)) == {"noise"}
    talking = signals.make_whisper(3) * 0.1 * (abs(TIMES - 1.5) < 0.3)
    assert get_finding_ids(signals.make_room_noise(3) + talking) == {"unsteady"}


@pytest.mark.parametrize("gain", [1, 0.01])
@pytest.mark.parametrize(("ratio", "bad"), [(35, None), (20, False), (10, True)])
def test_snr_finding_is_invariant_to_gain(gain, ratio, bad):
    voice = signals.make_vowel(120, 2)
    noise = signals.make_whisper(3)
    noise *= signals.compute_rms(voice) / signals.compute_rms(noise) * 10 ** (-ratio / 20)
    finding = check_voice_to_ambient_ratio(
        signals.make_recording(gain * noise), signals.make_recording(gain * voice)
    )
    assert (finding.bad if finding else None) is bad
    assert not finding or f"only {ratio} dB" in finding.message
