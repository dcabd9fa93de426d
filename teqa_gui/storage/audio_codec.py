"""Lossless encoding of float32 samples, in blocks."""

import io
import zlib
from collections.abc import Iterable, Iterator

import numpy as np
import soundfile
from numpy.typing import NDArray

_BLOCK_SAMPLE_COUNT = 2**18
_FULL_SCALE = np.float32(2**31)
# FLAC cannot represent every rate, so all blocks declare this one. The true rate is stored apart.
_NOMINAL_SAMPLE_RATE = 48_000


def encode_blocks(samples: NDArray[np.float32]) -> Iterator[bytes]:
    """Yield each block as FLAC if 24 bits hold it exactly, or else as compressed floats."""
    return map(_encode_block, split_into_blocks(samples))


def decode_blocks(blocks: Iterable[bytes]) -> NDArray[np.float32]:
    """Return the concatenated samples of `blocks`."""
    return np.concatenate([np.empty(0, np.float32), *map(_decode_block, blocks)])


def split_into_blocks(samples: NDArray[np.float32]) -> list[NDArray[np.float32]]:
    """Return consecutive views of at most 2**18 samples."""
    return [
        samples[start : start + _BLOCK_SAMPLE_COUNT]
        for start in range(0, len(samples), _BLOCK_SAMPLE_COUNT)
    ]


def fits_bit_depth(block: NDArray[np.float32], bit_depth: int) -> bool:
    """Return whether PCM of `bit_depth` bits represents every sample exactly."""
    scale = np.float32(2 ** (bit_depth - 1))
    with np.errstate(invalid="ignore", over="ignore"):
        integers = np.clip(block * scale, -scale, scale - 1).astype(np.int32)
    return (integers.astype(np.float32) / scale).tobytes() == block.tobytes()


def convert_to_int32(block: NDArray[np.float32]) -> NDArray[np.int32]:
    """Scale a block that passes `fits_bit_depth`, so that libsndfile writes it unrounded."""
    return (block * _FULL_SCALE).astype(np.int32)


def _encode_block(block: NDArray[np.float32]) -> bytes:
    if fits_bit_depth(block, 24):
        # FLAC detects the unused low bits of 16-bit samples, and does not store them.
        file = io.BytesIO()
        soundfile.write(
            file, convert_to_int32(block), _NOMINAL_SAMPLE_RATE, "PCM_24", format="FLAC"
        )
        return file.getvalue()
    # Byte planes make the signs and exponents compressible.
    planes = block.astype("<f4").view(np.uint8).reshape(-1, 4).T
    return zlib.compress(planes.tobytes(), level=1)


def _decode_block(data: bytes) -> NDArray[np.float32]:
    if data.startswith(b"fLaC"):
        integers = soundfile.read(io.BytesIO(data), dtype="int32")[0]
        return integers.astype(np.float32) / _FULL_SCALE
    planes = np.frombuffer(zlib.decompress(data), np.uint8).reshape(4, -1)
    return planes.T.copy().view("<f4").ravel()
