import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from teqa_gui.audio.recording import Recording
from teqa_gui.domain.study_entities import Study
from teqa_gui.storage.repository import ClinicRepository


def assert_round_trip_and_get_size(samples, rate=44_100):
    recording = Recording(samples, rate)
    with ClinicRepository.create_in_memory() as clinic:
        clinic.add_study(Study("", ("sound",)), lambda _: recording)
        decoded = clinic.load_study_audio("sound")
        assert (decoded.rate, decoded.samples.tobytes()) == (rate, recording.samples.tobytes())
        return sum(map(len, clinic._audio_store._blob_store.values()))


@given(arrays(np.uint32, st.integers(0, 300)), st.integers(1, 10**6))
def test_any_bit_pattern_and_rate_round_trips(bits, rate):
    assert_round_trip_and_get_size(bits.view(np.float32), rate)


@pytest.mark.parametrize("sample", [-1.0, 1.0, 1 - 2**-23, -0.0, 2**-24, 3.0, np.nan, np.inf])
def test_quantization_edge_cases_round_trip(sample):
    assert_round_trip_and_get_size(np.array([0.5, sample, 0.25]))


@pytest.mark.parametrize("bits", [16, 24])
def test_integer_samples_are_smaller_than_wav(bits):
    time = np.arange(600_001) / 44_100
    wave = 0.3 * np.sin(2 * np.pi * 110 * time) + np.random.default_rng(0).normal(0, 0.002, 600_001)
    integers = np.round(wave * 2 ** (bits - 1)).astype(int)
    size = assert_round_trip_and_get_size(integers / 2 ** (bits - 1))
    assert size < 0.75 * len(integers) * bits / 8


def test_stored_audio_is_never_replaced(clinic):
    study = Study("", ("sound",))
    clinic.add_study(study, lambda _: Recording(np.ones(5), 8000))
    clinic.add_study(study, lambda _: Recording(np.zeros(9), 8000))
    assert clinic.load_study_audio("sound").samples.tolist() == [1] * 5
