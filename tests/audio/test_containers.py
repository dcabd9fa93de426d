"""Complete files are read whatever their length fields say, and truncated ones are refused."""

import io
import struct

import av
import numpy as np
import pytest
import soundfile

from teqa_gui.audio.decoding import decode_audio
from teqa_gui.audio.files import read_audio, scan_audio_directory
from teqa_gui.errors import TeqaError
from tests.audio.encoding import write_with_ffmpeg
from tests.audio.test_files import RATE, TONE, encode_bytes, find_peak_frequency

WAV = encode_bytes("WAV")
DATA_SIZE = 2 * len(TONE)


def decode_bytes(data):
    return decode_audio(io.BytesIO(data))


def set_wav_sizes(data_size, riff_size=None):
    data = bytearray(WAV)
    struct.pack_into("<I", data, 40, data_size)
    struct.pack_into("<I", data, 4, riff_size or min(data_size + 36, 2**32 - 1))
    return data


@pytest.mark.parametrize("riff_size", [None, DATA_SIZE + 36])
@pytest.mark.parametrize(
    "size", [0, 2048, DATA_SIZE // 2, DATA_SIZE + 44, 0x3FFFFFFF, 0x7FFFF000, 2**31, 2**32 - 1]
)
def test_wav_with_wrong_size_is_read_whole(size, riff_size):
    actual = decode_bytes(set_wav_sizes(size, riff_size))
    np.testing.assert_array_equal(actual.samples, decode_bytes(WAV).samples)


def test_overstated_data_size_is_ignored_if_riff_size_is_right():
    assert decode_bytes(set_wav_sizes(2 * DATA_SIZE, DATA_SIZE + 36)).duration == 3


@pytest.mark.parametrize(
    "trailer",
    [b"LIST" + struct.pack("<I", 4000) + b"a" * 4000, bytes(4000), b"ID3\x03" + b"a" * 4000],
    ids=["chunk", "padding", "tag"],
)
def test_wav_trailer_is_not_read_as_audio(trailer):
    assert decode_bytes(WAV + trailer).duration == 3


@pytest.mark.parametrize("trailer", [bytes(4096), b"TAG" + bytes(125)], ids=["zeros", "tag"])
def test_mp3_trailer_is_skipped(trailer):
    data = encode_bytes("MP3")
    actual = decode_bytes(data + trailer)
    assert actual.duration == pytest.approx(3, abs=0.03)
    np.testing.assert_array_equal(actual.samples[: len(TONE)], decode_bytes(data).samples)


@pytest.mark.parametrize("subtype", ["VORBIS", "OPUS"])
def test_ogg_without_final_page_is_read_but_one_cut_inside_a_page_is_not(subtype):
    data = encode_bytes("OGG", subtype)
    complete_pages = data[: data.rindex(b"OggS")]
    with av.open(io.BytesIO(complete_pages)) as file:
        expected = sum(frame.samples for frame in file.decode(audio=0)) / RATE
    assert decode_bytes(complete_pages).duration == pytest.approx(expected, abs=0.03)
    with pytest.raises(TeqaError, match="truncated"):
        decode_bytes(data[:-20])


@pytest.mark.parametrize("subtype", ["VORBIS", "OPUS"])
def test_chained_ogg_is_read_whole(subtype):
    data = encode_bytes("OGG", subtype) + encode_bytes("OGG", subtype)
    assert decode_bytes(data).duration == pytest.approx(6, abs=0.1)


@pytest.mark.parametrize("page_microseconds", [1, 100_000, 10_000_000])
def test_ogg_page_layout_does_not_lose_audio(tmp_path, page_microseconds):
    options = {"page_duration": str(page_microseconds)}
    write_with_ffmpeg(tmp_path / "x", TONE, RATE, container="ogg", codec="libopus", options=options)
    assert read_audio(tmp_path / "x").duration == pytest.approx(3, abs=0.03)


@pytest.mark.parametrize(("container", "codec"), [("webm", "libopus"), ("adts", "aac")])
def test_truncated_stream_is_rejected(tmp_path, container, codec):
    path = write_with_ffmpeg(tmp_path / "x", TONE, RATE, container=container, codec=codec)
    with pytest.raises(TeqaError, match="truncated"):
        decode_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])


def test_default_audio_stream_is_read(tmp_path):
    with av.open(tmp_path / "x.mp4", "w") as file:
        streams = [file.add_stream("aac", rate=RATE, layout="mono") for _ in range(2)]
        streams[1].disposition = av.stream.Disposition.default
        for stream, gain in zip(streams, (0, 1), strict=True):
            frame = av.AudioFrame.from_ndarray(np.float32([gain * TONE]), "flt", "mono")
            frame.rate = RATE
            file.mux([*stream.encode(frame), *stream.encode(None)])
    assert find_peak_frequency(read_audio(tmp_path / "x.mp4")) == pytest.approx(220, abs=1)


@pytest.mark.parametrize(
    "name",
    [
        *("wav_size_zero.wav", "wav_size_7fffffff.wav", "wav_size_plus_44.wav"),
        *("trailing_zeros.mp3", "second_track.mp4", "camcorder.mts"),
    ],
)
def test_field_file_is_read_whole(corpora, name):
    recording = read_audio(corpora / "field" / name)
    assert recording.duration == pytest.approx(4.5, abs=0.02)
    assert recording.samples.std() > 0.01


def test_directory_listing_follows_content_and_gives_skip_reasons(tmp_path):
    for name in ("no suffix", "take.dat", ".hidden.wav"):
        soundfile.write(tmp_path / name, TONE, RATE, format="WAV")
    write_with_ffmpeg(tmp_path / "video.ts", TONE, RATE, container="mpegts", codec="ac3")
    (tmp_path / "damaged.wav").write_text("Not sound")
    (tmp_path / "notes.txt").write_text("Not sound")
    (tmp_path / "photo.jpg").write_bytes(np.random.default_rng(0).bytes(200_000))
    paths, reasons = scan_audio_directory(tmp_path)
    assert [path.name for path in paths] == ["damaged.wav", "no suffix", "take.dat", "video.ts"]
    assert [path.name for path in reasons] == ["notes.txt", "photo.jpg"]
    assert all("not audio" in reason for reason in reasons.values())
