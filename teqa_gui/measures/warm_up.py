"""Preloading of imports, models and compiled code before the first analysis."""

from teqa_gui.assets import RESOURCES
from teqa_gui.audio.files import read_audio
from teqa_gui.measures.analysis import analyze
from teqa_gui.measures.praat import client as praat
from teqa_gui.measures.values import Request, Task, Voice

_WARM_UP_SECONDS = 4.0


def warm_up() -> None:
    """Start the Praat worker and analyze a short demo recording, discarding the result."""
    praat.start_praat_worker()
    speech = read_audio(RESOURCES / "demo" / "passage.flac").slice_interval(0, _WARM_UP_SECONDS)
    analyze(speech, Request(Task.PASSAGE, Voice.TE))
