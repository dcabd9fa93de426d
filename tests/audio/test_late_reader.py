import numpy as np

from teqa_gui.audio.streams import Capture
from tests.audio.test_streams import send_block


def test_reader_created_after_the_first_block_misses_nothing():
    capture = Capture("microphone")
    send_block(capture, np.full(160, 0.25))
    reader = capture.create_reader()
    send_block(capture, np.full(160, 0.5))
    assert np.array_equal(reader.read_pending().samples, capture.get_recording().samples)
