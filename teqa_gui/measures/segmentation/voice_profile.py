"""Enrollment of a clinician's voice, and the recognition of it in a take."""

import numpy as np
from numpy.typing import NDArray

from teqa_gui.audio.recording import Recording
from teqa_gui.errors import TeqaError
from teqa_gui.measures.excerpt import Excerpt
from teqa_gui.measures.segmentation.phrases import Phrases, get_phrases
from teqa_gui.measures.segmentation.voice_encoder import normalize_rows
from teqa_gui.measures.span_selection import select_span
from teqa_gui.measures.speech_intervals import get_speech_intervals
from teqa_gui.measures.values import Request, VoiceProfile

_VERSION = "Resemblyzer 0.1.4"
_MIN_ENROLLMENT_SECONDS, _MIN_PATIENT_SECONDS = 5, 2
_MIN_SIMILARITY_GAP = 0.15
_MIN_SIMILARITY = 0.72  # exceeded by about 90% of her own phrases, and 5% of other speakers'


def compute_voice_profile(recording: Recording) -> VoiceProfile:
    """Return the profile of the sole speaker in `recording`. Raises TeqaError if too short."""
    excerpt = Excerpt(recording, select_span(recording, Request()), Request())
    if (seconds := np.diff(get_speech_intervals(excerpt)).sum()) < _MIN_ENROLLMENT_SECONDS:
        raise TeqaError(
            f"At least {_MIN_ENROLLMENT_SECONDS} s of speech are needed, "
            f"but the recording holds {seconds:.1f} s."
        )
    phrases = get_phrases(excerpt)
    embedding = normalize_rows(phrases.durations @ phrases.embeddings)
    return VoiceProfile(_VERSION, tuple(embedding.round(5).tolist()))


def match_profile(phrases: Phrases, profile: VoiceProfile | None) -> NDArray[np.bool_]:
    """Return a mask of the phrases that resemble `profile` clearly more than the others do.

    Nothing matches a profile of another version, or one that the patient also resembles.
    """
    no_matches = np.zeros(len(phrases.intervals), bool)
    if profile is None or profile.version != _VERSION:
        return no_matches
    similarities, durations = phrases.embeddings @ np.array(profile.embedding), phrases.durations
    is_match = similarities > _MIN_SIMILARITY
    if not is_match.any() or durations[~is_match].sum() < _MIN_PATIENT_SECONDS:
        return no_matches
    matched, unmatched = (
        np.average(similarities, weights=durations * mask) for mask in (is_match, ~is_match)
    )
    return is_match if matched - unmatched > _MIN_SIMILARITY_GAP else no_matches
