"""Decoding of one channel of an audio file, in blocks, so that the others are never in memory."""

import math
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import soundfile
from numpy.typing import NDArray

from teqa_gui.audio import containers
from teqa_gui.audio.channels import ChannelSelection, VoiceChannelSelector
from teqa_gui.audio.recording import Recording, RecordingFlag, check_duration_limit
from teqa_gui.errors import TeqaError

# Playlist formats are excluded: they make FFmpeg open other files and URLs.
FFMPEG_CONTAINERS = (
    "mov,mp3,aac,matroska,ogg,asf,amr,wav,flac,aiff,caf,avi,mpegts,mpeg,flv,mxf,dv,rm,ac3,eac3,"
    "w64,au,nistsphere,wv,ape,tta,dss,oma"
)
# For these, FFmpeg derives the duration from the bit rate or the last timestamp.
_UNDECLARED_DURATION_FORMATS = ("aac", "amr", "ac3", "eac3", "dss", "oma", "mpeg", "mpegts", "ogg")

_TRUNCATED_MESSAGE = (
    "The file is truncated or damaged: part of its audio is missing. Copy it again."
)
_NOT_AUDIO_MESSAGE = "The file is not audio in a known format, or is damaged or truncated."
_NO_AUDIO_MESSAGE = "The file holds no audio."
_SUPPORTED_RATES_HZ = range(4_000, 384_001)
_BLOCK_FRAME_COUNT = 2**13
_LOSSLESS_SUBTYPES = ("PCM", "FLOAT", "DOUBLE", "ALAC", "DWVW", "DPCM")
_MAX_OGG_SHORTFALL_SECONDS = 0.05  # a packet of padding
_MAX_DAMAGE_SECONDS = 0.1
_MPEG_SYNC_BYTE = b"\xff"
_UNKNOWN_FRAME_COUNT = 2**63 - 1
_SIZE_MISMATCH_PATTERN = re.compile(
    r"(?:data|SSND|Data Size|Riff size|riff) *: (\d+) \(should be (\d+)\)"
)
_OUTER_SIZE_MISMATCH_PATTERN = re.compile(r"(?:RIF[FX]|FORM) *: \d+ \(should be")

type _Blocks = Iterator[NDArray[np.float32]]


class _Decoder(NamedTuple):
    """An open file whose header passed the limits. Blocks are (frame_count, channel_count)."""

    blocks: _Blocks
    rate: int
    is_lossy: bool


class _SequentialSoundFile(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Return False, or soundfile seeks after each block and resets a lossy codec's state."""
        return False


class _IncompleteOggError(Exception):
    """libsndfile stopped early, as it does on some valid page layouts and on chained streams."""


def decode_audio(file: BinaryIO, channel: int | None = None) -> Recording:
    """Decode `channel`, counted from 1, or else the patient's. The content gives the format."""
    if channel is not None and channel < 1:
        raise ValueError(f"channel must be at least 1, got {channel}.")
    if containers.has_partial_ogg_page(file):
        raise TeqaError(_TRUNCATED_MESSAGE)
    try:
        return _decode_selected_channel(file, channel, _open_decoder)
    except _IncompleteOggError:
        pass  # decoded below, so that no exception context keeps the first samples alive
    return _decode_selected_channel(file, channel, _open_with_ffmpeg)


def probe_audio(file: BinaryIO) -> None:
    """Raise TeqaError unless the start of `file` decodes as audio."""
    with ExitStack() as stack, suppress(_IncompleteOggError):
        if next(_open_decoder(file, stack).blocks, None) is None:
            raise TeqaError(_NO_AUDIO_MESSAGE)


def _decode_selected_channel(
    file: BinaryIO, channel: int | None, open_decoder: Callable[[BinaryIO, ExitStack], _Decoder]
) -> Recording:
    """Decode the file, and again if the selection falls on another channel than the first."""
    index = channel - 1 if channel else 0
    buffer, selector = bytearray(), None
    with ExitStack() as stack, np.errstate(invalid="ignore", over="ignore"):
        decoder = open_decoder(file, stack)
        for block in decoder.blocks:
            if index >= (count := block.shape[1]):
                raise TeqaError(f"The file has no channel {channel}: it has only {count}.")
            buffer += block[:, index].tobytes()
            check_duration_limit(len(buffer) / 4 / decoder.rate)  # the header may understate it
            if count > 1:
                selector = selector or VoiceChannelSelector(count, decoder.rate)
                selector.add_block(block)
        if not buffer:
            raise TeqaError(_NO_AUDIO_MESSAGE)
        selection = ChannelSelection()
        if selector:
            selection = selector.select_channel(index if channel else None)
    if selection.index != index:
        buffer = bytearray()
        with ExitStack() as stack:
            for block in open_decoder(file, stack).blocks:
                buffer += block[:, selection.index].tobytes()
    conditions = {
        RecordingFlag.LOSSY: decoder.is_lossy,
        RecordingFlag.DEAD_CHANNEL: selection.has_dead_channel and not channel,
        RecordingFlag.CHANNELS_DIFFER: selection.distinct_indices,
    }
    return Recording(
        np.frombuffer(buffer, np.float32),
        decoder.rate,
        frozenset(flag for flag, is_set in conditions.items() if is_set),
        channel=selection.index + 1,
        distinct_channels=tuple(other + 1 for other in selection.distinct_indices),
    )


def _check_limits(rate: int, frame_count: float) -> None:
    if rate not in _SUPPORTED_RATES_HZ:
        raise TeqaError(f"The file claims a sample rate of {rate} Hz; 4 to 384 kHz can be read.")
    check_duration_limit(frame_count / rate)


def _open_decoder(file: BinaryIO, stack: ExitStack) -> _Decoder:
    file.seek(0)
    if file.read(8) == b"FORMDS16":
        return _open_kay(file)
    if containers.has_undeclared_wav_audio(file):
        return _open_with_ffmpeg(file, stack, ignore_length="1")
    file.seek(0)
    try:
        sound_file = stack.enter_context(_SequentialSoundFile(file))
    except soundfile.LibsndfileError:
        return _open_with_ffmpeg(file, stack)
    # libsndfile stops at its own estimate of an MP3's length, and cannot read a file without one.
    if sound_file.format == "MP3" or sound_file.frames == _UNKNOWN_FRAME_COUNT:
        # FFmpeg replaces the declared duration of a padded MP3 with an estimate that is too long.
        return _open_with_ffmpeg(file, stack, sound_file.frames / sound_file.samplerate)
    _check_limits(sound_file.samplerate, sound_file.frames)
    _check_declared_size(sound_file)
    is_lossy = not sound_file.subtype.startswith(_LOSSLESS_SUBTYPES)
    return _Decoder(_iter_libsndfile_blocks(sound_file, file), sound_file.samplerate, is_lossy)


def _check_declared_size(sound_file: soundfile.SoundFile) -> None:
    """Raise TeqaError for a truncated file, which libsndfile reports only in its log."""
    if not (match := _SIZE_MISMATCH_PATTERN.search(sound_file.extra_info)):
        return
    declared_size, actual_size = map(int, match.groups())
    # A streaming recorder writes a placeholder near the largest size that it can count to.
    is_placeholder = any(abs(declared_size - 2**bits) <= 2**24 for bits in (30, 31, 32))
    if is_placeholder or declared_size <= actual_size + containers.HEADER_TOLERANCE_BYTES:
        return
    _check_limits(sound_file.samplerate, sound_file.frames * declared_size / max(actual_size, 1))
    # If the size of the whole file is as declared, only the size of the audio is miscounted.
    has_outer_size = sound_file.format in ("WAV", "WAVEX", "AIFF")
    if not has_outer_size or _OUTER_SIZE_MISMATCH_PATTERN.search(sound_file.extra_info):
        raise TeqaError(_TRUNCATED_MESSAGE)


def _iter_libsndfile_blocks(sound_file: soundfile.SoundFile, file: BinaryIO) -> _Blocks:
    remaining, is_ogg = sound_file.frames, sound_file.format == "OGG"
    try:
        while len(block := sound_file.read(min(_BLOCK_FRAME_COUNT, remaining), "float32", True)):
            remaining -= len(block)
            yield block
    except soundfile.LibsndfileError as error:
        raise (_IncompleteOggError() if is_ogg else TeqaError(_TRUNCATED_MESSAGE)) from error
    if remaining and sound_file.format == "FLAC":  # truncated exactly between two FLAC frames
        raise TeqaError(_TRUNCATED_MESSAGE)
    duration = (sound_file.frames - remaining) / sound_file.samplerate
    if is_ogg and duration < _sum_packet_durations(file) - _MAX_OGG_SHORTFALL_SECONDS:
        raise _IncompleteOggError


def _sum_packet_durations(file: BinaryIO) -> float:
    """Return the duration in s of the packets that FFmpeg finds, without decoding them."""
    import av

    duration = 0.0
    with ExitStack() as stack, suppress(av.FFmpegError, TeqaError):
        stream = _open_default_stream(file, stack)
        for packet in stream.container.demux(stream):
            duration += (packet.duration or 0) * float(stream.time_base)
    return duration


def _open_default_stream(file: BinaryIO, stack: ExitStack, **options: str) -> Any:
    import av  # slow to import, and most files do not need it

    file.seek(0)
    options["format_whitelist"] = FFMPEG_CONTAINERS
    try:
        container = stack.enter_context(av.open(file, "r", container_options=options))
    except (av.FFmpegError, OSError) as error:
        raise TeqaError(_NOT_AUDIO_MESSAGE) from error
    streams = [stream for stream in container.streams.audio if stream.cctx and stream.cctx.rate]
    if not streams:
        raise TeqaError(_NOT_AUDIO_MESSAGE if container.streams.audio else _NO_AUDIO_MESSAGE)
    return max(streams, key=lambda stream: av.stream.Disposition.default in stream.disposition)


def _open_with_ffmpeg(
    file: BinaryIO, stack: ExitStack, max_declared_duration: float = math.inf, **options: str
) -> _Decoder:
    stream = _open_default_stream(file, stack, **options)
    rate, codec = stream.cctx.rate, stream.cctx.codec
    duration = min(_get_declared_duration(stream), max_declared_duration)
    _check_limits(rate, duration * rate)
    blocks = _iter_ffmpeg_blocks(stream, rate, duration)
    return _Decoder(blocks, rate, codec.lossy and not codec.lossless)


def _get_declared_duration(stream: Any) -> float:
    """Return the duration in s that the file's header gives for `stream`, or else 0."""
    container, start = stream.container, float((stream.start_time or 0) * stream.time_base)
    name = container.format.name
    # An MP3 declares its duration only in the header that also gives the encoder's delay.
    if name in _UNDECLARED_DURATION_FORMATS or (name == "mp3" and not start):
        return 0.0
    if not stream.duration and len(container.streams) == 1:  # Matroska declares only its own end
        return (container.duration or 0) / 1e6 - start
    return float((stream.duration or 0) * stream.time_base)


def _iter_ffmpeg_blocks(stream: Any, rate: int, declared_duration: float) -> _Blocks:
    """Skip undecodable packets, such as padding and tags, unless declared audio is then missing."""
    import av

    resampler, frame_count, has_skipped = av.AudioResampler("fltp", rate=rate), 0, False
    start_time, end_time, ends_in_partial_frame = math.inf, -math.inf, False
    try:
        for packet in stream.container.demux(stream):
            try:
                frames = packet.decode()
            except av.InvalidDataError:
                frames, has_skipped = [], True
                ends_in_partial_frame = bytes(packet).startswith(_MPEG_SYNC_BYTE)
            for frame in frames:
                ends_in_partial_frame = False
                if frame.time is not None:
                    start_time, end_time = min(start_time, frame.time), frame.time
                for converted in resampler.resample(frame):
                    frame_count += converted.samples
                    yield np.asarray(converted.to_ndarray(), np.float32).T
    except MemoryError:  # FFmpeg's ENOMEM is also an FFmpegError, but the file is not damaged
        raise
    except (av.FFmpegError, ValueError) as error:
        raise TeqaError(_TRUNCATED_MESSAGE if frame_count else _NOT_AUDIO_MESSAGE) from error
    if has_skipped and not frame_count:
        raise TeqaError(_NOT_AUDIO_MESSAGE)
    if ends_in_partial_frame and stream.container.format.name == "aac":  # it declares no duration
        raise TeqaError(_TRUNCATED_MESSAGE)
    duration = frame_count / rate
    is_damaged = has_skipped and duration < declared_duration - _MAX_DAMAGE_SECONDS
    # A recorder that sends no packets during silence leaves gaps between the timestamps.
    if is_damaged or max(duration, end_time - start_time) < 0.98 * declared_duration - 0.2:
        raise TeqaError(_TRUNCATED_MESSAGE)


def _open_kay(file: BinaryIO) -> _Decoder:
    """Open a Kay CSL `.nsp` file. FFmpeg would concatenate its two channels."""
    file.seek(12)
    rate = frame_count = 0
    data_chunks = []
    while len(header := file.read(8)) == 8:
        chunk_id, size = struct.unpack("<4sI", header)
        next_offset = file.tell() + size + size % 2
        if chunk_id in (b"HEDR", b"HDR8"):
            rate, frame_count = struct.unpack("<20xII", file.read(28).ljust(28, b"\0"))
            _check_limits(rate, frame_count)
        elif chunk_id.startswith(b"SD") and rate:
            data_chunks.append((file.tell(), 2 if chunk_id == b"SDAB" else 1))
        file.seek(next_offset)
    if not data_chunks:
        raise TeqaError(_TRUNCATED_MESSAGE)
    return _Decoder(_iter_kay_blocks(file, data_chunks, frame_count), rate, is_lossy=False)


def _iter_kay_blocks(file: BinaryIO, chunks: list[tuple[int, int]], frame_count: int) -> _Blocks:
    """Each of `chunks` is the byte offset and channel count of interleaved 16-bit samples."""
    for start in range(0, frame_count, _BLOCK_FRAME_COUNT):
        length, columns = min(_BLOCK_FRAME_COUNT, frame_count - start), []
        for offset, channel_count in chunks:
            frame_size = 2 * channel_count
            file.seek(offset + frame_size * start)
            if len(data := file.read(frame_size * length)) < frame_size * length:
                raise TeqaError(_TRUNCATED_MESSAGE)
            columns.append(np.frombuffer(data, "<i2").reshape(length, channel_count))
        yield np.hstack(columns) / np.float32(32768)
