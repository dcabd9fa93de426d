"""Detection of another speaker in connected speech, by voice and by a known text.

The patient is whoever reads the text, or else whoever speaks most, apart from an enrolled
clinician. The recognizer runs only if the voices differ, which depends on the audio alone, so the
segments never depend on the requested measures.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from teqa_gui.dsp.frames import find_runs
from teqa_gui.measures.asr.model_location import RecognizerUnavailableError
from teqa_gui.measures.asr.word_alignment import CLEAR_CONFIDENCE
from teqa_gui.measures.excerpt import Excerpt
from teqa_gui.measures.known_text import get_word_alignment
from teqa_gui.measures.measure import Withheld
from teqa_gui.measures.segmentation.phrases import PERIODICITY, Phrases, get_phrases
from teqa_gui.measures.segmentation.speaker_model import (
    CERTAIN,
    LIKELY,
    POSSIBLE,
    load_speaker_model,
)
from teqa_gui.measures.segmentation.voice_profile import match_profile
from teqa_gui.measures.speech_intervals import get_speech_intervals
from teqa_gui.measures.values import Segment, SegmentKind

type Mask = NDArray[np.bool_]

_MIN_SPEECH_SECONDS = 2.0
_MIN_ASIDE_WORDS, _MIN_ASIDE_CONFIDENCE = 2, 0.8
_MAX_PERIODICITY_DEFICIT = 0.05
_MAX_EXCLUDED_FRACTION = 0.45  # beyond it, the majority says little about who the patient is
_MARGIN_SECONDS = (0.15, 0.3)  # for a weak onset, and for reverberation


def find_other_speech(excerpt: Excerpt) -> Sequence[Segment]:
    """Return the speech that is not the patient's, in take time. If unclear, it stays included."""
    if np.diff(get_speech_intervals(excerpt)).sum() < _MIN_SPEECH_SECONDS:
        return ()
    phrases, model = get_phrases(excerpt), load_speaker_model()
    durations = phrases.durations
    is_clinician = match_profile(phrases, excerpt.request.clinician_voice)
    scores = model.score_phrases(phrases, ~is_clinician)
    if scores.max() < POSSIBLE:
        return ()
    aside_confidences, is_text = _classify_by_text(excerpt, phrases)
    if (is_aside := aside_confidences >= _MIN_ASIDE_CONFIDENCE).any():
        scores = model.score_phrases(phrases, ~(is_clinician | is_aside))
    for start, stop in find_runs(is_clinician):  # one turn, however long
        scores[start:stop] = scores[start:stop].max()
    is_suspect = scores > np.select([is_text, is_aside | is_clinician], [CERTAIN, POSSIBLE], LIKELY)
    is_certain = is_suspect & ~is_text & (is_clinician | (aside_confidences >= CLEAR_CONFIDENCE))
    if durations[is_suspect].sum() <= _MAX_EXCLUDED_FRACTION * durations.sum():
        is_evident = is_suspect & ~is_text & (is_aside | (scores > CERTAIN))
        is_certain |= is_evident & ~_find_hoarser_runs(phrases, is_suspect)
    return [
        *_build_segments(excerpt, phrases, is_suspect & ~is_certain, included=True),
        *_build_segments(excerpt, phrases, is_certain, included=False),
    ]


def _classify_by_text(excerpt: Excerpt, phrases: Phrases) -> tuple[NDArray[np.float64], Mask]:
    """Return the recognizer's confidence in each phrase that is other talk, or else 0.

    Also return a mask of the phrases that hold words of the text that were read only once.
    """
    confidences = np.zeros(len(phrases.intervals))
    try:
        alignment = get_word_alignment(excerpt)
    except Withheld, RecognizerUnavailableError:
        return confidences, confidences > 0
    if not alignment.is_reliable:
        return confidences, confidences > 0
    words = [
        (word.occurrences[0].start, word.occurrences[0].end)
        for word in alignment.words
        if len(word.occurrences) == 1
    ]
    text_seconds = _sum_overlaps(phrases, words)
    is_text = text_seconds > 0
    for speech in alignment.unmatched_speech:
        is_unmatched = _sum_overlaps(phrases, [(speech.start, speech.end)]) > text_seconds
        is_text &= ~is_unmatched
        if len(speech.transcript.split()) >= _MIN_ASIDE_WORDS:
            confidences[is_unmatched] = speech.confidence
    return confidences, is_text


def _sum_overlaps(
    phrases: Phrases, intervals: Sequence[tuple[float, float]]
) -> NDArray[np.float64]:
    """Return the seconds of each phrase that `intervals` cover."""
    times = np.reshape(intervals, (-1, 2))
    return np.array([np.diff(times.clip(start, end)).sum() for start, end in phrases.intervals])


def _find_hoarser_runs(phrases: Phrases, is_suspect: Mask) -> Mask:
    """Return a mask of the suspect runs hoarser than the rest, which may be the patient."""
    periodicities, durations = phrases.cues[:, PERIODICITY], phrases.durations
    bound = np.average(periodicities, weights=durations * ~is_suspect) - _MAX_PERIODICITY_DEFICIT
    is_worse = np.zeros_like(is_suspect)
    for start, stop in find_runs(is_suspect):
        mean = np.average(periodicities[start:stop], weights=durations[start:stop])
        is_worse[start:stop] = mean < bound
    return is_worse


def _build_segments(
    excerpt: Excerpt, phrases: Phrases, mask: Mask, *, included: bool
) -> list[Segment]:
    starts, ends = (phrases.intervals + excerpt.span[0]).T
    limits = np.r_[0, (ends[:-1] + starts[1:]) / 2, excerpt.take.duration]
    return [
        Segment(
            round(float(max(starts[first] - _MARGIN_SECONDS[0], limits[first])), 6),
            round(float(min(ends[stop - 1] + _MARGIN_SECONDS[1], limits[stop])), 6),
            SegmentKind.OTHER_SPEAKER,
            included,
        )
        for first, stop in find_runs(mask)
    ]
