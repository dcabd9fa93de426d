"""Detection of what a take contains: its kind of voice, tones, noises, prompts and trials."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import soxr
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.frames import find_runs, merge_runs
from teqa_gui.dsp.sound_features import RATE, SoundFrames, detect_tones
from teqa_gui.dsp.voice_activity import DIGITAL_SILENCE_DB, HOP_SECONDS
from teqa_gui.measures.segmentation.events import MARGIN_FRAMES, Event, iter_events
from teqa_gui.measures.segmentation.frame_classifier import Sound, build_inputs, load_classifier
from teqa_gui.measures.segmentation.intervals import Interval
from teqa_gui.measures.task_registry import Material
from teqa_gui.measures.values import Request, Segment, SegmentKind

type Mask = NDArray[np.bool_]

_SOUNDS_BY_MATERIAL = {
    Material.CONNECTED_SPEECH: Sound.SPEECH,
    Material.SUSTAINED_VOWEL: Sound.VOWEL,
    Material.MAXIMUM_PHONATION: Sound.VOWEL,
}

# Durations are in frames of 10 ms.
_SMOOTHING_FRAMES = 7
_MIN_VOICE_FRAMES = 25
_MIN_SUSTAINED_FRAMES = 60
_MIN_SPEECH_FRAMES = 80
_MAX_BREAK_FRAMES = 45  # a longer gap leaves time for a breath, and so separates trials
_MIN_BREATH_FRAMES = 15
_MIN_TRIAL_FRAMES = 60

_MIN_VOWEL_TO_SPEECH_RATIO = 2
_BREAK_HARMONICS, _HARMONIC_TOLERANCE, _BREAK_RANGE_DB = np.array([2, 3, 4]), 0.03, 10
_WHINE_ABOVE_FLOOR_DB, _WHINE_BELOW_VOICE_DB = 3, 6
_RANGE_BELOW_TONE_DB = 40  # anything weaker is room noise, and no reference for the classifier
_CLEAR_PERIODICITY, _NOISE_PERIODICITY = 0.85, 0.45
_MAX_TRIAL_OCTAVES = 0.5


@dataclass(frozen=True)
class Detection:
    """The content of a take. Times are in s from its start."""

    segments: tuple[Segment, ...] = ()
    """The sounds that are not, or may not be, the patient's performance."""
    trials: tuple[Interval, ...] = ()
    """The interval of each trial of a sustained vowel."""
    wrong_content: Sound | None = None
    """VOWEL or SPEECH, if the take contains that in place of its task."""
    pauses: tuple[Interval, ...] = ()
    """The intervals without the patient's voice."""


def detect_content(take: Recording, request: Request, bounds: Interval) -> Detection:
    """Classify the interval `bounds` (s) of `take`, treating manual exclusions as silence."""
    samples = take.slice_interval(*bounds).samples
    frames = SoundFrames.from_signal(soxr.resample(samples - samples.mean(), take.rate, RATE))
    times = bounds[0] + HOP_SECONDS * np.arange(len(frames.levels) + 1)

    def build_mask(intervals: tuple[Interval, ...]) -> Mask:
        mask = np.zeros(len(frames.levels), bool)
        for start, stop in np.searchsorted(times, np.reshape(intervals, (-1, 2))):
            mask[start:stop] = True
        return mask

    def to_intervals(runs: ArrayLike) -> tuple[Interval, ...]:
        return tuple((start, end) for start, end in times[np.asarray(runs)].round(6).tolist())

    is_manual = build_mask(request.excluded_intervals)
    is_confirmed = build_mask(request.included_intervals) & ~is_manual
    is_tone = ndimage.binary_dilation(detect_tones(frames), iterations=MARGIN_FRAMES)
    tones = _find_foreground_runs(frames.levels, is_tone)
    sounds = np.full(len(is_tone), Sound.SILENCE)
    is_valid = ~(is_manual | is_tone) | is_confirmed
    min_level = frames.levels[is_tone & ~is_manual].max(initial=-np.inf) - _RANGE_BELOW_TONE_DB
    if np.any(frames.levels[is_valid] > min_level):
        sounds = _classify_frames(frames, is_valid, is_valid, None).argmax(axis=1)
    expected = _SOUNDS_BY_MATERIAL.get(request.task.spec.material)
    wrong_content = None if request.is_task_confirmed else _detect_wrong_content(sounds, expected)
    content = wrong_content or expected
    is_patient = is_valid & (sounds != Sound.SILENCE)
    events = [
        Event(start, stop, SegmentKind.TONE, included=_may_be_pitch_break(frames, start, stop))
        for start, stop in tones
    ]
    trials = np.empty((0, 2), np.intp)
    if content and (is_reference := sounds == content).sum() >= _MIN_VOICE_FRAMES:
        probabilities = _classify_frames(frames, is_valid, is_reference, content)
        sounds = probabilities.argmax(axis=1)
        is_silent = sounds == Sound.SILENCE
        # A word that a manual cut truncates begins or ends as abruptly as a noise.
        is_truncated = ndimage.binary_dilation(is_manual) & ~is_manual & ~is_silent
        events += [
            event
            for event in iter_events(frames, probabilities, content, request)
            if not is_truncated[event.start : event.stop].any()
        ]
        is_patient = ~is_silent
        for event in events:
            is_patient[event.start : event.stop] &= event.included
        is_patient |= is_confirmed
        if content is expected is Sound.VOWEL:
            # Two phonations that are joined would add up to a time that was never reached.
            is_timed = request.task.spec.material is Material.MAXIMUM_PHONATION
            is_breath = ~is_patient if is_timed else is_silent & ~is_manual
            trials = _split_trials(is_patient, is_patient & (sounds == content), is_breath)
            events[:0] = _iter_doubtful_trials(frames, trials)
    segments = tuple(
        Segment(*to_intervals([(start, stop)])[0], kind, included)
        for start, stop, kind, included in events
    )
    pauses = to_intervals(find_runs(~is_patient))
    return Detection(segments, to_intervals(trials), wrong_content, pauses)


def _find_foreground_runs(levels: NDArray[np.float32], is_tone: Mask) -> list[NDArray[np.intp]]:
    """Return the runs of `is_tone`, except a whine that forms the noise floor.

    A whine continues behind the voice, so the noise check must still find it in the silence.
    """
    floor, loud = np.percentile(levels[levels > levels.max() - DIGITAL_SILENCE_DB], [5, 95])
    max_background = min(floor + _WHINE_ABOVE_FLOOR_DB, loud - _WHINE_BELOW_VOICE_DB)
    return [run for run in find_runs(is_tone) if np.median(levels[slice(*run)]) > max_background]


def _may_be_pitch_break(frames: SoundFrames, start: int, stop: int) -> bool:
    """Return whether the tone in these frames directly continues a voice, at a low harmonic."""
    frequency, level = (np.median(x[start:stop]) for x in (frames.peak_frequencies, frames.levels))
    sides = np.r_[max(0, start - _SMOOTHING_FRAMES) : start, stop : stop + _SMOOTHING_FRAMES]
    sides = sides[sides < len(frames.levels)]
    ratios = frequency * 2 ** frames.log_periods[sides, None] / _BREAK_HARMONICS
    is_related = (abs(ratios - 1) < _HARMONIC_TOLERANCE).any(axis=1)
    is_voiced = frames.periodicities[sides] > _CLEAR_PERIODICITY
    is_loud = frames.levels[sides] > level - _BREAK_RANGE_DB
    return bool(np.sum(is_related & is_voiced & is_loud) > _SMOOTHING_FRAMES / 2)


def _classify_frames(
    frames: SoundFrames, is_valid: Mask, is_reference: Mask, reference: Sound | None
) -> NDArray[np.float32]:
    inputs = build_inputs(frames, is_valid, is_reference, reference)
    probabilities = load_classifier().predict_probabilities(inputs)
    probabilities = ndimage.uniform_filter1d(probabilities, _SMOOTHING_FRAMES, axis=0)
    probabilities[~is_valid] = np.eye(len(Sound))[Sound.SILENCE]
    return probabilities


def _detect_wrong_content(sounds: NDArray[np.intp], expected: Sound | None) -> Sound | None:
    is_vowel, speech_count = sounds == Sound.VOWEL, np.sum(sounds == Sound.SPEECH)
    longest = np.diff(merge_runs(find_runs(is_vowel), min_gap=_MIN_BREATH_FRAMES)).max(initial=0)
    is_sustained = longest >= _MIN_SUSTAINED_FRAMES
    if expected is Sound.SPEECH:
        is_dominant = is_vowel.sum() > _MIN_VOWEL_TO_SPEECH_RATIO * speech_count
        return Sound.VOWEL if is_sustained and is_dominant else None
    has_speech = speech_count >= max(_MIN_SPEECH_FRAMES, is_vowel.sum())
    return Sound.SPEECH if expected is Sound.VOWEL and has_speech and not is_sustained else None


def _split_trials(is_patient: Mask, is_vowel: Mask, is_breath: Mask) -> NDArray[np.intp]:
    """Return the frame range of each trial. A fragment too short for one joins its neighbor."""
    runs = merge_runs(find_runs(is_patient), min_gap=_MAX_BREAK_FRAMES)
    sustained = [run for run in runs if is_vowel[slice(*run)].sum() >= _MIN_TRIAL_FRAMES]
    edges = []
    for (_, end), (start, _) in pairwise(sustained):
        gap = end + max(find_runs(~is_patient[end:start]), key=np.ptp)
        if is_breath[slice(*gap)].sum() >= _MIN_BREATH_FRAMES:
            edges += gap.tolist()
    return np.r_[runs[:1, 0], edges, runs[-1:, 1]].astype(np.intp).reshape(-1, 2)


def _iter_doubtful_trials(frames: SoundFrames, trials: NDArray[np.intp]) -> Iterator[Event]:
    """Yield the trials unlike the last clearly voiced one: a clinician's model, or steady noise."""
    medians = [
        (np.median(frames.periodicities[start:stop]), np.median(frames.log_periods[start:stop]))
        for start, stop in trials
    ]
    clear_periods = [period for periodicity, period in medians if periodicity > _CLEAR_PERIODICITY]
    if not clear_periods:
        return
    for (start, stop), (periodicity, period) in zip(trials, medians, strict=True):
        if periodicity < _NOISE_PERIODICITY:
            yield Event(start, stop, SegmentKind.NOISE, included=True)
        elif (
            periodicity > _CLEAR_PERIODICITY
            and abs(period - clear_periods[-1]) > _MAX_TRIAL_OCTAVES
        ):
            yield Event(start, stop, SegmentKind.OTHER_SPEAKER, included=True)
