"""The two facts about a container's end that neither libsndfile nor FFmpeg reports."""

import io
import re
import struct
from typing import BinaryIO

HEADER_TOLERANCE_BYTES = 1024
"""Recorders miscount a size field by up to the length of their own header."""

_CHUNK_HEADER = re.compile(rb"\0?[A-Za-z_][\w ]{3}(.{4})", re.DOTALL)
_TAG_SIGNATURES = (b"ID3", b"TAG", b"APETAGEX")
_OGG_HEADER_SIZE = 27


def has_undeclared_wav_audio(file: BinaryIO) -> bool:
    """Return whether a WAV file's samples continue past the size of its `data` chunk."""
    file_size = file.seek(0, io.SEEK_END)
    file.seek(0)
    if not file.read(12).startswith(b"RIFF"):
        return False
    while len(header := file.read(8)) == 8:
        chunk_id, size = struct.unpack("<4sI", header)
        if chunk_id == b"data":
            remaining = file_size - file.seek(size, io.SEEK_CUR)
            trailer = file.read(16)
            chunk = _CHUNK_HEADER.match(trailer)
            is_chunk = chunk and int.from_bytes(chunk[1], "little") <= remaining
            if is_chunk or trailer.lstrip(b"\0").startswith(_TAG_SIGNATURES):
                return False
            blocks = iter(lambda: file.read(2**16), b"")
            return remaining > HEADER_TOLERANCE_BYTES and any(b.strip(b"\0") for b in blocks)
        file.seek(size + size % 2, io.SEEK_CUR)
    return False


def has_partial_ogg_page(file: BinaryIO) -> bool:
    """Return whether an Ogg file ends inside a page. Many complete ones lack the end flag."""
    file_size = file.seek(0, io.SEEK_END)
    file.seek(0)
    while (header := file.read(_OGG_HEADER_SIZE)).startswith(b"OggS"):
        page_end = file.tell() + header[-1] + sum(file.read(header[-1]))
        if len(header) < _OGG_HEADER_SIZE or file.seek(page_end) > file_size:
            return True
    return False
