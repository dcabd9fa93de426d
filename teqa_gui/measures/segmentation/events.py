"""The decision on each sound that the classifier does not attribute to the patient."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from teqa_gui.dsp.frames import find_runs
from teqa_gui.dsp.sound_features import SoundFrames
from teqa_gui.measures.segmentation.frame_classifier import Sound
from teqa_gui.measures.task_registry import Material
from teqa_gui.measures.values import ALARYNGEAL, Request, SegmentKind

MARGIN_FRAMES = 4

_MIN_LOUD_FRAMES = 3
_SUSTAINED_FRAMES, _SUSTAINED_RANGE_DB = 80, 12
_OVERLAP_RISE_DB = 3
_ATTACHED_PROBABILITY = 0.93


class Event(NamedTuple):
    """A foreign sound in the frames from `start` to `stop`. It is `included` if it is unclear."""

    start: int
    stop: int
    kind: SegmentKind
    included: bool


@dataclass(frozen=True, kw_only=True)
class _Criteria:
    """The evidence that an event needs. Durations are in frames of 10 ms."""

    range_db: float
    """Below the patient's level. A weaker sound is trimmed as silence, or is her breathing."""
    min_voice_frames: int
    """A shorter run of the patient's class belongs to the event that surrounds it."""
    exclude_probability: float
    exclude_frames: int
    unclear_probability: float
    unclear_frames: int


_VOWEL_CRITERIA = _Criteria(
    range_db=22,
    min_voice_frames=20,
    exclude_probability=0.65,
    exclude_frames=6,
    unclear_probability=0.55,
    unclear_frames=25,
)
# A disordered syllable can resemble a cough, and one cough changes a measure of speech little.
_SPEECH_CRITERIA = _Criteria(
    range_db=12,
    min_voice_frames=0,
    exclude_probability=0.85,
    exclude_frames=6,
    unclear_probability=0.75,
    unclear_frames=50,
)
_MIN_FRAMES_WITHIN_SPEECH = 30


def iter_events(
    frames: SoundFrames, probabilities: NDArray[np.float32], content: Sound, request: Request
) -> Iterator[Event]:
    """Yield the foreign sounds around `content`. All those in one pause form one event."""
    is_vowel = content is Sound.VOWEL
    criteria = _VOWEL_CRITERIA if is_vowel else _SPEECH_CRITERIA
    speech, noise = probabilities[:, Sound.SPEECH], probabilities[:, Sound.NOISE]
    foreign, sound = noise + speech * is_vowel, 1 - probabilities[:, Sound.SILENCE]
    is_sound = sound > 0.5
    is_patient = ndimage.binary_opening(
        is_sound & (foreign <= sound / 2), np.ones(criteria.min_voice_frames + 1)
    )
    if not is_patient.any():
        return
    loud_db = frames.estimate_loud_level(is_patient)
    peak_db = np.percentile(frames.levels[is_patient], 95)
    for first, last in find_runs(~is_patient).tolist():
        indices = first + np.flatnonzero(is_sound[first:last])
        levels = frames.levels[indices]
        if np.sum(levels > loud_db - criteria.range_db) < _MIN_LOUD_FRAMES:
            continue
        is_inside, is_louder = (
            first > 0 and last < len(sound),
            levels.max() > peak_db + _OVERLAP_RISE_DB,
        )
        probability = foreign[indices].sum() / sound[indices].sum()
        is_certain = (
            probability >= criteria.exclude_probability and len(indices) >= criteria.exclude_frames
        )
        is_speech = is_vowel and speech[indices].sum() > noise[indices].sum()
        if is_inside and is_vowel and len(indices) == last - first:  # it overlaps the voice
            if request.task.spec.material is Material.MAXIMUM_PHONATION:
                continue  # a cut would shorten the phonation time
            is_certain &= is_louder
        # Stop bursts, stoma noise and air injection belong to the speech.
        is_plausible = request.voice in ALARYNGEAL or len(indices) < _MIN_FRAMES_WITHIN_SPEECH
        if is_inside and not is_vowel and is_plausible and not is_louder:
            continue
        # A strained onset or a failing end adjoins the vowel, and is no louder than it.
        is_adjoining = indices[0] == first > 0 or indices[-1] + 1 == last < len(sound)
        if is_vowel and is_adjoining and np.ptp(indices) < len(indices) and not is_louder:
            is_certain &= (
                probability >= _ATTACHED_PROBABILITY and levels.max() > loud_db - _OVERLAP_RISE_DB
            )
        if is_vowel and is_adjoining and is_patient.sum() < _SUSTAINED_FRAMES:
            is_certain = False  # so short a vowel is no reliable reference
        if is_vowel and not is_speech and _is_sustained(frames.levels[first:last]):
            is_certain = False  # it may be the vowel without voicing
        is_suspected = (
            probability >= criteria.unclear_probability and len(indices) >= criteria.unclear_frames
        )
        if is_certain or is_suspected:
            yield Event(
                max(first, indices[0] - MARGIN_FRAMES),
                min(last, indices[-1] + 1 + MARGIN_FRAMES),
                SegmentKind.OTHER_SPEAKER if is_speech else SegmentKind.NOISE,
                included=not is_certain,
            )


def _is_sustained(levels: NDArray[np.float32]) -> bool:
    smoothed = ndimage.median_filter(levels, 9, mode="nearest")
    runs = find_runs(smoothed > smoothed.max() - _SUSTAINED_RANGE_DB)
    return bool(np.diff(runs).max() >= _SUSTAINED_FRAMES)
