"""The F0 contour that the window and the reports plot over a take."""

import numpy as np

from teqa_gui.audio.recording import Recording
from teqa_gui.measures.excerpt import Excerpt
from teqa_gui.measures.measure import Withheld
from teqa_gui.measures.pitch import track_pitch
from teqa_gui.measures.timeline import remove_intervals
from teqa_gui.measures.values import Assessment, Request


def restore_excerpt(recording: Recording, request: Request, assessment: Assessment) -> Excerpt:
    """Return the included segments of `recording`, without the cost of segmenting it again."""
    start, end = assessment.span
    cuts = [
        (segment.start, segment.end)
        for segment in assessment.segments
        if not segment.included and start < segment.end and segment.start < end
    ]
    take, timeline = remove_intervals(recording, cuts)
    excerpt = Excerpt(take, (timeline.from_source(start), timeline.from_source(end)), request)
    excerpt.source, excerpt.timeline = recording, timeline
    return excerpt


def compute_pitch_contour(excerpt: Excerpt) -> tuple[np.ndarray, np.ndarray]:
    """Return times in the source take (s) and F0 (Hz), which is NaN if unvoiced or excluded."""
    try:
        track = track_pitch(excerpt)
    except Withheld:
        return np.empty(0), np.empty(0)
    times = excerpt.to_source_times(track.times)
    if len(times) < 2:
        return times, track.f0
    step = track.times[1] - track.times[0]
    indices = np.rint((times - times[0]) / step).astype(int)
    f0 = np.full(indices[-1] + 1, np.nan)
    f0[indices] = track.f0
    return times[0] + step * np.arange(len(f0)), f0
