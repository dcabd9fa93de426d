"""Sequences of AES-GCM frames, under a key that is used for a single file."""

import re
import secrets
from collections.abc import Iterator

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_LENGTH_BYTES, _NONCE_BYTES = 4, 12
# A nonzero length field below 2 MiB, which is twice the largest block of samples. Without this
# bound, a search through damaged bytes would try to decrypt far more of them.
_PLAUSIBLE_LENGTH_PATTERN = re.compile(rb"(?=\x00(?!\x00{3})[\x00-\x1f])")


def generate_key() -> bytes:
    """Return a random 256-bit key."""
    return secrets.token_bytes(32)


def encrypt_frame(key: bytes, offset: int, plaintext: bytes) -> bytes:
    """Return a frame that authenticates only at byte `offset`, which prevents reordering."""
    nonce = secrets.token_bytes(_NONCE_BYTES)
    body = nonce + AESGCM(key).encrypt(nonce, plaintext, offset.to_bytes(8))
    return len(body).to_bytes(_LENGTH_BYTES) + body


def decrypt_frames(key: bytes, data: bytes) -> Iterator[bytes]:
    """Yield the plaintext of each frame, stopping at the first that is not authentic."""
    offset = 0
    while offset < len(data):
        end = _get_declared_end(data, offset)
        if (plaintext := _decrypt_frame(key, data, offset, end)) is None:
            return
        yield plaintext
        offset = end


def salvage_frames(key: bytes, data: bytes) -> Iterator[bytes | None]:
    """Yield the plaintext of each intact frame in `data`, and None for each damaged region.

    A frame whose only damage is in its length field is intact. A truncated final frame, which an
    interrupted write leaves, yields nothing.
    """
    offset = next_intact_offset = 0
    while offset < len(data):
        end = _get_declared_end(data, offset)
        plaintext = _decrypt_frame(key, data, offset, end)
        if plaintext is None:
            if next_intact_offset <= offset:
                next_intact_offset = _find_intact_frame(key, data, offset + 1)
            plaintext, true_end = _repair_length(key, data, offset, next_intact_offset)
            if plaintext is None and next_intact_offset == len(data) and _is_torn(data, offset):
                return
            if plaintext is not None or not offset + _LENGTH_BYTES < end < next_intact_offset:
                end = true_end
        yield plaintext
        offset = end


def _get_declared_end(data: bytes, offset: int) -> int:
    return offset + _LENGTH_BYTES + int.from_bytes(data[offset : offset + _LENGTH_BYTES])


def _decrypt_frame(key: bytes, data: bytes, offset: int, end: int) -> bytes | None:
    """Return the plaintext of the frame at `data[offset:end]`, or None if it is not authentic."""
    if end > len(data):
        return None
    body = memoryview(data)[offset + _LENGTH_BYTES : end]
    try:
        return AESGCM(key).decrypt(body[:_NONCE_BYTES], body[_NONCE_BYTES:], offset.to_bytes(8))
    except InvalidTag, ValueError:
        return None


def _find_intact_frame(key: bytes, data: bytes, start: int) -> int:
    """Return the offset of the first authentic frame from `start`, or `len(data)` if none."""
    for match in _PLAUSIBLE_LENGTH_PATTERN.finditer(data, start):
        offset = match.start()
        if _decrypt_frame(key, data, offset, _get_declared_end(data, offset)) is not None:
            return offset
    return len(data)


def _repair_length(key: bytes, data: bytes, offset: int, limit: int) -> tuple[bytes | None, int]:
    """Return the plaintext and end of a frame with a wrong length field, or `(None, limit)`.

    The frame is tried as ending at `limit`, then with each bit of its length flipped.
    """
    length = int.from_bytes(data[offset : offset + _LENGTH_BYTES])
    flipped_ends = (
        offset + _LENGTH_BYTES + (length ^ 1 << bit) for bit in range(8 * _LENGTH_BYTES)
    )
    for end in (limit, *(end for end in flipped_ends if end < limit)):
        if (plaintext := _decrypt_frame(key, data, offset, end)) is not None:
            return plaintext, end
    return None, limit


def _is_torn(data: bytes, offset: int) -> bool:
    """Return whether `data[offset:]` can be the prefix of a frame that was being written."""
    if len(data) - offset < _LENGTH_BYTES:
        return True
    is_plausible = _PLAUSIBLE_LENGTH_PATTERN.match(data, offset) is not None
    return is_plausible and _get_declared_end(data, offset) > len(data)
