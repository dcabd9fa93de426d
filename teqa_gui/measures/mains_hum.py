"""The mains hum in an excerpt, for the recording check and the pitch tracker."""

from teqa_gui.dsp.hum import HumLine, find_hum_lines
from teqa_gui.measures.excerpt import Excerpt, resample_excerpt, shared
from teqa_gui.measures.speech_intervals import ACTIVITY_RATE
from teqa_gui.measures.values import CONNECTED_SPEECH


@shared
def get_hum_lines(excerpt: Excerpt) -> list[HumLine]:
    """Return the harmonics of the mains that persist behind the voice."""
    return find_hum_lines(
        resample_excerpt(excerpt, ACTIVITY_RATE),
        ACTIVITY_RATE,
        is_speech=excerpt.request.task in CONNECTED_SPEECH,
    )
