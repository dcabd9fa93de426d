"""Division of speech into short phrases, and a description of the voice in each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from teqa_gui.dsp.sound_features import SoundFrames
from teqa_gui.dsp.voice_activity import HOP_SECONDS
from teqa_gui.measures.excerpt import Excerpt, resample_excerpt, shared
from teqa_gui.measures.segmentation.voice_encoder import RATE, embed_voices
from teqa_gui.measures.speech_intervals import get_speech_intervals

# The columns of `Phrases.cues`: dBFS, 0 to 1, log2 of seconds, octaves and dB.
LEVEL, PERIODICITY, LOG_PERIOD, PERIOD_SPREAD, LEVEL_RANGE = range(5)

_MAX_FRAMES, _MIN_SPLIT_FRAMES = 200, 50  # the encoder was trained on 160 frames
_DIP_FRAMES = 9
_LOUD_RANGE_DB = 12


@dataclass(frozen=True, eq=False)
class Phrases:
    """Stretches of speech of at most 2 s. Every field has one row for each, in time order."""

    intervals: NDArray[np.float64]
    """The start and end in s."""
    embeddings: NDArray[np.float32]
    spectra: NDArray[np.float32]
    """The mean mel band levels of the loud frames, in dB relative to their sum."""
    cues: NDArray[np.float64]

    @classmethod
    def from_signal(
        cls,
        signal: NDArray[np.float32],
        speech_intervals: NDArray[np.float64],
        raise_if_cancelled: Callable[[], None] = lambda: None,
    ) -> Self:
        """Describe the nonempty `speech_intervals` ((n, 2), in s) of a 16 kHz `signal`."""
        frames = SoundFrames.from_signal(signal)
        ranges = [
            frame_range
            for start, stop in np.rint(speech_intervals / HOP_SECONDS).astype(int).tolist()
            for frame_range in _split_at_dips(frames.levels, start, stop)
        ]
        hop_length = round(HOP_SECONDS * RATE)
        clips = [signal[start * hop_length : stop * hop_length] for start, stop in ranges]
        spectra, cues = zip(*(_describe_voice(frames, slice(*r)) for r in ranges), strict=True)
        embeddings = embed_voices(clips, raise_if_cancelled)
        return cls(np.array(ranges) * HOP_SECONDS, embeddings, np.array(spectra), np.array(cues))

    @property
    def durations(self) -> NDArray[np.float64]:
        """The length of each phrase in s."""
        return self.intervals[:, 1] - self.intervals[:, 0]


@shared
def get_phrases(excerpt: Excerpt) -> Phrases:
    """Return the phrases of `excerpt`, which must hold speech, timed from its first sample."""
    signal, intervals = resample_excerpt(excerpt, RATE), get_speech_intervals(excerpt)
    return Phrases.from_signal(signal, intervals, excerpt.raise_if_cancelled)


def _split_at_dips(levels: NDArray[np.float32], start: int, stop: int) -> Iterator[tuple[int, int]]:
    while stop - start > _MAX_FRAMES:
        window = levels[start + _MIN_SPLIT_FRAMES : stop - _MIN_SPLIT_FRAMES][: 2 * _MAX_FRAMES]
        split = start + _MIN_SPLIT_FRAMES + int(uniform_filter1d(window, _DIP_FRAMES).argmin())
        yield from _split_at_dips(levels, start, split)
        start = split
    yield start, stop


def _describe_voice(frames: SoundFrames, rows: slice) -> tuple[NDArray[np.float32], list[float]]:
    levels = frames.levels[rows]
    low_db, high_db = np.percentile(levels, (15, 90))
    is_loud = levels > high_db - _LOUD_RANGE_DB
    periodicities = frames.periodicities[rows][is_loud]
    low, median, high = np.percentile(
        frames.log_periods[rows][is_loud],
        (25, 50, 75),
        weights=periodicities**4 + 1e-6,
        method="inverted_cdf",
    )
    cues = [high_db, periodicities.mean(), median, min(high - low, 0.5), high_db - low_db]
    return frames.shapes[rows][is_loud].mean(axis=0), cues
