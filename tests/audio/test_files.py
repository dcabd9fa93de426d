import contextlib
import io
import struct

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from teqa_gui.audio.files import encode_audio, read_audio
from teqa_gui.audio.recording import Recording, RecordingFlag
from teqa_gui.errors import TeqaError
from tests.audio.encoding import write_with_ffmpeg

RATE = 48000
TIME = np.arange(3 * RATE) / RATE
TONE = 0.3 * np.sin(2 * np.pi * 220 * TIME) + np.random.default_rng(0).normal(0, 0.01, len(TIME))


def encode_bytes(file_format, subtype=None, samples=TONE):
    file = io.BytesIO()
    soundfile.write(file, samples, RATE, subtype, format=file_format)
    return file.getvalue()


@pytest.fixture
def read_bytes(tmp_path):
    def write_and_read(data, name="take.wav"):
        (tmp_path / name).write_bytes(data)
        return read_audio(tmp_path / name)

    return write_and_read


def find_peak_frequency(recording):
    return np.abs(np.fft.rfft(recording.samples)).argmax() / recording.duration


@pytest.mark.parametrize(
    ("file_format", "subtype"),
    [("WAV", s) for s in ("PCM_16", "PCM_24", "PCM_32", "FLOAT")]
    + [("FLAC", "PCM_24"), ("AIFF", "PCM_16"), ("RF64", "PCM_16")],
)
def test_lossless_formats_decode_exactly(read_bytes, file_format, subtype):
    recording = read_bytes(encode_bytes(file_format, subtype))
    assert (recording.rate, recording.flags) == (RATE, frozenset())
    np.testing.assert_allclose(recording.samples, TONE, atol=2**-15)


@pytest.mark.parametrize("name", ["take.M4A", "take.wav", "take.raw", "take", "take.m3u8"])
@pytest.mark.parametrize("file_format", ["m4a", "webm", "adts", "MP3", "OGG"])
def test_lossy_formats_are_flagged_regardless_of_suffix(read_bytes, tmp_path, file_format, name):
    ffmpeg_formats = {"m4a": ("ipod", "aac"), "webm": ("webm", "libopus"), "adts": ("adts", "aac")}
    if file_format in ffmpeg_formats:
        container, codec = ffmpeg_formats[file_format]
        path = write_with_ffmpeg(tmp_path / "x", TONE, RATE, container=container, codec=codec)
        recording = read_bytes(path.read_bytes(), name)
    else:
        recording = read_bytes(encode_bytes(file_format), name)
    assert recording.flags == {RecordingFlag.LOSSY}
    assert recording.duration == pytest.approx(3, abs=0.06)
    assert find_peak_frequency(recording) == pytest.approx(220, abs=1)


def test_non_utf8_metadata_is_ignored(read_bytes, tmp_path):
    path = write_with_ffmpeg(tmp_path / "x", TONE, RATE, tags={"title": "M?ller"})
    data = path.read_bytes()
    assert b"M?ller" in data
    recording = read_bytes(data.replace(b"M?ller", "Müller".encode("cp1252")))
    assert find_peak_frequency(recording) == pytest.approx(220, abs=1)


def test_alac_is_not_flagged_lossy(tmp_path):
    assert not read_audio(write_with_ffmpeg(tmp_path / "x.m4a", TONE, RATE, codec="alac")).flags


@pytest.mark.parametrize(
    ("left", "right", "has_dead_channel"),
    [(1, 0, True), (0, 1, True), (1, -1, False), (1, 1, False)],
)
def test_stereo_decodes_to_first_active_channel(read_bytes, left, right, has_dead_channel):
    offset_and_hiss = 0.4 + np.random.default_rng(1).normal(0, 1e-3, len(TONE))
    channels = [gain * TONE if gain else offset_and_hiss for gain in (left, right)]
    recording = read_bytes(encode_bytes("WAV", "FLOAT", np.column_stack(channels)))
    np.testing.assert_array_equal(recording.samples, np.float32(TONE))
    assert (RecordingFlag.DEAD_CHANNEL in recording.flags) == has_dead_channel


@pytest.mark.parametrize(
    ("name", "rate", "length"),
    [("addf8.nsp", 8000, 23808), ("aaaa02.nsp", 50000, 380000), ("a9.kay", 44100, 177960)],
)
def test_kay_files_match_ffmpeg_first_channel(corpora, name, rate, length):
    recording = read_audio(corpora / "formats" / name)
    with av.open(corpora / "formats" / name) as file:
        expected = np.concatenate([frame.to_ndarray().ravel() for frame in file.decode(audio=0)])
    assert (recording.rate, len(recording.samples)) == (rate, length)
    np.testing.assert_array_equal(recording.samples, expected[:length] / 32768)


@pytest.mark.parametrize("name", ["a1.wav", "a1.mp4", "a2.flac", "a4.aiff", "a7.mp3", "a8.ogg"])
def test_corpus_vowel_decodes_in_each_format(corpora, name):
    recording = read_audio(corpora / "formats" / name)
    assert recording.rate == 44100
    assert recording.duration == pytest.approx(4.0, abs=0.1)


@pytest.mark.parametrize(
    "file_format", ["WAV", "AIFF", "FLAC", "OGG", "MP3", "RF64", "m4a", "faststart"]
)
def test_truncated_file_is_rejected(read_bytes, tmp_path, file_format):
    if file_format.islower():
        options = {"movflags": "faststart"} if file_format == "faststart" else {}
        data = write_with_ffmpeg(tmp_path / "x", TONE, RATE, options=options).read_bytes()
    else:
        data = encode_bytes(file_format)
    with pytest.raises(TeqaError, match="truncated"):
        read_bytes(data[: len(data) * 2 // 3])


def encode_wav_with_data_size(size):
    data = bytearray(encode_bytes("WAV"))
    struct.pack_into("<I", data, data.index(b"data") + 4, size)
    return data


def test_wav_with_placeholder_size_is_read(read_bytes):
    assert read_bytes(encode_wav_with_data_size(0xFFFFFFFF)).duration == 3


def test_declared_duration_over_limit_is_rejected(read_bytes):
    with pytest.raises(TeqaError, match="30 minutes"):
        read_bytes(encode_wav_with_data_size(2_000_000_000))


def test_duration_over_limit_is_rejected(tmp_path):
    soundfile.write(tmp_path / "long.flac", np.zeros(8000 * 1801, np.int16), 8000)
    with pytest.raises(TeqaError, match="30 minutes"):
        read_audio(tmp_path / "long.flac")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"Dear colleague,\n" * 200, "not audio"),
        (b"ffconcat version 1.0\nfile other.wav\n", "not audio"),
        (encode_bytes("WAV", samples=TONE[:0]), "no audio"),
    ],
    ids=["empty", "text", "playlist", "no samples"],
)
def test_non_audio_file_error_names_cause(read_bytes, data, cause):
    read_bytes(encode_bytes("WAV"), "other.wav")
    with pytest.raises(TeqaError, match=cause):
        read_bytes(data)


def test_missing_file_error_omits_path(tmp_path):
    with pytest.raises(TeqaError, match="No such file") as exc_info:
        read_audio(tmp_path / "Kowalski.wav")
    assert "Kowalski" not in str(exc_info.value)


def test_non_ascii_path_is_read(read_bytes, tmp_path):
    (tmp_path / "Hölla").mkdir()
    assert read_bytes(encode_bytes("WAV"), "Hölla/☃ take 1.WAV").duration == 3


@given(st.sampled_from(["WAV", "FLAC", "AIFF", "OGG"]), st.integers(0, 80), st.binary(max_size=8))
def test_corrupt_header_decodes_or_raises_teqa_error(
    tmp_path_factory, file_format, offset, corrupt_bytes
):
    data = bytearray(encode_bytes(file_format, samples=TONE[:4800]))
    data[offset : offset + len(corrupt_bytes)] = corrupt_bytes
    path = tmp_path_factory.mktemp("damaged") / "take"
    path.write_bytes(data)
    with contextlib.suppress(TeqaError):
        assert read_audio(path).duration > 0


def test_encoded_audio_round_trips_without_clipping(read_bytes):
    recording = read_bytes(encode_audio(Recording(5 * TONE, RATE), ".FLAC"))
    np.testing.assert_allclose(recording.samples, TONE / np.abs(TONE).max(), atol=1e-6)
