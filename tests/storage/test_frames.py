import random
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from teqa_gui.storage import encrypted_frames

KEY = encrypted_frames.generate_key()
PLAINTEXTS = [random.Random(size).randbytes(size) for size in (40, 1, 300, 96, 17)]
OFFSETS = [
    0,
    *accumulate(len(encrypted_frames.encrypt_frame(KEY, 0, plaintext)) for plaintext in PLAINTEXTS),
]
DATA = b"".join(
    encrypted_frames.encrypt_frame(KEY, *pair) for pair in zip(OFFSETS, PLAINTEXTS, strict=False)
)


def salvage_frames(data):
    return list(encrypted_frames.salvage_frames(KEY, bytes(data)))


@pytest.mark.parametrize("frame_index", range(len(PLAINTEXTS)))
def test_flipped_bit_loses_at_most_its_frame(frame_index):
    start, end = OFFSETS[frame_index : frame_index + 2]
    for bit_index in range(8 * start, 8 * end):
        data, expected = bytearray(DATA), list(PLAINTEXTS)
        data[bit_index // 8] ^= 1 << bit_index % 8
        if bit_index // 8 >= start + 4:
            expected[frame_index] = None
        assert salvage_frames(data) == expected


def test_corrupt_length_fields_lose_no_frame():
    data = bytearray(DATA)
    for index, offset in enumerate(OFFSETS[:-1]):
        data[offset + index % 4] ^= 1 << index
    assert salvage_frames(data) == PLAINTEXTS


def test_length_pointing_at_later_frame_skips_nothing():
    data = (OFFSETS[3] - 4).to_bytes(4) + DATA[4:]
    assert salvage_frames(data) == PLAINTEXTS


def test_torn_write_is_not_reported_as_damage():
    for size in range(len(DATA)):
        complete_count = sum(offset <= size for offset in OFFSETS[1:])
        assert salvage_frames(DATA[:size]) == PLAINTEXTS[:complete_count]


@given(st.integers(0, len(DATA) - 1), st.binary(min_size=1, max_size=200))
def test_frames_outside_an_overwritten_region_are_recovered(start, noise):
    data = (DATA[:start] + noise + DATA[start + len(noise) :])[: len(DATA)]
    spans = zip(PLAINTEXTS, OFFSETS, OFFSETS[1:], strict=False)
    intact = {plaintext for plaintext, first, last in spans if data[first:last] == DATA[first:last]}
    assert intact <= set(salvage_frames(data)) - {None} <= set(PLAINTEXTS)
