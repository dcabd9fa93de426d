import tracemalloc

import numpy as np
import pytest
import soundfile

from teqa_gui.audio import decoding
from teqa_gui.audio.files import read_audio
from teqa_gui.errors import TeqaError
from teqa_gui.measures.batch import map_in_processes


def generate_channels(frame_count, gains):
    return np.random.default_rng(0).uniform(-0.5, 0.5, (frame_count, len(gains))) * gains


def raise_memory_error(*_):
    raise MemoryError


def allocate_bytes(size):
    return len(np.empty(size, np.uint8))


@pytest.mark.parametrize("active_index", [0, 5])
def test_peak_memory_is_that_of_one_channel(tmp_path, active_index):
    channels = generate_channels(2 * 384_000, np.eye(8)[active_index])
    soundfile.write(tmp_path / "eight.wav", channels, 384_000, "FLOAT")
    tracemalloc.start()
    try:
        recording = read_audio(tmp_path / "eight.wav")
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    np.testing.assert_array_equal(recording.samples, np.float32(channels[:, active_index]))
    assert peak_bytes < 1.8 * recording.samples.nbytes


@pytest.mark.parametrize(
    ("file_format", "subtype"),
    [("FLAC", "PCM_24"), ("OGG", "VORBIS"), ("OGG", "OPUS"), ("WAV", "IMA_ADPCM")],
)
def test_block_decoding_equals_single_read(tmp_path, file_format, subtype):
    path = tmp_path / "stereo"
    soundfile.write(path, generate_channels(50_001, [0.01, 1]), 48_000, subtype, format=file_format)
    expected, _ = soundfile.read(path, dtype="float32")
    np.testing.assert_array_equal(read_audio(path).samples, expected[:, 1])


def test_flac_truncated_at_frame_boundary_is_rejected(tmp_path):
    path = tmp_path / "take.flac"
    soundfile.write(path, generate_channels(50_000, [1]), 48_000)
    data = path.read_bytes()
    sixth_frame_header = b"\xff\xf8\xca\x08\x05"
    path.write_bytes(data[: data.index(sixth_frame_header)])
    with pytest.raises(TeqaError, match="truncated"):
        read_audio(path)


@pytest.mark.parametrize(("rate", "message"), [(768_000, "768000 Hz"), (4_000, "30 minutes")])
def test_limits_are_checked_before_decoding(tmp_path, monkeypatch, rate, message):
    soundfile.write(tmp_path / "take.wav", np.zeros(4_000 * 1801, np.int16), rate, "PCM_U8")
    monkeypatch.setattr(soundfile.SoundFile, "read", lambda *_: pytest.fail("decoded a block"))
    with pytest.raises(TeqaError, match=message):
        read_audio(tmp_path / "take.wav")


def test_memory_error_in_decoding_becomes_teqa_error(tmp_path, monkeypatch):
    soundfile.write(tmp_path / "take.wav", np.zeros(100), 8_000)
    monkeypatch.setattr(decoding, "_iter_libsndfile_blocks", raise_memory_error)
    with pytest.raises(TeqaError, match="not enough memory") as exc_info:
        read_audio(tmp_path / "take.wav")
    assert exc_info.value.__context__ is None


@pytest.mark.parametrize("core_count", [1, 2])
def test_memory_error_does_not_end_batch(monkeypatch, core_count):
    monkeypatch.setattr("loky.cpu_count", lambda: core_count)
    first, error, last = map_in_processes(allocate_bytes, [1, 2**60, 3])
    assert (first, last) == (1, 3)
    assert isinstance(error, TeqaError) and "memory" in str(error)
