"""Loading of a patient's trends, and of the audio that compares two visits. Call it in a job."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from teqa_gui.audio.level_normalization import normalize_levels
from teqa_gui.audio.recording import Recording
from teqa_gui.domain.entities import ClinicalEvent, Goal, Rating, VisitAggregate
from teqa_gui.domain.rating_visibility import exclude_ratings
from teqa_gui.domain.trends.builder import build_trends
from teqa_gui.domain.trends.milestones import Milestone, build_milestones
from teqa_gui.domain.trends.trend import Trend
from teqa_gui.services.session_state import SessionState

type TakeSpan = tuple[str, tuple[float, float]]
"""A take's id, and the start and end of its analyzed interval (s)."""

SPECTROGRAM_MAX_HZ = 5000
_COLUMN_COUNT = 700


@dataclass(frozen=True)
class PatientProgress:
    """A patient's visits, and everything that is charted from them."""

    history: Sequence[VisitAggregate] = ()
    trends: Sequence[Trend] = ()
    goals: Sequence[Goal] = ()
    milestones: Sequence[Milestone] = ()


@dataclass(frozen=True, eq=False)
class ComparisonClip:
    """A level-matched recording and its wide-band spectrogram, scaled from 0 to 1."""

    recording: Recording
    spectrogram: np.ndarray


def load_progress(state: SessionState, hidden_ratings: Collection[Rating] = ()) -> PatientProgress:
    """Load the progress of the patient in `state`, excluding `hidden_ratings`."""
    history = [exclude_ratings(aggregate, hidden_ratings) for aggregate in state.history]
    goals = state.repository.list_children(Goal, state.visit.patient_id)
    milestones = build_milestones(
        history, state.repository.list_children(ClinicalEvent, state.visit.patient_id)
    )
    return PatientProgress(history, build_trends(history, goals), goals, milestones)


def load_comparison_clips(state: SessionState, spans: Iterable[TakeSpan]) -> list[ComparisonClip]:
    """Load `spans` from the repository of `state`, all at the same level."""
    # Too slow to import at start-up.
    from teqa_gui.dsp.spectrogram import DYNAMIC_RANGE_DB, WIDE_BAND_SECONDS, compute_spectrogram

    load_recording, clips = state.repository.load_recording, []
    excerpts = [load_recording(take_id).slice_interval(*span) for take_id, span in spans]
    for excerpt in normalize_levels(excerpts):
        power = compute_spectrogram(
            excerpt.samples,
            excerpt.rate,
            window=WIDE_BAND_SECONDS,
            column_count=_COLUMN_COUNT,
            max_hz=SPECTROGRAM_MAX_HZ,
        )
        image = np.clip(1 + (power - power.max()) / DYNAMIC_RANGE_DB, 0, 1)
        clips.append(ComparisonClip(excerpt, image))
    return clips
