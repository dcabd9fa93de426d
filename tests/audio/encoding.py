"""Encoding of test files in the formats that phones write."""

import av
import numpy as np


def write_with_ffmpeg(path, samples, rate, *, container="ipod", codec="aac", options=None, tags=()):
    """Encode mono `samples` at `rate` Hz to `path`, and return `path`."""
    with av.open(str(path), "w", format=container, options=options or {}) as file:
        file.metadata.update(tags)
        stream = file.add_stream(codec, rate=rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.float32(samples)[None], format="flt", layout="mono")
        frame.rate = rate
        file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
    return path
