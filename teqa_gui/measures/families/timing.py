"""Maximum phonation time, reading rate and pause measures."""

from functools import partial

import numpy as np
import soxr

from teqa_gui.dsp.phonation import find_longest_phonation
from teqa_gui.measures import known_text, passage_alignment
from teqa_gui.measures.excerpt import Excerpt
from teqa_gui.measures.measure import Better, Group, Measure, Withheld
from teqa_gui.measures.reading_rate import compute_reading_rate
from teqa_gui.measures.speech_intervals import compute_pause_fraction, get_speech_intervals
from teqa_gui.measures.task_registry import Material
from teqa_gui.measures.values import (
    ALL_VOICES,
    CONNECTED_SPEECH,
    KNOWN_TEXT_TASKS,
    Result,
    select_tasks,
)

_PHONATION_RATE = 8000
_END_TOLERANCE_SECONDS = 0.05
_MIN_PERIODIC_FRACTION = 0.2
_PHRASE_PAUSE_SECONDS = 0.25  # longer than the closure of a slow stop consonant


def _compute_mpt(excerpt: Excerpt) -> Result:
    # Trimming silence would also trim the soft end of a fading voice.
    take = (
        excerpt.take.slice_interval(*excerpt.span) if excerpt.request.is_selection else excerpt.take
    )
    signal = soxr.resample(take.samples - take.samples.mean(), take.rate, _PHONATION_RATE)
    start, end, periodic_fraction = find_longest_phonation(signal, _PHONATION_RATE)
    caveat = None
    if periodic_fraction < _MIN_PERIODIC_FRACTION:
        caveat = "Little regular vibration was found, so this is how long the sound lasted."
    elif not excerpt.request.is_selection and end > take.duration - _END_TOLERANCE_SECONDS:
        caveat = "The voice was still sounding when the recording ended, so it may last longer."
    return Result(min(end, take.duration) - start, caveat=caveat)


def _compute_phrase_length(excerpt: Excerpt) -> float:
    phrases = get_speech_intervals(excerpt, _PHRASE_PAUSE_SECONDS)
    if not len(phrases):
        raise Withheld("There is too little speech.", "insufficient_speech")
    return float(np.diff(phrases).mean())


_define_timing_measure = partial(
    Measure, group=Group.TIMING, version="1", spoiled_by=frozenset({"noise", "dropouts"})
)

MEASURES = (
    _define_timing_measure(
        id="mpt",
        name="Maximum phonation time",
        unit="s",
        better=Better.HIGHER,
        scale=(0, 30),
        decimals=1,
        meaning="How long /a/ was held on one breath. Of several tries, the longest counts.",
        evidence="Checked on synthetic voices of known length: steady, fading and irregular.",
        version="2",
        function=_compute_mpt,
        tasks=select_tasks(lambda spec: spec.material is Material.MAXIMUM_PHONATION),
        optional_tasks=select_tasks(lambda spec: spec.is_reference_vowel),
        primary_for=ALL_VOICES,
        spoiled_by=frozenset({"noise", "dropouts", "gated"}),
    ),
    _define_timing_measure(
        id="words_per_minute",
        name="Reading rate",
        unit="words/min",
        better=Better.NEITHER,
        scale=(40, 240),
        decimals=0,
        meaning="The words read over the time taken, with pauses and restarts but without "
        "interruptions.",
        evidence="The words were followed in healthy and dysphonic readings, and in simulated "
        "TE speech. It has not been tried on real TE speech.",
        version=f"2, {passage_alignment.VERSION}, {known_text.VERSION}",
        function=compute_reading_rate,
        tasks=select_tasks(lambda spec: spec.passage_id or spec.requires_text),
        optional_tasks=KNOWN_TEXT_TASKS,
        uses_text=True,
        primary_for=ALL_VOICES,
        spoiled_by=frozenset({"dropouts"}),
    ),
    _define_timing_measure(
        id="pause_fraction",
        name="Pause share",
        unit="",
        better=Better.NEITHER,
        scale=(0, 0.7),
        decimals=2,
        meaning="The part of the speaking time that is spent in pauses of 0.15 s or more.",
        evidence="Checked on synthetic speech with known pauses.",
        function=compute_pause_fraction,
        tasks=CONNECTED_SPEECH,
    ),
    _define_timing_measure(
        id="phrase_length",
        name="Phrase length",
        unit="s",
        better=Better.HIGHER,
        scale=(0, 5),
        decimals=1,
        meaning="How long the speaker goes on, on average, between pauses of 0.25 s or more.",
        evidence="Checked on synthetic speech with known pauses.",
        function=_compute_phrase_length,
        tasks=CONNECTED_SPEECH,
    ),
)
